//! Gaussian elimination with partial pivoting.

use tandem_copy::pool;
use tandem_gemm::{Target, blocks};

use crate::block::{Block, BlockMut};
use crate::columns::{Columns, STRIP};
use crate::field::Field;
use crate::parallel::{PASS, in_rows, in_strips, work};
use crate::product::{Update, multiply};
use crate::triangular::{self, Triangle, half};
use crate::vectors::{combine, multiply_by, swap};

/// Up to this many columns are eliminated one at a time.
const NARROW: usize = 8;

/// A wide panel makes quick products, but one thread factors it.
fn panel_width(steps: usize) -> usize {
    match steps {
        ..=384 => STRIP,
        385..=3072 => 2 * STRIP,
        _ => 4 * STRIP,
    }
}

/// Writes the factors L and U of `a`, which it spoils. `rows` is as for [`eliminate`], for its shorter
/// side.
pub fn factor<T: Field>(mut a: Columns<'_, T>, rows: &mut [usize], target: Target<'_>) {
    eliminate(a.block(), false, rows);
    // Each column of L still lacks the exchanges of the later panels.
    let (n, width, rows) = (rows.len(), panel_width(rows.len()), &*rows);
    a.finish_into(target, &|first, part| {
        let later = n.min((first + 1).next_multiple_of(width));
        exchange(part, later, &rows[later..]);
    });
}

/// Turns the left of `both` into an upper triangle, with a column for each of `rows`, and changes the
/// right sides beside it to match. `rows` gets the row that each step took. Returns whether the exchanges are odd in
/// number.
///
/// Right sides that are the identity take a third of the work, if it is told so.
pub fn eliminate<T: Field>(
    mut both: BlockMut<'_, T>,
    is_identity: bool,
    rows: &mut [usize],
) -> bool {
    let (n, [_, all], width) = (rows.len(), both.sizes(), panel_width(rows.len()));
    factor_panel(both.part(.., ..width.min(n)), &mut rows[..width.min(n)]);
    for steps in blocks(n, width) {
        let (own, later) = rows[steps.start..].split_at_mut(steps.len());
        if is_identity {
            // A column joins in when its row gives a pivot, so they lie in that order until the end.
            let mut joining = both.part(steps.start.., n + steps.start..n + steps.end);
            for index in 0..own.len() {
                own.iter()
                    .enumerate()
                    .rev()
                    .for_each(|(step, &row)| joining.column(index).swap(step, row));
            }
        }
        let a =
            both.part(steps.start.., steps.start..if is_identity { n + steps.end } else { all });
        let ([m, columns], next_width) = (a.sizes(), width.min(later.len()));
        let [panel, rest] = a.split_columns(own.len());
        let [mut next, others] = rest.split_columns(next_width);
        // One thread updates the next panel too, if the others have enough to do meanwhile.
        let is_hidden = others.sizes()[1] >= 3 * next_width * (pool::threads() - 1);
        if !is_hidden {
            update(panel.read(), own, next.all());
        }
        let mut factor_next = || {
            if is_hidden {
                update(panel.read(), own, next.all());
            }
            factor_panel(next.part(own.len().., ..), &mut later[..next_width]);
        };
        in_strips(
            others,
            (&mut [], 0),
            work([m, own.len(), columns]),
            Some(&mut factor_next),
            &|_, strip, _| {
                update(panel.read(), own, strip);
            },
        );
        own.iter_mut().for_each(|row| *row += steps.start);
    }
    if is_identity {
        in_rows(both.part(.., n..), work([n, n, PASS]), |_, mut sides| {
            rows.iter().enumerate().rev().for_each(|(step, &row)| swap(&mut sides, step, row));
        });
    }
    rows.iter().enumerate().filter(|&(step, &row)| row != step).count() % 2 == 1
}

