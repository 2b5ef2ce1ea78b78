//! Convolutions whose filters each see one channel, and the gradient of their weights. A tile is one
//! vector wide and several rows tall, so that taps above one another share their loads.

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::{Context, Scratch, ViewMut};
use tandem_gemm::{Grid, Matrix, TASK_WORK, blocks, carve, fenced, in_lines, run_with_scratch};

use super::Operands;
use super::staging::{Spread, Stage, Staging};
use crate::Geometry;
use crate::backward::parts::{Parts, add_up};
use crate::geometry::Axis;
use crate::sizes::{even_step, table};
use crate::vector::{Float, Kernel, MOST_LANES, Vector};

/// The vectors of a tile: enough independent sums to hide the latency of a multiply-add.
const TILE: usize = 8;
/// The most taps that share their loads.
const SHARED: usize = 4;
/// The staged bytes that stay in the L1 cache.
const STAGED_BYTES: usize = 12 << 10;
/// The most columns in a block of several rows.
const COLUMNS: usize = 256;

pub fn suits(of: &Geometry) -> bool {
    of.channels == 1 && of.filters <= 2
}

/// How planes are cut into blocks, and blocks into tiles.
struct Tiling {
    axes: [Axis; 2],
    staging: Staging,
    /// Whether the vectors of a tile lie along one row, as suits a plane of very few rows.
    is_flat: bool,
    /// The most planes, rows and columns in a block, and the rows and columns of a tile.
    block: [usize; 3],
    tile: [usize; 2],
    /// Taps that share their loads: the offset of the first, its place in a filter, and their number.
    runs: Scratch<[usize; 3]>,
    /// Between the taps of a run, in a filter.
    tap_step: usize,
}

impl Tiling {
    fn new<T: Float>(context: Context<'_>, of: &Geometry) -> Result<Self> {
        let (axes @ [down, across], lanes) = (of.axes, T::lanes());
        let covered = |[rows, columns]: [usize; 2]| {
            down.out.next_multiple_of(rows) * across.out.next_multiple_of(columns)
        };
        let is_flat = 3 * covered([1, TILE * lanes]) < 2 * covered([TILE, lanes]);
        let tile = if is_flat { [1, TILE * lanes] } else { [TILE, lanes] };
        let fitting = STAGED_BYTES / size_of::<T>();
        let columns =
            even_step(across.out, if is_flat { fitting / down.taps } else { COLUMNS }, tile[1]);
        let x = Spread::new(across, if is_flat { columns } else { columns.min(across.out) });
        let row = x.phases * x.length.next_multiple_of(lanes) * down.taps.min(down.stride);
        let rows = even_step(down.out, (fitting / row / tile[0]).max(1) * tile[0], tile[0]);
        let y = Spread::new(down, rows);
        let staging = Staging::new([y, x], lanes);

        let most = if y.shift == 1 && !is_flat { SHARED } else { 1 };
        let mut runs = (0..y.phases).flat_map(|phase| {
            let taps = (down.taps - phase).div_ceil(y.phases);
            let count = taps.div_ceil(most);
            (0..count).flat_map(move |run| {
                let [start, end] = [run, run + 1].map(|run| run * taps / count);
                let i = phase + start * y.phases;
                (0..across.taps)
                    .map(move |j| [staging.offset([i, j]), i * across.taps + j, end - start])
            })
        });
        let runs =
            table(context, runs.clone().count(), |_| runs.next().expect("they were counted"))?;
        let planes = even_step(of.groups, fitting / staging.plane, 1);
        Ok(Self {
            axes,
            staging,
            is_flat,
            block: [planes, rows, columns],
            tile,
            runs,
            tap_step: y.phases * across.taps,
        })
    }

    fn blocks_in_plane(&self) -> usize {
        self.axes[0].out.div_ceil(self.block[1]) * self.axes[1].out.div_ceil(self.block[2])
    }

    /// The rows and columns of a block.
    fn block(&self, index: usize) -> [Range<usize>; 2] {
        let across = self.axes[1].out.div_ceil(self.block[2]);
        let at = [index / across, index % across];
        [0, 1].map(|axis| {
            let start = at[axis] * self.block[1 + axis];
            start..self.axes[axis].out.min(start + self.block[1 + axis])
        })
    }

    fn room(&self) -> [usize; 2] {
        [self.staging.masks(), self.block[0].saturating_mul(self.staging.plane)]
    }

