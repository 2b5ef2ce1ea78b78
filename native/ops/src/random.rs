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
    ]
}

impl Random {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let (mut draw, seed) = (request.int(1, "draw")? as u64, request.ints[0] as u64);
        let own_inputs = match self {
            Self::Choice => 1,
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
