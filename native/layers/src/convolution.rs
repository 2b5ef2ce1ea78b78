//! Two-dimensional convolution as a product with patches, which are gathered a block at a time.

use std::ops::Range;

use tandem_base::{DType, Result};
use tandem_gemm::{Matrix, Number, Outline, Plan, Product, TASK_WORK, Target};
use tandem_gemm::{carve, dense_elements, multiply, run_with_scratch};
use tandem_view::{Context, View, ViewMut};

/// A block of patches stays in the L2 cache beside its packed copy.
const PATCH_BYTES: usize = 128 << 10;

/// Pairs are for the height and the width.
pub struct Convolution<'a> {
    /// `[images, channels, height, width]`.
    pub input: &'a View<'a>,
    /// `[filters, channels / groups, height, width]`.
    pub weight: &'a View<'a>,
    pub bias: Option<&'a View<'a>>,
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
    pub groups: usize,
}

impl Convolution<'_> {
    /// Fills a dense `out` of a float dtype and the shape that the arguments give.
    pub fn run(&self, context: Context<'_>, out: &mut ViewMut<'_>) -> Result<()> {
        match out.dtype() {
            _ if out.length() == 0 => Ok(()),
            DType::F64 => self.run_in::<f64>(context, out),
            _ => self.run_in::<f32>(context, out),
        }
    }

    fn run_in<T: Number>(&self, context: Context<'_>, out: &ViewMut<'_>) -> Result<()> {
        let [input_copy, weight_copy, bias_copy] = &mut [None, None, None];
        let input = dense_elements::<T>(context, self.input, input_copy)?;
        let weight = dense_elements::<T>(context, self.weight, weight_copy)?;
        let bias =
            self.bias.map(|bias| dense_elements::<T>(context, bias, bias_copy)).transpose()?;

        let (shape, kernel) = (out.shape(), &self.weight.shape()[2..]);
        let (count, pixels, filters) =
            (shape[0] * self.groups, shape[2] * shape[3], shape[1] / self.groups);
        let depth = weight.len() / shape[1];
        let weight = Matrix::dense(weight, shape[1], depth);
        let bias = bias.map(|bias| Matrix::dense(bias, shape[1], 1));
        let stacked = Target::of(out, count * filters, pixels);
        // One group of channels of one image.
        let source = |index: usize| &input[index * (input.len() / count)..][..input.len() / count];
        let with_filters = |index: usize, rows: Range<usize>, columns: Range<usize>| {
            let from = |first: usize| first + rows.start..first + rows.end;
            let own = from(index % self.groups * filters);
            let bias =
                bias.map(|bias| bias.some_rows(own.clone()).broadcast(rows.len(), columns.len()));
            (weight.some_rows(own), bias, stacked.block(from(index * filters), columns))
        };
        if kernel == [1, 1] && self.stride == [1, 1] && self.padding == [0, 0] {
            return multiply::<T>(context, count, |index| {
                let (a, bias, c) = with_filters(index, 0..filters, 0..pixels);
                Product { a, b: Matrix::dense(source(index), depth, pixels), bias, c }
            });
        }

        let width =
            (PATCH_BYTES / size_of::<T>() / depth.max(1)).next_multiple_of(48).max(96).min(pixels);
        let (a, _, c) = with_filters(0, 0..filters, 0..width);
        let plan = Plan::<T>::new(
            context.helpers,
            [a.outline(), Outline::dense::<T>(depth, width), c.outline()],
        );
        let across = pixels.div_ceil(width);
        // A small image with many filters is shared out by its filters.
        let work = tandem_gemm::work([filters, depth, width]);
        let down = (tandem_pool::threads() / (count * across))
            .min(work / TASK_WORK)
            .min(filters / 32)
            .max(1);
        let (height, pieces, group) =
            (filters.div_ceil(down), count * across, TASK_WORK.div_ceil(work));
        let down = filters.div_ceil(height);
        let room = [(depth * width).next_multiple_of(16), plan.scratch_length()];
        run_with_scratch(
            context,
            pieces.div_ceil(group) * down,
            room.iter().sum(),
            &|scratch, task| {
                let [patches, scratch] = carve(scratch, room);
                let (first, row) = (task / down * group, task % down * height);
                for piece in first..pieces.min(first + group) {
                    let (index, pixel) = (piece / across, piece % across * width);
                    let columns = pixel..pixels.min(pixel + width);
                    self.gather(
                        source(index),
                        shape[3],
                        columns.clone(),
                        &mut patches[..depth * columns.len()],
                    );
                    let b = Matrix::dense(patches, depth, columns.len());
                    let (a, bias, c) = with_filters(index, row..filters.min(row + height), columns);
                    plan.run(Product { a, b, bias, c }, scratch);
                }
            },
        )
    }

    /// Fills one row of `patches` for each channel and tap, with one column for each of `pixels`.
    fn gather<T: Number>(
        &self,
        planes: &[T],
        out_width: usize,
        pixels: Range<usize>,
        patches: &mut [T],
    ) {
        let (&[_, _, height, width], &[_, channels, tall, wide]) =
            (self.input.shape(), self.weight.shape())
        else {
            unreachable!("the op's rule checks the ranks");
        };
        let (count, step) = (pixels.len(), self.stride[1]);
        let mut pixel = pixels.start;
        while pixel < pixels.end {
            // The part of one row of the output that is in this block.
            let (y, x) = (pixel / out_width, pixel % out_width);
            let run = (out_width - x).min(pixels.end - pixel);
            for j in 0..wide {
                // Counted from the edge of the padding.
                let left = x * step + j * self.dilation[1];
                let before = |edge: usize| edge.saturating_sub(left).div_ceil(step).min(run);
                let inside = before(self.padding[1])..before(self.padding[1] + width);
                for i in 0..tall {
                    let row =
                        (y * self.stride[0] + i * self.dilation[0]).wrapping_sub(self.padding[0]);
                    for channel in 0..channels {
                        let tap = (channel * tall + i) * wide + j;
                        let to = &mut patches[tap * count + pixel - pixels.start..][..run];
                        if row >= height || inside.is_empty() {
                            to.fill(T::default());
                            continue;
                        }
                        let column = left + inside.start * step - self.padding[1];
                        copy_run(
                            &planes[(channel * height + row) * width + column..],
                            step,
                            to,
                            inside.clone(),
                        );
                    }
                }
            }
            pixel += run;
        }
    }
}

/// Copies every `step`th element into `to[inside]`, and zeros into the rest of `to`.
#[inline(always)]
fn copy_run<T: Number>(from: &[T], step: usize, to: &mut [T], inside: Range<usize>) {
    if inside.start > 0 {
        to[..inside.start].fill(T::default());
    }
    if inside.end < to.len() {
        to[inside.end..].fill(T::default());
    }
    let to = &mut to[inside];
    if step == 1 {
        to.copy_from_slice(&from[..to.len()]);
    } else {
        to.iter_mut().enumerate().for_each(|(i, to)| *to = from[i * step]);
    }
}
