//! The gradient of a convolution's input. A block of it is summed with its channels last, by one
//! product for each tap over just the pixels that the tap joins, so stride and padding cost nothing.

use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{IndexedProduct, Matrix, Number, Paneling, Product, TASK_WORK, Target};
use tandem_gemm::{blocks, carve, dense_elements, in_lines, multiply, run_with_scratch};

use super::{CHANNELS, clear, even_step, narrow, pitch_for, shallow, table};
use crate::convolution::{convolve, depthwise, winograd};
use crate::geometry::{Blocks, Geometry};
use crate::vector::Float;

/// With [`CHANNELS`] and [`FILTERS`], a block's sums and gradients fit the L2 cache.
const PIXELS: usize = 384;
const FILTERS: usize = 128;
/// From this many pixels on, one image's are enough for the columns of a plain product.
const WIDE: usize = 96;

impl Geometry {
    /// Fills a dense `out` of a float dtype, given the gradient of the convolution's result.
    pub fn input_gradient(
        &self,
        context: Context<'_>,
        gradient: &View<'_>,
        weight: &View<'_>,
        out: &mut ViewMut<'_>,
    ) -> Result<()> {
        match out.dtype() {
            _ if out.length() == 0 => Ok(()),
            DType::F64 => run::<f64>(context, self, gradient, weight, out),
            _ => run::<f32>(context, self, gradient, weight, out),
        }
    }
}

fn run<T: Float>(
    context: Context<'_>,
    of: &Geometry,
    gradient: &View<'_>,
    weight: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let Geometry { images, groups, channels, filters, axes: [down, across] } = *of;
    if filters == 0 {
        clear::<T>(Target::of(out, 1, out.length()));
        return Ok(());
    }
    let [gradient_copy, weight_copy] = &mut [None, None];
    let gradient = dense_elements::<T>(context, gradient, gradient_copy)?;
    let weight = dense_elements::<T>(context, weight, weight_copy)?;
    let is_quicker = |turned: &Geometry| {
        depthwise::suits(turned) && !narrow::is_quickest(of) || winograd::suits::<T>(turned)
    };
    if let Some(turned) = of.transposed().filter(is_quicker) {
        return convolve(
            context,
            &turned,
            [gradient, &transposed(context, of, weight)?],
            None,
            out,
            None,
        );
    }
    let planes = Target::of(out, images * groups * channels, down.size * across.size);
    if narrow::suits(of) {
        return narrow::input_gradient(context, of, gradient, weight, out);
    }
    let gradient = Matrix::dense(gradient, images * groups * filters, down.out * across.out);
    if of.is_pointwise() && gradient.columns() >= WIDE {
        return pointwise(context, of, gradient, weight, planes);
    }
    if shallow::suits(of) {
        return shallow::input_gradient(context, of, gradient, weight, planes);
    }

    let (paneling, taps) = (Paneling::<T>::new(true), of.taps());
    let (width, packed) = (paneling.width(), pack(context, of, weight)?);
    let inputs = Blocks::new(of.inputs(), PIXELS);
    let (columns, depth) = (even_step(channels, CHANNELS, width), even_step(filters, FILTERS, 1));
    let (pitch, depth_pitch) = (pitch_for(columns.min(channels)), pitch_for(depth));
    let terms = table(context, depth, |term| term)?;
    let room =
        in_lines([inputs.pixels() * pitch, of.most_reached(&inputs).saturating_mul(depth_pitch)]);
    let across_channels = channels.div_ceil(columns);
    let pieces = inputs.count() * groups * across_channels;
    let batch = TASK_WORK.div_ceil(tandem_gemm::work([inputs.pixels(), filters * taps, pitch]));
    run_with_scratch(context, pieces.div_ceil(batch), room.iter().sum(), &|scratch, task| {
        let [sums, reached] = carve(scratch, room);
        let mut rows = [[0; 2]; PIXELS];
        for piece in task * batch..pieces.min((task + 1) * batch) {
            let (block, rest) = (inputs.get(piece % inputs.count()), piece / inputs.count());
            let (group, first) = (rest / across_channels, rest % across_channels * columns);
            let (outputs, columns) = (of.reached_by(&block), columns.min(channels - first));
            sums.fill(T::ZERO);
            for some in blocks(filters, depth) {
                let of_image = |image: usize| {
                    let top = (image * groups + group) * filters;
                    gradient.some_rows(top + some.start..top + some.end)
                };
                outputs.load(
                    across.out,
                    of_image,
                    Target::dense(reached, outputs.pixels(), depth_pitch),
                );
                for tap in 0..taps {
                    let mut count = 0;
                    of.for_runs(tap, [&outputs, &block], |output, input, length| {
                        for (i, row) in rows[count..][..length].iter_mut().enumerate() {
                            *row =
                                [(output + i) * depth_pitch, (input + i * across.stride) * pitch];
                        }
                        count += length;
                    });
                    let start = (group * taps + tap) * paneling.length(filters, channels);
                    IndexedProduct {
                        a: reached,
                        rows: &rows[..count],
                        terms: &terms[..some.len()],
                        b: &packed[start + first * filters + some.start * width..],
                        step: filters * width,
                        columns,
                        c: sums,
                        adds: true,
                    }
                    .run();
                }
            }
            block.store(across.size, Matrix::dense(sums, block.pixels(), pitch), |image| {
                let top = (image * groups + group) * channels + first;
                planes.some_rows(top..top + columns)
            });
        }
    })
}

