//! The gradients of convolutions whose groups have too few channels to fill a vector. A vector holds
//! one pixel of several groups instead.

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::{Context, ViewMut};
use tandem_gemm::{Matrix, Number, Target, carve, in_lines, run_with_scratch};
use tandem_simd::math::{Real, mul_add};
use tandem_simd::pulp::{Simd, WithSimd};

use super::parts::{Parts, add_up};
use crate::geometry::{Block, Blocks, Geometry};

const LANES: usize = 16;
/// The pixels of all of a group's channels in one block, which then fits the L2 cache.
const PIXELS: usize = 1024;

pub fn suits(of: &Geometry) -> bool {
    of.groups > 1 && of.channels * of.filters <= of.groups.min(16)
}

/// Whether planes are so small that they would leave most of a depthwise tile empty.
pub fn is_quickest(of: &Geometry) -> bool {
    suits(of)
        && of.axes[0].out * of.axes[1].out < 6 * tandem_gemm::Paneling::<f32>::new(true).lanes()
}

/// One block of some groups. Each side is `[channels or filters, pixels, LANES]`.
struct Piece<'a> {
    of: &'a Geometry,
    groups: Range<usize>,
    inputs: Block,
    outputs: Block,
}

impl<'a> Piece<'a> {
    fn new(of: &'a Geometry, first: usize, inputs: Block) -> Self {
        let groups = first..of.groups.min(first + LANES);
        Self { of, groups, outputs: of.reached_by(&inputs), inputs }
    }

    /// The rows and columns of one channel of these groups, where a row has all of a group's planes.
    fn planes(&self, image: usize, channel: usize, area: usize) -> [Range<usize>; 2] {
        let top = image * self.of.groups;
        [top + self.groups.start..top + self.groups.end, channel * area..(channel + 1) * area]
    }

    fn load<T: Number>(&self, block: &Block, sizes: [usize; 3], from: &[T], to: &mut [T]) {
        let [images, height, width] = sizes;
        let (rows, pixels) = (images * self.of.groups, block.pixels());
        let from = Matrix::dense(from, rows, from.len() / rows);
        for channel in 0..from.columns() / (height * width) {
            let to = &mut to[channel * pixels * LANES..][..pixels * LANES];
            if self.groups.len() < LANES {
                // Stale values could be subnormal, which is slow on some CPUs.
                to.fill(T::default());
            }
            let of_image = |image| {
                let [rows, columns] = self.planes(image, channel, height * width);
                from.block(rows, columns)
            };
            block.load(width, of_image, Target::dense(to, pixels, LANES));
        }
    }

    /// The filter, channel and tap of each element of a group's weight.
    #[inline(always)]
    fn elements(&self) -> impl Iterator<Item = [usize; 3]> {
        let (channels, taps) = (self.of.channels, self.of.taps());
        (0..self.of.filters * channels * taps)
            .map(move |index| [index / taps / channels, index / taps % channels, index % taps])
    }
}

fn room_for(of: &Geometry, inputs: &Blocks) -> [usize; 3] {
    let reached = of.most_reached(inputs).saturating_mul(of.filters * LANES);
    in_lines([
        inputs.pixels() * of.channels * LANES,
        reached,
        of.filters * of.channels * of.taps() * LANES,
    ])
}

pub fn input_gradient<T: Number + Real>(
    context: Context<'_>,
    of: &Geometry,
    gradient: &[T],
    weight: &[T],
    out: &ViewMut<'_>,
) -> Result<()> {
    let (sizes @ [images, height, width], each) = (of.inputs(), weight.len() / of.groups);
    let (inputs, weight) =
        (Blocks::new(sizes, PIXELS / of.channels), Matrix::dense(weight, of.groups, each));
    let planes = Target::of(out, images * of.groups, of.channels * height * width);
    let (room, count) = (room_for(of, &inputs), inputs.count());
    run_with_scratch(
        context,
        count * of.groups.div_ceil(LANES),
        room.iter().sum(),
        &|scratch, task| {
            let [sums, reached, weights] = carve(scratch, room);
            let piece = &Piece::new(of, task / count * LANES, inputs.get(task % count));
            piece.load(&piece.outputs, of.outputs(), gradient, reached);
            weights.fill(T::ZERO);
            (Target::dense(weights, each, LANES).block(0..each, 0..piece.groups.len()))
                .assign(weight.some_rows(piece.groups.clone()).transposed());
            sums.fill(T::ZERO);
            tandem_simd::dispatch(ToInputs { piece, reached, weights, sums });
            let pixels = piece.inputs.pixels();
            for (channel, sums) in sums.chunks(pixels * LANES).take(of.channels).enumerate() {
                piece.inputs.store(width, Matrix::dense(sums, pixels, LANES), |image| {
                    let [rows, columns] = piece.planes(image, channel, height * width);
                    planes.block(rows, columns)
                });
            }
        },
    )
}

