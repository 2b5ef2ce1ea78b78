//! Upsamples, filters and downsamples in one step. A plain convolution has both rates 1.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Order, Result};
use tandem_copy::pool::{self, Shared};
use tandem_simd::dispatch;

use crate::number::Number;
use crate::sums::{Dots, Phases, Slide};

/// The products in a task.
const TASK_WORK: usize = 1 << 17;
/// A task's results are a multiple of every instruction set's tile.
const WIDEST_TILE: usize = 128;
/// With fewer results in a line, dot products fill the vectors better.
const FEWEST_SLID: usize = 32;

/// Result `m` is the sum of `taps[k] × u[start + m × down − k]`, where `u` is the signal with
/// `up − 1` zeros after each sample, and zeros on both sides.
#[derive(Clone, Copy)]
pub struct Resampling {
    pub up: usize,
    pub down: usize,
    pub start: isize,
}

impl Resampling {
    /// The other axes of both inputs broadcast to those of the output, which is dense and not empty.
    pub fn run(
        self,
        context: Context<'_>,
        signal: &View<'_>,
        taps: &View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let summed = match output.dtype() {
            DType::F32 => return self.run_as::<f32>(context, signal, taps, output),
            DType::F64 => return self.run_as::<f64>(context, signal, taps, output),
            DType::I64 => return self.run_as::<i64>(context, signal, taps, output),
            dtype if dtype.is_float() => DType::F32,
            _ => DType::I64,
        };
        context.with_temporary(summed, &output.layout().shape.clone(), |sums| {
            self.run(context, signal, taps, sums)?;
            tandem_copy::copy(context, sums, output)
        })
    }

    fn run_as<T: Number>(
        self,
        context: Context<'_>,
        signal: &View<'_>,
        taps: &View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let last = |view: &View<'_>| view.layout().axes().next_back().expect("it has an axis");
        let ((length, step), (tap_count, _), (count, _)) = (last(signal), last(taps), last(output));
        if length == 0 || tap_count == 0 {
            output.as_mut_slice::<T>().expect("an output is dense").fill(T::default());
            return Ok(());
        }
        if signal.dtype() != T::DTYPE || (step != 1 && length > 1) {
            return context.with_temporary(T::DTYPE, signal.shape(), |dense| {
                tandem_copy::copy(context, signal, dense)?;
                self.run_as::<T>(context, dense, taps, output)
            });
        }
        let Self { up, down, start } = self;
        let slides = up == 1 && down == 1 && count >= FEWEST_SLID;
        let pitch = tap_count.div_ceil(up);
        let size = if slides { tap_count } else { up.min(tap_count) * pitch };
        let filters = taps.length() / tap_count;
        let mut table = context.scratch::<T>(filters * size)?;
        if slides {
            tandem_copy::load_all(taps, &mut table)?;
        } else {
            arrange_phases(taps, up, pitch, &mut table);
        }

        let batch = output.layout().select(0..output.layout().rank() - 1).shape;
        let starts = |layout: &Layout| layout.select(0..layout.rank() - 1).broadcast_to(&batch);
        let signals = starts(signal.layout())?;
        let filters = starts(&Layout::dense(taps.shape(), Order::C))?;
        let cost = pitch.min(length) + if slides { 8 } else { 64 };
        let most = (TASK_WORK / cost).max(1).next_multiple_of(if slides { WIDEST_TILE } else { 1 });
        let (pieces, samples) = (count.div_ceil(most), signal.memory::<T>());
        let results = Shared::new(output.as_mut_slice::<T>().expect("an output is dense"));
        pool::run_ranges(signals.length() * pieces, most / count, |range| {
            let lines = range.start / pieces..range.end.div_ceil(pieces);
            let offsets = signals.offsets_in(lines.clone()).zip(filters.offsets_in(lines.clone()));
            for (line, (signal, filter)) in lines.zip(offsets) {
                let samples = &samples[signal as usize..][..length];
                let taps = &table[filter as usize / tap_count * size..][..size];
                for piece in range.start.max(line * pieces)..range.end.min((line + 1) * pieces) {
                    let first = (piece - line * pieces) * most;
                    // SAFETY: no two pieces have a result in common.
                    let out =
                        unsafe { results.part(line * count + first, most.min(count - first)) };
                    let start = start + (first * down) as isize;
                    if slides {
                        dispatch(Slide { samples, taps, start, out });
                    } else {
                        let phases = Phases { rows: taps, pitch, full: (tap_count - 1) % up + 1 };
                        dispatch(Dots { samples, phases, up, down, start, out });
                    }
                }
            }
        });
        Ok(())
    }
}

/// Fills the rows of each filter's [`Phases`].
fn arrange_phases<T: Number>(taps: &View<'_>, up: usize, pitch: usize, table: &mut [T]) {
    let (layout, mut rows) = (taps.layout(), table.chunks_exact_mut(pitch));
    let (tap_count, step) = layout.axes().next_back().expect("it has an axis");
    for start in layout.select(0..layout.rank() - 1).offsets() {
        for (phase, row) in (0..up.min(tap_count)).zip(&mut rows) {
            let count = (tap_count - phase).div_ceil(up);
            let last = start + (phase + (count - 1) * up) as isize * step;
            let back = if count > 1 { -(up as isize) * step } else { 1 };
            tandem_copy::load(taps, last, back, &mut row[pitch - count..]);
        }
    }
}
