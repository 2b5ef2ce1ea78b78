//! Batch normalisation: one pass for the sums of each channel, and another for the results.
//!
//! A line is one channel of one sample. If that is a single element, it is all channels of a sample.

use std::array::from_fn;
use std::ops::Range;

use tandem_base::view::{View, ViewMut};
use tandem_base::{Element, Result};
use tandem_simd::math::Real;
use tandem_simd::pulp::Simd;

use super::{Affine, ChannelNorm, add_terms, run_sums, store_vector};
use crate::blocks::{Block, Blocks, Kernel};
use crate::matrix::Matrix;

pub(super) fn forward<T: Real + Element>(
    norm: &ChannelNorm<'_>,
    weight: &[T],
    bias: &[T],
    given: Option<[&View<'_>; 2]>,
    outputs: &[ViewMut<'_>],
) -> Result<()> {
    let batch = Batch::new(norm);
    let (input, channels) = (Matrix::new(norm.input, batch.axis()), batch.channels);
    norm.context.with_scratch(2 * channels, |statistics| {
        let (mean, variance) = statistics.split_at_mut(channels);
        if let Some([given_mean, given_variance]) = given {
            tandem_copy::load_all(given_mean, mean)?;
            tandem_copy::load_all(given_variance, variance)?;
        } else {
            batch.measure::<T, 1, 2>([&input], mean, variance, &mut [])?;
            store_vector(mean, &outputs[1]);
            store_vector(variance, &outputs[2]);
        }
        batch.apply([&input], &outputs[0], |c| {
            Affine::forward(mean[c], batch.inverse(variance[c]), weight[c], bias[c])
        })
    })
}

pub(super) fn backward<T: Real + Element>(
    norm: &ChannelNorm<'_>,
    weight: &[T],
    gradient: &View<'_>,
    outputs: &[ViewMut<'_>],
) -> Result<()> {
    let batch = Batch::new(norm);
    let inputs = [&Matrix::new(norm.input, batch.axis()), &Matrix::new(gradient, batch.axis())];
    norm.context.with_scratch(4 * batch.channels, |room| {
        let (statistics, sums) = room.split_at_mut(2 * batch.channels);
        let (mean, inverse) = statistics.split_at_mut(batch.channels);
        batch.measure::<T, 2, 4>(inputs, mean, inverse, sums)?;
        let (plain, scaled) = sums.split_at_mut(batch.channels);
        for (inverse, scaled) in inverse.iter_mut().zip(&mut *scaled) {
            *inverse = batch.inverse(*inverse);
            *scaled *= *inverse;
        }
        store_vector(scaled, &outputs[1]);
        store_vector(plain, &outputs[2]);
        batch.apply(inputs, &outputs[0], |c| {
            let share = weight[c].to_f64() / batch.count;
            Affine::backward(mean[c], inverse[c], weight[c], [plain[c] * share, scaled[c] * share])
        })
    })
}

struct Batch<'a> {
    norm: &'a ChannelNorm<'a>,
    channels: usize,
    pixels: usize,
    /// The elements of a channel.
    count: f64,
}

impl<'a> Batch<'a> {
    fn new(norm: &'a ChannelNorm<'a>) -> Self {
        let shape = norm.input.shape();
        Self { norm, channels: shape[1], pixels: shape[2], count: (shape[0] * shape[2]) as f64 }
    }

    fn axis(&self) -> Option<usize> {
        Some(if self.pixels == 1 { 1 } else { 2 })
    }

    fn inverse(&self, variance: f64) -> f64 {
        1.0 / (variance + self.norm.epsilon).sqrt()
    }

    /// With a gradient, `rest` gets its sums, and then those of it times the distance from the mean.
    ///
    /// Distances are first measured from an element. That cancels at most log₂ of the count in bits,
    /// which float64 can spare for a float32 result. A float64 one takes a second pass, from the mean.
    fn measure<T: Real + Element, const N: usize, const M: usize>(
        &self,
        inputs: [&Matrix<'_>; N],
        mean: &mut [f64],
        variance: &mut [f64],
        rest: &mut [f64],
    ) -> Result<()> {
        let Self { norm, channels, pixels, count } = *self;
        let layout = norm.input.layout();
        tandem_copy::load(norm.input, layout.offset as isize, layout.strides[1], mean);
        let blocks = Blocks { totals: M * channels, ..Blocks::new(norm.context, inputs, None) };
        norm.context.with_scratch(channels, |origins| {
            (0..T::pick(1, 2)).try_for_each(|_| {
                origins.copy_from_slice(mean);
                blocks.run::<T>(&Sums::<M> { origins, pixels }, |totals| {
                    rest.copy_from_slice(&totals[2 * channels..]);
                    for c in 0..channels {
                        let offset = totals[c] / count;
                        mean[c] += offset;
                        variance[c] =
                            (totals[channels + c] / count - offset * offset).at_least(0.0);
                        if N == 2 {
                            rest[channels + c] -= offset * rest[c];
                        }
                    }
                })
            })
        })
    }

    fn apply<T: Real + Element, const N: usize>(
        &self,
        inputs: [&Matrix<'_>; N],
        out: &ViewMut<'_>,
        affine: impl Fn(usize) -> Affine<T>,
    ) -> Result<()> {
        let Self { norm, channels, pixels, .. } = *self;
        norm.context.with_scratch(4 * channels, |table: &mut [T]| {
            for c in 0..channels {
                let Affine { center, slope, shift, gain } = affine(c);
                for (row, value) in [center, slope, shift, gain].into_iter().enumerate() {
                    table[row * channels + c] = value;
                }
            }
            Blocks::new(norm.context, inputs, Some((out, self.axis())))
                .run(&Results { table, channels, pixels }, |_| {})
        })
    }
}

/// Its totals have a row for each of the `M` sums.
struct Sums<'a, const M: usize> {
    origins: &'a [f64],
    pixels: usize,
}

impl<T: Real + Element, const N: usize, const M: usize> Kernel<T, N> for Sums<'_, M> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, Block { lines, inputs, totals, .. }: Block<'_, T, N>) {
        let (origins, pixels, channels) = (self.origins, self.pixels, self.origins.len());
        let mut rows = totals.chunks_exact_mut(channels);
        let totals: [_; M] = from_fn(|_| &mut rows.next().expect("a row for each")[..channels]);
        if pixels == 1 {
            for line in 0..lines.len() {
                let operands = inputs.map(|input| &input[line * channels..][..channels]);
                for (c, &origin) in origins.iter().enumerate() {
                    let sums: [_; M] = from_fn(|m| totals[m][c]);
                    let sums = add_terms(simd, sums, operands.map(|operand| operand[c]), origin);
                    (0..M).for_each(|m| totals[m][c] = sums[m]);
                }
            }
            return;
        }
        for (line, c) in channels_of(lines, channels) {
            let operands = inputs.map(|input| &input[line * pixels..][..pixels]);
            let sums: [_; M] = run_sums(simd, operands, origins[c]);
            (0..M).for_each(|m| totals[m][c] += sums[m]);
        }
    }
}

struct Results<'a, T> {
    /// A row for each field of [`Affine`].
    table: &'a [T],
    channels: usize,
    pixels: usize,
}

