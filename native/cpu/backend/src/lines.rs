use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_lines::{Normalization, Scan, softmax};
use tandem_ops::lines::Args;

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    match *args {
        Args::Scan { axis, product, skip_nans, .. } => {
            Scan { product, skip_nans }.run(context, &inputs[0], axis, &mut outputs[0])
        }
        Args::Softmax { axis, logarithm } => {
            let (result, kept) = outputs.split_at_mut(1);
            softmax(context, &inputs[0], axis, logarithm, &mut result[0])?;
            kept.iter_mut().try_for_each(|kept| tandem_copy::copy(context, &result[0], kept))
        }
        Args::Normalize { centered, epsilon } => {
            let (weight, bias) = (inputs.get(1), inputs.get(2));
            Normalization { centered, epsilon, weight, bias }.run(context, &inputs[0], outputs)
        }
    }
}
