use tandem_base::{DType, Result};
pub use tandem_ops::elementwise::Dense;
use tandem_ops::elementwise::Elementwise;
use tandem_ops::{Kernel, Op, Request};
use tandem_view::{Context, View, ViewMut};

/// The loop for small dense tensors, if `op` takes one or two inputs of `dtype` with no cast, and
/// cannot fail.
#[inline]
pub fn dense(op: &Op, dtype: DType) -> Option<Dense> {
    match op.kernel {
        Kernel::Elementwise(Elementwise::Row(row)) => row.dense(dtype),
        _ => None,
    }
}

pub(crate) fn run(
    context: Context<'_>,
    member: Elementwise,
    request: &Request<'_>,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    match member {
        Elementwise::Copy => tandem_copy::copy(context, &inputs[0], output),
        _ => tandem_map::run(context, &member.program(request)?, inputs, output),
    }
}
