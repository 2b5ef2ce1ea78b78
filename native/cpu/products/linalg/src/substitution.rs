//! Solves with triangular matrices that the caller gives.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};

use crate::block::{Block, BlockMut};
use crate::columns::Columns;
use crate::field::Field;
use crate::parallel::{in_strips, work};
use crate::stack::{NEEDS_FLOAT64, Pass, Stack};
use crate::triangular::{self, Triangle};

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
    in_precision!(stack, context, out.dtype(), solve_in([a, b], triangle, columns, out))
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
    let room = [if is_copied { sizes } else { [0; 2] }, [n, columns]].map(Columns::<T>::room);
    pass.each(room, |index, [room, x]| {
        let a = stack.get(a, index);
        let a =
            Block::<T>::within(a).unwrap_or_else(|| Columns::of(a, room).into_block().into_read());
        let mut x = Columns::of(stack.right_sides(b, index), x);
        let mut pivots = (0..if triangle.is_unit() { 0 } else { n }).map(|i| a[(i, i)]);
        if pivots.clone().all(Field::is_invertible) {
            in_strips(x.block(), (&mut [], 0), work([n, n / 2, columns]), None, &|_, strip, _| {
                triangular::solve(a, triangle, strip);
            });
        } else if T::IS_SINGLE {
            return Err(NEEDS_FLOAT64);
        } else if pivots.any(|pivot| pivot == T::ZERO) {
            return Err("is singular");
        } else {
            by_division(a, triangle.is_upper(), x.block());
        }
        results.put(index, x.matrix());
        Ok(())
    })
}

/// For a diagonal whose reciprocals are out of range.
#[cold]
fn by_division<T: Field>(a: Block<'_, T>, upper: bool, mut b: BlockMut<'_, T>) {
    let [n, columns] = b.sizes();
    for column in 0..columns {
        let x = b.column(column);
        for step in 0..n {
            let (own, known) = if upper { (n - 1 - step, n - step..n) } else { (step, 0..step) };
            x[own] = known.fold(x[own], |rest, j| rest - a[(own, j)] * x[j]).over(a[(own, own)]);
        }
    }
}
