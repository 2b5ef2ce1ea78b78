use tandem_base::Result;
use tandem_lines::{Normalization, Scan, softmax};
use tandem_ops::Request;
use tandem_ops::lines::{LineOp, axis};
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: LineOp,
    request: &Request<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    match member {
        LineOp::Scan { product, skip_nans } => {
            Scan { product, skip_nans }.run(context, &inputs[0], axis(request)?, &mut outputs[0])
        }
        LineOp::Softmax { logarithm } => {
            let (result, kept) = outputs.split_at_mut(1);
            softmax(context, &inputs[0], axis(request)?, logarithm, &mut result[0])?;
            kept.iter_mut().try_for_each(|kept| tandem_copy::copy(context, &result[0], kept))
        }
        LineOp::Normalize { centered } => {
            let (epsilon, weight, bias) = (request.floats[0], inputs.get(1), inputs.get(2));
            Normalization { centered, epsilon, weight, bias }.run(context, &inputs[0], outputs)
        }
    }
}