pub fn weight_gradient<T: Number + Real>(
    context: Context<'_>,
    of: &Geometry,
    gradient: &[T],
    input: &[T],
    out: &ViewMut<'_>,
) -> Result<()> {
    let (inputs, each) = (Blocks::new(of.inputs(), PIXELS / of.channels), out.length() / of.groups);
    let (room, pieces, spare) = (room_for(of, &inputs), of.groups.div_ceil(LANES), &mut None);
    let count = of.parts(&inputs, pieces);
    let parts = Parts::new::<T>(context, count, out, [of.groups, each], spare)?;
    run_with_scratch(context, count * pieces, room.iter().sum(), &|scratch, task| {
        let [pixels, reached, sums] = carve(scratch, room);
        let (first, part) = (task / count * LANES, task % count);
        sums.fill(T::ZERO);
        for block in inputs.share(part, count) {
            tandem_copy::pool::cancel::progress(tandem_gemm::TASK_WORK / 8);
            let piece = &Piece::new(of, first, block);
            piece.load(&piece.outputs, of.outputs(), gradient, reached);
            piece.load(&piece.inputs, of.inputs(), input, pixels);
            tandem_simd::dispatch(ToWeights { piece, reached, pixels, sums });
        }
        let to = parts.get(part).some_rows(first..of.groups.min(first + LANES));
        to.assign(Matrix::dense(sums, each, LANES).block(0..each, 0..to.rows()).transposed());
    })?;
    add_up(spare, out);
    Ok(())
}

struct ToInputs<'a, T> {
    piece: &'a Piece<'a>,
    reached: &'a [T],
    weights: &'a [T],
    sums: &'a mut [T],
}

impl<T: Real> WithSimd for ToInputs<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { piece: piece @ Piece { of, inputs, outputs, .. }, reached, weights, sums } =
            self;
        let (weights, stride) = (weights.as_chunks::<LANES>().0, of.axes[1].stride);
        for ([filter, channel, tap], &weight) in piece.elements().zip(weights) {
            let reached = &reached.as_chunks::<LANES>().0[filter * outputs.pixels()..];
            let sums = &mut sums.as_chunks_mut::<LANES>().0[channel * inputs.pixels()..];
            of.for_runs(
                tap,
                [outputs, inputs],
                #[inline(always)]
                |output, input, count| {
                    for (i, &gradient) in reached[output..][..count].iter().enumerate() {
                        let sum = &mut sums[input + i * stride];
                        *sum = add_products(simd, gradient, weight, *sum);
                    }
                },
            );
        }
    }
}

struct ToWeights<'a, T> {
    piece: &'a Piece<'a>,
    reached: &'a [T],
    pixels: &'a [T],
    sums: &'a mut [T],
}

impl<T: Real> WithSimd for ToWeights<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { piece: piece @ Piece { of, inputs, outputs, .. }, reached, pixels, sums } = self;
        let (sums, stride) = (sums.as_chunks_mut::<LANES>().0, of.axes[1].stride);
        for ([filter, channel, tap], sum) in piece.elements().zip(sums) {
            let reached = &reached.as_chunks::<LANES>().0[filter * outputs.pixels()..];
            let pixels = &pixels.as_chunks::<LANES>().0[channel * inputs.pixels()..];
            // Two sums take turns, so that one multiply-add need not wait for the last.
            let [mut this, mut next] = [[T::ZERO; LANES]; 2];
            of.for_runs(
                tap,
                [outputs, inputs],
                #[inline(always)]
                |output, input, count| {
                    for (i, &gradient) in reached[output..][..count].iter().enumerate() {
                        (this, next) =
                            (next, add_products(simd, gradient, pixels[input + i * stride], this));
                    }
                },
            );
            for lane in 0..LANES {
                sum[lane] = sum[lane] + (this[lane] + next[lane]);
            }
        }
    }
}

#[inline(always)]
fn add_products<S: Simd, T: Real>(
    simd: S,
    a: [T; LANES],
    b: [T; LANES],
    mut sums: [T; LANES],
) -> [T; LANES] {
    for lane in 0..LANES {
        sums[lane] = mul_add(simd, a[lane], b[lane], sums[lane]);
    }
    sums
}
