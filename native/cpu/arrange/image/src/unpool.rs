//! The gradients of pooling, and where the largest pixel of each window lies.

use std::hint::select_unpredictable;
use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::{Panel, transfer};
use tandem_simd::dispatch;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::planes::{for_planes, with_dense};
use crate::rows::{Real, sides};
use crate::{Window, quads};

/// How many windows are searched at once.
const RUN: usize = 8;
/// Planes up to this large are searched [`RUN`] at a time, from a copy that stays in the L2 cache.
const STACKED_AREA: usize = 1 << 14;

/// Fills an int64 `output` with the place in its plane of each window's largest pixel: the first of
/// equal ones, or the last NaN.
pub fn arg_max_pool(
    context: Context<'_>,
    input: &View<'_>,
    windows: [Window; 2],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let run = if input.dtype() == DType::F64 { arg_max_as::<f64> } else { arg_max_as::<f32> };
    run(context, input, Grid { sides: sides(input), counts: sides(output), windows }, output)
}

fn arg_max_as<T: Real>(
    context: Context<'_>,
    input: &View<'_>,
    grid: Grid,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    with_dense::<T>(context, input, &mut |pixels| {
        for_planes(context, output, [grid.area(), 1], &|planes, places: &mut [i64]| {
            for (plane, places) in planes.zip(places.chunks_exact_mut(grid.count())) {
                let pixels = &pixels[plane * grid.area()..][..grid.area()];
                dispatch(Largest {
                    grid,
                    pixels,
                    found: |window, place| places[window] = place as i64,
                });
            }
        })
    })
}

/// Gives each window's gradient to the pixel of `input` that [`arg_max_pool`] finds. Without an
/// input, it shares the gradient equally among the window's pixels and padding.
pub fn unpool(
    context: Context<'_>,
    gradient: &View<'_>,
    input: Option<&View<'_>>,
    windows: [Window; 2],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let run = if output.dtype() == DType::F64 { unpool_as::<f64> } else { unpool_as::<f32> };
    run(
        context,
        gradient,
        input,
        Grid { sides: sides(output), counts: sides(gradient), windows },
        output,
    )
}

fn unpool_as<T: Real>(
    context: Context<'_>,
    gradient: &View<'_>,
    input: Option<&View<'_>>,
    grid: Grid,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let part = |planes: &Range<usize>, length: usize| planes.start * length..planes.end * length;
    with_dense::<T>(context, gradient, &mut |gradients| match input {
        Some(input) => with_dense(context, input, &mut |pixels| {
            let group = if grid.stacks() { RUN } else { 1 };
            for_planes(context, output, [grid.count(), group], &|planes, out| {
                let pixels = &pixels[part(&planes, grid.area())];
                grid.give_to_largest(pixels, &gradients[part(&planes, grid.count())], out);
            })
        }),
        None => for_planes(context, output, [grid.count(), 1], &|planes, out| {
            grid.share_equally(&gradients[part(&planes, grid.count())], out);
        }),
    })
}

/// The windows on one plane.
#[derive(Clone, Copy)]
struct Grid {
    sides: [usize; 2],
    counts: [usize; 2],
    windows: [Window; 2],
}

impl Grid {
    fn area(&self) -> usize {
        self.sides[0] * self.sides[1]
    }

    fn count(&self) -> usize {
        self.counts[0] * self.counts[1]
    }

    fn stacks(&self) -> bool {
        self.area() <= STACKED_AREA && !quads::suits(self.windows)
    }

    fn give_to_largest<T: Real>(self, mut pixels: &[T], mut gradients: &[T], mut out: &mut [T]) {
        if quads::suits(self.windows) {
            let spread = to_largest_of_four;
            return dispatch(quads::Spread {
                pixels: Some(pixels),
                sides: self.sides,
                gradients,
                out,
                spread,
            });
        }
        let mut stacked = Vec::<[T; RUN]>::new();
        while self.stacks()
            && let Some(planes) = pixels.split_off(..RUN * self.area())
        {
            stacked.reserve(self.area());
            let from = Panel::dense(planes.as_ptr().cast_mut().cast(), T::DTYPE, self.area());
            let to = Panel::dense(stacked.as_mut_ptr().cast(), T::DTYPE, RUN);
            // SAFETY: both sides hold `RUN` planes, and the copy writes all that is then read.
            let stacked = unsafe {
                transfer(from.transposed(), to, self.area(), RUN);
                std::slice::from_raw_parts(stacked.as_ptr(), self.area())
            };
            let gradients = gradients.split_off(..RUN * self.count()).expect("each plane has them");
            let out = out.split_off_mut(..planes.len()).expect("it has the pixels' shape");
            dispatch(Stacked { grid: self, pixels: stacked, gradients, out });
        }
        let planes = pixels.chunks_exact(self.area()).zip(gradients.chunks_exact(self.count()));
        for ((pixels, gradients), out) in planes.zip(out.chunks_exact_mut(self.area())) {
            out.fill(T::of(0.0));
            let found = |window: usize, place: usize| out[place] = out[place] + gradients[window];
            dispatch(Largest { grid: self, pixels, found });
        }
    }

