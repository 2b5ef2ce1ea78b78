//! Random tensors. The first two integers of each op are the seed and the number of the draw.
//!
//! A number as the last input replaces the second, so that one prepared call serves every draw.

use tandem_base::rounding::{nearest_bf16, nearest_f16};
use tandem_base::{DType, Result, Scalar, ensure, shape};

use crate::elementwise::Type;
use crate::law::Law;
use crate::{Kernel, Op, Output, Plan, Request, Writes};

#[derive(Clone, Copy)]
pub enum Random {
    /// Floats: low, high. Further integers: dtype, then the shape.
    Uniform,
    /// Floats: mean, standard deviation. Further integers: dtype, then the shape.
    Normal,
    /// Further integers: low, high, dtype, then the shape.
    Integers,
    /// Float: probability. Further integers: the shape.
    Bernoulli,
    /// Further integers: population, how many of it to give.
    Permutation,
    /// Input: the weights. Further integers: how many to give, whether one may come again.
    Choice,
    /// Inputs: the two parameters. Further integers: see [`Law::result`].
    Variates,
    /// Input: the logits. Floats: temperature, top-p. Further integer: top-k, or 0 for all.
    Categorical,
}

#[derive(Clone, Copy)]
pub struct Args {
    /// Any value of this and of `draw` is valid, and the rest of the plan depends on neither.
    pub seed: u64,
    pub draw: u64,
    pub distribution: Distribution,
}

#[derive(Clone, Copy)]
pub enum Distribution {
    Uniform { low: f64, high: f64 },
    Normal { mean: f64, deviation: f64 },
    Integers { low: i64, high: i64 },
    Bernoulli { probability: f64 },
    Permutation { population: usize },
    Choice { replace: bool },
    Variates(Law),
    Categorical { rate: Option<f32>, top_k: usize, top_p: Option<u64> },
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |name, inputs, member| Op {
        name,
        inputs: inputs..=inputs + 1,
        writes: Writes::Dense,
        kernel: Kernel::Random(member),
    };
    vec![
        op("uniform", 0, Random::Uniform),
        op("normal", 0, Random::Normal),
        op("integers", 0, Random::Integers),
        op("bernoulli", 0, Random::Bernoulli),
        op("permutation", 0, Random::Permutation),
        op("choice", 1, Random::Choice),
        op("variates", 2, Random::Variates),
        op("categorical", 1, Random::Categorical),
    ]
}

