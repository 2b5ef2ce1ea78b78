//! Divide and conquer for the vectors of bidiagonal and tridiagonal matrices, after Gu and Eisenstat.
//!
//! The arguments are those of [`crate::iteration`], but the vectors must start as the identity.

use tandem_factor::{self as factor, BlockMut, Reborrow, ReborrowMut, block};
use tandem_gemm::carve;

use crate::iteration;
use crate::secular::{Secular, Values};
use crate::stack::Fault;
use crate::vectors::{
    NEGLIGIBLE, Rotation, column, column_mut, column_pair, dot, largest, power_of_two, scale,
    vectorized,
};

/// Up to this many values, QR iteration is as quick.
const LEAF: usize = 25;
/// Beside a largest element between 1 and 4, a merge neglects elements up to this.
const TOLERANCE: f64 = 4.0 * f64::EPSILON;

/// Which rows of a vector are not zero, as bits. Products skip the others.
const TOP: usize = 1;
const BOTTOM: usize = 2;
/// The vector needs no product, because it is final.
const DEFLATED: usize = 0;

/// The scratch space for `n` values.
pub fn room(n: usize) -> usize {
    if n <= LEAF { 0 } else { n.saturating_mul(2 * n + 11) }
}

/// For a symmetric tridiagonal matrix.
pub fn eigenvectors(
    [d, e]: [&mut [f64]; 2],
    mut v: BlockMut<'_>,
    scratch: &mut [f64],
) -> Result<(), Fault> {
    let (n, at) = (d.len(), d.len() / 2);
    if n <= LEAF {
        return iteration::eigenvalues([d, e], &mut [v]);
    }
    // The matrix is two blocks and a term of rank one.
    let joint = e[at - 1];
    d[at - 1] -= joint.abs();
    d[at] -= joint.abs();
    eigenvectors([&mut d[..at], e], v.rb_mut().get_mut(..at, ..at), scratch)?;
    eigenvectors([&mut d[at..], &mut e[at..]], v.rb_mut().get_mut(at.., at..), scratch)?;

    let (z, scratch) = scratch.split_at_mut(n);
    let unit = power_of_two(largest(d).max(2.0 * joint.abs()));
    let weight = (joint.abs() / unit).sqrt();
    for (j, z) in z.iter_mut().enumerate() {
        *z = weight * if j < at { v[(at - 1, j)] } else { v[(at, j)] * joint.signum() };
    }
    let merge = Merge { kind: Values::Eigen, d, z, sides: &mut [v], at };
    merge.run(unit, scratch);
    Ok(())
}

