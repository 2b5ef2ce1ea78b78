//! The steps that all lanes take together. Matrices are stored by rows, and each kernel says for
//! which of them its results can be trusted.

use super::lanes::{LANES, Lanes, Mask, Reals};
use crate::triangular::Triangle;

/// No product or ratio of pivots within this leaves the range.
const LARGE: f64 = 1e36;

/// Sums the sizes of pivots and of their reciprocals.
struct Pivots(Reals);

impl Pivots {
    #[inline(always)]
    fn new() -> Self {
        Self(Reals::splat(0.0))
    }

    #[inline(always)]
    fn invert<L: Lanes>(&mut self, pivot: L) -> L {
        let inverse = pivot.recip();
        self.0 = self.0 + pivot.size() + inverse.size();
        inverse
    }

    #[inline(always)]
    fn are_in_range(self) -> Mask {
        Reals::splat(LARGE).exceeds(self.0)
    }
}

/// Two rows of `width` elements. The first has the lower index.
#[inline(always)]
fn pair<L>(matrix: &mut [L], width: usize, first: usize, second: usize) -> [&mut [L]; 2] {
    let (above, below) = matrix.split_at_mut(second * width);
    [&mut above[first * width..][..width], &mut below[..width]]
}

/// Brings each matrix's pivot into row `step`, from column `first` on, and likewise for the `k`
/// columns of `x`. It gives the rows that they were in.
#[inline(always)]
fn exchange<L: Lanes, X: Lanes>(
    (a, [m, n]): (&mut [L], [usize; 2]),
    (x, k): (&mut [X], usize),
    step: usize,
    first: usize,
) -> Reals {
    #[inline(always)]
    fn swap<L: Lanes>([top, low]: [&mut [L]; 2], first: usize, mask: Mask) {
        for (top, low) in top[first..].iter_mut().zip(&mut low[first..]) {
            (*top, *low) = (top.or(mask, *low), low.or(mask, *top));
        }
    }
    let (mut most, mut rows) = (a[step * n + step].size(), Reals::splat(step as f64));
    for row in step + 1..m {
        let size = a[row * n + step].size();
        let wins = size.exceeds(most);
        (most, rows) = (most.or(wins, size), rows.or(wins, Reals::splat(row as f64)));
    }
    for row in step + 1..m {
        let mask = rows.equals(Reals::splat(row as f64));
        swap(pair(a, n, step, row), first, mask);
        swap(pair(x, k, step, row), 0, mask);
    }
    rows
}

/// Takes `weight` times one row from another, from column `first` on.
#[inline(always)]
fn subtract<L: Lanes>(from: &mut [L], weight: L, other: &[L], first: usize) {
    for (own, &other) in from[first..].iter_mut().zip(&other[first..]) {
        *own = *own - weight * other;
    }
}

/// Solves for one row of `x`, from those that the triangle puts before it.
#[inline(always)]
fn find_row<L: Lanes>(
    weights: &[L],
    inverse: Option<L>,
    x: &mut [L],
    k: usize,
    row: usize,
    upper: bool,
) {
    for known in if upper { row + 1..weights.len() } else { 0..row } {
        let [top, low] = pair(x, k, row.min(known), row.max(known));
        let (own, other) = if upper { (top, low) } else { (low, top) };
        subtract(own, weights[known], other, 0);
    }
    if let Some(inverse) = inverse {
        for own in &mut x[row * k..][..k] {
            *own = *own * inverse;
        }
    }
}

vectorized! {
    /// Replaces the `k` columns of `x` with the solutions, and gives the determinants.
    pub fn eliminate<L: Lanes>(_simd, a: &'a mut [L], x: &'a mut [L], n: usize, k: usize) -> (L, Mask) {
        let (mut products, mut pivots) = (L::splat(1.0), Pivots::new());
        for step in 0..n {
            let stays = exchange((a, [n, n]), (x, k), step, step).equals(Reals::splat(step as f64));
            let (pivot, signs) = (a[step * n + step], Reals::splat(-1.0).or(stays, Reals::splat(1.0)));
            let inverse = pivots.invert(pivot);
            (products, a[step * n + step]) = (products * pivot.scaled(signs), inverse);
            for row in step + 1..n {
                let weight = a[row * n + step] * inverse;
                let [top, low] = pair(a, n, step, row);
                subtract(low, weight, top, step + 1);
                let [top, low] = pair(x, k, step, row);
                subtract(low, weight, top, 0);
            }
        }
        for row in (0..if k == 0 { 0 } else { n }).rev() {
            find_row(&a[row * n..][..n], Some(a[row * n + row]), x, k, row, true);
        }
        (products, pivots.are_in_range())
    }
}

vectorized! {
    /// Replaces each matrix with its factors L and U, and moves the elements of `order` as its rows.
    pub fn lu<L: Lanes>(_simd, a: &'a mut [L], sizes: [usize; 2], order: &'a mut [Reals]) -> Mask {
        let ([m, n], mut pivots) = (sizes, Pivots::new());
        for step in 0..m.min(n) {
            exchange((a, sizes), (order, 1), step, 0);
            let inverse = pivots.invert(a[step * n + step]);
            for row in step + 1..m {
                let [top, low] = pair(a, n, step, row);
                let weight = low[step] * inverse;
                low[step] = weight;
                subtract(low, weight, top, step + 1);
            }
        }
        pivots.are_in_range()
    }
}

vectorized! {
    /// Replaces the `k` columns of `x` with the solutions.
    pub fn substitute<L: Lanes>(_simd, a: &'a [L], triangle: Triangle, x: &'a mut [L], n: usize, k: usize) -> Mask {
        let mut pivots = Pivots::new();
        for step in 0..n {
            let row = if triangle.is_upper() { n - 1 - step } else { step };
            let inverse = if triangle.is_unit() { None } else { Some(pivots.invert(a[row * n + row])) };
            find_row(&a[row * n..][..n], inverse, x, k, row, triangle.is_upper());
        }
        pivots.are_in_range()
    }
}

vectorized! {
    /// Replaces each matrix with its lower factor, for these strides of rows and columns.
    pub fn cholesky<L: Lanes>(_simd, a: &'a mut [L], n: usize, strides: [usize; 2]) -> Mask {
        let (at, mut pivots) = (|row: usize, column: usize| row * strides[0] + column * strides[1], Pivots::new());
        for step in 0..n {
            let mut inverse = Reals([0.0; LANES]);
            for row in step..n {
                let mut sum = a[at(row, step)];
                for earlier in 0..step {
                    sum = sum - a[at(row, earlier)] * a[at(step, earlier)].conj();
                }
                a[at(step, row)] = L::splat(0.0);
                a[at(row, step)] = if row == step {
                    let root = sum.re().sqrt();
                    inverse = pivots.invert(root);
                    L::of(root)
                } else {
                    sum.scaled(inverse)
                };
            }
        }
        Reals::splat(f64::INFINITY).exceeds(pivots.0)
    }
}
