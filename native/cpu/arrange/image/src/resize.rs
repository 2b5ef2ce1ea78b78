//! Resizing that blends the four nearest pixels.

use std::ops::Range;

use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::channels_last::{self, Channels};
use crate::rows::{Real, for_rows, sides, store_row};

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
    if channels_last::suits(input) {
        return channels_last::run(
            context,
            input,
            output,
            #[inline(always)]
            |y, x| (down.positions[y], across.positions[x], down.weights[y], across.weights[x]),
            #[inline(always)]
            |&([top, bottom], [left, right], lower, later), channels: Channels<'_, T>| {
                // SAFETY: taps are positions in the input.
                let [mut a, b, c, d] = unsafe {
                    [
                        channels.at(top, left),
                        channels.at(top, right),
                        channels.at(bottom, left),
                        channels.at(bottom, right),
                    ]
                };
                for (i, a) in a.iter_mut().enumerate() {
                    *a = mix(mix(*a, b[i], later), mix(c[i], d[i], later), lower);
                }
                a
            },
        );
    }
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
