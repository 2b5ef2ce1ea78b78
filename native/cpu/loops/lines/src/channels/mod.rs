//! Batch and group normalisation and their gradients. Either takes sums of the input, and then
//! gives each channel's elements by one [`Affine`] formula.

mod bands;
mod batch;
mod group;
mod last;

use std::ops::Range;

use bytemuck::Pod;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_simd::math::{Real, mul_add};
use tandem_simd::pulp::Simd;

use crate::float_for;
use crate::matrix::with_vector;
use crate::passes::{Float, Passes};

pub struct ChannelNorm<'a> {
    pub context: Context<'a>,
    /// Of shape `[samples, groups, length]`. A line holds a group's channels one after another.
    pub input: &'a View<'a>,
    pub weight: &'a View<'a>,
    /// Whether a group is one channel, whose statistics are those of all samples.
    pub batch: bool,
    /// The groups, if the shape is `[samples, pixels, channels]` instead.
    pub channels_last: Option<usize>,
    pub epsilon: f64,
    pub pass: Pass<'a>,
}

#[derive(Clone, Copy)]
pub enum Pass<'a> {
    /// Gives the result. A batch also gives its mean and variance, unless it is given them.
    Forward { bias: &'a View<'a>, given: Option<[&'a View<'a>; 2]> },
    /// Gives the gradients of the input, the weight and the bias.
    Backward { gradient: &'a View<'a> },
}

