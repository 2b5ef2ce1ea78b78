use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_layers::{Attention, Convolution, Geometry};
use tandem_ops::product::{Args, AttentionArgs, Metric, Window};

#[inline]
pub fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let (a, b, bias) = (&inputs[0], &inputs[1], inputs.get(2));
    let (out, others) = outputs.split_first_mut().expect("every product has an output");
    match *args {
        Args::Mmul => mmul(context, a, b, out),
        Args::Linear => tandem_gemm::linear(context, a, b, bias, out),
        Args::Attention(args) => attention(args, inputs).run(context, out),
        Args::AttentionBackward(args) => {
            attention(args, &inputs[1..]).gradients(context, a, outputs)
        }
        Args::Conv2d(Window { stride, padding, dilation, groups }) => {
            Convolution { input: a, weight: b, bias, stride, padding, dilation, groups }
                .run(context, out)
        }
        Args::Conv2dBackwardInput(window) => {
            geometry(window, [out, b, a]).input_gradient(context, a, b, out)
        }
        Args::Conv2dBackwardWeight(window) => {
            geometry(window, [b, out, a]).weight_gradient(context, a, b, out)
        }
        Args::Recurrence => tandem_layers::recurrence(context, inputs, outputs),
        Args::RecurrenceBackward => tandem_layers::recurrence_backward(context, inputs, outputs),
        Args::Search { metric, .. } => {
            tandem_search::search(context, a, b, scoring(metric), out, &mut others[0])
        }
        Args::Pairwise(metric) => tandem_search::pairwise(context, a, b, scoring(metric), out),
    }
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
    let casts_first = matches!(dtype, DType::F32 | DType::F64) && a.length().max(b.length()) <= FEW;
    let Some(side) = [a, b].iter().position(|side| casts_first && side.dtype() != dtype) else {
        return tandem_gemm::mmul(context, a, b, out);
    };
    context.with_temporary(dtype, [a, b][side].shape(), |cast| {
        tandem_copy::copy(context, [a, b][side], cast)?;
        if side == 0 { mmul(context, cast, b, out) } else { mmul(context, a, cast, out) }
    })
}

fn scoring(metric: Metric) -> tandem_search::Metric {
    match metric {
        Metric::Dot => tandem_search::Metric::Dot,
        Metric::Cosine => tandem_search::Metric::Cosine,
        Metric::Euclidean => tandem_search::Metric::Euclidean,
    }
}
