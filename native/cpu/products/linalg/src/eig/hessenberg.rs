//! Reflects a matrix to one that has zeros below its first subdiagonal.

use std::ops::Range;

use tandem_gemm::{blocks, carve, in_lines};

use crate::block::{Block, BlockMut};
use crate::columns::Columns;
use crate::field::Double;
use crate::householder::{Reflection, Reflections, apply_block, apply_one, per_column, reflect};
use crate::inner::by_dots;
use crate::parallel::{in_rows, in_strips, work};
use crate::product::{Update, multiply};
use crate::triangular::{self, Triangle};
use crate::vectors::{add_multiple, combine, set_identity};

/// Up to this size, reflections are applied one at a time.
const SMALL: usize = 40;
/// The reflections of a panel.
const WIDTH: usize = 24;

fn parts<W: Double>(n: usize) -> [usize; 4] {
    in_lines([Columns::<W>::room([n, WIDTH]), WIDTH * n, WIDTH * WIDTH, per_column(n, WIDTH) * n])
}

pub fn room<W: Double>(n: usize) -> usize {
    if n <= SMALL {
        return 2 * n;
    }
    let for_q = in_lines(Reflections::<W>::room([n - 1; 2], n - 1));
    parts::<W>(n).iter().sum::<usize>().max(for_q.iter().sum())
}

/// Replaces `a` with `Qᴴ × a × Q`, and fills `q` with Q unless it has no rows. `spare` is as large as
/// `a`.
pub fn reduce<W: Double>(
    mut a: BlockMut<'_, W>,
    mut q: BlockMut<'_, W>,
    spare: BlockMut<'_, W>,
    scratch: &mut [W],
) {
    let [n, _] = a.sizes();
    set_identity(q.all());
    if n <= SMALL {
        let rows = q.sizes()[0];
        return reduce_columns(a, n, q.into_part(rows.min(1).., 1..), scratch);
    }
    let mut vectors = spare.into_part(..n - 1, ..n - 1);
    for columns in blocks(n - 1, WIDTH) {
        // Q is made in blocks of another width.
        vectors.part(..columns.start, columns.clone()).fill(W::ZERO);
        reduce_panel(a.all(), columns.clone(), vectors.part(columns.start.., columns), scratch);
    }
    if q.sizes()[0] > 0 {
        let [grams, scratch] = carve(scratch, in_lines(Reflections::<W>::room([n - 1; 2], n - 1)));
        Reflections::new(vectors.read(), grams, scratch).expand(q.into_part(1.., 1..), scratch);
    }
}

/// Reduces the first `count` rows and columns of `a`, below which it has zeros. `q` has a column for
/// each but the first, and is multiplied by Q. `scratch` holds two columns.
pub fn reduce_columns<W: Double>(
    mut a: BlockMut<'_, W>,
    count: usize,
    mut q: BlockMut<'_, W>,
    scratch: &mut [W],
) {
    let (v, sums) = scratch.split_at_mut(count);
    for next in 1..count {
        let v = &mut v[next..];
        let half = take_reflection(&mut a.column(next - 1)[next..count], v);
        if v[0] != W::ZERO {
            apply_one(v, half.conj(), a.part(next..count, next..));
            apply_from_right(a.part(..count, next..count), v, half, sums);
            apply_from_right(q.part(.., next - 1..count - 1), v, half, sums);
        }
    }
}

/// Reflects `column`, leaves the vector in `v`, and returns its half.
fn take_reflection<W: Double>(column: &mut [W], v: &mut [W]) -> W {
    v.copy_from_slice(column);
    let Reflection { head, half } = reflect(v);
    column.fill(W::ZERO);
    column[0] = W::of(head);
    half
}

vectorized! {
    fn apply_from_right<W: Double>(simd, a: BlockMut<'a, W>, v: &'a [W], half: W, sums: &'a mut [W]) {
        let (sums, share) = (&mut sums[..a.sizes()[0]], -half.recip());
        sums.fill(W::ZERO);
        combine(simd, sums, W::ONE, a.read(), v);
        for (index, weight) in v.iter().enumerate() {
            add_multiple(simd, a.column(index), share * weight.conj(), sums);
        }
    }
}

