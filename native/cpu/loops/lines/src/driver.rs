//! Shows a kernel one line at a time, as adjacent elements of the type that it computes in.
//!
//! A line that is stored in another way goes through a buffer. Its neighbours go with it, so that a
//! line across memory is moved by a tiled transposition.

use std::array::from_fn;
use std::slice;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::pieces;
use tandem_copy::{Axes, Axis, Panel};
use tandem_reduce::tasks::run_with_room;

use crate::matrix::move_lines;
use crate::passes::{SHORT, lines_in_block};

/// Elements in a batch of lines, whose buffers stay in the L2 cache.
const BATCH: usize = 1 << 13;
/// Elements in a task: enough to pay for handing it to a worker.
pub(crate) const TASK: usize = 1 << 13;
/// The fewest lines that use a few cache lines of each page when they are transposed,
pub(crate) const TILE: usize = 64;
/// and the most elements that a batch may grow to for their sake.
pub(crate) const LARGEST_BATCH: usize = 1 << 20;
const MOST_OUTPUTS: usize = 3;
const MOST_OPERANDS: usize = 1 + MOST_OUTPUTS;

pub struct Lines<'a> {
    pub context: Context<'a>,
    pub axis: usize,
    /// Each operand comes with the dtype that the kernel sees.
    pub input: (&'a View<'a>, DType),
    /// They have the input's shape, but for the axis, and are apart from it and each other.
    pub outputs: &'a [(&'a ViewMut<'a>, DType)],
    /// The length of [`Line::spare`].
    pub spare: usize,
}

pub struct Line<'a> {
    /// 1, unless the kernel asked for blocks. Each operand has them one after another.
    pub lines: usize,
    pub input: &'a [u8],
    pub outputs: [&'a mut [u8]; MOST_OUTPUTS],
    pub spare: &'a mut [u64],
}

struct Operand {
    /// Its rows are the lines of a batch. The address is that of the view's memory.
    stored: Panel,
    dtype: DType,
    length: usize,
    /// Where its buffer starts in a thread's room, if it needs one.
    buffer: Option<usize>,
}

