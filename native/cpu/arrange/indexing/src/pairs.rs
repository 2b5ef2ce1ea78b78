//! The one loop under gathers and scatters.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_base::{Result, ensure};
use tandem_copy::Panel;

use crate::selection::Axis;

/// A rectangle of a selection. It pairs picked elements of the table with those of another tensor.
pub(crate) struct Pairs<'a> {
    pub rows: usize,
    pub columns: usize,
    /// The strided part of each offset.
    pub table: Panel,
    pub positions: Panel,
    pub other: Panel,
    pub axis: Axis,
    pub strayed: &'a Strayed,
}

/// Notes a position that another thread moved out of range after it was checked.
#[derive(Default)]
pub(crate) struct Strayed(AtomicBool);

impl Strayed {
    #[inline]
    pub fn into_result(self) -> Result<()> {
        ensure!(!self.0.into_inner(), Index, "an index left its range while the op was running");
        Ok(())
    }
}

/// [`Pairs::visit`] for one action and element type.
pub(crate) type PairLoop = unsafe fn(&Pairs<'_>);

impl Pairs<'_> {
    /// Calls `action(in_table, in_other)` on each pair, in C order.
    ///
    /// # Safety
    /// The panels are the same rectangle of a selection and of another view, both of `T`'s size.
    #[inline(always)]
    pub unsafe fn visit<T>(&self, action: impl Fn(*mut T, *mut T)) {
        let Self { rows, columns, table, positions, other, axis, strayed } = *self;
        for row in 0..rows as isize {
            // SAFETY: rows and columns stay in the rectangle, and `offset_of` in the picked axis.
            unsafe {
                let start = table.address.cast::<T>().offset(row * table.row_stride);
                let picks = positions.address.cast::<i64>().offset(row * positions.row_stride);
                let others = other.address.cast::<T>().offset(row * other.row_stride);
                let steps = (table.column_stride, positions.column_stride, other.column_stride);
                let each_picked = |(step, pick_step, other_step): (isize, isize, isize),
                                   axis: Axis| {
                    (0..columns as isize).try_for_each(|i| {
                        let offset = axis.offset_of(picks.offset(i * pick_step))?;
                        action(start.offset(i * step + offset), others.offset(i * other_step));
                        Some(())
                    })
                };
                let all_picked = |(step, _, other_step): (isize, isize, isize)| {
                    let start = start.offset(axis.offset_of(picks)?);
                    for i in 0..columns as isize {
                        action(start.offset(i * step), others.offset(i * other_step));
                    }
                    Some(())
                };
                // Constant strides let the compiler unroll and vectorise.
                let inside = match steps {
                    (1, 0, 1) => all_picked((1, 0, 1)),
                    (_, 0, _) => all_picked(steps),
                    (0, 1, 1) if axis.stride == 1 => {
                        each_picked((0, 1, 1), Axis { stride: 1, ..axis })
                    }
                    _ => each_picked(steps, axis),
                };
                if inside.is_none() {
                    return strayed.0.store(true, Relaxed);
                }
            }
        }
    }
}

impl Axis {
    /// # Safety
    /// `position` can be read.
    #[inline(always)]
    unsafe fn offset_of(self, position: *const i64) -> Option<isize> {
        // SAFETY: the caller's promise. The read is volatile so that the value checked is the one used.
        let position = unsafe { position.read_volatile() } as isize;
        if (position as usize) < self.size {
            return Some(position * self.stride);
        }
        let wrapped = position.wrapping_add(self.size as isize);
        ((wrapped as usize) < self.size).then(|| wrapped * self.stride)
    }
}

/// The instance of a generic [`PairLoop`] for elements of a `Width`.
macro_rules! by_size {
    ($size:expr, $function:ident) => {
        match $size {
            tandem_base::Width::One => $function::<u8> as $crate::pairs::PairLoop,
            tandem_base::Width::Two => $function::<u16>,
            tandem_base::Width::Four => $function::<u32>,
            tandem_base::Width::Eight => $function::<u64>,
        }
    };
}

pub(crate) use by_size;
