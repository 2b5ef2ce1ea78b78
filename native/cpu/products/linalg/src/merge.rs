//! The step of divide and conquer that joins two solved blocks.

use std::ops::Range;

use tandem_gemm::blocks;

use crate::block::{Block, BlockMut};
use crate::columns::Columns;
use crate::divide::Rows;
use crate::field::{Field, take_words};
use crate::iteration::Sides;
use crate::parallel::{PASS, in_columns, in_rows, work};
use crate::product::{Update, multiply};
use crate::real::Real;
use crate::rotation::Rotation;
use crate::secular::{Secular, Values};
use crate::vectors::{dot, dots, gather, scale};

/// Which rows of a vector are not zero, as bits. Products skip the others.
const TOP: usize = 1;
const BOTTOM: usize = 2;
/// The vector needs no product, because it is final.
const DEFLATED: usize = 0;
/// The work of a division, in multiply-adds.
const DIVISION: usize = 16;

/// Joins two blocks that are solved, whose first has the rows and columns before `at`.
///
/// For eigenvalues it decomposes `diag(d) + z × zᵀ`. For singular values it decomposes `diag(d)` with
/// `z` in place of the row before `at`, where `d` is zero.
pub struct Merge<'a, T> {
    pub kind: Values,
    pub d: &'a mut [f64],
    /// Already in the unit of the merge.
    pub z: &'a mut [f64],
    pub sides: Sides<'a, T>,
    pub at: usize,
    pub rows: Rows,
}