/// Only the panel is kept up to date while its vectors `v` are found. Y, which is `a × V × G⁻¹`, has
/// what each of its columns lacks from the right.
fn reduce_panel<W: Double>(
    a: BlockMut<'_, W>,
    columns: Range<usize>,
    mut v: BlockMut<'_, W>,
    scratch: &mut [W],
) {
    let ([n, _], [m, width]) = (a.sizes(), v.sizes());
    let [for_y, adjoint, gram, scratch] = carve(scratch, parts::<W>(n));
    let [above, mut below] = a.split_rows(n - m);
    let (mut y, mut gram) =
        (Columns::new(for_y, [m, width]).into_block(), BlockMut::dense(gram, width, width));
    for (j, index) in columns.clone().enumerate() {
        let [own, later] = below.all().split_columns(index + 1);
        let ([earlier, next], [known, fresh]) =
            (v.all().split_columns(j), y.all().split_columns(j));
        let (column, earlier, next) = (own.into_column(index), earlier.read(), next.into_column(0));
        let mut weights = [W::ZERO; WIDTH];
        let weights = &mut weights[..j];
        if j > 0 {
            (0..j).for_each(|i| weights[i] = earlier[(j - 1, i)].conj());
            accumulate(column, known.read(), weights, true);
            by_dots(BlockMut::of_column(weights), earlier, Block::of_column(column));
            let lower = gram.read().part(..j, ..j).adjoint();
            triangular::solve(lower, Triangle::Lower, BlockMut::of_column(weights));
            accumulate(column, earlier, weights, true);
        }
        next[..j].fill(W::ZERO);
        let half = take_reflection(&mut column[j..], &mut next[j..]);
        by_dots(gram.part(..j, j..=j), earlier, Block::of_column(next));
        gram[(j, j)] = half;

        let (overlaps, inverse) = (&*gram.column(j), half.recip());
        in_rows(fresh.into_part(.., ..1), work([m, m - j, 4]), |rows, sums| {
            let sums = sums.into_column(0);
            sums.fill(W::ZERO);
            accumulate(sums, later.read().part(rows.clone(), ..), &next[j..], false);
            accumulate(sums, known.read().part(rows, ..), &overlaps[..j], true);
            sums.iter_mut().for_each(|sum| *sum = *sum * inverse);
        });
    }

    let (v, gram, mut adjoint) = (v.read(), gram.read(), BlockMut::dense(adjoint, width, m));
    adjoint.assign(v.adjoint());
    let (y, adjoint, rest) = (y.read(), adjoint.read(), below.into_part(.., columns.end..));
    let room = (scratch, per_column(n, WIDTH));
    in_strips(rest, room, work([m, 3 * width, m]), None, &|own, mut strip, scratch| {
        multiply(strip.all(), Update::Subtract, y, adjoint.part(.., width - 1..).part(.., own));
        apply_block(v, gram, true, (strip, 0), scratch);
    });
    let (above, mut y) = (above.into_part(.., n - m..), Columns::new(for_y, [n - m, width]));
    multiply(y.block(), Update::Replace, above.read(), v);
    triangular::solve_transposed(gram.transposed(), Triangle::Lower, y.block());
    multiply(above, Update::Subtract, y.block().read(), adjoint);
}

vectorized! {
    /// Adds `a × x` to `sums`, or takes it away.
    fn accumulate<W: Double>(simd, sums: &'a mut [W], a: Block<'a, W>, x: &'a [W], subtracts: bool) {
        // The prefetcher follows so many columns.
        let mut weights = [W::ZERO; 8];
        tandem_copy::pool::cancel::progress(8 * sums.len() * x.len());
        for part in blocks(x.len(), weights.len()) {
            for (weight, &x) in weights.iter_mut().zip(&x[part.clone()]) {
                *weight = if subtracts { -x } else { x };
            }
            combine(simd, sums, W::ONE, a.part(.., part.clone()), &weights[..part.len()]);
        }
    }
}
