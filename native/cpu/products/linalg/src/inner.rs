//! Inner products of columns, with errors that do not grow with the number of rows.

use tandem_gemm::blocks;

use crate::block::{Block, BlockMut};
use crate::field::Field;
use crate::parallel::each_column;
use crate::product::{Update, multiply};
use crate::vectors::{carry, dot, dots};

/// From this many rows on, threads share them in chunks.
pub const LONG: usize = 8192;
const MOST_CHUNKS: usize = 32;
/// How many terms of a product are added up before they join the total.
const RUN: usize = 512;
/// Up to this many columns, dot products beat packing them for a product.
const NARROW: usize = 8;

fn chunks(rows: usize) -> usize {
    (2 * rows / LONG).clamp(1, MOST_CHUNKS)
}

/// The scratch space for each inner product of so many rows.
pub fn room(rows: usize) -> usize {
    if rows < LONG { 1 } else { 2 * chunks(rows) }
}

#[inline(always)]
pub fn sum_of_squares<T: Field>(x: &[T]) -> f64 {
    if x.len() < LONG {
        return dot(x, x).re();
    }
    let (mut total, x) = ([T::ZERO], Block::of_column(x));
    inner_products(BlockMut::of_column(&mut total), x, x, &mut [T::ZERO; 2 * MOST_CHUNKS]);
    total[0].re()
}

/// `totals = aᴴ × b`. The arithmetic for a column of `b` does not depend on the others.
pub fn inner_products<T: Field>(
    mut totals: BlockMut<'_, T>,
    a: Block<'_, T>,
    b: Block<'_, T>,
    scratch: &mut [T],
) {
    let ([m, n], [rows, _]) = (totals.sizes(), a.sizes());
    if m * n == 0 {
        return;
    }
    if rows < LONG {
        return of_chunk(totals, a, b, scratch);
    }
    let (count, length) = (chunks(rows), rows.div_ceil(chunks(rows)).next_multiple_of(T::LINE));
    let mut all = BlockMut::dense(scratch, 2 * m * n, count);
    each_column(all.all(), &|chunk, room| {
        let (own, scratch) = room.split_at_mut(m * n);
        let rows = chunk * length..rows.min((chunk + 1) * length);
        of_chunk(BlockMut::dense(own, m, n), a.part(rows.clone(), ..), b.part(rows, ..), scratch);
    });
    let [mut parts, others] = all.split_columns(1);
    let parts = &mut parts.column(0)[..m * n];
    totals.fill(T::ZERO);
    for chunk in 1..count {
        parts
            .iter_mut()
            .zip(others.read().column(chunk - 1))
            .for_each(|(part, &next)| *part = *part + next);
        carry_all(totals.all(), BlockMut::dense(parts, m, n));
    }
}

fn of_chunk<T: Field>(
    mut totals: BlockMut<'_, T>,
    a: Block<'_, T>,
    b: Block<'_, T>,
    scratch: &mut [T],
) {
    let ([m, n], [rows, _]) = (totals.sizes(), a.sizes());
    if m <= NARROW {
        return by_dots(totals, a, b);
    }
    totals.fill(T::ZERO);
    if rows <= RUN {
        return multiply(totals, Update::AddInRuns, a.adjoint(), b);
    }
    let mut parts = BlockMut::dense(scratch, m, n);
    parts.fill(T::ZERO);
    for run in blocks(rows, RUN) {
        multiply(
            parts.all(),
            Update::AddInRuns,
            a.part(run.clone(), ..).adjoint(),
            b.part(run, ..),
        );
        carry_all(totals.all(), parts.all());
    }
}

vectorized! {
    fn carry_all<T: Field>(_simd, totals: BlockMut<'a, T>, parts: BlockMut<'a, T>) {
        for index in 0..totals.sizes()[1] {
            for (total, part) in totals.column(index).iter_mut().zip(parts.column(index)) {
                carry(total, part);
            }
        }
    }
}

/// Four columns from `first` on. The last stands in for those that it lacks.
#[inline(always)]
pub fn four<T: Field>(a: Block<'_, T>, first: usize) -> [&[T]; 4] {
    let last = a.sizes()[1] - 1;
    let at = |index: usize| (first + index).min(last);
    [a.column(first), a.column(at(1)), a.column(at(2)), a.column(at(3))]
}

vectorized! {
    /// As [`inner_products`], for a few of them.
    pub fn by_dots<T: Field>(simd, totals: BlockMut<'a, T>, a: Block<'a, T>, b: Block<'a, T>) {
        let [m, n] = totals.sizes();
        if m == 1 {
            for columns in blocks(n, 4) {
                let [found] = dots(simd, four(b, columns.start), [a.column(0)]);
                columns.zip(found).for_each(|(column, found)| totals[(0, column)] = found.conj());
            }
            return;
        }
        for columns in blocks(n, 2) {
            let pair = [b.column(columns.start), b.column(columns.end - 1)];
            for rows in blocks(m, 4) {
                for (column, found) in columns.clone().zip(dots(simd, four(a, rows.start), pair)) {
                    for (total, found) in totals.column(column)[rows.clone()].iter_mut().zip(found) {
                        *total = found;
                    }
                }
            }
        }
    }
}
