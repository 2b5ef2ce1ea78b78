//! Checks index tensors, and turns several into one.

use std::sync::OnceLock;

use tandem_base::view::{StackBuffer, View, ViewMut};
use tandem_base::{DType, Error, Kind, Layout, Result};
use tandem_copy::{Axes, Axis, broadcast_strides};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::TASK_LENGTH;

/// Positions are read this many at a time, into the L1 cache.
const CHUNK: usize = 512;

/// An index tensor, and the axis that it picks from.
pub(crate) struct Picker<'a> {
    pub index: &'a View<'a>,
    pub axis: usize,
    pub size: usize,
    pub stride: isize,
    pub from_end: bool,
}

impl Picker<'_> {
    /// The index's layout without its repeats, so that a broadcast one is read once.
    #[inline]
    pub fn distinct(&self) -> Layout {
        let mut layout = self.index.layout().clone();
        for (size, &stride) in layout.shape.iter_mut().zip(&layout.strides) {
            *size = if stride == 0 { 1 } else { *size };
        }
        layout
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        let dense = (self.index.dtype() == DType::I64).then(|| self.index.as_slice()).flatten();
        if let Some(positions) = dense {
            let failure = OnceLock::new();
            tandem_copy::pool::run_ranges(positions.len(), 2 * TASK_LENGTH, |range| {
                self.first_outside(&positions[range]).map(|position| failure.set(position));
            });
            return self.verdict(&failure);
        }
        self.for_each_chunk(&self.distinct().shape, false, |_, _| {})
    }

    /// Checks each position, and adds its distance from the start of the axis to `sums`.
    pub fn add_offsets(&self, sums: &mut ViewMut<'_>) -> Result<()> {
        let sums = &*sums;
        let (size, stride) = (self.size as i64, self.stride as i64);
        self.for_each_chunk(sums.shape(), true, |offset, positions| {
            for (position, &sum) in positions.iter_mut().zip(&sums.memory::<i64>()[offset..]) {
                let wrapped = *position + (size & (*position >> 63));
                *position = sum.wrapping_add(wrapped.wrapping_mul(stride));
            }
            tandem_copy::store(positions, sums, offset as isize, 1);
        })
    }

    /// Gives `work` runs of checked positions, broadcast to `shape`. If `ordered`, each run is
    /// adjacent in C order and comes with its place there.
    fn for_each_chunk(
        &self,
        shape: &[usize],
        ordered: bool,
        work: impl Fn(usize, &mut [i64]) + Sync,
    ) -> Result<()> {
        let layout = self.distinct();
        let step = broadcast_strides(&layout, shape)?;
        let mut rows = Axes::new([layout.offset as isize]);
        shape.iter().enumerate().for_each(|(axis, &size)| rows.push(size, [step(axis)]));
        if !ordered {
            rows.sort();
        }
        rows.coalesce();
        let (length, columns) = (rows.length(), rows.pop());
        let failure = OnceLock::new();
        tandem_copy::pool::run_ranges(length, 2 * TASK_LENGTH, |range| {
            let mut buffer = StackBuffer::<i64, CHUNK>::new();
            let chunk = buffer.filled(range.len(), 0);
            for start in range.clone().step_by(CHUNK) {
                let chunk = &mut chunk[..CHUNK.min(range.end - start)];
                load_range(self.index, &rows, columns, start, chunk);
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

    #[inline]
    pub fn first_outside(&self, positions: &[i64]) -> Option<i64> {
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

    #[inline]
    fn verdict(&self, failure: &OnceLock<i64>) -> Result<()> {
        let Some(&position) = failure.get() else { return Ok(()) };
        Err(Error::outside_axis(position, self.is_signed(), self.axis, self.size))
    }
}

/// Fills `values` with the elements of some rows and columns from the C-order position `start` on.
#[inline]
fn load_range(view: &View<'_>, rows: &Axes<1>, columns: Axis<1>, start: usize, values: &mut [i64]) {
    let Axis { size: width, strides: [stride] } = columns;
    let (first, mut column) =
        if start < width { (0, start) } else { (start / width, start % width) };
    let mut filled = 0;
    rows.visit(first..tandem_copy::pool::pieces(start + values.len(), width), |[row]| {
        let end = values.len().min(filled + width - column);
        tandem_copy::load(view, row + column as isize * stride, stride, &mut values[filled..end]);
        (filled, column) = (end, 0);
    });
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
        let is_outside =
            |position| -i64::from((position < self.lowest) | (position > self.highest));
        // Memory serves four places at once faster than one.
        let length = self.positions.len() / 4;
        let quarter = |i: usize| &self.positions[i * length..][..length];
        let (a, b, c, d) = (quarter(0), quarter(1), quarter(2), quarter(3));
        let mut outside = 0;
        for i in 0..length {
            outside |= is_outside(a[i]) | is_outside(b[i]) | is_outside(c[i]) | is_outside(d[i]);
        }
        for &position in &self.positions[4 * length..] {
            outside |= is_outside(position);
        }
        outside == 0
    }
}
