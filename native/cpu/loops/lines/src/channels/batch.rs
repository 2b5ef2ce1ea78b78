//! Batch normalisation: one pass for the sums of each channel, and another for the results.
//!
//! A line is one channel of one sample. If that has few elements or is not adjacent, a line is all
//! the channels at one place.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::Pod;
use tandem_base::Result;
use tandem_base::view::{View, ViewMut};
use tandem_simd::math::{Real, mul_add};
use tandem_simd::pulp::Simd;

use super::{Affine, ChannelNorm, Moments, inverse, store_vector, sum_lines, terms};
use crate::blocks::{Block, Blocks, Kernel};
use crate::matrix::Matrix;
use crate::passes::{BLOCK, Float, Passes, PerLine};

/// The lines of channels that are added up before the totals are touched.
const GROUP: usize = 4;
/// The elements in a block of such lines.
pub(super) const WIDE_BLOCK: usize = 4 * BLOCK;

pub(super) fn forward<T: Float>(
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

pub(super) fn backward<T: Float>(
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
    /// In a line, or 1 if that is all the channels.
    pixels: usize,
    /// The elements of a channel.
    count: f64,
}

impl<'a> Batch<'a> {
    fn new(norm: &'a ChannelNorm<'a>) -> Self {
        let shape = norm.input.shape();
        let is_across = shape[1] >= 16 && (shape[2] < 8 || norm.input.layout().strides[1] == 1);
        let pixels = if is_across { 1 } else { shape[2] };
        Self { norm, channels: shape[1], pixels, count: (shape[0] * shape[2]) as f64 }
    }

    fn axis(&self) -> Option<usize> {
        Some(if self.pixels == 1 { 1 } else { 2 })
    }

    fn inverse(&self, variance: f64) -> f64 {
        inverse(variance, self.norm.epsilon)
    }

    /// With a gradient, `rest` gets its sums, and then those of it times the distance from the mean.
    fn measure<T: Float, const N: usize, const M: usize>(
        &self,
        inputs: [&Matrix<'_>; N],
        mean: &mut [f64],
        variance: &mut [f64],
        rest: &mut [f64],
    ) -> Result<()>
    where
        [f64; M]: Pod,
    {
        let Self { norm, channels, pixels, count } = *self;
        let layout = norm.input.layout();
        tandem_copy::load(norm.input, layout.offset as isize, layout.strides[1], mean);
        let block =
            if pixels == 1 { Sums::<M>::lines_in_block(channels) * channels } else { BLOCK };
        let blocks =
            Blocks { block, totals: M * channels, ..Blocks::new(norm.context, inputs, None) };
        norm.context.with_scratch(channels, |origins| {
            (0..Moments::passes::<T>()).try_for_each(|_| {
                origins.copy_from_slice(mean);
                blocks.run::<T>(&Sums::<M> { origins, pixels, pitch: channels }, |totals| {
                    for c in 0..channels {
                        let sums = from_fn::<_, M, _>(|m| totals[m * channels + c]);
                        let moments = Moments::of(origins[c], sums, count);
                        (mean[c], variance[c]) = (moments.mean, moments.variance);
                        if N == 2 {
                            (rest[c], rest[channels + c]) = (moments.plain, moments.moment);
                        }
                    }
                })
            })
        })
    }

    fn apply<T: Float, const N: usize>(
        &self,
        inputs: [&Matrix<'_>; N],
        out: &ViewMut<'_>,
        affine: impl Fn(usize) -> Affine<T>,
    ) -> Result<()> {
        let Self { norm, channels, pixels, .. } = *self;
        norm.context.with_scratch(4 * channels, |table: &mut [T]| {
            for c in 0..channels {
                affine(c).enter(table, c..c + 1);
            }
            let block = if pixels == 1 { WIDE_BLOCK } else { BLOCK };
            Blocks { block, ..Blocks::new(norm.context, inputs, Some((out, self.axis()))) }
                .run(&Results { table, channels, pixels }, |_| {})
        })
    }
}

/// Its totals have a row for each of the `M` sums.
pub(super) struct Sums<'a, const M: usize> {
    pub origins: &'a [f64],
    pub pixels: usize,
    /// From one line of channels to the next.
    pub pitch: usize,
}

impl<const M: usize> Sums<'_, M> {
    /// For lines of channels.
    pub fn lines_in_block(channels: usize) -> usize {
        (WIDE_BLOCK / channels).next_multiple_of(GROUP).max(2 * GROUP)
    }
}

impl<T: Float, const N: usize, const M: usize> Kernel<T, N> for Sums<'_, M>
where
    [f64; M]: Pod,
{
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, Block { lines, inputs, totals, .. }: Block<'_, T, N>) {
        let (origins, pixels, channels) = (self.origins, self.pixels, self.origins.len());
        let mut rows = totals.chunks_exact_mut(channels);
        let mut totals: [_; M] = from_fn(|_| &mut rows.next().expect("a row for each")[..channels]);
        if pixels == 1 {
            let grouped = lines.len() / GROUP * GROUP;
            for first in (0..grouped).step_by(GROUP) {
                add_lines::<S, T, N, M, GROUP>(
                    simd,
                    inputs,
                    [first, self.pitch],
                    origins,
                    &mut totals,
                );
            }
            for line in grouped..lines.len() {
                add_lines::<S, T, N, M, 1>(simd, inputs, [line, self.pitch], origins, &mut totals);
            }
            return;
        }
        let (mut room, mut sums) = (PerLine::new(), from_fn::<_, M, _>(|_| PerLine::new()));
        let of_line = channels_of(lines, channels, &mut room);
        let mut sums = sums.each_mut().map(|sums| sums.filled(of_line.len(), 0.0));
        let passes = Passes { simd, lines: of_line.len(), length: pixels };
        sum_lines(
            passes,
            inputs,
            |line| origins[of_line[line]],
            sums.each_mut().map(|sums| &mut **sums),
        );
        for (totals, sums) in totals.into_iter().zip(sums) {
            of_line.iter().zip(sums).for_each(|(&c, sum)| totals[c] += *sum);
        }
    }
}

