//! What rests on LU and Cholesky factors.

use std::f64::consts::LN_2;

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_gemm::Matrix;

use crate::block::Block;
use crate::columns::Columns;
use crate::field::{Double, Field, room_for_words, take_words};
use crate::lu::eliminate;
use crate::parallel::{in_strips, work};
use crate::scales::{self, Scales};
use crate::stack::{Fault, NEEDS_FLOAT64, Pass, Results, Stack};
use crate::triangular::{self, Triangle};
use crate::vectors::{largest, set_identity};

/// A matrix and its right sides beside it, after elimination.
struct Eliminated<'a, T> {
    both: Columns<'a, T>,
    is_odd: bool,
    /// Set if they were scaled first.
    scales: Option<Scales>,
}

impl<'a, T: Field> Eliminated<'a, T> {
    fn room(n: usize, columns: usize) -> [usize; 2] {
        [Columns::<T>::room([n, n.saturating_add(columns)]), room_for_words::<T>(n)]
    }

    /// Without `b`, the `columns` right sides are those of the identity.
    fn new(
        a: Matrix<'_>,
        b: Option<Matrix<'_>>,
        columns: usize,
        [room, mut rows]: [&'a mut [T]; 2],
    ) -> Result<Self, Fault> {
        let n = a.rows();
        let (mut both, rows) = (Columns::new(room, [n, n + columns]), take_words(&mut rows, n));
        let load = |both: &mut Columns<'_, T>| {
            both.load(a, 0);
            match b {
                Some(b) => both.load(b, n),
                None => set_identity(both.block().into_part(.., n..)),
            }
        };
        load(&mut both);
        let (mut is_odd, mut scales) =
            (eliminate(both.block(), b.is_none() && columns > 0, rows), None);
        if !stayed_in_range(both.block().read()) {
            if T::IS_SINGLE {
                return Err(NEEDS_FLOAT64);
            }
            load(&mut both);
            let is_finite = largest(both.block().read().part(.., ..n)).is_finite();
            scales = is_finite.then(|| Scales::apply(both.block()));
            is_odd = eliminate(both.block(), false, rows);
        }
        Ok(Self { both, is_odd, scales })
    }

    fn solve(mut self, results: &Results<'_>, index: usize) -> Result<(), Fault> {
        let both = self.both.block();
        let [n, columns] = both.sizes();
        if pivots(both.read()).any(|pivot| pivot == Field::ZERO) {
            return Err("is singular");
        }
        let [upper, mut x] = both.split_columns(n);
        in_strips(x.all(), (&mut [], 0), work([n, n / 2, columns - n]), None, &|_, strip, _| {
            triangular::solve(upper.read(), Triangle::Upper, strip);
        });
        if let Some(scales) = &self.scales {
            scales.undo(x);
        }
        results.put(index, self.both.matrix().block(0..n, n..columns));
        Ok(())
    }

    fn sign(&self) -> T::Wide {
        Field::of(if self.is_odd { -1.0 } else { 1.0 })
    }

    /// The power of two that the product of the pivots lacks.
    fn shift(&self) -> i64 {
        self.scales.as_ref().map_or(0, Scales::total)
    }

    /// The sign of the determinant, and the logarithm of its magnitude.
    fn log_determinant(mut self) -> (T::Wide, f64) {
        let start = (self.sign(), self.shift() as f64 * LN_2);
        pivots(self.both.block().read()).fold(start, |(sign, sum), pivot| {
            (
                if pivot == Field::ZERO { Field::ZERO } else { phase(sign * phase(pivot)) },
                sum + pivot.magnitude().ln(),
            )
        })
    }

    fn determinant(mut self) -> T::Wide {
        let (sign, shift, upper) = (self.sign(), self.shift(), self.both.block().into_read());
        let mut product = sign;
        for pivot in pivots(upper) {
            product = product * pivot;
            // A partial product can leave the range although the whole does not.
            if !product.size().is_normal() || self.scales.is_some() {
                // Adding zero leaves a singular matrix's zero without a sign.
                return sign * scales::product(pivots(upper), shift) + Field::ZERO;
            }
        }
        product
    }
}

/// The number of magnitude 1 in the direction of one that is not 0.
pub fn phase<W: Double>(x: W) -> W {
    if W::IS_COMPLEX { x.over(W::of(x.magnitude())) } else { W::of(x.re().signum()) }
}

/// As far as the first zero, after which they mean nothing.
fn pivots<T: Field>(upper: Block<'_, T>) -> impl Iterator<Item = T::Wide> {
    let mut ended = false;
    let diagonal = (0..upper.sizes()[0]).map(move |index| upper[(index, index)].wide());
    diagonal.take_while(move |&pivot| !std::mem::replace(&mut ended, pivot == Field::ZERO))
}

/// Whether the pivots show that an elimination neither overflowed nor underflowed. In float32 a zero
/// may be only rounding.
fn stayed_in_range<T: Field>(upper: Block<'_, T>) -> bool {
    // Elimination multiplies by the reciprocal of a pivot, so both must be normal.
    let range = T::LEAST_NORMAL..=1.0 / T::LEAST_NORMAL;
    // The multiple of one row that is taken from another can be as small as their pivots' ratio.
    let max_ratio = if T::IS_SINGLE { 1e25 } else { 1e270 };
    let (mut least, mut most) = (f64::INFINITY, 0.0);
    pivots(upper).map(Field::size).all(|pivot| {
        (least, most) = (pivot.min(least), pivot.max(most));
        (pivot == 0.0 && !T::IS_SINGLE) || (range.contains(&pivot) && most <= least * max_ratio)
    })
}

