//! Convolution by Winograd's F(2 × 2, 3 × 3), which takes 16 multiplications for a *tile* of
//! 2 × 2 outputs in place of 36. Weights and inputs are transformed to 16 *points*, each point is a
//! matrix product over the channels, and the sums are transformed back. A larger kernel is
//! cut into [`Pieces`].
//!
//! The transforms only add and halve, so the error is near that of the direct sum, and an output
//! depends only on the inputs under its kernel. Larger tiles have neither property.

mod pieces;
mod transforms;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_base::Result;
use tandem_base::view::{Context, Scratch};
use tandem_gemm::{
    Grid, Matrix, Paneling, Starts, Target, blocks, carve, in_lines, run_with_scratch,
};

use self::pieces::Pieces;
use self::transforms::{Block, Inputs, MOST_TILES, Outputs, POINTS, TILES, Weights};
use super::Operands;
use crate::Geometry;
use crate::sizes::even_step;
use crate::vector::{Float, MOST_LANES};

/// The transformed weights of this many filters and terms stay in the L2 cache.
const FILTERS: usize = 24;
const TERMS: usize = 256;

/// With up to this many blocks, a task transforms its own weights and uses them while they are in the
/// cache. Otherwise all share them, and more filters meet each block of inputs at once.
const FEW_BLOCKS: usize = 2;
const SHARED_FILTERS: usize = 48;

/// An epilogue waits for this many tiles of all filters together, which are then still in L2.
const FINISHED_TILES: usize = 8 << 10;

/// The costs of transforming one vector of inputs, of outputs and of weights, in vector multiply-adds.
const INPUTS: usize = 90;
const OUTPUTS: usize = 70;
const WEIGHTS: usize = 80;
/// The cost of gathering the taps of one term, for a kernel that is cut.
const GATHER: usize = 30;

/// The tiles down and across an image.
fn tiles(of: &Geometry) -> [usize; 2] {
    of.axes.map(|axis| axis.out.div_ceil(2))
}

/// Whether it applies, and should beat the direct sum.
pub fn suits<T: Float>(of: &Geometry) -> bool {
    let applies = of.groups == 1
        && of.axes.iter().all(|axis| {
            matches!((axis.taps, axis.stride, axis.dilation), (3 | 5 | 7 | 9 | 11, 1, 1))
                && axis.padding < axis.taps
        });
    if !applies {
        return false;
    }
    let pieces = Pieces::of(of);
    let ([down, across], lanes) = (tiles(of), T::lanes());
    let vectors = |count: usize| count.div_ceil(lanes) as f64;
    let [images, terms, filters] = [of.images, pieces.terms(), of.filters].map(|size| size as f64);
    let direct = (of.taps() * of.channels) as f64
        * filters
        * images
        * vectors(of.axes[0].out * of.axes[1].out);
    let each: f64 = (0..POINTS).map(|point| pieces.terms_at(point).len() as f64 + 6.0).sum();
    let products = filters * each * vectors(of.images * down * across);
    let gathers = if pieces.is_single() { 0.0 } else { GATHER as f64 * terms };
    let transforms =
        (INPUTS as f64 * terms + OUTPUTS as f64 * filters) * images * down as f64 * vectors(across)
            + filters * (WEIGHTS as f64 * vectors(pieces.terms()) + gathers);
    products + transforms < direct
}

