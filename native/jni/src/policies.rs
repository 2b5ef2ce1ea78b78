//! Budgets, and caps on threads.

use tandem_runtime::buffers::count;
use tandem_runtime::policy;

use crate::prelude::*;

/// A policy with a new budget, under that of the policy `parent`, or under none if that is 0.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_budgetCreate(
    env: EnvUnowned,
    _: JClass,
    parent: jlong,
    name: JString,
    bytes: jlong,
) -> jlong {
    with_env(env, |env| {
        policy::with_budget(parent, name.try_to_string(env).checked()?, count(bytes, "bytes")?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_budgetUsed(
    env: EnvUnowned,
    _: JClass,
    budget: jlong,
    peak: jboolean,
) -> jlong {
    guard(env, || {
        let budget = policy::budget_of(budget)?
            .ok_or_else(|| error!(Argument, "the policy has no budget"))?;
        Ok(if peak { budget.peak() } else { budget.used() } as jlong)
    })
}

/// A policy with the budget of the policy `budget`, or none if that is 0, and a cap on threads.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_policyCreate(
    env: EnvUnowned,
    _: JClass,
    budget: jlong,
    threads: jint,
) -> jlong {
    guard(env, || policy::with_threads(budget, count(threads.into(), "threads")?))
}
