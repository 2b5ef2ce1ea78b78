//! Pools images whose channels are adjacent in memory. The rows under a window fold into one, its
//! pixels then do, and the results are transposed a tile at a time.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::{LINE, Panel, transfer};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Window;
use crate::planes::with_dense;
use crate::rows::{Real, share, sides};

/// The elements of a tile.
const TILE: usize = 8192;
/// The elements that are folded together, and those of an image with fewer channels.
const LANES: usize = 32;
const FEW_LANES: usize = 16;
/// The widest window that may be folded in one step.
const NARROW: usize = 3;
/// A side of one run.
const ONCE: [usize; 2] = [1, 0];
/// How far ahead of its place each row is fetched, in bytes.
const AHEAD: usize = 1024;

pub(crate) fn suits(input: &View<'_>) -> bool {
    let mut axes = input.layout().axes();
    axes.nth_back(2).is_some_and(|(channels, stride)| channels >= FEW_LANES && stride == 1)
}

/// It takes how two values fold, and the last step. The input is one that it [`suits`].
pub(crate) fn run<T: Real>(
    context: Context<'_>,
    input: &View<'_>,
    windows: [Window; 2],
    output: &ViewMut<'_>,
    (fold, finish): (impl Fn(T, T) -> T + Sync + Copy, impl Fn(T) -> T + Sync + Copy),
) -> Result<()> {
    let rank = input.shape().len();
    let order = (0..rank - 3).chain([rank - 2, rank - 1, rank - 3]);
    let pixels = input.with_layout(input.layout().select(order))?;
    let pool = Pool { windows, sides: sides(input), depth: input.shape()[rank - 3], output };
    if T::DTYPE == DType::F32
        && input.dtype() == DType::BF16
        && let Some(bits) = pixels.as_slice::<u16>()
    {
        let widen = |bits: u16| bytemuck::cast::<u32, T>(u32::from(bits) << 16);
        return pool.run(context, bits, (widen, fold, finish));
    }
    with_dense::<T>(context, &pixels, &mut |pixels| {
        pool.run(context, pixels, (|x| x, fold, finish))
    })
}

struct Pool<'a> {
    windows: [Window; 2],
    sides: [usize; 2],
    depth: usize,
    output: &'a ViewMut<'a>,
}

impl Pool<'_> {
    fn run<U: Copy + Sync, T: Real>(
        &self,
        context: Context<'_>,
        pixels: &[U],
        steps: (
            impl Fn(U) -> T + Sync + Copy,
            impl Fn(T, T) -> T + Sync + Copy,
            impl Fn(T) -> T + Sync + Copy,
        ),
    ) -> Result<()> {
        let Self { windows: [_, across], sides: [height, width], depth, output } = *self;
        let area = sides(output).iter().product::<usize>();
        let tile = (TILE / depth).next_multiple_of(16).max(16).min(area);
        let (tiles, images) = (area.div_ceil(tile), output.length() / (depth * area));
        let span = across.size.saturating_mul(tile).min(width);
        let length = pixels.len().max(output.length());
        share(context, images * tiles, length, (tile + span) * depth, &|units, room: &mut [T]| {
            let (results, line) = room.split_at_mut(tile * depth);
            for (image, first) in units.map(|unit| (unit / tiles, unit % tiles * tile)) {
                let (places, image_length) =
                    (first..area.min(first + tile), height * width * depth);
                let (count, pixels) =
                    (places.len(), &pixels[image * image_length..][..image_length]);
                let offset = (output.layout().offset + image * depth * area + first) as isize;
                let to = Panel::checked(output, offset, (depth, area as isize), (count, 1));
                tandem_simd::dispatch(Tile {
                    pool: self,
                    pixels,
                    places,
                    line,
                    results,
                    to,
                    steps,
                });
                let from = Panel::dense(results.as_mut_ptr().cast(), T::DTYPE, depth).transposed();
                // SAFETY: the room holds the tile, and its place was checked and is no other tile's.
                unsafe { transfer(from, to, depth, count) };
            }
        })
    }
}

struct Tile<'a, U, T, Steps> {
    pool: &'a Pool<'a>,
    pixels: &'a [U],
    /// In a plane of the output.
    places: Range<usize>,
    /// The rows under some neighbouring windows, folded into one.
    line: &'a mut [T],
    results: &'a mut [T],
    /// Where they will go.
    to: Panel,
    steps: Steps,
}