/// For an upper bidiagonal matrix. If `v` is larger than `u`, the matrix has one more column than
/// rows, and the last column of `v` becomes its null vector.
pub fn singular_vectors(
    [d, e]: [&mut [f64]; 2],
    [mut u, mut v]: [BlockMut<'_>; 2],
    scratch: &mut [f64],
) -> Result<(), Fault> {
    let (n, is_wide) = (d.len(), v.ncols() > d.len());
    if n <= LEAF {
        if is_wide {
            // Rotations chase the last column up and out of the matrix.
            let mut bulge = e[n - 1];
            for i in (0..n).rev() {
                let rotation;
                (rotation, d[i]) = Rotation::onto_first(d[i], bulge);
                rotation.turn_columns(&mut v, i, n);
                if i > 0 {
                    (e[i - 1], bulge) = rotation.of(e[i - 1], 0.0);
                }
            }
        }
        return iteration::singular_values([d, e], &mut [u.rb_mut(), v.rb_mut()]);
    }
    // Without its middle row, the matrix is two blocks.
    let (middle, at) = (n / 2, n / 2 + 1);
    let row = [std::mem::take(&mut d[middle]), e[middle]];
    let top = [u.rb_mut().get_mut(..middle, ..middle), v.rb_mut().get_mut(..at, ..at)];
    singular_vectors([&mut d[..middle], e], top, scratch)?;
    let bottom = [u.rb_mut().get_mut(at.., at..), v.rb_mut().get_mut(at.., at..)];
    singular_vectors([&mut d[at..], &mut e[at..]], bottom, scratch)?;

    let (z, scratch) = scratch.split_at_mut(n);
    let unit = power_of_two(largest(d).max(largest(&row)));
    let row = row.map(|element| element / unit);
    for (j, z) in z.iter_mut().enumerate() {
        *z = if j < at { row[0] * v[(middle, j)] } else { row[1] * v[(at, j)] };
    }
    if is_wide {
        // Of the null vectors of the two blocks, one mixture is still a null vector.
        let rotation;
        (rotation, z[middle]) = Rotation::onto_first(z[middle], row[1] * v[(at, n)]);
        rotation.turn_columns(&mut v, middle, n);
    }
    let sides = &mut [u.rb_mut(), v.rb_mut().subcols_mut(0, n)];
    Merge { kind: Values::Singular, d, z, sides, at }.run(unit, scratch);
    Ok(())
}

/// Joins two blocks that are solved, whose first has the rows and columns before `at`.
///
/// For eigenvalues it decomposes `diag(d) + z × zᵀ`. For singular values it decomposes `diag(d)` with
/// `z` in place of the row before `at`, where `d` is zero.
struct Merge<'a, 'b> {
    kind: Values,
    d: &'a mut [f64],
    /// Already in the unit of the merge.
    z: &'a mut [f64],
    sides: &'a mut [BlockMut<'b>],
    at: usize,
}

impl Merge<'_, '_> {
    fn run(mut self, unit: f64, scratch: &mut [f64]) {
        if unit <= NEGLIGIBLE {
            return;
        }
        let n = self.d.len();
        let [order, rows, scratch] = carve(scratch, [n, n, room(n) - 3 * n]);
        let [order, rows] = [order, rows].map(bytemuck::cast_slice_mut::<f64, usize>);
        vectorized(
            #[inline(always)]
            || {
                scale(self.d, unit.recip());
                let count = self.deflate(order, rows);
                self.solve(&order[..count], rows, scratch);
                scale(self.d, unit);
            },
        );
    }

    /// Sets aside each vector that `z` hardly touches, or can be turned to avoid. Lists the others
    /// by their rising values at the start of `order`, and returns their number.
    #[inline(always)]
    fn deflate(&mut self, order: &mut [usize], rows: &mut [usize]) -> usize {
        let (d, z) = (&mut *self.d, &mut *self.z);
        for (j, (order, rows)) in order.iter_mut().zip(&mut *rows).enumerate() {
            (*order, *rows) = (j, if j < self.at { TOP } else { BOTTOM });
        }
        // The column of the middle row has no value of its own to deflate with.
        let (fixed, reach) = match self.kind {
            Values::Eigen => (0, dot(z, z).sqrt()),
            Values::Singular => {
                let middle = self.at - 1;
                order.swap(0, middle);
                (rows[middle], z[middle]) =
                    (TOP | BOTTOM, z[middle].abs().max(TOLERANCE / 4.0).copysign(z[middle]));
                (1, 1.0)
            }
        };
        order[fixed..].sort_unstable_by(|&i, &j| d[i].total_cmp(&d[j]));

        let mut count = fixed;
        for place in fixed..order.len() {
            let j = order[place];
            if z[j].abs() * reach <= TOLERANCE {
                rows[j] = DEFLATED;
                continue;
            }
            if count > fixed {
                let i = order[count - 1];
                let ((rotation, length), gap) = (Rotation::onto_first(z[j], z[i]), d[j] - d[i]);
                if (gap * rotation.cos * rotation.sin).abs() <= TOLERANCE {
                    for side in &mut *self.sides {
                        rotation.turn_columns(side, j, i);
                    }
                    let moved = gap * rotation.sin * rotation.sin;
                    (d[i], d[j], z[j]) = (d[i] + moved, (d[j] - moved).max(d[i]), length);
                    (rows[i], rows[j]) = (DEFLATED, rows[i] | rows[j]);
                    count -= 1;
                }
            }
            order[count] = j;
            count += 1;
        }
        if fixed == 1 && count > 1 {
            // No other pole may lie on the one at zero.
            d[order[1]] = d[order[1]].max(TOLERANCE / 4.0);
        }
        count
    }

