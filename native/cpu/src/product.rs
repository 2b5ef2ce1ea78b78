use tandem_base::Result;
use tandem_layers::{Attention, Convolution};
use tandem_ops::Request;
use tandem_ops::product::{Attending, Metric, Product, Window};
use tandem_view::{Context, View, ViewMut};

#[inline]
pub fn run(
    context: Context<'_>,
    op: Product,
    request: &Request<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let (a, b, bias) = (&inputs[0], &inputs[1], inputs.get(2));
    let (out, others) = outputs.split_first_mut().expect("every product has an output");
    match op {
        Product::Mmul => tandem_gemm::mmul(context, a, b, out),
        Product::Linear => tandem_gemm::linear(context, a, b, bias, out),
        Product::Attention => {
            let Attending { diagonal, joins_heads, scale } = Attending::of(request)?;
            let (value, mask) = (&inputs[2], inputs.get(3));
            Attention { query: a, key: b, value, mask, diagonal, scale, joins_heads }
                .run(context, out)
        }
        Product::Conv2d => {
            let Window { stride, padding, dilation, groups } = Window::of(request)?;
            Convolution { input: a, weight: b, bias, stride, padding, dilation, groups }
                .run(context, out)
        }
        Product::Search => {
            tandem_search::search(context, a, b, metric(request)?, out, &mut others[0])
        }
        Product::Pairwise => tandem_search::pairwise(context, a, b, metric(request)?, out),
    }
}

fn metric(request: &Request<'_>) -> Result<tandem_search::Metric> {
    Ok(match Metric::of(request)? {
        Metric::Dot => tandem_search::Metric::Dot,
        Metric::Cosine => tandem_search::Metric::Cosine,
        Metric::Euclidean => tandem_search::Metric::Euclidean,
    })
}
