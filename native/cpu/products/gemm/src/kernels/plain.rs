//! The textbook loop. It needs no preparation, so it also serves the smallest products.

use super::Operands;
use crate::Number;

/// # Safety
/// The operands cover `rows` by `columns`.
#[inline(always)]
pub unsafe fn plain<T: Number>(operands: &Operands<T>, rows: usize, columns: usize) {
    // SAFETY: the caller's promise.
    unsafe { stepped(operands, [1, 1], rows, columns) }
}

/// As [`plain`], where the elements in a row of each side are `steps` apart.
///
/// # Safety
/// As [`plain`].
#[inline(always)]
pub unsafe fn stepped<T: Number>(
    operands: &Operands<T>,
    steps: [isize; 2],
    rows: usize,
    columns: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { by_terms(operands, steps, |term| term as isize * operands.b_stride, rows, columns) }
}

/// As [`stepped`], where `start` gives the first element of each row of the right side.
///
/// # Safety
/// As [`plain`].
#[inline(always)]
pub unsafe fn by_terms<T: Number>(
    operands: &Operands<T>,
    steps: [isize; 2],
    start: impl Fn(usize) -> isize + Copy,
    rows: usize,
    columns: usize,
) {
    // SAFETY: each group of columns ends at or before `columns`.
    unsafe {
        for group in 0..columns / 4 {
            some_columns::<T, 4>(operands, steps, start, rows, group * 4);
        }
        match columns % 4 {
            1 => some_columns::<T, 1>(operands, steps, start, rows, columns - 1),
            2 => some_columns::<T, 2>(operands, steps, start, rows, columns - 2),
            3 => some_columns::<T, 3>(operands, steps, start, rows, columns - 3),
            _ => {}
        }
    }
}

#[inline(always)]
unsafe fn some_columns<T: Number, const N: usize>(
    operands: &Operands<T>,
    [a_step, b_step]: [isize; 2],
    start: impl Fn(usize) -> isize,
    rows: usize,
    first: usize,
) {
    let Operands { a, a_stride, b, depth, addend, .. } = *operands;
    for row in 0..rows {
        let mut sums = [T::default(); N];
        // SAFETY: the caller vouches for these rows and columns.
        unsafe {
            for p in 0..depth as isize {
                let left = *a.offset(row as isize * a_stride + p * a_step);
                let right: [T; N] = std::array::from_fn(|j| {
                    *b.offset(start(p as usize) + (first + j) as isize * b_step)
                });
                sums = std::array::from_fn(|j| sums[j].plus(left.times(right[j])));
            }
            let totals = std::array::from_fn(|j| addend.added_to(sums[j], row, first + j));
            *operands.c_at(row, first).cast::<[T; N]>() = totals;
        }
    }
}
