//! A cascade of recursive filters along an axis, in float64.
//!
//! Each line runs from its start to its end, so a signal that comes in pieces gives the same bits.
//! Lanes and threads take different lines.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Result, ensure};
use tandem_copy::pool::{self, Shared, cancel};
use tandem_copy::{Panel, coalesce, transfer};
use tandem_simd::dispatch;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::sections::{Block, Sections};

/// The samples, of all lanes, that are filtered at once.
const BLOCK: usize = 1024;
/// The samples in a task.
const TASK_LENGTH: usize = 4096;
/// The multiply-adds of a product that take as long as one state takes for one sample.
const STEP_COST: usize = 16;

struct Lanes;

impl WithSimd for Lanes {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F64_LANES
    }
}

/// The inputs are the signal, the numerators, the denominators, and perhaps the first states. The
/// outputs are the filtered signal and the last states.
///
/// Coefficients have a row for each section. States have an axis of sections, and then the
/// signal's axes with the order in place of `axis`.
pub fn cascade(
    context: Context<'_>,
    axis: usize,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let (count, order) = (outputs[1].shape()[0], outputs[1].shape()[1 + axis]);
    let mut coefficients = context.scratch::<f64>(count * (2 * order + 1))?;
    normalize(&inputs[1], &inputs[2], order, &mut coefficients)?;
    let [filtered, last] = outputs else { unreachable!("the plan has two outputs") };
    if filtered.length() == 0 && last.length() == 0 {
        return Ok(());
    }
    let zero = [0f64];
    let zero = View::of(&zero, Layout::default())?;
    let first = inputs.get(3).unwrap_or(&zero);
    let first = first.with_layout(first.layout().broadcast_to(last.shape())?)?;
    let sections = Sections { order, coefficients: &coefficients };
    run(context, axis, sections, [&inputs[0], filtered, &first, last])
}

/// Fills the coefficients of [`Sections`].
fn normalize(b: &View<'_>, a: &View<'_>, order: usize, coefficients: &mut [f64]) -> Result<()> {
    for (section, own) in coefficients.chunks_exact_mut(2 * order + 1).enumerate() {
        let load = |view: &View<'_>, skipped: isize, values: &mut [f64]| {
            let Layout { strides, offset, .. } = view.layout();
            let start = *offset as isize + section as isize * strides[0];
            tandem_copy::load(view, start.wrapping_add(skipped * strides[1]), strides[1], values);
        };
        let mut lead = [0.0];
        own.fill(0.0);
        load(a, 0, &mut lead);
        ensure!(lead[0] != 0.0, Argument, "the denominator of section {section} starts with 0");
        let (numerator, rest) = own.split_at_mut(order + 1);
        load(b, 0, &mut numerator[..b.shape()[1]]);
        load(a, 1, &mut rest[..a.shape()[1] - 1]);
        numerator.iter_mut().for_each(|value| *value /= lead[0]);
        rest.iter_mut().for_each(|value| *value /= -lead[0]);
    }
    Ok(())
}

/// The views are the signal, the result, and the first and last states. Only the first two lack an
/// axis of sections.
fn run(
    context: Context<'_>,
    axis: usize,
    sections: Sections<'_>,
    views: [&View<'_>; 4],
) -> Result<()> {
    let (length, count, order) = (views[0].shape()[axis], views[3].shape()[0], sections.order);
    let others = || (0..views[0].layout().rank()).filter(|&other| other != axis);
    let mut lines = [0, 1, 2, 3].map(|i| views[i].layout().select(others().map(|at| at + i / 2)));
    coalesce(&mut lines);
    let (across, total) = (lines[0].shape.last().copied().unwrap_or(1), lines[0].length());
    let steps = lines.each_ref().map(|lines| lines.strides.last().copied().unwrap_or(0));
    let rows = lines.each_ref().map(|lines| lines.select(0..lines.rank().saturating_sub(1)));

    // A few long lines are quicker with a thread each.
    let is_wide = across > 1 && (total > pool::threads() || length < TASK_LENGTH);
    let width = if is_wide { dispatch(Lanes) } else { 1 };
    let (groups_in_row, block) = (across.div_ceil(width), (BLOCK / width).min(length.max(1)));
    let groups = rows[0].length() * groups_in_row;
    let grain = TASK_LENGTH.div_ceil(width * (length + count * order).max(1));
    let threads = pool::threads().min(groups.div_ceil(grain));
    let share = ((count * order + block) * width).next_multiple_of(8);
    context.with_scratch(threads * share, |scratch: &mut [f64]| {
        let scratch = Shared::new(scratch);
        pool::run_shared(threads, groups.div_ceil(grain), &|worker, task| {
            // SAFETY: a worker has its share alone.
            let share = unsafe { scratch.part(worker * share, share) };
            for group in task * grain..groups.min((task + 1) * grain) {
                let (row, first) = (group / groups_in_row, group % groups_in_row * width);
                let used = width.min(across - first);
                if used < width {
                    share.fill(0.0);
                }
                let (states, samples) = share.split_at_mut(count * order * width);
                let starts = [0, 1, 2, 3].map(|i| {
                    let start = rows[i].offsets_in(row..row + 1).next().expect("the row exists");
                    start.wrapping_add(steps[i].wrapping_mul(first as isize))
                });
                // Moves the group's lines between `values` and a view, from a place along an axis.
                let exchange = |i: usize, (along, place): (usize, usize), values: &mut [f64]| {
                    let (strides, size) = (&views[i].layout().strides, values.len() / width);
                    let start = starts[i].wrapping_add(strides[along].wrapping_mul(place as isize));
                    let outer = Panel::checked(
                        views[i],
                        start,
                        (size, strides[axis + i / 2]),
                        (used, steps[i]),
                    );
                    let inner = Panel::dense(values.as_mut_ptr().cast(), DType::F64, width);
                    let is_output = i % 2 == 1;
                    let (from, to) = if is_output { (inner, outer) } else { (outer, inner) };
                    // SAFETY: the view's panel was checked. It is written only if it is of an
                    // output, and groups have no line in common.
                    unsafe {
                        match width == 1 || (is_output && to.row_stride == 1) {
                            true => transfer(from.transposed(), to.transposed(), used, size),
                            false => transfer(from, to, size, used),
                        }
                    }
                };
                let each_state = |i: usize, states: &mut [f64]| {
                    let states = states.chunks_exact_mut((order * width).max(1)).enumerate();
                    states.for_each(|(section, state)| exchange(i, (0, section), state));
                };
                each_state(2, states);
                for time in (0..length).step_by(block) {
                    let samples = &mut samples[..block.min(length - time) * width];
                    exchange(0, (axis, time), samples);
                    dispatch(Block { sections, states, samples, is_wide: width > 1 });
                    exchange(1, (axis, time), samples);
                    cancel::progress(STEP_COST * samples.len() * (1 + count * order));
                }
                each_state(3, states);
            }
        });
        Ok(())
    })
}
