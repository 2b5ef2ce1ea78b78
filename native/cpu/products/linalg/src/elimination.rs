//! What rests on LU and Cholesky factors.

use std::f64::consts::LN_2;
use std::ops::RangeInclusive;

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_factor as factor;
use tandem_gemm::Matrix;

use crate::columns::{keep_lower, load};
use crate::scales::{self, Scales, scale_column, shifted};
use crate::stack::{Fault, Stack, words};

/// A matrix's LU factors.
struct Lu<'a> {
    factors: &'a [f64],
    /// Which row of the matrix each row of the factors came from.
    order: &'a [usize],
    is_odd: bool,
    /// Set if the factors are those of a scaled matrix.
    scales: Option<Scales>,
}

impl<'a> Lu<'a> {
    fn room(n: usize) -> [usize; 3] {
        [n * n, 2 * n, words(factor::lu_bytes(n))]
    }

    fn new(a: Matrix<'_>, [factors, order, scratch]: [&'a mut [f64]; 3]) -> Self {
        let (n, factors, order) = (a.rows(), load(a, factors), bytemuck::cast_slice_mut(order));
        let (mut is_odd, mut scales) = (n > 0 && factor::lu(factors, n, order, scratch), None);
        if !stayed_in_range(factors, n) {
            let is_finite = load(a, factors).iter().all(|element| element.is_finite());
            scales = is_finite.then(|| Scales::apply(factors, n));
            is_odd = factor::lu(factors, n, order, scratch);
        }
        Self { factors, order: &order[..n], is_odd, scales }
    }

    /// As far as the first zero, after which the factors mean nothing.
    fn pivots(&self) -> impl Iterator<Item = f64> {
        let mut ended = false;
        let diagonal = self.factors.iter().copied().step_by(self.order.len() + 1);
        diagonal.take_while(move |&pivot| !std::mem::replace(&mut ended, pivot == 0.0))
    }

    /// Solves for the right sides whose elements `b(row, column)` gives.
    fn solve(
        &self,
        x: &mut [f64],
        columns: usize,
        b: impl Fn(usize, usize) -> f64,
    ) -> Result<(), Fault> {
        if self.pivots().any(|pivot| pivot == 0.0) {
            return Err("is singular");
        }
        let n = self.order.len();
        for column in 0..columns {
            x[column * n..].iter_mut().zip(self.order).for_each(|(x, &row)| *x = b(row, column));
        }
        match &self.scales {
            None => factor::lu_solve(self.factors, n, x, columns),
            Some(scales) => x[..n * columns].chunks_mut(n).for_each(|x| {
                let own = scale_column(x, |row| scales.rows[self.order[row]]);
                factor::lu_solve(self.factors, n, x, 1);
                x.iter_mut().zip(&scales.columns).for_each(|(x, of)| *x = shifted(*x, own - of));
            }),
        }
        Ok(())
    }

    fn sign(&self) -> f64 {
        if self.is_odd { -1.0 } else { 1.0 }
    }

    /// The power of two that the product of the pivots lacks.
    fn shift(&self) -> i64 {
        self.scales.as_ref().map_or(0, Scales::total)
    }

    /// The sign of the determinant, and the logarithm of its magnitude.
    fn log_determinant(&self) -> (f64, f64) {
        let start = (self.sign(), self.shift() as f64 * LN_2);
        self.pivots().fold(start, |(sign, sum), pivot| {
            (if pivot == 0.0 { 0.0 } else { sign * pivot.signum() }, sum + pivot.abs().ln())
        })
    }

    fn determinant(&self) -> f64 {
        let mut product = self.sign();
        for pivot in self.pivots() {
            product *= pivot;
            // A partial product can leave the range although the whole does not.
            if !product.is_normal() || self.scales.is_some() {
                // Adding zero leaves a singular matrix's zero without a sign.
                return self.sign() * scales::product(self.pivots(), self.shift()) + 0.0;
            }
        }
        product
    }
}

