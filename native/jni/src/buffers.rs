//! `InteropDataBuffer`, under ND4J's names.

pub mod mapped;

use std::ptr::NonNull;
use std::sync::Arc;

use jni::{JValue, jni_sig, jni_str};
use tandem_memory::events::Receipt;
use tandem_memory::{Block, Device, Hold, HoldKind, InteropDataBuffer, Side, Space, Tick, limit};
use tandem_runtime::buffers::{self, count, pin};
use tandem_runtime::handles;

use crate::prelude::*;

/// A buffer of zeros, with its one side in `space`.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_allocateDataBuffer(
    env: EnvUnowned,
    _: JClass,
    elements: jlong,
    dtype: jint,
    space: jint,
    policy: jlong,
) -> jlong {
    guard(env, || {
        buffers::zeros(
            policy,
            Space::from_id(space)?,
            DType::from_code(dtype.into())?,
            count(elements, "elements")?,
        )
    })
}

/// A buffer over the caller's memory. A `receipt` other than 0 is returned when it is let go.
/// `of_file` says that the JDK mapped it.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbCreateExternalDataBuffer(
    env: EnvUnowned,
    _: JClass,
    elements: jlong,
    dtype: jint,
    space: jint,
    address: jlong,
    read_only: jboolean,
    of_file: jboolean,
    receipt: jlong,
) -> jlong {
    guard(env, || {
        let dtype = DType::from_code(dtype.into())?;
        let block = external(Space::from_id(space)?, address, dtype, elements, receipt)?;
        let buffer = InteropDataBuffer::adopt(block, dtype, read_only)?;
        if !mapped::watch(&buffer) && of_file {
            // SAFETY: the JDK mapped the bytes, and Java holds them until the receipt is returned.
            unsafe { mapped::watch_foreign(&buffer) };
        }
        register_lent(buffer, receipt)
    })
}

/// The address of a direct buffer's first byte, or 0 if it has none.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_addressOf(
    env: EnvUnowned,
    _: JClass,
    bytes: JByteBuffer,
) -> jlong {
    with_env(env, |env| match env.get_direct_buffer_capacity(&bytes).checked()? {
        0 => Ok(0),
        _ => Ok(env.get_direct_buffer_address(&bytes).checked()? as jlong),
    })
}

/// As `setAccessible(true)` on a member of the JDK's buffers, which needs no `--add-opens` here.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_makeAccessible(
    env: EnvUnowned,
    _: JClass,
    member: JObject,
) {
    with_env(env, |env| {
        env.set_field(&member, jni_str!("override"), jni_sig!("Z"), JValue::Bool(true)).checked()
    })
}

/// A hold under which another library may read and write the primary side at any time.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbShare(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) -> jlong {
    guard(env, || handles::HOLDS.insert(Hold::new(&*pin(buffer)?, HoldKind::Share)?))
}

/// Ends a handle of any kind.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_release(
    env: EnvUnowned,
    _: JClass,
    handle: jlong,
) {
    guard(env, || handles::release(handle))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbSetPrimaryBuffer(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    address: jlong,
    elements: jlong,
) {
    guard(env, || set_side(buffer, Side::Primary, address, elements))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbSetSpecialBuffer(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    address: jlong,
    elements: jlong,
) {
    guard(env, || set_side(buffer, Side::Special, address, elements))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbPrimaryBuffer(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) -> jlong {
    guard(env, || Ok(pin(buffer)?.address(Side::Primary) as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbSpecialBuffer(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) -> jlong {
    guard(env, || Ok(pin(buffer)?.address(Side::Special) as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbAllocatePrimaryBuffer(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.allocate_side(Side::Primary))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbAllocateSpecialBuffer(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.allocate_side(Side::Special))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbExpand(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    elements: jlong,
) {
    guard(env, || pin(buffer)?.expand(count(elements, "elements")?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbSyncToPrimary(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.sync(Side::Primary))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbSyncToSpecial(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.sync(Side::Special))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbTickHostRead(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.tick(Side::Primary, Tick::Read))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbTickHostWrite(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.tick(Side::Primary, Tick::Write))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbTickDeviceRead(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.tick(Side::Special, Tick::Read))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbTickDeviceWrite(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.tick(Side::Special, Tick::Write))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbLocality(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) -> jint {
    guard(env, || Ok(pin(buffer)?.locality()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbBufferLength(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) -> jlong {
    guard(env, || Ok(pin(buffer)?.length() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbDeviceId(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) -> jint {
    guard(env, || Ok(pin(buffer)?.device().id()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbSetDeviceId(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    device: jint,
) {
    guard(env, || pin(buffer)?.set_device(Device::from_id(device.into())?))
}

/// Gives the special side to `device`, unless another has it.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbAttach(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    device: jint,
) {
    guard(env, || pin(buffer)?.attach(Device::from_id(device.into())?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbMarkConstant(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) {
    guard(env, || pin(buffer)?.make_constant())
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbIsReadOnly(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
) -> jboolean {
    guard(env, || Ok(pin(buffer)?.is_read_only()))
}

fn set_side(buffer: jlong, side: Side, address: jlong, elements: jlong) -> Result<()> {
    let buffer = pin(buffer)?;
    buffer.set_side(external(buffer.device_of(side).space(), address, buffer.dtype(), elements, 0)?)
}

/// Memory with a receipt is valid until the buffer ends, and so can be written at that moment.
fn register_lent(buffer: Arc<InteropDataBuffer>, receipt: jlong) -> Result<jlong> {
    if receipt != 0 && buffer.device() == Device::Cpu {
        buffer.make_persistent();
    }
    buffers::register(buffer)
}

/// Checks all that can be checked of a caller's memory, before it takes the receipt.
fn external(
    space: Space,
    address: jlong,
    dtype: DType,
    elements: jlong,
    receipt: jlong,
) -> Result<Block> {
    let bytes = dtype.bytes(count(elements, "elements")?)?;
    let address = NonNull::new(address as *mut u8)
        .or((bytes == 0).then(|| NonNull::<u128>::dangling().cast()))
        .ok_or_else(|| error!(Argument, "the address of {elements} elements cannot be 0"))?;
    InteropDataBuffer::check_alignment(address, dtype)?;
    let overhead = limit::take_overhead()?;
    let keeper = Box::new(((receipt != 0).then(|| Receipt(receipt)), overhead));
    // SAFETY: this is the promise of a `@RawAddress` call, or of a `ByteBuffer` that Java holds
    // until the receipt is returned.
    Ok(unsafe { Block::foreign(space, address, bytes, keeper) })
}
