//! Solves with triangular matrices that the caller gives.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_gemm::blocks;

use crate::block::{Block, BlockMut};
use crate::columns::Columns;
use crate::field::Field;
use crate::parallel::{in_bands, in_strips, work};
use crate::stack::{NEEDS_FLOAT64, Pass, Stack};
use crate::triangular::{self, Triangle};
use crate::vectors::dots;

/// So few right sides would leave most lanes of a product empty.
const FEW_SIDES: usize = 2;

/// Uses one triangle of `a`, whose diagonal is taken as ones if it is `unit`. `b` is one vector, or a
/// stack of matrices that broadcasts with `a`.
pub fn solve_triangular(
    context: Context<'_>,
    [a, b]: [&View<'_>; 2],
    upper: bool,
    unit: bool,
    out: &ViewMut<'_>,
) -> Result<()> {
    let triangle = match (upper, unit) {
        (false, false) => Triangle::Lower,
        (false, true) => Triangle::UnitLower,
        (true, false) => Triangle::Upper,
        (true, true) => Triangle::UnitUpper,
    };
    let (stack, columns) = Stack::of_solutions(a, b, out);
    in_lanes_or_precision!(
        stack,
        context,
        out.dtype(),
        columns,
        solve_triangular,
        solve_in([a, b], triangle, columns, out)
    )
}

fn solve_in<T: Field>(
    pass: &Pass<'_>,
    [a, b]: [&View<'_>; 2],
    triangle: Triangle,
    columns: usize,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [n, _], .. } = pass.stack;
    let results = stack.results(out, n, columns);
    // A copy would take longer than the solution for a few right sides.
    let is_copied = Block::<T>::within(stack.get(a, 0)).is_none();
    let has_rows = Block::<T>::within(stack.get(a, 0)).is_some_and(|a| a.strides()[0] != 1);
    // Otherwise the products would have to transpose all of `a`.
    let is_turned = has_rows && columns > FEW_SIDES;
    let of_x = if is_turned { [columns, n] } else { [n, columns] };
    let room = [if is_copied { sizes } else { [0; 2] }, of_x].map(Columns::<T>::room);
    pass.each(room, |index, [room, x]| {
        let a = stack.get(a, index);
        let a =
            Block::<T>::within(a).unwrap_or_else(|| Columns::of(a, room).into_block().into_read());
        let b = stack.right_sides(b, index);
        let mut pivots = (0..if triangle.is_unit() { 0 } else { n }).map(|i| a[(i, i)]);
        let are_invertible = pivots.clone().all(Field::is_invertible);
        if !are_invertible && T::IS_SINGLE {
            return Err(NEEDS_FLOAT64);
        } else if !are_invertible && pivots.any(|pivot| pivot == T::ZERO) {
            return Err("is singular");
        }
        let (mut x, all) =
            (Columns::of(if is_turned { b.transposed() } else { b }, x), work([n, n / 2, columns]));
        if !are_invertible {
            by_division(a, triangle.is_upper(), x.block(), is_turned);
        } else if is_turned {
            in_bands(x.block(), all, &|band| triangular::solve_transposed(a, triangle, band));
        } else if has_rows {
            (0..columns).for_each(|side| by_dots(a, triangle, x.block().column(side)));
        } else {
            in_strips(x.block(), (&mut [], 0), all, None, &|_, strip, _| {
                triangular::solve(a, triangle, strip);
            });
        }
        results.put(index, if is_turned { x.matrix().transposed() } else { x.matrix() });
        Ok(())
    })
}

vectorized! {
    /// For one right side, and adjacent elements in the rows of `a`, which it reads once.
    fn by_dots<T: Field>(simd, a: Block<'a, T>, triangle: Triangle, x: &'a mut [T]) {
        const ROWS: usize = 8;
        let (n, rows, upper) = (x.len(), a.transposed(), triangle.is_upper());
        for steps in blocks(n, ROWS) {
            let (own, known) = if upper { (n - steps.end..n - steps.start, n - steps.start..n) } else { (steps.clone(), 0..steps.start) };
            tandem_copy::pool::cancel::progress(8 * ROWS * known.len());
            let mut weights: [&[T]; ROWS] = [&[]; ROWS];
            for (place, weights) in weights.iter_mut().enumerate() {
                *weights = &rows.column((own.start + place).min(n - 1))[known.clone()];
            }
            // What is known is kept as conjugates, which a dot product undoes.
            let sums = dots(simd, [&x[known]], weights);
            for step in steps.clone() {
                let row = if upper { n - 1 - step } else { step };
                let (weights, mut rest) = (rows.column(row), x[row] - sums[row - own.start][0]);
                for near in if upper { row + 1..own.end } else { own.start..row } {
                    rest = rest - weights[near] * x[near].conj();
                }
                x[row] = if triangle.is_unit() { rest } else { rest * weights[row].recip() }.conj();
            }
        }
        x.iter_mut().for_each(|x| *x = x.conj());
    }
}

/// For a diagonal whose reciprocals are out of range.
#[cold]
fn by_division<T: Field>(a: Block<'_, T>, upper: bool, mut x: BlockMut<'_, T>, is_turned: bool) {
    let ([n, _], sides) = (a.sizes(), x.sizes()[usize::from(!is_turned)]);
    for side in 0..sides {
        let at = |row: usize| if is_turned { (side, row) } else { (row, side) };
        for step in 0..n {
            let (own, known) = if upper { (n - 1 - step, n - step..n) } else { (step, 0..step) };
            let rest = known.fold(x[at(own)], |rest, j| rest - a[(own, j)] * x[at(j)]);
            x[at(own)] = rest.over(a[(own, own)]);
        }
    }
}
