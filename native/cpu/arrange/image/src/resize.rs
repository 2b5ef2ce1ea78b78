//! Gives the last two axes the sizes of the output's.

use std::ops::Range;

use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_base::{DType, Layout, Result};
use tandem_indexing::Subscript;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::rows::{Real, for_rows, sides, store_row};

/// Takes the pixel under each output pixel's upper left corner, in any dtype.
pub fn nearest(context: Context<'_>, input: &View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
    let rows = input.shape().len() - 2;
    // Picking whole rows is cheap, so columns are picked when there are fewest rows.
    let shrinks = output.shape()[rows] < input.shape()[rows];
    let [first, second] = if shrinks { [rows, rows + 1] } else { [rows + 1, rows] };
    let mut halfway = input.layout().shape.clone();
    halfway[first] = output.shape()[first];
    context.with_temporary(input.dtype(), &halfway, |halfway| {
        nearest_along(context, input, first, halfway)?;
        nearest_along(context, halfway, second, output)
    })
}

fn nearest_along(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let shape = &output.layout().shape.clone();
    let (from, to) = (input.shape()[axis], shape[axis]);
    let mut positions = context.scratch(to)?;
    for (i, position) in positions.iter_mut().enumerate() {
        *position = nearest_source(i, from, to) as i64;
    }
    let indices = &[View::of(&positions, Layout::vector(0, to))?];
    let subscript = Subscript { axis, indices, shape, along_axis: false, from_end: false };
    tandem_indexing::gather(context, input, subscript, output)
}

#[inline]
pub(crate) fn nearest_source(position: usize, from: usize, to: usize) -> usize {
    // PyTorch works in float32, and its rounding decides pixels on a boundary.
    let scale = from as f32 / to as f32;
    if from == to { position } else { ((position as f32 * scale) as usize).min(from - 1) }
}

/// Blends the four nearest pixels of a floating-point input.
///
/// The images' outer edges coincide, or with `align_corners` the centres of their corner pixels.
pub fn bilinear(
    context: Context<'_>,
    input: &View<'_>,
    align_corners: bool,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    match input.dtype() {
        _ if input.shape() == output.shape() => tandem_copy::copy(context, input, output),
        DType::F64 => bilinear_as::<f64>(context, input, align_corners, output),
        _ => bilinear_as::<f32>(context, input, align_corners, output),
    }
}

fn bilinear_as<T: Real>(
    context: Context<'_>,
    input: &View<'_>,
    align_corners: bool,
    output: &ViewMut<'_>,
) -> Result<()> {
    let (from, to) = (sides(input), sides(output));
    let down = &Taps::<T>::new(context, from[0], to[0], align_corners)?;
    let across = &Taps::new(context, from[1], to[1], align_corners)?;
    for_rows(context, input, output, to[1].saturating_mul(3), &|pixels, rows, room| {
        tandem_simd::dispatch(Blend { pixels, from, down, across, rows, room, output });
    })
}

/// For each output position on an axis, the two input positions and the weight of the second.
pub(crate) struct Taps<T> {
    pub positions: Scratch<[usize; 2]>,
    pub weights: Scratch<T>,
}

impl<T: Real> Taps<T> {
    pub fn new(context: Context<'_>, from: usize, to: usize, align_corners: bool) -> Result<Self> {
        let (mut positions, mut weights) = (context.scratch(to)?, context.scratch(to)?);
        let real = |number: usize| T::of(number as f64);
        let inset = usize::from(align_corners);
        let scale = real(from - inset) / real((to - inset).max(1));
        let centre = T::of(if align_corners { 0.0 } else { 0.5 });
        for i in 0..to {
            let source: f64 = (scale * (real(i) + centre) - centre).into();
            let first = (source as usize).min(from - 1);
            positions[i] = [first, (first + 1).min(from - 1)];
            weights[i] = T::of((source - first as f64).clamp(0.0, 1.0));
        }
        Ok(Self { positions, weights })
    }
}

struct Blend<'a, T> {
    pixels: &'a [T],
    from: [usize; 2],
    down: &'a Taps<T>,
    across: &'a Taps<T>,
    rows: Range<usize>,
    room: &'a mut [T],
    output: &'a ViewMut<'a>,
}

impl<T: Real> WithSimd for Blend<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { pixels, from: [height, width], down, across, rows, room, output } = self;
        let [rows_a_plane, columns] = sides(output);
        // An even and an odd input row, already stretched. Output rows mostly share them.
        let (stretched, blended) = room.split_at_mut(2 * columns);
        let mut held = [usize::MAX; 2];
        for row in rows {
            let (plane, y) = (row / rows_a_plane, row % rows_a_plane);
            let sources = down.positions[y].map(|source| plane * height + source);
            for source in sources {
                if std::mem::replace(&mut held[source % 2], source) != source {
                    let line = &pixels[source * width..][..width];
                    let taps = across.positions.iter().zip(across.weights.iter());
                    let slots = &mut stretched[source % 2 * columns..];
                    for (slot, (&[left, right], &weight)) in slots.iter_mut().zip(taps) {
                        *slot = mix(line[left], line[right], weight);
                    }
                }
            }
            let [upper, lower] = sources.map(|source| &stretched[source % 2 * columns..]);
            let weight = down.weights[y];
            for (slot, (&a, &b)) in blended.iter_mut().zip(upper.iter().zip(lower)) {
                *slot = mix(a, b, weight);
            }
            store_row(blended, row, output);
        }
    }
}

#[inline(always)]
fn mix<T: Real>(a: T, b: T, weight: T) -> T {
    a * (T::of(1.0) - weight) + b * weight
}