impl ChannelNorm<'_> {
    pub fn run(&self, outputs: &mut [ViewMut<'_>]) -> Result<()> {
        if self.input.length() == 0 {
            // No elements have no mean, and give no gradient.
            let value = if matches!(self.pass, Pass::Forward { .. }) { f64::NAN } else { 0.0 };
            let value = [value];
            let value = View::of(&value, Default::default())?;
            return outputs
                .iter_mut()
                .try_for_each(|to| tandem_copy::copy(self.context, &value, to));
        }
        match float_for(self.input.dtype()) {
            DType::F32 => self.run_in::<f32>(outputs),
            _ => self.run_in::<f64>(outputs),
        }
    }

    fn run_in<T: Float>(&self, outputs: &[ViewMut<'_>]) -> Result<()> {
        let (context, channels) = (self.context, self.weight.length());
        let (bias, biases) = match self.pass {
            Pass::Forward { bias, .. } => (Some(bias), channels),
            Pass::Backward { .. } => (None, 0),
        };
        with_vector(context, Some(self.weight), channels, T::ONE, |weight| {
            with_vector(context, bias, biases, T::ZERO, |bias| {
                self.run_with([weight, bias], outputs)
            })
        })
    }

    fn run_with<T: Float>(&self, parameters: [&[T]; 2], outputs: &[ViewMut<'_>]) -> Result<()> {
        let ([weight, bias], x) = (parameters, self.input);
        match (self.pass, self.channels_last) {
            (Pass::Forward { .. }, Some(groups)) => {
                last::run::<T, 1, 2>(self, groups, [x], parameters, outputs)
            }
            (Pass::Backward { gradient }, Some(groups)) => {
                last::run::<T, 2, 4>(self, groups, [x, gradient], parameters, outputs)
            }
            (Pass::Forward { given, .. }, None) if self.batch => {
                if given.is_none() && bands::run::<T, 1, 2>(self, [x], parameters, outputs) {
                    return Ok(());
                }
                batch::forward(self, weight, bias, given, outputs)
            }
            (Pass::Backward { gradient }, None) if self.batch => {
                if bands::run::<T, 2, 4>(self, [x, gradient], parameters, outputs) {
                    return Ok(());
                }
                batch::backward(self, weight, gradient, outputs)
            }
            (Pass::Forward { .. }, None) => group::forward(self, weight, bias, &outputs[0]),
            (Pass::Backward { gradient }, None) => group::backward(self, weight, gradient, outputs),
        }
    }
}

/// What the sums of [`terms`] say of some elements.
#[derive(Clone, Copy, Default)]
struct Moments {
    mean: f64,
    variance: f64,
    /// The sum of the gradient, and of that times the distance from the mean.
    plain: f64,
    moment: f64,
}

impl Moments {
    /// Distances are first measured from an element. That cancels at most log₂ of the count in bits,
    /// which float64 can spare for a float32 result. A float64 one takes a second pass, from the mean.
    fn passes<T: Float>() -> usize {
        T::pick(1, 2)
    }

    #[inline]
    fn of<const M: usize>(origin: f64, sums: [f64; M], count: f64) -> Self {
        let offset = sums[0] / count;
        let variance = (sums[1] / count - offset * offset).at_least(0.0);
        let [plain, moment] = *sums[2..].first_chunk().unwrap_or(&[0.0; 2]);
        Self { mean: origin + offset, variance, plain, moment: moment - offset * plain }
    }
}

/// Of the deviation.
#[inline]
fn inverse(variance: f64, epsilon: f64) -> f64 {
    1.0 / (variance + epsilon).sqrt()
}

/// Gives `(x − center) × slope + shift`, plus `gradient × gain` in a backward pass.
#[derive(Clone, Copy)]
struct Affine<T> {
    center: T,
    slope: T,
    shift: T,
    gain: T,
}

impl<T: Float> Affine<T> {
    /// The shift takes up the rounding of the mean, which float32 may not tell from the elements.
    #[inline(always)]
    fn new(mean: f64, slope: f64, shift: f64, gain: f64) -> Self {
        let center = T::of(mean);
        let shift = shift + (center.to_f64() - mean) * slope;
        Self { center, slope: T::of(slope), shift: T::of(shift), gain: T::of(gain) }
    }

    /// `inverse` is that of the deviation.
    #[inline(always)]
    fn forward(mean: f64, inverse: f64, weight: T, bias: T) -> Self {
        Self::new(mean, weight.to_f64() * inverse, bias.to_f64(), 0.0)
    }

    /// `means` are those of the weighted gradient, and of that times the normalised input.
    #[inline(always)]
    fn backward(mean: f64, inverse: f64, weight: T, means: [f64; 2]) -> Self {
        let gain = weight.to_f64() * inverse;
        Self::new(mean, -means[1] * inverse * inverse, -means[0] * inverse, gain)
    }

    /// Writes it in some columns of a table that has a row for each field.
    #[inline(always)]
    fn enter(self, table: &mut [T], columns: Range<usize>) {
        let width = table.len() / 4;
        for (row, value) in [self.center, self.slope, self.shift, self.gain].into_iter().enumerate()
        {
            table[row * width..][columns.clone()].fill(value);
        }
    }

    /// The operands are an element and, if there are two, its gradient.
    #[inline(always)]
    fn at<S: Simd, const N: usize>(self, simd: S, operands: [T; N]) -> T {
        let value = mul_add(simd, operands[0] - self.center, self.slope, self.shift);
        if N == 2 { mul_add(simd, operands[N - 1], self.gain, value) } else { value }
    }

    /// Gives each line of `out` by the formula that `of_line` has for it.
    #[inline(always)]
    fn apply<S: Simd, const N: usize>(
        passes: Passes<S>,
        operands: [&[T]; N],
        out: &mut [T],
        of_line: impl Fn(usize) -> Self,
    ) {
        let simd = passes.simd;
        passes.map(
            [out],
            operands,
            of_line,
            #[inline(always)]
            move |affine, _, operands| [affine.at(simd, operands)],
        );
    }
}

/// The factors of an element's term in some of these sums: of its distance from `origin`, of the
/// square of that, of its gradient, and of the gradient times the distance. Two are the first two for
/// an element alone, and the last two if it has a gradient.
#[inline(always)]
fn terms<T: Real, const N: usize, const M: usize>(origin: f64, operands: [T; N]) -> [[f64; 2]; M] {
    let (distance, gradient) = (operands[0].to_f64() - origin, operands[N - 1].to_f64());
    let all = [[distance, 1.0], [distance, distance], [gradient, 1.0], [gradient, distance]];
    *all[..2 * N].last_chunk().expect("each operand has two sums")
}

/// Those sums of each line.
#[inline(always)]
fn sum_lines<S: Simd, T: Float, const N: usize, const M: usize>(
    passes: Passes<S>,
    operands: [&[T]; N],
    origin: impl Fn(usize) -> f64,
    results: [&mut [f64]; M],
) where
    [f64; M]: Pod,
{
    passes.sums::<T, f64, 8, N, N, M, f64>(
        operands,
        results,
        origin,
        #[inline(always)]
        |origin, operands| terms(origin, operands),
    );
}

fn store_vector(values: &[f64], out: &ViewMut<'_>) {
    tandem_copy::store(values, out, out.layout().offset as isize, 1);
}
