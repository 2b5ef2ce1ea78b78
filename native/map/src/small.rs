//! One op on small contiguous tensors, where making a program would take longer than running it.

use std::mem::MaybeUninit;

use tandem_copy::{Panel, transfer};
use tandem_elementwise::{Row, Type};
use tandem_view::{View, ViewMut};

use crate::TASK_COST;
use crate::code::cast_word;

/// The copies of a number that are laid out.
const REPEATS: usize = 256;

/// Does what [`crate::run`] would with the program of `row`, or returns false and does nothing.
pub fn run_small(row: &Row, types: &[Type], inputs: &[View<'_>], output: &mut ViewMut<'_>) -> bool {
    let (Some((dense, dtype)), Some(out)) = (row.dense_with(types), Panel::whole(output)) else {
        return false;
    };
    let length = output.length();
    if dense.output() != out.dtype || length > TASK_COST / (row.cost() + row.arity + 1) {
        return false;
    }
    let mut repeats = MaybeUninit::<[u64; REPEATS]>::uninit();
    let repeats = Panel::dense(repeats.as_mut_ptr().cast(), dtype, 0);
    let (mut panels, mut step) = ([repeats; 2], length.max(1));
    for ((panel, input), of) in panels.iter_mut().zip(inputs).zip(types) {
        if let Type::Weak(number) = of {
            let mut word = cast_word(number.bits(), number.dtype(), dtype);
            let number = Panel { address: (&raw mut word).cast(), column_stride: 0, ..repeats };
            // SAFETY: the word is one element, and the array has room for the copies.
            unsafe { transfer(number, repeats, 1, length.min(REPEATS)) };
            (panel.column_stride, step) = (0, REPEATS);
        } else if let Some(whole) = Panel::whole(input).filter(|_| input.shape() == output.shape())
        {
            *panel = whole;
        } else {
            return false;
        }
    }
    if panels[1].address == out.address {
        return false;
    }
    for start in (0..length).step_by(step) {
        let [a, b, out] = [panels[0], panels[1], out].map(|panel| panel.at(0, start).address);
        // SAFETY: each side has these elements of the loop's types, and only `a` can be the output.
        unsafe { dense.run(a, b, out, step.min(length - start)) };
    }
    true
}
