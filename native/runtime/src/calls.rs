//! The way of every op: prepare it once, and then run it by its id.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use smallvec::SmallVec;
use tandem_base::{Order, Result, ensure, error};
use tandem_cpu::Refusal;
use tandem_ops::Args;
use tandem_ops::frame::{DIRECT_OPERANDS, F_ORDER, INTERMEDIATE};
use tandem_ops::fusion::Explanation;

use crate::cache::CALLS;
use crate::cancellation::takes_many_passes;
pub use crate::pinned::Handles;
pub use crate::prepared::Argument;
use crate::prepared::{Prepared, other_operands};
use crate::unpinned::{self, Arguments, Obstacle, Outcome};
use crate::{elements, handles, pinned};

pub type Words = SmallVec<[i64; 32]>;

/// No id is given twice, so a cache can drop a call without telling Java.
static NEXT_ID: AtomicI64 = AtomicI64::new(1);

/// Checks a call. It gives its id, its device's, whether it can be ended in the midst of a write,
/// and the count of its new results; then for each of those its flags, rank and shape.
pub fn prepare(signature: &[i64]) -> Result<Words> {
    let (call, id) = (Prepared::new(signature)?, NEXT_ID.fetch_add(1, Relaxed));
    let (device, can_end) = (call.device.id().into(), takes_many_passes(&call.plan.args).into());
    let mut answer = Words::from_slice(&[id, device, can_end, call.results().len() as i64]);
    for output in call.results() {
        let order = if output.order == Order::F { F_ORDER } else { 0 };
        answer.push(order | if output.intermediate { INTERMEDIATE } else { 0 });
        answer.push(output.shape.len() as i64);
        answer.extend(output.shape.iter().map(|&size| size as i64));
    }
    // Even a call that is not kept waits here for its first run.
    drop(CALLS.with(|calls| calls.put(id, call)));
    Ok(answer)
}

/// Runs a call with one output. If the caller gives that, it is the last of `arguments`; if not,
/// this gives its handle, or its value if the call asks for that.
#[inline(always)]
pub fn run(
    id: i64,
    signature: impl FnOnce() -> Result<Words>,
    arguments: Arguments,
    policy: i64,
) -> Result<i64> {
    let mut result = unpinned::Fresh::under(policy)?;
    let lock = unpinned::watch(&arguments);
    let outcome = CALLS.at(
        &lock,
        #[inline(always)]
        |calls| match calls.get(id).and_then(|call| call.unpinned.as_mut()) {
            Some(call) => call.run(&lock, &arguments, &mut result),
            None => Ok(Err(Obstacle::Unprepared)),
        },
    );
    drop(lock);
    match outcome? {
        Ok(handle) => Ok(handle),
        Err(obstacle) => {
            with_call(id, signature, |call| overcome(call, obstacle, &arguments, result, policy))
        }
    }
}

/// Runs any call, on its inputs and then its given outputs, and gives the new results' handles.
/// `later` gives the operands that follow `first` as pairs of words, if there are any.
pub fn run_with_all(
    id: i64,
    signature: impl FnOnce() -> Result<Words>,
    first: [Argument; DIRECT_OPERANDS],
    later: impl FnOnce() -> Result<Words>,
    policy: i64,
) -> Result<Handles> {
    with_call(id, signature, |call| {
        let count = call.signature.operands.len();
        let mut arguments = SmallVec::<[Argument; 16]>::from_slice(&first);
        if count > first.len() {
            let words = later()?;
            words.as_chunks().0.iter().for_each(|&[a, b]| arguments.push(Argument(a, b)));
        }
        let arguments = arguments.get(..count).filter(|_| !call.signature.by_value);
        run_any(call, arguments.ok_or_else(other_operands)?, policy)
    })
}

/// Shows `read` how a fused call would run.
pub fn inspect<R>(signature: &[i64], read: impl FnOnce(&Explanation<'_>) -> R) -> Result<R> {
    let call = Prepared::new(signature)?;
    let Args::Fusion(schedule) = &call.plan.args else {
        return Err(call.signature.describe(error!(Argument, "is not a fused op")));
    };
    Ok(read(&Explanation { inputs: call.signature.inputs(), schedule }))
}

/// Drops every prepared call.
pub fn forget_all() {
    CALLS.each(|calls| *calls = Default::default());
}

/// Runs `work` on a call that is out of the cache meanwhile.
#[inline(never)]
fn with_call<R>(
    id: i64,
    signature: impl FnOnce() -> Result<Words>,
    work: impl FnOnce(&mut Prepared) -> Result<R>,
) -> Result<R> {
    let mut call = match CALLS.with(|calls| calls.take(id)) {
        Some(call) => call,
        None => Prepared::new(&signature()?)?,
    };
    let outcome = work(&mut call).map_err(|error| call.signature.describe(error));
    if call.is_kept {
        drop(CALLS.with(|calls| calls.put(id, call)));
    }
    outcome
}

/// Does outside the thread's lock what a run without pins could not, or else pins the operands.
fn overcome(
    call: &mut Prepared,
    mut obstacle: Obstacle,
    arguments: &Arguments,
    mut result: unpinned::Fresh,
    policy: i64,
) -> Result<i64> {
    let (inputs, outputs) = (call.signature.inputs().len(), call.signature.outputs().len());
    ensure!(
        inputs + outputs <= arguments.len() && outputs + call.results().len() == 1,
        Argument,
        "has too many operands or results for this entry"
    );
    let mut adjacent = *arguments;
    if outputs == 1 {
        adjacent.swap(inputs, arguments.len() - 1);
    }
    let adjacent = &adjacent[..inputs + outputs];
    loop {
        match obstacle {
            Obstacle::Unprepared => {}
            Obstacle::Numbers => call.take_numbers(adjacent)?,
            Obstacle::Allocation => {
                if let Err(error) = result.allocate(&call.results()[0], policy) {
                    // Its message names the numbers.
                    return call.take_numbers(adjacent).and(Err(error));
                }
            }
            Obstacle::Scratch => call.unpinned = None,
            Obstacle::Operands => break,
        }
        let Some(unpinned) = &mut call.unpinned else { break };
        let outcome: Outcome = unpinned.run(&unpinned::watch(arguments), arguments, &mut result)?;
        match outcome {
            Ok(handle) => return Ok(handle),
            Err(next) if next == obstacle => break,
            Err(next) => obstacle = next,
        }
    }
    drop(result);
    let Some(&handle) = run_any(call, adjacent, policy)?.first() else { return Ok(0) };
    if !call.signature.by_value {
        return Ok(handle);
    }
    let value = elements::get_long(handle, 0);
    handles::release(handle).and(value)
}

/// `arguments` are the inputs and then the given outputs. A run that fails leaves no result.
#[inline]
pub(crate) fn run_any(call: &mut Prepared, arguments: &[Argument], policy: i64) -> Result<Handles> {
    call.take_numbers(arguments)?;
    let mut results = Handles::new();
    let mut fill = || {
        match call
            .many
            .as_mut()
            .map(|many| many.run(arguments, policy, &mut results))
            .transpose()?
        {
            Some(Ok(())) => return Ok(()),
            Some(Err(Refusal::Scratch)) => call.many = None,
            Some(Err(Refusal::Numbers | Refusal::Operands)) | None => {}
        }
        pinned::run(call, arguments, policy, &mut results)
    };
    if let Err(error) = fill() {
        results.into_iter().try_for_each(|handle| handles::BUFFERS.close(handle))?;
        return Err(error);
    }
    Ok(results)
}
