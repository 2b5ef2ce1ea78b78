//! The gradient of a convolution's weight: a product with a row for each channel and tap, a term for
//! each pixel and a column for each filter. The patches are read from a padded copy of the input.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{IndexedProduct, Matrix, Number, Paneling, TASK_WORK, Target};
use tandem_gemm::{blocks, carve, dense_elements, in_lines, run_with_scratch};
use tandem_simd::pulp::{Simd, WithSimd};

use super::parts::{Parts, add_up};
use super::runs::Runs;
use super::{CHANNELS, clear, even_step, narrow, pitch_for, table};
use crate::convolution::depthwise;
use crate::geometry::{Axis, Block, Blocks, Geometry};
use crate::vector::Float;

/// A panel of this many pixels fits the L1 cache.
const PIXELS: usize = 256;
/// About this many rows of sums fit the L2 cache, beside the channels that they come from.
const ROWS: usize = 576;
const MOST_CHANNELS: usize = 128;
/// The pixels are shared out until there are this many tasks, with at least this many pixels in
/// each part. More tasks serve only large machines, so their parts have to cost less.
const TASKS: [[usize; 2]; 2] = [[32, 512], [128, 2048]];

impl Geometry {
    /// Fills a dense `out` of a float dtype, given the gradient of the convolution's result.
    pub fn weight_gradient(
        &self,
        context: Context<'_>,
        gradient: &View<'_>,
        input: &View<'_>,
        out: &mut ViewMut<'_>,
    ) -> Result<()> {
        match out.dtype() {
            _ if out.length() == 0 => Ok(()),
            DType::F64 => run::<f64>(context, self, gradient, input, out),
            _ => run::<f32>(context, self, gradient, input, out),
        }
    }

    /// Into how many parts the sums over `blocks` are cut, when each part is `tasks` tasks.
    pub(super) fn parts(&self, blocks: &Blocks, tasks: usize) -> usize {
        let pixels = self.outputs().iter().product::<usize>();
        let filters = self.groups * self.filters;
        let worth = tandem_gemm::work([filters, pixels, self.channels * self.taps()]) / TASK_WORK;
        // Adding up a part should cost little beside making it.
        let [few, many] = TASKS.map(|[most, least]| (most.min(worth) / tasks).min(pixels / least));
        1 << few.max(many).min(blocks.count()).max(1).ilog2()
    }
}

fn run<T: Float>(
    context: Context<'_>,
    of: &Geometry,
    gradient: &View<'_>,
    input: &View<'_>,
    out: &ViewMut<'_>,
) -> Result<()> {
    let Geometry { images, groups, channels, filters, axes: [down, across] } = *of;
    let (taps, area) = (of.taps(), down.size * across.size);
    if input.length() == 0 {
        clear::<T>(Target::of(out, 1, out.length()));
        return Ok(());
    }
    let [gradient_copy, input_copy, spare] = &mut [None, None, None];
    let gradient = dense_elements::<T>(context, gradient, gradient_copy)?;
    let input = dense_elements::<T>(context, input, input_copy)?;
    if depthwise::suits(of)
        && !narrow::is_quickest(of)
        && depthwise::weight_gradient(context, of, [gradient, input], out)?
    {
        return Ok(());
    }
    if narrow::suits(of) {
        return narrow::weight_gradient(context, of, gradient, input, out);
    }
    let gradient = Matrix::dense(gradient, images * groups * filters, down.out * across.out);

    let (width, outputs) = (Paneling::<T>::new(true).width(), Blocks::new(of.outputs(), PIXELS));
    let (columns, step) = (
        even_step(filters, CHANNELS, width),
        even_step(channels, (ROWS / taps).min(MOST_CHANNELS), 1),
    );
    let [_, tall, wide] = outputs.step;
    let spreads @ [y, x] = [Spread::new(down, tall), Spread::new(across, wide)];
    let (pitch, plane) = (pitch_for(columns.min(filters)), y.length * x.length);
    let channel = outputs.step[0] * plane;
    let rows = table(context, step * taps, |row| {
        let (i, j) = (row % taps / across.taps, row % across.taps);
        [row / taps * channel + i * y.gap * x.length + j * x.gap, row * pitch]
    })?;
    let terms = table(context, outputs.pixels(), |pixel| {
        pixel / (tall * wide) * plane
            + pixel / wide % tall * y.step * x.length
            + pixel % wide * x.step
    })?;
    let room = in_lines([rows.len() * pitch, step * channel, terms.len() * columns]);
    let counts = [filters.div_ceil(columns), channels.div_ceil(step)];
    let pieces = groups * counts[0] * counts[1];
    let count = of.parts(&outputs, pieces);
    let parts = Parts::new(context, count, out, [groups * filters, channels * taps], spare)?;
    let work = tandem_gemm::work([rows.len(), outputs.count() * terms.len() / count, pitch]);
    let (pieces, batch) = (count * pieces, TASK_WORK.div_ceil(work));
    run_with_scratch(context, pieces.div_ceil(batch), room.iter().sum(), &|scratch, task| {
        let [sums, padded, panels] = carve(scratch, room);
        // The lanes past the last filter must not be subnormal, which is slow on some CPUs.
        panels.fill(T::ZERO);
        for piece in task * batch..pieces.min((task + 1) * batch) {
            let (part, rest) = (piece % count, piece / count);
            let (first, rest) = (rest % counts[1] * step, rest / counts[1]);
            let (filter, group) = (rest % counts[0] * columns, rest / counts[0]);
            let (columns, step) = (columns.min(filters - filter), step.min(channels - first));
            for (index, block) in outputs.share(part, count).enumerate() {
                for (some, panel) in
                    blocks(columns, width).zip(panels.chunks_mut(terms.len() * width))
                {
                    let of_image = |image: usize| {
                        let top = (image * groups + group) * filters + filter;
                        gradient.some_rows(top + some.start..top + some.end)
                    };
                    block.load(across.out, of_image, Target::dense(panel, terms.len(), width));
                }
                let from = &input[(group * channels + first) * area..];
                let to = &mut padded[..step * channel];
                tandem_simd::dispatch(Pad { of, spreads, block: &block, from, channels: step, to });
                IndexedProduct {
                    a: padded,
                    rows: &rows[..step * taps],
                    terms: &terms[..block.pixels()],
                    b: panels,
                    step: terms.len() * width,
                    columns,
                    c: sums,
                    adds: index > 0,
                }
                .run();
            }
            let (top, sums) = (group * filters + filter, Matrix::dense(sums, step * taps, pitch));
            let to = parts.get(part).block(top..top + columns, first * taps..(first + step) * taps);
            to.assign(sums.block(0..step * taps, 0..columns).transposed());
        }
    })?;
    add_up(spare, out);
    Ok(())
}