impl<T: Real> Merge<'_, T> {
    /// Beside a largest element between 1 and 4, it neglects elements up to this.
    const TOLERANCE: f64 = 4.0 * T::PRECISION;

    pub fn run(mut self, unit: f64, mut scratch: &mut [T]) {
        if unit <= f64::NEGLIGIBLE {
            return;
        }
        let n = self.d.len();
        let (order, halves) = (take_words(&mut scratch, n), take_words(&mut scratch, n));
        self.d.iter_mut().for_each(|value| *value *= unit.recip());
        let count = self.deflate(order, halves);
        self.solve(&order[..count], halves, scratch);
        self.d.iter_mut().for_each(|value| *value *= unit);
    }

    /// Sets aside each vector that `z` hardly touches, or can be turned to avoid. Lists the others
    /// by their rising values at the start of `order`, and returns their number.
    fn deflate(&mut self, order: &mut [usize], halves: &mut [usize]) -> usize {
        let (d, z, tolerance) = (&mut *self.d, &mut *self.z, Self::TOLERANCE);
        for (j, (order, halves)) in order.iter_mut().zip(&mut *halves).enumerate() {
            (*order, *halves) = (j, if j < self.at { TOP } else { BOTTOM });
        }
        // The column of the middle row has no value of its own to deflate with.
        let (fixed, reach) = match self.kind {
            Values::Eigen => (0, dot(z, z).sqrt()),
            Values::Singular => {
                let middle = self.at - 1;
                order.swap(0, middle);
                (halves[middle], z[middle]) =
                    (TOP | BOTTOM, z[middle].abs().max(tolerance / 4.0).copysign(z[middle]));
                (1, 1.0)
            }
        };
        order[fixed..].sort_unstable_by(|&i, &j| d[i].total_cmp(&d[j]));

        let mut count = fixed;
        for place in fixed..order.len() {
            let j = order[place];
            if z[j].abs() * reach <= tolerance {
                halves[j] = DEFLATED;
                continue;
            }
            if count > fixed {
                let i = order[count - 1];
                let gap = d[j] - d[i];
                // The rotation that clears `z[i]` would leave this much off the diagonal.
                if (gap * z[i] * z[j]).abs() <= tolerance * (z[i] * z[i] + z[j] * z[j]) {
                    let (rotation, length) = Rotation::onto_first(z[j], z[i]);
                    for side in self.sides.iter_mut().flatten() {
                        rotation.turn_columns(side, j, i);
                    }
                    let moved = gap * rotation.sin * rotation.sin;
                    (d[i], d[j], z[j]) = (d[i] + moved, (d[j] - moved).max(d[i]), length);
                    (halves[i], halves[j]) = (DEFLATED, halves[i] | halves[j]);
                    count -= 1;
                }
            }
            order[count] = j;
            count += 1;
        }
        if fixed == 1 && count > 1 {
            // No other pole may lie on the one at zero.
            d[order[1]] = d[order[1]].max(tolerance / 4.0);
        }
        count
    }

    /// Replaces the `kept` values and vectors with those of the whole, which go to the first places.
    fn solve(&mut self, kept: &[usize], halves: &[usize], mut scratch: &mut [T]) {
        let (kind, n, count) = (self.kind, self.d.len(), kept.len());
        let Some(&last) = kept.last() else { return };
        let [values, z, roots] =
            [count + f64::LINE, count, 2 * count].map(|count| take_words(&mut scratch, count));
        values.fill(self.d[last]);
        for (place, &j) in kept.iter().enumerate() {
            (values[place], z[place]) = (self.d[j], self.z[j]);
        }
        let precision = f64::EPSILON.max(T::PRECISION / 16.0);
        let (secular, mut roots) =
            (Secular { kind, values, z, precision }, BlockMut::dense(roots, 2, count));
        in_columns(roots.all(), work([count, count, 5 * DIVISION]), |part, roots| {
            find_roots(secular, part, roots)
        });
        let roots = roots.into_read();

        // The deflated vectors in the first places move to those that the kept ones leave.
        let leaving = (0..count).filter(|&j| halves[j] == DEFLATED);
        let moves = leaving.zip((count..n).filter(|&j| halves[j] != DEFLATED));
        if self.rows != Rows::None {
            let weights: &mut [f64] = take_words(&mut scratch, count);
            in_rows(
                BlockMut::of_column(weights),
                work([count, count, DIVISION]),
                |part, weights| {
                    find_weights(secular, roots, part, weights.into_column(0));
                },
            );
            // In this order, each half of the rows needs one run of the columns.
            let (grouped, mut end) = (take_words(&mut scratch, count), 0);
            let ends = [TOP, TOP | BOTTOM, BOTTOM].map(|group| {
                for (&j, &weight) in
                    kept.iter().zip(&*weights).filter(|(j, _)| halves[**j] == group)
                {
                    (grouped[end], values[end], z[end]) = (j, self.d[j], weight);
                    end += 1;
                }
                end
            });
            let secular = Secular { kind, values, z, precision };
            self.update_sides(
                secular,
                roots,
                (grouped, [0..ends[1], ends[0]..count]),
                moves.clone(),
                scratch,
            );
        }
        moves.for_each(|(from, to)| self.d[to] = self.d[from]);
        for index in 0..count {
            self.d[index] = kind.moved(roots[(0, index)], roots[(1, index)]);
        }
    }

    /// `secular` has the poles of the columns in `grouped`, of which `terms` reach each half of the rows.
    fn update_sides(
        &mut self,
        secular: Secular<'_>,
        roots: Block<'_, f64>,
        (grouped, terms): (&[usize], [Range<usize>; 2]),
        moves: impl Iterator<Item = (usize, usize)> + Clone + Sync,
        mut scratch: &mut [T],
    ) {
        let (count, n, at) = (grouped.len(), self.d.len(), self.at);
        let work_of_vectors = work([count, count, 2 * DIVISION]);
        let move_deflated = |side: BlockMut<'_, T>| {
            let work = work([side.sizes()[0], n - count, PASS]);
            in_rows(side, work, |_, mut rows| {
                for (from, to) in moves.clone() {
                    let [from, to] = rows.pair(from, to);
                    to.copy_from_slice(from);
                }
            });
        };
        if let (Rows::Ends, [_, Some(v)]) = (self.rows, &mut self.sides) {
            let old = [0, 1].map(|row| {
                let old: &mut [f64] = take_words(&mut scratch, count);
                old.iter_mut().zip(grouped).for_each(|(old, &j)| *old = v[(row, j)].wide());
                &*old
            });
            move_deflated(v.all());
            return in_columns(v.part(.., ..count), work_of_vectors, |part, ends| {
                find_vectors(secular, roots.part(.., part), None, Some(old), ends);
            });
        }
        let (small, copy) =
            scratch.split_at_mut(Columns::<T>::room([count; 2]).next_multiple_of(T::LINE));
        let mut small = Columns::new(small, [count; 2]).into_block();
        for (which, side) in self.sides.iter_mut().enumerate() {
            let Some(side) = side else { continue };
            let middle = grouped.iter().position(|&j| j + 1 == at).filter(|_| which == 0);
            in_columns(small.all(), work_of_vectors, |part, vectors| {
                find_vectors(secular, roots.part(.., part), middle, None, vectors);
            });
            let [height, _] = side.sizes();
            let mut copy = Columns::new(copy, [height, count]).into_block();
            gather(copy.all(), side.read(), grouped);
            move_deflated(side.all());
            for (half, terms) in [0..at, at..height].into_iter().zip(terms.clone()) {
                let (old, weights) =
                    (copy.read().part(half.clone(), terms.clone()), small.read().part(terms, ..));
                multiply(side.part(half, ..count), Update::Replace, old, weights);
            }
        }
    }
}

