//! Runs code over flat arrays that are too large for the caches.
//!
//! While a block is computed on or stored, nothing is being read from memory. Strips are so short
//! that the reads never pause, and they can be because each step's operands are found only once.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use tandem_base::view::{View, ViewMut};
use tandem_copy::{LINE, Panel, Streams, transfer};
use tandem_elementwise::Loop;

use crate::code::{Action, Code, Instruction};
use crate::is_flat;
use crate::registers::Registers;

const STRIP_BYTES: usize = 1 << 10;
const AHEAD_BYTES: usize = 2 * STRIP_BYTES;

/// The elements of an input, or with a `size` of 0 a register, which each strip uses anew.
#[derive(Clone, Copy)]
struct Place {
    start: *mut u8,
    size: usize,
}

impl Place {
    const NOWHERE: Self = Self { start: std::ptr::null_mut(), size: 0 };

    fn of(view: &View<'_>) -> Self {
        Self { start: Panel::first(view).address, size: view.dtype().size() }
    }

    #[inline(always)]
    fn at(self, index: usize) -> *mut u8 {
        self.start.wrapping_add(index * self.size)
    }
}

/// Computes `code` into `output` and returns true, if they are all flat and nothing is cast.
pub(crate) fn run(code: &Code, inputs: &[View<'_>], output: &ViewMut<'_>) -> bool {
    let is_plain = |instruction: &Instruction| match instruction.action {
        Action::Load(load) => {
            let input = &inputs[code.inputs[load]];
            input.dtype() == instruction.dtype && is_flat(input, output)
        }
        Action::Fill(_) => instruction.resident,
        Action::Apply(..) => true,
        Action::Cast(..) | Action::Exponent(_) => false,
    };
    let suits = is_flat(output, output)
        && code.instructions.iter().all(is_plain)
        && crate::registers::block_lengths(code).0 * code.width >= STRIP_BYTES
        && code.instructions.last().is_some_and(|last| {
            matches!(last.action, Action::Apply(..)) && last.dtype == output.dtype()
        });
    if suits {
        let grain = (crate::TASK_COST / code.cost).next_power_of_two().max(STRIP_BYTES);
        tandem_copy::pool::run_ranges(output.length(), grain, |range| {
            task(code, inputs, output, range)
        });
    }
    suits
}

fn task(code: &Code, inputs: &[View<'_>], output: &ViewMut<'_>, range: Range<usize>) {
    // Many inputs are fetched in bursts, which have to stay short.
    let strip = STRIP_BYTES / code.width / if code.inputs.len() > 2 { 2 } else { 1 };
    let mut registers = Registers::new(code, strip);
    let mut places: SmallVec<[Place; 16]> = smallvec![Place::NOWHERE; code.registers];
    let mut steps: SmallVec<[(Loop, [Place; 3], *mut u8); 8]> = SmallVec::new();
    for &Instruction { action, dtype, register, .. } in &code.instructions {
        let own = Place { start: registers.address(register), size: 0 };
        places[register] = match action {
            Action::Load(load) => Place::of(&inputs[code.inputs[load]]),
            Action::Fill(mut word) => {
                let to = Panel::dense(own.start, dtype, strip);
                // SAFETY: the word is one element, and the register holds a strip.
                unsafe { transfer(Panel::repeating(&mut word, dtype), to, 1, strip) };
                own
            }
            Action::Apply(run, operands) => {
                let place = |operand| places.get(operand).copied().unwrap_or(Place::NOWHERE);
                steps.push((run, operands.map(place), own.start));
                own
            }
            Action::Cast(..) | Action::Exponent(_) => unreachable!("`run` declines these"),
        };
    }
    let (to, result) = (Place::of(output), steps[steps.len() - 1].2);
    // The first step's inputs are fetched while the last one's result is stored, and any others
    // just before their step.
    let [first, second, _] = steps[0].1;
    let streams = Streams::default();
    let mut start = range.start;
    while start < range.end {
        // After the first strip, each begins on a line of the output.
        let length = (strip - to.at(start).addr() % LINE / to.size).min(range.end - start);
        for &(run, [a, b, c], out) in &steps {
            for input in [a, b, c] {
                if input.start != first.start && input.start != second.start {
                    let ahead = input.at(start).wrapping_add(AHEAD_BYTES);
                    for line in (0..length * input.size).step_by(LINE) {
                        tandem_simd::prefetch(ahead.wrapping_add(line));
                    }
                }
            }
            // SAFETY: inputs and registers hold the strip in the loop's types, and no step's
            // register is one of its operands.
            unsafe { run(a.at(start), b.at(start), c.at(start), out, length) };
        }
        let ahead = [first, second].map(|input| input.at(start).wrapping_add(AHEAD_BYTES));
        // SAFETY: the strip is inside the output, and no other task has it.
        unsafe { streams.write(result, to.at(start), length * to.size, ahead) };
        start += length;
    }
}
