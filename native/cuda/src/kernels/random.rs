//! Independent random values.

use tandem_base::rounding::{nearest_bf16, nearest_f16};
use tandem_base::{DType, Result, bf16, f16};
use tandem_ops::Request;
use tandem_ops::random::Random;

use super::job::{Arguments, Job};
use super::tensor::{Tensor, stored, widened};

pub fn run(job: &Job<'_>, member: Random, request: &Request<'_>, out: &Tensor) -> Result<()> {
    let Request { ints, floats, .. } = *request;
    let (digits, rounded): (u32, fn(f64) -> f64) = match out.dtype {
        DType::F16 => (f16::MANTISSA_DIGITS, |x| nearest_f16(x).into()),
        DType::BF16 => (bf16::MANTISSA_DIGITS, |x| nearest_bf16(x).into()),
        DType::F32 => (f32::MANTISSA_DIGITS, |x| x),
        _ => (f64::MANTISSA_DIGITS, |x| x),
    };
    // The modes are those of the template.
    let (mode, parameters) = match member {
        Random::Uniform => (0, [0, 1].map(|i| rounded(floats[i]).to_bits())),
        Random::Normal => (1, [0, 1].map(|i| floats[i].to_bits())),
        Random::Integers => (2, [ints[2] as u64, ints[3].abs_diff(ints[2])]),
        _ => (3, [(floats[0] * (1u64 << 53) as f64).ceil() as u64, 0]),
    };
    // The CPU draws from a short range with 32-bit words too.
    let short = matches!(member, Random::Integers) && parameters[1] <= 1 << 24;
    let float = if short || widened(out.dtype) == "f32" { "f32" } else { "f64" };
    job.launch(
        template!("random"),
        format_args!("typedef {} S; typedef {float} T;", stored(out.dtype)),
        out.length().div_ceil(if float == "f32" { 4 } else { 2 }),
        (Arguments::new(&[]).words([
            out.address(),
            ints[0] as usize,
            ints[1] as usize,
            out.length(),
            mode,
        ]))
        .words(parameters.map(|word| word as usize))
        .words([digits as usize]),
    )
}
