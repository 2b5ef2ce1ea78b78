//! Group normalisation. A line is in the cache from its sums to its results.

use tandem_base::view::{View, ViewMut};
use tandem_base::{Element, Result};
use tandem_simd::math::Real;
use tandem_simd::pulp::Simd;

use super::{Affine, ChannelNorm, run_sums, store_vector};
use crate::Normalization;
use crate::blocks::{Block, Blocks, Kernel};
use crate::matrix::Matrix;

pub(super) fn forward<T: Real + Element>(
    norm: &ChannelNorm<'_>,
    weight: &[T],
    bias: &[T],
    out: &ViewMut<'_>,
) -> Result<()> {
    let input = Matrix::new(norm.input, Some(2));
    Blocks::new(norm.context, [&input], Some((out, Some(2))))
        .run(&Groups::new(norm, weight, bias), |_| {})
}

pub(super) fn backward<T: Real + Element>(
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

    /// Each channel of a line, and where its elements start in the line.
    #[inline(always)]
    fn channels_of(&self, line: usize) -> impl Iterator<Item = (usize, usize)> + use<T> {
        let (first, pixels) = (line % self.groups * self.channels, self.pixels);
        (0..self.channels).map(move |i| (first + i, i * pixels))
    }
}

impl<T: Real + Element> Kernel<T, 1> for Groups<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, Block { lines, inputs: [x], out, .. }: Block<'_, T, 1>) {
        for (line, (x, out)) in lines.zip(x.chunks(self.length).zip(out.chunks_mut(self.length))) {
            let [mean, deviation] = self.rule.statistics(simd, x, out);
            let inverse = 1.0 / deviation;
            for (channel, start) in self.channels_of(line) {
                let affine =
                    Affine::forward(mean, inverse, self.weight[channel], self.bias[channel]);
                affine.apply(simd, [&x[start..]], &mut out[start..][..self.pixels]);
            }
        }
    }
}

impl<T: Real + Element> Kernel<T, 2> for Groups<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, block: Block<'_, T, 2>) {
        let Block { lines, inputs: [x, g], out, totals, .. } = block;
        let (length, pixels) = (self.length, self.pixels);
        let (weight_totals, bias_totals) = totals.split_at_mut(self.weight.len());
        let operands = x.chunks(length).zip(g.chunks(length)).zip(out.chunks_mut(length));
        for (line, ((x, g), out)) in lines.zip(operands) {
            let [mean, deviation] = self.rule.statistics(simd, x, g);
            let (inverse, mut sums) = (1.0 / deviation, [0.0; 2]);
            for (channel, start) in self.channels_of(line) {
                let [plain, moment] = run_sums(simd, [&x[start..][..pixels], &g[start..]], mean);
                let (scaled, weight) = (moment * inverse, self.weight[channel].to_f64());
                weight_totals[channel] += scaled;
                bias_totals[channel] += plain;
                sums = [sums[0] + weight * plain, sums[1] + weight * scaled];
            }
            let means = sums.map(|sum| sum / length as f64);
            for (channel, start) in self.channels_of(line) {
                let affine = Affine::backward(mean, inverse, self.weight[channel], means);
                affine.apply(simd, [&x[start..], &g[start..]], &mut out[start..][..pixels]);
            }
        }
    }
}
