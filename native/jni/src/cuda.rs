//! GPUs: finding them, their facts and handles, and their providers.

use std::path::PathBuf;

use tandem_cuda::{Baseline, Settings, System};
use tandem_memory::gpu::{Gpu, Provider};
use tandem_memory::limit::Quota;
use tandem_memory::{Device, Space};
use tandem_runtime::buffers::count;

use crate::prelude::*;

/// Looks for the driver, once. Gives what is missing, or an empty string if there are GPUs.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaDiscover<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    library_path: JString,
    cache_folder: JString,
    verifies: jboolean,
) -> JString<'l> {
    with_env(env, |env| {
        let (path, cache) = (
            library_path.try_to_string(env).checked()?,
            cache_folder.try_to_string(env).checked()?,
        );
        let given = |folder: &PathBuf| !folder.as_os_str().is_empty();
        let library_folders = std::env::split_paths(&path).filter(given).collect();
        let found = System::discover(Settings {
            library_folders,
            cache_folder: Some(cache.into()).filter(given),
            verifies,
        });
        env.new_string(found.as_ref().map_or_else(|cause| cause.message(), |_| "")).checked()
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaCount(
    env: EnvUnowned,
    _: JClass,
) -> jint {
    guard(env, || Ok(System::get()?.devices().len() as jint))
}

/// A line each for the driver, NVRTC and cuBLAS.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaReport<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JString<'l> {
    with_env(env, |env| env.new_string(System::get()?.report()).checked())
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaName<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    device: jint,
) -> JString<'l> {
    with_env(env, |env| env.new_string(&System::device(device)?.name).checked())
}

/// Ten times the major compute capability, plus the minor.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaCapability(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) -> jint {
    guard(env, || Ok(System::device(device)?.capability))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaMemory(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) -> jlong {
    guard(env, || Ok(System::device(device)?.memory as jlong))
}

/// Why the GPU runs no kernels, or an empty string.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaProblem<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    device: jint,
) -> JString<'l> {
    with_env(env, |env| {
        let device = System::device(device)?;
        let outcome = device.ensure_alive().and_then(|()| device.ensure_kernels());
        env.new_string(outcome.as_ref().map_or_else(|cause| cause.message(), |()| "")).checked()
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaSynchronize(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) {
    guard(env, || {
        let gpu = System::device(device)?;
        gpu.synchronize().and_then(|()| gpu.throw_deferred())
    })
}

/// Has the GPU note the time when its queue gets this far, and gives the mark's number.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaMark(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) -> jlong {
    guard(env, || System::device(device)?.mark())
}

/// Waits for the GPU, and gives the number of the first new mark and then the age of each.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaTakeMarks<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    device: jint,
) -> JLongArray<'l> {
    with_env(env, |env| new_longs(env, &System::device(device)?.take_marks()?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_lcContext(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) -> jlong {
    guard(env, || Ok(System::device(device)?.handles()?[0] as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_lcExecutionStream(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) -> jlong {
    guard(env, || Ok(System::device(device)?.handles()?[1] as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_lcBlasHandle(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) -> jlong {
    guard(env, || Ok(System::device(device)?.blas_handle()? as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaAllowsTf32(
    env: EnvUnowned,
    _: JClass,
) -> jboolean {
    guard(env, || Ok(tandem_cuda::allows_tf32()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaAllowTf32(
    env: EnvUnowned,
    _: JClass,
    allowed: jboolean,
) {
    guard(env, || {
        tandem_cuda::allow_tf32(allowed);
        Ok(())
    })
}

/// Checks flags against a memory type, and gives them as the driver gets them.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaCheckFlags(
    env: EnvUnowned,
    _: JClass,
    memory_type: jint,
    flags: jint,
) -> jint {
    guard(env, || Ok(Provider::new(memory_type, flags as u32)?.flags as jint))
}

/// A `context` of 0 leaves the device in the one that it has, by default the primary one.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaSetProvider(
    env: EnvUnowned,
    _: JClass,
    space: jint,
    device: jint,
    context: jlong,
    memory_type: jint,
    flags: jint,
) {
    guard(env, || {
        let (space, device) = (Space::from_id(space)?, System::device(device)?);
        let provider = Provider::new(memory_type, flags as u32)?;
        let served = provider.space(Device::Cuda(device.ordinal));
        ensure!(served == space, Argument, "the provider serves {served}, not {space}");
        // SAFETY: a lent context is the promise of a `@RawAddress` call.
        unsafe { device.set_provider(context as usize, provider) }
    })
}

/// A GPU's own limit, or else the process's.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_getDeviceLimit(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) -> jlong {
    guard(env, || Ok(Quota::of(Device::from_id(device.into())?).limit() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setDeviceLimit(
    env: EnvUnowned,
    _: JClass,
    device: jint,
    bytes: jlong,
) {
    guard(env, || {
        Quota::of(Device::from_id(device.into())?).set_limit(count(bytes, "bytes")?);
        Ok(())
    })
}

/// The seconds that `times` bare calls take.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_cudaBaseline(
    env: EnvUnowned,
    _: JClass,
    device: jint,
    baseline: jint,
    size: jint,
    times: jint,
) -> jdouble {
    guard(env, || Baseline::from_code(baseline)?.time(System::device(device)?, size, times))
}
