//! Reflects a matrix to bidiagonal or tridiagonal form.
//!
//! Both are bound by memory, so each step reads the matrix once: the pass that multiplies it by a
//! new reflection also applies the one before. The matrix is padded with zeros to whole vectors and
//! whole groups of columns. A pass may take in finished rows and columns, which have zero weights.

use std::ops::Range;

use tandem_gemm::carve;
use tandem_simd::pulp::Simd;

use crate::block::{Block, BlockMut};
use crate::columns::Columns;
use crate::field::{Field, lanes, vectors, vectors_mut};
use crate::householder::{Reflection, reflect};
use crate::parallel::{each_column, in_rows, work};
use crate::vectors::{combine, dot};

/// Columns that share the loads of a pass.
const GROUP: usize = 4;
const MOST_SHARES: usize = 32;

/// A matrix that is not wide, with zeros below it and beside it.
pub struct Padded<'a, T> {
    pub columns: Columns<'a, T>,
    sizes: [usize; 2],
}

impl<'a, T: Field> Padded<'a, T> {
    fn padded_sizes([m, n]: [usize; 2]) -> [usize; 2] {
        [m.max(1).next_multiple_of(T::LINE), n.next_multiple_of(GROUP)]
    }

    /// Its elements, and the scratch space of a reduction.
    pub fn room(sizes @ [m, n]: [usize; 2]) -> [usize; 2] {
        let padded @ [rows, _] = Self::padded_sizes(sizes);
        [Columns::<T>::room(padded), rows.saturating_mul(6 + Share::count::<T>(m, n))]
    }

    /// Only the padding has values.
    pub fn new(room: &'a mut [T], sizes @ [m, n]: [usize; 2]) -> Self {
        let mut columns = Columns::new(room, Self::padded_sizes(sizes));
        let [mut own, mut beside] = columns.block().split_columns(n);
        own.part(m.., ..).fill(T::ZERO);
        beside.fill(T::ZERO);
        Self { columns, sizes }
    }

