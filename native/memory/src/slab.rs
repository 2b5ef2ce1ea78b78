//! Large blocks that share a mapping, for a process that is short of mappings. A freed block gives
//! its pages back and keeps its addresses, so no pattern of frees splits a mapping.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Arc;

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;
use tandem_base::Result;

use crate::Keeper;
use crate::headroom::Permit;
use crate::provider::refused;

/// Larger blocks run out of memory before they run out of mappings.
pub const LARGEST: usize = 64 << 20;
const SLOTS: usize = u64::BITS as usize;

/// A slab, and a bit for each of its free slots.
type Vacancies = (Arc<Slab>, u64);

/// The slabs that are partly in use, by the size of their slots and then by address.
static PARTIAL: Mutex<BTreeMap<(usize, usize), Vacancies>> = Mutex::new(BTreeMap::new());

struct Slab {
    map: MmapRaw,
    _permit: Permit,
}

impl Slab {
    fn new(slot_size: usize) -> Result<Arc<Self>> {
        let permit = Permit::demand()?;
        let map = MmapOptions::new().len(SLOTS * slot_size).no_reserve_swap().map_anon();
        let map = MmapRaw::from(map.map_err(refused)?);
        // A huge page would make the unused end of a slot resident. A kernel without them refuses.
        let _ = map.advise(Advice::NoHugePage);
        Ok(Arc::new(Self { map, _permit: permit }))
    }

    fn key(&self) -> (usize, usize) {
        (self.map.len() / SLOTS, self.map.as_ptr().addr())
    }
}

struct Slot {
    slab: Arc<Slab>,
    index: usize,
}

/// Pages that read as zero.
pub fn allocate(size: usize) -> Result<(NonNull<u8>, Keeper)> {
    let slot_size = size.next_power_of_two();
    let mut partial = PARTIAL.lock();
    let (slab, free) = match partial.range((slot_size, 0)..(slot_size + 1, 0)).next() {
        Some((_, vacancies)) => vacancies.clone(),
        None => (Slab::new(slot_size)?, u64::MAX),
    };
    match free & (free - 1) {
        0 => partial.remove(&slab.key()),
        left => partial.insert(slab.key(), (slab.clone(), left)),
    };
    let slot = Slot { slab, index: free.trailing_zeros() as usize };
    Ok((slot.address(), Box::new(slot)))
}

impl Slot {
    fn size(&self) -> usize {
        self.slab.key().0
    }

    fn address(&self) -> NonNull<u8> {
        NonNull::new(self.slab.map.as_mut_ptr().wrapping_add(self.index * self.size()))
            .expect("a mapping is not at address 0")
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let (map, size) = (&self.slab.map, self.size());
        // SAFETY: the range is this slot, which nothing uses any more.
        unsafe {
            let advice = UncheckedAdvice::DontNeed;
            if map.unchecked_advise_range(advice, self.index * size, size).is_err() {
                // After `mlockall` the pages stay, and the next block must still find zeros.
                self.address().write_bytes(0, size);
            }
        }
        let mut partial = PARTIAL.lock();
        let (_, free) = partial.entry(self.slab.key()).or_insert_with(|| (self.slab.clone(), 0));
        *free |= 1 << self.index;
        if *free == u64::MAX {
            partial.remove(&self.slab.key());
        }
    }
}
