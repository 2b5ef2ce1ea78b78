//! A bounded cache of TAD packs, and the registry that keeps them alive for Java's handles.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use parking_lot::Mutex;
use tandem_base::{DType, Result, Shape, ShapeInfo, Tads, ensure, shape};
use tandem_memory::{Device, InteropDataBuffer, Scratchpad, Side, Space};

use crate::buffers;
use crate::handles::TAD_PACKS;

const CACHED_PACKS: usize = 1024;
/// With the bound above, the offsets that the cache keeps on a device stay under 32 MiB.
const CACHED_TADS: usize = 4096;

static CACHE: LazyLock<DashMap<(ShapeInfo, Shape), Arc<TadPack>>> = LazyLock::new(DashMap::new);
static REGISTERED: AtomicUsize = AtomicUsize::new(0);

/// The two arrays of a pack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    ShapeInfo,
    Offsets,
}

pub struct TadPack {
    tads: Tads,
    pub shape_info: Vec<i64>,
    special: Mutex<Vec<(Part, Device, Arc<InteropDataBuffer>)>>,
}

impl TadPack {
    pub fn count(&self) -> usize {
        self.tads.starts.length()
    }

    /// The offsets of `count` sub-tensors from the `first` on.
    pub fn offsets(&self, first: i64, count: usize) -> Result<impl Iterator<Item = i64>> {
        let all = self.count();
        let inside = count <= all && first as usize <= all - count;
        ensure!(inside, Index, "TAD {first} is outside the {all} that there are");
        Ok(self.tads.starts.offsets_in(first as usize..first as usize + count).map(|at| at as i64))
    }

    /// A new handle to a constant buffer that is current on `device`.
    pub fn special(&self, part: Part, device: Device) -> Result<i64> {
        let find = |made: &[(Part, Device, Arc<InteropDataBuffer>)]| {
            made.iter().find(|made| (made.0, made.1) == (part, device)).map(|made| made.2.clone())
        };
        let found = find(&self.special.lock());
        if let Some(buffer) = found {
            return buffers::register(buffer);
        }
        let buffer = self.upload(part, device)?;
        let mut special = self.special.lock();
        if find(&special).is_none() {
            special.push((part, device, buffer.clone()));
        }
        buffers::register(buffer)
    }

    fn upload(&self, part: Part, device: Device) -> Result<Arc<InteropDataBuffer>> {
        let pad = Scratchpad { space: Space::Host, budget: None };
        let length = if part == Part::Offsets { self.count() } else { self.shape_info.len() };
        let mut array = pad.array(DType::I64, length)?;
        let words = bytemuck::cast_slice_mut::<u8, i64>(array.bytes_mut());
        match part {
            Part::ShapeInfo => words.copy_from_slice(&self.shape_info),
            Part::Offsets => {
                words.iter_mut().zip(self.offsets(0, length)?).for_each(|(word, at)| *word = at)
            }
        }
        let buffer = pad.buffer(array);
        buffer.attach(device)?;
        buffer.sync(Side::of(device))?;
        buffer.make_constant()?;
        Ok(buffer)
    }
}

/// One of Java's references to a pack.
pub struct Registered(pub Arc<TadPack>);

impl Drop for Registered {
    fn drop(&mut self) {
        REGISTERED.fetch_sub(1, Relaxed);
    }
}

pub fn register(parent: ShapeInfo, dims: &[i64]) -> Result<i64> {
    let pack = lookup(parent, dims)?;
    REGISTERED.fetch_add(1, Relaxed);
    TAD_PACKS.insert(Registered(pack))
}

fn lookup(parent: ShapeInfo, dims: &[i64]) -> Result<Arc<TadPack>> {
    let kept = shape::axes(dims, parent.layout.rank())?;
    let key = (parent, kept);
    if let Some(pack) = CACHE.get(&key) {
        return Ok(pack.clone());
    }
    let tads = Tads::keeping(&key.0.layout, &key.1);
    let shape_info = ShapeInfo { layout: tads.each.clone(), ..key.0 }.to_words();
    let pack = Arc::new(TadPack { tads, shape_info, special: Mutex::default() });
    if pack.count() > CACHED_TADS {
        return Ok(pack);
    }
    if CACHE.len() >= CACHED_PACKS {
        // A pack is cheap to make again, so the victims are arbitrary: every second one.
        let mut keep = false;
        CACHE.retain(|_, _| {
            keep = !keep;
            keep
        });
    }
    Ok(CACHE.entry(key).or_insert(pack).clone())
}

/// How many handles are open.
pub fn registered() -> usize {
    REGISTERED.load(Relaxed)
}

pub fn clear_cache() {
    CACHE.clear();
}

pub fn clear_registry() {
    for handle in TAD_PACKS.handles() {
        // Another thread may have closed it since it was listed.
        let _ = TAD_PACKS.close(handle);
    }
}

#[cfg(test)]
mod tests {
    use tandem_base::Order;

    use super::*;

    #[test]
    fn the_cache_shares_packs_and_stays_bounded() {
        let matrix = |n| ShapeInfo::new(&[3, n], &[n, 1], DType::F32, Order::C).unwrap();
        let first = lookup(matrix(2), &[-1]).unwrap();
        assert!(Arc::ptr_eq(&first, &lookup(matrix(2), &[1]).unwrap()));
        for n in 0..3 * CACHED_PACKS as i64 {
            lookup(matrix(n), &[1]).unwrap();
            assert!(CACHE.len() <= CACHED_PACKS);
        }
        assert_eq!(first.offsets(0, 3).unwrap().collect::<Vec<_>>(), [0, 2, 4]);
    }
}
