//! Brings every kind of subscript to one form: a strided part, plus one position an element.

use tandem_base::view::{Context, StackBuffer, View, ViewMut};
use tandem_base::{DType, Layout, Order, Result, shape};
use tandem_copy::{Axes, FEW, Panel, broadcast_strides, load_all};

use crate::TASK_LENGTH;
use crate::pairs::{PairLoop, Pairs, Part, Strayed};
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

/// The operands of a selection's axes.
pub(crate) const OTHER: usize = 0;
pub(crate) const TABLE: usize = 1;
pub(crate) const POSITIONS: usize = 2;

/// Pairs each element of another view with one of the table, which lies `position * stride` beyond
/// the table's own offset in the axes.
pub(crate) struct Selection<'a> {
    /// The other view, the table, and the positions, which are of int64.
    pub views: [&'a View<'a>; 3],
    pub axis: Axis,
    pub strayed: Strayed,
}

impl Selection<'_> {
    /// Runs `action` on one rectangle, given each operand's panel.
    ///
    /// # Safety
    /// The panels are the same rectangle of the selection's axes, and suit `action`.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        (action, part): (PairLoop, Part),
        [rows, columns]: [usize; 2],
        panel: impl Fn(usize) -> Panel,
    ) {
        let (other, table, positions) = (panel(OTHER), panel(TABLE), panel(POSITIONS));
        let (axis, strayed) = (self.axis, &self.strayed);
        // SAFETY: the caller's promise is passed on.
        unsafe { action(&Pairs { rows, columns, table, positions, other, axis, part, strayed }) }
    }

    /// Runs `action` on every pair of its part, in the C order of `axes`.
    ///
    /// # Safety
    /// The axes are the selection's or a part of them, and its views suit `action`.
    #[inline(always)]
    pub unsafe fn run_planes(&self, action: (PairLoop, Part), axes: &Axes<3>) {
        axes.visit_planes(|offsets, rows, columns| {
            let panel = |i: usize| {
                Panel::of(self.views[i], offsets[i], rows.strides[i], columns.strides[i])
            };
            // SAFETY: the caller's promise, for one plane.
            unsafe { self.run(action, [rows.size, columns.size], panel) }
        });
    }
}

/// Any position below `size` gives an element of the table.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub size: usize,
    pub stride: isize,
}

impl Subscript<'_> {
    /// Checks every position, and then calls `work` unless no element is meant.
    ///
    /// `other` broadcasts to the shape of the elements that are meant.
    #[inline]
    pub(crate) fn resolve(
        &self,
        context: Context<'_>,
        table: &View<'_>,
        other: &View<'_>,
        work: &dyn Fn(&Selection<'_>, &mut Axes<3>),
    ) -> Result<()> {
        let layout = table.layout();
        let pickers = || self.pickers(layout);
        let has_positions = self.indices.iter().all(|index| index.length() > 0);
        if !has_positions || self.shape.contains(&0) || table.length() == 0 {
            other.layout().broadcast_to(self.shape)?;
            return pickers().filter(|_| has_positions).try_for_each(|picker| picker.check());
        }
        if let ([index], Some(only)) = (self.indices, pickers().next()) {
            let axis = Axis { size: only.size, stride: only.stride };
            let is_int64 = index.dtype() == DType::I64;
            if index.length() <= FEW && !(is_int64 && index.layout().is_dense(Order::C)) {
                let mut buffer = StackBuffer::<i64, FEW>::new();
                let positions = buffer.filled(index.length(), 0);
                load_all(index, positions)?;
                // The checks below choose which bad position to name.
                if only.first_outside(positions).is_none() {
                    let positions = ViewMut::dense(positions, index.shape());
                    return self.select([other, table, &positions], axis, 0, work);
                }
            }
            if is_int64 {
                only.check()?;
                return self.select([other, table, index], axis, 0, work);
            }
        }
        let mut common = pickers().next().map(|first| first.distinct().shape).unwrap_or_default();
        for picker in pickers().skip(1) {
            common = shape::broadcast(&common, &picker.distinct().shape)?;
        }
        let reaches = || pickers().map(|picker| (picker.size as isize - 1) * picker.stride);
        // Offsets count from the lowest address, because a negative one would count from the end.
        let lowest: isize = reaches().map(|reach| reach.min(0)).sum();
        let axis = Axis { size: reaches().map(isize::unsigned_abs).sum::<usize>() + 1, stride: 1 };
        context.with_scratch(shape::length(&common)?, |offsets| {
            tandem_copy::pool::run_chunks(offsets, 2 * TASK_LENGTH, |_, offsets| {
                offsets.fill(-lowest as i64)
            });
            let mut offsets = ViewMut::dense(offsets, &common);
            pickers().try_for_each(|picker| picker.add_offsets(&mut offsets))?;
            self.select([other, table, &offsets], axis, lowest, work)
        })
    }

    /// Whether the loop checks all that a pass over the positions would: they are one int64 index
    /// that counts from the end.
    pub(crate) fn can_go_unchecked(&self, table: &View<'_>) -> bool {
        matches!(self.indices, [index] if index.dtype() == DType::I64)
            && self.from_end
            && table.length() > 0
            && !self.shape.contains(&0)
    }

    /// As [`Self::resolve`] with no pass over the positions beforehand. After an error, `work` may
    /// have done a part.
    pub(crate) fn resolve_unchecked(
        &self,
        table: &View<'_>,
        other: &View<'_>,
        work: &dyn Fn(&Selection<'_>, &mut Axes<3>),
    ) -> Result<()> {
        assert!(self.can_go_unchecked(table));
        let (size, stride) = (table.shape()[self.axis], table.layout().strides[self.axis]);
        self.select([other, table, &self.indices[0]], Axis { size, stride }, 0, work)
    }

    #[inline]
    fn pickers(&self, table: &Layout) -> impl Iterator<Item = Picker<'_>> {
        self.indices.iter().zip(self.axis..).map(move |(index, axis)| {
            let (size, stride) = (table.shape[axis], table.strides[axis]);
            Picker { index, axis, size, stride, from_end: self.from_end }
        })
    }

    /// Lines the views up, with the table moved by `shift`, and calls `work`.
    fn select(
        &self,
        views: [&View<'_>; 3],
        axis: Axis,
        shift: isize,
        work: &dyn Fn(&Selection<'_>, &mut Axes<3>),
    ) -> Result<()> {
        let [other, table, positions] = views.map(View::layout);
        // The positions decide the axes from `self.axis` to `end`, and the table's own follow.
        let after = self.axis + self.indices.len();
        let end = self.shape.len() - (table.rank() - after);
        let in_other = broadcast_strides(other, self.shape)?;
        let spanned = if self.along_axis { self.shape } else { &self.shape[..end] };
        let in_positions = broadcast_strides(positions, spanned)?;
        let mut axes = Axes::new([other, table, positions].map(|layout| layout.offset as isize));
        axes.offsets[TABLE] += shift;
        for (i, &size) in self.shape.iter().enumerate() {
            let own = if i < self.axis { Some(i) } else { i.checked_sub(end).map(|i| after + i) };
            let in_table = own.filter(|&own| table.shape[own] != 1).map_or(0, |own| {
                assert_eq!(table.shape[own], size);
                table.strides[own]
            });
            axes.push(size, [in_other(i), in_table, in_positions(i)]);
        }
        let selection = Selection { views, axis, strayed: Strayed::default() };
        work(&selection, &mut axes);
        selection.strayed.into_result()
    }
}
