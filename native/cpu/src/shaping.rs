use tandem_base::{Result, Shape, shape};
use tandem_ops::Request;
use tandem_ops::shaping::{PadMode, Shaping};
use tandem_shaping::{Border, Triangle, concat, pad, roll, triangle};
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Shaping,
    request: &Request<'_>,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let (input, ints) = (&inputs[0], request.ints);
    match member {
        Shaping::Concat => {
            concat(context, inputs, shape::axis(ints[0], input.shape().len())?, output)
        }
        Shaping::Roll => roll(context, input, ints, output),
        Shaping::Pad => {
            let border = match PadMode::of(request)? {
                PadMode::Constant => Border::Constant(&inputs[1]),
                PadMode::Edge => Border::Edge,
                PadMode::Reflect => Border::Reflect,
                PadMode::Symmetric => Border::Symmetric,
                PadMode::Wrap => Border::Wrap,
            };
            let before: Shape = ints[1..].chunks(2).map(|pair| pair[0] as usize).collect();
            pad(context, input, &before, border, output)
        }
        Shaping::Tril => triangle(context, input, (Triangle::Lower, ints[0]), output),
        Shaping::Triu => triangle(context, input, (Triangle::Upper, ints[0]), output),
    }
}
