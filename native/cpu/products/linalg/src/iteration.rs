//! Implicit QR iteration on bidiagonal and tridiagonal matrices.
//!
//! `d` is the diagonal, and `e[i]` joins `d[i]` to the next. The values are left in `d` in no order,
//! and the columns of `sides` are turned with them. Each sweep starts at the larger end of its
//! block, which keeps the small values of a graded matrix accurate.

use std::ops::Range;

use tandem_simd::pulp::Simd;

use crate::block::BlockMut;
use crate::field::{Field, vectors_mut};
use crate::real::Real;
use crate::rotation::Rotation;
use crate::secular::Values;
use crate::stack::Fault;

/// A value takes two or three sweeps.
const MOST_SWEEPS: usize = 100;

/// U and V, or as many of their rows as are wanted. Eigenvectors are V.
pub type Sides<'a, T> = [Option<BlockMut<'a, T>>; 2];

/// A block that has no zero in `e`, with its larger end first.
struct Unreduced<'a, 'b, T, S> {
    simd: S,
    d: &'a mut [f64],
    e: &'a mut [f64],
    /// Their columns are whole vectors.
    sides: &'a mut Sides<'b, T>,
    columns: Range<usize>,
    is_reversed: bool,
}

impl<T: Real, S: Simd> Unreduced<'_, '_, T, S> {
    /// Turns the vectors `index` and `index + 1` of one side.
    #[inline(always)]
    fn turn(&mut self, side: usize, index: usize, Rotation { cos, sin }: Rotation) {
        let (Some(side), simd) = (&mut self.sides[side], self.simd) else { return };
        let Range { start, end } = self.columns;
        let [x, y] = match self.is_reversed {
            false => side.pair(start + index, start + index + 1),
            true => side.pair(end - 1 - index, end - 2 - index),
        };
        let (cos, sin, minus) = (T::of(cos), T::of(sin), -T::of(sin));
        let (cos, sin, minus) = (T::splat(simd, cos), T::splat(simd, sin), T::splat(simd, minus));
        for (x, y) in vectors_mut(simd, x).iter_mut().zip(vectors_mut(simd, y)) {
            let (along, across) = (T::product(simd, cos, *x), T::product(simd, cos, *y));
            (*x, *y) = (T::mul_add(simd, sin, *y, along), T::mul_add(simd, minus, *x, across));
        }
    }

    /// Reversal transposes, and so swaps the sides.
    #[inline(always)]
    fn turn_both(&mut self, index: usize, left: Rotation, right: Rotation) {
        self.turn(usize::from(self.is_reversed), index, left);
        self.turn(usize::from(!self.is_reversed), index, right);
    }

    #[inline(always)]
    fn orient(&mut self) {
        if self.is_reversed {
            self.d.reverse();
            self.e.reverse();
        }
    }
}

/// The eigenvalues of a symmetric tridiagonal matrix, or the singular values of an upper bidiagonal
/// one. Those are each right to a few roundings of itself, by the method of Demmel and Kahan.
///
/// `scratch` holds the sides, with their columns padded to cache lines.
pub fn solve<T: Real>(
    kind: Values,
    [d, e]: [&mut [f64]; 2],
    mut sides: Sides<'_, T>,
    mut scratch: &mut [T],
) -> Result<(), Fault> {
    let mut copies = sides.each_ref().map(|side| {
        let [rows, columns] = side.as_ref()?.sizes();
        let height = rows.next_multiple_of(T::LINE);
        let room = scratch.split_off_mut(..height * columns).expect("the parts were counted");
        room.fill(T::ZERO);
        let mut copy = BlockMut::dense(room, height, columns);
        copy.part(..rows, ..).assign(side.as_ref()?.read());
        Some(copy)
    });
    let rows = sides.each_ref().map(|side| side.as_ref().map_or(0, |side| side.sizes()[0]));
    iterate(kind, d, e, copies.each_mut().map(|copy| copy.as_mut().map(BlockMut::all)), rows)?;
    for (index, value) in d.iter_mut().enumerate().filter(|_| kind == Values::Singular) {
        if let (true, Some(v)) = (*value < 0.0, &mut copies[1]) {
            v.column(index).iter_mut().for_each(|element| *element = -*element);
        }
        *value = value.abs();
    }
    for (side, copy) in sides.iter_mut().flatten().zip(copies.iter().flatten()) {
        side.assign(copy.read().part(..side.sizes()[0], ..));
    }
    Ok(())
}

vectorized! {
    /// Sweeps the last unreduced block until none is left.
    fn iterate<T: Real>(
        simd, kind: Values, d: &'a mut [f64], e: &'a mut [f64], sides: Sides<'a, T>, rows: [usize; 2],
    ) -> Result<(), Fault> {
        for (side, rows) in sides.iter_mut().zip(rows) {
            let height = rows.next_multiple_of(crate::field::lanes::<T, S>());
            *side = side.take().map(|side| side.into_part(..height, ..));
        }
        let square = T::PRECISION * T::PRECISION / 4.0;
        let is_negligible = |e: f64, [a, b]: [f64; 2]| match kind {
            Values::Eigen => e * e <= square * (a * b).abs() + f64::NEGLIGIBLE,
            // The sweep makes the relative test, which needs the whole block.
            Values::Singular => e.abs() <= f64::NEGLIGIBLE,
        };
        let (mut end, mut sweeps) = (d.len(), 0..MOST_SWEEPS * d.len());
        let (mut last_start, mut is_reversed) = (end, false);
        while end > 1 {
            let mut start = end - 1;
            while start > 0 && !is_negligible(e[start - 1], [d[start - 1], d[start]]) {
                start -= 1;
            }
            if start > 0 {
                e[start - 1] = 0.0;
            }
            if start + 1 == end {
                end = start;
                continue;
            }
            sweeps.next().ok_or("has a decomposition that did not converge")?;
            tandem_copy::pool::cancel::progress(64 * (end - start));
            // A change of direction inside a block would undo its progress.
            if end <= last_start {
                is_reversed = d[start].abs() < d[end - 1].abs();
            }
            last_start = start;
            let (d, e, sides) = (&mut d[start..end], &mut e[start..end - 1], &mut sides);
            let mut block = Unreduced { simd, d, e, sides, columns: start..end, is_reversed };
            block.orient();
            match kind {
                Values::Eigen => symmetric_sweep(&mut block),
                Values::Singular => singular_sweep(&mut block),
            }
            block.orient();
        }
        Ok(())
    }
}

