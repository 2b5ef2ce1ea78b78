//! The gradients of softmax, normalisation and embedding.

use tandem_base::{DType, Result, Shape, ensure, shape};

use super::{Args, axis, check_vector, epsilon};
use crate::{Operand, Output, Outputs, Request};

pub(super) fn softmax(request: &Request<'_>, logarithm: bool) -> Result<(Outputs, Args)> {
    let result = &request.inputs[0];
    check_gradient(&request.inputs[1], result.shape())?;
    let output = Output::new(common_float(request), result.shape());
    Ok((output.alone(), Args::SoftmaxBackward { axis: axis(request)?, logarithm }))
}

pub(super) fn normalize(request: &Request<'_>, centered: bool) -> Result<(Outputs, Args)> {
    let input = &request.inputs[0];
    let line = &input.shape()[shape::axis(-1, input.rank())?..];
    check_gradient(&request.inputs[1], input.shape())?;
    request.inputs.get(2).map_or(Ok(()), |weight| check_vector(weight, "weight", line))?;
    let (dtype, epsilon) = (common_float(request), epsilon(request)?);
    let mut outputs = Output::new(dtype, input.shape()).alone();
    let parameters = if request.flag(0) { 1 + usize::from(centered) } else { 0 };
    outputs.extend((0..parameters).map(|_| Output::new(dtype, line)));
    Ok((outputs, Args::NormalizeBackward { centered, epsilon }))
}

pub(super) fn embedding(request: &Request<'_>) -> Result<(Outputs, Args)> {
    let (gradient, ids) = (&request.inputs[0], &request.inputs[1]);
    ensure!(ids.dtype.is_integer(), DType, "the ids must be integers, not {}", ids.dtype);
    let width = gradient.shape()[shape::axis(-1, gradient.rank())?];
    check_gradient(gradient, &ids.shape().iter().copied().chain([width]).collect::<Shape>())?;
    let table = shape::parse(&[request.int(0, "rows")?, width as i64])?;
    Ok((Output::new(gradient.dtype, &table).alone(), Args::EmbeddingBackward))
}

pub(super) fn check_gradient(gradient: &Operand, shape: &[usize]) -> Result<()> {
    ensure!(gradient.dtype.is_float(), DType, "the gradient cannot be {}", gradient.dtype);
    ensure!(gradient.shape() == shape, Shape, "the gradient must have shape {shape:?}");
    Ok(())
}

/// The gradient is a float, so the operands' common dtype is one.
fn common_float(request: &Request<'_>) -> DType {
    DType::common(request.inputs.iter().map(|operand| operand.dtype))
}