/// The weights of [`Geometry::transposed`].
fn transposed<T: Number>(context: Context<'_>, of: &Geometry, weight: &[T]) -> Result<Scratch<T>> {
    let (Geometry { groups, channels, filters, .. }, taps) = (*of, of.taps());
    let mut turned = context.scratch::<T>(weight.len())?;
    let to = Target::dense(&mut turned, groups * channels, filters * taps);
    tandem_copy::pool::run_ranges(to.rows(), (TASK_WORK / 32).div_ceil(to.columns()), |rows| {
        for row in rows {
            let from = &weight[(row / channels * filters * channels + row % channels) * taps..];
            // SAFETY: each task has rows of its own.
            let to = unsafe { to.row_mut::<T>(row) };
            for (to, from) in to.chunks_exact_mut(taps).zip(from.chunks(channels * taps)) {
                to.iter_mut().zip(from[..taps].iter().rev()).for_each(|(to, &from)| *to = from);
            }
        }
    });
    Ok(turned)
}

/// With a single tap, each image's gradient is a plain product with the transposed weight.
fn pointwise<T: Number>(
    context: Context<'_>,
    of: &Geometry,
    gradient: Matrix<'_>,
    weight: &[T],
    out: Target<'_>,
) -> Result<()> {
    let Geometry { images, groups, channels, filters, .. } = *of;
    let mut transposed = context.scratch::<T>(weight.len())?;
    let transposed = Target::dense(&mut transposed, groups * channels, filters);
    let rows = |index: usize, count: usize| index * count..(index + 1) * count;
    for group in 0..groups {
        let own = Matrix::dense(weight, groups * filters, channels).some_rows(rows(group, filters));
        transposed.some_rows(rows(group, channels)).assign(own.transposed());
    }
    multiply::<T>(context, images * groups, |index| {
        let (a, b) = (
            transposed.some_rows(rows(index % groups, channels)),
            gradient.some_rows(rows(index, filters)),
        );
        Product::new(*a, b, out.some_rows(rows(index, channels)))
    })
}

/// The panels of a `[filters, channels]` matrix for each group and tap.
fn pack<T: Number>(context: Context<'_>, of: &Geometry, weight: &[T]) -> Result<Scratch<T>> {
    let Geometry { groups, channels, filters, .. } = *of;
    let (paneling, taps) = (Paneling::<T>::new(true), of.taps());
    let (width, length) = (paneling.width(), paneling.length(filters, channels));
    let mut packed = context.scratch(length.saturating_mul(groups * taps))?;
    if !channels.is_multiple_of(16) {
        // Stale values in the last vector could be subnormal, which is slow on some CPUs.
        packed.fill(T::default());
    }
    let to = Target::dense(&mut packed, groups * taps, length);
    let (from, panels) =
        (Matrix::dense(weight, groups * filters * channels, taps), channels.div_ceil(width));
    let grain = (TASK_WORK / 16).div_ceil(filters * taps * width);
    tandem_copy::pool::run_ranges(groups * panels, grain, |range| {
        for (group, first) in range.map(|index| (index / panels, index % panels * width)) {
            let count = width.min(channels - first);
            for filter in 0..filters {
                let (top, left) = (
                    (group * filters + filter) * channels + first,
                    first * filters + filter * width,
                );
                let to = to.block(group * taps..(group + 1) * taps, left..left + count);
                to.assign(from.some_rows(top..top + count).transposed());
            }
        }
    });
    Ok(packed)
}
