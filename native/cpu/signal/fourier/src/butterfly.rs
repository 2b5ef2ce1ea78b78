//! Forward transforms of a few elements, with a line in each lane.

#![allow(clippy::needless_range_loop, reason = "constant indices keep the elements in registers")]

use num_complex::Complex;

use crate::float::Float;
use crate::vector::Vector;

/// The lengths that [`butterfly`] takes.
pub const RADICES: [usize; 11] = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16];

/// `roots` are the powers of the forward root of order `R`.
#[inline(always)]
pub fn butterfly<T: Float, V: Vector<T>, const R: usize>(
    x: [V; R],
    roots: &[Complex<T>; R],
) -> [V; R] {
    if const { R == 6 } {
        composite::<T, V, 2, 3, R>(x, roots)
    } else if const { R == 8 } {
        composite::<T, V, 2, 4, R>(x, roots)
    } else if const { R == 9 } {
        composite::<T, V, 3, 3, R>(x, roots)
    } else if const { R == 10 } {
        composite::<T, V, 2, 5, R>(x, roots)
    } else if const { R == 12 } {
        composite::<T, V, 3, 4, R>(x, roots)
    } else if const { R == 16 } {
        composite::<T, V, 4, 4, R>(x, roots)
    } else {
        simple(x, roots)
    }
}

/// With swapped parts, this multiplies by −i.
#[inline(always)]
fn signs<T: Float, V: Vector<T>>() -> V {
    V::splat(T::one(), -T::one())
}

/// Of 2, 4 or an odd number of elements, which divides `R`.
#[inline(always)]
fn simple<T: Float, V: Vector<T>, const N: usize, const R: usize>(
    x: [V; N],
    roots: &[Complex<T>; R],
) -> [V; N] {
    let mut y = x;
    if const { N == 2 } {
        (y[0], y[1]) = (x[0].plus(x[1]), x[0].minus(x[1]));
    } else if const { N == 4 } {
        let (even, odd) = (x[0].plus(x[2]), x[1].plus(x[3]));
        let (straight, turned) = (x[0].minus(x[2]), x[1].minus(x[3]).swapped());
        (y[0], y[2]) = (even.plus(odd), even.minus(odd));
        y[1] = straight.plus_scaled(turned, signs());
        y[3] = straight.minus_scaled(turned, signs());
    } else {
        // Elements k and N − k have conjugate roots, and so have those two results.
        let (mut sums, mut differences) = (x, x);
        for k in 1..N / 2 + 1 {
            (sums[k], differences[k]) = (x[k].plus(x[N - k]), x[k].minus(x[N - k]).swapped());
            y[0] = y[0].plus(sums[k]);
        }
        for bin in 1..N / 2 + 1 {
            let (mut shared, mut opposed) = (x[0], x[0]);
            for k in 1..N / 2 + 1 {
                let power = bin * k % N;
                let Complex { re, im } = roots[power.min(N - power) * (R / N)];
                let sine = V::splat(-im, im);
                shared = shared.plus_scaled(sums[k], V::splat(re, re));
                opposed = match k {
                    1 => differences[k].scaled(sine),
                    _ if power <= N / 2 => opposed.plus_scaled(differences[k], sine),
                    _ => opposed.minus_scaled(differences[k], sine),
                };
            }
            (y[bin], y[N - bin]) = (shared.plus(opposed), shared.minus(opposed));
        }
    }
    y
}

/// Of `R = A × B` elements. If those are coprime, Good's order of the elements needs no twiddles.
#[inline(always)]
fn composite<T: Float, V: Vector<T>, const A: usize, const B: usize, const R: usize>(
    x: [V; R],
    roots: &[Complex<T>; R],
) -> [V; R] {
    let are_coprime = !B.is_multiple_of(A);
    let mut rows = [[x[0]; B]; A];
    for b in 0..B {
        let mut column = [x[0]; A];
        for a in 0..A {
            column[a] = x[(B * a + if are_coprime { A * b } else { b }) % R];
        }
        column = simple(column, roots);
        for a in 0..A {
            rows[a][b] = column[a];
        }
    }
    for a in 0..A {
        for b in 1..if are_coprime || a == 0 { 0 } else { B } {
            rows[a][b] = match 4 * a * b == R {
                true => rows[a][b].swapped().scaled(signs()),
                false => rows[a][b].times_one(&roots[a * b]),
            };
        }
    }
    for a in 0..A {
        rows[a] = simple(rows[a], roots);
    }
    let mut y = x;
    for bin in 0..R {
        y[bin] = rows[bin % A][if are_coprime { bin % B } else { bin / A }];
    }
    y
}