#[inline(always)]
fn symmetric_sweep<T: Real, S: Simd>(block: &mut Unreduced<'_, '_, T, S>) {
    let last = block.e.len();
    // Wilkinson's shift: the eigenvalue of the last two rows that is nearer to their corner.
    let (half_gap, joint) = ((block.d[last - 1] - block.d[last]) / 2.0, block.e[last - 1]);
    let radius = (half_gap * half_gap + joint * joint).sqrt();
    let shift = block.d[last] - joint * (joint / (half_gap + radius.copysign(half_gap)));

    let (mut lead, mut moved) = (block.d[0] - shift, 0.0);
    let mut rotation = Rotation { cos: 1.0, sin: 1.0 };
    for i in 0..last {
        let (bulge, joint) = (rotation.sin * block.e[i], rotation.cos * block.e[i]);
        let length;
        (rotation, length) = Rotation::onto_first(lead, bulge);
        if i > 0 {
            block.e[i - 1] = length;
        }
        let (Rotation { cos, sin }, diagonal) = (rotation, block.d[i] - moved);
        let mixed = (block.d[i + 1] - diagonal) * sin + 2.0 * cos * joint;
        moved = sin * mixed;
        block.d[i] = diagonal + moved;
        lead = cos * mixed - joint;
        block.turn(1, i, rotation);
    }
    block.d[last] -= moved;
    block.e[last - 1] = lead;
}

#[inline(always)]
fn singular_sweep<T: Real, S: Simd>(block: &mut Unreduced<'_, '_, T, S>) {
    // The relative change of a singular value that the neglect of one element may cause.
    let tolerance = 4.0 * T::PRECISION;
    let (d, e, last) = (&*block.d, &mut *block.e, block.d.len() - 1);
    if e[last - 1].abs() <= tolerance * d[last].abs() {
        e[last - 1] = 0.0;
        return;
    }
    // `bound` is near the least singular value of the rows so far.
    let mut bound = d[0].abs();
    let (mut least, mut most) = (bound, bound);
    for (e, d) in e.iter_mut().zip(&d[1..]) {
        if e.abs() <= tolerance * bound {
            *e = 0.0;
            return;
        }
        bound = d.abs() * (bound / (bound + e.abs()));
        (least, most) = (least.min(bound), most.max(d.abs().max(e.abs())));
    }
    // A shift costs every value a rounding of the largest.
    if least * (100 * d.len()) as f64 <= most {
        unshifted_sweep(block);
    } else {
        let shift = lesser_singular_value([d[last - 1], e[last - 1], d[last]].map(|x| x / most));
        shifted_sweep(block, shift * most);
    }
}

/// Of the triangle with the rows `[a, b]` and `[0, c]`.
#[inline(always)]
fn lesser_singular_value([a, b, c]: [f64; 3]) -> f64 {
    let (a, c) = (a.abs(), c.abs());
    let [sum, difference] = [a + c, a - c].map(|side| (side * side + b * b).sqrt());
    2.0 * a * c / (sum + difference)
}

/// It subtracts nothing, so nothing cancels.
#[inline(always)]
fn unshifted_sweep<T: Real, S: Simd>(block: &mut Unreduced<'_, '_, T, S>) {
    let last = block.e.len();
    let [mut left, mut right] = [Rotation { cos: 1.0, sin: 0.0 }; 2];
    for i in 0..last {
        let length;
        (right, length) = Rotation::onto_first(block.d[i] * right.cos, block.e[i]);
        if i > 0 {
            block.e[i - 1] = left.sin * length;
        }
        (left, block.d[i]) = Rotation::onto_first(left.cos * length, block.d[i + 1] * right.sin);
        block.turn_both(i, left, right);
    }
    let corner = block.d[last] * right.cos;
    (block.d[last], block.e[last - 1]) = (corner * left.cos, corner * left.sin);
}

#[inline(always)]
fn shifted_sweep<T: Real, S: Simd>(block: &mut Unreduced<'_, '_, T, S>, shift: f64) {
    let (last, first) = (block.e.len(), block.d[0]);
    let mut lead = (first.abs() - shift) * (first.signum() + shift / first);
    let (mut bulge, mut diagonal, mut joint) = (block.e[0], first, block.e[0]);
    for i in 0..last {
        let (right, length) = Rotation::onto_first(lead, bulge);
        if i > 0 {
            block.e[i - 1] = length;
        }
        let ((top, beside), next) = (right.of(diagonal, joint), block.d[i + 1]);
        let left;
        (left, block.d[i]) = Rotation::onto_first(top, right.sin * next);
        (lead, diagonal) = left.of(beside, right.cos * next);
        if let Some(&next) = block.e.get(i + 1) {
            (bulge, joint) = (left.sin * next, left.cos * next);
        }
        block.turn_both(i, left, right);
    }
    (block.d[last], block.e[last - 1]) = (diagonal, lead);
}