    fn share_equally<T: Real>(self, gradients: &[T], out: &mut [T]) {
        if quads::suits(self.windows) {
            let spread = |_, gradient: T| [gradient * T::of(0.25); 4];
            dispatch(quads::Spread { pixels: None, sides: self.sides, gradients, out, spread });
        } else if self.counts == [1, 1]
            && (0..2).all(|axis| {
                self.windows[axis].covers(0, self.sides[axis]).len() == self.sides[axis]
            })
        {
            for (out, &gradient) in out.chunks_exact_mut(self.area()).zip(gradients) {
                out.fill(gradient / self.window_area());
            }
        } else {
            dispatch(Shares { grid: self, gradients, out });
        }
    }

    fn window_area<T: Real>(&self) -> T {
        T::of(self.windows[0].size as f64 * self.windows[1].size as f64)
    }
}

/// Whether a later pixel takes the place of the largest so far, as in PyTorch.
#[inline(always)]
fn beats<T: Real>(later: T, largest: T) -> bool {
    (later > largest) | later.partial_cmp(&later).is_none()
}

#[inline(always)]
fn to_largest_of_four<T: Real>([a, b, c, d]: [T; 4], gradient: T) -> [T; 4] {
    let (right_above, right_below) = (beats(b, a), beats(d, c));
    let below =
        beats(select_unpredictable(right_below, d, c), select_unpredictable(right_above, b, a));
    let split = |second: bool, whole: T| {
        [
            select_unpredictable(second, T::of(0.0), whole),
            select_unpredictable(second, whole, T::of(0.0)),
        ]
    };
    let [upper, lower] = split(below, gradient);
    let ([a, b], [c, d]) = (split(right_above, upper), split(right_below, lower));
    [a, b, c, d]
}

/// The gradient of the maxima of [`RUN`] planes, which are the lanes of `pixels`. It suits any
/// windows, however short the rows are.
struct Stacked<'a, T> {
    grid: Grid,
    pixels: &'a [[T; RUN]],
    gradients: &'a [T],
    out: &'a mut [T],
}

impl<T: Real> WithSimd for Stacked<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        /// The windows that are searched before their gradients are given out.
        const BATCH: usize = 64;
        let Self { grid, pixels, gradients, out } = self;
        let Grid { sides: [height, width], counts, windows: [down, across] } = grid;
        let (mut row, mut column, mut found) = (0, 0, [[0u32; RUN]; BATCH]);
        out.fill(T::of(0.0));
        for first in (0..grid.count()).step_by(BATCH) {
            let found = &mut found[..BATCH.min(grid.count() - first)];
            for found in found.iter_mut() {
                let (rows, columns) = (down.covers(row, height), across.covers(column, width));
                let corner = rows.start * width + columns.start;
                // Constant sides unroll the usual window.
                *found = match [rows.len(), columns.len()] {
                    [3, 3] => search_lanes(pixels, corner, width, [3, 3]),
                    sides => search_lanes(pixels, corner, width, sides),
                };
                (row, column) =
                    if column + 1 == counts[1] { (row + 1, 0) } else { (row, column + 1) };
            }
            let planes =
                out.chunks_exact_mut(grid.area()).zip(gradients.chunks_exact(grid.count()));
            for (lane, (out, gradients)) in planes.enumerate() {
                for (places, &gradient) in found.iter().zip(&gradients[first..]) {
                    let sum = &mut out[places[lane % RUN] as usize];
                    *sum = *sum + gradient;
                }
            }
        }
    }
}

/// The place of each lane's largest pixel, in a window of these sides.
#[inline(always)]
fn search_lanes<T: Real>(
    pixels: &[[T; RUN]],
    corner: usize,
    width: usize,
    [rows, columns]: [usize; 2],
) -> [u32; RUN] {
    let (mut largest, mut places) = ([T::of(f64::NEG_INFINITY); RUN], [corner as u32; RUN]);
    for start in (0..rows).map(|row| corner + row * width) {
        for (place, pixels) in (start as u32..).zip(&pixels[start..][..columns]) {
            challenge(*pixels, place, &mut largest, &mut places);
        }
    }
    places
}

/// Lets the pixels at `place` challenge the largest of each lane.
#[inline(always)]
fn challenge<T: Real>(
    pixels: [T; RUN],
    place: u32,
    largest: &mut [T; RUN],
    places: &mut [u32; RUN],
) {
    for lane in 0..RUN {
        let wins = beats(pixels[lane], largest[lane]);
        largest[lane] = select_unpredictable(wins, pixels[lane], largest[lane]);
        places[lane] = select_unpredictable(wins, place, places[lane]);
    }
}

