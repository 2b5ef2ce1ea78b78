//! Gathers what a convolution's kernel covers at each pixel into the columns of a matrix.

use std::ops::Range;

use tandem_gemm::Number;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Convolution;

/// Fills `to` with one row for each channel and tap, and one column for each of `pixels`.
pub struct Patches<'a, T> {
    pub of: &'a Convolution<'a>,
    /// One group of channels of one image.
    pub planes: &'a [T],
    pub out_width: usize,
    pub pixels: Range<usize>,
    pub to: &'a mut [T],
}

impl<T: Number> WithSimd for Patches<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { of, planes, out_width, pixels, to } = self;
        let (input, weight) = (of.input.shape(), of.weight.shape());
        let ([height, width], [channels, tall, wide]) =
            ([input[2], input[3]], [weight[1], weight[2], weight[3]]);
        let (count, step) = (pixels.len(), of.stride[1]);
        let (top, start) = (pixels.start / out_width, pixels.start % out_width);
        if of.padding != [0, 0] {
            to.fill(T::default());
        }
        for j in 0..wide {
            // Counted from the edge of the padding.
            let left = j * of.dilation[1];
            let before = |edge: usize| edge.saturating_sub(left).div_ceil(step).min(out_width);
            let inside = before(of.padding[1])..before(of.padding[1] + width);
            let (mut y, mut x, mut done) = (top, start, 0);
            while done < count {
                // The part of one row of the output that is in this block, and clear of the padding.
                let end = out_width.min(x + count - done);
                let run = inside.start.max(x)..inside.end.min(end);
                for i in 0..if run.is_empty() { 0 } else { tall } {
                    let row = (y * of.stride[0] + i * of.dilation[0]).wrapping_sub(of.padding[0]);
                    let column = left + run.start * step - of.padding[1];
                    for channel in 0..if row < height { channels } else { 0 } {
                        let tap = (channel * tall + i) * wide + j;
                        let to = &mut to[tap * count + done + run.start - x..][..run.len()];
                        copy_run(&planes[(channel * height + row) * width + column..], step, to);
                    }
                }
                (y, x, done) = (y + 1, 0, done + end - x);
            }
        }
    }
}

/// Fills `to` with every `step`th element. The runs are too short to pay for a call of `memcpy`.
#[inline(always)]
fn copy_run<T: Number>(from: &[T], step: usize, to: &mut [T]) {
    match (step, to.len()) {
        (1, 16..) => copy_in_chunks::<T, 16, 1>(from, to),
        (1, 8..) => copy_in_chunks::<T, 8, 1>(from, to),
        (1, 4..) => copy_in_chunks::<T, 4, 1>(from, to),
        (2, length @ 8..) if from.len() >= 2 * length => copy_in_chunks::<T, 8, 2>(from, to),
        _ => to.iter_mut().enumerate().for_each(|(i, to)| *to = from[i * step]),
    }
}

/// The last chunk steps back to fit, and copies some elements again.
#[inline(always)]
fn copy_in_chunks<T: Number, const CHUNK: usize, const STEP: usize>(from: &[T], to: &mut [T]) {
    let last = to.len() - CHUNK;
    for chunk in 0..to.len().div_ceil(CHUNK) {
        let at = last.min(chunk * CHUNK);
        let from = &from[at * STEP..][..CHUNK * STEP];
        let values: [T; CHUNK] = std::array::from_fn(|i| from[i * STEP]);
        to[at..][..CHUNK].copy_from_slice(&values);
    }
}