/// Takes the steps of a factored panel on other columns.
fn update<T: Field>(panel: Block<'_, T>, rows: &[usize], mut others: BlockMut<'_, T>) {
    let width = rows.len();
    if others.sizes()[1] == 0 {
        return;
    }
    exchange(others.all(), 0, rows);
    let [mut top, bottom] = others.split_rows(width);
    triangular::solve(panel.part(..width, ..), Triangle::UnitLower, top.all());
    multiply(bottom, Update::Subtract, panel.part(width.., ..), top.read());
}

/// Exchanges each row from `first` on with that of `rows`, in turn.
fn exchange<T: Field>(mut a: BlockMut<'_, T>, first: usize, rows: &[usize]) {
    /// So many columns share the reading of an index.
    const TOGETHER: usize = 4;
    let ([m, n], stride) = (a.sizes(), a.stride());
    assert!(first + rows.len() <= m && rows.iter().all(|&row| row < m));
    for columns in blocks(n, TOGETHER) {
        let start = a.address(0, columns.start);
        // SAFETY: both rows are in the block, and so are these columns.
        let swap = |column: usize, step: usize, row: usize| unsafe {
            std::ptr::swap(start.add(column * stride + step), start.add(column * stride + row));
        };
        for (step, &row) in (first..).zip(rows) {
            match columns.len() {
                TOGETHER => (0..TOGETHER).for_each(|column| swap(column, step, row)),
                count => (0..count).for_each(|column| swap(column, step, row)),
            }
        }
    }
}

/// Replaces a matrix that is not wide with its factors L and U.
fn factor_panel<T: Field>(a: BlockMut<'_, T>, rows: &mut [usize]) {
    if rows.len() <= NARROW {
        return factor_columns(a, rows);
    }
    let at = half(rows.len(), NARROW);
    let ([mut left, mut right], (first, second)) = (a.split_columns(at), rows.split_at_mut(at));
    factor_panel(left.all(), first);
    update(left.read(), first, right.all());
    factor_panel(right.part(at.., ..), second);
    exchange(left.part(at.., ..), 0, second);
    second.iter_mut().for_each(|row| *row += at);
}

vectorized! {
    /// Each column takes all the earlier steps in one pass, which also finds its pivot.
    fn factor_columns<T: Field>(simd, a: BlockMut<'a, T>, rows: &'a mut [usize]) {
        let mut weights = [T::ZERO; NARROW];
        for step in 0..rows.len() {
            let [done, rest] = a.all().split_columns(step);
            let (done, (top, below)) = (done.read(), rest.into_column(0).split_at_mut(step));
            for i in 0..step {
                for j in 0..i {
                    top[i] = T::fused(simd, weights[j], done[(i, j)], top[i]);
                }
                weights[i] = -top[i];
            }
            let most = combine(simd, below, T::ONE, done.part(step.., ..), &weights[..step]);
            let row = step + place_of(below, most);
            rows[step] = row;
            for column in 0..rows.len() {
                a.column(column).swap(step, row);
            }
            let (pivot, below) = a.column(step)[step..].split_first_mut().expect("it is not wide");
            if pivot.is_invertible() {
                multiply_by(simd, below, pivot.recip());
            } else if *pivot != T::ZERO {
                below.iter_mut().for_each(|element| *element = element.over(*pivot));
            }
        }
    }
}

/// The first element that has the greatest size, or is NaN.
#[inline(always)]
#[allow(clippy::neg_cmp_op_on_partial_ord, reason = "a NaN has to pass")]
fn place_of<T: Field>(column: &[T], most: T::Part) -> usize {
    if !(most > T::Part::ZERO) {
        return column.iter().position(|&value| value != T::ZERO).unwrap_or(0);
    }
    let is_pivot = |value: &T| !(value.size() < most);
    let (runs, _) = column.as_chunks::<16>();
    let lacks = |run: &&[T; 16]| !run.iter().fold(false, |found, value| found | is_pivot(value));
    let start = 16 * runs.iter().take_while(lacks).count();
    start + column[start..].iter().position(is_pivot).unwrap_or(0)
}
