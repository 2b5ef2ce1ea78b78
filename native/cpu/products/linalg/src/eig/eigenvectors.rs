//! The eigenvectors of a Schur form, by substitution from the last row up.
//!
//! In a real matrix, the two columns of a pair of values hold the real and imaginary parts of the
//! first one's vector.

use std::ops::Range;

use tandem_gemm::blocks;

use super::balancing::Balancing;
use crate::block::{Block, BlockMut};
use crate::complex::C128;
use crate::field::{Double, Field};
use crate::product::{Update, multiply};
use crate::vectors::{combine, largest, power_of_two, scale_all};

/// The rows that are solved before a product brings those above up to date.
const PANEL: usize = 24;
/// With elements up to the first and pivots down to the second, nothing overflows.
const LARGE: f64 = 1e100;
const LEAST_PIVOT: f64 = 1e-180;

/// The rows of the block on the diagonal that ends at `end`.
#[inline(always)]
fn block_before<W: Double>(values: &[C128], end: usize) -> Range<usize> {
    end - if !W::IS_COMPLEX && values[end - 1].im != 0.0 { 2 } else { 1 }..end
}

/// The blocks of some rows, from the last.
#[inline(always)]
fn blocks_of<W: Double>(
    values: &[C128],
    mut rows: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let block = (!rows.is_empty()).then(|| block_before::<W>(values, rows.end))?;
        rows.end = block.start;
        Some(block)
    })
}

#[inline(always)]
fn element<W: Double>(x: Block<'_, W>, row: usize) -> C128 {
    if x.sizes()[1] == 2 { C128::new(x[(row, 0)].re(), x[(row, 1)].re()) } else { x[(row, 0)].to() }
}

/// Replaces the Schur form `t` with the vectors of `z × t × zᴴ`. `x` is as large.
pub fn find<W: Double>(
    mut t: BlockMut<'_, W>,
    z: Block<'_, W>,
    values: &[C128],
    mut x: BlockMut<'_, W>,
) {
    let (n, mut end) = (values.len(), values.len());
    x.fill(W::ZERO);
    while end > 0 {
        let blocks = blocks_of::<W>(values, 0..end).take_while(|block| block.start + PANEL >= end);
        let start = blocks.last().map_or(0, |block| block.start);
        substitute(t.read(), values, start..end, x.all());
        let [above, known] = x.part(..end, start..).split_rows(start);
        multiply(above, Update::Subtract, t.read().part(..start, start..end), known.read());
        end = start;
    }
    for own in blocks_of::<W>(values, 0..n) {
        let vector = x.part(..own.end, own);
        let share = power_of_two::<f64>(largest(vector.read())).recip();
        scale_all(vector, share);
    }
    for columns in blocks(n, 8 * PANEL) {
        let depth = n.min(columns.end + 1);
        let right = x.read().part(..depth, columns.clone());
        multiply(t.part(.., columns), Update::Replace, z.part(.., ..depth), right);
    }
}

