//! The transforms of weights, inputs and outputs. Each writes or reads one matrix for each point.

#![allow(clippy::needless_range_loop, reason = "constant indices keep vectors in registers")]

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::{Context, Scratch};
use tandem_gemm::{Matrix, Target, blocks};

use super::pieces::Pieces;
use super::{Operands, tiles};
use crate::Geometry;
use crate::sizes::table;
use crate::vector::{Float, Kernel, MOST_LANES, Vector};

pub const POINTS: usize = 16;
/// The tiles of a block, which is a multiple of any product's width, and the most in the last one.
pub const TILES: usize = 48;
pub const MOST_TILES: usize = 63;

/// Tiles of one row, as many as a vector holds.
#[derive(Clone, Copy, Default)]
struct Run {
    /// Its place in the block, its first tile's place in the row, and its tiles.
    at: usize,
    column: usize,
    count: usize,
    /// Its first input in the first channel, which wraps if it is padding.
    input: usize,
    /// Its first row of inputs, which wraps likewise.
    row: usize,
    /// Its first output in the first filter, and the rows and columns of its outputs.
    output: usize,
    outputs: [usize; 2],
}

/// Some tiles in the C order of images, rows and columns.
pub struct Block {
    runs: [Run; MOST_TILES],
    count: usize,
    /// Its tiles, and the same rounded up to whole vectors.
    pub tiles: usize,
    pub pitch: usize,
}

impl Block {
    pub fn new(of: &Geometry, range: Range<usize>, unit: usize, lanes: usize) -> Self {
        let ([down, across], [rows, columns]) = (of.axes, tiles(of));
        let mut block = Self {
            runs: [Run::default(); MOST_TILES],
            count: 0,
            tiles: range.len(),
            pitch: range.len().next_multiple_of(unit),
        };
        let mut tile = range.start;
        while tile < range.end {
            let (image, y, x) =
                (tile / columns / rows, tile / columns % rows * 2, tile % columns * 2);
            let count = lanes.min(columns - x / 2).min(range.end - tile);
            let corner = (image * of.channels * down.size + y) * across.size + x;
            block.runs[block.count] = Run {
                at: tile - range.start,
                column: x / 2,
                count,
                input: corner.wrapping_sub(down.padding * across.size + across.padding),
                row: y.wrapping_sub(down.padding),
                output: (image * of.filters * down.out + y) * across.out + x,
                outputs: [(down.out - y).min(2), (across.out - x).min(2 * count)],
            };
            (block.count, tile) = (block.count + 1, tile + count);
        }
        block
    }
}

/// For the even columns of the padded input and then for the odd ones, which are not padding.
pub fn masks<T: Float>(context: Context<'_>, of: &Geometry) -> Result<Scratch<T>> {
    let (across, half) = (of.axes[1], tiles(of)[1] + of.axes[1].taps / 2 + MOST_LANES);
    table(context, 2 * half, |index| {
        let column = if index < half { 2 * index } else { 2 * (index - half) + 1 };
        if column.wrapping_sub(across.padding) < across.size { T::kept() } else { T::ZERO }
    })
}

/// Some filters and terms, as matrices whose rows are filters and `pitch` apart.
pub struct Weights<'a, T> {
    pub operands: &'a Operands<'a, T>,
    pub ranges: [Range<usize>; 2],
    pub pitch: usize,
    pub to: &'a mut [T],
}

