//! Gathers what a convolution's kernel covers at each pixel into the columns of a matrix.

use std::ops::Range;

use tandem_gemm::{Number, blocks};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Convolution;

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

/// The same run of every `step`th element, in each channel and for each tap of one column of the
/// kernel. Neither the length nor a count is 0.
struct Runs<'a, T> {
    from: &'a [T],
    to: &'a mut [T],
    step: usize,
    length: usize,
    /// Each of these is for the channels and for the taps.
    counts: [usize; 2],
    from_pitches: [usize; 2],
    to_pitches: [usize; 2],
}

impl<T: Number> Runs<'_, T> {
    /// The runs are too short to pay for a call of `memcpy`.
    #[inline(always)]
    fn copy(self) {
        // A chunk of stepped elements is read with the gap after its last one.
        let has_gap = self.from.len() >= self.last(self.from_pitches) + 2 * self.length;
        match (self.step, self.length) {
            (1, 16..) => self.in_chunks::<16, 1>(),
            (1, 8..) => self.in_chunks::<8, 1>(),
            (1, 4..) => self.in_chunks::<4, 1>(),
            (2, 16..) if has_gap => self.in_chunks::<16, 2>(),
            (2, 4..) if has_gap => self.in_chunks::<4, 2>(),
            _ => self.in_chunks::<1, 1>(),
        }
    }

    /// Where the last run starts.
    #[inline(always)]
    fn last(&self, pitches: [usize; 2]) -> usize {
        (self.counts[0] - 1) * pitches[0] + (self.counts[1] - 1) * pitches[1]
    }

    /// The last chunk steps back to fit, and copies some elements again.
    #[inline(always)]
    fn in_chunks<const CHUNK: usize, const STEP: usize>(self) {
        let Self { step, length, counts, from_pitches, to_pitches, .. } = self;
        let read = self.last(from_pitches) + (length - CHUNK) * step + CHUNK * STEP;
        let written = self.last(to_pitches) + length;
        let (from, to) = (self.from[..read].as_ptr(), self.to[..written].as_mut_ptr());
        for chunk in 0..length.div_ceil(CHUNK) {
            let at = (length - CHUNK).min(chunk * CHUNK);
            for tap in 0..counts[1] {
                for channel in 0..counts[0] {
                    let start = |pitches: [usize; 2]| channel * pitches[0] + tap * pitches[1];
                    // SAFETY: the slices above reach to the end of the last run's last chunk.
                    unsafe {
                        let from = from.add(start(from_pitches) + at * step);
                        let from = from.cast::<[[T; STEP]; CHUNK]>().read();
                        let values: [T; CHUNK] = std::array::from_fn(|i| from[i][0]);
                        to.add(start(to_pitches) + at).cast::<[T; CHUNK]>().write(values);
                    }
                }
            }
        }
    }
}