vectorized! {
    /// Solves for the `rows` of each vector that reaches them.
    fn substitute<W: Double>(simd, t: Block<'a, W>, values: &'a [C128], rows: Range<usize>, x: BlockMut<'a, W>) {
        for own in blocks_of::<W>(values, rows.start..values.len()) {
            let (value, mut x) = (values[own.start], x.part(..own.end, own.clone()));
            tandem_copy::pool::cancel::progress(16 * rows.len() * rows.len());
            // A repeated value is moved by a rounding error.
            let least = (W::EPSILON * value.size()).max(LEAST_PIVOT);
            for block in blocks_of::<W>(values, rows.start..rows.end.min(own.end)) {
                let (k, sides) = (block.start, x.read());
                let shifted = |i: usize, j: usize| t[(k + i, k + j)].to::<C128>() - if i == j { value } else { C128::ZERO };
                let found = match (block == own, block.len()) {
                    (true, 1) => [C128::ONE; 2],
                    (true, _) => null_vector([[shifted(0, 0), shifted(0, 1)], [shifted(1, 0), shifted(1, 1)]]),
                    (false, 1) => [element(sides, k) * inverse(shifted(0, 0), least); 2],
                    (false, _) => {
                        let a = [[shifted(0, 0), shifted(0, 1)], [shifted(1, 0), shifted(1, 1)]];
                        solve_pair(a, [element(sides, k), element(sides, k + 1)], least)
                    }
                };
                for (row, found) in block.clone().zip(found) {
                    x[(row, 0)] = found.to();
                    if own.len() == 2 {
                        x[(row, 1)] = W::of(found.im);
                    }
                }
                let size = found[0].size().max(found[1].size());
                if size > LARGE {
                    scale_all(x.all(), power_of_two::<f64>(size).recip());
                }
                for part in 0..own.len() {
                    let (above, known) = x.column(part)[rows.start..].split_at_mut(k - rows.start);
                    let weights = [-known[0], -known[block.len() - 1]];
                    combine(simd, above, W::ONE, t.part(rows.start..k, block.clone()), &weights[..block.len()]);
                }
            }
        }
    }
}

#[inline(always)]
fn inverse(pivot: C128, least: f64) -> C128 {
    Field::recip(if pivot.size() < least { C128::of(least) } else { pivot })
}

/// Of a singular matrix, from its larger row.
fn null_vector(rows: [[C128; 2]; 2]) -> [C128; 2] {
    let sizes = rows.map(|[a, b]| a.size() + b.size());
    let ([a, b], size) =
        if sizes[0] >= sizes[1] { (rows[0], sizes[0]) } else { (rows[1], sizes[1]) };
    [b, -a].map(|x| x / power_of_two::<f64>(size))
}

/// By elimination with the largest element as the pivot.
#[inline(always)]
fn solve_pair(a: [[C128; 2]; 2], b: [C128; 2], least: f64) -> [C128; 2] {
    let larger = |p: (usize, usize), q: (usize, usize)| {
        if a[q.0][q.1].size() > a[p.0][p.1].size() { q } else { p }
    };
    let (i, j) = larger(larger((0, 0), (0, 1)), larger((1, 0), (1, 1)));
    let first = inverse(a[i][j], least);
    let multiple = a[1 - i][j] * first;
    let other =
        (b[1 - i] - multiple * b[i]) * inverse(a[1 - i][1 - j] - multiple * a[i][1 - j], least);
    let own = (b[i] - a[i][1 - j] * other) * first;
    if j == 0 { [own, other] } else { [other, own] }
}

/// Fills `columns` with the vectors of the matrix before it was balanced, each in its standard form.
pub fn finish<W: Double>(
    v: Block<'_, W>,
    values: &[C128],
    balancing: &Balancing<'_>,
    columns: &mut [C128],
) {
    let n = values.len();
    for own in blocks_of::<W>(values, 0..n) {
        let (x, partner) = columns[own.start * n..own.end * n].split_at_mut(n);
        let (v, mut most) = (v.part(.., own), 0.0f64);
        for (row, (&place, &scale)) in balancing.order.iter().zip(&*balancing.scales).enumerate() {
            x[place] = element(v, row) * scale;
            most = most.max(x[place].size());
        }
        let (share, mut squares, mut top) = (power_of_two::<f64>(most).recip(), 0.0, (0, 0.0));
        for (row, x) in x.iter_mut().enumerate() {
            *x = x.scaled(share);
            squares += x.square();
            top = if x.square() > top.1 { (row, x.square()) } else { top };
        }
        let factor = x[top.0].conj() / (top.1 * squares).sqrt();
        x.iter_mut().for_each(|x| *x = *x * factor + C128::ZERO);
        x[top.0].im = 0.0;
        partner.iter_mut().zip(&*x).for_each(|(partner, x)| *partner = x.conj());
    }
}
