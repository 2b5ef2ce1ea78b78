//! One op on contiguous tensors of one dtype, which needs no program and no blocks.

use std::mem::MaybeUninit;
use std::ops::Range;

use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Scalar};
use tandem_copy::{Panel, cast_word};
use tandem_elementwise::{Row, Type, UniformLoop};

use crate::{grain, is_flat, is_streamed};

/// Room for the copies of a number.
#[repr(C, align(64))]
struct Repeats([u8; 2048]);

/// Does what [`crate::run`] would with the program of `row`, or returns false and does nothing.
pub fn run_direct(
    row: &Row,
    types: &[Type],
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> bool {
    let Some((dense, dtype)) = row.uniform_loop_with(types) else { return false };
    let first = Panel::first;
    let is_number = |position: usize| matches!(types[position], Type::Weak(_));
    let suits = dense.output() == output.dtype()
        && is_flat(output, output)
        && (0..row.arity).all(|position| is_number(position) || is_flat(&inputs[position], output))
        && inputs.get(1).is_none_or(|second| first(second).address != first(output).address)
        && !is_streamed(inputs, output);
    let work = |range: Range<usize>| {
        let start = |view: &View<'_>| first(view).at(0, range.start).address;
        let sides = [0, row.arity - 1].map(|position| match types[position] {
            Type::Weak(number) => Side::Number(number),
            Type::Strong(_) => Side::Elements(start(&inputs[position])),
        });
        // SAFETY: each side has these elements of the loop's types, no other task has them, and
        // only `a` can be the output.
        unsafe { run_uniform(dense, dtype, sides, start(output), range.len()) };
    };
    if suits {
        // A half is widened to compute on.
        let width = if dtype.is_float() { dtype.size().max(4) } else { dtype.size() };
        let grain = grain(output.length(), row.cost() + row.arity + 1, width);
        tandem_copy::pool::run_ranges(output.length(), grain, work);
    }
    suits
}

/// One input of [`run_uniform`].
#[derive(Clone, Copy)]
pub enum Side {
    Elements(*const u8),
    Number(Scalar),
}

/// Runs a loop whose inputs are of `dtype`. One of them may be a number.
///
/// # Safety
/// As [`UniformLoop::run`], for the sides that are elements.
#[inline(always)]
pub unsafe fn run_uniform(
    dense: UniformLoop,
    dtype: DType,
    sides: [Side; 2],
    out: *mut u8,
    length: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match sides {
            [Side::Elements(a), Side::Elements(b)] => dense.run(a, b, out, length),
            _ => run_with_number(dense, dtype, sides, out, length),
        }
    }
}

unsafe fn run_with_number(
    dense: UniformLoop,
    dtype: DType,
    sides: [Side; 2],
    out: *mut u8,
    length: usize,
) {
    let mut repeats = MaybeUninit::<Repeats>::uninit();
    let (repeats, size) = (repeats.as_mut_ptr().cast::<[u64; 2]>(), dtype.size());
    let step = length.clamp(1, size_of::<Repeats>() >> size.ilog2());
    let [a, b] = sides.map(|side| match side {
        Side::Elements(address) => (address, size),
        Side::Number(number) => {
            let words = repeated(number, dtype);
            // SAFETY: there is room for the words of one step.
            (0..(step * size).div_ceil(16)).for_each(|i| unsafe { repeats.add(i).write(words) });
            (repeats.cast_const().cast(), 0)
        }
    });
    let mut start = 0;
    while start < length {
        let [a, b] = [a, b].map(|(first, size)| first.wrapping_add(start * size));
        let out = out.wrapping_add(start * dense.output().size());
        // SAFETY: the caller's promise, and the copies of the number are enough for one step.
        unsafe { dense.run(a, b, out, step.min(length - start)) };
        start += step;
    }
}

/// Two words full of `number`.
#[inline]
fn repeated(number: Scalar, dtype: DType) -> [u64; 2] {
    let word = cast_word(number.bits(), number.dtype(), dtype);
    let ones = match dtype.width() {
        tandem_base::Width::One => u64::MAX / 0xff,
        tandem_base::Width::Two => u64::MAX / 0xffff,
        tandem_base::Width::Four => u64::MAX / 0xffff_ffff,
        tandem_base::Width::Eight => 1,
        tandem_base::Width::Sixteen => return [word, 0],
    };
    [word * ones; 2]
}
