//! Reflects a matrix to bidiagonal or tridiagonal form.
//!
//! Both are bound by memory, so each step reads the matrix once: the pass that multiplies it by a
//! new reflection also applies the one before. The matrix is padded with zeros to whole vectors and
//! whole groups of columns. A pass may take in finished rows and columns, which have zero weights.

use tandem_factor::{BlockMut, ReborrowMut, block};
use tandem_gemm::{Matrix, Target, carve};
use tandem_simd::dispatch;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::householder::{Reflection, reflect};
use crate::vectors::{LANES, SAFE_SQUARE, add_multiple, column_mut, dot, scale};

/// Columns that share the loads of a pass.
const GROUP: usize = 4;

/// A matrix by columns, with zeros below it and beside it.
pub struct Padded<'a> {
    pub elements: &'a mut [f64],
    sizes: [usize; 2],
    stride: usize,
}

impl<'a> Padded<'a> {
    fn padded_sizes([m, n]: [usize; 2]) -> [usize; 2] {
        let stride = m.max(1).next_multiple_of(LANES);
        // Columns that lie a multiple of 2 KiB apart compete for the same cache sets.
        [
            if stride.is_multiple_of(256) { stride + LANES } else { stride },
            n.next_multiple_of(GROUP),
        ]
    }

    /// Its elements, and the scratch space of a reduction.
    pub fn room(sizes: [usize; 2]) -> [usize; 2] {
        let [stride, columns] = Self::padded_sizes(sizes);
        [stride.saturating_mul(columns), stride.saturating_mul(6)]
    }

    /// It has at least as many rows as columns.
    pub fn zeros(room: &'a mut [f64], sizes: [usize; 2]) -> Self {
        let [stride, columns] = Self::padded_sizes(sizes);
        let elements = &mut room[..stride * columns];
        elements.fill(0.0);
        Self { elements, sizes, stride }
    }

    pub fn assign(&mut self, source: Matrix<'_>) {
        let [m, n] = self.sizes;
        Target::dense(self.elements, n, self.stride).block(0..n, 0..m).assign(source.transposed());
    }

    pub fn block(&mut self) -> BlockMut<'_> {
        block(self.elements, self.stride, self.sizes[1]).subrows_mut(0, self.sizes[0])
    }

    #[inline(always)]
    fn column(&mut self, index: usize) -> &mut [f64] {
        &mut self.elements[index * self.stride..][..self.stride]
    }

    /// A group of columns, from a row that starts a vector.
    #[inline(always)]
    fn group<S: Simd>(&mut self, top: usize, first: usize) -> [&mut [S::f64s]; GROUP] {
        let group = &mut self.elements[first * self.stride..];
        let [a, b, c, d] = carve(group, [self.stride; GROUP]);
        let rows = top..self.sizes[0].next_multiple_of(LANES);
        [
            lanes_mut::<S>(&mut a[rows.clone()]),
            lanes_mut::<S>(&mut b[rows.clone()]),
            lanes_mut::<S>(&mut c[rows.clone()]),
            lanes_mut::<S>(&mut d[rows]),
        ]
    }

    /// Zeroed vectors that are as long as a column.
    fn vectors<'b, const N: usize>(&self, scratch: &'b mut [f64]) -> [&'b mut [f64]; N] {
        scratch[..N * self.stride].fill(0.0);
        carve(scratch, [self.stride; N])
    }

    /// Finds the diagonal `d` and superdiagonal `e` of `Qᵀ × self × P`. The matrix is left with the
    /// vectors of Q, and `right` gets those of P without their first row.
    pub fn bidiagonalize(
        &mut self,
        [d, e]: [&mut [f64]; 2],
        right: Option<BlockMut<'_>>,
        scratch: &mut [f64],
    ) {
        dispatch(Bidiagonalize { a: self, d, e, right, scratch });
    }

    /// Finds the diagonal `d` and subdiagonal `e` of `Qᵀ × self × Q`, for the symmetric matrix that
    /// has this lower triangle. It is left with the vectors of Q below its first row.
    pub fn tridiagonalize(&mut self, [d, e]: [&mut [f64]; 2], scratch: &mut [f64]) {
        // The squares on the diagonal, one vector high, are kept whole.
        for j in 0..self.sizes[1] {
            for i in j / LANES * LANES..j {
                self.elements[j * self.stride + i] = self.elements[i * self.stride + j];
            }
        }
        dispatch(Tridiagonalize { a: self, d, e, scratch });
    }
}

