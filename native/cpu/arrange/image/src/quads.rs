//! Pools by the usual windows, which are 2 × 2 and tile the image. Their rows are often too short
//! for a loop that is set up for each row.

use tandem_simd::pulp::{Simd, WithSimd};

use crate::Window;
use crate::rows::Real;

pub(crate) fn suits(windows: [Window; 2]) -> bool {
    windows.iter().all(|window| (window.size, window.stride, window.padding) == (2, 2, 0))
}

/// Fills `pooled` with `fold` of each window's pixels in C order.
pub(crate) struct Fold<'a, T, F> {
    pub pixels: &'a [T],
    pub sides: [usize; 2],
    pub pooled: &'a mut [T],
    pub fold: F,
}

impl<T: Real, F: Fn([T; 4]) -> T> WithSimd for Fold<'_, T, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        match self.sides[1] / 2 {
            8.. => self.in_runs::<8>(),
            4.. => self.in_runs::<4>(),
            2.. => self.in_runs::<2>(),
            _ => self.in_runs::<1>(),
        }
    }
}

impl<T: Real, F: Fn([T; 4]) -> T> Fold<'_, T, F> {
    #[inline(always)]
    fn in_runs<const RUN: usize>(self) {
        let Self { pixels, sides, pooled, fold } = self;
        for_runs::<RUN>(
            pooled.len(),
            sides,
            #[inline(always)]
            |window, corner| {
                let [upper, lower] =
                    [pairs::<T, RUN>(pixels, corner), pairs(pixels, corner + sides[1])];
                for (i, slot) in pooled[window..][..RUN].iter_mut().enumerate() {
                    *slot = fold([upper[i][0], upper[i][1], lower[i][0], lower[i][1]]);
                }
            },
        );
    }
}

/// Fills `out`, which has the shape of `pixels`, with `spread` of each window and its gradient.
pub(crate) struct Spread<'a, T, F> {
    /// Without them, `spread` is given zeros.
    pub pixels: Option<&'a [T]>,
    pub sides: [usize; 2],
    pub gradients: &'a [T],
    pub out: &'a mut [T],
    pub spread: F,
}

impl<T: Real, F: Fn([T; 4], T) -> [T; 4]> WithSimd for Spread<'_, T, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        if self.sides.iter().any(|side| side % 2 == 1) {
            self.out.fill(T::of(0.0));
        }
        match self.sides[1] / 2 {
            8.. => self.in_runs::<8>(),
            4.. => self.in_runs::<4>(),
            2.. => self.in_runs::<2>(),
            _ => self.in_runs::<1>(),
        }
    }
}

impl<T: Real, F: Fn([T; 4], T) -> [T; 4]> Spread<'_, T, F> {
    #[inline(always)]
    fn in_runs<const RUN: usize>(self) {
        let Self { pixels, sides, gradients, out, spread } = self;
        for_runs::<RUN>(
            gradients.len(),
            sides,
            #[inline(always)]
            |window, corner| {
                let [mut upper, mut lower] = match pixels {
                    Some(pixels) => [pairs(pixels, corner), pairs(pixels, corner + sides[1])],
                    None => [[[T::of(0.0); 2]; RUN]; 2],
                };
                for (i, &gradient) in gradients[window..][..RUN].iter().enumerate() {
                    let [a, b, c, d] =
                        spread([upper[i][0], upper[i][1], lower[i][0], lower[i][1]], gradient);
                    (upper[i], lower[i]) = ([a, b], [c, d]);
                }
                out[corner..][..2 * RUN].copy_from_slice(upper.as_flattened());
                out[corner + sides[1]..][..2 * RUN].copy_from_slice(lower.as_flattened());
            },
        );
    }
}

/// Calls `run(window, corner)` with the numbers of the first window and pixel of each run of
/// windows. The last run of a row steps back to fit, and takes some windows again.
#[inline(always)]
fn for_runs<const RUN: usize>(
    windows: usize,
    [height, width]: [usize; 2],
    mut run: impl FnMut(usize, usize),
) {
    let (rows, columns) = (height / 2, width / 2);
    for plane in 0..windows / (rows * columns) {
        for row in 0..rows {
            for column in 0..columns.div_ceil(RUN) {
                let column = (column * RUN).min(columns - RUN);
                run(
                    (plane * rows + row) * columns + column,
                    (plane * height + 2 * row) * width + 2 * column,
                );
            }
        }
    }
}

#[inline(always)]
fn pairs<T: Copy, const RUN: usize>(pixels: &[T], start: usize) -> [[T; 2]; RUN] {
    *pixels[start..][..2 * RUN].as_chunks().0.first_chunk().expect("the slice has that length")
}
