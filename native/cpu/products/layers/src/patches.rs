//! Gathers what a convolution's kernel covers at each pixel into the columns of a matrix.

use std::ops::Range;

use tandem_gemm::{Number, blocks};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Convolution;
use crate::runs::Runs;

/// Fills `to` with one row for each of `channels` and each tap, and one column for each of `pixels`,
/// cut into dense panels of `panel` columns.
pub struct Patches<'a, T> {
    pub of: &'a Convolution<'a>,
    /// One group of channels of one image.
    pub planes: &'a [T],
    pub channels: Range<usize>,
    pub out_width: usize,
    pub pixels: Range<usize>,
    pub panel: usize,
    pub to: &'a mut [T],
}

impl<T: Number> WithSimd for Patches<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { of, planes, channels, out_width, pixels, panel, to } = self;
        let (input, weight) = (of.input.shape(), of.weight.shape());
        let ([height, width], [tall, wide]) = ([input[2], input[3]], [weight[2], weight[3]]);
        let (step, length) = (of.stride[1], channels.len() * tall * wide * panel);
        let from = &planes[channels.start * height * width..];
        if length == 0 {
            return;
        }
        for (part, to) in blocks(pixels.len(), panel).zip(to.chunks_exact_mut(length)) {
            // This also clears the lanes past the last pixel, where a stale subnormal would be slow.
            if of.padding != [0, 0] || part.len() < panel {
                to.fill(T::default());
            }
            let first = pixels.start + part.start;
            let (top, start) = (first / out_width, first % out_width);
            for j in 0..wide {
                // Counted from the edge of the padding.
                let left = j * of.dilation[1];
                let before = |edge: usize| edge.saturating_sub(left).div_ceil(step).min(out_width);
                let inside = before(of.padding[1])..before(of.padding[1] + width);
                let (mut y, mut x, mut done) = (top, start, 0);
                while done < part.len() {
                    // The part of one row of the output that is in this panel, and clear of the padding.
                    let end = out_width.min(x + part.len() - done);
                    let run = inside.start.max(x)..inside.end.min(end);
                    let row = |i: usize| {
                        (y * of.stride[0] + i * of.dilation[0]).wrapping_sub(of.padding[0])
                    };
                    let mut taps = (0..tall).filter(|&i| row(i) < height);
                    if let Some(i) = taps.next().filter(|_| !run.is_empty()) {
                        let column = left + run.start * step - of.padding[1];
                        let down = taps.next_back().map_or(1, |last| last + 1 - i);
                        Runs {
                            from: &from[row(i) * width + column..],
                            to: &mut to[(i * wide + j) * panel + done + run.start - x..],
                            step,
                            length: run.len(),
                            counts: [channels.len(), down],
                            from_pitches: [height * width, of.dilation[0].min(height) * width],
                            to_pitches: [tall * wide * panel, wide * panel],
                        }
                        .copy();
                    }
                    (y, x, done) = (y + 1, 0, done + end - x);
                }
            }
        }
    }
}
