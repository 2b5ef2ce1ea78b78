//! Group normalisation of `[samples, pixels, channels]`. The sums are taken for each channel of a
//! sample, as those of a batch are, and then added up by group.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{Pod, cast_slice_mut};
use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_copy::pool::{Shared, run_chunks, run_ranges};
use tandem_reduce::tasks::{GRAIN, run_with_room};
use tandem_simd::pulp::Simd;

use super::batch::{Results, Sums, WIDE_BLOCK};
use super::{Affine, ChannelNorm, Moments, inverse, store_vector};
use crate::blocks::{Block, Blocks, Kernel};
use crate::driver::TASK;
use crate::matrix::Matrix;
use crate::passes::Float;

/// The fewest pixels in a part of a sample, whose sums would otherwise outweigh it.
const FEWEST_PIXELS: usize = 64;

/// There is a `bias` for one operand. The second is a gradient.
pub(super) fn run<T: Float, const N: usize, const M: usize>(
    norm: &ChannelNorm<'_>,
    groups: usize,
    operands: [&View<'_>; N],
    parameters: [&[T]; 2],
    outputs: &[ViewMut<'_>],
) -> Result<()>
where
    [f64; M]: Pod,
{
    let [samples, pixels, channels] = from_fn(|axis| norm.input.shape()[axis]);
    let part = (GRAIN / channels).max(FEWEST_PIXELS).min(pixels);
    let (matrices, context) = (operands.map(|view| Matrix::new(view, Some(2))), norm.context);
    let (inputs, each, parts) = (matrices.each_ref(), channels / groups, pixels.div_ceil(part));
    let plan = Samples {
        input: norm.input,
        epsilon: norm.epsilon,
        inputs,
        pixels,
        channels,
        each,
        part,
        parts,
    };
    let (sums, grain) = (parts * M * channels, TASK.div_ceil(4 * channels));
    let mut room = context.scratch::<f64>(samples * (channels + sums))?;
    let mut tables = context.scratch::<T>(samples * 4 * channels)?;
    let (origins, totals) = room.split_at_mut(samples * channels);
    run_chunks(origins, grain * channels, |start, origins| plan.start(start / channels, origins));
    for _ in 0..Moments::passes::<T>() {
        plan.add_up::<T, M>(context, origins, totals)?;
        let shared = (Shared::new(origins), Shared::new(totals), Shared::new(&mut tables));
        run_ranges(samples, grain, |samples| {
            for sample in samples {
                // SAFETY: no other task has this sample.
                let (origins, totals, table) = unsafe {
                    (
                        shared.0.part(sample * channels, channels),
                        shared.1.part(sample * sums, sums),
                        shared.2.part(sample * 4 * channels, 4 * channels),
                    )
                };
                plan.conclude::<T, M>(origins, totals, parameters, table);
            }
        });
    }
    let blocks = Blocks::new(context, inputs, Some((&outputs[0], Some(2))));
    Blocks { block: WIDE_BLOCK, ..blocks }
        .run(&Tables { tables: &tables, pixels, channels }, |_| {})?;
    if N == 2 {
        let (first, later) = totals.split_at_mut(sums);
        let first = &mut first[..2 * channels];
        for later in later.chunks(sums) {
            first.iter_mut().zip(later).for_each(|(sum, own)| *sum += own);
        }
        first.chunks(channels).zip(&outputs[1..]).for_each(|(sums, to)| store_vector(sums, to));
    }
    Ok(())
}

struct Samples<'a, const N: usize> {
    input: &'a View<'a>,
    epsilon: f64,
    inputs: [&'a Matrix<'a>; N],
    pixels: usize,
    channels: usize,
    /// The channels of a group.
    each: usize,
    /// The pixels that are added up together, and how many such parts a sample has.
    part: usize,
    parts: usize,
}

impl<const N: usize> Samples<'_, N> {
    /// Gives each channel of some samples the first element of its group.
    fn start(&self, first: usize, origins: &mut [f64]) {
        let (input, layout) = (self.input, self.input.layout());
        for (origins, sample) in origins.chunks_mut(self.channels).zip(first as isize..) {
            let offset = layout.offset as isize + sample * layout.strides[0];
            tandem_copy::load(input, offset, layout.strides[2], origins);
            origins.chunks_mut(self.each).for_each(|group| group.fill(group[0]));
        }
    }

    /// Fills `totals` with the sums of each part of each sample.
    fn add_up<T: Float, const M: usize>(
        &self,
        context: Context<'_>,
        origins: &[f64],
        totals: &mut [f64],
    ) -> Result<()>
    where
        [f64; M]: Pod,
    {
        let Self { inputs, pixels, channels, part, parts, .. } = *self;
        let (units, grain) = (totals.len() / (M * channels), GRAIN.div_ceil(part * channels));
        let block = Sums::<M>::lines_in_block(channels).min(part);
        let room = inputs.iter().map(|input| block * input.room::<T>()).sum();
        let (words, totals) = (T::DTYPE.bytes(room)?.div_ceil(8), Shared::new(totals));
        run_with_room(context, units.div_ceil(grain), words, &|room, task| {
            for unit in task * grain..units.min((task + 1) * grain) {
                let (sample, first) = (unit / parts, unit % parts * part);
                let origins = &origins[sample * channels..][..channels];
                let sums = Sums::<M> { origins, pixels: 1, pitch: channels };
                // SAFETY: no other task has this unit.
                let totals = unsafe { totals.part(unit * M * channels, M * channels) };
                totals.fill(0.0);
                let end = sample * pixels + pixels.min(first + part);
                for start in (sample * pixels + first..end).step_by(block) {
                    let lines = start..end.min(start + block);
                    let mut room = if words > 0 { cast_slice_mut::<_, T>(room) } else { &mut [] };
                    let inputs = inputs.map(|input| {
                        let buffer = room.split_off_mut(..block * input.room::<T>());
                        input.read(lines.clone(), buffer.expect("each buffer was counted"))
                    });
                    sums.call(Block { lines, inputs, out: &mut [], spare: &mut [], totals });
                }
            }
        })
    }

    /// Fills one sample's table, and makes its means the origins. With a gradient, its totals then
    /// start with its shares of the weight's gradient and the bias's.
    fn conclude<T: Float, const M: usize>(
        &self,
        origins: &mut [f64],
        totals: &mut [f64],
        [weight, bias]: [&[T]; 2],
        table: &mut [T],
    ) {
        let Self { channels, each, .. } = *self;
        let (totals, later) = totals.split_at_mut(M * channels);
        for later in later.chunks(M * channels) {
            totals.iter_mut().zip(later).for_each(|(sum, own)| *sum += own);
        }
        let count = (self.pixels * each) as f64;
        for own in (0..channels).step_by(each).map(|first| first..first + each) {
            let shared: [f64; 2] = from_fn(|m| totals[m * channels..][own.clone()].iter().sum());
            let origin = origins[own.start];
            let Moments { mean, variance, .. } = Moments::of(origin, shared, count);
            let (inverse, mut sums) = (inverse(variance, self.epsilon), [0.0; 2]);
            origins[own.clone()].fill(mean);
            for c in own.clone().filter(|_| N == 2) {
                let all = from_fn(|m| if m < 2 { shared[m] } else { totals[m * channels + c] });
                let Moments { plain, moment, .. } = Moments::of::<M>(origin, all, count);
                let (scaled, weight) = (moment * inverse, weight[c].to_f64());
                (totals[c], totals[channels + c]) = (scaled, plain);
                sums = [sums[0] + weight * plain, sums[1] + weight * scaled];
            }
            let means = sums.map(|sum| sum / count);
            for c in own {
                let affine = match N {
                    1 => Affine::forward(mean, inverse, weight[c], bias[c]),
                    _ => Affine::backward(mean, inverse, weight[c], means),
                };
                affine.enter(table, c..c + 1);
            }
        }
    }
}

/// Each sample has its own table of [`Results`].
struct Tables<'a, T> {
    tables: &'a [T],
    pixels: usize,
    channels: usize,
}

impl<T: Float, const N: usize> Kernel<T, N> for Tables<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, Block { lines, inputs, out, .. }: Block<'_, T, N>) {
        let Self { tables, pixels, channels } = *self;
        for sample in lines.start / pixels..lines.end.div_ceil(pixels) {
            let own = lines.start.max(sample * pixels)..lines.end.min((sample + 1) * pixels);
            let places: Range<usize> =
                (own.start - lines.start) * channels..(own.end - lines.start) * channels;
            let (inputs, out) = (inputs.map(|input| &input[places.clone()]), &mut out[places]);
            let results = Results { table: &tables[sample * 4 * channels..], channels, pixels: 1 };
            results.call(Block { lines: own, inputs, out, spare: &mut [], totals: &mut [] });
        }
    }
}
