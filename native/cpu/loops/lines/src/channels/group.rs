//! Group normalisation. A line is in the cache from its sums to its results.

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::{View, ViewMut};
use tandem_simd::pulp::Simd;

use super::{Affine, ChannelNorm, store_vector, sum_lines};
use crate::Normalization;
use crate::blocks::{Block, Blocks, Kernel};
use crate::matrix::Matrix;
use crate::passes::{Float, MOST_LINES, Passes, PerLine};

pub(super) fn forward<T: Float>(
    norm: &ChannelNorm<'_>,
    weight: &[T],
    bias: &[T],
    out: &ViewMut<'_>,
) -> Result<()> {
    let input = Matrix::new(norm.input, Some(2));
    Blocks::new(norm.context, [&input], Some((out, Some(2))))
        .run(&Groups::new(norm, weight, bias), |_| {})
}

pub(super) fn backward<T: Float>(
    norm: &ChannelNorm<'_>,
    weight: &[T],
    gradient: &View<'_>,
    outputs: &[ViewMut<'_>],
) -> Result<()> {
    let (input, gradient) = (Matrix::new(norm.input, Some(2)), Matrix::new(gradient, Some(2)));
    let blocks = Blocks::new(norm.context, [&input, &gradient], Some((&outputs[0], Some(2))));
    Blocks { totals: 2 * weight.len(), ..blocks }.run(&Groups::new(norm, weight, &[]), |totals| {
        totals
            .chunks(weight.len())
            .zip(&outputs[1..])
            .for_each(|(sums, to)| store_vector(sums, to));
    })
}

struct Groups<'a, T> {
    rule: Normalization<'a>,
    weight: &'a [T],
    bias: &'a [T],
    groups: usize,
    length: usize,
    /// The channels of a group, and the elements of a channel.
    channels: usize,
    pixels: usize,
}

impl<'a, T> Groups<'a, T> {
    fn new(norm: &ChannelNorm<'_>, weight: &'a [T], bias: &'a [T]) -> Self {
        let rule =
            Normalization { centered: true, epsilon: norm.epsilon, weight: None, bias: None };
        let (groups, length) = (norm.input.shape()[1], norm.input.shape()[2]);
        let channels = weight.len() / groups;
        Self { rule, weight, bias, groups, length, channels, pixels: length / channels }
    }

    /// The first channel of each of `lines`, without a division for each.
    #[inline(always)]
    fn firsts(&self, lines: Range<usize>) -> impl Iterator<Item = usize> + use<T> {
        let (groups, channels) = (self.groups, self.channels);
        (lines.start % groups..groups).chain((0..groups).cycle()).map(move |group| group * channels)
    }
}

impl<T: Float> Kernel<T, 1> for Groups<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, Block { lines, inputs: [x], out, .. }: Block<'_, T, 1>) {
        let (mut means, mut deviations) = (PerLine::new(), PerLine::new());
        let (means, deviations) =
            (means.filled(lines.len(), 0.0), deviations.filled(lines.len(), 0.0));
        self.rule.statistics([x, out], self.length, [means, deviations]);
        let passes = Passes { simd, lines: self.channels, length: self.pixels };
        let operands = x.chunks(self.length).zip(out.chunks_mut(self.length));
        for (i, ((x, out), first)) in operands.zip(self.firsts(lines)).enumerate() {
            let (mean, inverse) = (means[i], 1.0 / deviations[i]);
            let (weight, bias) = (&self.weight[first..], &self.bias[first..]);
            Affine::apply(passes, [x], out, |c| Affine::forward(mean, inverse, weight[c], bias[c]));
        }
    }
}

impl<T: Float> Kernel<T, 2> for Groups<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, block: Block<'_, T, 2>) {
        let Block { lines, inputs: [x, g], out, totals, .. } = block;
        let Self { length, channels, pixels, .. } = *self;
        let (weight_totals, bias_totals) = totals.split_at_mut(self.weight.len());
        let (mut means, mut deviations) = (PerLine::new(), PerLine::new());
        let (means, deviations) =
            (means.filled(lines.len(), 0.0), deviations.filled(lines.len(), 0.0));
        self.rule.statistics([x, out], length, [means, deviations]);
        let (mut plains, mut moments) = (PerLine::new(), PerLine::new());
        let (plains, moments) = (plains.filled(channels, 0.0), moments.filled(channels, 0.0));
        let operands = x.chunks(length).zip(g.chunks(length)).zip(out.chunks_mut(length));
        for (i, (((x, g), out), first)) in operands.zip(self.firsts(lines)).enumerate() {
            let (mean, inverse, mut sums) = (means[i], 1.0 / deviations[i], [0.0; 2]);
            for start in (0..channels).step_by(MOST_LINES) {
                let passes =
                    Passes { simd, lines: MOST_LINES.min(channels - start), length: pixels };
                let operands = [&x[start * pixels..], &g[start * pixels..]];
                sum_lines(passes, operands, |_| mean, [&mut *plains, &mut *moments]);
                for (c, (plain, moment)) in
                    (first + start..).zip(plains.iter().zip(&*moments)).take(passes.lines)
                {
                    let (scaled, weight) = (moment * inverse, self.weight[c].to_f64());
                    weight_totals[c] += scaled;
                    bias_totals[c] += plain;
                    sums = [sums[0] + weight * plain, sums[1] + weight * scaled];
                }
            }
            let (means, weight) = (sums.map(|sum| sum / length as f64), &self.weight[first..]);
            let passes = Passes { simd, lines: channels, length: pixels };
            Affine::apply(passes, [x, g], out, |c| {
                Affine::backward(mean, inverse, weight[c], means)
            });
        }
    }
}
