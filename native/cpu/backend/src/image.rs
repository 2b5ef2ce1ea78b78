use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_image::{Filter, Resampling, Resize, nearest, resize};
use tandem_image::{Pooling, Window, arg_max_pool, pool, unpool};
use tandem_ops::image::{self, Args, ResizeMode};
use tandem_reduce::{Nans, Reduction};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let input = &inputs[0];
    let window = |image::Window { size, stride, padding }| Window { size, stride, padding };
    // One window over each plane is a reduction, whose vectors run along whole planes.
    let (layout, rank) = (input.layout(), input.layout().rank());
    let axes = &[rank - 2, rank - 1];
    let planes = Reduction { context, source: input, axes, nans: Nans::Propagate };
    let is_global = |windows: [image::Window; 2]| {
        let covers = |axis: usize, w: image::Window| w.padding == 0 && w.size == layout.shape[axis];
        layout.strides[rank - 1] == 1
            && covers(rank - 2, windows[0])
            && covers(rank - 1, windows[1])
    };
    match *args {
        _ if output.length() == 0 => Ok(()),
        Args::MaxPool(windows) if is_global(windows) => planes.extreme(true, output),
        Args::AvgPool(windows) if is_global(windows) => planes.mean(output),
        Args::MaxPool(windows) => pool(context, input, Pooling::Max, windows.map(window), output),
        Args::AvgPool(windows) => {
            pool(context, input, Pooling::Average, windows.map(window), output)
        }
        Args::ArgMaxPool(windows) => arg_max_pool(context, input, windows.map(window), output),
        Args::PoolBackward(windows) => {
            unpool(context, input, inputs.get(1), windows.map(window), output)
        }
        Args::Resize(ResizeMode::Nearest) => nearest(context, input, output),
        Args::Resize(mode) | Args::ResizeBackward(mode) => {
            let resampling = match mode {
                ResizeMode::Nearest => Resampling::Nearest,
                ResizeMode::Bilinear => Resampling::Bilinear { align_corners: false },
                ResizeMode::BilinearAlignCorners => Resampling::Bilinear { align_corners: true },
                ResizeMode::BilinearAntialiased => Resampling::Antialiased(Filter::Triangle),
                ResizeMode::BicubicAntialiased => Resampling::Antialiased(Filter::Cubic),
            };
            let backward = matches!(args, Args::ResizeBackward(_));
            let down_first = image::is_down_first(input.dtype(), input.shape(), output.shape());
            resize(context, input, Resize { resampling, backward, down_first }, output)
        }
    }
}