impl<U: Copy, T: Real, W, F, G> WithSimd for Tile<'_, U, T, (W, F, G)>
where
    W: Fn(U) -> T + Copy,
    F: Fn(T, T) -> T + Copy,
    G: Fn(T) -> T + Copy,
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { pool, pixels, mut places, line, results, to, steps: (widen, fold, finish) } =
            self;
        let Pool { windows: [down, across], sides: [height, width], depth, output } = *pool;
        let (columns, mut results) = (sides(output)[1], results.chunks_exact_mut(depth));
        let mut ahead = Ahead { tile: to, length: places.len() * to.dtype.size(), at: [0; 2] };
        let lines = (depth * to.dtype.size()).div_ceil(LINE);
        // Narrow windows that do not overlap gain nothing by a line. With gaps, they share none.
        let is_direct = across.size <= across.stride.min(NARROW);
        let most = if across.stride > across.size && !is_direct { 1 } else { columns };
        while !places.is_empty() {
            let (rows, first) =
                (down.covers(places.start / columns, height), places.start % columns);
            let count = places.len().min(columns - first).min(most);
            let (top, rows) = (&pixels[rows.start * width * depth..], [rows.len(), width * depth]);
            let left = across.covers(first, width).start;
            if !is_direct {
                let line =
                    &mut line[..(across.covers(first + count - 1, width).end - left) * depth];
                fold_runs::<_, _, true>(
                    line,
                    &top[left * depth..],
                    [rows, ONCE],
                    (widen, fold, |x| x),
                );
            }
            for (column, result) in (first..first + count).zip(&mut results) {
                ahead.fetch(lines);
                let covered = across.covers(column, width);
                let runs = [covered.len(), depth];
                if is_direct {
                    let window = &top[covered.start * depth..];
                    fold_runs::<_, _, true>(result, window, [rows, runs], (widen, fold, finish));
                } else {
                    let window = &line[(covered.start - left) * depth..];
                    fold_runs::<_, _, false>(result, window, [runs, ONCE], (|x| x, fold, finish));
                }
            }
            places.start += count;
        }
    }
}

/// Fetches a tile's place in the output, a little at a time. The CPU does not foresee its rows.
struct Ahead {
    tile: Panel,
    /// The bytes of a row.
    length: usize,
    /// The next row, and the byte in it.
    at: [usize; 2],
}

impl Ahead {
    #[inline(always)]
    fn fetch(&mut self, lines: usize) {
        for _ in 0..lines {
            let [row, byte] = self.at;
            tandem_simd::prefetch(self.tile.at(row, 0).address.wrapping_add(byte));
            self.at = if byte + LINE < self.length { [row, byte + LINE] } else { [row + 1, 0] };
        }
    }
}

/// Folds runs as long as `to`. They start on a grid, each of whose sides is a count and a step.
#[inline(always)]
fn fold_runs<U: Copy, T: Real, const FETCHES: bool>(
    to: &mut [T],
    from: &[U],
    runs: [[usize; 2]; 2],
    steps: (impl Fn(U) -> T, impl Fn(T, T) -> T, impl Fn(T) -> T),
) {
    if to.len() >= LANES {
        in_lanes::<U, T, FETCHES, LANES>(to, from, runs, steps);
    } else {
        in_lanes::<U, T, FETCHES, FEW_LANES>(to, from, runs, steps);
    }
}

#[inline(always)]
fn in_lanes<U: Copy, T: Real, const FETCHES: bool, const N: usize>(
    to: &mut [T],
    from: &[U],
    [[rows, pitch], [count, step]]: [[usize; 2]; 2],
    (widen, fold, finish): (impl Fn(U) -> T, impl Fn(T, T) -> T, impl Fn(T) -> T),
) {
    assert!(rows > 0 && count > 0 && to.len() >= N);
    assert!((rows - 1) * pitch + (count - 1) * step + to.len() <= from.len());
    for vector in 0..to.len().div_ceil(N) {
        // The last vector steps back to fit.
        let start = (vector * N).min(to.len() - N);
        let lanes = |run: usize| {
            let first = from.as_ptr().wrapping_add(start + run);
            for line in 0..if FETCHES { size_of::<[U; N]>().div_ceil(LINE) } else { 0 } {
                tandem_simd::prefetch(first.wrapping_byte_add(AHEAD + line * LINE));
            }
            // SAFETY: the end of the last run was checked above.
            unsafe { first.cast::<[U; N]>().read() }
        };
        let (mut folded, first) = ([T::default(); N], lanes(0));
        for i in 0..N {
            folded[i] = widen(first[i]);
        }
        for column in 0..count {
            for row in usize::from(column == 0)..rows {
                let values = lanes(row * pitch + column * step);
                for i in 0..N {
                    folded[i] = fold(folded[i], widen(values[i]));
                }
            }
        }
        for value in &mut folded {
            *value = finish(*value);
        }
        to[start..][..N].copy_from_slice(&folded);
    }
}
