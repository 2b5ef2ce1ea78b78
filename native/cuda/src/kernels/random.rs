//! Independent random values.

use tandem_base::{DType, Result};
use tandem_copy::cast_word;
use tandem_ops::random::{Args, Distribution::*};

use super::job::{Arguments, Job};
use super::replay::WIDEST_PACK;
use super::tensor::{Tensor, stored};

/// The bytes that Philox gives at a time, and the most such blocks that a thread makes at once.
const BLOCK_BYTES: usize = 16;
const MOST_BLOCKS: usize = 4;

/// The template's arguments, but for the output.
pub struct Draw {
    seed: u64,
    draw: u64,
    mode: &'static str,
    parameters: [u64; 2],
    digits: u32,
    /// The float that is as wide as the words that values are made from.
    float: DType,
}

impl Draw {
    /// `None` for a distribution that has a kernel of its own.
    pub fn of(&Args { seed, draw, distribution }: &Args, dtype: DType) -> Option<Self> {
        let digits = dtype.precision().map_or(f64::MANTISSA_DIGITS, |format| format.digits);
        let float = match distribution {
            // The CPU draws from a short range with 32-bit words too.
            Integers { low, high } if high.abs_diff(low) <= 1 << 24 => DType::F32,
            _ if dtype.is_float() => dtype.promote(DType::F32),
            _ => DType::F64,
        };
        let rounded =
            |number: f64, to| cast_word(cast_word(number.to_bits(), DType::F64, to), to, float);
        let (mode, parameters) = match distribution {
            Uniform { low, high } => ("Uniform", [low, high].map(|end| rounded(end, dtype))),
            Normal { mean, deviation } => ("Normal", [mean, deviation].map(|x| rounded(x, float))),
            Integers { low, high } => ("Integers", [low as u64, high.abs_diff(low)]),
            Bernoulli { probability } => {
                ("Bernoulli", [(probability * (1u64 << 53) as f64).ceil() as u64, 0])
            }
            Permutation { .. } | Choice { .. } | Categorical { .. } | Variates(_) => return None,
        };
        Some(Self { seed, draw, mode, parameters, digits, float })
    }

    pub fn run(&self, job: &Job<'_>, out: &Tensor) -> Result<()> {
        let &Self { seed, draw, mode, parameters, digits, float } = self;
        let (bits, each) = (8 * float.size(), BLOCK_BYTES / float.size());
        let values = (WIDEST_PACK / out.dtype.size()).clamp(each, MOST_BLOCKS * each);
        job.launch(
            template!("random", "philox", "draws"),
            format_args!(
                "typedef {} S; typedef f{bits} T; typedef u{bits} Word; typedef i{bits} Signed;\n\
                 constexpr int N = {values};\n#define MODE {mode}",
                stored(out.dtype)
            ),
            out.length().div_ceil(values),
            (Arguments::default().operands([out]))
                .words([seed as usize, draw as usize, out.length()])
                .words(parameters.map(|word| word as usize))
                .words([digits as usize]),
        )
    }
}
