use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_ops::shaping::{Args, PadMode};
use tandem_shaping::{Border, Triangle, concat, pad, roll, triangle};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let input = &inputs[0];
    match args {
        Args::Concat { axis } => concat(context, inputs, *axis, output),
        Args::Roll { shifts } => roll(context, input, shifts, output),
        Args::Pad { mode, before } => {
            let border = match mode {
                PadMode::Constant => Border::Constant(&inputs[1]),
                PadMode::Edge => Border::Edge,
                PadMode::Reflect => Border::Reflect,
                PadMode::Symmetric => Border::Symmetric,
                PadMode::Wrap => Border::Wrap,
            };
            pad(context, input, before, border, output)
        }
        Args::Triangle { upper, diagonal } => {
            let kept = if *upper { Triangle::Upper } else { Triangle::Lower };
            triangle(context, input, (kept, *diagonal), output)
        }
    }
}
