//! The gradient of resizing: each pixel of the result gives back along the weights that made it.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Filter;
use crate::antialias::Windows;
use crate::nearest;
use crate::planes::{for_planes, with_dense};
use crate::resize::Taps;
use crate::rows::{Real, sides};

/// The columns of the input that are summed at once.
const SPAN: usize = 1024;

#[derive(Clone, Copy)]
pub enum Resampling {
    Nearest,
    Bilinear { align_corners: bool },
    Antialiased(Filter),
}

/// Fills `output` with the gradient of the floating-point images that were resized.
pub fn unresize(
    context: Context<'_>,
    gradient: &View<'_>,
    resampling: Resampling,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    match output.dtype() {
        _ if gradient.shape() == output.shape() => tandem_copy::copy(context, gradient, output),
        DType::F64 => unresize_as::<f64>(context, gradient, resampling, output),
        _ => unresize_as::<f32>(context, gradient, resampling, output),
    }
}

fn unresize_as<T: Real>(
    context: Context<'_>,
    gradient: &View<'_>,
    resampling: Resampling,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let (from, to) = (sides(output), sides(gradient));
    let down = &windows::<T>(context, resampling, from[0], to[0])?;
    let across = &windows(context, resampling, from[1], to[1])?;
    with_dense(context, gradient, &mut |gradients| {
        for_planes(context, output, [to[0] * to[1], 1], &|planes, out| {
            let gradients = &gradients[planes.start * to[0] * to[1]..];
            tandem_simd::dispatch(GiveBack { gradients, from, to, down, across, out });
        })
    })
}

fn windows<T: Real>(
    context: Context<'_>,
    resampling: Resampling,
    from: usize,
    to: usize,
) -> Result<Windows<T>> {
    if let Resampling::Antialiased(filter) = resampling {
        return Windows::new(context, filter, from, to);
    }
    let (mut spans, mut weights) = (context.scratch(to)?, context.scratch(to.saturating_mul(2))?);
    weights.fill(T::of(1.0));
    if let Resampling::Bilinear { align_corners } = resampling {
        let taps = Taps::<T>::new(context, from, to, align_corners)?;
        for (i, (&[first, second], &weight)) in
            taps.positions.iter().zip(&*taps.weights).enumerate()
        {
            spans[i] = [first, second + 1];
            if first != second {
                weights[2 * i..][..2].copy_from_slice(&[T::of(1.0) - weight, weight]);
            }
        }
    } else {
        for (i, span) in spans.iter_mut().enumerate() {
            *span = [0, 1].map(|end| nearest::source(i, from, to) + end);
        }
    }
    Ok(Windows { spans, weights, widest: 2 })
}

struct GiveBack<'a, T> {
    gradients: &'a [T],
    from: [usize; 2],
    to: [usize; 2],
    down: &'a Windows<T>,
    across: &'a Windows<T>,
    /// Whole planes.
    out: &'a mut [T],
}

impl<T: Real> WithSimd for GiveBack<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { gradients, from: [height, width], to, down, across, out } = self;
        let mut line = [T::of(0.0); SPAN];
        out.fill(T::of(0.0));
        for left in (0..width).step_by(SPAN) {
            let (line, right) = (&mut line[..SPAN.min(width - left)], width.min(left + SPAN));
            // A dropped weight of zero can put a start one out of order, so the search has slack.
            let reaching = across.spans.partition_point(|span| span[0] + across.widest + 2 <= left)
                ..across.spans.partition_point(|span| span[0] < right + 2);
            for (out, gradients) in
                out.chunks_exact_mut(height * width).zip(gradients.chunks(to[0] * to[1]))
            {
                for (row, gradients) in gradients.chunks_exact(to[1]).enumerate() {
                    line.fill(T::of(0.0));
                    for column in reaching.clone() {
                        let (start, weights) = across.get(column);
                        for place in start.max(left)..right.min(start + weights.len()) {
                            line[place - left] =
                                line[place - left] + gradients[column] * weights[place - start];
                        }
                    }
                    let (top, weights) = down.get(row);
                    for (out, &weight) in out[top * width..].chunks_mut(width).zip(weights) {
                        for (sum, &share) in out[left..].iter_mut().zip(&*line) {
                            *sum = *sum + share * weight;
                        }
                    }
                }
            }
        }
    }
}
