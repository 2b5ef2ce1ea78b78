//! Runs a validated op on the CPU, by handing it to its family's kernels.

mod creation;
mod dense;
mod elementwise;
mod fusion;
mod image;
mod indexing;
mod linalg;
mod lines;
mod product;
mod random;
mod reduction;
mod shaping;
mod sorting;

pub use dense::{DenseOp, DenseSide, repeat, small_product};
use tandem_base::Result;
use tandem_ops::{Kernel, Op, Request};
use tandem_view::{Context, View, ViewMut};

/// Runs `op`, whose plan accepted `request`, into outputs that are as its `writes` demands.
pub fn run(
    context: Context<'_>,
    op: &Op,
    request: &Request<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    match op.kernel {
        Kernel::Creation(member) => {
            creation::run(context, member, request, inputs, &mut outputs[0])
        }
        Kernel::Fusion(member) => fusion::run(context, member, request, inputs, &mut outputs[0]),
        Kernel::Image(member) => image::run(context, member, request, inputs, &mut outputs[0]),
        Kernel::Linalg(member) => linalg::run(context, member, request, inputs, outputs),
        Kernel::Product(member) => product::run(context, member, request, inputs, outputs),
        Kernel::Indexing(member) => {
            indexing::run(context, member, request, inputs, &mut outputs[0])
        }
        Kernel::Line(member) => lines::run(context, member, request, inputs, outputs),
        Kernel::Reduction(member) => {
            reduction::run(context, member, request, &inputs[0], &mut outputs[0])
        }
        Kernel::Sorting(member) => sorting::run(context, member, request, inputs, outputs),
        Kernel::Random(member) => random::run(context, member, request, inputs, &mut outputs[0]),
        Kernel::Shaping(member) => shaping::run(context, member, request, inputs, &mut outputs[0]),
        Kernel::Elementwise(member) => {
            elementwise::run(context, member, request, inputs, &mut outputs[0])
        }
    }
}
