//! Brings every kind of subscript to one form: a strided part, plus one position an element.

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Order, Result, Shape, shape};
use tandem_view::{Context, View, ViewMut};

use crate::positions::Picker;

/// Which elements of a table are meant.
#[derive(Clone, Copy)]
pub struct Subscript<'a> {
    /// The first axis that is picked from.
    pub axis: usize,
    /// Integer tensors, one for each axis from there on. They broadcast together.
    pub indices: &'a [View<'a>],
    /// The shape of the elements that are meant.
    pub shape: &'a [usize],
    /// The one index has the table's rank, and pairs with its other axes. Otherwise the indices'
    /// axes take the place of those they pick from.
    pub along_axis: bool,
    /// Whether a negative position counts from the end. Otherwise it is an error.
    pub from_end: bool,
}

/// Element `i` lies at `strided[i] + positions[i] * stride` in the table's memory.
pub(crate) struct Selection<'a> {
    pub strided: Layout,
    /// Of int64, and of the same shape as `strided`.
    pub positions: View<'a>,
    pub axis: Axis,
}

/// Any position below `size` gives an element of the table.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub size: usize,
    pub stride: isize,
}

impl Subscript<'_> {
    /// Checks every position, and then calls `work` unless no element is meant.
    pub(crate) fn resolve(
        &self,
        context: Context<'_>,
        table: &Layout,
        work: impl FnOnce(&Selection<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.indices.iter().any(|index| index.length() == 0) {
            return Ok(());
        }
        let pickers = self.pickers(table)?;
        if self.shape.contains(&0) || table.length() == 0 {
            return pickers.iter().try_for_each(Picker::check);
        }
        let mut strided = self.strided(table)?;
        if let [only] = &pickers[..]
            && only.index.dtype() == DType::I64
        {
            only.check()?;
            let axis = Axis { size: only.size, stride: only.stride };
            return work(&Selection { strided, positions: self.spread(table, &only.index)?, axis });
        }
        let common = (pickers.iter()).try_fold(Shape::new(), |common, picker| {
            shape::broadcast(&common, picker.index.shape())
        })?;
        let reaches = || pickers.iter().map(|picker| (picker.size as isize - 1) * picker.stride);
        // Offsets count from the lowest address, because a negative one would count from the end.
        let lowest: isize = reaches().map(|reach| reach.min(0)).sum();
        strided.offset = strided.offset.wrapping_add_signed(lowest);
        let axis = Axis { size: reaches().map(isize::unsigned_abs).sum::<usize>() + 1, stride: 1 };
        let mut offsets = context.scratch::<i64>(shape::length(&common)?)?;
        offsets.fill(-lowest as i64);
        let mut offsets = ViewMut::of(&mut offsets, Layout::dense(&common, Order::C))?;
        pickers.iter().try_for_each(|picker| picker.add_offsets(&mut offsets))?;
        work(&Selection { strided, positions: self.spread(table, &offsets)?, axis })
    }

    fn pickers(&self, table: &Layout) -> Result<SmallVec<[Picker<'_>; 2]>> {
        let mut pickers = SmallVec::new();
        for (index, axis) in self.indices.iter().zip(self.axis..) {
            // A broadcast index is read once, however often it repeats.
            let mut layout = index.layout().clone();
            for (size, &stride) in layout.shape.iter_mut().zip(&layout.strides) {
                *size = if stride == 0 { 1 } else { *size };
            }
            let (index, from_end) = (index.with_layout(layout)?, self.from_end);
            let (size, stride) = (table.shape[axis], table.strides[axis]);
            pickers.push(Picker { index, axis, size, stride, from_end });
        }
        Ok(pickers)
    }

    /// The table's own axes, with a stride of 0 on those that positions decide.
    fn strided(&self, table: &Layout) -> Result<Layout> {
        let after = self.axis + self.indices.len();
        let mut layout = table.select((0..self.axis).chain(after..table.rank()));
        while layout.rank() < self.shape.len() {
            layout.shape.insert(self.axis, 1);
            layout.strides.insert(self.axis, 0);
        }
        layout.broadcast_to(self.shape)
    }

    /// Repeats `positions` over the table's own axes.
    fn spread<'p>(&self, table: &Layout, positions: &View<'p>) -> Result<View<'p>> {
        let mut layout = positions.layout().clone();
        if !self.along_axis {
            for _ in self.axis + self.indices.len()..table.rank() {
                layout.shape.push(1);
                layout.strides.push(0);
            }
        }
        positions.with_layout(layout.broadcast_to(self.shape)?)
    }
}
