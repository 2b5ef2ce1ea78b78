//! Elements to and from Java, one at a time or an array at once.

use bytemuck::Pod;
use jni::Env;
use tandem_base::Scalar;
use tandem_runtime::{buffers, elements};

use crate::prelude::*;

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbGetDouble(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
) -> jdouble {
    guard_plain(env, || elements::get_double(buffer, offset as usize))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbGetLong(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
) -> jlong {
    guard_plain(env, || elements::get_long(buffer, offset as usize))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbSetDouble(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    value: jdouble,
) {
    guard(env, || elements::set(buffer, offset as usize, Scalar::Float(value)))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbSetLong(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    value: jlong,
) {
    guard(env, || elements::set(buffer, offset as usize, Scalar::Int(value)))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbCopyBytes(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    array: JByteArray,
    to_array: jboolean,
) {
    with_env(env, |env| copy(env, buffer, offset, &array, to_array))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbCopyShorts(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    array: JShortArray,
    to_array: jboolean,
) {
    with_env(env, |env| copy(env, buffer, offset, &array, to_array))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbCopyInts(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    array: JIntArray,
    to_array: jboolean,
) {
    with_env(env, |env| copy(env, buffer, offset, &array, to_array))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbCopyLongs(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    array: JLongArray,
    to_array: jboolean,
) {
    with_env(env, |env| copy(env, buffer, offset, &array, to_array))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbCopyFloats(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    array: JFloatArray,
    to_array: jboolean,
) {
    with_env(env, |env| copy(env, buffer, offset, &array, to_array))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbCopyDoubles(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    array: JDoubleArray,
    to_array: jboolean,
) {
    with_env(env, |env| copy(env, buffer, offset, &array, to_array))
}

/// Copies `length` bytes of an array, from `start` on, to or from the bits of the elements at `offset`.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_dbCopyBits(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    offset: jlong,
    array: JByteArray,
    start: jint,
    length: jint,
    to_array: jboolean,
) {
    with_env(env, |env| {
        let size = buffers::pin(buffer)?.dtype().part().size();
        let (offset, elements) = (offset as usize, buffers::count(length.into(), "bytes")? / size);
        if to_array {
            buffers::read_run(buffer, offset, elements, |_, bytes| {
                array.set_region(env, start, bytemuck::cast_slice(bytes)).checked()
            })
        } else {
            buffers::write_run(buffer, offset, elements, |_, bytes| {
                array.get_region(env, start, bytemuck::cast_slice_mut(bytes)).checked()
            })
        }
    })
}

/// Copies a whole array to or from the elements at `offset`, which must be of its width.
fn copy<T: TypeArray + Pod>(
    env: &Env,
    buffer: jlong,
    offset: jlong,
    array: &JPrimitiveArray<T>,
    to_array: bool,
) -> Result<()> {
    let length = array.len(env).checked()?;
    let dtype = buffers::pin(buffer)?.dtype().part();
    ensure!(
        dtype.size() == size_of::<T>(),
        DType,
        "{dtype} is not as wide as the array's elements"
    );
    if to_array {
        buffers::read_run(buffer, offset as usize, length, |_, bytes| {
            array.set_region(env, 0, bytemuck::cast_slice(bytes)).checked()
        })
    } else {
        buffers::write_run(buffer, offset as usize, length, |_, bytes| {
            array.get_region(env, 0, bytemuck::cast_slice_mut(bytes)).checked()
        })
    }
}
