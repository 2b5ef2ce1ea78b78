//! Ops that turn each line along an axis into another line.

use smallvec::smallvec;
use tandem_base::{DType, Result, ensure, shape};

use crate::reduction::{fraction_dtype, total_dtype};
use crate::{Kernel, Op, Output, Outputs, Plan, Request, Writes};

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

#[derive(Clone, Copy)]
pub enum Args {
    Scan { axis: usize, product: bool, skip_nans: bool, starts_empty: bool },
    Softmax { axis: usize, logarithm: bool },
    Normalize { centered: bool, epsilon: f64 },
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
pub(crate) fn axis(request: &Request<'_>) -> Result<usize> {
    shape::axis(request.int(0, "axis")?, request.inputs[0].rank())
}

impl LineOp {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let input = &request.inputs[0];
        let mut result = Output::new(fraction_dtype(input.dtype), input.shape());
        let mut kept = Outputs::new();
        let args = match self {
            Self::Scan { product, skip_nans } => {
                let (axis, starts_empty) = (axis(request)?, request.flag(1));
                result.shape[axis] += usize::from(starts_empty);
                shape::length(&result.shape)?;
                result.dtype = total_dtype(input.dtype);
                Args::Scan { axis, product, skip_nans, starts_empty }
            }
            Self::Softmax { logarithm } => {
                kept.push(result.clone());
                Args::Softmax { axis: axis(request)?, logarithm }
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
                Args::Normalize { centered, epsilon }
            }
        };
        let mut outputs = result.alone();
        if request.training {
            outputs.extend(kept.into_iter().map(|kept| Output { intermediate: true, ..kept }));
        }
        Ok(Plan { outputs, args: crate::Args::Line(args) })
    }
}
