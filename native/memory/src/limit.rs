//! The process limit. It bounds what was taken from the system: in use, pending and cached. So a
//! cache hit, which is the hot path, never looks at it.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use tandem_base::{Error, Result, ensure, error};

use crate::events::{self, Kind};
use crate::{Pool, Space, counters, host};

/// Below this, abandoned tensors are not worth a full collection.
const FIRST_COLLECTION: usize = 1 << 30;

static LIMIT: AtomicUsize = AtomicUsize::new(isize::MAX as usize);
static TAKEN: AtomicUsize = AtomicUsize::new(0);
static THRESHOLD: AtomicU64 = AtomicU64::new(0.75f64.to_bits());
static NEXT_COLLECTION: AtomicUsize = AtomicUsize::new(FIRST_COLLECTION);

pub fn get() -> usize {
    LIMIT.load(Relaxed)
}

pub fn set(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
    // A cached block would be handed out without a look at the new limit.
    if taken() > bytes {
        Pool::empty_caches();
    }
}

/// Bytes held from the system.
pub fn taken() -> usize {
    TAKEN.load(Relaxed)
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

/// Bytes counted against the limit until the drop.
pub(crate) struct Reservation(usize);

impl Drop for Reservation {
    fn drop(&mut self) {
        TAKEN.fetch_sub(self.0, Relaxed);
    }
}

/// Takes `bytes` from the system through `obtain`, making room first if that is needed.
pub(crate) fn take<T>(
    space: Space,
    bytes: usize,
    obtain: impl Fn(Reservation) -> Result<T>,
) -> Result<T> {
    if bytes > get() {
        return Err(explain(space, bytes, over_limit()));
    }
    relieve(space, bytes)?;
    let attempt = || {
        let fits = |taken: usize| taken.checked_add(bytes).filter(|&sum| sum <= get());
        TAKEN.fetch_update(Relaxed, Relaxed, fits).map_err(|_| over_limit())?;
        obtain(Reservation(bytes))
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
        let freed = host::collect(false)?;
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
    let stats = counters::stats();
    cause.within(format_args!(
        "cannot allocate {bytes} bytes in {space} with {} live, {} pending, {} cached and {} allowed",
        stats.live_bytes,
        stats.pending_bytes,
        Pool::cached_bytes(),
        get()
    ))
}
