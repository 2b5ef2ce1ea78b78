//! The cross entropy of logits and class indices, and its gradient.

use tandem_base::{Result, Shape, ensure};

use super::backward::check_gradient;
use super::{Args, check_vector};
use crate::{Output, Outputs, Request};

argument_enum! {
    /// What becomes of the losses of the lines.
    pub enum LossReduction as "reduction" {
        /// Each is an element of the result.
        Each = 0,
        Sum = 1,
        /// Their sum, over the sum of the weights of their classes.
        Mean = 2,
    }
}

#[derive(Clone, Copy)]
pub struct CrossEntropyArgs {
    /// That of the classes.
    pub axis: usize,
    pub reduction: LossReduction,
    /// The class whose lines count for nothing.
    pub ignored: i64,
    pub smoothing: f64,
    pub backward: bool,
}

pub(super) fn plan(request: &Request<'_>, backward: bool) -> Result<(Outputs, Args)> {
    let (logits, classes) = (&request.inputs[0], &request.inputs[1]);
    ensure!(logits.dtype.is_float(), DType, "the logits must be floats, not {}", logits.dtype);
    ensure!(logits.rank() > 0, Shape, "the logits need an axis of classes");
    let dtype = classes.dtype;
    ensure!(dtype.is_integer(), DType, "the classes must be integers, not {dtype}");
    let (axis, mut lines) = (usize::from(logits.rank() > 1), Shape::from_slice(logits.shape()));
    let count = lines.remove(axis);
    ensure!(classes.shape() == &lines[..], Shape, "the classes must have shape {lines:?}");
    if let Some(weights) = request.inputs.get(2 + usize::from(backward)) {
        check_vector(weights, "weights", &[count])?;
    }
    let reduction = LossReduction::of(request, 0)?;
    let ignored = request.int(1, "ignored class")?;
    let smoothing = request.floats.first().copied().unwrap_or(0.0);
    ensure!((0.0..=1.0).contains(&smoothing), Argument, "smoothing {smoothing} is not from 0 to 1");
    let loss = if reduction == LossReduction::Each { &lines[..] } else { &[] };
    if backward {
        check_gradient(&request.inputs[2], loss)?;
    }
    let output = Output::new(logits.dtype, if backward { logits.shape() } else { loss });
    let args = CrossEntropyArgs { axis, reduction, ignored, smoothing, backward };
    Ok((output.alone(), Args::CrossEntropy(args)))
}