impl Random {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let (mut draw, seed) = (request.int(1, "draw")? as u64, request.ints[0] as u64);
        let own_inputs = match self {
            Self::Choice | Self::Categorical => 1,
            Self::Variates => 2,
            _ => 0,
        };
        if let Some(input) = request.inputs.get(own_inputs) {
            ensure!(input.weak.is_some(), Argument, "got an input too many");
            draw = input.weak.map_or(draw, Scalar::bits);
        }
        let (dtype, sizes, distribution) = match self {
            Self::Uniform | Self::Normal => {
                let (dtype, distribution) = self.of_floats(request)?;
                (dtype, &request.ints[3..], distribution)
            }
            Self::Integers => {
                let dtype = DType::from_code(request.int(4, "dtype")?)?;
                let (low, high) = (request.ints[2], request.ints[3]);
                ensure!(dtype.is_integer(), DType, "{dtype} is not an integer dtype");
                ensure!(low < high, Argument, "low ({low}) must be below high ({high})");
                Type::Weak(Scalar::Int(low)).check_fits(dtype)?;
                Type::Weak(Scalar::Int(high - 1)).check_fits(dtype)?;
                (dtype, &request.ints[5..], Distribution::Integers { low, high })
            }
            Self::Bernoulli => {
                let p = request.float(0, "probability")?;
                ensure!((0.0..=1.0).contains(&p), Argument, "probability {p} is not from 0 to 1");
                (DType::Bool, &request.ints[2..], Distribution::Bernoulli { probability: p })
            }
            Self::Permutation => {
                let (count, population) = (request.int(3, "count")?, request.ints[2]);
                ensure!(count <= population, Argument, "cannot draw {count} from {population}");
                let population = population as usize;
                (DType::I64, &request.ints[3..4], Distribution::Permutation { population })
            }
            Self::Variates => {
                let law = Law::of(request, 2)?;
                let ((dtype, sizes), distribution) =
                    (law.result(request)?, Distribution::Variates(law));
                let args = crate::Args::Random(Args { seed, draw, distribution });
                return Ok(Plan { outputs: Output::new(dtype, &sizes).alone(), args });
            }
            Self::Choice => {
                let weights = &request.inputs[0];
                ensure!(weights.rank() == 1, Shape, "the weights must be a vector");
                let (replace, count) = (request.int(3, "replace")? != 0, request.ints[2]);
                let population = weights.shape()[0] as i64;
                let enough = replace || count <= population;
                ensure!(enough, Argument, "cannot draw {count} from {population}");
                (DType::I64, &request.ints[2..3], Distribution::Choice { replace })
            }
            Self::Categorical => {
                let (output, distribution) = categorical(request)?;
                let args = crate::Args::Random(Args { seed, draw, distribution });
                return Ok(Plan { outputs: output.alone(), args });
            }
        };
        let outputs = Output::new(dtype, &shape::parse(sizes)?).alone();
        Ok(Plan { outputs, args: crate::Args::Random(Args { seed, draw, distribution }) })
    }

    fn of_floats(self, request: &Request<'_>) -> Result<(DType, Distribution)> {
        let dtype = DType::from_code(request.int(2, "dtype")?)?;
        ensure!(dtype.is_float(), DType, "{dtype} is not a floating-point dtype");
        let (second, first) = (request.float(1, "high or deviation")?, request.floats[0]);
        let rounded = |number: f64| match dtype {
            DType::F16 => nearest_f16(number).to_f64(),
            DType::BF16 => nearest_bf16(number).to_f64(),
            DType::F32 => f64::from(number as f32),
            _ => number,
        };
        let finite = rounded(first).is_finite() && rounded(second).is_finite();
        ensure!(finite, Argument, "{first:?} and {second:?} must be finite in {dtype}");
        if matches!(self, Self::Normal) {
            ensure!(second >= 0.0, Argument, "the standard deviation {second:?} is negative");
            Ok((dtype, Distribution::Normal { mean: first, deviation: second }))
        } else {
            ensure!(first <= second, Argument, "low ({first:?}) is above high ({second:?})");
            let largest = if dtype == DType::F64 { f64::MAX } else { f32::MAX.into() };
            let fits = rounded(second) - rounded(first) <= largest;
            ensure!(fits, Argument, "the range from {first:?} to {second:?} overflows {dtype}");
            Ok((dtype, Distribution::Uniform { low: first, high: second }))
        }
    }
}

/// Its rate is log₂ e over a temperature above 0, and its top-p is in units of 2⁻⁶⁴.
fn categorical(request: &Request<'_>) -> Result<(Output, Distribution)> {
    let (logits, top_k) = (&request.inputs[0], request.int(2, "top-k")?);
    let (top_p, temperature) = (request.float(1, "top-p")?, request.floats[0]);
    ensure!(logits.dtype.is_float(), DType, "the logits must be floats");
    let Some((&classes @ 1.., rows)) = logits.shape().split_last() else {
        return Err(tandem_base::error!(Shape, "the logits need a last axis of 1 or more classes"));
    };
    let is_valid = (0.0..f64::INFINITY).contains(&temperature);
    ensure!(is_valid, Argument, "the temperature {temperature} must be finite and not negative");
    ensure!(top_k >= 0, Argument, "top-k is {top_k}, but must be positive, or 0 for all classes");
    ensure!((0.0..=1.0).contains(&top_p), Argument, "top-p {top_p} is not from 0 to 1");
    let rate = (std::f64::consts::LOG2_E / temperature) as f32;
    let distribution = Distribution::Categorical {
        rate: (temperature > 0.0).then_some(rate.clamp(f32::MIN_POSITIVE, f32::MAX)),
        top_k: if top_k == 0 { classes } else { top_k as usize },
        top_p: (top_p < 1.0).then_some((top_p * 2f64.powi(64)) as u64),
    };
    Ok((Output::new(DType::I64, rows), distribution))
}