    /// Stages whole tiles.
    fn stage<T: Float>(
        &self,
        input: &[T],
        planes: Range<usize>,
        [rows, columns]: &[Range<usize>; 2],
        [masks, to]: [&mut [T]; 2],
    ) {
        let rows = rows.start..rows.start + rows.len().next_multiple_of(self.tile[0]);
        T::dispatch(Stage {
            staging: &self.staging,
            input,
            planes,
            rows,
            column: columns.start,
            masks,
            to,
        });
    }

    /// The cost of one block of one plane, in the multiply-adds of a product.
    fn work(&self, of: &Geometry) -> usize {
        self.block[1] * self.block[2] * (of.filters * (2 * of.taps() + 8) + 8) + 1000
    }

    /// Calls `tile` for each tile of a block.
    #[inline(always)]
    fn for_tiles(
        &self,
        [rows, columns]: &[Range<usize>; 2],
        lanes: usize,
        mut tile: impl FnMut(Tile),
    ) {
        let (width, pitch) = (self.axes[1].out, self.staging.pitch);
        for y in blocks(rows.len(), self.tile[0]) {
            for x in blocks(columns.len(), self.tile[1]) {
                let (staged, pixel) = (
                    y.start * pitch + x.start,
                    (rows.start + y.start) * width + columns.start + x.start,
                );
                tile(match self.is_flat {
                    true => Tile {
                        staged,
                        pixel,
                        steps: [lanes, lanes, lanes],
                        vectors: x.len().div_ceil(lanes),
                        lanes: x.len(),
                    },
                    false => Tile {
                        staged,
                        pixel,
                        steps: [pitch, width, 0],
                        vectors: y.len(),
                        lanes: x.len(),
                    },
                });
            }
        }
    }
}

/// Where a tile's first vector is in a staged plane and in a plane of the result, how many of its
/// vectors are in the result, and how many lanes from the first one's on.
#[derive(Clone, Copy)]
struct Tile {
    staged: usize,
    pixel: usize,
    vectors: usize,
    lanes: usize,
    /// How `staged` and `pixel` grow, and `lanes` shrinks, from one vector to the next.
    steps: [usize; 3],
}

/// Calls `term(vector, tap, inputs)` for each vector of a tile and each of a run of `TAPS` taps.
///
/// # Safety
/// `TILE + TAPS - 1` vectors are readable, `step` apart.
#[inline(always)]
unsafe fn for_terms<T, V: Vector<T>, const TAPS: usize>(
    mut from: *const T,
    step: usize,
    mut term: impl FnMut(usize, usize, V),
) {
    macro_rules! rows {
        ($($row:literal)+) => {$(
            if $row < TILE + TAPS - 1 {
                // SAFETY: the caller's promise.
                let inputs = unsafe { V::load(from) };
                for tap in 0..TAPS {
                    if let Some(vector @ 0..TILE) = usize::checked_sub($row, tap) {
                        term(vector, tap, inputs);
                    }
                }
                from = fenced(from.wrapping_add(step));
            }
        )+};
    }
    rows!(0 1 2 3 4 5 6 7 8 9 10);
    let _ = from;
}

pub fn run<T: Float>(context: Context<'_>, operands: &Operands<'_, T>) -> Result<()> {
    let (of, tiling) = (operands.of, &Tiling::new::<T>(context, operands.of)?);
    let (room, work) = (in_lines(tiling.room()), tiling.work(of) as f64);
    let grid =
        Grid { count: 1, sizes: [of.images * of.groups, tiling.blocks_in_plane()], units: [1, 1] };
    // A task of whole planes reads and writes in longer runs.
    let partition = grid.partition(|planes, blocks| planes * (blocks + 0.1) * work);
    run_with_scratch(context, partition.tasks(), room.iter().sum(), &|scratch, task| {
        let ([masks, staged], (_, [own, indices])) = (carve(scratch, room), partition.task(task));
        for planes in blocks(own.len(), tiling.block[0])
            .map(|some| own.start + some.start..own.start + some.end)
        {
            for block in indices.clone().map(|index| tiling.block(index)) {
                tiling.stage(operands.input, planes.clone(), &block, [masks, staged]);
                tandem_copy::pool::cancel::progress(TASK_WORK / 8);
                let area = block.clone();
                T::dispatch(Sums { operands, tiling, staged, planes: planes.clone(), block });
                if operands.out.has_epilogue() {
                    operands.finish(planes.start * of.filters..planes.end * of.filters, area);
                }
            }
        }
    })
}

