use tandem_base::Result;
use tandem_ops::Request;
use tandem_ops::elementwise::{Elementwise, program, types};
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Elementwise,
    request: &Request<'_>,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let Elementwise::Row(row) = member else {
        if member.checks_range(request) {
            tandem_copy::check_range(&inputs[0], output.dtype())?;
        }
        return tandem_copy::copy(context, &inputs[0], output);
    };
    if tandem_map::run_direct(row, &types(request)[..row.arity], inputs, output) {
        return Ok(());
    }
    tandem_map::run(&program(row, request)?, inputs, output)
}
