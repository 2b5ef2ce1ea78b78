//! DLPack, in both directions. Java knows what its codes of types and devices mean.

mod abi;
mod export;

use std::ptr::null_mut;

use abi::{DLTensor, Managed};
use export::{Export, Loan, wait_for_every_stream};
use tandem_memory::Device;
use tandem_memory::events::Receipt;
use tandem_runtime::buffers::pin;
use tandem_runtime::signature::parse_layout;

use crate::prelude::*;

/// The address of a new struct over the side that `device` computes on. `codes` are DLPack's for
/// the device's type, for its id and for the dtype.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dlExport(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    dtype: jint,
    layout: JLongArray,
    device: jint,
    codes: JLongArray,
    read_only: jboolean,
    legacy: jboolean,
    receipt: jlong,
) -> jlong {
    with_env(env, |env| {
        let (buffer, dtype) = (pin(buffer)?, DType::from_code(dtype.into())?);
        let words = read_longs(env, &layout)?;
        let layout = parse_layout(&words)?;
        let [device_type, device_id, code] = read_longs(env, &codes)?[..] else {
            return Err(error!(Argument, "an export takes three codes"));
        };
        let loan = Loan::new(&buffer, Device::from_id(device.into())?, read_only)?;
        let is_empty = layout.span(buffer.length_as(dtype))?.is_empty();
        let first = || loan.address().wrapping_add(layout.offset * dtype.size());
        let numbers = words[2..].to_vec();
        // Some consumers ignore `byte_offset`, so `data` is the first element, as in NumPy's.
        let tensor = DLTensor {
            data: if is_empty { null_mut() } else { first().cast() },
            device_type: device_type as i32,
            device_id: device_id as i32,
            ndim: layout.rank() as i32,
            code: code as u8,
            bits: (8 * dtype.size()) as u8,
            lanes: 1,
            shape: numbers.as_ptr(),
            strides: numbers[layout.rank()..].as_ptr(),
            byte_offset: 0,
        };
        let export = Export { loan, _numbers: numbers, _receipt: Receipt(receipt) };
        Ok(export.into_struct(tensor, read_only, legacy))
    })
}

/// The fields of any library's struct.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dlDescribe<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    address: jlong,
    legacy: jboolean,
) -> JLongArray<'l> {
    // SAFETY: this is the promise of a `@RawAddress` call.
    with_env(env, |env| new_longs(env, &unsafe { Managed::at(address, legacy)?.to_words() }?))
}

/// Calls a struct's deleter. That may wait for Python's lock, so no lock of ours is held.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dlDelete(
    env: EnvUnowned,
    _: JClass,
    address: jlong,
    legacy: jboolean,
) {
    // SAFETY: this is the promise of a `@RawAddress` call.
    guard(env, || Managed::at(address, legacy).map(|managed| unsafe { managed.delete() }))
}

/// Waits for the work that any library has queued on the device.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dlWait(
    env: EnvUnowned,
    _: JClass,
    device: jint,
) {
    guard(env, || wait_for_every_stream(Device::from_id(device.into())?))
}
