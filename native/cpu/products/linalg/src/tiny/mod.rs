//! Elimination, substitution and Cholesky factors of tiny matrices in float64, with one in each lane
//! of a vector.
//!
//! A matrix that is singular, indefinite or out of range is left to the general code.

mod kernels;
mod lanes;

use std::mem::MaybeUninit;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
pub use lanes::{Complexes, Reals};
use lanes::{LANES, Lanes, Mask};
use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{Matrix, Target, blocks};

use crate::complex::{C64, C128};
use crate::elimination::phase;
use crate::field::Field;
use crate::stack::{Pass, Stack, TINY};
use crate::triangular::Triangle;

/// The most right sides.
const MOST_SIDES: usize = 2 * TINY;
/// Fewer complex matrices are quicker one at a time.
const FEWEST_COMPLEX: usize = 3;

pub fn suits(stack: Stack<'_>, dtype: DType, sides: usize) -> bool {
    let are_tiny = stack.sizes.iter().all(|size| (1..=TINY).contains(size)) && sides <= MOST_SIDES;
    are_tiny && (!dtype.is_complex() || stack.count() >= FEWEST_COMPLEX)
}

/// As the general `solve_in` of elimination.
pub fn solve<L: Lanes>(
    pass: &Pass<'_>,
    a: &View<'_>,
    b: Option<&View<'_>>,
    k: usize,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = pass.stack;
    each_group::<L>(pass, k, &|indices, [room, for_sides]| {
        let a = load(stack, a, indices.clone(), [n, n], room);
        let x = match b {
            Some(b) => load(stack, b, indices.clone(), [n, k], for_sides),
            None => filled(for_sides, n * n, |at| f64::from(at % (n + 1) == 0)),
        };
        let (_, are_fit) = kernels::eliminate(a, x, n, k);
        store(stack, out, indices, x);
        are_fit
    })
}

/// As the general `solve_in` of substitution.
pub fn solve_triangular<L: Lanes>(
    pass: &Pass<'_>,
    [a, b]: [&View<'_>; 2],
    triangle: Triangle,
    k: usize,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = pass.stack;
    each_group::<L>(pass, k, &|indices, [room, for_sides]| {
        let a = load(stack, a, indices.clone(), [n, n], room);
        let x = load(stack, b, indices.clone(), [n, k], for_sides);
        let are_fit = kernels::substitute(a, triangle, x, n, k);
        store(stack, out, indices, x);
        are_fit
    })
}

/// As the general `det_in`.
pub fn det<L: Lanes>(
    pass: &Pass<'_>,
    a: &View<'_>,
    out: &ViewMut<'_>,
    logarithms: Option<&ViewMut<'_>>,
) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = pass.stack;
    each_group::<L>(pass, 0, &|indices, [room, _]| {
        let a = load(stack, a, indices.clone(), [n, n], room);
        let (mut products, are_fit) = kernels::eliminate(a, &mut [], n, 0);
        if let Some(logarithms) = logarithms {
            let mut found = Reals::splat(0.0);
            for lane in 0..indices.len() {
                found.set(lane, products.get(lane).magnitude().ln());
                products.set(lane, phase(products.get(lane)));
            }
            store(stack, logarithms, indices.clone(), &[found]);
        }
        store(stack, out, indices, &[products]);
        are_fit
    })
}

/// As the general `lu_in`.
pub fn lu<L: Lanes>(
    pass: &Pass<'_>,
    a: &View<'_>,
    factors: &ViewMut<'_>,
    order: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [m, _], .. } = pass.stack;
    each_group::<L>(pass, 0, &|indices, [room, _]| {
        let (a, mut for_rows) =
            (load(stack, a, indices.clone(), sizes, room), [MaybeUninit::uninit(); TINY]);
        let rows = filled(&mut for_rows, m, |row| row as f64);
        let are_fit = kernels::lu(a, sizes, rows);
        store(stack, factors, indices.clone(), a);
        store(stack, order, indices, rows);
        are_fit
    })
}

pub fn cholesky<L: Lanes>(
    pass: &Pass<'_>,
    a: &View<'_>,
    upper: bool,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = pass.stack;
    each_group::<L>(pass, 0, &|indices, [room, _]| {
        let a = load(stack, a, indices.clone(), [n, n], room);
        let are_fit = kernels::cholesky(a, n, if upper { [1, n] } else { [n, 1] });
        store(stack, out, indices, a);
        are_fit
    })
}

