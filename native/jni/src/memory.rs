//! Counters, pools and limits.

use tandem_memory::{Device, Pool, counters, events, limit, ram};
use tandem_runtime::buffers::{self, count};
use tandem_runtime::tad_packs;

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

/// Delivers events that were postponed. It has a result so that no callback's exception is thrown.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_deliverPostponed(
    env: EnvUnowned,
    _: JClass,
) -> jboolean {
    guard_plain(env, || {
        events::requeue_undelivered();
        Ok(true)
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
