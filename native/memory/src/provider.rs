//! Where a pool's memory comes from.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::MmapMut;
use tandem_base::{Error, Result, error};

use crate::gpu::{self, Provider};
use crate::headroom::Permit;
use crate::limit::{self, OVERHEAD, Reservation};
use crate::{ALIGNMENT, Keeper, Space};

/// From this size on, a block has pages of its own, so freeing it lowers resident memory. Just
/// below 128 KiB, glibc would make a mapping for each.
const MAPPED: usize = (128 << 10) - PAGE + 1;
const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// The C allocator may keep what it gets back, which then counts against no limit.
static UNTRIMMED: AtomicUsize = AtomicUsize::new(0);
const MOST_UNTRIMMED: usize = 16 << 20;

/// Memory from the system, given back on drop. Boxed, because the hot path moves it about.
pub struct Region {
    pub address: NonNull<u8>,
    pub size: usize,
    /// Fresh pages read as zero without being touched.
    pub zeroed: bool,
    /// What made it, if that was CUDA.
    pub provider: Option<Provider>,
    _keeper: Keeper,
    _reservation: Reservation,
}

// SAFETY: a region owns its memory, and never reads or writes it.
unsafe impl Send for Region {}
// SAFETY: a region owns its memory, and never reads or writes it.
unsafe impl Sync for Region {}

impl Region {
    /// `size` is not 0, and `alignment` is a power of two.
    pub fn allocate(space: Space, size: usize, alignment: usize) -> Result<Box<Self>> {
        let alignment = alignment.max(ALIGNMENT);
        let pinned = matches!(space, Space::Pinned(_));
        let in_pages = size.checked_next_multiple_of(PAGE).unwrap_or(usize::MAX);
        let cost = match size {
            _ if space.gpu().is_some() => size,
            // The overhead is at most 0.4% of these, and a limit of n blocks should hold n.
            MAPPED.. => in_pages,
            _ if pinned => in_pages + OVERHEAD,
            _ => size + OVERHEAD,
        };
        limit::take(space, size, cost, |reservation| {
            let cuda = gpu::provider_of(space);
            let zeroed = cuda.is_none() && (pinned || size >= MAPPED);
            let (address, keeper) = match cuda {
                Some((gpu, provider)) => gpu.allocate(provider, size)?,
                None if zeroed => pages(size, alignment, pinned)?,
                None => heap(size, alignment)?,
            };
            let provider = cuda.map(|(_, provider)| provider);
            Ok(Box::new(Self {
                address,
                size,
                zeroed,
                provider,
                _keeper: keeper,
                _reservation: reservation,
            }))
        })
    }
}

struct Heap(usize, Layout);

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: `heap` got this address from `alloc` with this layout.
        unsafe { alloc::dealloc(self.0 as *mut u8, self.1) };
        UNTRIMMED.fetch_add(self.1.size() + OVERHEAD, Relaxed);
    }
}

fn heap(size: usize, alignment: usize) -> Result<(NonNull<u8>, Keeper)> {
    let refused = || error!(Memory, "the system refused");
    let layout = Layout::from_size_align(size.max(1), alignment).map_err(|_| refused())?;
    // SAFETY: the layout's size is not 0.
    let address = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(refused)?;
    Ok((address, Box::new(Heap(address.as_ptr() as usize, layout))))
}

fn pages(size: usize, alignment: usize, pinned: bool) -> Result<(NonNull<u8>, Keeper)> {
    if UNTRIMMED.load(Relaxed) > MOST_UNTRIMMED.max(limit::get() / 16) {
        trim_heap();
    }
    let permit = match Permit::if_plentiful() {
        Some(permit) => permit,
        #[cfg(target_os = "linux")]
        None if !pinned && alignment <= PAGE && size <= crate::slab::LARGEST => {
            return crate::slab::allocate(size);
        }
        None => Permit::demand()?,
    };
    let huge = size >= 2 * HUGE_PAGE && !pinned;
    let alignment = if huge { alignment.max(HUGE_PAGE) } else { alignment };
    // The slack is address space only: nothing touches it.
    let slack = if alignment > PAGE { alignment } else { 0 };
    let mut map = MmapMut::map_anon(size.saturating_add(slack)).map_err(refused)?;
    let start = map.as_ptr().align_offset(alignment);
    #[cfg(target_os = "linux")]
    if huge {
        // Only a hint: without huge pages the memory works as well, and faults more.
        let _ = map.advise_range(memmap2::Advice::HugePage, start, size);
    }
    #[cfg(unix)]
    if pinned {
        map.lock().map_err(|cause| {
            error!(Memory, "mlock refused ({cause}); raise RLIMIT_MEMLOCK with `ulimit -l`")
        })?;
    }
    Ok((NonNull::from(&mut map[start..]).cast(), Box::new((map, permit))))
}

pub fn refused(cause: std::io::Error) -> Error {
    error!(Memory, "the system refused: {cause}")
}

/// Hands the C allocator's free pages back to the system.
pub fn trim_heap() {
    UNTRIMMED.store(0, Relaxed);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