impl<T: Real + Element, const N: usize> Kernel<T, N> for Results<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, Block { lines, inputs, out, .. }: Block<'_, T, N>) {
        let Self { table, channels, pixels } = *self;
        let [center, slope, shift, gain] = from_fn(|row| &table[row * channels..][..channels]);
        let affine = |c: usize| Affine {
            center: center[c],
            slope: slope[c],
            shift: shift[c],
            gain: gain[c],
        };
        if pixels == 1 {
            for (line, out) in out.chunks_exact_mut(channels).enumerate() {
                let operands = inputs.map(|input| &input[line * channels..][..channels]);
                for (c, out) in out.iter_mut().enumerate() {
                    *out = affine(c).at(simd, operands.map(|operand| operand[c]));
                }
            }
            return;
        }
        for (line, c) in channels_of(lines, channels) {
            let operands = inputs.map(|input| &input[line * pixels..]);
            affine(c).apply(simd, operands, &mut out[line * pixels..][..pixels]);
        }
    }
}

/// Each line's place in its block and its channel, without a division for each.
#[inline(always)]
fn channels_of(lines: Range<usize>, channels: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..lines.len()).scan(lines.start % channels, move |next, line| {
        let channel = *next;
        *next = if channel + 1 == channels { 0 } else { channel + 1 };
        Some((line, channel))
    })
}
