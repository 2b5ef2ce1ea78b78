//! Every op of the table crosses here.

use smallvec::SmallVec;
use tandem_runtime::calls::{self, Argument};
use tandem_runtime::handles;

use crate::boundary::with_env_on_demand;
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

/// Checks a call, and describes it as [`calls::prepare`] does.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_prepareCall<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    signature: JLongArray,
) -> JLongArray<'l> {
    with_env(env, |env| new_longs(env, &calls::prepare(&read_longs(env, &signature)?)?))
}

/// Runs a prepared call with one output, and gives the handle of a new one. Each operand is a handle
/// and an offset, a number's tag and bits, or zeros. An output that the caller gives is `c`.
///
/// The signature is read only if the call has to be prepared again.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_runCall(
    env: EnvUnowned,
    _: JClass,
    id: jlong,
    signature: JLongArray,
    a: jlong,
    a_offset: jlong,
    b: jlong,
    b_offset: jlong,
    c: jlong,
    c_offset: jlong,
    policy: jlong,
) -> jlong {
    let arguments = [Argument(a, a_offset), Argument(b, b_offset), Argument(c, c_offset)];
    with_env_on_demand(
        env,
        #[inline(always)]
        |env| calls::run(id, || env.enter(|env| read_longs(env, &signature)), arguments, policy),
    )
}

/// As `runCall` for any call. The operands are in pairs, inputs first, and `results` gets the handles.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_runCallWithAll(
    env: EnvUnowned,
    _: JClass,
    id: jlong,
    signature: JLongArray,
    operands: JLongArray,
    results: JLongArray,
    policy: jlong,
) -> jint {
    with_env(env, |env| {
        let words = read_longs(env, &operands)?;
        let pairs = words.as_chunks().0.iter().map(|&[handle, offset]| Argument(handle, offset));
        let arguments: SmallVec<[Argument; 8]> = pairs.collect();
        let made = calls::run_with_all(id, || read_longs(env, &signature), &arguments, policy)?;
        if let Err(error) = results.set_region(env, 0, &made).checked() {
            made.into_iter().try_for_each(handles::release)?;
            return Err(error);
        }
        Ok(made.len() as jint)
    })
}

/// The bytes of the intermediates that a fused call would store.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_fusionBytes(
    env: EnvUnowned,
    _: JClass,
    signature: JLongArray,
) -> jlong {
    with_env(env, |env| {
        let bytes = calls::inspect(&read_longs(env, &signature)?, |plan| plan.bytes())?;
        Ok(bytes.try_into().unwrap_or(jlong::MAX))
    })
}

/// The plan of a fused call, as text.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_fusionPlan<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    signature: JLongArray,
) -> JString<'l> {
    with_env(env, |env| {
        let text = calls::inspect(&read_longs(env, &signature)?, |plan| plan.to_string())?;
        env.new_string(text).checked()
    })
}
