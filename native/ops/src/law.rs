//! The distributions that take two parameters for each element, and what those may be.

use tandem_base::{DType, Error, Result, Shape, ensure, error, shape};

use crate::Request;

argument_enum! {
    /// A law with one parameter ignores the second.
    pub enum Law as "distribution" {
        Normal = 0,
        LogNormal = 1,
        Exponential = 2,
        Laplace = 3,
        Logistic = 4,
        Gumbel = 5,
        Cauchy = 6,
        Rayleigh = 7,
        Weibull = 8,
        Pareto = 9,
        Gamma = 10,
        /// The logarithm of a gamma variate of scale 1, which does not underflow.
        LogGamma = 11,
        ChiSquare = 12,
        StudentT = 13,
        Beta = 14,
        Fisher = 15,
        Bernoulli = 16,
        Geometric = 17,
        Poisson = 18,
        Binomial = 19,
        NegativeBinomial = 20,
    }
}

/// The values that a parameter may have.
#[derive(Clone, Copy)]
pub struct Domain {
    name: &'static str,
    wanted: &'static str,
    pub low: f64,
    pub high: f64,
    pub is_whole: bool,
}

impl Domain {
    #[inline(always)]
    pub fn contains(&self, value: f64) -> bool {
        (value >= self.low) & (value <= self.high) & (!self.is_whole | (value.floor() == value))
    }

    pub fn refusal(&self, value: f64) -> Error {
        error!(Argument, "{} is {value:?}, but must be {}", self.name, self.wanted)
    }
}

/// The logarithm of any uniform number, divided by this, is finite.
const LEAST_SHAPE: f64 = 1e-300;

impl Law {
    pub fn domains(self) -> [Domain; 2] {
        let within = |name, wanted, low, high| Domain { name, wanted, low, high, is_whole: false };
        let finite = |name| within(name, "finite", f64::MIN, f64::MAX);
        let scale = |name| within(name, "finite and not negative", 0.0, f64::MAX);
        let positive = |name| within(name, "finite and at least 1e-300", LEAST_SHAPE, f64::MAX);
        let chance = within("the probability", "from 0 to 1", 0.0, 1.0);
        let success = within("the probability", "from 1e-300 to 1", LEAST_SHAPE, 1.0);
        let alone = |first| [first, finite("the unused parameter")];
        match self {
            Self::Normal | Self::LogNormal => [finite("the mean"), scale("the standard deviation")],
            Self::Exponential | Self::Rayleigh => alone(scale("the scale")),
            Self::Laplace | Self::Logistic | Self::Gumbel | Self::Cauchy => {
                [finite("the location"), scale("the scale")]
            }
            Self::Weibull | Self::Pareto | Self::LogGamma => alone(positive("alpha")),
            Self::Gamma => [scale("alpha"), scale("the scale")],
            Self::ChiSquare | Self::StudentT => alone(positive("df")),
            Self::Beta => [positive("alpha"), positive("beta")],
            Self::Fisher => [positive("the numerator's df"), positive("the denominator's df")],
            Self::Bernoulli => alone(chance),
            Self::Geometric => alone(success),
            Self::Poisson => alone(within("the mean", "from 0 to 9e18", 0.0, 9e18)),
            Self::Binomial => {
                // Each count up to this is a float64.
                let trials = within("the number of trials", "whole and from 0 to 9e15", 0.0, 9e15);
                [Domain { is_whole: true, ..trials }, chance]
            }
            Self::NegativeBinomial => [positive("the number of successes"), success],
        }
    }

    /// The dtype and shape of a draw. Its integers from the third on are the law, the dtype of one
    /// that gives floats, and the shape. Without a shape, the parameters' own is taken.
    pub(crate) fn result(self, request: &Request<'_>) -> Result<(DType, Shape)> {
        let asked = DType::from_code(request.int(3, "dtype")?)?;
        let dtype = match self {
            Self::Bernoulli => DType::Bool,
            Self::Geometric | Self::Poisson | Self::Binomial | Self::NegativeBinomial => DType::I64,
            _ if asked.is_float() => asked,
            _ => return Err(error!(DType, "{asked} is not a floating-point dtype")),
        };
        let own = shape::broadcast(request.inputs[0].shape(), request.inputs[1].shape())?;
        if request.ints.len() == 4 {
            return Ok((dtype, own));
        }
        let sizes = shape::parse(&request.ints[4..])?;
        let fits = shape::broadcast(&own, &sizes).is_ok_and(|both| both == sizes);
        ensure!(fits, Shape, "parameters of shape {own:?} do not broadcast to {sizes:?}");
        Ok((dtype, sizes))
    }
}
