//! Runs an elementwise program over any layouts, a cache-sized block at a time, so that memory is
//! passed over once however many ops there are.

mod code;
mod machine;
mod registers;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_base::{Layout, Result, ensure};
use tandem_copy::{Layouts, Walk};
use tandem_elementwise::{Program, Step};
use tandem_view::{Context, View, ViewMut};

use crate::code::Code;
use crate::machine::Machine;
use crate::registers::Registers;

/// The additions that a task should take as long as, to pay for waking a worker.
const TASK_COST: usize = 192 << 10;

/// Computes `program` for each element of `output`, and casts the result to its dtype.
///
/// The inputs are broadcast to the output. Each is apart from it, or is the very same elements.
/// A call that fails has written nothing.
pub fn run(
    context: Context<'_>,
    program: &Program,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let code = Code::new(program, inputs, output.dtype());
    let mut layouts = Layouts::with_capacity(1 + code.inputs.len());
    layouts.push(Layout::clone(output.layout()));
    for input in &code.inputs {
        layouts.push(input.layout().broadcast_to(output.shape())?);
    }
    let (length, tile) = Registers::block_lengths(&code);
    let walk = Walk::new(layouts, length, tile);
    let registers = Registers::new(context, &code, walk.block_length())?;
    let grain = (TASK_COST / code.cost / walk.block_length()).max(1);
    let pass = |output: Option<&ViewMut<'_>>| {
        let failed = AtomicBool::new(false);
        tandem_pool::run_on(registers.threads(), walk.blocks().div_ceil(grain), &|worker, task| {
            registers.with(worker, |file| {
                let mut machine = Machine::new(&code, file, output);
                walk.visit(task * grain..walk.blocks().min((task + 1) * grain), |block| {
                    // SAFETY: the walk has the code's layouts, the registers hold any of its blocks,
                    // and no two blocks share an index of the output.
                    if !unsafe { machine.run(block) } {
                        failed.store(true, Relaxed);
                    }
                });
            });
        });
        ensure!(!failed.into_inner(), Argument, "{}", Step::NEGATIVE_POWER);
        Ok(())
    };
    if program.can_fail() {
        pass(None)?;
    }
    pass(Some(output))
}