/// Calls `found(window, place)` for the windows of one plane, in order.
struct Largest<'a, T, F> {
    grid: Grid,
    pixels: &'a [T],
    found: F,
}

impl<T: Real, F: FnMut(usize, usize)> WithSimd for Largest<'_, T, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) {
        let Grid { sides: [height, width], counts, windows: [down, across] } = self.grid;
        // Windows clear of the padding go in runs, whose places must fit a lane.
        let inner = across.padding.div_ceil(across.stride)
            ..(width + across.padding + 1).saturating_sub(across.size).div_ceil(across.stride);
        let has_runs = inner.len() >= RUN && u32::try_from(self.pixels.len()).is_ok();
        for row in 0..counts[0] {
            let (rows, mut column) = (down.covers(row, height), 0);
            while column < counts[1] {
                if !has_runs || !inner.contains(&column) {
                    let place = self.search(rows.clone(), across.covers(column, width));
                    (self.found)(row * counts[1] + column, place);
                    column += 1;
                    continue;
                }
                // The last run steps back to fit.
                let first = column.min(inner.end - RUN);
                let (rows, left) = (rows.clone(), first * across.stride - across.padding);
                // Constant strides let the compiler use shuffles.
                let places = match across.stride {
                    1 => self.search_run(rows, left, 1),
                    2 => self.search_run(rows, left, 2),
                    stride => self.search_run(rows, left, stride),
                };
                for (lane, &place) in places.iter().enumerate().skip(column - first) {
                    (self.found)(
                        row * counts[1] + first + lane,
                        place as usize + lane * across.stride,
                    );
                }
                column = first + RUN;
            }
        }
    }
}

impl<T: Real, F> Largest<'_, T, F> {
    #[inline(always)]
    fn search(&self, rows: Range<usize>, columns: Range<usize>) -> usize {
        let width = self.grid.sides[1];
        let (mut largest, mut place) =
            (T::of(f64::NEG_INFINITY), rows.start * width + columns.start);
        for start in rows.map(|row| row * width + columns.start) {
            for (i, &pixel) in self.pixels[start..][..columns.len()].iter().enumerate() {
                place = select_unpredictable(beats(pixel, largest), start + i, place);
                // Past a NaN it stays one, and only another NaN beats it.
                largest = if largest < pixel { pixel } else { largest };
                largest = if pixel.partial_cmp(&pixel).is_none() { pixel } else { largest };
            }
        }
        place
    }

    /// The places, as if each window were the first of the run.
    #[inline(always)]
    fn search_run(&self, rows: Range<usize>, left: usize, stride: usize) -> [u32; RUN] {
        let width = self.grid.sides[1];
        let mut largest = [T::of(f64::NEG_INFINITY); RUN];
        let mut places = [(rows.start * width + left) as u32; RUN];
        for start in rows.map(|row| row * width + left) {
            for place in start..start + self.grid.windows[1].size {
                let pixels = &self.pixels[place..][..(RUN - 1) * stride + 1];
                let pixels = std::array::from_fn(|lane| pixels[lane * stride]);
                challenge(pixels, place as u32, &mut largest, &mut places);
            }
        }
        places
    }
}

/// The gradient of an average, for whole planes.
struct Shares<'a, T> {
    grid: Grid,
    gradients: &'a [T],
    out: &'a mut [T],
}

impl<T: Real> WithSimd for Shares<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        /// The columns of a row of windows that are spread at once.
        const SPAN: usize = 512;
        let Self { grid, gradients, out } = self;
        let Grid { sides: [height, width], counts, windows: [down, across] } = grid;
        let (area, mut line) = (grid.window_area::<T>(), [T::of(0.0); SPAN]);
        out.fill(T::of(0.0));
        for left in (0..width).step_by(SPAN) {
            let line = &mut line[..SPAN.min(width - left)];
            let before = |edge: usize, tap: usize| {
                (edge + across.padding).saturating_sub(tap).div_ceil(across.stride).min(counts[1])
            };
            let reaching = before(left, across.size - 1)..before(left + line.len(), 0);
            let planes =
                gradients.chunks_exact(grid.count()).zip(out.chunks_exact_mut(grid.area()));
            for (gradients, out) in planes {
                for (row, gradients) in gradients.chunks_exact(counts[1]).enumerate() {
                    line.fill(T::of(0.0));
                    for column in reaching.clone() {
                        let (covered, share) =
                            (across.covers(column, left + line.len()), gradients[column] / area);
                        for sum in &mut line[covered.start.saturating_sub(left)..covered.end - left]
                        {
                            *sum = *sum + share;
                        }
                    }
                    for row in down.covers(row, height) {
                        for (sum, &share) in out[row * width + left..].iter_mut().zip(&*line) {
                            *sum = *sum + share;
                        }
                    }
                }
            }
        }
    }
}