vectorized! {
    /// Each column gets a root's origin and offset.
    fn find_roots(simd, secular: Secular<'a>, indices: Range<usize>, roots: BlockMut<'a, f64>) {
        for (place, index) in indices.enumerate() {
            (roots[(0, place)], roots[(1, place)]) = secular.root(simd, index);
        }
    }
}

vectorized! {
    /// Vectors are orthogonal only if they are made from the `z` that has exactly these roots. It finds
    /// the elements of that at `places`.
    fn find_weights(_simd, secular: Secular<'a>, roots: Block<'a, f64>, places: Range<usize>, weights: &'a mut [f64]) {
        let (Secular { kind, values, z, .. }, own_values) = (secular, &secular.values[places.clone()]);
        weights.fill(1.0);
        for (index, &own) in values[..z.len()].iter().enumerate() {
            let (origin, offset) = (roots[(0, index)], roots[(1, index)]);
            for (weight, &value) in weights.iter_mut().zip(own_values) {
                let apart = if value == own { 1.0 } else { kind.gap(value, own) };
                *weight *= (kind.gap(value, origin) - offset) / apart;
            }
        }
        for (weight, z) in weights.iter_mut().zip(&z[places]) {
            *weight = weight.abs().sqrt().copysign(*z);
        }
    }
}

vectorized! {
    /// Fills each column of `out` with a root's vector, or else with the products of that and `ends`.
    /// `middle` is the place of the middle row, if they are left singular vectors.
    fn find_vectors<T: Real>(
        simd, secular: Secular<'a>, roots: Block<'a, f64>, middle: Option<usize>, ends: Option<[&'a [f64]; 2]>,
        out: BlockMut<'a, T>,
    ) {
        let (Secular { kind, values, z, .. }, mut room) = (secular, [0.0; 256]);
        for index in 0..out.sizes()[1] {
            tandem_copy::pool::cancel::progress(16 * z.len());
            let (origin, offset, out) = (roots[(0, index)], roots[(1, index)], out.column(index));
            let mut sums = [0.0; 3];
            for part in blocks(z.len(), room.len()) {
                let (elements, values) = (&mut room[..part.len()], &values[part.clone()]);
                for ((element, &value), z) in elements.iter_mut().zip(values).zip(&z[part.clone()]) {
                    let factor = if middle.is_some() { value } else { 1.0 };
                    *element = z / (kind.gap(value, origin) - offset) * factor;
                }
                if let Some(middle) = middle.filter(|middle| part.contains(middle)) {
                    elements[middle - part.start] = -1.0;
                }
                if let Some([first, last]) = ends {
                    let [found] = dots(simd, [elements, &first[part.clone()], &last[part]], [elements]);
                    sums = [sums[0] + found[0], sums[1] + found[1], sums[2] + found[2]];
                } else {
                    sums[0] += dot(elements, elements);
                    out[part].iter_mut().zip(&*elements).for_each(|(out, &element)| *out = T::of(element));
                }
            }
            let share = sums[0].sqrt().recip();
            match ends {
                Some(_) => out.copy_from_slice(&[T::of(sums[1] * share), T::of(sums[2] * share)]),
                None => scale(simd, out, share),
            }
        }
    }
}
