//! Triangular solves, which are halved until nearly all their work is products.

use std::mem::MaybeUninit;
use std::ops::Range;

use tandem_gemm::blocks;
use tandem_simd::pulp::Simd;

use crate::block::{Block, BlockMut};
use crate::field::{Field, lanes};
use crate::product::{Update, multiply};

/// Up to this size, a triangle is solved by substitution.
pub const SMALL: usize = 16;
/// The bytes of a row of the right sides that substitution takes at a time.
const ROW_BYTES: usize = 512;

/// Which part of a square is the triangle. The rest is not read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Triangle {
    Lower,
    /// With ones on the diagonal.
    UnitLower,
    Upper,
    UnitUpper,
}

impl Triangle {
    #[inline(always)]
    pub fn is_upper(self) -> bool {
        matches!(self, Self::Upper | Self::UnitUpper)
    }

    #[inline(always)]
    pub fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }

    /// The parts of `n` unknowns before and after `at`, in the order that they are solved in.
    fn in_order<P>(self, [before, after]: [P; 2], at: usize, n: usize) -> [(P, Range<usize>); 2] {
        let [before, after] = [(before, 0..at), (after, at..n)];
        if self.is_upper() { [after, before] } else { [before, after] }
    }
}

/// Where to halve `size`, so that the first part is whole `unit`s.
pub fn half(size: usize, unit: usize) -> usize {
    (size / 2).next_multiple_of(unit)
}

/// Replaces `b` with the solution of `a × x = b`. A column's arithmetic does not depend on the others.
pub fn solve<T: Field>(a: Block<'_, T>, triangle: Triangle, mut b: BlockMut<'_, T>) {
    let [n, columns] = b.sizes();
    if n > SMALL {
        let at = half(n, SMALL);
        let [(mut first, own), (mut second, other)] = triangle.in_order(b.split_rows(at), at, n);
        solve(a.part(own.clone(), own.clone()), triangle, first.all());
        multiply(second.all(), Update::Subtract, a.part(other.clone(), own), first.read());
        return solve(a.part(other.clone(), other), triangle, second);
    }
    if columns <= 2 || n * columns <= 32 {
        return substitute_by_element(a, triangle, b);
    }
    // Substitution runs along rows, so they are turned into columns for it.
    #[repr(C, align(64))]
    struct Rows([u8; ROW_BYTES * SMALL]);
    let mut rows = MaybeUninit::<Rows>::uninit();
    for part in blocks(columns, ROW_BYTES / size_of::<T>()) {
        // SAFETY: it has room for them, and they are assigned before they are read.
        let mut rows =
            unsafe { BlockMut::at(rows.as_mut_ptr().cast(), [part.len(), n], part.len()) };
        let mut b = b.part(.., part);
        rows.assign(b.read().transposed());
        substitute(a, triangle, rows.all());
        b.assign(rows.read().transposed());
    }
}

/// As [`solve`], for the transpose of `b`. It reads `a` where it lies, and best by adjacent rows.
pub fn solve_transposed<T: Field>(a: Block<'_, T>, triangle: Triangle, b: BlockMut<'_, T>) {
    let [_, n] = b.sizes();
    if n <= SMALL {
        return substitute(a, triangle, b);
    }
    let at = half(n, SMALL);
    let [(mut first, own), (mut second, other)] = triangle.in_order(b.split_columns(at), at, n);
    solve_transposed(a.part(own.clone(), own.clone()), triangle, first.all());
    multiply(second.all(), Update::Subtract, first.read(), a.part(other.clone(), own).transposed());
    solve_transposed(a.part(other.clone(), other), triangle, second);
}

/// A small triangle in the order of its steps.
struct Steps<T> {
    /// Row `i` has the negated multiples of the earlier unknowns, and then the pivot's reciprocal.
    rows: [[T; SMALL]; SMALL],
    count: usize,
    is_reversed: bool,
}

