use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_image::{
    Filter, Pooling, Window, antialiased, arg_max_pool, bilinear, nearest, pool, unpool,
};
use tandem_image::{Resampling, unresize};
use tandem_ops::image::{self, Args, ResizeMode};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let input = &inputs[0];
    let window = |image::Window { size, stride, padding }| Window { size, stride, padding };
    match *args {
        _ if output.length() == 0 => Ok(()),
        Args::MaxPool(windows) => pool(context, input, Pooling::Max, windows.map(window), output),
        Args::AvgPool(windows) => {
            pool(context, input, Pooling::Average, windows.map(window), output)
        }
        Args::ArgMaxPool(windows) => arg_max_pool(context, input, windows.map(window), output),
        Args::PoolBackward(windows) => {
            unpool(context, input, inputs.get(1), windows.map(window), output)
        }
        Args::ResizeBackward(mode) => {
            let resampling = match mode {
                ResizeMode::Nearest => Resampling::Nearest,
                ResizeMode::Bilinear => Resampling::Bilinear { align_corners: false },
                ResizeMode::BilinearAlignCorners => Resampling::Bilinear { align_corners: true },
                ResizeMode::BilinearAntialiased => Resampling::Antialiased(Filter::Triangle),
                ResizeMode::BicubicAntialiased => Resampling::Antialiased(Filter::Cubic),
            };
            unresize(context, input, resampling, output)
        }
        Args::Resize(mode) => match mode {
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
