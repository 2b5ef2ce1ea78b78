//! Checks index tensors, and turns several into one.

use std::sync::OnceLock;

use tandem_base::{DType, Error, Kind, Layout, Order, Result};
use tandem_simd::pulp::{Simd, WithSimd};
use tandem_view::{View, ViewMut};

use crate::TASK_LENGTH;

/// Positions are read this many at a time, into the L1 cache.
const CHUNK: usize = 512;

/// An index tensor, and the axis that it picks from.
pub(crate) struct Picker<'a> {
    pub index: View<'a>,
    pub axis: usize,
    pub size: usize,
    pub stride: isize,
    pub from_end: bool,
}

impl Picker<'_> {
    pub fn check(&self) -> Result<()> {
        let dense = (self.index.dtype() == DType::I64).then(|| self.index.as_slice()).flatten();
        if let Some(positions) = dense {
            let failure = OnceLock::new();
            tandem_pool::run_ranges(positions.len(), 2 * TASK_LENGTH, |range| {
                self.first_outside(&positions[range]).map(|position| failure.set(position));
            });
            return self.verdict(&failure);
        }
        let shape = self.index.shape();
        self.for_each_chunk(&Layout::dense(shape, Order::C), false, |_, _| {})
    }

    /// Checks each position, and adds its distance from the start of the axis to `sums`.
    pub fn add_offsets(&self, sums: &mut ViewMut<'_>) -> Result<()> {
        let sums = &*sums;
        let (size, stride) = (self.size as i64, self.stride as i64);
        self.for_each_chunk(sums.layout(), true, |offset, positions| {
            for (position, &sum) in positions.iter_mut().zip(&sums.memory::<i64>()[offset..]) {
                let wrapped = *position + (size & (*position >> 63));
                *position = sum.wrapping_add(wrapped.wrapping_mul(stride));
            }
            tandem_copy::store(positions, sums, offset as isize, 1);
        })
    }

    /// Gives `work` runs of checked positions, broadcast to `dense`. If `ordered`, each run is
    /// adjacent there and comes with its offset.
    fn for_each_chunk(
        &self,
        dense: &Layout,
        ordered: bool,
        work: impl Fn(usize, &mut [i64]) + Sync,
    ) -> Result<()> {
        let mut layouts = [self.index.layout().broadcast_to(&dense.shape)?];
        if !ordered {
            tandem_copy::sort_axes(&mut layouts);
        }
        tandem_copy::coalesce(&mut layouts);
        let failure = OnceLock::new();
        tandem_pool::run_ranges(dense.length(), 2 * TASK_LENGTH, |range| {
            let mut chunk = [0; CHUNK];
            for start in range.clone().step_by(CHUNK) {
                let chunk = &mut chunk[..CHUNK.min(range.end - start)];
                load_range(&self.index, &layouts[0], start, chunk);
                match self.first_outside(chunk) {
                    None => work(start, chunk),
                    Some(position) => {
                        failure.get_or_init(|| position);
                        return;
                    }
                }
            }
        });
        self.verdict(&failure)
    }

    fn first_outside(&self, positions: &[i64]) -> Option<i64> {
        // A uint64 above 2^63 reads as a negative number, and must not count from the end.
        let lowest = if self.from_end && self.is_signed() { -(self.size as i64) } else { 0 };
        let highest = self.size as i64 - 1;
        if tandem_simd::dispatch(AllWithin { positions, lowest, highest }) {
            return None;
        }
        positions.iter().copied().find(|position| !(lowest..=highest).contains(position))
    }

    fn is_signed(&self) -> bool {
        self.index.dtype().kind() == Kind::Signed
    }

    fn verdict(&self, failure: &OnceLock<i64>) -> Result<()> {
        let Some(&position) = failure.get() else { return Ok(()) };
        Err(Error::outside_axis(position, self.is_signed(), self.axis, self.size))
    }
}

/// Fills `values` with the elements of `layout` from the C-order position `start` on.
fn load_range(view: &View<'_>, layout: &Layout, start: usize, mut values: &mut [i64]) {
    let (width, stride) = layout.axes().next_back().unwrap_or((1, 0));
    let rows = layout.select(0..layout.rank().saturating_sub(1));
    let mut column = start % width;
    for row in rows.offsets_in(start / width..(start + values.len()).div_ceil(width)) {
        let (run, rest) = values.split_at_mut(values.len().min(width - column));
        tandem_copy::load(view, row + column as isize * stride, stride, run);
        (values, column) = (rest, 0);
    }
}

struct AllWithin<'a> {
    positions: &'a [i64],
    lowest: i64,
    highest: i64,
}

impl WithSimd for AllWithin<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        let mut outside = 0;
        for &position in self.positions {
            outside |= -i64::from((position < self.lowest) | (position > self.highest));
        }
        outside == 0
    }
}
