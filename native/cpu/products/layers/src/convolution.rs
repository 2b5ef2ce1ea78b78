//! Two-dimensional convolution as a product with patches, which are gathered a block at a time.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{Matrix, Number, Paneling, Product, TASK_WORK, Target};
use tandem_gemm::{blocks, carve, dense_elements, in_lines, multiply, run_with_scratch};
use tandem_simd::dispatch;
use tandem_simd::math::Real;

use crate::depthwise;
use crate::patches::Patches;

/// The patches of about this many terms are gathered at once, in whole channels.
const STEP_TERMS: usize = 600;
/// Wider blocks would gain nothing, and leave fewer tasks.
const MOST_PANELS: usize = 8;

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

        let paneling = Paneling::<T>::new(context.helpers);
        let (panel, taps) = (paneling.width(), kernel[0] * kernel[1]);
        let channels = self.weight.shape()[1];
        let step = channels.div_ceil(depth.div_ceil(STEP_TERMS).max(1)).max(1);
        let panels = paneling.block_length() / (step * taps * panel).max(1);
        let across = pixels.div_ceil(panels.clamp(1, MOST_PANELS) * panel);
        let width = pixels.div_ceil(across).next_multiple_of(panel);
        let across = pixels.div_ceil(width);
        // A small image with many filters is shared out by its filters.
        let work = tandem_gemm::work([filters, depth, width]);
        let down = (tandem_copy::pool::threads() / (count * across))
            .min(work / TASK_WORK)
            .min(filters / 32)
            .max(1);
        let (height, pieces, group) =
            (filters.div_ceil(down), count * across, TASK_WORK.div_ceil(work));
        let down = filters.div_ceil(height);
        let is_staged = out.dtype() != T::DTYPE;
        let room = in_lines([step * taps * width, if is_staged { height * width } else { 0 }]);
        let tasks = pieces.div_ceil(group) * down;
        run_with_scratch(context, tasks, room.iter().sum(), &|scratch, task| {
            let [patches, stage] = carve(scratch, room);
            let (first, row) = (task / down * group, task % down * height);
            for piece in first..pieces.min(first + group) {
                let (index, pixel) = (piece / across, piece % across * width);
                let (rows, columns) =
                    (row..filters.min(row + height), pixel..pixels.min(pixel + width));
                let (a, mut bias, c) = with_filters(index, rows, columns.clone());
                let sums = if is_staged { Target::dense(stage, c.rows(), c.columns()) } else { c };
                // Without any channel, one step still has to write the bias or zeros.
                for some in blocks(channels.max(1), step) {
                    let channels = some.start..some.end.min(channels);
                    let terms = a.block(0..a.rows(), channels.start * taps..channels.end * taps);
                    let (planes, pixels) = (source(index), columns.clone());
                    let (out_width, to) = (shape[3], &mut *patches);
                    dispatch(Patches { of: self, planes, channels, out_width, pixels, panel, to });
                    paneling.multiply(terms, patches, bias, sums);
                    bias = Some(*sums);
                }
                if is_staged {
                    c.assign(*sums);
                }
            }
        })
    }
}
