//! Every op of the table crosses here.

use tandem_runtime::dense::{self, Input};
use tandem_runtime::execute;

use crate::prelude::*;

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_opId(
    env: EnvUnowned,
    _: JClass,
    name: JString,
) -> jint {
    with_env(env, |env| Ok(tandem_ops::id_of(&name.try_to_string(env).checked()?)? as jint))
}

/// The name of every op, separated by spaces.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_opNames<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JString<'l> {
    with_env(env, |env| {
        env.new_string(tandem_ops::all().iter().map(|op| op.name).collect::<Vec<_>>().join(" "))
            .checked()
    })
}

/// Runs the call in `frame`, and describes the new tensors. Gives null if there is none.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_execOp<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    frame: JLongArray,
) -> JLongArray<'l> {
    with_env(env, |env| {
        let frame = read_longs(env, &frame)?;
        execute::execute(&frame, |results| {
            if results.len() > 1 { new_longs(env, results) } else { Ok(JLongArray::default()) }
        })
    })
}

/// The bytes of the intermediates that the fused call in `frame` would store.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_fusionBytes(
    env: EnvUnowned,
    _: JClass,
    frame: JLongArray,
) -> jlong {
    with_env(env, |env| {
        let bytes = execute::inspect(&read_longs(env, &frame)?, |plan| plan.bytes())?;
        Ok(bytes.try_into().unwrap_or(jlong::MAX))
    })
}

/// The plan of the fused call in `frame`, as text.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_fusionPlan<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    frame: JLongArray,
) -> JString<'l> {
    with_env(env, |env| {
        let text = execute::inspect(&read_longs(env, &frame)?, |plan| plan.to_string())?;
        env.new_string(text).checked()
    })
}

/// The most elements that the calls below take, and the most bytes in a broadcast.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_denseLimit(
    _: EnvUnowned,
    _: JClass,
) -> jlong {
    dense::LARGEST as jlong
}

/// The handle of the result, or 0 if the op needs `execOp`.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_execDenseUnary(
    env: EnvUnowned,
    _: JClass,
    op: jint,
    a: jlong,
    a_offset: jlong,
    length: jlong,
    policy: jlong,
) -> jlong {
    guard(env, || dense::unary(op.into(), Input(a, a_offset), length as usize, policy))
}

/// As `execDenseUnary`. An input may be a number's tag and bits.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_execDenseBinary(
    env: EnvUnowned,
    _: JClass,
    op: jint,
    a: jlong,
    a_offset: jlong,
    b: jlong,
    b_offset: jlong,
    length: jlong,
    policy: jlong,
) -> jlong {
    guard(env, || {
        dense::binary(op.into(), Input(a, a_offset), Input(b, b_offset), length as usize, policy)
    })
}

/// As `execDenseBinary`, where `b` is a row or a column of the matrix `a`.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_execDenseBroadcast(
    env: EnvUnowned,
    _: JClass,
    op: jint,
    a: jlong,
    a_offset: jlong,
    b: jlong,
    b_offset: jlong,
    rows: jlong,
    columns: jlong,
    is_row: jboolean,
    policy: jlong,
) -> jlong {
    let (a, b) = ((a, a_offset as usize), (b, b_offset as usize));
    guard(env, || {
        dense::broadcast(op.into(), a, b, [rows as usize, columns as usize], is_row, policy)
    })
}

/// As `execDenseBinary`, but into `buffer`. It gives 1, or 0 if the op needs `execOp`.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_execDenseInto(
    env: EnvUnowned,
    _: JClass,
    op: jint,
    a: jlong,
    a_offset: jlong,
    b: jlong,
    b_offset: jlong,
    buffer: jlong,
    offset: jlong,
    length: jlong,
) -> jlong {
    let (a, b) = (Input(a, a_offset), Input(b, b_offset));
    guard_plain(env, || {
        Ok(dense::into(op.into(), a, b, (buffer, offset as usize), length as usize))
    })
}

/// A small matrix product, whose `m`, `k` and `n` have 16 bits each, from the highest down.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_execDenseProduct(
    env: EnvUnowned,
    _: JClass,
    a: jlong,
    a_offset: jlong,
    b: jlong,
    b_offset: jlong,
    mkn: jlong,
    policy: jlong,
) -> jlong {
    let (a, b) = ((a, a_offset as usize), (b, b_offset as usize));
    guard(env, || dense::product(a, b, unpacked(mkn), policy))
}

/// As `execDenseProduct`, but it answers as `execDenseInto` does.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_execDenseProductInto(
    env: EnvUnowned,
    _: JClass,
    a: jlong,
    a_offset: jlong,
    b: jlong,
    b_offset: jlong,
    mkn: jlong,
    buffer: jlong,
    offset: jlong,
) -> jlong {
    let (a, b) = ((a, a_offset as usize), (b, b_offset as usize));
    guard_plain(env, || Ok(dense::product_into(a, b, (buffer, offset as usize), unpacked(mkn))))
}

#[inline(always)]
fn unpacked(mkn: jlong) -> [u16; 3] {
    [(mkn >> 32) as u16, (mkn >> 16) as u16, mkn as u16]
}
