use tandem_base::Result;
use tandem_ops::Request;
use tandem_ops::creation::Creation;
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Creation,
    request: &Request<'_>,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    match member {
        Creation::Full => tandem_shaping::fill(context, &inputs[0], output),
        Creation::Arange => tandem_shaping::arange(context, inputs, output),
        Creation::Linspace => {
            let (start, stop) = (request.floats[0], request.floats[1]);
            tandem_shaping::linspace(start, stop, request.ints[2] != 0, output);
            Ok(())
        }
        Creation::Eye => tandem_shaping::eye(context, request.ints[3], output),
    }
}
