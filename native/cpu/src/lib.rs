//! Runs a validated op on the CPU, by handing it to its family's kernels.

mod elementwise;

pub use elementwise::{Dense, dense};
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
        Kernel::Elementwise(member) => {
            elementwise::run(context, member, request, inputs, &mut outputs[0])
        }
    }
}
