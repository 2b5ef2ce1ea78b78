//! The one loop under gathers and scatters.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_base::{Result, ensure};
use tandem_copy::{LINE, Panel};
use tandem_simd::prefetch;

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
    pub part: Part,
    pub strayed: &'a Strayed,
}

/// One of `count` shares of the positions. Each position is in just one.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub index: usize,
    pub count: usize,
}

impl Part {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Pages are dealt out by a hash, so that threads share few cache lines and skewed positions
    /// still spread.
    #[inline(always)]
    fn has(self, bytes: isize) -> bool {
        let hash = ((bytes >> 12) as u32).wrapping_mul(0x9e37_79b9);
        (u64::from(hash) * self.count as u64) >> 32 == self.index as u64
    }
}

/// Rows of this many bytes pay for a vector loop.
pub(crate) const LONG_ROW: usize = 64;
/// How much of a picked row is fetched while the one before it is worked on.
const FETCHED: usize = 2048;
/// The positions that are read before any is used.
const BATCH: usize = 128;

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
        // SAFETY: the caller's promise is passed on, and both rows have that many elements.
        unsafe {
            self.visit_with(
                &action,
                #[inline(always)]
                |picked, other, length| {
                    (0..length).for_each(|i| action(picked.add(i), other.add(i)))
                },
            );
        }
    }

    /// Copies each pair's source to its target. `ends(in_table, in_other)` gives those two.
    ///
    /// # Safety
    /// As [`Self::visit`], and the targets are writable and apart from the sources.
    #[inline(always)]
    pub unsafe fn copy<T: Copy>(&self, ends: impl Fn(*mut T, *mut T) -> (*mut T, *mut T)) {
        type Step = MaybeUninit<[u8; 32]>;
        // SAFETY: the caller's promise. A long row holds a step, which needs no alignment.
        unsafe {
            self.visit_with(
                |picked, other| {
                    let (from, to) = ends(picked, other);
                    to.write(from.read());
                },
                #[inline(always)]
                |picked, other, length| {
                    let (from, to) = ends(picked, other);
                    let step = |at| {
                        to.byte_add(at)
                            .cast::<Step>()
                            .write(from.byte_add(at).cast::<Step>().read())
                    };
                    // The last step goes back to fit.
                    let (last, mut at) = (length * size_of::<T>() - size_of::<Step>(), 0);
                    while at < last {
                        step(at);
                        at += size_of::<Step>();
                    }
                    step(last);
                },
            );
        }
    }

    /// As [`Self::visit`]. `on_rows` does the same to some adjacent pairs, which make a [`LONG_ROW`].
    ///
    /// # Safety
    /// As [`Self::visit`].
    #[inline(always)]
    unsafe fn visit_with<T>(
        &self,
        action: impl Fn(*mut T, *mut T),
        on_rows: impl Fn(*mut T, *mut T, usize),
    ) {
        let Self { rows, columns, table, positions, other, axis, part, strayed } = *self;
        let steps = (table.column_stride, positions.column_stride, other.column_stride);
        if part.count > 1 || (steps == (1, 0, 1) && columns * size_of::<T>() >= LONG_ROW) {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.visit_in_batches(action, on_rows) };
        }
        for row in 0..rows as isize {
            // SAFETY: rows and columns stay in the rectangle, and `offset_of` in the picked axis.
            unsafe {
                let start = table.address.cast::<T>().offset(row * table.row_stride);
                let picks = positions.address.cast::<i64>().offset(row * positions.row_stride);
                let others = other.address.cast::<T>().offset(row * other.row_stride);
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
                        let next = table.row_stride;
                        within_row([start, others], picks, [columns, axis.size], next, &action)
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

impl Pairs<'_> {
    /// As [`Self::visit`], for the positions of its part. It knows the next ones, and fetches them.
    ///
    /// # Safety
    /// As [`Self::visit`].
    #[inline(never)]
    unsafe fn visit_in_batches<T>(
        &self,
        action: impl Fn(*mut T, *mut T),
        on_rows: impl Fn(*mut T, *mut T, usize),
    ) {
        let Self { rows, columns, table, positions, other, .. } = *self;
        // A unit is a whole row if that has one position, and else one element of it.
        let by_rows =
            (table.column_stride, positions.column_stride, other.column_stride) == (1, 0, 1);
        let (lines, units, length) = if by_rows { (1, rows, columns) } else { (rows, columns, 1) };
        let step = |panel: Panel| if by_rows { panel.row_stride } else { panel.column_stride };
        let mut batch = [(std::ptr::null_mut(), std::ptr::null_mut()); BATCH + 1];
        for (line, first) in
            (0..lines).flat_map(|line| (0..units).step_by(BATCH).map(move |first| (line, first)))
        {
            let [start, picks, others] =
                [table, positions, other].map(|panel| panel.at(line, 0).address);
            let mut count = 0;
            for unit in first as isize..units.min(first + BATCH) as isize {
                // SAFETY: the unit is in the rectangle, and `offset_of` stays in the picked axis.
                unsafe {
                    let Some(offset) =
                        self.axis.offset_of(picks.cast::<i64>().offset(unit * step(positions)))
                    else {
                        return self.strayed.0.store(true, Relaxed);
                    };
                    batch[count] = (
                        start.cast::<T>().offset(unit * step(table) + offset),
                        others.cast::<T>().offset(unit * step(other)),
                    );
                    count += usize::from(self.part.has(offset * size_of::<T>() as isize));
                }
            }
            let batch = &batch[..count];
            let bytes = length * size_of::<T>();
            if bytes < LONG_ROW {
                for &(picked, other) in batch {
                    // SAFETY: both rows have that many adjacent elements.
                    (0..length).for_each(|i| unsafe { action(picked.add(i), other.add(i)) });
                }
                continue;
            }
            let ahead = (FETCHED / 2 / bytes).max(1);
            tandem_simd::dispatch(tandem_simd::inlined(
                #[inline(always)]
                || {
                    for (i, &(picked, other)) in batch.iter().enumerate() {
                        let (next, _) = batch[(i + ahead).min(batch.len() - 1)];
                        for line in 0..FETCHED.min(bytes).div_ceil(LINE) {
                            prefetch(next.wrapping_byte_add(line * LINE));
                        }
                        on_rows(picked, other, length);
                    }
                },
            ));
        }
    }
}

/// Pairs `count` adjacent elements of the other view with picks among `size` adjacent ones of the
/// table. Picks in no order would each wait for memory, so it fetches the row that is `next` elements on.
///
/// # Safety
/// Those elements and `count` positions exist, and suit `action`.
#[inline(always)]
unsafe fn within_row<T>(
    [start, others]: [*mut T; 2],
    picks: *const i64,
    [count, size]: [usize; 2],
    next: isize,
    action: impl Fn(*mut T, *mut T),
) -> Option<()> {
    const GROUP: usize = 8;
    let (axis, whole) = (Axis { size, stride: 1 }, count / GROUP * GROUP);
    let next = start.wrapping_offset(next);
    // SAFETY: the caller's promise, and `offset_of` stays in the row.
    unsafe {
        for first in (0..whole).step_by(GROUP) {
            prefetch(next.wrapping_add(first.min(size)));
            prefetch(picks.wrapping_add(first).wrapping_byte_add(FETCHED));
            prefetch(others.wrapping_add(first).wrapping_byte_add(FETCHED));
            let mut offsets = [0; GROUP];
            for (i, offset) in offsets.iter_mut().enumerate() {
                *offset = axis.offset_of(picks.add(first + i))?;
            }
            for (i, offset) in offsets.into_iter().enumerate() {
                action(start.offset(offset), others.add(first + i));
            }
        }
        for i in whole..count {
            action(start.offset(axis.offset_of(picks.add(i))?), others.add(i));
        }
    }
    Some(())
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
        counts_from_end();
        let wrapped = position.wrapping_add(self.size as isize);
        ((wrapped as usize) < self.size).then(|| wrapped * self.stride)
    }
}

/// Keeps the rare way out of the loops.
#[cold]
fn counts_from_end() {}

/// The instance of a generic [`PairLoop`] for elements of a `Width`.
macro_rules! by_size {
    ($size:expr, $function:ident) => {
        match $size {
            tandem_base::Width::One => $function::<u8> as $crate::pairs::PairLoop,
            tandem_base::Width::Two => $function::<u16>,
            tandem_base::Width::Four => $function::<u32>,
            tandem_base::Width::Eight => $function::<u64>,
            tandem_base::Width::Sixteen => $function::<[u64; 2]>,
        }
    };
}

pub(crate) use by_size;
