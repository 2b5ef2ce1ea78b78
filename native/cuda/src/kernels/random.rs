//! Independent random values.

use tandem_base::rounding::{nearest_bf16, nearest_f16};
use tandem_base::{DType, Result};
use tandem_ops::random::{Args, Distribution::*};

use super::job::{Arguments, Job};
use super::tensor::{Tensor, stored, widened};

/// The template's arguments, but for the output.
pub struct Draw {
    seed: u64,
    draw: u64,
    mode: usize,
    parameters: [u64; 2],
    digits: u32,
    /// The type that values are computed in.
    float: &'static str,
}

impl Draw {
    /// `None` for a distribution whose values depend on each other.
    pub fn of(&Args { seed, draw, distribution }: &Args, dtype: DType) -> Option<Self> {
        let digits = dtype.precision().map_or(f64::MANTISSA_DIGITS, |format| format.digits);
        let rounded = |number: f64| match dtype {
            DType::F16 => nearest_f16(number).into(),
            DType::BF16 => nearest_bf16(number).into(),
            _ => number,
        };
        // The modes are those of the template.
        let (mode, parameters) = match distribution {
            Uniform { low, high } => (0, [low, high].map(|end| rounded(end).to_bits())),
            Normal { mean, deviation } => (1, [mean, deviation].map(f64::to_bits)),
            Integers { low, high } => (2, [low as u64, high.abs_diff(low)]),
            Bernoulli { probability } => {
                (3, [(probability * (1u64 << 53) as f64).ceil() as u64, 0])
            }
            Permutation { .. } | Choice { .. } => return None,
        };
        // The CPU draws from a short range with 32-bit words too.
        let short = matches!(distribution, Integers { .. }) && parameters[1] <= 1 << 24;
        let float = if short || widened(dtype) == "f32" { "f32" } else { "f64" };
        Some(Self { seed, draw, mode, parameters, digits, float })
    }

    pub fn run(&self, job: &Job<'_>, out: &Tensor) -> Result<()> {
        let &Self { seed, draw, mode, parameters, digits, float } = self;
        job.launch(
            template!("random"),
            format_args!("typedef {} S; typedef {float} T;", stored(out.dtype)),
            out.length().div_ceil(if float == "f32" { 4 } else { 2 }),
            Arguments::new(&[])
                .words([out.address(), seed as usize, draw as usize, out.length(), mode])
                .words(parameters.map(|word| word as usize))
                .words([digits as usize]),
        )
    }
}