    pub fn block(&mut self) -> BlockMut<'_, T> {
        self.columns.block().into_part(..self.sizes[0], ..self.sizes[1])
    }

    pub fn into_block(self) -> Block<'a, T> {
        self.columns.into_block().into_read().part(..self.sizes[0], ..self.sizes[1])
    }

    /// Finds the diagonal `d` and superdiagonal `e` of `Qᴴ × self × P`. The matrix is left with the
    /// vectors of Q, and `right` gets those of P without their first row.
    pub fn bidiagonalize(
        &mut self,
        [d, e]: [&mut [f64]; 2],
        mut right: Option<BlockMut<'_, T>>,
        scratch: &mut [T],
    ) {
        let ([m, n], mut a) = (self.sizes, self.columns.block());
        // `u × yᴴ + z × wᴴ` has yet to be taken from the matrix. `v` follows `u`, and `x` follows `z`.
        let ([mut u, mut v, y, mut z, mut x, w], mut shares) = zeros(scratch, a.sizes()[0]);
        for k in 0..n {
            let column = &mut a.column(k)[..m];
            add_multiple(&mut column[k..], -std::mem::take(&mut y[k]).conj().wide(), &u[k..]);
            add_multiple(&mut column[k..], -std::mem::take(&mut w[k]).conj().wide(), &z[k..]);
            column[..k].fill(T::ZERO);
            let Reflection { head, half } = reflect(&mut column[k..]);
            d[k] = head;
            if k + 1 == n {
                break;
            }
            v[..m].copy_from_slice(column);

            let rows = [BlockMut::of_column(y), BlockMut::of_column(w)];
            let (columns, count) = ([&*u, &*z, &*v], Share::count::<T>(m - k, n - k));
            sum_of_shares(x, k, count, &mut shares, &|share, x| {
                bidiagonal_pass(&a, [m, n], k, share, columns, &rows, half.recip().to(), x);
            });

            let (rows, row) = (k + 1..m, &mut w[k + 1..n]);
            let (given, Reflection { head, half }) = (row[0].re(), reflect(row));
            e[k] = head;
            x[..=k].fill(T::ZERO);
            let product = &mut x[rows.clone()];
            let mut share = 1.0;
            if row[0] != T::ZERO && head * head > T::SAFE_SQUARE {
                // The vector is the row less its reflection, divided by the first element of that.
                add_multiple(product, Field::of(-head), &a.column(k + 1)[rows.clone()]);
                share = (given - head).recip();
            } else {
                product.fill(T::ZERO);
                for (j, &weight) in (k + 1..).zip(&*row).filter(|(_, weight)| **weight != T::ZERO) {
                    add_multiple(product, weight.wide(), &a.column(j)[rows.clone()]);
                }
            }
            let inverse = half.recip();
            mix(product, inverse.scaled(share), -dot(&y[k + 1..n], row) * inverse, &v[rows]);
            if let Some(right) = &mut right {
                right.column(k).copy_from_slice(&w[1..n]);
            }
            (u, v, z, x) = (v, u, x, z);
        }
    }

    /// Finds the diagonal `d` and subdiagonal `e` of `Qᴴ × self × Q`, for the Hermitian matrix that
    /// has this lower triangle. It is left with the vectors of Q below its first row.
    pub fn tridiagonalize(&mut self, [d, e]: [&mut [f64]; 2], scratch: &mut [T]) {
        let ([n, _], mut a) = (self.sizes, self.columns.block());
        // The squares on the diagonal, one vector high, are kept whole.
        for j in 0..n {
            for i in j - j % T::LINE..j {
                a[(i, j)] = a[(j, i)].conj();
            }
        }
        // `u × wᴴ + w × uᴴ` has yet to be taken from the matrix. `v` follows `u`, and `x` follows `w`.
        let ([mut u, mut v, mut w, mut x], mut shares) = zeros(scratch, a.sizes()[0]);
        for k in 0..n {
            let column = &mut a.column(k)[..n];
            add_multiple(&mut column[k..], -w[k].conj().wide(), &u[k..]);
            add_multiple(&mut column[k..], -u[k].conj().wide(), &w[k..]);
            (d[k], u[k], w[k]) = (column[k].re(), T::ZERO, T::ZERO);
            if k + 1 == n {
                break;
            }
            column[..=k].fill(T::ZERO);
            let Reflection { head, half } = reflect(&mut column[k + 1..]);
            e[k] = head;
            v[..n].copy_from_slice(column);

            let (columns, count) = ([&*u, &*w, &*v], Share::count::<T>((n - k) / 2, n - k));
            sum_of_shares(x, k, count, &mut shares, &|share, x| {
                tridiagonal_pass(&a, n, k, share, columns, x);
            });

            x[..=k].fill(T::ZERO);
            let (product, vector) = (&mut x[k + 1..n], &v[k + 1..n]);
            let along = -dot(product, vector).re() / (2.0 * half.square());
            mix(product, half.recip(), Field::of(along), vector);
            (u, v, w, x) = (v, u, x, w);
        }
    }
}

/// Zeroed vectors of so many rows, and as many more of any value as there is room for.
fn zeros<T: Field, const N: usize>(
    scratch: &mut [T],
    rows: usize,
) -> ([&mut [T]; N], BlockMut<'_, T>) {
    let (own, rest) = scratch.split_at_mut(N * rows);
    own.fill(T::ZERO);
    (carve(own, [rows; N]), BlockMut::dense(rest, rows, rest.len() / rows))
}

fn add_multiple<T: Field>(y: &mut [T], factor: T::Wide, x: &[T]) {
    mix(y, Field::ONE, factor, x);
}

vectorized! {
    /// `y = own × y + factor × x`.
    fn mix<T: Field>(simd, y: &'a mut [T], own: T::Wide, factor: T::Wide, x: &'a [T]) {
        combine(simd, y, own.to(), Block::of_column(&x[..y.len()]), &[factor.to()]);
    }
}

/// The columns of a pass that one task takes. They stay the same from step to step, and so stay in
/// one core's cache.
#[derive(Clone, Copy)]
struct Share {
    index: usize,
    count: usize,
}

impl Share {
    /// How many a pass over so many rows and columns has. It fixes the order of sums, so it does not
    /// depend on the threads.
    fn count<T: Field>(rows: usize, columns: usize) -> usize {
        let worthwhile = (work([rows, columns, size_of::<T>()]) >> 16).min(columns / 48);
        if worthwhile < 2 { 1 } else { MOST_SHARES.min(1 << worthwhile.ilog2()) }
    }