/// One staged block of the result.
struct Sums<'a, T> {
    operands: &'a Operands<'a, T>,
    tiling: &'a Tiling,
    staged: &'a [T],
    planes: Range<usize>,
    block: [Range<usize>; 2],
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
impl<T: Float> Kernel<T> for Sums<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        let Self {
            operands: &Operands { of, weight, bias, out, .. },
            tiling,
            staged,
            planes,
            block,
        } = self;
        let (taps, runs, tap_step) = (of.taps(), &*tiling.runs, tiling.tap_step);
        let outs = out.some_rows(planes.start * of.filters..planes.end * of.filters);
        let ((mut to, area), mut filter) =
            (outs.row_parts::<T>(), planes.start % of.groups * of.filters);
        for staged in staged.chunks_exact(tiling.staging.plane).take(planes.len()) {
            for _ in 0..of.filters {
                let (weights, bias) = (
                    weight[filter * taps..][..taps].as_ptr(),
                    bias.map_or(T::ZERO, |bias| bias[filter]),
                );
                tiling.for_tiles(&block, V::LANES, #[inline(always)] |tile| {
                    let mut sums = [V::splat(bias); TILE];
                    for &[offset, tap, count] in runs {
                        macro_rules! add {
                            ($taps:literal) => {
                                // SAFETY: the run's taps are in the filter, and the staged plane
                                // holds whole tiles and a vector after them.
                                unsafe {
                                    let mut factors = [sums[0]; $taps];
                                    for i in 0..$taps {
                                        factors[i] = V::splat(*weights.add(tap + i * tap_step));
                                    }
                                    let from = staged.as_ptr().add(tile.staged + offset);
                                    for_terms::<T, V, $taps>(from, tile.steps[0], #[inline(always)] |at, tap, inputs| {
                                        sums[at] = inputs.mul_add(factors[tap], sums[at]);
                                    });
                                }
                            };
                        }
                        // Two tests are quicker than the jump table that a match would become.
                        if count > 2 {
                            if count > 3 { add!(4) } else { add!(3) }
                        } else if count > 1 {
                            add!(2)
                        } else {
                            add!(1)
                        }
                    }
                    let (mut to, mut lanes) = (to.wrapping_add(tile.pixel), tile.lanes);
                    for at in 0..TILE {
                        if at < tile.vectors {
                            // SAFETY: these lanes are in this task's block of the result.
                            unsafe { sums[at].store_first(to, lanes) };
                            (to, lanes) = (to.wrapping_add(tile.steps[1]), lanes.wrapping_sub(tile.steps[2]));
                        }
                    }
                });
                (to, filter) = (
                    to.wrapping_offset(area),
                    if filter + 1 == of.groups * of.filters { 0 } else { filter + 1 },
                );
            }
        }
    }
}

/// Fills a dense `out`, and says if it is finite. If not, it may be wrong: the lanes past an edge
/// multiply inputs by 0.
pub fn weight_gradient<T: Float>(
    context: Context<'_>,
    of: &Geometry,
    [gradient, input]: [&[T]; 2],
    out: &ViewMut<'_>,
) -> Result<bool> {
    /// The blocks are shared out until there are this many tasks.
    const TASKS: usize = 128;
    let (tiling, each, lanes) =
        (&Tiling::new::<T>(context, of)?, of.filters * of.taps(), T::lanes());
    let (step, in_plane) = (tiling.block[0], tiling.blocks_in_plane());
    let (pieces, blocks) = (of.groups.div_ceil(step), of.images * in_plane);
    let work = blocks.saturating_mul(step * tiling.work(of));
    let count = (TASKS / pieces).min(2 * work / TASK_WORK).min(blocks).max(1);
    let (spare, is_finite) = (&mut None, &std::sync::atomic::AtomicBool::new(true));
    let parts = Parts::new::<T>(context, count, out, [of.groups, each], spare)?;
    let [masks, staged] = tiling.room();
    let room = in_lines([masks, staged, step * each * lanes]);
    let partition = Grid { count: pieces * count, sizes: [1, 1], units: [1, 1] }
        .partition(|_, _| (work / count) as f64);
    run_with_scratch(context, partition.tasks(), room.iter().sum(), &|scratch, task| {
        let [masks, staged, sums] = carve(scratch, room);
        for (first, part) in
            partition.task(task).0.map(|piece| (piece / count * step, piece % count))
        {
            let groups = first..of.groups.min(first + step);
            let sums = &mut sums[..groups.len() * each * lanes];
            sums.fill(T::ZERO);
            for index in part * blocks / count..(part + 1) * blocks / count {
                let (top, block) = (index / in_plane * of.groups, tiling.block(index % in_plane));
                tiling.stage(input, top + groups.start..top + groups.end, &block, [masks, staged]);
                tandem_copy::pool::cancel::progress(TASK_WORK / 8);
                let gradient =
                    &gradient[(top + first) * of.filters * of.axes[0].out * of.axes[1].out..];
                T::dispatch(Slopes { of, tiling, staged, gradient, block, sums });
            }
            if !T::dispatch(Totals(sums)) {
                is_finite.store(false, std::sync::atomic::Ordering::Relaxed);
            }
            parts.get(part).some_rows(groups.clone()).assign(Matrix::dense(
                sums,
                groups.len(),
                each,
            ));
        }
    })?;
    add_up(spare, out);
    Ok(is_finite.load(std::sync::atomic::Ordering::Relaxed))
}

