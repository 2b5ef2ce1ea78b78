//! Matrix products, and the searches and layers that are built on them.

mod backward;
mod layers;
mod recurrence;
mod search;

pub(crate) use layers::linear_shape;
pub use layers::{AttentionArgs, Causal, Window};
use layers::{attention, conv2d, linear};
pub use search::Metric;
pub(crate) use search::{nearest, scores_shape};
use search::{scores, search};
use tandem_base::{DType, Result, ensure, error, shape};

use crate::{Kernel, Op, Operand, Output, Plan, Request, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// NumPy's `matmul`. An integer is the code of a dtype to sum in and to give.
    Mmul,
    /// Input, weight, and perhaps a bias.
    Linear,
    /// Query, key, value, and perhaps a mask. The arguments are [`AttentionArgs`].
    Attention,
    /// Input, weight, and perhaps a bias. The integers are a [`Window`].
    Conv2d,
    /// The gradient of a result whose heads are not joined, and then the inputs and arguments of
    /// `Attention`. It gives the gradients of the query, key and value, and of the mask if a third
    /// integer asks, for every matrix of the batch. Joined heads come as `[..., l, heads, e]`.
    AttentionBackward,
    /// The result's gradient and the weight. The integers are a [`Window`] and the input's sides.
    Conv2dBackwardInput,
    /// The result's gradient and the input. The integers are a [`Window`] and the kernel's sides.
    Conv2dBackwardWeight,
    /// The product with the input as `[steps, batch, gates × hidden]`, the hidden weight, its bias,
    /// the first hidden state, and an LSTM's first cell state. It gives each state as
    /// `[1 + steps, batch, hidden]`, and what each step saves as `[steps, 4, batch, hidden]`.
    Recurrence,
    /// The hidden weight, the last two results of `Recurrence`, and the gradient of each state. It
    /// gives the gradients of the product with the input, of a GRU's product with the hidden state,
    /// and of each first state.
    RecurrenceBackward,
    /// Corpus, queries, and perhaps a mask of allowed rows. The integers are a [`Metric`] and k.
    Search,
    /// Two matrices. The integer is a [`Metric`].
    Pairwise,
}

#[derive(Clone, Copy)]
pub enum Args {
    Mmul,
    Linear,
    Attention(AttentionArgs),
    Conv2d(Window),
    AttentionBackward(AttentionArgs),
    Conv2dBackwardInput(Window),
    Conv2dBackwardWeight(Window),
    Recurrence,
    RecurrenceBackward,
    Search { metric: Metric, k: usize },
    Pairwise(Metric),
}

pub(crate) fn rows() -> Vec<Op> {
    use Product::*;
    [
        ("mmul", 2..=2, Mmul),
        ("linear", 2..=3, Linear),
        ("attention", 3..=4, Attention),
        ("conv2d", 2..=3, Conv2d),
        ("attentionBackward", 4..=5, AttentionBackward),
        ("conv2dBackwardInput", 2..=2, Conv2dBackwardInput),
        ("conv2dBackwardWeight", 2..=2, Conv2dBackwardWeight),
        ("recurrence", 4..=5, Recurrence),
        ("recurrenceBackward", 4..=5, RecurrenceBackward),
        ("search", 2..=3, Search),
        ("pairwise", 2..=2, Pairwise),
    ]
    .map(|(name, inputs, op)| Op {
        name,
        inputs,
        writes: Writes::Dense,
        kernel: Kernel::Product(op),
    })
    .into()
}

impl Product {
    #[inline]
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let inputs = request.inputs;
        let (output, args) = match self {
            Self::Mmul => (widened(request, mmul(&inputs[0], &inputs[1])?)?, Args::Mmul),
            Self::Linear => (linear(inputs)?, Args::Linear),
            Self::Attention => attention(request)?,
            Self::Conv2d => conv2d(request)?,
            Self::AttentionBackward => return backward::attention(request),
            Self::Conv2dBackwardInput => backward::conv2d(request, true)?,
            Self::Conv2dBackwardWeight => backward::conv2d(request, false)?,
            Self::Recurrence => return recurrence::forward(inputs),
            Self::RecurrenceBackward => return recurrence::backward(inputs),
            Self::Search => return search(request),
            Self::Pairwise => {
                let metric = Metric::of(request, 0)?;
                (scores(request, &inputs[1], &inputs[0])?, Args::Pairwise(metric))
            }
        };
        Ok(Plan { outputs: output.alone(), args: crate::Args::Product(args) })
    }
}

fn promoted(inputs: &[Operand]) -> DType {
    inputs.iter().fold(inputs[0].dtype, |dtype, input| dtype.promote(input.dtype))
}

/// The leading axes of a stack of matrices.
fn batch(operand: &Operand) -> &[usize] {
    &operand.shape()[..operand.rank().saturating_sub(2)]
}

/// The output in the dtype that the call names, if it names one.
#[inline]
fn widened(request: &Request<'_>, mut output: Output) -> Result<Output> {
    if let Some(&code) = request.ints.first() {
        let dtype = DType::from_code(code)?;
        for input in request.inputs {
            ensure!(
                input.dtype.casts_safely_to(dtype),
                DType,
                "{dtype} cannot hold every {}",
                input.dtype
            );
        }
        output.dtype = dtype;
    }
    Ok(output)
}

#[inline]
fn mmul(a: &Operand, b: &Operand) -> Result<Output> {
    let (rows, depth) = match *a.shape() {
        [.., rows, depth] => (Some(rows), depth),
        [depth] => (None, depth),
        [] => return Err(error!(Shape, "the left operand has rank 0; use mul to scale")),
    };
    let (terms, columns) = match *b.shape() {
        [.., terms, columns] => (terms, Some(columns)),
        [terms] => (terms, None),
        [] => return Err(error!(Shape, "the right operand has rank 0; use mul to scale")),
    };
    ensure!(depth == terms, Shape, "the inner sizes {depth} and {terms} differ");
    let mut output = Output::new(a.dtype.promote(b.dtype), &[]);
    if a.rank() > 2 || b.rank() > 2 {
        output.shape = shape::broadcast(batch(a), batch(b))?;
    }
    rows.into_iter().chain(columns).for_each(|size| output.shape.push(size));
    Ok(output)
}
