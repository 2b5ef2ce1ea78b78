//! Folds each window's rows into one with whole vectors, and then that row's columns.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::planes::{for_planes, with_dense};
use crate::rows::{Real, for_rows, sides, store_row};
use crate::{pool_channels, quads};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooling {
    /// NaN wins, and padding never does.
    Max,
    /// Padding counts as zeros.
    Average,
}

/// How windows lie along one axis. The padding is at most half the size.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    pub padding: usize,
}

impl Window {
    /// The positions that window `index` covers on an axis of `length`.
    #[inline(always)]
    pub(crate) fn covers(self, index: usize, length: usize) -> Range<usize> {
        let start = index * self.stride;
        start.saturating_sub(self.padding)..length.min(start + self.size - self.padding)
    }

    /// The same `count` windows without the padding that all of them cover, which may be vast.
    fn trimmed(self, count: usize, length: usize) -> Self {
        let padding = self.padding.min((count - 1) * self.stride);
        Self { size: (self.size - (self.padding - padding)).min(padding + length), padding, ..self }
    }
}

/// Pools a floating-point input. The windows are those down its height and across its width.
pub fn pool(
    context: Context<'_>,
    input: &View<'_>,
    pooling: Pooling,
    windows: [Window; 2],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let pool_as = if input.dtype() == DType::F64 { pool_as::<f64> } else { pool_as::<f32> };
    pool_as(context, input, pooling, windows, output)
}

fn pool_as<T: Real>(
    context: Context<'_>,
    input: &View<'_>,
    pooling: Pooling,
    [down, across]: [Window; 2],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let area = T::of(down.size as f64 * across.size as f64);
    if pool_channels::suits(input) {
        let windows = [down, across];
        return match pooling {
            Pooling::Max => {
                pool_channels::run::<T>(context, input, windows, output, (larger, |max| max))
            }
            Pooling::Average => pool_channels::run::<T>(
                context,
                input,
                windows,
                output,
                (|a, b| a + b, move |sum| sum / area),
            ),
        };
    }
    if quads::suits([down, across]) {
        return pool_quads::<T>(context, input, pooling, output);
    }
    let output = &*output;
    let (sides, count) = (sides(input), sides(output)[1]);
    let across = across.trimmed(count, sides[1]);
    let padded = (across.padding + sides[1]).max((count - 1) * across.stride + across.size);
    for_rows(context, input, output, padded + count, &|pixels, rows, room| {
        let (line, pooled) = room.split_at_mut(padded);
        let task = Task { pixels, sides, down, across, rows, line, pooled, output };
        if pooling == Pooling::Max {
            tandem_simd::dispatch(Folding(task, T::of(f64::NEG_INFINITY), larger, |max| max));
        } else {
            tandem_simd::dispatch(Folding(task, T::of(0.0), |a, b| a + b, |sum| sum / area));
        }
    })
}

fn pool_quads<T: Real>(
    context: Context<'_>,
    input: &View<'_>,
    pooling: Pooling,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let sides @ [height, width] = sides(input);
    with_dense::<T>(context, input, &mut |pixels| {
        for_planes(context, output, [height * width, 1], &|planes, pooled| {
            let pixels = &pixels[planes.start * height * width..];
            if pooling == Pooling::Max {
                let fold = |[a, b, c, d]: [T; 4]| larger(larger(a, c), larger(b, d));
                tandem_simd::dispatch(quads::Fold { pixels, sides, pooled, fold });
            } else {
                let fold = |[a, b, c, d]: [T; 4]| ((a + c) + (b + d)) * T::of(0.25);
                tandem_simd::dispatch(quads::Fold { pixels, sides, pooled, fold });
            }
        })
    })
}

#[inline(always)]
fn larger<T: Real>(a: T, b: T) -> T {
    std::hint::select_unpredictable((a > b) | a.partial_cmp(&a).is_none(), a, b)
}

struct Task<'a, T> {
    pixels: &'a [T],
    sides: [usize; 2],
    down: Window,
    across: Window,
    rows: Range<usize>,
    /// A window's rows folded into one, with padding on both sides.
    line: &'a mut [T],
    pooled: &'a mut [T],
    output: &'a ViewMut<'a>,
}

/// A task, the value of padding, how two values fold, and the last step.
struct Folding<'a, T, F, G>(Task<'a, T>, T, F, G);

impl<T: Real, F: Fn(T, T) -> T + Copy, G: Fn(T) -> T> WithSimd for Folding<'_, T, F, G> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(task, padding, fold, finish) = self;
        let Task { pixels, sides: [height, width], down, across, rows, line, pooled, output } =
            task;
        let rows_a_plane = sides(output)[0];
        line.fill(padding);
        for row in rows {
            let plane = &pixels[row / rows_a_plane * height * width..];
            let covered = down.covers(row % rows_a_plane, height);
            let middle = &mut line[across.padding..][..width];
            middle.copy_from_slice(&plane[covered.start * width..][..width]);
            for y in covered.skip(1) {
                fold_in(middle, &plane[y * width..], 1, fold);
            }
            pooled.fill(padding);
            for x in 0..across.size {
                // Constant strides let the compiler use shuffles.
                match across.stride {
                    1 => fold_in(pooled, &line[x..], 1, fold),
                    2 => fold_in(pooled, &line[x..], 2, fold),
                    stride => fold_in(pooled, &line[x..], stride, fold),
                }
            }
            for value in pooled.iter_mut() {
                *value = finish(*value);
            }
            store_row(pooled, row, output);
        }
    }
}

#[inline(always)]
fn fold_in<T: Copy>(folded: &mut [T], values: &[T], stride: usize, fold: impl Fn(T, T) -> T) {
    assert!((folded.len() - 1) * stride < values.len());
    for (i, slot) in folded.iter_mut().enumerate() {
        // SAFETY: the last position was checked above. A check for each would stop vectorisation.
        *slot = fold(*slot, unsafe { *values.get_unchecked(i * stride) });
    }
}
