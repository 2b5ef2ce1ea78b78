use tandem_base::{DType, Result};
pub use tandem_ops::elementwise::Dense;
use tandem_ops::elementwise::{Elementwise, program, types};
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
    let Elementwise::Row(row) = member else {
        return tandem_copy::copy(context, &inputs[0], output);
    };
    if tandem_map::run_direct(row, &types(request)[..row.arity], inputs, output) {
        return Ok(());
    }
    tandem_map::run(&program(row, request)?, inputs, output)
}