impl<T: Field> Steps<T> {
    #[inline(always)]
    fn of(a: Block<'_, T>, triangle: Triangle) -> Self {
        let (count, is_reversed) = (a.sizes()[0], triangle.is_upper());
        let mut steps = Self { rows: [[T::ZERO; SMALL]; SMALL], count, is_reversed };
        for i in 0..count {
            for j in 0..i {
                steps.rows[i][j] = -a.get(steps.unknown(i), steps.unknown(j));
            }
            steps.rows[i][i] = reciprocal(a, triangle, steps.unknown(i));
        }
        steps
    }

    #[inline(always)]
    fn unknown(&self, step: usize) -> usize {
        if self.is_reversed { self.count - 1 - step } else { step }
    }

    /// Solves for `N` vectors of rows from `top` on, of which the last has `last_lanes`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn run<S: Simd, const N: usize>(
        &self,
        simd: S,
        b: &mut BlockMut<'_, T>,
        top: usize,
        last_lanes: usize,
    ) {
        let (lanes, zero) = (lanes::<T, S>(), T::splat(simd, T::ZERO));
        let mut found = [MaybeUninit::<[T::Vector<S>; N]>::uninit(); SMALL];
        for i in 0..self.count {
            let column = &mut b.column(self.unknown(i))[top..][..(N - 1) * lanes + last_lanes];
            let mut sums = [zero; N];
            for v in 0..N {
                sums[v] = match last_lanes == lanes {
                    true => crate::field::load(simd, column, v * lanes),
                    false => T::load_part(simd, column),
                };
            }
            for (earlier, &weight) in found.iter().zip(&self.rows[i][..i]) {
                // SAFETY: an earlier step wrote it.
                let (earlier, weight) =
                    (unsafe { earlier.assume_init_ref() }, T::splat(simd, weight));
                for v in 0..N {
                    sums[v] = T::mul_add(simd, weight, earlier[v], sums[v]);
                }
            }
            for v in 0..N {
                sums[v] = T::product(simd, sums[v], T::splat(simd, self.rows[i][i]));
                match last_lanes == lanes {
                    true => crate::field::store(simd, column, v * lanes, sums[v]),
                    false => T::store_part(simd, column, sums[v]),
                }
            }
            found[i].write(sums);
        }
    }
}

#[inline(always)]
fn reciprocal<T: Field>(a: Block<'_, T>, triangle: Triangle, index: usize) -> T {
    if triangle.is_unit() { T::ONE } else { a.get(index, index).recip() }
}

vectorized! {
    /// Solves with each column of `b` as one unknown.
    fn substitute<T: Field>(simd, a: Block<'a, T>, triangle: Triangle, b: BlockMut<'a, T>) {
        let (steps, lanes, [rows, _]) = (Steps::of(a, triangle), lanes::<T, S>(), b.sizes());
        let mut top = 0;
        while top + 4 * lanes <= rows {
            steps.run::<S, 4>(simd, &mut b, top, lanes);
            top += 4 * lanes;
        }
        if top + 2 * lanes <= rows {
            steps.run::<S, 2>(simd, &mut b, top, lanes);
            top += 2 * lanes;
        }
        while top < rows {
            steps.run::<S, 1>(simd, &mut b, top, lanes.min(rows - top));
            top += lanes;
        }
    }
}

vectorized! {
    /// As [`solve`], with the arithmetic of [`substitute`].
    fn substitute_by_element<T: Field>(simd, a: Block<'a, T>, triangle: Triangle, b: BlockMut<'a, T>) {
        let [n, columns] = b.sizes();
        for step in 0..n {
            let own = if triangle.is_upper() { n - 1 - step } else { step };
            let later = if triangle.is_upper() { 0..own } else { own + 1..n };
            let inverse = reciprocal(a, triangle, own);
            for column in 0..columns {
                let x = b.column(column);
                x[own] = x[own] * inverse;
                for i in later.clone() {
                    x[i] = T::fused(simd, -a.get(i, own), x[own], x[i]);
                }
            }
        }
    }
}