/// Whether the pivots before any zero show that an elimination neither overflowed nor underflowed.
fn stayed_in_range(factors: &[f64], n: usize) -> bool {
    // faer multiplies by the reciprocal of a pivot, so both must be normal.
    const RANGE: RangeInclusive<f64> = f64::MIN_POSITIVE..=1.0 / f64::MIN_POSITIVE;
    // The multiple of one row that is taken from another can be as small as their pivots' ratio.
    const MAX_RATIO: f64 = 1e270;
    let (mut least, mut most) = (f64::INFINITY, 0.0);
    let pivots = factors.iter().step_by(n + 1).map(|pivot| pivot.abs());
    pivots.take_while(|&pivot| pivot != 0.0).all(|pivot| {
        (least, most) = (pivot.min(least), pivot.max(most));
        RANGE.contains(&pivot) && most <= least * MAX_RATIO
    })
}

/// `b` is one vector, or a stack of matrices that broadcasts with `a`.
pub fn solve(context: Context<'_>, a: &View<'_>, b: &View<'_>, out: &ViewMut<'_>) -> Result<()> {
    let (n, is_vector) = (Stack::of(a).sizes[0], b.shape().len() == 1);
    let (batch, each) = out.shape().split_at(out.shape().len() - if is_vector { 1 } else { 2 });
    let (stack, columns) = (Stack { batch, sizes: [n, n] }, each.get(1).copied().unwrap_or(1));
    let (results, [r0, r1, r2]) = (stack.results(out, n, columns), Lu::room(n));
    stack.each(context, [n * columns, n * columns, r0, r1, r2], |index, [given, x, room @ ..]| {
        let b = stack.get(b, index);
        let given = load(if is_vector { b.transposed() } else { b }, given);
        Lu::new(stack.get(a, index), room).solve(x, columns, |i, j| given[j * n + i])?;
        results.put(index, x);
        Ok(())
    })
}

pub fn inv(context: Context<'_>, a: &View<'_>, out: &ViewMut<'_>) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = Stack::of(a);
    let (results, [r0, r1, r2]) = (stack.results(out, n, n), Lu::room(n));
    stack.each(context, [n * n, r0, r1, r2], |index, [x, room @ ..]| {
        Lu::new(stack.get(a, index), room).solve(x, n, |i, j| f64::from(i == j))?;
        results.put(index, x);
        Ok(())
    })
}

pub fn det(context: Context<'_>, a: &View<'_>, out: &ViewMut<'_>) -> Result<()> {
    let stack = Stack::of(a);
    let results = stack.results(out, 1, 1);
    stack.each(context, Lu::room(stack.sizes[0]), |index, room| {
        results.put(index, &[Lu::new(stack.get(a, index), room).determinant()]);
        Ok(())
    })
}

pub fn slogdet(
    context: Context<'_>,
    a: &View<'_>,
    sign: &ViewMut<'_>,
    logarithm: &ViewMut<'_>,
) -> Result<()> {
    let stack = Stack::of(a);
    let (signs, logarithms) = (stack.results(sign, 1, 1), stack.results(logarithm, 1, 1));
    stack.each(context, Lu::room(stack.sizes[0]), |index, room| {
        let (sign, logarithm) = Lu::new(stack.get(a, index), room).log_determinant();
        signs.put(index, &[sign]);
        logarithms.put(index, &[logarithm]);
        Ok(())
    })
}

/// Reads only the triangle that it writes.
pub fn cholesky(context: Context<'_>, a: &View<'_>, upper: bool, out: &ViewMut<'_>) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = Stack::of(a);
    let results = stack.results(out, n, n);
    stack.each(context, [n * n, words(factor::cholesky_bytes(n))], |index, [room, scratch]| {
        let a = stack.get(a, index);
        let lower = load(if upper { a.transposed() } else { a }, room);
        if !factor::cholesky(lower, n, scratch) {
            return Err("is not positive definite");
        }
        keep_lower(lower, n);
        let lower = crate::columns::matrix(lower, [n, n]);
        results.at(index).assign(if upper { lower.transposed() } else { lower });
        Ok(())
    })
}
