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
    guard(env, || dense::unary(op.into(), Input::new(a, a_offset), length as usize, policy))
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
        dense::binary(
            op.into(),
            Input::new(a, a_offset),
            Input::new(b, b_offset),
            length as usize,
            policy,
        )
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
    guard(env, || {
        dense::into(
            op.into(),
            Input::new(a, a_offset),
            Input::new(b, b_offset),
            (buffer, offset as usize),
            length as usize,
        )
    })
}

/// A tiny matrix product into `out`, or a new one if that is 0. It answers as the calls above do.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_execDenseProduct(
    env: EnvUnowned,
    _: JClass,
    a: jlong,
    a_offset: jlong,
    b: jlong,
    b_offset: jlong,
    out: jlong,
    out_offset: jlong,
    m: jlong,
    k: jlong,
    n: jlong,
    policy: jlong,
) -> jlong {
    let out = (out != 0).then_some((out, out_offset as usize));
    let sizes = [m, k, n].map(|size| size as usize);
    guard(env, || {
        dense::product((a, a_offset as usize), (b, b_offset as usize), out, sizes, policy)
    })
}
