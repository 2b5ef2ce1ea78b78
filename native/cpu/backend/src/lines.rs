use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_lines::{
    ChannelNorm, CrossEntropy, Normalization, Pass, Scan, embedding_backward, softmax,
    softmax_backward,
};
use tandem_ops::lines::{Args, ChannelArgs, CrossEntropyArgs, LossReduction};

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
        Args::SoftmaxBackward { axis, logarithm } => {
            softmax_backward(context, &inputs[0], &inputs[1], axis, logarithm, &mut outputs[0])
        }
        Args::NormalizeBackward { centered, epsilon } => {
            let norm = Normalization { centered, epsilon, weight: inputs.get(2), bias: None };
            norm.backward(context, &inputs[0], &inputs[1], outputs)
        }
        Args::EmbeddingBackward => {
            embedding_backward(context, &inputs[0], &inputs[1], &mut outputs[0])
        }
        Args::ChannelNorm(ChannelArgs { batch, channels_last, epsilon, backward }) => {
            let (input, weight) = (&inputs[0], &inputs[1 + usize::from(backward)]);
            let given = inputs.get(4).map(|variance| [&inputs[3], variance]);
            let pass = match backward {
                true => Pass::Backward { gradient: &inputs[1] },
                false => Pass::Forward { bias: &inputs[2], given },
            };
            ChannelNorm { context, input, weight, batch, channels_last, epsilon, pass }.run(outputs)
        }
        Args::CrossEntropy(CrossEntropyArgs { axis, reduction, ignored, smoothing, backward }) => {
            let loss = CrossEntropy {
                logits: &inputs[0],
                classes: &inputs[1],
                weights: inputs.get(2 + usize::from(backward)),
                axis,
                ignored,
                smoothing,
                reduces: reduction != LossReduction::Each,
                averages: reduction == LossReduction::Mean,
            };
            loss.run(context, backward.then(|| &inputs[2]), &mut outputs[0])
        }
    }
}
