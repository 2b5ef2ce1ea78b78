//! The process limit. It bounds what was taken from the system: in use, pending and cached, and the
//! overhead of small blocks. So a cache hit, which is the hot path, never looks at it. Each GPU's own
//! memory has a limit apart.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use tandem_base::{Error, Result, ensure, error};

use crate::events::{self, Kind};
use crate::host::Need;
use crate::{Device, Pool, Space, counters, gpu, host};

/// Below this, abandoned tensors are not worth a full collection.
const FIRST_COLLECTION: usize = 1 << 30;
const DEFAULT_THRESHOLD: f64 = 0.75;

/// What a tensor takes beside its elements: its buffer, region and handle, and the C allocator's
/// headers and padding.
pub(crate) const OVERHEAD: usize = 512;

static PROCESS: Quota = Quota::new(isize::MAX as usize);
static THRESHOLD: AtomicU64 = AtomicU64::new(DEFAULT_THRESHOLD.to_bits());
static NEXT_COLLECTION: AtomicUsize = AtomicUsize::new(FIRST_COLLECTION);

/// A limit, and what is held against it.
pub struct Quota {
    limit: AtomicUsize,
    taken: AtomicUsize,
}

impl Quota {
    pub(crate) const fn new(limit: usize) -> Self {
        Self { limit: AtomicUsize::new(limit), taken: AtomicUsize::new(0) }
    }

    /// A GPU's own, or else the process's.
    pub fn of(device: Device) -> &'static Self {
        if let Device::Cuda(ordinal) = device { &gpu::entry(ordinal).quota } else { &PROCESS }
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes, Relaxed);
        // A cached block would be handed out without a look at the new limit.
        if self.taken() > bytes {
            Pool::empty_caches();
        }
    }

    pub fn taken(&self) -> usize {
        self.taken.load(Relaxed)
    }
}

pub fn get() -> usize {
    PROCESS.limit()
}

pub fn set(bytes: usize) {
    PROCESS.set_limit(bytes);
}

/// Bytes held from the system.
pub fn taken() -> usize {
    PROCESS.taken()
}

/// The share of the limit past which caches are emptied before more is taken.
pub fn threshold() -> f64 {
    f64::from_bits(THRESHOLD.load(Relaxed))
}

pub fn set_threshold(share: f64) -> Result<()> {
    ensure!(
        (0.0..=1.0).contains(&share),
        Argument,
        "a pressure threshold of {share} is not in [0, 1]"
    );
    THRESHOLD.store(share.to_bits(), Relaxed);
    Ok(())
}

pub(crate) fn reset() {
    THRESHOLD.store(DEFAULT_THRESHOLD.to_bits(), Relaxed);
}

/// Bytes counted against the limit until the drop.
pub struct Reservation(&'static Quota, usize);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.taken.fetch_sub(self.1, Relaxed);
    }
}

/// For a block that has no memory of its own.
pub fn take_overhead() -> Result<Reservation> {
    take(Space::Host, 0, OVERHEAD, Ok)
}

/// Takes `bytes` from the system through `obtain`, making room first if that is needed. With all
/// that comes with them they count as `cost`.
pub(crate) fn take<T>(
    space: Space,
    bytes: usize,
    cost: usize,
    obtain: impl Fn(Reservation) -> Result<T>,
) -> Result<T> {
    let quota = Quota::of(space.device());
    if cost > quota.limit() {
        return Err(explain(space, bytes, over_limit()));
    }
    if space.gpu().is_none() {
        relieve(space, cost)?;
    }
    let attempt = || {
        let fits = |taken: usize| taken.checked_add(cost).filter(|&sum| sum <= quota.limit());
        quota.taken.fetch_update(Relaxed, Relaxed, fits).map_err(|_| over_limit())?;
        obtain(Reservation(quota, cost))
    };
    host::insist_on_system(attempt).map_err(|cause| explain(space, bytes, cause))
}

/// Acts before the limit is reached, so that a program that closes nothing still stays small.
fn relieve(space: Space, bytes: usize) -> Result<()> {
    let wanted = taken().saturating_add(bytes);
    if wanted as f64 > threshold() * get() as f64 {
        // Small requests are many, and would find the caches empty each time.
        if bytes >= 1 << 20 || Pool::of(space).has_shared_cache() {
            events::report(Kind::Pressure, space, wanted);
            Pool::empty_caches();
        }
    } else if wanted > NEXT_COLLECTION.load(Relaxed) {
        // Doubling keeps the cost of collections in proportion to what is allocated.
        let freed = host::collect(Need::Growth)?;
        let in_use = taken().saturating_sub(Pool::cached_bytes()) + bytes;
        let next =
            (2 * in_use).max(if freed { taken() + FIRST_COLLECTION / 4 } else { 2 * wanted });
        NEXT_COLLECTION.store(next.max(FIRST_COLLECTION), Relaxed);
    }
    Ok(())
}

/// Forgets a burst that is over.
pub(crate) fn settle() {
    NEXT_COLLECTION.fetch_min((2 * taken()).max(FIRST_COLLECTION), Relaxed);
}

fn over_limit() -> Error {
    error!(Memory, "it would pass the limit, which Memory.setLimit or -Dtandem.memory.limit sets")
}

fn explain(space: Space, bytes: usize, cause: Error) -> Error {
    if space.gpu().is_some() {
        let (quota, rows) = (Quota::of(space.device()), Pool::of(space).info());
        let cached: usize = rows.iter().map(|row| row.size * row.cached).sum();
        return cause.within(format_args!(
            "cannot allocate {bytes} bytes in {space} with {} in use, {cached} cached and {} allowed",
            quota.taken().saturating_sub(cached),
            quota.limit()
        ));
    }
    let (stats, cached) = (counters::stats(), Pool::cached_bytes());
    let (live, pending) = (stats.live_bytes, stats.pending_bytes);
    cause.within(format_args!(
        "cannot allocate {bytes} bytes in {space} with {live} live, {pending} pending, {cached} \
         cached and {} allowed, of which {} buffers and their overhead take {}",
        get(),
        stats.live_buffers,
        taken()
    ))
}
