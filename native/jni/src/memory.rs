//! Counters, pools, limits, budgets and memory by address.

use std::sync::Arc;

use tandem_memory::{ALIGNMENT, Block, Device, Pool, Space, counters, events, limit, ram, raw};
use tandem_runtime::buffers::{self, count};
use tandem_runtime::handles::STOCK;
use tandem_runtime::{policy, tad_packs};

use crate::prelude::*;

/// The figures of `MemoryStats`, in the order of its fields.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_memoryStats<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JLongArray<'l> {
    with_env(env, |env| {
        let stats = counters::stats();
        let live = [
            stats.live_buffers,
            stats.live_bytes,
            stats.pending_bytes,
            stats.peak_bytes,
            tad_packs::registered(),
        ];
        let figures = live
            .into_iter()
            .chain(stats.to_device)
            .chain(stats.to_host)
            .chain([tandem_cuda::host_fallbacks()]);
        new_longs(env, &figures.map(|figure| figure as jlong).collect::<Vec<_>>())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_resetPeak(env: EnvUnowned, _: JClass) {
    guard(env, || {
        counters::reset_peak();
        Ok(())
    })
}

/// For each size of block in each space: the space, the size, how many are in use and cached.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_memoryBlocks<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JLongArray<'l> {
    with_env(env, |env| {
        let rows = Pool::all().flat_map(|pool| {
            pool.info().into_iter().map(|row| {
                [
                    pool.space().id().into(),
                    row.size as jlong,
                    row.in_use as jlong,
                    row.cached as jlong,
                ]
            })
        });
        new_longs(env, &rows.flatten().collect::<Vec<_>>())
    })
}

/// The handle, live bytes and length of the largest buffers.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_largestBuffers<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    most: jint,
) -> JLongArray<'l> {
    with_env(env, |env| {
        new_longs(env, buffers::largest(count(most.into(), "buffers")?).as_flattened())
    })
}

/// Bytes of constant buffers.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_getCachedMemory(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) -> jlong {
    guard(env, || Ok(counters::constant_bytes(Device::from_id(device.into())?) as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_releaseCaches(env: EnvUnowned, _: JClass) {
    guard(env, || {
        Pool::release_all();
        Ok(())
    })
}

/// Frees what sat idle since the last call, and delivers events that were postponed.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_housekeep(env: EnvUnowned, _: JClass) {
    guard(env, || {
        Pool::release_idle();
        events::requeue_undelivered();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_stepSize(
    env: EnvUnowned,
    _: JClass,
) -> jlong {
    guard(env, || Ok(Pool::step() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setStepSize(
    env: EnvUnowned,
    _: JClass,
    bytes: jlong,
) {
    guard(env, || Pool::set_step(bytes))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_memoryLimit(
    env: EnvUnowned,
    _: JClass,
) -> jlong {
    guard(env, || Ok(limit::get() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setMemoryLimit(
    env: EnvUnowned,
    _: JClass,
    bytes: jlong,
) {
    guard(env, || count(bytes, "bytes").map(limit::set))
}

/// Bytes held from the system, which is what the limit bounds.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_memoryTaken(
    env: EnvUnowned,
    _: JClass,
) -> jlong {
    guard(env, || Ok(limit::taken() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_pressureThreshold(
    env: EnvUnowned,
    _: JClass,
) -> jdouble {
    guard(env, || Ok(limit::threshold()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setPressureThreshold(
    env: EnvUnowned,
    _: JClass,
    share: jdouble,
) {
    guard(env, || limit::set_threshold(share))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_totalRam(
    env: EnvUnowned,
    _: JClass,
) -> jlong {
    guard(env, || Ok(ram::ram().total as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_availableRam(
    env: EnvUnowned,
    _: JClass,
) -> jlong {
    guard(env, || Ok(ram::ram().available as jlong))
}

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

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawAllocate(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    bytes: jlong,
    policy: jlong,
) -> jlong {
    guard(env, || {
        policy::under(policy, Space::from_id(space)?, |pad| {
            Ok(raw::allocate(pad.space, count(bytes, "bytes")?, pad.budget)? as jlong)
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawMalloc(
    env: EnvUnowned,
    _: JClass,
    bytes: jlong,
    alignment: jlong,
) -> jlong {
    guard(env, || Ok(raw::malloc(count(bytes, "bytes")?, alignment as usize)? as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawRealloc(
    env: EnvUnowned,
    _: JClass,
    address: jlong,
    bytes: jlong,
) -> jlong {
    guard(env, || Ok(raw::realloc(address as usize, count(bytes, "bytes")?)? as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawFree(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    address: jlong,
) {
    guard(env, || raw::free(Space::from_id(space)?, address as usize))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_rawSize(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    address: jlong,
) -> jlong {
    guard(env, || Ok(raw::size_of_block(Space::from_id(space)?, address as usize)? as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setManaged(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    managed: jboolean,
) {
    guard(env, || Space::from_id(space).map(|space| Pool::of(space).set_managed(managed)))
}

/// A block for a user's manager, straight from the system.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_stockAllocate(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    bytes: jlong,
) -> jlong {
    guard(env, || {
        STOCK.insert(Arc::new(Block::stock(
            Space::from_id(space)?,
            count(bytes, "bytes")?,
            ALIGNMENT,
        )?))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_stockAddress(
    env: EnvUnowned,
    _: JClass,
    stock: jlong,
) -> jlong {
    guard(env, || Ok(STOCK.pin(stock)?.address().as_ptr() as jlong))
}
