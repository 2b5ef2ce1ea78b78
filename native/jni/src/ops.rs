//! Every op of the table crosses here.

use tandem_ops::frame::DIRECT_OPERANDS;
use tandem_runtime::calls::{self, Argument};
use tandem_runtime::handles;

use crate::boundary::{OnDemand, with_env_on_demand};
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

/// Runs a prepared call, and gives the handle of its first new result. Each operand is a handle and
/// an offset, a number's tag and bits, or zeros.
///
/// If `more` is null, the call has one output, which is `c` if the caller gives it. If not, the
/// operands are the inputs and then the given outputs, and those after `c` are in `more`. That then
/// gets the handles of the results after the first.
///
/// The signature is read only if the call has to be prepared again.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_runCall(
    env: EnvUnowned,
    _: JClass,
    id: jlong,
    signature: JLongArray,
    more: JLongArray,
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
        |env| {
            if !more.is_null() {
                return run_with_more(env, id, &signature, arguments, &more, policy);
            }
            calls::run(id, || env.read_longs(&signature), arguments, policy)
        },
    )
}

#[inline(never)]
fn run_with_more(
    env: OnDemand,
    id: jlong,
    signature: &JLongArray,
    first: [Argument; DIRECT_OPERANDS],
    more: &JLongArray,
    policy: jlong,
) -> Result<jlong> {
    let (signature, later) = (|| env.read_longs(signature), || env.read_longs(more));
    let results = calls::run_with_all(id, signature, first, later, policy)?;
    let Some((&first, later)) = results.split_first() else { return Ok(0) };
    if !later.is_empty()
        && let Err(error) = env.write_longs(more, later)
    {
        results.into_iter().try_for_each(handles::release)?;
        return Err(error);
    }
    Ok(first)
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
