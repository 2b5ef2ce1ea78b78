//! Pooling and its gradients.

use tandem_base::{DType, Result};
use tandem_ops::image::Window;

use super::job::{Arguments, Job, WARP};
use super::map;
use super::planes::{Frame, computed, word};
use super::tensor::{Tensor, stored};
use crate::launch::BLOCK;

/// As in the template.
#[derive(Clone, Copy, Debug)]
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
    if out.length() == 0 {
        return Ok(());
    }
    let [down, across] = [0, 1].map(|side| windows[side].size.min(images.sides()[side]));
    let lanes = match down * across {
        ..32 => 1,
        32..256 => 8,
        256..8192 => WARP,
        _ => BLOCK,
    };
    let frame = Frame::new(job, images, out, lanes)?;
    let (arguments, farthest) = sides(frame.arguments(), windows, images, out);
    let kernel = (template!("pool", "planes"), &*format!("#define POOLING {pooling:?}"));
    frame.launch(
        job,
        kernel,
        computed(images.dtype),
        farthest,
        arguments.words([area(windows, images)]),
    )
}

/// The inputs are the gradient of the pool's result and, for a maximum, its images.
pub fn unpool(job: &Job<'_>, windows: [Window; 2], inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (gradient, [height, width]) = (map::cast(job, &inputs[0], out.dtype)?, out.sides());
    let place = match height * width {
        ..=0xffff => DType::U16,
        0x10000..=0xffff_ffff => DType::U32,
        _ => DType::I64,
    };
    let mut places = None;
    if let Some(images) = inputs.get(1) {
        let places = places.insert(job.temporary(place, &gradient.layout.shape)?);
        pool(job, Pooling::Place, windows, images, places)?;
    }
    let frame = Frame::new(job, &gradient, out, 1)?;
    let (arguments, farthest) = sides(frame.arguments(), windows, out, &gradient);
    let arguments = arguments.words([area(windows, out)]);
    let arguments = match &places {
        Some(places) => frame.beside(arguments, places),
        None => arguments.words([0; 6]),
    };
    let own =
        format!("typedef {} P; constexpr bool OF_LARGEST = {};", stored(place), places.is_some());
    frame.launch(
        job,
        (template!("unpool", "planes"), &own),
        computed(out.dtype),
        farthest,
        arguments,
    )
}

/// Adds the templates' two `Side`s, and gives a bound on the positions in them.
fn sides(
    mut arguments: Arguments,
    windows: [Window; 2],
    images: &Tensor,
    pooled: &Tensor,
) -> (Arguments, usize) {
    let mut farthest = 0;
    for (side, Window { size, stride, padding }) in windows.into_iter().enumerate() {
        let [pixels, count] = [images, pooled].map(|x| x.sides()[side]);
        // A longer stride leaves one window too, but could overflow.
        let stride = stride.min(pixels + size).min(i64::MAX as usize);
        arguments = arguments.divisor(stride).words([pixels, count, size, padding]);
        farthest = farthest.max(pixels + size);
    }
    (arguments, farthest)
}

fn area([down, across]: [Window; 2], images: &Tensor) -> usize {
    word(down.size as f64 * across.size as f64, images.dtype)
}
