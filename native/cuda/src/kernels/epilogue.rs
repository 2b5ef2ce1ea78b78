//! A product and an expression of its result: in cuBLASLt if that is a ReLU, or else as a map.
//!
//! The library's GELU is left alone. It is the tanh form, to no stated accuracy.

use tandem_base::{DType, Result};
use tandem_elementwise::{Node, Step};
use tandem_ops::epilogue::Epilogue;
use tandem_ops::product::Args;

use super::convolution::{self, Wanted};
use super::job::Job;
use super::stacks::is_half;
use super::tensor::Tensor;
use super::{map, product};

pub fn run(job: &Job<'_>, epilogue: &Epilogue, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let (factors, result) = (&inputs[..epilogue.factors], &epilogue.result);
    let is_linear = matches!(epilogue.product, Args::Linear);
    let may_rectify = !matches!(epilogue.product, Args::Conv2d(_)) && is_relu(epilogue);
    if may_rectify && product::rectified(job, is_linear, factors, out)? {
        return Ok(());
    }
    let stored = match epilogue.in_place {
        true => out.clone(),
        false => job.temporary(result.dtype, &result.shape)?,
    };
    match epilogue.product {
        Args::Conv2d(window) => convolution::run(job, Wanted::Result, window, factors, &stored)?,
        _ if is_linear => product::linear(job, factors, &stored)?,
        _ => product::mmul(job, &factors[0], &factors[1], &stored)?,
    }
    map::run(job, &epilogue.schedule.whole, &epilogue.operands(inputs, stored), out)
}

/// Whether the expression is the ReLU of the product, and no more.
fn is_relu(epilogue: &Epilogue) -> bool {
    let (nodes, dtype) = (&epilogue.schedule.whole.nodes[..], epilogue.result.dtype);
    let (computed, nodes) = match nodes {
        // A half is widened first.
        [rest @ .., Node { step: Step::Cast(1), .. }] if is_half(dtype) => (DType::F32, rest),
        _ => (dtype, nodes),
    };
    let [Node { step: Step::Input(input), dtype }, Node { step: Step::Apply(row, _), .. }] = *nodes
    else {
        return false;
    };
    epilogue.in_place && input == epilogue.position && dtype == computed && row.name == "relu"
}
