use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_ops::elementwise::{Args, program};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    match args {
        Args::Row { row, types } => {
            let operands = &types[..row.arity];
            if tandem_map::run_direct(row, operands, inputs, output)
                || tandem_map::run_broadcast(row, operands, inputs, output)
            {
                return Ok(());
            }
            tandem_map::run(&program(row, types)?, inputs, output)
        }
        Args::Copy { checks_range } => {
            if *checks_range {
                tandem_copy::check_range(&inputs[0], output.dtype())?;
            }
            tandem_copy::copy(context, &inputs[0], output)
        }
    }
}
