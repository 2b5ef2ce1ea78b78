//! Compiled functions.

use smallvec::SmallVec;
use tandem_runtime::calls::Argument;
use tandem_runtime::{handles, list};

use crate::boundary::with_env_on_demand;
use crate::prelude::*;

/// Checks a list of calls, and gives its handle.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_listCreate(
    env: EnvUnowned,
    _: JClass,
    words: JLongArray,
) -> jlong {
    with_env(env, |env| list::create(&read_longs(env, &words)?))
}

/// Runs a list, and gives the handle of its first result. After its first word, `words` has a pair
/// for each of the caller's slots. It then starts with the handles of the other results or, after a
/// failure, with the number of steps that ran. Unless `times` is null, it gets the words of a
/// [`list::Timer`].
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_listRun(
    env: EnvUnowned,
    _: JClass,
    handle: jlong,
    words: JLongArray,
    policy: jlong,
    times: JLongArray,
) -> jlong {
    with_env_on_demand(env, |env| {
        let pairs = env.read_longs(&words)?;
        let arguments: SmallVec<[_; 16]> = pairs
            .get(1..)
            .unwrap_or_default()
            .as_chunks()
            .0
            .iter()
            .map(|&[a, b]| Argument(a, b))
            .collect();
        let timer = (!times.is_null()).then(list::Timer::start);
        let mut run = list::Run { arguments: &arguments, policy, done: 0, timer };
        let results = list::run(handle, &mut run)
            .or_else(|error| env.report_in(&words, run.done as jlong).and(Err(error)))?;
        let (first, later) = results.split_first().map_or((0, &[][..]), |(&x, rest)| (x, rest));
        let timed = run.timer.map_or(Ok(()), |x| env.write_longs(&times, x.steps.as_flattened()));
        let written = if later.is_empty() { Ok(()) } else { env.write_longs(&words, later) };
        if let Err(error) = timed.and(written) {
            results.into_iter().try_for_each(handles::release)?;
            return Err(error);
        }
        Ok(first)
    })
}

/// The steps and the arena of a list, as text.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_listExplain<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    handle: jlong,
) -> JString<'l> {
    with_env(env, |env| env.new_string(list::explain(handle)?).checked())
}
