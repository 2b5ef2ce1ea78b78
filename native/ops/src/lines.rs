//! Ops that turn each line along an axis into another line.

use smallvec::smallvec;
use tandem_base::{DType, Result, ensure, shape};

use crate::reduction::{fraction_dtype, total_dtype};
use crate::{Kernel, Op, Output, Outputs, Request, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineOp {
    /// Takes the axis, and whether to start with the empty total.
    Scan { product: bool, skip_nans: bool },
    /// Takes the axis. In training it keeps its result.
    Softmax { logarithm: bool },
    /// Takes a weight and a bias as optional inputs, and epsilon. In training it keeps each line's
    /// mean, if `centered`, and its deviation.
    Normalize { centered: bool },
}

pub(crate) fn rows() -> Vec<Op> {
    use LineOp::*;
    let row = |name, most, member| Op {
        name,
        inputs: 1..=most,
        writes: Writes::Dense,
        kernel: Kernel::Line(member),
    };
    vec![
        row("cumsum", 1, Scan { product: false, skip_nans: false }),
        row("cumprod", 1, Scan { product: true, skip_nans: false }),
        row("nanCumsum", 1, Scan { product: false, skip_nans: true }),
        row("nanCumprod", 1, Scan { product: true, skip_nans: true }),
        row("softmax", 1, Softmax { logarithm: false }),
        row("logSoftmax", 1, Softmax { logarithm: true }),
        row("layerNorm", 3, Normalize { centered: true }),
        row("rmsNorm", 2, Normalize { centered: false }),
    ]
}

/// The axis of the first input that the first integer argument names.
pub fn axis(request: &Request<'_>) -> Result<usize> {
    shape::axis(request.int(0, "axis")?, request.inputs[0].rank())
}

impl LineOp {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Outputs> {
        let input = &request.inputs[0];
        let mut result = Output::new(fraction_dtype(input.dtype), input.shape());
        let mut kept = Outputs::new();
        match self {
            Self::Scan { .. } => {
                result.shape[axis(request)?] += usize::from(request.flag(1));
                shape::length(&result.shape)?;
                result.dtype = total_dtype(input.dtype);
            }
            Self::Softmax { .. } => {
                axis(request)?;
                kept.push(result.clone());
            }
            Self::Normalize { centered } => {
                let (last, epsilon) =
                    (shape::axis(-1, input.rank())?, request.float(0, "epsilon")?);
                ensure!(epsilon >= 0.0, Argument, "epsilon is {epsilon}, but must not be negative");
                let line = &input.shape()[last..];
                for (operand, name) in request.inputs[1..].iter().zip(["weight", "bias"]) {
                    ensure!(operand.shape() == line, Shape, "the {name} must have shape {line:?}");
                }
                let dtypes = request.inputs.iter().map(|operand| operand.dtype);
                result.dtype = fraction_dtype(dtypes.fold(input.dtype, DType::promote));
                let mut statistic = Output::new(result.dtype.promote(DType::F32), input.shape());
                statistic.shape[last] = 1;
                kept = smallvec![statistic; 1 + usize::from(centered)];
            }
        }
        let kept = kept.into_iter().filter(|_| request.training);
        Ok([result]
            .into_iter()
            .chain(kept.map(|kept| Output { intermediate: true, ..kept }))
            .collect())
    }
}