/// Adds one staged block to `sums`, which has a vector for each tap of each filter of its planes.
struct Slopes<'a, T> {
    of: &'a Geometry,
    tiling: &'a Tiling,
    staged: &'a [T],
    /// From the block's first plane on.
    gradient: &'a [T],
    block: [Range<usize>; 2],
    sums: &'a mut [T],
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
impl<T: Float> Kernel<T> for Slopes<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        let Self { of, tiling, staged, gradient, block, sums } = self;
        let (runs, tap_step, zero) = (&*tiling.runs, tiling.tap_step, V::splat(T::ZERO));
        let mut edge = [T::ZERO; 2 * MOST_LANES];
        edge[..MOST_LANES].fill(T::kept());
        let (mut filters, mut top) = (sums.chunks_exact_mut(of.taps() * V::LANES), 0);
        for staged in staged.chunks_exact(tiling.staging.plane) {
            for sums in filters.by_ref().take(of.filters) {
                let gradient = &gradient[top..];
                top += of.axes[0].out * of.axes[1].out;
                tiling.for_tiles(
                    &block,
                    V::LANES,
                    #[inline(always)]
                    |tile| {
                        let (mut slopes, mut pixel, mut lanes) =
                            ([zero; TILE], tile.pixel, tile.lanes);
                        for at in 0..TILE {
                            if at < tile.vectors {
                                let mask = V::load_within(
                                    &edge[MOST_LANES - lanes.min(MOST_LANES)..][..MOST_LANES],
                                );
                                slopes[at] = V::load_within(&gradient[pixel..]).masked(mask);
                                (pixel, lanes) =
                                    (pixel + tile.steps[1], lanes.wrapping_sub(tile.steps[2]));
                            }
                        }
                        for &[offset, tap, count] in runs {
                            macro_rules! add {
                                ($taps:literal) => {
                                    // SAFETY: as in `Sums`, and `sums` has a vector for each tap.
                                    unsafe {
                                        let mut terms = [zero; $taps];
                                        let from = staged.as_ptr().add(tile.staged + offset);
                                        for_terms::<T, V, $taps>(
                                            from,
                                            tile.steps[0],
                                            #[inline(always)]
                                            |at, tap, inputs| {
                                                terms[tap] = inputs.mul_add(slopes[at], terms[tap]);
                                            },
                                        );
                                        for i in 0..$taps {
                                            let sum = sums
                                                .as_mut_ptr()
                                                .add((tap + i * tap_step) * V::LANES);
                                            (V::load(sum) + terms[i]).store(sum);
                                        }
                                    }
                                };
                            }
                            // Two tests are quicker than the jump table that a match would become.
                            if count > 2 {
                                if count > 3 { add!(4) } else { add!(3) }
                            } else if count > 1 {
                                add!(2)
                            } else {
                                add!(1)
                            }
                        }
                    },
                );
            }
        }
    }
}

/// Puts the sum of each vector at its index, and says if all are finite.
struct Totals<'a, T>(&'a mut [T]);

impl<T: Float> Kernel<T> for Totals<'_, T> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Vector<T>>(self) -> bool {
        (0..self.0.len() / V::LANES).fold(
            true,
            #[inline(always)]
            |all, index| {
                self.0[index] = V::load_within(&self.0[index * V::LANES..]).sum();
                all & (self.0[index].abs() < T::INFINITY)
            },
        )
    }
}
