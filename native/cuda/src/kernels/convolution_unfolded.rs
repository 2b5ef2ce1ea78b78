//! A convolution and its gradients as products with the unfolded windows, for a block of images and
//! channels at a time. It takes every dtype and size.

use std::ops::Range;

use tandem_base::{DType, Result};

use super::convolution::{Convolution, sizes};
use super::job::Job;
use super::map;
use super::product::{Product, sum_of_rows};
use super::stacks::{
    blocks, contiguous, has_runs, in_runs, lanes_of, merged, permuted, pitched, sliced, split,
    step, summed,
};
use super::tensor::{Tensor, stored};

/// A block has up to this many unfolded elements for each thread that the device can hold.
const ELEMENTS_A_THREAD: usize = 512;
/// With fewer pixels, an image is too small for a product of its own.
const FEWEST_PIXELS: usize = 128;

/// Whether each image, as it lies, is a matrix that is worth a product with the weights.
pub fn is_pointwise(call: &Convolution) -> bool {
    let is_matrix = |tensor: &Tensor| {
        let is_fit = |matrix: Tensor| {
            matrix.sides()[1] >= FEWEST_PIXELS && has_runs(&matrix, lanes_of(matrix.dtype))
        };
        merged(tensor, 3..5).is_some_and(is_fit)
    };
    sizes(&call.weights)[3..] == [1, 1]
        && call.sides.iter().all(|side| (side.stride, side.start, side.spread) == (1, 0, 1))
        && is_matrix(&call.images)
        && is_matrix(&call.results)
}

/// The images, the weights and the results of a pointwise call, as stacks of matrices.
fn pointwise(call: &Convolution) -> Option<[Tensor; 3]> {
    let matrices = |tensor| merged(tensor, 3..5).expect("it is pointwise");
    let weights = permuted(&call.weights, &[0, 1, 2]);
    is_pointwise(call).then(|| [matrices(&call.images), weights, matrices(&call.results)])
}

/// The images and the channels of a block.
fn block_sizes(job: &Job<'_>, call: &Convolution) -> [usize; 2] {
    let ([_, groups, _, rows, columns], [.., channels, tall, wide]) =
        (sizes(&call.results), sizes(&call.weights));
    let planes = job.device.width() * ELEMENTS_A_THREAD / groups / (rows * columns) / (tall * wide);
    [planes / channels, planes.min(channels)].map(|size| size.max(1))
}

impl Convolution {
    fn of_images(&self, images: &Range<usize>) -> Self {
        let (results, weights) = (sliced(&self.results, 0, images), self.weights.clone());
        Self { images: sliced(&self.images, 0, images), weights, results, sides: self.sides }
    }

    fn of_channels(&self, channels: &Range<usize>) -> Self {
        let (weights, results) = (sliced(&self.weights, 2, channels), self.results.clone());
        Self { images: sliced(&self.images, 2, channels), weights, results, sides: self.sides }
    }

    /// A temporary `[groups, rows, windows of all images]`.
    fn by_windows(&self, job: &Job<'_>, dtype: DType, rows: usize) -> Result<Tensor> {
        let [images, groups, _, down, across] = sizes(&self.results);
        pitched(job, dtype, &[groups, rows, images * down * across], 8)
    }

    /// Such a temporary with a row for each filter, in the shape of the results.
    fn as_results(&self, matrices: &Tensor) -> Tensor {
        let [images, _, _, down, across] = sizes(&self.results);
        let whole = split(&split(matrices, 2, [images, down * across]), 3, [down, across]);
        permuted(&whole, &[2, 0, 1, 3, 4])
    }

    /// A copy of the results as `[groups, filters, windows of all images]`.
    pub fn results_by_windows(&self, job: &Job<'_>) -> Result<Tensor> {
        let matrices = self.by_windows(job, self.dtype(), sizes(&self.results)[2])?;
        map::copy(job, &self.results, &self.as_results(&matrices)).map(|()| matrices)
    }

    /// `[groups, filters, terms]`, with aligned rows.
    fn weight_matrices(&self, job: &Job<'_>) -> Result<Tensor> {
        let (dtype, weights) = (self.dtype(), &self.weights);
        let matrices = match merged(weights, 2..5) {
            Some(view) => view,
            None => merged(&contiguous(job, weights, dtype)?, 2..5).expect("it is dense"),
        };
        in_runs(job, &matrices, dtype, lanes_of(dtype))
    }

    fn unfold(&self, job: &Job<'_>) -> Result<Tensor> {
        let ([images, groups, _, rows, columns], [.., channels, tall, wide]) =
            (sizes(&self.results), sizes(&self.weights));
        let windows = self.by_windows(job, self.dtype(), channels * tall * wide)?;
        let length = groups * channels * images * rows * columns;
        let (each, position) = (stored(windows.bits().dtype), self.position(length));
        job.launch(
            template!("convolution_unfold", "convolution_images"),
            format_args!("typedef {each} T; typedef {position} I;"),
            length,
            (self.arguments().operands([&windows]).words([length, step(&windows, 1)]))
                .divisor(images * rows * columns)
                .divisor(channels)
                .divisor(rows * columns)
                .divisor(columns),
        )?;
        Ok(windows)
    }

