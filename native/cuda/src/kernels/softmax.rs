//! Softmax, its logarithm, and their gradients.

use std::fmt;

use tandem_base::{DType, Result};

use super::geometry::Pass;
use super::job::Job;
use super::shares::Tiling;
use super::tensor::{Tensor, widened};

const PASS: Pass = Pass::Rewrite { lean: true };

/// Defines `T` and `ROUGH`, for a kernel whose result has this dtype.
pub struct Precision(pub DType);

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "typedef {} T; constexpr bool ROUGH = {};", widened(self.0), self.0.size() == 2)
    }
}

pub fn forward(
    job: &Job<'_>,
    axis: usize,
    logarithm: bool,
    x: &Tensor,
    out: &Tensor,
) -> Result<()> {
    Tiling::new(job, PASS, &out.layout.shape, &[axis], &[("Out", out), ("X", x)])?.total(
        template!("softmax", "shares", "totals"),
        format_args!("{} constexpr bool LOGARITHM = {logarithm};", Precision(out.dtype)),
        |arguments| arguments,
    )
}

/// The inputs are the softmax's result and its gradient.
pub fn backward(
    job: &Job<'_>,
    axis: usize,
    logarithm: bool,
    inputs: &[Tensor],
    out: &Tensor,
) -> Result<()> {
    let operands = [("Out", out), ("Y", &inputs[0]), ("Gradient", &inputs[1])];
    Tiling::new(job, PASS, &out.layout.shape, &[axis], &operands)?.total(
        template!("softmax_backward", "shares", "totals"),
        format_args!("{} constexpr bool LOGARITHM = {logarithm};", Precision(out.dtype)),
        |arguments| arguments,
    )
}
