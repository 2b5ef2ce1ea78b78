//! Batch and group normalisation and their gradients. Either takes sums of the input, and then
//! gives each channel's elements by one [`Affine`] formula.

mod batch;
mod group;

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
            with_vector(context, bias, biases, T::ZERO, |bias| match (self.batch, self.pass) {
                (true, Pass::Forward { given, .. }) => {
                    batch::forward(self, weight, bias, given, outputs)
                }
                (true, Pass::Backward { gradient }) => {
                    batch::backward(self, weight, gradient, outputs)
                }
                (false, Pass::Forward { .. }) => group::forward(self, weight, bias, &outputs[0]),
                (false, Pass::Backward { gradient }) => {
                    group::backward(self, weight, gradient, outputs)
                }
            })
        })
    }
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
