//! What the allocator asks of the JVM. Each call is made on the thread of a Java call, with no
//! lock held.

use std::sync::{Arc, OnceLock};

use tandem_base::{ErrorKind, Result};

use crate::{Block, BudgetId, Pool, Space};

/// Why the garbage collector is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Much was allocated since it last ran.
    Growth,
    /// A limit or the system has refused a request.
    Limit,
    /// This budget has refused a request.
    Budget(BudgetId),
}

pub trait Host: Sync {
    /// Lets the garbage collector find abandoned tensors. Says whether to try again.
    fn collect(&self, need: Need) -> Result<bool>;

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

pub(crate) fn collect(need: Need) -> Result<bool> {
    get().map_or(Ok(false), |host| host.collect(need))
}

/// Other threads can take what a collection freed, so one round is not always enough.
const ROUNDS: usize = 16;

/// Tries `attempt`, and while memory is short: lets the collector run, and tries again.
pub(crate) fn insist<T>(need: impl Fn() -> Need, attempt: impl Fn() -> Result<T>) -> Result<T> {
    for _ in 0..ROUNDS {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Memory => {
                if !collect(need())? {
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
    insist(
        || Need::Limit,
        || {
            attempt().or_else(|_| {
                Pool::empty_caches();
                attempt()
            })
        },
    )
}