/// Fills the result, and says if it is finite. If not, it may be wrong: the transforms turn
/// infinities into NaNs.
pub fn run<T: Float>(context: Context<'_>, operands: &Operands<'_, T>) -> Result<bool> {
    let (work, of) = (&Work::new(context, operands)?, operands.of);
    let terms = work.pieces.terms();
    let (lanes, tiles) = (T::lanes() as f64, (work.tiles / work.blocks) as f64);
    let shares_weights = work.blocks > FEW_BLOCKS;
    let grid = Grid {
        count: 1,
        sizes: [of.filters, work.blocks],
        units: [if shares_weights { work.filters } else { work.paneling.height() }, 1],
    };
    let partition = grid.partition(|filters, blocks| {
        let weights = if shares_weights { 0.0 } else { WEIGHTS as f64 };
        terms as f64
            * (blocks
                * (filters * (POINTS as f64 * tiles + weights) + POINTS as f64 * tiles * lanes)
                + filters * POINTS as f64 * lanes)
    });
    let shares_inputs = partition.blocks[0] > 1 && work.blocks <= 4 * tandem_copy::pool::threads();

    let (groups, steps) = (of.filters.div_ceil(work.filters), terms.div_ceil(work.step));
    let [weights_length, inputs_length] =
        [work.filters * work.step, terms * work.pitch].map(points_length);
    let counts = [
        if shares_weights { groups * steps } else { 0 },
        if shares_inputs { work.blocks } else { 0 },
    ];
    let (mut weights, mut inputs) = (
        context.scratch::<T>(counts[0] * weights_length)?,
        context.scratch::<T>(counts[1] * inputs_length)?,
    );
    work.transform_for_all([
        Target::dense(&mut weights, counts[0], weights_length),
        Target::dense(&mut inputs, counts[1], inputs_length),
    ]);

    let own = |is_shared: bool, length: usize| if is_shared { 0 } else { length };
    let room = in_lines([
        own(shares_weights, weights_length),
        own(shares_inputs, inputs_length),
        points_length(work.filters * work.pitch),
    ]);
    let is_finite = AtomicBool::new(true);
    run_with_scratch(context, partition.tasks(), room.iter().sum(), &|scratch, task| {
        let ([own_weights, own_inputs, sums], (_, [filters, indices])) =
            (carve(scratch, room), partition.task(task));
        let mut unfinished = indices.start * TILES;
        for index in indices.clone() {
            let block = &work.block(index);
            let inputs = if shares_inputs {
                &inputs[index * inputs_length..][..inputs_length]
            } else {
                work.transform_inputs(
                    block,
                    0..terms,
                    Target::dense(own_inputs, POINTS, inputs_length / POINTS),
                );
                &*own_inputs
            };
            for filters in blocks(filters.len(), work.filters)
                .map(|some| filters.start + some.start..filters.start + some.end)
            {
                let sums =
                    Target::dense(sums, POINTS, points_length(work.filters * work.pitch) / POINTS);
                for (step, terms) in blocks(terms, work.step).enumerate() {
                    tandem_copy::pool::cancel::progress(tandem_gemm::TASK_WORK / 8);
                    let weights = if shares_weights {
                        &weights[(filters.start / work.filters * steps + step) * weights_length..]
                            [..weights_length]
                    } else {
                        work.transform_weights([filters.clone(), terms.clone()], own_weights);
                        &*own_weights
                    };
                    work.multiply(
                        [weights, inputs],
                        [filters.clone(), terms],
                        block,
                        sums,
                        !shares_weights && work.pieces.is_single(),
                    );
                }
                let outputs = Outputs { operands, block, filters, sums: *sums };
                if !T::dispatch(outputs) {
                    is_finite.store(false, Relaxed);
                }
            }
            if operands.out.has_epilogue() {
                // The pieces of a row of tiles are too short to be worth a call each.
                let (end, across) = (work.tiles_of(index).end, self::tiles(of)[1]);
                let is_last = index + 1 == indices.end;
                let end = if is_last { end } else { (end / across * across).max(unfinished) };
                if is_last || (end - unfinished) * filters.len() >= FINISHED_TILES {
                    work.finish(std::mem::replace(&mut unfinished, end)..end, filters.clone());
                }
            }
        }
    })?;
    Ok(is_finite.into_inner())
}

/// The elements of a matrix for each point. The gap after each spreads them over the cache's sets,
/// and holds a vector that runs over.
fn points_length(matrix: usize) -> usize {
    POINTS * ((matrix + MOST_LANES).div_ceil(16) | 1) * 16
}

struct Work<'a, T: 'static> {
    operands: &'a Operands<'a, T>,
    paneling: Paneling<T>,
    /// Those of all images, and the blocks that they are cut into.
    tiles: usize,
    blocks: usize,
    pieces: Pieces,
    /// The most filters and terms in one step, and the longest row of tiles.
    filters: usize,
    step: usize,
    pitch: usize,
    masks: Scratch<T>,
}

impl<'a, T: Float> Work<'a, T> {
    fn new(context: Context<'_>, operands: &'a Operands<'a, T>) -> Result<Self> {
        let (of, paneling) = (operands.of, Paneling::new(true).with_edge(true));
        let tiles = of.images * tiles(of).iter().product::<usize>();
        let blocks = ((tiles + 2 * TILES - MOST_TILES - 1) / TILES).max(1);
        Ok(Self {
            operands,
            paneling,
            tiles,
            blocks,
            pieces: Pieces::of(of),
            filters: if blocks > FEW_BLOCKS {
                even_step(of.filters, SHARED_FILTERS, paneling.height())
            } else {
                FILTERS
            },
            step: even_step(Pieces::of(of).terms(), TERMS, MOST_LANES),
            pitch: tiles.min(MOST_TILES).next_multiple_of(MOST_LANES),
            masks: transforms::masks(context, of)?,
        })
    }

