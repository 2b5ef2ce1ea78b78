//! Runs a list as eager calls would run, with a buffer for each temporary. That serves what an arena
//! cannot: several devices, ops that fall back to the host, and writes to memory that others share.

use smallvec::SmallVec;
use tandem_base::Result;

use super::program::{Kind, Program, parts};
use super::step::Step;
use super::{Run, Timer};
use crate::cancellation::Watch;
use crate::pinned::Handles;
use crate::prepared::Argument;
use crate::{buffers, calls, handles, policy};

pub fn run(program: &Program, steps: &mut [Step], run: &mut Run<'_>) -> Result<Handles> {
    // A handle is never 0.
    let mut made = vec![0; program.slots.len()];
    let outcome = run_steps(program, steps, run, &mut made);
    let open = made.into_iter().filter(|&handle| handle != 0);
    match outcome {
        Ok(()) => Ok(open.collect()),
        Err(error) => {
            open.for_each(|handle| drop(handles::release(handle)));
            Err(error)
        }
    }
}

/// Leaves only the results in `made`, unless it fails.
fn run_steps(
    program: &Program,
    steps: &mut [Step],
    run: &mut Run<'_>,
    made: &mut [i64],
) -> Result<()> {
    let watch = Watch::new();
    for (now, (step, operands)) in steps.iter_mut().zip(&program.steps).enumerate() {
        if step.is_checkpoint {
            watch.check()?;
        }
        let signature = &step.call.signature;
        let (given, new) = operands.places.split_at(signature.operands.len());
        let mut arguments = SmallVec::<[Argument; 8]>::new();
        for (index, place) in given.iter().enumerate() {
            let Some(place) = place else {
                arguments.push(Argument::of_number(&signature.operands[index]));
                continue;
            };
            let (slot, offset) = (&program.slots[place.slot], place.offset as i64);
            if slot.is_local() && made[place.slot] == 0 {
                made[place.slot] = policy::under(run.policy, step.call.device.space(), |pad| {
                    buffers::register(pad.buffer(pad.array(slot.dtype, slot.length())?))
                })?;
            }
            arguments.push(match (slot.kind, run.arguments[..program.given].get(place.slot)) {
                (Kind::Number, Some(&number)) => number,
                (_, Some(&Argument(handle, by))) => Argument(
                    handle,
                    offset.wrapping_add(by / parts(signature.operands[index].dtype) as i64),
                ),
                (_, None) => Argument(made[place.slot], offset),
            });
        }
        let results = Timer::time(run.timer.as_mut(), step.call.device, || {
            calls::run_any(&mut step.call, &arguments, run.policy)
        })
        .map_err(|error| step.call.signature.describe(error))?;
        new.iter().flatten().zip(results).for_each(|(place, handle)| made[place.slot] = handle);
        run.done = now + 1;
        for place in operands.places.iter().flatten() {
            let slot = &program.slots[place.slot];
            if slot.kind == Kind::Temporary && slot.life.end == now + 1 && made[place.slot] != 0 {
                handles::release(std::mem::take(&mut made[place.slot]))?;
            }
        }
    }
    Ok(())
}
