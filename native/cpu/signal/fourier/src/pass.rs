//! Transforms every line along one axis, with threads across blocks of lines.
//!
//! Lines that are not ready as they lie go through slots in scratch space, where each result takes
//! the slot that the line before it has left.

use bytemuck::cast_slice_mut;
use num_complex::Complex;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Result};
use tandem_copy::pool::{self, Shared};
use tandem_copy::{Panel, coalesce, transfer};

use crate::float::Float;
use crate::lanes::Lanes;
use crate::line::{Kind, Line, complete};
use crate::vector::{Taper, dispatch};

/// The bytes of short lines in a block, which then stays in the L1 cache.
const BLOCK_BYTES: usize = 16 << 10;
/// The elements in a task.
const TASK_LENGTH: usize = 4096;

/// How many columns of this many complex numbers to move at once: enough to use whole cache lines.
pub fn block_lines<T: Float>(length: usize) -> usize {
    let bytes = length * size_of::<Complex<T>>();
    let least = if bytes <= BLOCK_BYTES { 2 * T::PER_LINE } else { T::PER_LINE };
    (BLOCK_BYTES / bytes).max(1).next_multiple_of(least)
}

/// The complex numbers from one slot to the next: an odd number of cache lines, so that slots
/// spread over the cache's sets.
pub fn pitch_for<T: Float>(length: usize) -> usize {
    if length <= T::PER_LINE { length } else { (length.div_ceil(T::PER_LINE) | 1) * T::PER_LINE }
}

/// The complex numbers from one thread's scratch space to the next. Without a gap, the CPU's
/// prefetcher follows a transform's strides into the next one, and takes its cache lines away.
pub fn share_for<T: Float>(length: usize, threads: usize) -> usize {
    const GAP_BYTES: usize = 32 << 10;
    let gap = if threads > 1 { GAP_BYTES / size_of::<Complex<T>>() } else { 0 };
    length.next_multiple_of(T::PER_LINE) + gap
}

pub struct Pass<'a, T> {
    pub line: &'a Line<T>,
    pub axis: usize,
    pub window: Option<&'a [T]>,
}

/// One side of a pass.
struct Side<'a> {
    view: &'a View<'a>,
    /// Where each row of lines starts.
    rows: Layout,
    /// From one line to the next, and from one element to the next.
    strides: [isize; 2],
    /// What the transform takes or gives: a dtype, and so many elements.
    wanted: (DType, usize),
    /// How many of those the view has.
    present: usize,
    is_staged: bool,
}

impl Side<'_> {
    /// The lines from `first` on, in a row.
    fn panel(&self, row: usize, first: usize, count: usize) -> Panel {
        let start = self.rows.offsets_in(row..row + 1).next().expect("the row exists");
        let offset = start.wrapping_add(self.strides[0].wrapping_mul(first as isize));
        Panel::checked(self.view, offset, (count, self.strides[0]), (self.present, self.strides[1]))
    }

    /// The real numbers in so many elements.
    fn parts(&self, elements: usize) -> usize {
        elements << u32::from(self.wanted.0.is_complex())
    }

    /// Slots of `pitch` complex numbers.
    fn slots<T>(&self, slots: &mut [Complex<T>], pitch: usize) -> Panel {
        Panel::dense(slots.as_mut_ptr().cast(), self.wanted.0, 2 * pitch / self.parts(1))
    }
}

/// Lines that are transformed together.
struct Block<'a, T> {
    sides: [&'a Side<'a>; 2],
    panels: [Panel; 2],
    count: usize,
    /// That of the slots.
    pitch: usize,
    lanes: Option<Lanes<'a, T>>,
}