    /// The last block takes a remainder that is too short to stand alone.
    fn tiles_of(&self, index: usize) -> Range<usize> {
        index * TILES..if index + 1 == self.blocks { self.tiles } else { (index + 1) * TILES }
    }

    /// Hands some filters of some tiles to the epilogue, with whole rows of tiles together.
    fn finish(&self, mut left: Range<usize>, filters: Range<usize>) {
        let of = self.operands.of;
        let [down, across] = tiles(of);
        while !left.is_empty() {
            let (row, x) = (left.start / across, left.start % across);
            let (first, y) = (row / down * of.filters, row % down);
            let width = left.len().min(across - x);
            let height = if width == across { (left.len() / across).min(down - y) } else { 1 };
            let area = [(y, height, 0), (x, width, 1)]
                .map(|(at, count, axis)| 2 * at..of.axes[axis].out.min(2 * (at + count)));
            self.operands.finish(first + filters.start..first + filters.end, area);
            left.start += height * width;
        }
    }

    fn block(&self, index: usize) -> Block {
        Block::new(
            self.operands.of,
            self.tiles_of(index),
            T::lanes().max(self.paneling.lanes()),
            T::lanes(),
        )
    }

    fn transform_weights(&self, ranges: [Range<usize>; 2], to: &mut [T]) {
        T::dispatch(Weights { operands: self.operands, ranges, pitch: self.step, to });
    }

    /// `to` has a row for each point, and all terms.
    fn transform_inputs(&self, block: &Block, terms: Range<usize>, to: Target<'_>) {
        let to = to.block(0..POINTS, terms.start * block.pitch..terms.end * block.pitch);
        T::dispatch(Inputs { operands: self.operands, masks: &self.masks, block, terms, to });
    }

    /// Fills each row of `weights` with one step's, and each row of `inputs` with one block's.
    fn transform_for_all(&self, [weights, inputs]: [Target<'_>; 2]) {
        const STEP: usize = 16;
        let (of, terms) = (self.operands.of, self.pieces.terms());
        let (steps, parts) = (terms.div_ceil(self.step), terms.div_ceil(STEP));
        let cut = |index: usize, step: usize, end: usize| index * step..end.min((index + 1) * step);
        tandem_copy::pool::run(weights.rows() + inputs.rows() * parts, |task| {
            let Some(task) = task.checked_sub(weights.rows()) else {
                let ranges = [
                    cut(task / steps, self.filters, of.filters),
                    cut(task % steps, self.step, terms),
                ];
                // SAFETY: each task has a row of its own.
                return self.transform_weights(ranges, unsafe { weights.row_mut(task) });
            };
            let to = inputs.some_rows(task / parts..task / parts + 1).folded(POINTS);
            self.transform_inputs(&self.block(task / parts), cut(task % parts, STEP, terms), to);
        });
    }

    /// Adds some terms to the `sums` of some filters, at each point. If it `fetches`, the weights
    /// of the next step arrive from memory meanwhile.
    fn multiply(
        &self,
        [weights, inputs]: [&[T]; 2],
        [filters, terms]: [Range<usize>; 2],
        block: &Block,
        sums: Target<'_>,
        fetches: bool,
    ) {
        let (of, rows) = (self.operands.of, filters.len());
        let Block { pitch, tiles, .. } = *block;
        let points =
            weights.chunks(weights.len() / POINTS).zip(inputs.chunks(inputs.len() / POINTS));
        let next = if terms.end < of.channels {
            filters.start * of.channels + terms.end
        } else {
            filters.end * of.channels
        };
        for (point, (weights, inputs)) in points.enumerate() {
            if fetches {
                for filter in point * rows / POINTS..(point + 1) * rows / POINTS {
                    let start = self
                        .operands
                        .weight
                        .as_ptr()
                        .wrapping_add(9 * (next + filter * of.channels));
                    for at in (0..9 * self.step).step_by(64 / size_of::<T>()) {
                        tandem_simd::prefetch(start.wrapping_add(at));
                    }
                }
            }
            let needed = self.pieces.terms_at(point);
            let [start, end] = [needed.start.max(terms.start), needed.end.min(terms.end)];
            if start >= end {
                continue;
            }
            let a = Matrix::dense(weights, rows, self.step)
                .block(0..rows, start - terms.start..end - terms.start);
            let c = sums.block(point..point + 1, 0..rows * pitch).folded(rows);
            // Whole vectors are quicker to store than part of one.
            let columns = if self.paneling.edge(end - start, tiles) > 0 { tiles } else { pitch };
            let c = c.block(0..rows, 0..columns);
            let b = (&inputs[start * pitch..], Starts::every(pitch));
            self.paneling.multiply_rows(a, b, (start > needed.start).then_some(*c), c);
        }
    }
}
