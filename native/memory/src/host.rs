//! What the allocator asks of the JVM. Each call is made on the thread of a Java call, with no
//! lock held.

use std::sync::{Arc, OnceLock};

use tandem_base::{ErrorKind, Result};

use crate::{Block, Pool, Space};

pub trait Host: Sync {
    /// Lets the garbage collector find abandoned tensors. Says whether to try again.
    /// It is `urgent` when a request has been refused.
    fn collect(&self, urgent: bool) -> Result<bool>;

    /// Asks the user's manager of `space` for memory. `None` means that it was just unset.
    fn allocate(&self, space: Space, bytes: usize, user_locked: bool) -> Result<Option<Grant>>;
}

/// Part of a block, lent by a user's manager.
pub struct Grant {
    pub block: Arc<Block>,
    pub offset: usize,
    /// Dropped when the part is no longer in use.
    pub receipt: crate::events::Receipt,
}

static HOST: OnceLock<&'static dyn Host> = OnceLock::new();

pub fn install(host: &'static dyn Host) {
    HOST.get_or_init(|| host);
}

pub(crate) fn get() -> Option<&'static dyn Host> {
    HOST.get().copied()
}

pub(crate) fn collect(urgent: bool) -> Result<bool> {
    get().map_or(Ok(false), |host| host.collect(urgent))
}

/// Other threads can take what a collection freed, so one round is not always enough.
const ROUNDS: usize = 16;

/// Tries `attempt`, and while memory is short: lets the collector run, and tries again.
pub(crate) fn insist<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..ROUNDS {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Memory => {
                if !collect(true)? {
                    break;
                }
            }
            outcome => return outcome,
        }
    }
    attempt()
}

/// As [`insist`], but each refusal first empties every cache.
pub(crate) fn insist_on_system<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    insist(|| {
        attempt().or_else(|_| {
            Pool::empty_caches();
            attempt()
        })
    })
}
