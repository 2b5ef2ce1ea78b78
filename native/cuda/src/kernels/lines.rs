//! Chooses the kernel of an op that turns each line into another.

use tandem_base::Result;
use tandem_ops::lines::Args;

use super::job::Job;
use super::normalize::{Norm, Statistics};
use super::scan::Scan;
use super::tensor::Tensor;
use super::{channels, cross_entropy, map, softmax};

pub fn run(job: &Job<'_>, args: Args, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let (input, out, kept) = (&inputs[0], &outputs[0], &outputs[1..]);
    let checks_indices = matches!(args, Args::EmbeddingBackward | Args::CrossEntropy(_));
    if !checks_indices && outputs.iter().all(|output| output.length() == 0) {
        return Ok(());
    }
    let last = input.layout.rank().saturating_sub(1);
    match args {
        Args::Scan { axis, product, skip_nans, starts_empty } => {
            Scan { product, skip_nans, starts_empty }.run(job, input, axis, out)
        }
        Args::Softmax { axis, logarithm } => {
            softmax::forward(job, axis, logarithm, input, out)?;
            kept.iter().try_for_each(|kept| map::copy(job, out, kept))
        }
        Args::Normalize { centered, epsilon } => {
            let mean = kept.first().filter(|_| centered);
            let statistics = Statistics { mean, variance: None, deviation: kept.last() };
            let norm = Norm { job, axes: &[last], centered, epsilon };
            norm.forward(input, [inputs.get(1), inputs.get(2)], out, statistics)
        }
        Args::SoftmaxBackward { axis, logarithm } => {
            softmax::backward(job, axis, logarithm, inputs, out)
        }
        Args::NormalizeBackward { centered, epsilon } => {
            let ranked = |vector: &Tensor| (0..last).fold(vector.clone(), |x, _| x.expanded(0));
            let parameters: Vec<_> = kept.iter().map(ranked).collect();
            let norm = Norm { job, axes: &[last], centered, epsilon };
            norm.backward([input, &inputs[1]], inputs.get(2), out, &parameters)
        }
        Args::EmbeddingBackward => super::scatter::embedding_gradient(job, input, &inputs[1], out),
        Args::ChannelNorm(args) => channels::run(job, args, inputs, outputs),
        Args::CrossEntropy(args) => cross_entropy::run(job, args, inputs, out),
    }
}