type Room<L> = [MaybeUninit<L>];
type Job<'a, L> = &'a (dyn Fn(Range<usize>, [&mut Room<L>; 2]) -> Mask + Sync);

/// `job` gets room for some matrices and their right sides, and says which of them it has done.
fn each_group<L: Lanes>(pass: &Pass<'_>, sides: usize, job: Job<'_, L>) -> Result<()> {
    let ([m, n], left) = (pass.stack.sizes, &pass.left);
    let grain = (4096 / (m * (n + sides) * L::One::PARTS)).next_multiple_of(LANES);
    tandem_copy::pool::run_ranges(pass.stack.count(), grain, |range| {
        let mut room = [MaybeUninit::uninit(); TINY * (TINY + MOST_SIDES)];
        for part in blocks(range.len(), LANES) {
            let indices = range.start + part.start..range.start + part.end;
            let (a, b) = room.split_at_mut(TINY * TINY);
            let are_done = job(indices.clone(), [a, b]);
            indices
                .zip(are_done)
                .filter(|&(_, mask)| mask == 0)
                .for_each(|(index, _)| left.add(index));
        }
    });
    Ok(())
}

#[inline]
fn filled<L: Lanes>(room: &mut Room<L>, length: usize, value: impl Fn(usize) -> f64) -> &mut [L] {
    room[..length]
        .iter_mut()
        .enumerate()
        .for_each(|(at, place)| _ = place.write(L::splat(value(at))));
    // SAFETY: these have just been written.
    unsafe { std::slice::from_raw_parts_mut(room.as_mut_ptr().cast(), length) }
}

/// The elements of some matrices, by rows. The lanes past them have ones.
fn load<'a, L: Lanes>(
    stack: Stack<'_>,
    view: &View<'_>,
    indices: Range<usize>,
    [m, n]: [usize; 2],
    room: &'a mut Room<L>,
) -> &'a mut [L] {
    /// A row of real numbers for each matrix.
    fn parts<'a, T: Field>(view: &View<'a>, count: usize) -> Option<Matrix<'a>> {
        let all: &[T::Part] = cast_slice(view.as_slice::<T>()?);
        Some(Matrix::dense(all, count, all.len() / count))
    }
    let (count, elements) = (stack.count(), filled(room, m * n, |_| 1.0));
    let all = match (view.dtype(), L::One::IS_COMPLEX) {
        _ if view.length() != count * m * n => None,
        (DType::F32, false) => parts::<f32>(view, count),
        (DType::F64, false) => parts::<f64>(view, count),
        (DType::C64, true) => parts::<C64>(view, count),
        (DType::C128, true) => parts::<C128>(view, count),
        _ => None,
    };
    if let Some(all) = all {
        let lanes =
            Target::dense::<f64>(cast_slice_mut(elements), all.columns(), LANES).transposed();
        lanes.some_rows(0..indices.len()).assign(all.some_rows(indices));
        return elements;
    }
    let mut one = [L::One::ZERO; TINY * MOST_SIDES];
    for (lane, index) in indices.enumerate() {
        Target::dense(&mut one, m, n).assign(stack.right_sides(view, index));
        elements.iter_mut().zip(&one).for_each(|(element, &value)| element.set(lane, value));
    }
    elements
}

/// Complex elements go to a complex `out`.
fn store<L: Lanes>(stack: Stack<'_>, out: &ViewMut<'_>, indices: Range<usize>, elements: &[L]) {
    /// The same rows, as real numbers.
    ///
    /// # Safety
    /// They are adjacent, and nothing else is using them.
    unsafe fn parts<T: Field>(target: Target<'_>) -> Target<'_> {
        let (rows, columns) = (target.rows(), T::PARTS * target.columns());
        let start: *mut T::Part = target.row_parts::<T>().0.cast();
        // SAFETY: the caller's promise.
        Target::dense(
            unsafe { std::slice::from_raw_parts_mut(start, rows * columns) },
            rows,
            columns,
        )
    }
    let target = Target::of(out, stack.count(), elements.len()).some_rows(indices);
    // SAFETY: `out` is dense, and one task has these matrices.
    let target = unsafe {
        match out.dtype() {
            DType::C64 => parts::<C64>(target),
            DType::C128 => parts::<C128>(target),
            _ => target,
        }
    };
    let lanes = Matrix::dense::<f64>(cast_slice(elements), target.columns(), LANES).transposed();
    target.assign(lanes.some_rows(0..target.rows()));
}