/// How the padded copy holds one axis: output `o` finds tap `t` at `o × step + t × gap`.
#[derive(Clone, Copy)]
struct Spread {
    axis: Axis,
    step: usize,
    gap: usize,
    length: usize,
    /// Whether each tap has inputs of its own, which is shorter under a large stride or dilation.
    by_taps: bool,
}

impl Spread {
    fn new(axis: Axis, outputs: usize) -> Self {
        let span = (outputs - 1) * axis.stride + axis.reach() + 1;
        if span <= outputs * axis.taps {
            Self { axis, step: axis.stride, gap: axis.dilation, length: span, by_taps: false }
        } else {
            Self { axis, step: 1, gap: outputs, length: outputs * axis.taps, by_taps: true }
        }
    }

    /// The runs of inputs that `outputs` need: their places in the copy, the first, and their step.
    #[inline(always)]
    fn runs(self, outputs: &Range<usize>) -> impl Iterator<Item = (Range<usize>, usize, usize)> {
        let Self { axis, gap, length, by_taps, .. } = self;
        (0..if by_taps { axis.taps } else { 1 }).filter_map(move |tap| {
            if by_taps {
                let inside = axis.outputs(tap, &(0..axis.size));
                let (start, end) = (inside.start.max(outputs.start), inside.end.min(outputs.end));
                let place = |output: usize| tap * gap + output - outputs.start;
                (start < end)
                    .then(|| (place(start)..place(end), axis.input(tap, start), axis.stride))
            } else {
                // Counted from the edge of the padding.
                let corner = outputs.start * axis.stride;
                let (start, end) =
                    (corner.max(axis.padding), (corner + length).min(axis.padding + axis.size));
                (start < end).then(|| (start - corner..end - corner, start - axis.padding, 1))
            }
        })
    }
}

/// Copies what a block of outputs needs of some channels, as `[channels, images, rows, columns]`.
struct Pad<'a, T> {
    of: &'a Geometry,
    spreads: [Spread; 2],
    block: &'a Block,
    /// From the first of these channels in the first image.
    from: &'a [T],
    channels: usize,
    to: &'a mut [T],
}

impl<T: Number> WithSimd for Pad<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { of, spreads: [y, x], block: Block([images, rows, columns]), from, channels, to } =
            self;
        let (width, area, channel) = (x.axis.size, y.axis.size * x.axis.size, to.len() / channels);
        if y.axis.padding + x.axis.padding > 0 {
            to.fill(T::default());
        }
        for (rows, top, down) in y.runs(rows) {
            for (columns, left, step) in x.runs(columns) {
                for (index, image) in images.clone().enumerate() {
                    Runs {
                        from: &from[image * of.groups * of.channels * area + top * width + left..],
                        to: &mut to[(index * y.length + rows.start) * x.length + columns.start..],
                        step,
                        length: columns.len(),
                        counts: [channels, rows.len()],
                        from_pitches: [area, down.min(y.axis.size) * width],
                        to_pitches: [channel, x.length],
                    }
                    .copy();
                }
            }
        }
    }
}