impl Lines<'_> {
    /// Runs `kernel` on every line. If there are fewer tasks than threads, it may use the rest.
    pub fn run(&self, kernel: &(dyn Fn(Line<'_>) + Sync)) -> Result<()> {
        self.run_by(1, kernel)
    }

    /// As [`Self::run`], with several short lines at a time where they are adjacent.
    pub(crate) fn run_in_blocks(
        &self,
        elements: usize,
        kernel: &(dyn Fn(Line<'_>) + Sync),
    ) -> Result<()> {
        self.run_by(lines_in_block(self.input.0.shape()[self.axis], elements), kernel)
    }

    fn run_by(&self, block: usize, kernel: &(dyn Fn(Line<'_>) + Sync)) -> Result<()> {
        match self.outputs.len() {
            1 => self.run_with::<2>(block, kernel),
            2 => self.run_with::<3>(block, kernel),
            _ => self.run_with::<MOST_OPERANDS>(block, kernel),
        }
    }

    /// `N` counts the input and the outputs.
    fn run_with<const N: usize>(
        &self,
        mut block: usize,
        kernel: &(dyn Fn(Line<'_>) + Sync),
    ) -> Result<()> {
        assert_eq!(N, 1 + self.outputs.len());
        let views: [(&View<'_>, DType); N] = from_fn(|i| match i.checked_sub(1) {
            Some(i) => (&**self.outputs[i].0, self.outputs[i].1),
            None => self.input,
        });
        let empty: [bool; N] = from_fn(|i| views[i].0.length() == 0);
        if empty[1..].iter().all(|&empty| empty) {
            return Ok(());
        }
        // Nothing has checked the strides of an empty view.
        let stride = |i: usize, axis| if empty[i] { 0 } else { views[i].0.layout().strides[axis] };
        let mut starts = Axes::<N>::new(from_fn(|i| views[i].0.layout().offset as isize));
        for (axis, &size) in self.input.0.shape().iter().enumerate() {
            if axis != self.axis {
                starts.push(size, from_fn(|i| stride(i, axis)));
            }
        }
        starts.sort();
        starts.coalesce();
        let Axis { size: neighbours, strides: line_strides } = starts.pop();
        let mut operands: [Operand; N] = from_fn(|i| {
            let (view, dtype) = views[i];
            let length = view.shape()[self.axis];
            let stride = if length > 1 { stride(i, self.axis) } else { 1 };
            Operand {
                stored: Panel::of(view, 0, line_strides[i], stride),
                dtype,
                length,
                buffer: None,
            }
        });
        let longest = operands.iter().map(|operand| operand.length).fold(1, usize::max);
        let batch = if neighbours.saturating_mul(longest) <= BATCH {
            neighbours
        } else {
            let adjacent = operands.iter().all(|operand| operand.stored.column_stride == 1);
            let least = if adjacent { 1 } else { TILE.min(LARGEST_BATCH / longest) };
            (BATCH / longest).max(least).clamp(1, neighbours)
        };
        let (spare, mut words) = (self.spare, self.spare);
        for Operand { stored, dtype, length, buffer } in &mut operands {
            // Short lines gain more by going in blocks than a copy costs.
            let has_gaps = batch > 1 && stored.row_stride != *length as isize;
            let is_gathered =
                stored.column_stride != 1 || (has_gaps && block > 1 && longest <= SHORT);
            if is_gathered || *dtype != stored.dtype || *length == 0 {
                let start = words.saturating_add(7) & !7;
                *buffer = Some(start);
                words = start.saturating_add(dtype.bytes(batch * *length)?.div_ceil(8));
            } else if has_gaps {
                block = 1;
            }
        }
        let per_run = pieces(neighbours, batch);
        let batches = starts.length() * per_run;
        let grain = if batches == 1 { 1 } else { TASK.div_ceil(batch * longest) };
        run_with_room(self.context, pieces(batches, grain), words, &|room, task| {
            for index in task * grain..batches.min((task + 1) * grain) {
                let (run, first) = if per_run == 1 {
                    (index, 0)
                } else {
                    (index / per_run, index % per_run * batch)
                };
                let offsets = starts.offsets_at(run);
                let panels = from_fn(|i| operands[i].stored.moved(offsets[i]).at(first, 0));
                let count = batch.min(neighbours - first);
                // SAFETY: the lines are in their views, and no other batch has them. The room was
                // measured for the spare words and a batch in each buffer.
                unsafe { run_batch(spare, &operands, &panels, [count, block], room, kernel) };
            }
        })
    }
}

// SAFETY: it only says where elements are. `run_batch` states who may reach them.
unsafe impl Sync for Operand {}

/// # Safety
/// Each panel has `count` lines of its operand, which no other thread uses if they are an
/// output's, and `room` holds the spare words and each buffer. If `block` is over 1, the lines of an
/// operand without a buffer are adjacent.
#[inline(always)]
unsafe fn run_batch<const N: usize>(
    spare: usize,
    operands: &[Operand; N],
    stored: &[Panel; N],
    [count, block]: [usize; 2],
    room: &mut [u64],
    kernel: &dyn Fn(Line<'_>),
) {
    let room = room.as_mut_ptr();
    let seen: [Panel; N] = from_fn(|i| match operands[i] {
        Operand { buffer: Some(start), dtype, length, .. } => {
            Panel::dense(room.wrapping_add(start).cast(), dtype, length)
        }
        _ => stored[i],
    });
    let bytes: [usize; N] = from_fn(|i| operands[i].length * operands[i].dtype.size());
    // SAFETY: the caller's promise. The slices of one line are apart, and end with its call.
    unsafe {
        if operands[0].buffer.is_some() {
            move_lines(stored[0], seen[0], count, operands[0].length);
        }
        let mut line = 0;
        while line < count {
            let lines = block.min(count - line);
            let output = |i: usize| match seen.get(i) {
                Some(panel) => {
                    slice::from_raw_parts_mut(panel.at(line, 0).address, lines * bytes[i])
                }
                None => &mut [],
            };
            kernel(Line {
                lines,
                input: slice::from_raw_parts(seen[0].at(line, 0).address, lines * bytes[0]),
                outputs: [output(1), output(2), output(3)],
                spare: slice::from_raw_parts_mut(room, spare),
            });
            line += lines;
        }
        for i in (1..operands.len()).filter(|&i| operands[i].buffer.is_some()) {
            move_lines(seen[i], stored[i], count, operands[i].length);
        }
    }
}
