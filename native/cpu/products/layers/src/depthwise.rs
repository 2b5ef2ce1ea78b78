//! Convolutions whose filters each see one channel. Their patches would be used only once, so the
//! taps are summed straight from a padded copy of a band of rows.

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::{Context, ViewMut};
use tandem_gemm::{Matrix, Number, Target, carve, in_lines, run_with_scratch};
use tandem_simd::math::{Real, mul_add};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Convolution;

/// How many pixels of a row are summed at once.
const RUN: usize = 16;
/// The pixels of a band, and also the least in a task.
const BAND: usize = 4096;

pub fn suits(of: &Convolution<'_>) -> bool {
    let (input, weight) = (of.input.shape(), of.weight.shape());
    // Padding is written out, so there must not be much more of it than of the image.
    let pads_little = (0..2).all(|axis| of.padding[axis] <= input[2 + axis]);
    weight[1] == 1
        && weight[0] <= 2 * of.groups
        && of.stride.iter().all(|&step| step <= 2)
        && pads_little
}

pub fn run<T: Number + Real>(
    context: Context<'_>,
    of: &Convolution<'_>,
    [input, weight]: [&[T]; 2],
    bias: Option<&[T]>,
    out: &ViewMut<'_>,
) -> Result<()> {
    let [images, filters, height, width] = [0, 1, 2, 3].map(|axis| out.shape()[axis]);
    let (area, taps) = (input.len() / (images * of.groups), weight.len() / filters);
    let rows = BAND.div_ceil(width).min(height);
    let (down, group) = (height.div_ceil(rows), BAND.div_ceil(rows * width));
    let (pieces, runs) = (images * filters * down, width.next_multiple_of(RUN));
    let pitch = (runs * of.stride[1] + reach(of, 1)).max(of.input.shape()[3] + of.padding[1]);
    let room = in_lines([(rows * of.stride[0] + reach(of, 0)).saturating_mul(pitch), rows * runs]);
    let stacked = Target::of(out, images * filters * height, width);
    run_with_scratch(context, pieces.div_ceil(group), room.iter().sum(), &|scratch, task| {
        for piece in task * group..pieces.min((task + 1) * group) {
            let (plane, top) = (piece / down, piece % down * rows);
            let (filter, rows) = (plane % filters, top..height.min(top + rows));
            let [padded, sums] = carve(scratch, room);
            let sums = &mut sums[..rows.len() * runs];
            let source = &input[plane / (filters / of.groups) * area..][..area];
            pad(of, source, rows.clone(), padded, pitch);
            let (taps, bias) =
                (&weight[filter * taps..][..taps], bias.map_or(T::ZERO, |bias| bias[filter]));
            tandem_simd::dispatch(Band { of, padded, pitch, taps, bias, sums, runs });
            let sums = Matrix::dense(sums, rows.len(), runs).block(0..rows.len(), 0..width);
            stacked.some_rows(plane * height + rows.start..plane * height + rows.end).assign(sums);
        }
    })
}

/// From the first tap to the last.
fn reach(of: &Convolution<'_>, axis: usize) -> usize {
    (of.weight.shape()[2 + axis] - 1) * of.dilation[axis]
}

/// Copies what the output's `rows` need into rows that are `pitch` apart.
fn pad<T: Number>(
    of: &Convolution<'_>,
    plane: &[T],
    rows: Range<usize>,
    to: &mut [T],
    pitch: usize,
) {
    let ([height, width], [above, left]) = ([2, 3].map(|axis| of.input.shape()[axis]), of.padding);
    let needed = rows.start * of.stride[0]..(rows.end - 1) * of.stride[0] + reach(of, 0) + 1;
    let to = &mut to[..needed.len() * pitch];
    to.fill(T::default());
    for (row, to) in needed.zip(to.chunks_exact_mut(pitch)) {
        if let Some(row) = row.checked_sub(above).filter(|&row| row < height) {
            to[left..][..width].copy_from_slice(&plane[row * width..][..width]);
        }
    }
}

struct Band<'a, T> {
    of: &'a Convolution<'a>,
    padded: &'a [T],
    pitch: usize,
    taps: &'a [T],
    bias: T,
    /// Rows of `runs` pixels, which may go past the output's edge.
    sums: &'a mut [T],
    runs: usize,
}

impl<T: Real> WithSimd for Band<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if self.of.stride[1] == 1 { self.sum::<S, 1>(simd) } else { self.sum::<S, 2>(simd) }
    }
}

impl<T: Real> Band<'_, T> {
    #[inline(always)]
    fn sum<S: Simd, const STEP: usize>(self, simd: S) {
        let Self { of, padded, pitch, taps, bias, sums, runs } = self;
        let (wide, [down, across]) = (of.weight.shape()[3], of.dilation);
        let tall = taps.len() / wide;
        for (y, sums) in sums.chunks_exact_mut(runs).enumerate() {
            for (x, run) in sums.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
                let (corner, mut lanes) = (y * of.stride[0] * pitch + x * RUN * STEP, [bias; RUN]);
                for i in 0..tall {
                    for (j, &tap) in taps[i * wide..][..wide].iter().enumerate() {
                        let from = &padded[corner + i * down * pitch + j * across..][..RUN * STEP];
                        for (lane, sum) in lanes.iter_mut().enumerate() {
                            *sum = mul_add(simd, tap, from[lane * STEP], *sum);
                        }
                    }
                }
                *run = lanes;
            }
        }
    }
}
