//! Runs a validated op on the CPU, by handing it to its family's kernels.

mod creation;
mod elementwise;
mod epilogue;
mod fusion;
mod image;
mod indexing;
mod linalg;
mod lines;
mod product;
mod quantized;
mod random;
mod reduction;
mod rope;
mod series;
mod shaping;
mod signal;
mod small;
mod sorting;

pub use small::{MOST_INPUTS, Refusal, Side, SmallKernel, Written, prepare, prepare_many};
use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
pub use tandem_fourier::forget_plans;
use tandem_ops::Args;

/// Runs a call on operands such as it was planned for. The outputs are as its op's `writes` demands.
pub fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    match args {
        Args::Creation(args) => creation::run(context, args, inputs, &mut outputs[0]),
        Args::Fusion(args) => fusion::run(context, args, inputs, &mut outputs[0]),
        Args::Epilogue(args) => epilogue::run(context, args, inputs, &mut outputs[0]),
        Args::Image(args) => image::run(context, args, inputs, &mut outputs[0]),
        Args::Linalg(args) => linalg::run(context, args, inputs, outputs),
        Args::Product(args) => product::run(context, args, inputs, outputs),
        Args::Quantized(args) => quantized::run(context, *args, inputs, outputs),
        Args::Indexing(args) => indexing::run(context, args, inputs, &mut outputs[0]),
        Args::Line(args) => lines::run(context, args, inputs, outputs),
        Args::Rope(args) => rope::run(context, args, inputs, &mut outputs[0]),
        Args::Reduction(args) => reduction::run(context, args, &inputs[0], &mut outputs[0]),
        Args::Series(args) => series::run(context, args, inputs, &outputs[0]),
        Args::Signal(args) => signal::run(context, args, inputs, outputs),
        Args::Sorting(args) => sorting::run(context, args, inputs, outputs),
        Args::Random(args) => random::run(context, args, inputs, &mut outputs[0]),
        Args::Shaping(args) => shaping::run(context, args, inputs, &mut outputs[0]),
        Args::Optimizer(rule) => tandem_optimizer::step(context, *rule, inputs, outputs),
        Args::Elementwise(args) => elementwise::run(context, args, inputs, &mut outputs[0]),
    }
}
