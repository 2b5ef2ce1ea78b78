use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::Epilogue;
use tandem_layers::{Attention, Convolution, Geometry};
use tandem_ops::product::{Args, AttentionArgs, Metric, Window};
use tandem_quantized::{multiply_bytes, suits_bytes};
use tandem_search::Search;

#[inline]
pub fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let (a, b) = (&inputs[0], &inputs[1]);
    let (out, others) = outputs.split_first_mut().expect("every product has an output");
    match *args {
        Args::Mmul => mmul(context, a, b, out),
        Args::Linear => tandem_gemm::linear(context, a, b, inputs.get(2), out),
        Args::Attention(args) => attention(args, inputs).run(context, out),
        Args::AttentionBackward(args) => {
            attention(args, &inputs[1..]).gradients(context, a, outputs)
        }
        Args::Conv2d(_) => layer(context, args, inputs, out, None),
        Args::Conv2dBackwardInput(window) => {
            geometry(window, [out, b, a]).input_gradient(context, a, b, out)
        }
        Args::Conv2dBackwardWeight(window) => {
            geometry(window, [b, out, a]).weight_gradient(context, a, b, out)
        }
        Args::Recurrence => tandem_layers::recurrence(context, inputs, outputs),
        Args::RecurrenceBackward => tandem_layers::recurrence_backward(context, inputs, outputs),
        Args::Search { metric, .. } => {
            let search = Search { queries: b, metric: scoring(metric), allowed: inputs.get(2) };
            search.run(context, a, out, &mut others[0])
        }
        Args::Pairwise(metric) => tandem_search::pairwise(context, a, b, scoring(metric), out),
    }
}

/// Runs a product that takes an epilogue.
pub(crate) fn layer(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    out: &mut ViewMut<'_>,
    epilogue: Epilogue<'_>,
) -> Result<()> {
    let (a, b, bias) = (&inputs[0], &inputs[1], inputs.get(2));
    match *args {
        Args::Conv2d(Window { stride, padding, dilation, groups }) => {
            Convolution { input: a, weight: b, bias, stride, padding, dilation, groups }
                .run(context, out, epilogue)
        }
        Args::Linear => {
            let columns = b.with_layout(b.layout().select([1, 0]))?;
            tandem_gemm::add_product(context, a, &columns, bias, out, epilogue)
        }
        Args::Mmul if epilogue.is_none() || out.dtype().is_complex() => mmul(context, a, b, out),
        Args::Mmul => tandem_gemm::add_product(context, a, b, None, out, epilogue),
        _ => unreachable!("the rule admits no other product"),
    }
}

/// The elements of each matrix that [`layer`] computes, for a result of this shape.
pub(crate) fn matrix_length(args: &Args, inputs: &[View<'_>], shape: &[usize]) -> usize {
    let axes = match (args, inputs[0].shape().len(), inputs[1].shape().len()) {
        (Args::Conv2d(_), ..) => 3,
        (Args::Mmul, left, 3..) => left.min(2),
        _ => shape.len(),
    };
    shape[shape.len() - axes..].iter().product()
}

fn attention<'a>(args: AttentionArgs, inputs: &'a [View<'a>]) -> Attention<'a> {
    let AttentionArgs { diagonal, joins_heads, scale } = args;
    let [query, key, value] = [0, 1, 2].map(|index| &inputs[index]);
    Attention { query, key, value, mask: inputs.get(3), diagonal, scale, joins_heads }
}

/// For a convolution's input, weight and result.
fn geometry(window: Window, operands: [&View<'_>; 3]) -> Geometry {
    let Window { stride, padding, dilation, groups } = window;
    Geometry::new(operands.map(View::shape), [stride, padding, dilation], groups)
}

/// Casting a few elements first is quicker than the packing that would cast them.
fn mmul(context: Context<'_>, a: &View<'_>, b: &View<'_>, out: &mut ViewMut<'_>) -> Result<()> {
    const FEW: usize = 64;
    let dtype = out.dtype();
    if dtype.is_complex() {
        return tandem_cgemm::mmul(context, a, b, out);
    }
    if [a.dtype(), b.dtype(), dtype] == [DType::I8, DType::I8, DType::I32] && suits_bytes(a, b) {
        return multiply_bytes(context, a, b, out);
    }
    let casts_first = matches!(dtype, DType::F32 | DType::F64) && a.length().max(b.length()) <= FEW;
    let Some(side) = [a, b].iter().position(|side| casts_first && side.dtype() != dtype) else {
        return tandem_gemm::mmul(context, a, b, out);
    };
    context.with_temporary(dtype, [a, b][side].shape(), |cast| {
        tandem_copy::copy(context, [a, b][side], cast)?;
        if side == 0 { mmul(context, cast, b, out) } else { mmul(context, a, cast, out) }
    })
}

pub fn scoring(metric: Metric) -> tandem_search::Metric {
    match metric {
        Metric::Dot => tandem_search::Metric::Dot,
        Metric::Cosine => tandem_search::Metric::Cosine,
        Metric::Euclidean => tandem_search::Metric::Euclidean,
    }
}