impl<T: Float> Kernel<T> for Weights<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        #[inline(always)]
        fn spread<T: Float, V: Vector<T>>([a, b, c]: [V; 3]) -> [V; 4] {
            let (half, ends) = (V::splat(T::of(0.5)), (a + c) * V::splat(T::of(0.5)));
            let sum = b.mul_add(half, ends);
            [a, sum, b.mul_add(V::splat(T::of(-0.5)), ends), c]
        }
        let Self { operands: &Operands { of, weight, .. }, ranges: [filters, terms], pitch, to } =
            self;
        let apart = to.len() / POINTS;
        assert!(terms.len().next_multiple_of(V::LANES) <= pitch && filters.len() * pitch <= apart);
        let (mut padded, pieces) = ([T::ZERO; 9 * MOST_LANES], Pieces::of(of));
        for (row, filter) in filters.enumerate() {
            let taps = &weight[filter * of.channels * of.taps()..];
            for some in blocks(terms.len(), V::LANES) {
                let first = terms.start + some.start;
                let from = if pieces.is_single() && 9 * (first + V::LANES) <= taps.len() {
                    &taps[9 * first..]
                } else {
                    pieces.gather(taps, first..terms.start + some.end, &mut padded);
                    &padded
                };
                // SAFETY: nine vectors are in `from`, and by the assertion a vector fits each matrix.
                unsafe {
                    let taps = V::load_nines(from.as_ptr());
                    let mut to = to.as_mut_ptr().add(row * pitch + some.start).cast_const();
                    let mut columns = [[taps[0]; 4]; 3];
                    for j in 0..3 {
                        columns[j] = spread([taps[j], taps[3 + j], taps[6 + j]]);
                    }
                    for i in 0..4 {
                        let points = spread([columns[0][i], columns[1][i], columns[2][i]]);
                        for j in 0..4 {
                            points[j].store(to.cast_mut());
                            to = tandem_gemm::fenced(to.wrapping_add(apart));
                        }
                    }
                }
            }
        }
    }
}

/// Some terms of a block. Each row of `to` is a matrix with a row for each of those terms.
pub struct Inputs<'a, T> {
    pub operands: &'a Operands<'a, T>,
    pub masks: &'a [T],
    pub block: &'a Block,
    pub terms: Range<usize>,
    pub to: Target<'a>,
}

impl<T: Float> Kernel<T> for Inputs<'_, T> {
    type Output = ();

    /// Whole vectors are written, so runs are written in order, each over the end of the last.
    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        #[inline(always)]
        fn spread<T, V: Vector<T>>([a, b, c, d]: [V; 4]) -> [V; 4] {
            [a - c, b + c, c - b, b - d]
        }
        let Self { operands: &Operands { of, input, .. }, masks, block, terms, to } = self;
        let ((first, apart), room) = (to.row_parts::<T>(), to.columns());
        assert!(to.rows() == POINTS && room == terms.len() * block.pitch);
        let ([height, width], runs) = (of.axes.map(|axis| axis.size), &block.runs[..block.count]);
        let (span, zero, half) = (2 * V::LANES + 2, V::splat(T::ZERO), masks.len() / 2);
        let limit = (input.len() + 1).saturating_sub(span);
        let (zeros, mut edges) =
            ([T::ZERO; 2 * MOST_LANES + 2], [[T::ZERO; 2 * MOST_LANES + 2]; 4]);
        let covered = runs[runs.len() - 1].at + V::LANES;
        let pieces = Pieces::of(of);
        for (index, (channel, [y, x])) in pieces.each(terms).enumerate() {
            let [is_tall, is_wide] = pieces.is_whole([y, x]);
            if covered < block.pitch {
                for point in 0..POINTS as isize {
                    // SAFETY: this is the last vector of the term's row. Stale lanes could be
                    // subnormal, which is slow on some CPUs.
                    unsafe {
                        zero.store(
                            first.offset(point * apart).add((index + 1) * block.pitch - V::LANES),
                        )
                    };
                }
            }
            for run in runs {
                let mut rows = [zeros.as_ptr(); 4];
                for i in 0..4 {
                    let from =
                        run.input.wrapping_add((channel * height + 2 * y + i) * width + 2 * x);
                    if run.row.wrapping_add(2 * y + i) < height {
                        rows[i] = if from < limit {
                            input.as_ptr().wrapping_add(from)
                        } else {
                            copy_edge(input, from, &mut edges[i])
                        };
                    }
                }
                let at = index * block.pitch + run.at;
                // SAFETY: each row has `span` elements, `masks` has a vector after each column, and
                // no store passes the end of its matrix.
                unsafe {
                    let mut columns = [[zero; 4]; 4];
                    for pair in 0..2 {
                        let mut halves = [[zero; 4]; 2];
                        for part in 0..2 {
                            for i in 0..4 {
                                halves[part][i] = V::load(rows[i].add(2 * pair + part * V::LANES));
                            }
                            halves[part] = spread(halves[part]);
                        }
                        let masks = masks.as_ptr().add(run.column + x + pair);
                        for i in 0..4 {
                            let [even, odd] = V::unzip([halves[0][i], halves[1][i]]);
                            columns[2 * pair][i] = even.masked(V::load(masks));
                            columns[2 * pair + 1][i] = odd.masked(V::load(masks.add(half)));
                        }
                    }
                    let mut points = [[zero; 4]; 4];
                    for i in 0..4 {
                        points[i] =
                            spread([columns[0][i], columns[1][i], columns[2][i], columns[3][i]]);
                    }
                    let mut to = first.add(at).cast_const();
                    if at + V::LANES <= room {
                        for point in 0..POINTS {
                            if (point / 4 < 3 || is_tall) && (point % 4 < 3 || is_wide) {
                                points[point / 4][point % 4].store(to.cast_mut());
                            }
                            to = tandem_gemm::fenced(to.wrapping_offset(apart));
                        }
                    } else {
                        let mut spare = [[T::ZERO; MOST_LANES]; POINTS];
                        for point in 0..POINTS {
                            points[point / 4][point % 4].store(spare[point].as_mut_ptr());
                        }
                        for (point, lanes) in (0..).zip(&spare) {
                            first
                                .offset(point * apart)
                                .add(at)
                                .copy_from_nonoverlapping(lanes.as_ptr(), room - at);
                        }
                    }
                }
            }
        }
    }
}