    fn fold(&self, job: &Job<'_>, windows: &Tensor) -> Result<()> {
        let ([.., rows, columns], [_, groups, channels, height, width]) =
            (sizes(&self.results), sizes(&self.images));
        let (length, dtype) = (self.images.length(), self.dtype());
        let (each, sum, position) = (stored(dtype), stored(summed(dtype)), self.position(length));
        let arguments = self.arguments().operands([windows]);
        let divisors =
            [width, height, channels, groups, self.sides[0].stride, self.sides[1].stride];
        job.launch(
            template!("convolution_fold", "convolution_images"),
            format_args!("typedef {each} T; typedef {sum} W; typedef {position} I;"),
            length,
            divisors.into_iter().fold(
                arguments.words([length, step(windows, 1), rows, columns]),
                |arguments, size| arguments.divisor(size),
            ),
        )
    }
}

pub fn result(job: &Job<'_>, call: &Convolution, bias: Option<&Tensor>) -> Result<()> {
    if let Some([images, weights, results]) = pointwise(call) {
        bias.map_or(Ok(()), |bias| map::copy(job, &call.spread(bias), &call.results))?;
        return Product { accumulates: bias.is_some(), ..Product::of(&weights, &images) }
            .write(job, &results);
    }
    let ([count, _, channels, ..], [images, each]) = (sizes(&call.images), block_sizes(job, call));
    // A half is rounded once.
    let dtype = if each < channels || bias.is_some() { summed(call.dtype()) } else { call.dtype() };
    for call in blocks(count, images).map(|images| call.of_images(&images)) {
        let sums = call.by_windows(job, dtype, sizes(&call.results)[2])?;
        for range in blocks(channels, each) {
            let part = call.of_channels(&range);
            let (weights, windows) = (part.weight_matrices(job)?, part.unfold(job)?);
            Product { accumulates: range.start > 0, ..Product::of(&weights, &windows) }
                .write(job, &sums)?;
        }
        let (sums, out) = (call.as_results(&sums), &call.results);
        match bias {
            Some(bias) => map::apply(job, "add", &[sums, call.spread(bias)], dtype, out)?,
            None => map::copy(job, &sums, out)?,
        }
    }
    Ok(())
}

/// Writes the gradient of the images, from that of the results.
pub fn images(job: &Job<'_>, call: &Convolution) -> Result<()> {
    if let Some([images, weights, results]) = pointwise(call) {
        return Product::of(&weights.transposed(), &results).write(job, &images);
    }
    let ([count, _, channels, ..], [images, each]) = (sizes(&call.images), block_sizes(job, call));
    for call in blocks(count, images).map(|images| call.of_images(&images)) {
        let gradients = call.results_by_windows(job)?;
        for part in blocks(channels, each).map(|range| call.of_channels(&range)) {
            let weights = part.weight_matrices(job)?.transposed();
            let windows = part.by_windows(job, summed(call.dtype()), weights.sides()[0])?;
            Product::of(&weights, &gradients).write(job, &windows)?;
            part.fold(job, &windows)?;
        }
    }
    Ok(())
}

/// Writes the gradient of the weights, from that of the results.
pub fn weights(job: &Job<'_>, call: &Convolution) -> Result<()> {
    let ([count, groups, channels, ..], out) = (sizes(&call.images), &call.weights);
    let filters = sizes(out)[1];
    if let Some([images, weights, results]) = pointwise(call)
        && 2 * filters.min(channels) <= images.sides()[1]
    {
        // Each image's own gradient is then smaller than a copy of it would be.
        let parts = job.temporary(summed(out.dtype), &[count, groups, filters, channels])?;
        Product::of(&results, &images.transposed()).write(job, &parts)?;
        let total = sum_of_rows(job, &merged(&parts, 1..4).expect("it is dense"))?;
        return map::copy(job, &total.with(parts.layout.select(1..4)), &weights);
    }
    let [images, each] = block_sizes(job, call);
    let is_rounded_late = images < count && summed(out.dtype) != out.dtype;
    let sums = match is_rounded_late {
        true => job.temporary(DType::F32, &out.layout.shape)?,
        false => out.clone(),
    };
    for range in blocks(count, images) {
        let (call, accumulates) = (call.of_images(&range), range.start > 0);
        let gradients = call.results_by_windows(job)?;
        for range in blocks(channels, each) {
            let windows = call.of_channels(&range).unfold(job)?.transposed();
            let own = merged(&sliced(&sums, 2, &range), 2..5).expect("it is dense");
            Product { accumulates, ..Product::of(&gradients, &windows) }.write(job, &own)?;
        }
    }
    if is_rounded_late { map::copy(job, &sums, out) } else { Ok(()) }
}
