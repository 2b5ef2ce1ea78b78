//! Pooling and its gradients.

use tandem_base::{DType, Result};
use tandem_ops::image::Window;

use super::job::{Arguments, Job};
use super::tensor::{Tensor, widened};
use crate::launch::Template;

/// In the order of the templates' constants.
#[derive(Clone, Copy)]
pub enum Pooling {
    Average,
    Largest,
    /// Of the largest pixel, in its plane.
    Place,
}

pub fn pool(
    job: &Job<'_>,
    pooling: Pooling,
    windows: [Window; 2],
    images: &Tensor,
    out: &Tensor,
) -> Result<()> {
    let launch = Launch { pooling, windows, sides: [images, out].map(Tensor::sides), places: 0 };
    launch.run(job, template!("pool", "windows"), images, out)
}

/// The inputs are the gradient of the pool's result and, for a maximum, its images.
pub fn unpool(job: &Job<'_>, windows: [Window; 2], inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let (gradient, template) = (&inputs[0], template!("unpool", "windows"));
    let sides = [out, gradient].map(Tensor::sides);
    let Some(images) = inputs.get(1) else {
        return Launch { pooling: Pooling::Average, windows, sides, places: 0 }
            .run(job, template, gradient, out);
    };
    let places = job.temporary(DType::I64, &gradient.layout.shape)?;
    pool(job, Pooling::Place, windows, images, &places)?;
    Launch { pooling: Pooling::Largest, windows, sides, places: places.address() }
        .run(job, template, gradient, out)
}

struct Launch {
    pooling: Pooling,
    windows: [Window; 2],
    /// Of the images, and of the pool's result.
    sides: [[usize; 2]; 2],
    places: usize,
}

impl Launch {
    fn run(self, job: &Job<'_>, template: Template, input: &Tensor, out: &Tensor) -> Result<()> {
        if out.length() == 0 {
            return Ok(());
        }
        let leading = input.layout.rank() - 2;
        let mut planes = [input.layout.select(0..leading)];
        tandem_copy::coalesce(&mut planes);
        let mut arguments = Arguments::new(&[&planes]).operands([input, out]);
        for (side, Window { size, stride, padding }) in self.windows.into_iter().enumerate() {
            let ([pixels, windows], step) =
                (self.sides.map(|sides| sides[side]), input.layout.strides[leading + side]);
            // A longer stride leaves one window too, but could overflow.
            let stride = stride.min(pixels + size);
            arguments = arguments.words([pixels, windows, size, stride, padding, step as usize]);
        }
        let dtype = if out.dtype.is_float() { out.dtype } else { input.dtype };
        job.launch(
            template,
            format_args!("typedef {} T;", widened(dtype)),
            out.length(),
            arguments.words([self.pooling as usize, self.places]),
        )
    }
}
