use tandem_base::Result;
use tandem_layers::{Attention, Convolution};
use tandem_ops::product::{Args, AttentionArgs, Metric, Window};
use tandem_view::{Context, View, ViewMut};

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
        Args::Mmul => tandem_gemm::mmul(context, a, b, out),
        Args::Linear => tandem_gemm::linear(context, a, b, bias, out),
        Args::Attention(AttentionArgs { diagonal, joins_heads, scale }) => {
            let (value, mask) = (&inputs[2], inputs.get(3));
            Attention { query: a, key: b, value, mask, diagonal, scale, joins_heads }
                .run(context, out)
        }
        Args::Conv2d(Window { stride, padding, dilation, groups }) => {
            Convolution { input: a, weight: b, bias, stride, padding, dilation, groups }
                .run(context, out)
        }
        Args::Search { metric, .. } => {
            tandem_search::search(context, a, b, scoring(metric), out, &mut others[0])
        }
        Args::Pairwise(metric) => tandem_search::pairwise(context, a, b, scoring(metric), out),
    }
}

fn scoring(metric: Metric) -> tandem_search::Metric {
    match metric {
        Metric::Dot => tandem_search::Metric::Dot,
        Metric::Cosine => tandem_search::Metric::Cosine,
        Metric::Euclidean => tandem_search::Metric::Euclidean,
    }
}