#[inline(always)]
fn lanes<S: Simd>(elements: &[f64]) -> &[S::f64s] {
    S::as_simd_f64s(elements).0
}

#[inline(always)]
fn lanes_mut<S: Simd>(elements: &mut [f64]) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(elements).0
}

/// The weights of a group of columns times `sign`, each in all lanes.
#[inline(always)]
fn weights<S: Simd>(simd: S, sign: f64, all: &[f64], first: usize) -> [S::f64s; GROUP] {
    let mut weights = [simd.splat_f64s(0.0); GROUP];
    for (weight, value) in weights.iter_mut().zip(&all[first..first + GROUP]) {
        *weight = simd.splat_f64s(sign * value);
    }
    weights
}

struct Bidiagonalize<'a, 'b, 'c> {
    a: &'a mut Padded<'b>,
    d: &'a mut [f64],
    e: &'a mut [f64],
    right: Option<BlockMut<'c>>,
    scratch: &'a mut [f64],
}

impl WithSimd for Bidiagonalize<'_, '_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { a, d, e, mut right, scratch } = self;
        let [m, n] = a.sizes;
        // `u × yᵀ + z × wᵀ` has yet to be taken from the matrix. `v` follows `u`, and `x` follows `z`.
        let [mut u, mut v, y, mut z, mut x, w] = a.vectors(scratch);
        for k in 0..n {
            let column = &mut a.column(k)[..m];
            add_multiple(&mut column[k..], -std::mem::take(&mut y[k]), &u[k..]);
            add_multiple(&mut column[k..], -std::mem::take(&mut w[k]), &z[k..]);
            column[..k].fill(0.0);
            let Reflection { head, half } = reflect(&mut column[k..]);
            d[k] = head;
            if k + 1 == n {
                break;
            }
            v[..m].copy_from_slice(column);
            x.fill(0.0);

            let (top, lead, share) = (k / LANES * LANES, v[k], half.recip());
            for first in ((k + 1) / GROUP * GROUP..n).step_by(GROUP) {
                let (ys, ws) = (weights(simd, -1.0, y, first), weights(simd, -1.0, w, first));
                let [c0, c1, c2, c3] = a.group::<S>(top, first);
                let mut sums = [simd.splat_f64s(0.0); GROUP];
                let shared = lanes::<S>(&u[top..]).iter().zip(lanes::<S>(&z[top..]));
                let shared = shared.zip(lanes::<S>(&v[top..]));
                for (((u, z), v), (((c0, c1), c2), c3)) in
                    shared.zip(c0.iter_mut().zip(c1).zip(c2).zip(c3))
                {
                    for (j, c) in [c0, c1, c2, c3].into_iter().enumerate() {
                        *c = simd.mul_add_e_f64s(*z, ws[j], simd.mul_add_e_f64s(*u, ys[j], *c));
                        sums[j] = simd.mul_add_e_f64s(*c, *v, sums[j]);
                    }
                }
                // `w` becomes the reflected row, and `x` the product of the matrix with it.
                for (j, sum) in (first..).zip(sums) {
                    if j > k {
                        y[j] = simd.reduce_sum_f64s(sum) * share;
                        w[j] = a.column(j)[k] - lead * y[j];
                    }
                }
                let (ws, [c0, c1, c2, c3]) =
                    (weights(simd, 1.0, w, first), a.group::<S>(top, first));
                let rows = c0.iter().zip(&*c1).zip(&*c2).zip(&*c3);
                for (x, (((c0, c1), c2), c3)) in lanes_mut::<S>(&mut x[top..]).iter_mut().zip(rows)
                {
                    for (c, weight) in [c0, c1, c2, c3].into_iter().zip(ws) {
                        *x = simd.mul_add_e_f64s(*c, weight, *x);
                    }
                }
            }

            let (rows, row) = (k + 1..m, &mut w[k + 1..n]);
            let (given, Reflection { head, half }) = (row[0], reflect(row));
            e[k] = head;
            x[..=k].fill(0.0);
            let product = &mut x[rows.clone()];
            if row[0] != 0.0 && head * head > SAFE_SQUARE {
                // The vector is the row less its reflection, divided by the first element of that.
                add_multiple(product, -head, &a.column(k + 1)[rows.clone()]);
                scale(product, (given - head).recip());
            } else {
                product.fill(0.0);
                for (j, &weight) in (k + 1..).zip(&*row).filter(|(_, weight)| **weight != 0.0) {
                    add_multiple(product, weight, &a.column(j)[rows.clone()]);
                }
            }
            add_multiple(product, -dot(&y[k + 1..n], row), &v[rows]);
            scale(product, half.recip());
            if let Some(right) = &mut right {
                column_mut(right.rb_mut(), k).copy_from_slice(&w[1..n]);
            }
            (u, v, z, x) = (v, u, x, z);
        }
    }
}

