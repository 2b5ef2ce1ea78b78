use tandem_base::Result;
use tandem_image::{Filter, Pooling, Window, antialiased, bilinear, nearest, pool};
use tandem_ops::Request;
use tandem_ops::image::{Image, ResizeMode};
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Image,
    request: &Request<'_>,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let input = &inputs[0];
    let int = |index: usize| request.ints[index] as usize;
    let window = |side| Window { size: int(side), stride: int(2 + side), padding: int(4 + side) };
    match member {
        _ if output.length() == 0 => Ok(()),
        Image::MaxPool => pool(context, input, Pooling::Max, [0, 1].map(window), output),
        Image::AvgPool => pool(context, input, Pooling::Average, [0, 1].map(window), output),
        Image::Resize => match ResizeMode::of(request)? {
            ResizeMode::Nearest => nearest(context, input, output),
            ResizeMode::Bilinear => bilinear(context, input, false, output),
            ResizeMode::BilinearAlignCorners => bilinear(context, input, true, output),
            ResizeMode::BilinearAntialiased => {
                antialiased(context, input, Filter::Triangle, output)
            }
            ResizeMode::BicubicAntialiased => antialiased(context, input, Filter::Cubic, output),
        },
    }
}
