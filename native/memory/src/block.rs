//! Memory in use, with everything that it counts against.

pub mod overflow;

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tandem_base::{Result, ensure};

use crate::budget::Charge;
use crate::events::{self, Kind};
use crate::gpu::{self, Lent, MemoryType};
use crate::limit::Reservation;
use crate::provider::Region;
use crate::{ALIGNMENT, Budget, Device, Pool, Space, counters, host, limit};

/// Keeps memory that is not a pool's alive until it drops.
pub type Keeper = Box<dyn Send + Sync>;

/// While it is set, the owners of foreign blocks may have freed them, so no copy goes there.
pub(crate) static LENDERS_ARE_GONE: AtomicBool = AtomicBool::new(false);

enum Backing {
    None,
    Empty(#[expect(dead_code, reason = "held for its drop")] Reservation),
    Cached(Box<Region>, &'static Pool),
    Uncached(Box<Region>, &'static Pool),
    Kept(#[expect(dead_code, reason = "held for its drop")] Keeper),
    Managed(#[expect(dead_code, reason = "held for its drop")] Keeper),
    Shared(Arc<SharedBacking>),
}

impl Backing {
    fn is_managed(&self) -> bool {
        match self {
            Self::Shared(shared) => shared.is_managed(),
            backing => matches!(backing, Self::Managed(_)),
        }
    }

    #[inline]
    fn release(&mut self) {
        match std::mem::replace(self, Self::None) {
            Self::Cached(region, pool) => pool.put(region),
            Self::Uncached(region, pool) => drop(pool.free(vec![region])),
            _ => {}
        }
    }
}

/// A block's memory, kept from reuse for as long as a `ByteBuffer` may reach it.
pub struct SharedBacking {
    backing: Backing,
    /// What it counts as pending, once its block has dropped.
    pending: AtomicUsize,
    charge: Option<Charge>,
}

impl SharedBacking {
    /// Whether its block has dropped, so that it alone keeps the memory.
    pub fn is_pending(&self) -> bool {
        self.pending.load(Relaxed) > 0
    }

    /// Whether a user's manager lent it.
    pub fn is_managed(&self) -> bool {
        self.backing.is_managed()
    }

    /// The budget that it counts against until it drops.
    pub fn budget(&self) -> Option<&Arc<Budget>> {
        self.charge.as_ref().map(|charge| &charge.budget)
    }
}

impl Drop for SharedBacking {
    fn drop(&mut self) {
        counters::PENDING.fetch_sub(*self.pending.get_mut(), Relaxed);
        self.backing.release();
    }
}

/// Which counter a block's bytes are in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tally {
    Live,
    Constant,
    /// A manager's block, which counts as live only in the parts that are lent out.
    Uncounted,
    /// Mapped, wrapped or external: somebody else's.
    Foreign,
}

pub struct Block {
    address: NonNull<u8>,
    bytes: usize,
    space: Space,
    tally: Tally,
    backing: Backing,
    /// A shared backing takes it over.
    charge: Option<Charge>,
}

// SAFETY: a block owns or keeps its memory. Races on the elements are between kernels.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// A block with unspecified contents, from the space's cache or its manager.
    #[inline]
    pub fn allocate(space: Space, bytes: usize, budget: Option<&Arc<Budget>>) -> Result<Self> {
        Self::allocate_as(space, bytes, budget, false)
    }

    #[inline]
    pub(crate) fn allocate_as(
        space: Space,
        bytes: usize,
        budget: Option<&Arc<Budget>>,
        user_locked: bool,
    ) -> Result<Self> {
        let charge = budget.map(|budget| budget.insist(bytes)).transpose()?;
        let pool = Pool::of(space);
        let managed = if pool.is_managed() && bytes > 0 {
            ask_manager(space, bytes, user_locked)?
        } else {
            None
        };
        let (address, backing) = match managed {
            Some(granted) => granted,
            None if bytes == 0 => nothing()?,
            None if overflow::serves(space) => overflow::take(pool, bytes)?,
            None => {
                let region = match space {
                    Space::Device(Device::Cuda(_)) | Space::Pinned(Device::Cuda(_)) => {
                        pool.take_provided(bytes)?
                    }
                    _ => pool.take(bytes)?,
                };
                (region.address, Backing::Cached(region, pool))
            }
        };
        Ok(Self { address, bytes, space, tally: Tally::Uncounted, backing, charge }.into_live())
    }

    /// A block straight from the system, and straight back. It is not live until [`Self::into_live`].
    pub fn managed(space: Space, bytes: usize, alignment: usize) -> Result<Self> {
        let pool = Pool::of(space);
        let region = pool.take_fresh(bytes.max(1), alignment)?;
        let (address, backing) = (region.address, Backing::Uncached(region, pool));
        Ok(Self { address, bytes, space, tally: Tally::Uncounted, backing, charge: None })
    }

    /// Somebody else's memory, whose bytes count against nothing.
    ///
    /// # Safety
    /// `bytes` at `address` stay readable until `keeper` drops, and writable unless the buffer
    /// that gets the block is read-only.
    pub unsafe fn foreign(
        space: Space,
        address: NonNull<u8>,
        bytes: usize,
        keeper: Keeper,
    ) -> Self {
        let backing = Backing::Kept(match space.gpu() {
            Some(ordinal) => Box::new(Lent { ordinal, _keeper: keeper }),
            None => keeper,
        });
        Self { address, bytes, space, tally: Tally::Foreign, backing, charge: None }
    }

    #[inline]
    pub(crate) fn into_live(mut self) -> Self {
        self.tally = Tally::Live;
        counters::add_live(self.bytes as isize);
        events::report(Kind::Allocated, self.space, self.bytes);
        self
    }

    #[inline]
    pub fn address(&self) -> NonNull<u8> {
        self.address
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn space(&self) -> Space {
        self.space
    }

    pub(crate) fn is_foreign(&self) -> bool {
        self.tally == Tally::Foreign
    }

    pub(crate) fn is_managed(&self) -> bool {
        self.backing.is_managed()
    }

    pub(crate) fn is_cached(&self) -> bool {
        matches!(self.backing, Backing::Cached(..))
    }

    /// For a block whose bytes have left the live counter already.
    pub(crate) fn uncount(&mut self) {
        self.tally = Tally::Uncounted;
    }

    pub(crate) fn leave_budget(&mut self) {
        self.charge = None;
    }

    /// Its share of the live bytes.
    pub(crate) fn live_bytes(&self) -> usize {
        if self.tally == Tally::Live { self.bytes } else { 0 }
    }

    /// Clears a block that was just allocated.
    pub(crate) fn zeroed(self) -> Result<Self> {
        if let Some(ordinal) = self.space.gpu() {
            // SAFETY: the block is new, so its bytes are writable and nobody else has them.
            unsafe { gpu::entry(ordinal).gpu.clear(self.address.addr().get(), self.bytes)? };
        } else if !matches!(&self.backing, Backing::Cached(region, _) if region.zeroed) {
            // SAFETY: the block is new, so its bytes are writable and nobody else has them.
            unsafe { self.address.write_bytes(0, self.bytes) };
        }
        Ok(self)
    }

    /// Fills the start of this block from `source`, and counts the copy if it changes sides.
    ///
    /// # Safety
    /// `bytes` at `source` are readable, and this block is writable.
    pub(crate) unsafe fn fill_from(
        &self,
        source: NonNull<u8>,
        space: Space,
        bytes: usize,
    ) -> Result<()> {
        assert!(bytes <= self.bytes);
        if bytes > 0 && !(self.is_foreign() && LENDERS_ARE_GONE.load(Relaxed)) {
            // SAFETY: both ranges are valid. External sides may overlap, which `copy_from` allows.
            unsafe {
                if self.space.gpu().or(space.gpu()).is_some() {
                    gpu::transfer((self.address, self.space), (source, space), bytes)?;
                } else {
                    self.address.copy_from(source, bytes);
                }
            }
            counters::add_copy(space, self.space, bytes);
        }
        Ok(())
    }

    /// The same memory as a block of the host, if it is CUDA's shared memory. That block is counted
    /// from then on, because a buffer can drop its special side and keep the other.
    pub(crate) fn host_alias(&mut self) -> Option<Block> {
        let Backing::Cached(region, _) = &self.backing else { return None };
        (region.provider?.memory == MemoryType::Shared && self.tally == Tally::Live).then(|| Self {
            address: self.address,
            bytes: self.bytes,
            space: Space::Host,
            tally: std::mem::replace(&mut self.tally, Tally::Uncounted),
            backing: Backing::Shared(self.share()),
            charge: None,
        })
    }

    pub(crate) fn make_constant(&mut self) {
        if self.tally == Tally::Live {
            self.tally = Tally::Constant;
            counters::add_live(-(self.bytes as isize));
            counters::add_constant(self.space.device(), self.bytes as isize);
        }
    }

    pub(crate) fn share(&mut self) -> Arc<SharedBacking> {
        let shared = match std::mem::replace(&mut self.backing, Backing::None) {
            Backing::Shared(shared) => shared,
            backing => {
                Arc::new(SharedBacking { backing, pending: 0.into(), charge: self.charge.take() })
            }
        };
        self.backing = Backing::Shared(shared.clone());
        shared
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        match self.tally {
            Tally::Live => {
                counters::add_live(-(self.bytes as isize));
                events::report(Kind::Released, self.space, self.bytes);
                if let Backing::Shared(shared) = &self.backing {
                    shared.pending.store(self.bytes, Relaxed);
                    counters::PENDING.fetch_add(self.bytes, Relaxed);
                }
            }
            Tally::Constant => counters::add_constant(self.space.device(), -(self.bytes as isize)),
            Tally::Uncounted | Tally::Foreign => {}
        }
        self.backing.release();
    }
}

#[cold]
fn nothing() -> Result<(NonNull<u8>, Backing)> {
    let address = NonNull::without_provenance(ALIGNMENT.try_into().expect("not 0"));
    Ok((address, Backing::Empty(limit::take_overhead()?)))
}

#[cold]
fn ask_manager(
    space: Space,
    bytes: usize,
    user_locked: bool,
) -> Result<Option<(NonNull<u8>, Backing)>> {
    let Some(host) = host::get() else { return Ok(None) };
    let overhead = limit::take_overhead()?;
    let Some(grant) = host.allocate(space, bytes, user_locked)? else { return Ok(None) };
    let managed = &grant.block;
    ensure!(
        managed.space == space
            && grant.offset.is_multiple_of(ALIGNMENT)
            && grant.offset.checked_add(bytes).is_some_and(|end| end <= managed.bytes),
        State,
        "the manager of {space} gave a block that cannot hold {bytes} bytes"
    );
    // SAFETY: the offset is inside the managed block, as just checked.
    let address = unsafe { managed.address.add(grant.offset) };
    Ok(Some((address, Backing::Managed(Box::new((grant, overhead))))))
}