struct Tridiagonalize<'a, 'b> {
    a: &'a mut Padded<'b>,
    d: &'a mut [f64],
    e: &'a mut [f64],
    scratch: &'a mut [f64],
}

impl WithSimd for Tridiagonalize<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { a, d, e, scratch } = self;
        let n = a.sizes[0];
        // `u × wᵀ + w × uᵀ` has yet to be taken from the matrix. `v` follows `u`, and `x` follows `w`.
        let [mut u, mut v, mut w, mut x] = a.vectors(scratch);
        for k in 0..n {
            let column = &mut a.column(k)[..n];
            add_multiple(&mut column[k..], -w[k], &u[k..]);
            add_multiple(&mut column[k..], -u[k], &w[k..]);
            (d[k], u[k], w[k]) = (column[k], 0.0, 0.0);
            if k + 1 == n {
                break;
            }
            column[..=k].fill(0.0);
            let Reflection { head, half } = reflect(&mut column[k + 1..]);
            e[k] = head;
            v[..n].copy_from_slice(column);
            x.fill(0.0);

            for first in ((k + 1) / GROUP * GROUP..n).step_by(GROUP) {
                let (us, ws) = (weights(simd, -1.0, u, first), weights(simd, -1.0, w, first));
                let (vs, top) = (weights(simd, 1.0, v, first), first / LANES * LANES);
                let [c0, c1, c2, c3] = a.group::<S>(top, first);
                let mut sums = [simd.splat_f64s(0.0); GROUP];
                let shared = lanes::<S>(&u[top..]).iter().zip(lanes::<S>(&w[top..]));
                let shared = shared.zip(lanes::<S>(&v[top..])).zip(lanes_mut::<S>(&mut x[top..]));
                let mut rows = shared.zip(c0.iter_mut().zip(c1).zip(c2).zip(c3));
                for ((((u, w), v), _), (((c0, c1), c2), c3)) in
                    rows.by_ref().take(LANES / S::F64_LANES)
                {
                    // Without fused rounding, the square on the diagonal stays symmetric.
                    for (j, c) in [c0, c1, c2, c3].into_iter().enumerate() {
                        let both =
                            simd.add_f64s(simd.mul_f64s(*u, ws[j]), simd.mul_f64s(*w, us[j]));
                        *c = simd.add_f64s(*c, both);
                        sums[j] = simd.mul_add_e_f64s(*c, *v, sums[j]);
                    }
                }
                for ((((u, w), v), x), (((c0, c1), c2), c3)) in rows {
                    for (j, c) in [c0, c1, c2, c3].into_iter().enumerate() {
                        *c = simd.mul_add_e_f64s(*w, us[j], simd.mul_add_e_f64s(*u, ws[j], *c));
                        sums[j] = simd.mul_add_e_f64s(*c, *v, sums[j]);
                        *x = simd.mul_add_e_f64s(*c, vs[j], *x);
                    }
                }
                for (x, sum) in x[first..].iter_mut().zip(sums) {
                    *x += simd.reduce_sum_f64s(sum);
                }
            }

            x[..=k].fill(0.0);
            let (product, vector) = (&mut x[k + 1..n], &v[k + 1..n]);
            scale(product, half.recip());
            add_multiple(product, -dot(product, vector) / (2.0 * half), vector);
            (u, v, w, x) = (v, u, x, w);
        }
    }
}
