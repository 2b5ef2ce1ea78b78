//! The gradient of an input that has too few channels to fill a vector, as a photo has. One product
//! gives the gradients of whole patches, with pixels in the vectors, and those are then added up.

use tandem_base::Result;
use tandem_base::view::Context;
use tandem_gemm::{IndexedProduct, Matrix, Number, Paneling, TASK_WORK, Target};
use tandem_gemm::{blocks, carve, in_lines, run_with_scratch};
use tandem_simd::pulp::{Simd, WithSimd};

use super::{pitch_for, table};
use crate::geometry::{Block, Blocks, Geometry};

/// The outputs at a block's edge are computed for both of its sides, so blocks are large.
const INPUTS: usize = 8192;
/// This many patches, and this many of their elements, fit the L2 cache.
const OUTPUTS: usize = 256;
const ELEMENTS: usize = 192;

pub fn suits(of: &Geometry) -> bool {
    of.channels <= 4
}

/// `gradient` and `out` have a row for each plane.
pub fn input_gradient<T: Number>(
    context: Context<'_>,
    of: &Geometry,
    gradient: Matrix<'_>,
    weight: &[T],
    out: Target<'_>,
) -> Result<()> {
    let Geometry { groups, channels, filters, axes: [down, across], .. } = *of;
    let (paneling, depth) = (Paneling::<T>::new(true), channels * of.taps());
    let (width, area) = (paneling.width(), down.size * across.size);
    let inputs = Blocks::new(of.inputs(), area.clamp(INPUTS / 8, INPUTS));
    let most = of.most_reached(&inputs).min(OUTPUTS);
    let pitch = pitch_for(most);
    let rows = table(context, depth.min(ELEMENTS), |row| [row, row * pitch])?;
    let terms = table(context, filters, |filter| filter * depth)?;
    let packed = paneling.length(filters, most);
    let room = in_lines([channels * inputs.pixels(), filters * pitch, packed, rows.len() * pitch]);
    let pieces = inputs.count() * groups;
    let batch = TASK_WORK.div_ceil(tandem_gemm::work([depth, filters, of.most_reached(&inputs)]));
    run_with_scratch(context, pieces.div_ceil(batch), room.iter().sum(), &|scratch, task| {
        let [sums, gathered, panels, patches] = carve(scratch, room);
        for piece in task * batch..pieces.min((task + 1) * batch) {
            let (inputs, group) = (&inputs.get(piece / groups), piece % groups);
            sums.fill(T::default());
            for outputs in of.reached_by(inputs).pieces(most) {
                let gathered = Target::dense(gathered, filters, outputs.pixels());
                let of_image = |image: usize| {
                    let top = (image * groups + group) * filters;
                    gradient.some_rows(top..top + filters)
                };
                outputs.load(across.out, of_image, gathered.transposed());
                paneling.pack(*gathered, filters, panels);
                for some in blocks(depth, ELEMENTS) {
                    IndexedProduct {
                        a: &weight[group * filters * depth + some.start..],
                        rows: &rows[..some.len()],
                        terms: &terms,
                        b: panels,
                        step: filters * width,
                        columns: outputs.pixels(),
                        c: patches,
                        adds: false,
                    }
                    .run();
                    let (blocks, patches) = ([&outputs, inputs], &patches[..some.len() * pitch]);
                    tandem_simd::dispatch(AddUp {
                        of,
                        blocks,
                        first: some.start,
                        patches,
                        pitch,
                        sums,
                    });
                }
            }
            let sums = Matrix::dense(sums, channels, inputs.pixels()).transposed();
            inputs.store(across.size, sums, |image| {
                let top = (image * groups + group) * channels;
                out.some_rows(top..top + channels)
            });
        }
    })
}

struct AddUp<'a, T> {
    of: &'a Geometry,
    /// Of the outputs, and of the inputs.
    blocks: [&'a Block; 2],
    /// The element of a patch that the first row of `patches` is for.
    first: usize,
    patches: &'a [T],
    pitch: usize,
    sums: &'a mut [T],
}

impl<T: Number> WithSimd for AddUp<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { of, blocks, first, patches, pitch, sums } = self;
        let stride = of.axes[1].stride;
        for (element, shares) in (first..).zip(patches.chunks_exact(pitch)) {
            let sums = &mut sums[element / of.taps() * blocks[1].pixels()..];
            of.for_runs(
                element % of.taps(),
                blocks,
                #[inline(always)]
                |output, input, count| {
                    let (sums, shares) = (&mut sums[input..], &shares[output..][..count]);
                    if stride == 1 {
                        sums.iter_mut()
                            .zip(shares)
                            .for_each(|(sum, &share)| *sum = sum.plus(share));
                    } else {
                        for (i, &share) in shares.iter().enumerate() {
                            sums[i * stride] = sums[i * stride].plus(share);
                        }
                    }
                },
            );
        }
    }
}
