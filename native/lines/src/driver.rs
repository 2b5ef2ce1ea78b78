//! Shows a kernel one line at a time, as adjacent elements of the type that it computes in.
//!
//! A line that is stored in another way goes through a buffer. Its neighbours go with it, so that a
//! line across memory is moved by a tiled transposition.

use std::slice;

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Result};
use tandem_copy::{Panel, coalesce, sort_axes, transfer};
use tandem_reduce::tasks::run_with_room;
use tandem_view::{Context, View, ViewMut};

/// Elements in a batch of lines, whose buffers stay in the L2 cache.
const BATCH: usize = 1 << 13;
/// Elements in a task: enough to pay for waking a worker.
const TASK: usize = 1 << 15;
/// The fewest lines that use a few cache lines of each page when they are transposed,
const TILE: usize = 64;
/// and the most elements that a batch may grow to for their sake.
const LARGEST_BATCH: usize = 1 << 20;
const MOST_OUTPUTS: usize = 3;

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
    pub input: &'a [u8],
    pub outputs: [&'a mut [u8]; MOST_OUTPUTS],
    pub spare: &'a mut [u64],
}

struct Operand<'a> {
    view: &'a View<'a>,
    dtype: DType,
    length: usize,
    stride: isize,
    /// From one line of a batch to the next.
    line_stride: isize,
    /// Where its buffer starts in a thread's room, if it needs one.
    buffer: Option<usize>,
}

impl Lines<'_> {
    /// Runs `kernel` on every line. It has the pool to itself when there is a single task.
    pub fn run(&self, kernel: &(dyn Fn(Line<'_>) + Sync)) -> Result<()> {
        if self.outputs.iter().all(|(view, _)| view.length() == 0) {
            return Ok(());
        }
        let views = || [self.input].into_iter().chain(self.outputs.iter().map(|&(v, t)| (&**v, t)));
        let mut starts: SmallVec<[Layout; 4]> = views().map(|(v, _)| self.starts(v)).collect();
        sort_axes(&mut starts);
        coalesce(&mut starts);
        let neighbours = starts[0].shape.last().copied().unwrap_or(1);
        let mut operands = SmallVec::<[Operand<'_>; 4]>::new();
        for ((view, dtype), starts) in views().zip(&mut starts) {
            let length = view.shape()[self.axis];
            let stride = if length > 1 { view.layout().strides[self.axis] } else { 1 };
            let line_stride = starts.shape.pop().and(starts.strides.pop()).unwrap_or(0);
            operands.push(Operand { view, dtype, length, stride, line_stride, buffer: None });
        }
        let longest = operands.iter().map(|operand| operand.length).fold(1, usize::max);
        let least = if operands.iter().all(|operand| operand.stride == 1) { 1 } else { TILE };
        let batch = (BATCH / longest).max(least.min(LARGEST_BATCH / longest)).clamp(1, neighbours);
        let (spare, mut words) = (self.spare, self.spare);
        for operand in &mut operands {
            if operand.stride != 1 || operand.dtype != operand.view.dtype() || operand.length == 0 {
                let start = words.saturating_add(7) & !7;
                operand.buffer = Some(start);
                words =
                    start.saturating_add(operand.dtype.bytes(batch * operand.length)?.div_ceil(8));
            }
        }
        let per_run = neighbours.div_ceil(batch);
        let (batches, grain) = (starts[0].length() * per_run, TASK.div_ceil(batch * longest));
        run_with_room(self.context, batches.div_ceil(grain), words, &|room, task| {
            for index in task * grain..batches.min((task + 1) * grain) {
                let (run, first) = (index / per_run, index % per_run * batch);
                let panels = operands.iter().zip(&starts).map(|(operand, starts)| {
                    let offset = starts.offsets_in(run..run + 1).sum();
                    Panel::of(operand.view, offset, operand.line_stride, operand.stride)
                        .at(first, 0)
                });
                let panels: SmallVec<[Panel; 4]> = panels.collect();
                let count = batch.min(neighbours - first);
                // SAFETY: the lines are in their views, and no other batch has them. The room was
                // measured for the spare words and a batch in each buffer.
                unsafe { run_batch(spare, &operands, &panels, count, room, kernel) };
            }
        })
    }

    /// Where the lines of `view` start.
    fn starts(&self, view: &View<'_>) -> Layout {
        let layout = view.layout();
        let mut starts = layout.select((0..layout.rank()).filter(|&axis| axis != self.axis));
        if layout.length() == 0 {
            // Nothing has checked these.
            starts.strides.fill(0);
        }
        starts
    }
}

/// # Safety
/// Each panel has `count` lines of its operand, which no other thread uses if they are an
/// output's, and `room` holds the spare words and each buffer.
unsafe fn run_batch(
    spare: usize,
    operands: &[Operand<'_>],
    stored: &[Panel],
    count: usize,
    room: &mut [u64],
    kernel: &dyn Fn(Line<'_>),
) {
    let room = room.as_mut_ptr();
    let seen = operands.iter().zip(stored).map(|(operand, &stored)| match operand.buffer {
        Some(start) => Panel::dense(room.wrapping_add(start).cast(), operand.dtype, operand.length),
        None => stored,
    });
    let seen: SmallVec<[Panel; 4]> = seen.collect();
    let seen = &seen[..];
    // SAFETY: the caller's promise. The slices of one line are apart, and end with its call.
    unsafe {
        if operands[0].buffer.is_some() {
            transfer(stored[0], seen[0], count, operands[0].length);
        }
        for line in 0..count {
            let bytes = |i: usize| operands[i].length * operands[i].dtype.size();
            let output = |i: usize| match seen.get(i) {
                Some(panel) => slice::from_raw_parts_mut(panel.at(line, 0).address, bytes(i)),
                None => &mut [],
            };
            kernel(Line {
                input: slice::from_raw_parts(seen[0].at(line, 0).address, bytes(0)),
                outputs: [output(1), output(2), output(3)],
                spare: slice::from_raw_parts_mut(room, spare),
            });
        }
        for i in (1..operands.len()).filter(|&i| operands[i].buffer.is_some()) {
            let (from, to, length) = (seen[i], stored[i], operands[i].length);
            // A transposition is tiled only if the destination's columns are adjacent.
            match to.row_stride == 1 && count > 1 {
                true => transfer(from.transposed(), to.transposed(), length, count),
                false => transfer(from, to, count, length),
            }
        }
    }
}