/// `b` is one vector, or a stack of matrices that broadcasts with `a`.
pub fn solve(context: Context<'_>, a: &View<'_>, b: &View<'_>, out: &ViewMut<'_>) -> Result<()> {
    let (stack, columns) = Stack::of_solutions(a, b, out);
    solve_all(context, stack, a, Some(b), columns, out)
}

pub fn inv(context: Context<'_>, a: &View<'_>, out: &ViewMut<'_>) -> Result<()> {
    let stack = Stack::of(a);
    solve_all(context, stack, a, None, stack.sizes[0], out)
}

fn solve_all(
    context: Context<'_>,
    stack: Stack<'_>,
    a: &View<'_>,
    b: Option<&View<'_>>,
    columns: usize,
    out: &ViewMut<'_>,
) -> Result<()> {
    in_lanes_or_precision!(
        stack,
        context,
        out.dtype(),
        columns,
        solve,
        solve_in(a, b, columns, out)
    )
}

fn solve_in<T: Field>(
    pass: &Pass<'_>,
    a: &View<'_>,
    b: Option<&View<'_>>,
    columns: usize,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = pass.stack;
    let results = stack.results(out, n, columns);
    pass.each(Eliminated::<T>::room(n, columns), |index, room| {
        let b = b.map(|b| stack.right_sides(b, index));
        Eliminated::<T>::new(stack.get(a, index), b, columns, room)?.solve(&results, index)
    })
}

pub fn det(context: Context<'_>, a: &View<'_>, out: &ViewMut<'_>) -> Result<()> {
    det_all(context, a, out, None)
}

pub fn slogdet(
    context: Context<'_>,
    a: &View<'_>,
    sign: &ViewMut<'_>,
    logarithm: &ViewMut<'_>,
) -> Result<()> {
    det_all(context, a, sign, Some(logarithm))
}

/// With `logarithms`, `out` gets only the signs.
fn det_all(
    context: Context<'_>,
    a: &View<'_>,
    out: &ViewMut<'_>,
    logarithms: Option<&ViewMut<'_>>,
) -> Result<()> {
    let stack = Stack::of(a);
    in_lanes_or_precision!(stack, context, out.dtype(), 0, det, det_in(a, out, logarithms))
}

fn det_in<T: Field>(
    pass: &Pass<'_>,
    a: &View<'_>,
    out: &ViewMut<'_>,
    logarithms: Option<&ViewMut<'_>>,
) -> Result<()> {
    let stack = pass.stack;
    let (results, logarithms) =
        (stack.results(out, 1, 1), logarithms.map(|out| stack.results(out, 1, 1)));
    pass.each(Eliminated::<T>::room(stack.sizes[0], 0), |index, room| {
        let eliminated = Eliminated::<T>::new(stack.get(a, index), None, 0, room)?;
        if let Some(logarithms) = &logarithms {
            let (sign, logarithm) = eliminated.log_determinant();
            results.put_column(index, &[sign]);
            logarithms.put_column(index, &[logarithm]);
        } else {
            results.put_column(index, &[eliminated.determinant()]);
        }
        Ok(())
    })
}

/// `factors` gets L below its diagonal and U in the rest. `order` gets the row of `a` that each row of
/// their product is.
pub fn lu(
    context: Context<'_>,
    a: &View<'_>,
    factors: &ViewMut<'_>,
    order: &ViewMut<'_>,
) -> Result<()> {
    let stack = Stack::of(a);
    in_lanes_or_precision!(stack, context, factors.dtype(), 0, lu, lu_in(a, factors, order))
}

fn lu_in<T: Field>(
    pass: &Pass<'_>,
    a: &View<'_>,
    factors: &ViewMut<'_>,
    order: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [m, n], .. } = pass.stack;
    let (factors, orders) = (stack.results(factors, m, n), stack.results(order, m, 1));
    pass.each(
        [Columns::<T>::room(sizes), 2 * room_for_words::<T>(m)],
        |index, [room, mut words]| {
            let a = Columns::<T>::of(stack.get(a, index), room);
            let (rows, order) =
                (take_words(&mut words, m.min(n)), take_words::<T, i64>(&mut words, m));
            crate::lu::factor(a, rows, factors.at(index));
            order.iter_mut().zip(0..).for_each(|(place, row)| *place = row);
            rows.iter().enumerate().for_each(|(step, &row)| order.swap(step, row));
            orders.put_column(index, order);
            Ok(())
        },
    )
}

/// Reads only the triangle that it writes.
pub fn cholesky(context: Context<'_>, a: &View<'_>, upper: bool, out: &ViewMut<'_>) -> Result<()> {
    let stack = Stack::of(a);
    in_lanes_or_precision!(stack, context, out.dtype(), 0, cholesky, cholesky_in(a, upper, out))
}

fn cholesky_in<T: Field>(
    pass: &Pass<'_>,
    a: &View<'_>,
    upper: bool,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [n, _], .. } = pass.stack;
    let results = stack.results(out, n, n);
    pass.each([Columns::<T>::room(sizes)], |index, [room]| {
        let (a, mut factor) = (stack.get(a, index), Columns::<T>::new(room, sizes));
        factor.load_lower(if upper { a.transposed() } else { a });
        if !crate::cholesky::factor(factor.block()) {
            return Err("is not positive definite");
        }
        if !upper {
            factor.block().conjugate();
        }
        factor.store_triangle(results.at(index), upper);
        Ok(())
    })
}
