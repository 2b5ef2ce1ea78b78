//! What a scope asks of the calls made in it. It travels with each call, because a Java thread can
//! move between system threads.

use std::sync::Arc;

use tandem_base::Result;
use tandem_memory::{Budget, Scratchpad, Space};

use crate::handles::POLICIES;

pub struct Policy {
    pub budget: Option<Arc<Budget>>,
    pub threads: usize,
}

/// Runs `work` under the policy `handle`, or under none if it is 0, allocating in `space`.
#[inline]
pub fn under<R>(
    handle: i64,
    space: Space,
    work: impl FnOnce(Scratchpad<'_>) -> Result<R>,
) -> Result<R> {
    if handle == 0 {
        return work(Scratchpad { space, budget: None });
    }
    let policy = POLICIES.pin(handle)?;
    tandem_copy::pool::capped(policy.threads, || {
        work(Scratchpad { space, budget: policy.budget.as_ref() })
    })
}

#[inline(always)]
pub fn budget_of(handle: i64) -> Result<Option<Arc<Budget>>> {
    // Out of line, so that the test for the usual 0 is all that a small op inlines.
    #[inline(never)]
    fn look_up(handle: i64) -> Result<Option<Arc<Budget>>> {
        Ok(POLICIES.pin(handle)?.budget.clone())
    }
    Ok(if handle == 0 { None } else { look_up(handle)? })
}

/// A policy with a new budget, under that of `parent`.
pub fn with_budget(parent: i64, name: String, limit: usize) -> Result<i64> {
    let budget = Some(Budget::new(name, limit, budget_of(parent)?));
    POLICIES.insert(Policy { budget, threads: usize::MAX })
}

/// A policy with the budget of `other`, and a cap on threads.
pub fn with_threads(other: i64, threads: usize) -> Result<i64> {
    POLICIES.insert(Policy { budget: budget_of(other)?, threads })
}