/// Adds `LINES` lines of channels, from `first` on.
#[inline(always)]
fn add_lines<S: Simd, T: Real, const N: usize, const M: usize, const LINES: usize>(
    simd: S,
    inputs: [&[T]; N],
    [first, pitch]: [usize; 2],
    origins: &[f64],
    totals: &mut [&mut [f64]; M],
) {
    const LANES: usize = 8;
    let (channels, start) = (origins.len(), first * pitch);
    let whole = channels / LANES * LANES;
    assert!(inputs.iter().all(|input| start + (LINES - 1) * pitch + channels <= input.len()));
    assert!(totals.iter().all(|totals| totals.len() == channels));
    // SAFETY: the lines were checked above, and each step ends with them or before.
    unsafe {
        for c in (0..whole).step_by(LANES) {
            add_columns::<S, T, N, M, LINES, LANES>(
                simd,
                inputs,
                [start + c, c, pitch],
                origins,
                totals,
            );
        }
        for c in whole..channels {
            add_columns::<S, T, N, M, LINES, 1>(
                simd,
                inputs,
                [start + c, c, pitch],
                origins,
                totals,
            );
        }
    }
}

/// As [`add_lines`] for `WIDTH` channels from `c` on, whose first element is at `start`.
///
/// # Safety
/// Each line has these channels, as do the origins and the totals.
#[inline(always)]
unsafe fn add_columns<
    S: Simd,
    T: Real,
    const N: usize,
    const M: usize,
    const LINES: usize,
    const WIDTH: usize,
>(
    simd: S,
    inputs: [&[T]; N],
    [start, c, pitch]: [usize; 3],
    origins: &[f64],
    totals: &mut [&mut [f64]; M],
) {
    #[inline(always)]
    unsafe fn at<T: Copy, const WIDTH: usize>(values: &[T], start: usize) -> [T; WIDTH] {
        // SAFETY: the caller's promise.
        unsafe { values.as_ptr().add(start).cast::<[T; WIDTH]>().read() }
    }
    // SAFETY: the caller's promise.
    unsafe {
        let (mut sums, from): ([[f64; WIDTH]; M], [f64; WIDTH]) =
            (from_fn(|m| at(totals[m], c)), at(origins, c));
        for line in 0..LINES {
            let operands: [[T; WIDTH]; N] = from_fn(|n| at(inputs[n], start + line * pitch));
            for i in 0..WIDTH {
                let factors = terms::<T, N, M>(from[i], from_fn(|n| operands[n][i]));
                (0..M).for_each(|m| {
                    sums[m][i] = mul_add(simd, factors[m][0], factors[m][1], sums[m][i])
                });
            }
        }
        (0..M).for_each(|m| totals[m].as_mut_ptr().add(c).cast::<[f64; WIDTH]>().write(sums[m]));
    }
}

pub(super) struct Results<'a, T> {
    /// A row for each field of [`Affine`].
    pub table: &'a [T],
    pub channels: usize,
    pub pixels: usize,
}

impl<T: Float, const N: usize> Kernel<T, N> for Results<'_, T> {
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
            return Passes { simd, lines: lines.len(), length: channels }.map(
                [out],
                [inputs[0], inputs[N - 1], center, slope, shift, gain],
                |_| (),
                #[inline(always)]
                move |(), _, [x, gradient, center, slope, shift, gain]| {
                    let operands = *[x, gradient].first_chunk::<N>().expect("there are one or two");
                    [Affine { center, slope, shift, gain }.at(simd, operands)]
                },
            );
        }
        let mut room = PerLine::new();
        let of_line = channels_of(lines, channels, &mut room);
        let passes = Passes { simd, lines: of_line.len(), length: pixels };
        Affine::apply(passes, inputs, out, |line| affine(of_line[line]));
    }
}

/// Each line's channel, without a division for each.
#[inline(always)]
fn channels_of(lines: Range<usize>, channels: usize, room: &mut PerLine<usize>) -> &[usize] {
    let (of_line, mut next) = (room.filled(lines.len(), 0), lines.start % channels);
    for channel in of_line.iter_mut() {
        (*channel, next) = (next, if next + 1 == channels { 0 } else { next + 1 });
    }
    of_line
}
