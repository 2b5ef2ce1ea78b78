//! Ops that turn each line along an axis into another line, and their gradients.

mod backward;
mod channels;
mod cross_entropy;

pub use channels::ChannelArgs;
pub use cross_entropy::{CrossEntropyArgs, LossReduction};
use smallvec::smallvec;
use tandem_base::{DType, Result, ensure, shape};

use crate::reduction::{fraction_dtype, total_dtype};
use crate::{Kernel, Op, Operand, Output, Plan, Request, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineOp {
    /// Takes the axis, and whether to start with the empty total.
    Scan { product: bool, skip_nans: bool },
    /// Takes the axis. In training it keeps its result.
    Softmax { logarithm: bool },
    /// Takes a weight and a bias as optional inputs, and epsilon. In training it keeps each line's
    /// mean, if `centered`, and its deviation.
    Normalize { centered: bool },
    /// Inputs: the result of a softmax, and its gradient. Integer: the axis.
    SoftmaxBackward { logarithm: bool },
    /// Inputs: the input, the result's gradient, and perhaps the weight. Float: epsilon. Integer:
    /// whether to give the gradients of the weight and, if `centered`, the bias after the input's.
    NormalizeBackward { centered: bool },
    /// Inputs: the gradient of the picked rows, and their ids. Integer: the rows of the table.
    EmbeddingBackward,
    /// Inputs: the logits, the classes, the loss's gradient if `backward`, and perhaps a weight for
    /// each class. Integers: the reduction, the ignored class. Float, if any: the smoothing.
    CrossEntropy { backward: bool },
    /// Inputs: the input, the weight, the bias, and perhaps a batch's mean and variance, which it
    /// otherwise gives. If `backward`: the input, the result's gradient and the weight, and it gives
    /// three gradients. Integer: whether it is a batch norm. Float: epsilon.
    ChannelNorm { backward: bool },
}

#[derive(Clone, Copy)]
pub enum Args {
    Scan { axis: usize, product: bool, skip_nans: bool, starts_empty: bool },
    Softmax { axis: usize, logarithm: bool },
    Normalize { centered: bool, epsilon: f64 },
    SoftmaxBackward { axis: usize, logarithm: bool },
    NormalizeBackward { centered: bool, epsilon: f64 },
    EmbeddingBackward,
    CrossEntropy(CrossEntropyArgs),
    ChannelNorm(ChannelArgs),
}

pub(crate) fn rows() -> Vec<Op> {
    use LineOp::*;
    let row = |name, inputs, member| Op {
        name,
        inputs,
        writes: Writes::Dense,
        kernel: Kernel::Line(member),
    };
    vec![
        row("cumsum", 1..=1, Scan { product: false, skip_nans: false }),
        row("cumprod", 1..=1, Scan { product: true, skip_nans: false }),
        row("nanCumsum", 1..=1, Scan { product: false, skip_nans: true }),
        row("nanCumprod", 1..=1, Scan { product: true, skip_nans: true }),
        row("softmax", 1..=1, Softmax { logarithm: false }),
        row("logSoftmax", 1..=1, Softmax { logarithm: true }),
        row("layerNorm", 1..=3, Normalize { centered: true }),
        row("rmsNorm", 1..=2, Normalize { centered: false }),
        row("softmaxBackward", 2..=2, SoftmaxBackward { logarithm: false }),
        row("logSoftmaxBackward", 2..=2, SoftmaxBackward { logarithm: true }),
        row("layerNormBackward", 2..=3, NormalizeBackward { centered: true }),
        row("rmsNormBackward", 2..=3, NormalizeBackward { centered: false }),
        row("embeddingBackward", 2..=2, EmbeddingBackward),
        row("crossEntropy", 2..=3, CrossEntropy { backward: false }),
        row("crossEntropyBackward", 3..=4, CrossEntropy { backward: true }),
        row("channelNorm", 3..=5, ChannelNorm { backward: false }),
        row("channelNormBackward", 3..=3, ChannelNorm { backward: true }),
    ]
}

/// The axis of the first input that the first integer argument names.
pub(crate) fn axis(request: &Request<'_>) -> Result<usize> {
    shape::axis(request.int(0, "axis")?, request.inputs[0].rank())
}

fn epsilon(request: &Request<'_>) -> Result<f64> {
    let epsilon = request.float(0, "epsilon")?;
    ensure!(epsilon >= 0.0, Argument, "epsilon is {epsilon}, but must not be negative");
    Ok(epsilon)
}

fn check_vector(operand: &Operand, name: &str, line: &[usize]) -> Result<()> {
    ensure!(operand.shape() == line, Shape, "the {name} must have shape {line:?}");
    Ok(())
}

impl LineOp {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let input = &request.inputs[0];
        let mut result = Output::new(fraction_dtype(input.dtype), input.shape());
        let (mut outputs, args) = match self {
            Self::Scan { product, skip_nans } => {
                let (axis, starts_empty) = (axis(request)?, request.flag(1));
                result.shape[axis] += usize::from(starts_empty);
                shape::length(&result.shape)?;
                result.dtype = total_dtype(input.dtype);
                (result.alone(), Args::Scan { axis, product, skip_nans, starts_empty })
            }
            Self::Softmax { logarithm } => {
                let kept = Output { intermediate: true, ..result.clone() };
                (smallvec![result, kept], Args::Softmax { axis: axis(request)?, logarithm })
            }
            Self::Normalize { centered } => {
                let (last, epsilon) = (shape::axis(-1, input.rank())?, epsilon(request)?);
                for (operand, name) in request.inputs[1..].iter().zip(["weight", "bias"]) {
                    check_vector(operand, name, &input.shape()[last..])?;
                }
                let dtypes = request.inputs.iter().map(|operand| operand.dtype);
                result.dtype = fraction_dtype(dtypes.fold(input.dtype, DType::promote));
                let mut statistic = Output::new(result.dtype.promote(DType::F32), input.shape());
                (statistic.shape[last], statistic.intermediate) = (1, true);
                let mut outputs = result.alone();
                outputs.extend(std::iter::repeat_n(statistic, 1 + usize::from(centered)));
                (outputs, Args::Normalize { centered, epsilon })
            }
            Self::SoftmaxBackward { logarithm } => backward::softmax(request, logarithm)?,
            Self::NormalizeBackward { centered } => backward::normalize(request, centered)?,
            Self::EmbeddingBackward => backward::embedding(request)?,
            Self::CrossEntropy { backward } => cross_entropy::plan(request, backward)?,
            Self::ChannelNorm { backward } => channels::plan(request, backward)?,
        };
        outputs.retain(|output| request.training || !output.intermediate);
        Ok(Plan { outputs, args: crate::Args::Line(args) })
    }
}
