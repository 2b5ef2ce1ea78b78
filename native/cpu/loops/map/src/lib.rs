//! Runs an elementwise program over any layouts, a cache-sized block at a time, so that memory is
//! passed over once however many ops there are.

mod broadcast;
mod code;
mod direct;
mod machine;
mod prepared;
mod registers;
mod routine;
mod sampler;
mod strips;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use broadcast::run_broadcast;
pub use direct::{Side, run_direct, run_uniform};
pub use prepared::Prepared;
pub use sampler::{Positions, Sampler};
use tandem_base::view::{View, ViewMut};
use tandem_base::{Layout, Order, Result, ensure};
use tandem_copy::{Streams, Walk, coalesce, sort_axes};
use tandem_elementwise::{Program, Step};

use crate::code::Code;
use crate::machine::Machine;

/// The additions that a task should take as long as, to pay for handing it to a worker.
const TASK_COST: usize = 64 << 10;

/// The short strips of more inputs would evict each other's prefetched lines.
const MOST_STREAMED_INPUTS: usize = 6;

/// Computes `program` for each element of `output`, and casts the result to its dtype.
///
/// The inputs are broadcast to the output. Each is apart from it, or is the very same elements.
/// A call that fails has written nothing.
pub fn run(program: &Program, inputs: &[View<'_>], output: &mut ViewMut<'_>) -> Result<()> {
    let code = Code::new(program, inputs, output.dtype());
    if program.can_fail() {
        pass(&code, inputs, output.layout(), None)?;
    }
    pass(&code, inputs, output.layout(), Some(output))
}

/// Runs `code` over `layout`. Without an output, it only finds out whether the code fails.
fn pass(
    code: &Code,
    inputs: &[View<'_>],
    layout: &Layout,
    output: Option<&ViewMut<'_>>,
) -> Result<()> {
    let streamed = code.inputs.len() <= MOST_STREAMED_INPUTS
        && output.is_some_and(|output| is_streamed(inputs, output));
    let grain = match tandem_copy::pool::threads() {
        // Each task works out its steps anew, but only between tasks can the op be cancelled.
        1 => layout.length().clamp(1, 1 << 22),
        _ => grain(layout.length(), code.cost, code.width),
    };
    if output.is_some_and(|output| strips::run_flat(code, inputs, output, grain, streamed)) {
        return Ok(());
    }
    let mut layouts = code.layouts(inputs, layout)?;
    sort_axes(&mut layouts);
    coalesce(&mut layouts);
    if let Some(output) = output.filter(|_| strips::suits(code, &layouts, streamed)) {
        let walk = Walk::new(layouts, grain, grain);
        strips::run(code, inputs, output, (&walk, grain / walk.block_length()), streamed);
        return Ok(());
    }
    let (length, tile) = registers::block_lengths(code);
    let walk = Walk::new(layouts, length, tile);
    let failed = AtomicBool::new(false);
    tandem_copy::pool::run_ranges(walk.blocks(), grain / walk.block_length(), |blocks| {
        let mut machine = Machine::new(code, walk.block_length());
        machine.streams = streamed.then(Streams::default);
        // SAFETY: the walk is of these views, and no two blocks share an index of the output.
        unsafe { machine.walk(&walk, blocks, inputs, output) };
        if machine.failed {
            failed.store(true, Relaxed);
        }
    });
    ensure!(!failed.into_inner(), Argument, "{}", Step::NEGATIVE_POWER);
    Ok(())
}

/// The elements in a task, of which each costs `cost` additions and has `width` bytes.
fn grain(length: usize, cost: usize, width: usize) -> usize {
    // A narrow element is less work, because a vector holds more of them.
    let least = (TASK_COST / cost * 4 / width).max(256);
    if length <= least {
        return least;
    }
    // Longer tasks save on setting each up, as long as there are enough to even the threads out.
    let even = length / (8 * tandem_copy::pool::threads());
    1 << even.clamp(least, 16 * least).ilog2()
}

/// Whether `view` has adjacent elements in the same shape and order as `output`.
fn is_flat(view: &View<'_>, output: &View<'_>) -> bool {
    let order = if output.layout().is_dense(Order::C) { Order::C } else { Order::F };
    view.shape() == output.shape() && view.layout().is_dense(order)
}

/// Whether to write past the caches. An output that is also read is in them already.
fn is_streamed(inputs: &[View<'_>], output: &View<'_>) -> bool {
    Streams::pay_for(output.length().saturating_mul(output.dtype().size()))
        && inputs.iter().all(|input| input.base() != output.base())
}
