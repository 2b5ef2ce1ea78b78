//! Two-dimensional convolution as a product with patches, which are gathered a block at a time.

use std::ops::Range;

use tandem_base::{DType, Result};
use tandem_gemm::{Matrix, Number, Outline, Plan, Product, TASK_WORK, Target};
use tandem_gemm::{carve, dense_elements, in_lines, multiply, run_with_scratch};
use tandem_math::Real;
use tandem_view::{Context, View, ViewMut};

use crate::depthwise;
use crate::patches::Patches;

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

    fn run_in<T: Number + Real>(&self, context: Context<'_>, out: &ViewMut<'_>) -> Result<()> {
        let [input_copy, weight_copy, bias_copy] = &mut [None, None, None];
        let input = dense_elements::<T>(context, self.input, input_copy)?;
        let weight = dense_elements::<T>(context, self.weight, weight_copy)?;
        let bias =
            self.bias.map(|bias| dense_elements::<T>(context, bias, bias_copy)).transpose()?;

        if context.helpers && depthwise::suits(self) {
            return depthwise::run(context, self, [input, weight], bias, out);
        }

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
        let room = in_lines([depth * width, plan.scratch_length()]);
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
                    let to = &mut patches[..depth * columns.len()];
                    let (planes, pixels) = (source(index), columns.clone());
                    tandem_simd::dispatch(Patches {
                        of: self,
                        planes,
                        out_width: shape[3],
                        pixels,
                        to,
                    });
                    let b = Matrix::dense(patches, depth, columns.len());
                    let (a, bias, c) = with_filters(index, row..filters.min(row + height), columns);
                    plan.run(Product { a, b, bias, c }, scratch);
                }
            },
        )
    }
}
