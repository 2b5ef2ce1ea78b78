//! Runs a validated op on the CPU, by handing it to its family's kernels.

use tandem_base::Result;
use tandem_ops::{Op, Request};
use tandem_view::{Context, View, ViewMut};

/// Runs `op`, whose plan accepted `request`, into outputs that are as its `writes` demands.
pub fn run(
    _context: Context<'_>,
    op: &Op,
    _request: &Request<'_>,
    _inputs: &[View<'_>],
    _outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    match op.kernel {}
}