/// Copies what there is of a row that starts before the input or ends after it.
#[cold]
fn copy_edge<T: Float>(input: &[T], from: usize, to: &mut [T]) -> *const T {
    for (index, to) in to.iter_mut().enumerate() {
        *to = input.get(from.wrapping_add(index)).copied().unwrap_or(T::ZERO);
    }
    to.as_ptr()
}

/// Writes some filters of a block to the result, and says if they are finite. Each row of `sums` is
/// a matrix with a row for each of those filters, and a vector after it.
pub struct Outputs<'a, T> {
    pub operands: &'a Operands<'a, T>,
    pub block: &'a Block,
    pub filters: Range<usize>,
    pub sums: Matrix<'a>,
}

impl<T: Float> Kernel<T> for Outputs<'_, T> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Vector<T>>(self) -> bool {
        #[inline(always)]
        fn gather<T, V: Vector<T>>([a, b, c, d]: [V; 4]) -> [V; 2] {
            [a + (b + c), (b - c) - d]
        }
        let Self { operands: &Operands { of, bias, out, .. }, block, filters, sums } = self;
        assert!(sums.rows() == POINTS && filters.len() * block.pitch + V::LANES <= sums.columns());
        let ((first, apart), zero) = (sums.row_parts::<T>(), V::splat(T::ZERO));
        let (mut edge, mut spoilt) = ([T::ZERO; 2 * MOST_LANES], zero);
        edge[..MOST_LANES].fill(T::kept());
        for (index, filter) in filters.enumerate() {
            let bias = V::splat(bias.map_or(T::ZERO, |bias| bias[filter]));
            let plane = out.row_parts::<T>().0.wrapping_add(filter * out.columns());
            for run in &block.runs[..block.count] {
                let mut from = first.wrapping_add(index * block.pitch + run.at).cast_const();
                // SAFETY: the assertion covers the loads, and the run's outputs are in the result.
                unsafe {
                    let mut rows = [[zero; 2]; 4];
                    for i in 0..4 {
                        let mut points = [zero; 4];
                        for j in 0..4 {
                            points[j] = V::load(from);
                            from = tandem_gemm::fenced(from.wrapping_offset(apart));
                        }
                        rows[i] = gather(points);
                    }
                    let left = gather([rows[0][0], rows[1][0], rows[2][0], rows[3][0]]);
                    let right = gather([rows[0][1], rows[1][1], rows[2][1], rows[3][1]]);
                    let all = (left[0] + left[1]) + (right[0] + right[1]);
                    spoilt = all
                        .masked(V::load(edge.as_ptr().add(MOST_LANES - run.count)))
                        .mul_add(zero, spoilt);
                    for i in 0..2 {
                        if i < run.outputs[0] {
                            let [low, high] = V::interleave([left[i] + bias, right[i] + bias]);
                            let to = plane.add(run.output + i * of.axes[1].out);
                            low.store_first(to, run.outputs[1]);
                            if run.outputs[1] > V::LANES {
                                high.store_first(to.add(V::LANES), run.outputs[1] - V::LANES);
                            }
                        }
                    }
                }
            }
        }
        !spoilt.sum().is_nan()
    }
}