impl<T: Float> Pass<'_, T> {
    /// Without an input it works in place.
    pub fn run(
        &self,
        context: Context<'_>,
        input: Option<&View<'_>>,
        output: &ViewMut<'_>,
    ) -> Result<()> {
        let (views, axis) = ([input.unwrap_or(output), &**output], self.axis);
        let others = || (0..output.layout().rank()).filter(|&other| other != axis);
        let mut layouts = views.map(|view| view.layout().select(others()));
        coalesce(&mut layouts);
        let width = layouts[0].shape.last().copied().unwrap_or(1);
        let is_across = views.iter().any(|view| view.layout().strides[axis] != 1);
        let lanes = self.line.lanes(width, is_across);
        let takes_columns = lanes.is_some() && self.line.kind() != Kind::RealToWhole;
        let [mut from, to] = [0, 1].map(|side| {
            let (view, wanted, lines) = (views[side], self.line.sides()[side], &layouts[side]);
            let present = view.shape()[axis].min(wanted.1);
            let strides = [lines.strides.last().copied().unwrap_or(0), view.layout().strides[axis]];
            let is_ready =
                strides[1] == 1 || (takes_columns && strides[0] == 1 && wanted.0.is_complex());
            let is_staged = (view.dtype(), present) != wanted || !is_ready;
            let rows = lines.select(0..lines.rank().saturating_sub(1));
            Side { view, rows, strides, wanted, present, is_staged }
        });
        from.is_staged |= (input.is_none() && lanes.is_none()) || self.window.is_some();

        let longest = from.parts(from.wanted.1).max(to.parts(to.wanted.1)).div_ceil(2);
        let lines = match lanes {
            Some(lanes) => lanes.group(is_across),
            None if self.line.is_threaded() => 1,
            None if is_across => block_lines::<T>(longest),
            None => (BLOCK_BYTES / size_of::<Complex<T>>() / longest).max(1),
        };
        let (lines, pitch) = (lines.min(width), pitch_for::<T>(longest));
        let slots = match (from.is_staged, to.is_staged) {
            (false, false) => 0,
            (true, true) => lines + 1,
            _ => lines,
        };
        let slots = (slots * pitch).next_multiple_of(T::PER_LINE);
        let own = lanes.map_or(self.line.scratch_length(), |lanes| lanes.scratch_length(lines));

        let blocks_in_row = width.div_ceil(lines);
        let blocks = from.rows.length() * blocks_in_row;
        let grain = TASK_LENGTH.div_ceil(lines * longest);
        let tasks = blocks.div_ceil(grain);
        let threads = if self.line.is_threaded() { 1 } else { pool::threads().min(tasks) };
        let share = share_for::<T>(slots + own, threads);
        context.with_scratch(threads * share, |scratch| {
            let scratch = Shared::new(scratch);
            pool::run_shared(threads, tasks, &|worker, task| {
                // SAFETY: a worker has its share alone.
                let share = unsafe { scratch.part(worker * share, share) };
                let (slots, scratch) = share.split_at_mut(slots);
                for block in task * grain..blocks.min((task + 1) * grain) {
                    let (row, first) = (block / blocks_in_row, block % blocks_in_row * lines);
                    let count = lines.min(width - first);
                    let panels = [&from, &to].map(|side| side.panel(row, first, count));
                    let block = Block { sides: [&from, &to], panels, count, pitch, lanes };
                    // SAFETY: the panels were checked, and blocks have no line in common.
                    unsafe { self.block(block, slots, scratch) };
                }
            });
            Ok(())
        })
    }

    /// # Safety
    /// The panels hold `count` lines of their sides, and nothing else is using those of the output.
    unsafe fn block(
        &self,
        block: Block<'_, T>,
        slots: &mut [Complex<T>],
        scratch: &mut [Complex<T>],
    ) {
        let Block { sides: [from, to], panels: [source, target], count, pitch, lanes } = block;
        let [reads, writes] = [from, to].map(|side| side.parts(side.wanted.1));
        let first_slot = usize::from(from.is_staged && to.is_staged);
        if from.is_staged {
            let staged = &mut slots[first_slot * pitch..][..count * pitch];
            // SAFETY: the caller's promise, and a slot holds a line.
            unsafe { transfer(source, from.slots(staged, pitch), count, from.present) };
            for slot in staged.chunks_exact_mut(pitch) {
                let line = &mut cast_slice_mut::<_, T>(slot)[..reads];
                let (given, rest) = line.split_at_mut(from.parts(from.present));
                rest.fill(T::zero());
                self.window.into_iter().for_each(|window| dispatch(Taper(given, window)));
            }
        }
        let [given, staged] = [from, to].map(|side| side.slots(slots, pitch));
        let read = if from.is_staged { given.at(first_slot, 0) } else { source };
        let written = if to.is_staged { staged } else { target };
        // SAFETY: each has the lines of its side, as the transform takes them.
        unsafe {
            match lanes {
                Some(lanes) => self.in_lanes(lanes, [read, written], count, scratch),
                None => self.in_turn([read, written], count, [reads, writes], scratch),
            }
        }
        // SAFETY: the caller's promise, and the slots hold the results.
        unsafe {
            match to.is_staged {
                false => {}
                true if count == 1 => transfer(staged, target, 1, to.present),
                true => transfer(staged.transposed(), target.transposed(), to.present, count),
            }
        }
    }

    /// # Safety
    /// As [`Lanes::run`]. The elements of a real signal's whole spectrum are adjacent.
    unsafe fn in_lanes(
        &self,
        lanes: Lanes<'_, T>,
        [read, written]: [Panel; 2],
        count: usize,
        scratch: &mut [Complex<T>],
    ) {
        // SAFETY: the caller's promise.
        unsafe { lanes.run(read, written, count, scratch) };
        let [_, (_, length)] = self.line.sides();
        for line in 0..if self.line.kind() == Kind::RealToWhole { count } else { 0 } {
            let start = written.at(line, 0).address.cast();
            // SAFETY: the caller's promise.
            complete::<T>(unsafe { std::slice::from_raw_parts_mut(start, length) });
        }
    }

    /// # Safety
    /// Each panel has `count` lines of so many adjacent real numbers. A line that is written is
    /// apart from the line that it is made of, and from all after that.
    unsafe fn in_turn(
        &self,
        panels @ [read, written]: [Panel; 2],
        count: usize,
        [reads, writes]: [usize; 2],
        scratch: &mut [Complex<T>],
    ) {
        let is_one_run = self.line.takes_many()
            && read.address != written.at(1, 0).address
            && panels.iter().all(|panel| panel.is_dense(count, reads / 2));
        let together = if is_one_run { count } else { 1 };
        for line in (0..count).step_by(together) {
            let [from, to] = panels.map(|panel| panel.at(line, 0).address.cast::<T>());
            // SAFETY: the caller's promise, and panels that share the slots are not one run.
            let (from, to) = unsafe {
                (
                    std::slice::from_raw_parts(from, together * reads),
                    std::slice::from_raw_parts_mut(to, together * writes),
                )
            };
            self.line.run(from, to, scratch);
        }
    }
}
