//! Implicit QR iteration on bidiagonal and tridiagonal matrices.
//!
//! `d` is the diagonal, and `e[i]` joins `d[i]` to the next. The values are left in `d` in no order,
//! and the columns of `sides` are turned with them. Each sweep starts at the larger end of its
//! block, which keeps the small values of a graded matrix accurate.

use std::ops::Range;

use tandem_factor::{BlockMut, ReborrowMut};

use crate::secular::Values;
use crate::stack::Fault;
use crate::vectors::{NEGLIGIBLE, Rotation, column_mut, scale, vectorized};

/// A value takes two or three sweeps.
const MOST_SWEEPS: usize = 100;
/// The relative change of a singular value that the neglect of one element may cause.
const TOLERANCE: f64 = 4.0 * f64::EPSILON;

/// A block that has no zero in `e`, with its larger end first.
struct Unreduced<'a, 'b> {
    d: &'a mut [f64],
    e: &'a mut [f64],
    sides: &'a mut [BlockMut<'b>],
    columns: Range<usize>,
    is_reversed: bool,
}

impl Unreduced<'_, '_> {
    /// Turns the vectors `index` and `index + 1`. Reversal transposes, and so swaps the sides.
    #[inline(always)]
    fn turn(&mut self, side: usize, index: usize, rotation: Rotation) {
        let (Range { start, end }, count) = (self.columns.clone(), self.sides.len());
        if count > 0 {
            let (side, i, j) = match self.is_reversed {
                false => (side, start + index, start + index + 1),
                true => (count - 1 - side, end - 1 - index, end - 2 - index),
            };
            rotation.turn_columns(&mut self.sides[side], i, j);
        }
    }

    #[inline(always)]
    fn orient(&mut self) {
        if self.is_reversed {
            self.d.reverse();
            self.e.reverse();
        }
    }
}

/// Sweeps the last unreduced block until none is left.
#[inline(always)]
fn iterate(kind: Values, [d, e]: [&mut [f64]; 2], sides: &mut [BlockMut<'_>]) -> Result<(), Fault> {
    const SQUARE: f64 = f64::EPSILON * f64::EPSILON / 4.0;
    let is_negligible = |e: f64, [a, b]: [f64; 2]| match kind {
        Values::Eigen => e * e <= SQUARE * (a * b).abs() + NEGLIGIBLE,
        // The sweep makes the relative test, which needs the whole block.
        Values::Singular => e.abs() <= NEGLIGIBLE,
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
        // A change of direction inside a block would undo its progress.
        if end <= last_start {
            is_reversed = d[start].abs() < d[end - 1].abs();
        }
        last_start = start;
        let (d, e) = (&mut d[start..end], &mut e[start..end - 1]);
        let mut block = Unreduced { d, e, sides, columns: start..end, is_reversed };
        block.orient();
        match kind {
            Values::Eigen => symmetric_sweep(&mut block),
            Values::Singular => singular_sweep(&mut block),
        }
        block.orient();
    }
    Ok(())
}

/// The eigenvalues of a symmetric tridiagonal matrix. `sides` has the eigenvectors, or nothing.
pub fn eigenvalues(band: [&mut [f64]; 2], sides: &mut [BlockMut<'_>]) -> Result<(), Fault> {
    vectorized(
        #[inline(always)]
        || iterate(Values::Eigen, band, sides),
    )
}

#[inline(always)]
fn symmetric_sweep(block: &mut Unreduced<'_, '_>) {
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
        block.turn(0, i, rotation);
    }
    block.d[last] -= moved;
    block.e[last - 1] = lead;
}

/// The singular values of an upper bidiagonal matrix, each to a few roundings of itself, by the
/// method of Demmel and Kahan. `sides` has U and V, or nothing.
pub fn singular_values([d, e]: [&mut [f64]; 2], sides: &mut [BlockMut<'_>]) -> Result<(), Fault> {
    vectorized(
        #[inline(always)]
        || iterate(Values::Singular, [d, e], sides),
    )?;
    for (index, value) in d.iter_mut().enumerate() {
        if let (true, Some(side)) = (*value < 0.0, sides.last_mut()) {
            scale(column_mut(side.rb_mut(), index), -1.0);
        }
        *value = value.abs();
    }
    Ok(())
}

#[inline(always)]
fn singular_sweep(block: &mut Unreduced<'_, '_>) {
    let (d, e, last) = (&*block.d, &mut *block.e, block.d.len() - 1);
    if e[last - 1].abs() <= TOLERANCE * d[last].abs() {
        e[last - 1] = 0.0;
        return;
    }
    // `bound` is near the least singular value of the rows so far.
    let mut bound = d[0].abs();
    let (mut least, mut most) = (bound, bound);
    for (e, d) in e.iter_mut().zip(&d[1..]) {
        if e.abs() <= TOLERANCE * bound {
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
fn unshifted_sweep(block: &mut Unreduced<'_, '_>) {
    let last = block.e.len();
    let [mut left, mut right] = [Rotation { cos: 1.0, sin: 0.0 }; 2];
    for i in 0..last {
        let length;
        (right, length) = Rotation::onto_first(block.d[i] * right.cos, block.e[i]);
        if i > 0 {
            block.e[i - 1] = left.sin * length;
        }
        (left, block.d[i]) = Rotation::onto_first(left.cos * length, block.d[i + 1] * right.sin);
        block.turn(0, i, left);
        block.turn(1, i, right);
    }
    let corner = block.d[last] * right.cos;
    (block.d[last], block.e[last - 1]) = (corner * left.cos, corner * left.sin);
}

#[inline(always)]
fn shifted_sweep(block: &mut Unreduced<'_, '_>, shift: f64) {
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
        block.turn(0, i, left);
        block.turn(1, i, right);
    }
    (block.d[last], block.e[last - 1]) = (diagonal, lead);
}