    /// The first column of each of its groups among `columns`.
    #[inline(always)]
    fn groups(self, columns: Range<usize>) -> impl Iterator<Item = usize> {
        // Runs of columns are dealt out forth and back, which evens out a triangle.
        const RUN: usize = 16;
        let (last, start) = (2 * self.count - 1, columns.start - columns.start % GROUP);
        (start..columns.end)
            .step_by(GROUP)
            .filter(move |first| [self.index, last - self.index].contains(&((first / RUN) & last)))
    }
}

/// Sets `x`, from row `k` on, to the sum of what `pass` adds to it for each of `count` shares.
fn sum_of_shares<T: Field>(
    x: &mut [T],
    k: usize,
    count: usize,
    room: &mut BlockMut<'_, T>,
    pass: &(dyn Fn(Share, &mut [T]) + Sync),
) {
    vectorized! {
        fn sum<T: Field>(simd, total: &'a mut [T], parts: Block<'a, T>) {
            combine(simd, total, T::ZERO, parts, &[T::ONE; MOST_SHARES][..parts.sizes()[1]]);
        }
    }
    let top = k - k % T::LINE;
    tandem_copy::pool::cancel::progress(x.len().saturating_mul(x.len()));
    let run = |index, x: &mut [T]| {
        x[top..].fill(T::ZERO);
        pass(Share { index, count }, x);
    };
    if count == 1 {
        return run(0, x);
    }
    each_column(room.part(.., ..count), &run);
    let parts = room.read().part(top.., ..count);
    // They lie in other cores' caches.
    in_rows(
        BlockMut::of_column(&mut x[top..]),
        work([parts.sizes()[0], count, 64]),
        |rows, total| {
            sum(total.into_column(0), parts.part(rows, ..));
        },
    );
}

/// The weights of a group of columns, each in all lanes. Those that are `taken` away are negated
/// conjugates.
#[inline(always)]
fn weights<T: Field, S: Simd>(simd: S, taken: bool, own: &[T]) -> [T::Vector<S>; GROUP] {
    let mut weights = [T::splat(simd, T::ZERO); GROUP];
    for (weight, &value) in weights.iter_mut().zip(&own[..GROUP]) {
        *weight = T::splat(simd, if taken { -value.conj() } else { value });
    }
    weights
}

/// The columns of a group, whose rows are whole vectors.
#[inline(always)]
fn group<'a, T: Field, S: Simd>(simd: S, a: BlockMut<'a, T>) -> [&'a mut [T::Vector<S>]; GROUP] {
    let [left, right] = a.split_columns(2);
    let ([a, b], [c, d]) = (left.split_columns(1), right.split_columns(1));
    [
        vectors_mut(simd, a.into_column(0)),
        vectors_mut(simd, b.into_column(0)),
        vectors_mut(simd, c.into_column(0)),
        vectors_mut(simd, d.into_column(0)),
    ]
}

