use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_ops::creation::Args;

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    match *args {
        Args::Full => tandem_shaping::fill(context, &inputs[0], output),
        Args::Arange => tandem_shaping::arange(context, inputs, output),
        Args::Linspace { start, stop, endpoint } => {
            tandem_shaping::linspace(start, stop, endpoint, output);
            Ok(())
        }
        Args::Eye { diagonal } => tandem_shaping::eye(context, diagonal, output),
    }
}