    /// Replaces the `kept` values and vectors with those of the whole, which go to the first places.
    #[inline(always)]
    fn solve(&mut self, kept: &[usize], rows: &[usize], scratch: &mut [f64]) {
        let (kind, n, count) = (self.kind, self.d.len(), kept.len());
        let [grouped, values, z, origins, offsets, weights, small, copy] = carve(
            scratch,
            [count, count, count, count, count, count, count * count, (n + 1) * count],
        );
        for (place, &j) in kept.iter().enumerate() {
            (values[place], z[place]) = (self.d[j], self.z[j]);
        }
        let secular = Secular { kind, values, z };
        for index in 0..count {
            (origins[index], offsets[index]) = secular.root(index);
        }

        // Vectors are orthogonal only if they are made from the `z` that has exactly these roots.
        weights.fill(1.0);
        for index in 0..count {
            let (origin, offset, own) = (origins[index], offsets[index], values[index]);
            for (weight, &value) in weights.iter_mut().zip(&*values) {
                let apart = if value == own { 1.0 } else { kind.gap(value, own) };
                *weight *= (kind.gap(value, origin) - offset) / apart;
            }
        }
        for (weight, z) in weights.iter_mut().zip(&*z) {
            *weight = weight.abs().sqrt().copysign(*z);
        }

        // In this order, each half of the rows needs one run of the columns.
        let (grouped, mut ends) = (bytemuck::cast_slice_mut::<f64, usize>(grouped), [0; 3]);
        let mut end = 0;
        for (group, group_end) in [TOP, TOP | BOTTOM, BOTTOM].into_iter().zip(&mut ends) {
            for (&j, &weight) in kept.iter().zip(&*weights).filter(|(j, _)| rows[**j] == group) {
                (grouped[end], values[end], z[end]) = (j, self.d[j], weight);
                end += 1;
            }
            *group_end = end;
        }
        // The deflated vectors in the first places move to those that the kept ones leave.
        let leaving = (0..count).filter(|&j| rows[j] == DEFLATED);
        let moves = leaving.zip((count..n).filter(|&j| rows[j] != DEFLATED));

        for (which, side) in self.sides.iter_mut().enumerate() {
            let mut small = block(small, count, count);
            let middle = grouped.iter().position(|&j| j + 1 == self.at);
            for index in 0..count {
                let (origin, offset) = (origins[index], offsets[index]);
                let vector = column_mut(small.rb_mut(), index);
                for ((element, &value), z) in vector.iter_mut().zip(&*values).zip(&*z) {
                    *element = z / (kind.gap(value, origin) - offset);
                }
                if let (Values::Singular, 0, Some(middle)) = (kind, which, middle) {
                    vector.iter_mut().zip(&*values).for_each(|(element, value)| *element *= value);
                    vector[middle] = -1.0;
                }
                scale(vector, dot(vector, vector).sqrt().recip());
            }

            let mut copy = block(copy, side.nrows(), count);
            for (place, &j) in grouped.iter().enumerate() {
                column_mut(copy.rb_mut(), place).copy_from_slice(column(side.as_ref(), j));
            }
            for (from, to) in moves.clone() {
                let [from, to] = column_pair(side, from, to);
                to.copy_from_slice(from);
            }
            for (half, terms) in [(0..self.at, 0..ends[1]), (self.at..side.nrows(), ends[0]..count)]
            {
                let old = copy.rb().get(half.clone(), terms.clone());
                factor::multiply(
                    side.rb_mut().get_mut(half, ..count),
                    old,
                    small.rb().get(terms, ..),
                );
            }
        }
        moves.for_each(|(from, to)| self.d[to] = self.d[from]);
        for index in 0..count {
            self.d[index] = kind.moved(origins[index], offsets[index]);
        }
    }
}