vectorized! {
    /// `columns` are `u`, `z` and `v`, and `rows` are `y` and `w`.
    #[allow(clippy::too_many_arguments)]
    fn bidiagonal_pass<T: Field>(
        simd, a: &'a BlockMut<'a, T>, sizes: [usize; 2], k: usize, share: Share, columns: [&'a [T]; 3],
        rows: &'a [BlockMut<'a, T>; 2], inverse_half: T, x: &'a mut [T],
    ) {
        let ([m, n], [u, z, v], lanes) = (sizes, columns, lanes::<T, S>());
        let (span, lead) = (k - k % lanes..m.next_multiple_of(lanes), v[k]);
        let (u, z) = (vectors(simd, &u[span.clone()]), vectors(simd, &z[span.clone()]));
        let (v, x) = (vectors(simd, &v[span.clone()]), vectors_mut(simd, &mut x[span.clone()]));
        for first in share.groups(k + 1..n) {
            let own = first..first + GROUP;
            // SAFETY: only this share has these columns, and their elements of the rows.
            let (mut a, y, w) = unsafe {
                let (y, w) = (rows[0].shared_part(own.clone(), ..), rows[1].shared_part(own.clone(), ..));
                (a.shared_part(span.clone(), own), y.into_column(0), w.into_column(0))
            };
            let (ys, ws) = (weights(simd, true, y), weights(simd, true, w));
            let [c0, c1, c2, c3] = group(simd, a.all());
            let mut sums = [T::splat(simd, T::ZERO); GROUP];
            let shared = u.iter().zip(z).zip(v);
            for (((u, z), v), (((c0, c1), c2), c3)) in shared.zip(c0.iter_mut().zip(c1).zip(c2).zip(c3)) {
                let (u, z, v) = (*u, *z, *v);
                for (j, c) in [c0, c1, c2, c3].into_iter().enumerate() {
                    *c = T::mul_add(simd, z, ws[j], T::mul_add(simd, u, ys[j], *c));
                    sums[j] = T::conj_mul_add(simd, *c, v, sums[j]);
                }
            }
            // `w` becomes the conjugate of the reflected row, and `x` the product of the matrix with it.
            for (j, sum) in sums.into_iter().enumerate() {
                if first + j > k {
                    y[j] = T::total(simd, sum) * inverse_half;
                    w[j] = a[(k % lanes, j)].conj() - lead.conj() * y[j];
                }
            }
            let (ws, [c0, c1, c2, c3]) = (weights(simd, false, w), group(simd, a));
            for (x, (((c0, c1), c2), c3)) in x.iter_mut().zip(c0.iter().zip(&*c1).zip(&*c2).zip(&*c3)) {
                let mut sum = *x;
                for (c, weight) in [c0, c1, c2, c3].into_iter().zip(ws) {
                    sum = T::mul_add(simd, *c, weight, sum);
                }
                *x = sum;
            }
        }
    }
}

vectorized! {
    /// `columns` are `u`, `w` and `v`.
    fn tridiagonal_pass<T: Field>(
        simd, a: &'a BlockMut<'a, T>, n: usize, k: usize, share: Share, columns: [&'a [T]; 3], x: &'a mut [T],
    ) {
        let ([u, w, v], side) = (columns, lanes::<T, S>().max(GROUP));
        for first in share.groups(k + 1..n) {
            let (us, ws) = (weights(simd, true, &u[first..]), weights(simd, true, &w[first..]));
            let (vs, span) = (weights(simd, false, &v[first..]), first - first % side..n.next_multiple_of(side));
            // SAFETY: only this share has these columns.
            let [c0, c1, c2, c3] = group(simd, unsafe { a.shared_part(span.clone(), first..first + GROUP) });
            let mut sums = [T::splat(simd, T::ZERO); GROUP];
            let shared = vectors(simd, &u[span.clone()]).iter().zip(vectors(simd, &w[span.clone()]));
            let shared = shared.zip(vectors(simd, &v[span.clone()])).zip(vectors_mut(simd, &mut x[span]));
            let mut rows = shared.zip(c0.iter_mut().zip(c1).zip(c2).zip(c3));
            for ((((u, w), v), _), (((c0, c1), c2), c3)) in rows.by_ref().take(side / lanes::<T, S>()) {
                // Without fused rounding, the square on the diagonal stays Hermitian.
                for (j, c) in [c0, c1, c2, c3].into_iter().enumerate() {
                    let both = T::sum(simd, T::product(simd, *u, ws[j]), T::product(simd, *w, us[j]));
                    *c = T::sum(simd, *c, both);
                    sums[j] = T::conj_mul_add(simd, *c, *v, sums[j]);
                }
            }
            for ((((u, w), v), x), (((c0, c1), c2), c3)) in rows {
                let (u, w, v, mut sum) = (*u, *w, *v, *x);
                for (j, c) in [c0, c1, c2, c3].into_iter().enumerate() {
                    *c = T::mul_add(simd, w, us[j], T::mul_add(simd, u, ws[j], *c));
                    sums[j] = T::conj_mul_add(simd, *c, v, sums[j]);
                    sum = T::mul_add(simd, *c, vs[j], sum);
                }
                *x = sum;
            }
            for (x, sum) in x[first..].iter_mut().zip(sums) {
                *x = *x + T::total(simd, sum);
            }
        }
    }
}
