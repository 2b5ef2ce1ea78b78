use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_layers::Rope;
use tandem_ops::rope::Args;

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (input, positions) = (&inputs[0], &inputs[1]);
    let rows = args.rows([out.layout(), input.layout(), positions.layout()])?;
    let &Args { ref turns, interleaved, amplitude, consecutive } = args;
    Rope { input, positions, consecutive, rows, turns, interleaved, amplitude }.run(context, out)
}
