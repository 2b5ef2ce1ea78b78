//! QR iteration on a Hessenberg matrix, with one pair of shifts at a time.

use std::ops::Range;

use super::bulges::{Mirror, chase};
use crate::block::BlockMut;
use crate::complex::{C128, root};
use crate::field::{Double, Field};
use crate::stack::Fault;
use crate::vectors::power_of_two;

/// After each so many sweeps without a new value, one has arbitrary shifts, which breaks a cycle.
pub const PATIENCE: usize = 10;
/// A value takes two or three, and one of a defective matrix some dozens.
const MOST_SWEEPS: usize = 1000;

/// A balanced matrix on its way to Schur form.
pub struct Schur<'a, W> {
    pub h: BlockMut<'a, W>,
    /// Its columns are turned as those of `h`. Without any rows, only the values are wanted.
    pub z: BlockMut<'a, W>,
    /// Of a pair in a real matrix, that with the positive imaginary part comes first.
    pub values: &'a mut [C128],
}

pub fn check_progress(sweeps: usize) -> Result<(), Fault> {
    if sweeps < MOST_SWEEPS { Ok(()) } else { Err("has a decomposition that did not converge") }
}

impl<W: Double> Schur<'_, W> {
    /// The rows and columns that the steps in a block have to change.
    pub fn reach(&self, active: &Range<usize>) -> Range<usize> {
        if self.z.sizes()[0] > 0 { 0..self.h.sizes()[0] } else { active.clone() }
    }

    /// The last block of `within` that has no negligible subdiagonal element, after so many `sweeps`.
    pub fn last_block(&mut self, within: Range<usize>, sweeps: usize) -> Range<usize> {
        let h = self.h.read();
        let is_negligible = |k: usize| {
            let (below, [first, second]) = (h[(k, k - 1)].size(), [h[(k - 1, k - 1)], h[(k, k)]]);
            let mut near = first.size() + second.size();
            if near == 0.0 {
                let neighbours =
                    [k - 1, k + 1].into_iter().filter(|&i| i > within.start && i < within.end);
                near = neighbours.map(|i| h[(i, i - 1)].size()).sum();
            }
            // A block that is stuck settles for an error that is small beside the whole matrix.
            if below <= W::NEGLIGIBLE
                || (sweeps > 3 * PATIENCE && below <= W::EPSILON * near.max(0.125))
            {
                return true;
            }
            // The test of Ahues and Tisseur also keeps the small values of a graded matrix accurate.
            below <= W::EPSILON * near && {
                let (above, gap) = (h[(k - 1, k)].size(), (first - second).size());
                let share = (below.max(above) + second.size().max(gap)).recip();
                below * share * above
                    <= W::NEGLIGIBLE.max(W::EPSILON * (second.size() * share * gap))
            }
        };
        let start = (within.start + 1..within.end).rfind(|&k| is_negligible(k));
        start.inspect(|&k| self.h[(k, k - 1)] = W::ZERO).unwrap_or(within.start)..within.end
    }

    /// Finds the values of the rows `within` from the last on, for as long as `goes_on` accepts the
    /// one or two rows of the newest. It returns the first row that was accepted.
    pub fn iterate(
        &mut self,
        mut within: Range<usize>,
        goes_on: &dyn Fn(&Self, Range<usize>) -> bool,
    ) -> Result<usize, Fault> {
        let mut sweeps = 0;
        while !within.is_empty() {
            let active = self.last_block(within.clone(), sweeps);
            if active.len() > 2 {
                sweeps += 1;
                check_progress(sweeps)?;
                let (reach, steps) = (self.reach(&active), active.start..active.end - 1);
                let shifts = self.shifts(&active, sweeps);
                chase(self.h.all(), self.z.all(), active, reach, shifts, steps, &mut []);
                continue;
            }
            let found = self.settle(active);
            if !goes_on(self, found.clone()) {
                break;
            }
            (within.end, sweeps) = (found.start, 0);
        }
        Ok(within.end)
    }

    fn shifts(&self, active: &Range<usize>, sweeps: usize) -> [C128; 2] {
        if sweeps.is_multiple_of(PATIENCE) {
            let is_top = sweeps.is_multiple_of(2 * PATIENCE);
            return self.arbitrary_shifts(if is_top { active.start + 2 } else { active.end - 1 });
        }
        let [further, nearer] = self.corner(active.end - 2).values;
        // The two real values of a symmetric cycle would be equally good for ever.
        if !W::IS_COMPLEX && nearer.im == 0.0 { [nearer; 2] } else { [further, nearer] }
    }

    /// Near the values of the three rows up to `row`.
    pub fn arbitrary_shifts(&self, row: usize) -> [C128; 2] {
        let size = self.h[(row, row - 1)].size() + self.h[(row - 1, row - 2)].size();
        [0.61, -0.61].map(|up| self.h[(row, row)].to::<C128>() + C128::new(0.79, up) * size)
    }

    /// Of the two rows and columns from `k` on.
    fn corner(&self, k: usize) -> Corner {
        let at = |i: usize, j: usize| self.h[(k + i, k + j)].to::<C128>();
        let (half_gap, above, below, last) =
            ((at(0, 0) - at(1, 1)) * 0.5, at(0, 1), at(1, 0), at(1, 1));
        // The product of the two elements off the diagonal may be out of range before it is scaled.
        let [above, below] = [above, below].map(|x| (x, power_of_two::<f64>(x.size())));
        let mean = if above.0 == C128::ZERO { 0.0 } else { above.1.sqrt() * below.1.sqrt() };
        let unit = power_of_two::<f64>(half_gap.size() + mean);
        let weight = if mean == 0.0 { 0.0 } else { above.1 / unit * below.1 / unit };
        let (gap, joint) = (half_gap / unit, (above.0 / above.1) * (below.0 / below.1) * weight);
        let radius = root(gap * gap + joint);
        if !W::IS_COMPLEX && radius.im != 0.0 {
            let value = C128::new((last + half_gap).re, radius.im.abs() * unit);
            return Corner { values: [value, value.conj()], lead: None };
        }
        let lead = if (gap.conj() * radius).re < 0.0 { gap - radius } else { gap + radius };
        let nearer = if lead == C128::ZERO { last } else { last - joint.over(lead) * unit };
        Corner { values: [last + lead * unit, nearer], lead: Some(lead * unit) }
    }

    /// Takes the last values of a block of one or two rows, and returns their rows.
    fn settle(&mut self, block: Range<usize>) -> Range<usize> {
        let (k, last) = (block.start, block.end - 1);
        if k < last {
            let Corner { values, lead } = self.corner(k);
            let Some(lead) = lead else {
                self.values[block.clone()].copy_from_slice(&values);
                return block;
            };
            let (mirror, reach) =
                (Mirror::of([lead.to(), self.h[(last, k)], W::ZERO]).0, self.reach(&block));
            turn_pair(&mirror, self.h.all(), self.z.all(), k, reach);
            (self.h[(k, k)], self.h[(last, k)], self.h[(last, last)]) =
                (values[0].to(), W::ZERO, values[1].to());
        }
        self.values[last] = self.h[(last, last)].to();
        last..block.end
    }
}

struct Corner {
    /// The second is the nearer to the last diagonal element.
    values: [C128; 2],
    /// With the subdiagonal element below it, the vector of the first, unless that is not in the field.
    lead: Option<C128>,
}

vectorized! {
    fn turn_pair<W: Double>(
        simd, mirror: &'a Mirror<W>, h: BlockMut<'a, W>, z: BlockMut<'a, W>, k: usize, reach: Range<usize>,
    ) {
        mirror.turn_rows::<S, 2>(simd, h.part(k..k + 2, k..reach.end));
        mirror.turn_columns::<S, 2>(simd, h.part(reach.start..k + 2, k..k + 2));
        mirror.turn_columns::<S, 2>(simd, z.part(.., k..k + 2));
    }
}
