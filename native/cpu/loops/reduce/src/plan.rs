//! Cuts a reduction into units of work, and runs a kernel over them.
//!
//! The results are cut into tiles, and the elements of each result into parts. A unit folds one
//! part of one tile into totals of its own, and the parts are then merged pairwise.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_base::view::{Context, StackBuffer};
use tandem_base::{DType, Layout, Order, Result};
use tandem_copy::pool::Shared;
use tandem_copy::{Axes, Axis};

use crate::fold::ROW_GROUP;
use crate::kernel::{Grouping, Kernel, Work};
use crate::tasks::{GRAIN, run_with_room};
use crate::totals::Totals;
use crate::{Block, Rows, Source};

/// An axis this short wastes vectors, so the loop runs along another even if that needs a gather.
const SHORT: usize = 12;
/// Elements in a block that must be gathered or cast: it stays in the L1 cache.
const LOADED: usize = 2048;
/// The longest row folded at once: long enough to stream, and to make few merges in sequence.
const ROW: usize = 1 << 14;
/// The fewest and the most columns in a tile, when the loop runs across rows in memory.
const TILE: (usize, usize) = (512, 4096);
/// The rows in a part then, which bounds the additions that a total makes in sequence.
const PART_ROWS: usize = 128;
/// Bounds the memory of the parts' totals.
const MOST_PARTS: usize = 1024;
/// A source of up to this many elements is cut nowhere by the limits above.
const UNCUT: usize = PART_ROWS;

/// In what order the elements of a result may be visited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    Any,
    /// Any, but each row from its lowest position up.
    Rising,
    /// One after another, in one part.
    InOrder,
}

pub(crate) struct Plan<'a> {
    source: &'a dyn Source,
    /// The kept axes in the source, but for the last.
    outer: &'a Axes<2>,
    /// The size and stride of the last kept axis, which is cut into tiles. In pairs, it takes in the
    /// axis before it, and the stride is from one pair to the next.
    kept: (usize, isize),
    /// The reduced axes in the source, and as positions among a result's elements.
    reduced: &'a Axes<2>,
    /// How many elements each result has.
    depth: usize,
    /// Whether the vector loop runs along the last reduced axis, and not the last kept one.
    along: bool,
    /// Whether it runs along both, for two results whose elements alternate in memory.
    in_pairs: bool,
    visit: Visit,
}

/// Splits `layout` into its kept axes, in the order of the totals, and its reduced `axes`. The
/// second operand of the kept ones is a C-ordered output.
#[inline(always)]
fn split(layout: &Layout, axes: &[usize], kept: &mut Axes<2>, reduced: &mut Axes<2>) {
    kept.offsets[0] = layout.offset as isize;
    let mut axes = axes.iter().peekable();
    for (axis, (size, stride)) in layout.axes().enumerate() {
        match axes.next_if_eq(&&axis) {
            Some(_) => reduced.push(size, [stride, 0]),
            None => kept.push(size, [stride, 0]),
        }
    }
    kept.make_dense(1);
    kept.sort();
    kept.coalesce();
}

/// Where each total belongs in a C-ordered output.
pub(crate) fn places(layout: &Layout, axes: &[usize]) -> Layout {
    let mut kept = Axes::new([0; 2]);
    split(layout, axes, &mut kept, &mut Axes::new([0; 2]));
    kept.layout(1)
}

/// The sizes of one pass.
struct Cuts<'a> {
    memory: Option<&'a [u8]>,
    tile: usize,
    part: usize,
    /// The most elements of one result in a block.
    depth: usize,
}

impl<'a> Plan<'a> {
    /// Folds `axes` of the source, read as `item`. They are distinct and ascending.
    pub fn fold(
        context: Context<'_>,
        source: &dyn Source,
        axes: &[usize],
        visit: Visit,
        (kernel, item): (&Kernel, DType),
        pivots: &[f64],
        totals: &mut Totals,
    ) -> Result<()> {
        let mut outer = Axes::new([0; 2]);
        let mut reduced = Axes::new([0; 2]);
        split(source.layout(), axes, &mut outer, &mut reduced);
        if visit == Visit::Rising {
            reduced.make_dense(1);
        }
        match visit {
            Visit::Any => reduced.sort(),
            _ => reduced.sort_by_width(|axis| axis.strides[0].unsigned_abs()),
        }
        reduced.coalesce();
        let (length, depth) = (outer.length(), reduced.length());
        totals.length = length;
        totals.in_order = outer.offsets[1] == 0 && outer.is_sorted_by_key(|axis| -axis.strides[1]);
        let (kept, (size, stride)) = (in_source(outer.pop()), in_source(reduced.innermost()));
        let in_pairs = (kept, stride) == ((2, 1), 2)
            && size >= SHORT
            && kernel.takes_pairs
            && memory_as(source, item).is_some();
        let along = if size.min(kept.0) < SHORT {
            size >= kept.0 && !in_pairs
        } else {
            stride.unsigned_abs() <= kept.1.unsigned_abs()
        };
        let kept = match in_pairs.then(|| in_source(outer.pop())) {
            Some((rows, stride)) => (2 * rows, stride),
            None => kept,
        };
        let plan =
            Plan { source, outer: &outer, kept, reduced: &reduced, depth, along, in_pairs, visit };
        if length * depth > UNCUT {
            return plan.run(context, kernel, item, pivots, totals);
        }
        let totals = totals.reserve(context, length.saturating_mul(kernel.total_size))?;
        (kernel.start)(totals);
        if length == 1 && depth > 0 {
            plan.run_into_one(kernel, item, pivots, totals);
        } else if length * depth > 0 {
            plan.run_uncut(kernel, item, pivots, totals);
        }
        Ok(())
    }

    /// Folds the same blocks as [`Self::run`] would, without working out where to cut.
    #[inline(always)]
    fn run_uncut(&self, kernel: &Kernel, item: DType, pivots: &[f64], totals: &mut [u8]) {
        let (memory, width) = (self.memory(item), self.kept.0);
        let depth = self.reduced.innermost().size;
        let mut buffer = StackBuffer::<u64, UNCUT>::new();
        let buffer = if memory.is_some() { &mut [] } else { buffer.filled(width * depth, 0) };
        let mut result = 0;
        self.outer.visit(0..self.outer.length(), |[offset, _]| {
            let totals = &mut totals[result * kernel.total_size..][..width * kernel.total_size];
            let pivots = pivots.get(result..result + width).unwrap_or(&[]);
            let mut element = 0;
            while element < self.depth {
                let [start, position] = self.reduced.offsets_at(element);
                let block = self.block(offset + start, width, depth);
                let rows = rows_of(self.source, block, memory, item, buffer);
                (kernel.fold)(self.work(rows, totals, pivots, position as usize));
                element += depth;
            }
            result += width;
        });
    }

    /// As [`Self::run_uncut`] for a single result, whose blocks are rows and so can go together.
    #[inline(always)]
    fn run_into_one(&self, kernel: &Kernel, item: DType, pivots: &[f64], totals: &mut [u8]) {
        let memory = self.memory(item);
        let mut buffer = StackBuffer::<u64, UNCUT>::new();
        let buffer = if memory.is_some() { &mut [] } else { buffer.filled(self.depth, 0) };
        self.reduced.visit_planes(|[start, position], down, across| {
            let ((rows, row_stride), (columns, column_stride)) =
                (in_source(*down), in_source(*across));
            let offset = self.outer.offsets[0] + start;
            let block = Block { offset, rows, row_stride, columns, column_stride };
            let rows = rows_of(self.source, block, memory, item, buffer);
            let grouping = Grouping::All { row_step: down.strides[1] as usize };
            let (position, step) = (position as usize, across.strides[1] as usize);
            (kernel.fold)(Work { rows, grouping, totals, pivots, position, step });
        });
    }

    /// For the rows of a [`Self::block`] whose first elements are at `position`.
    #[inline(always)]
    fn work<'w>(
        &self,
        rows: Rows<'w>,
        totals: &'w mut [u8],
        pivots: &'w [f64],
        position: usize,
    ) -> Work<'w> {
        let grouping = match self.along {
            true => Grouping::Rows,
            false if self.in_pairs => Grouping::Pairs,
            false => Grouping::Columns,
        };
        let step = self.reduced.innermost().strides[1] as usize;
        Work { rows, grouping, totals, pivots, position, step }
    }

    /// Folds a source that is not empty.
    #[inline(never)]
    fn run(
        &self,
        context: Context<'_>,
        kernel: &Kernel,
        item: DType,
        pivots: &[f64],
        totals: &mut Totals,
    ) -> Result<()> {
        let (results, size) = (self.outer.length() * self.kept.0, kernel.total_size);
        let cuts = self.cuts(item);
        let parts = self.depth.div_ceil(cuts.part);
        let totals = totals.reserve(context, (results * parts).saturating_mul(size))?;
        let tiles = self.kept.0.div_ceil(cuts.tile);
        let units = self.outer.length() * parts * tiles;
        let work = if cuts.memory.is_some() { GRAIN } else { GRAIN / 2 };
        let grain = (work / (cuts.tile * cuts.part.min(self.depth))).max(1);
        let room = if cuts.memory.is_some() { 0 } else { LOADED };
        let (shared, settled) = (Shared::new(totals), AtomicBool::new(false));
        run_with_room(context, units.div_ceil(grain), room, &|buffer, task| {
            for unit in task * grain..units.min((task + 1) * grain) {
                let (outer, part, tile) =
                    (unit / tiles / parts, unit / tiles % parts, unit % tiles);
                let first = tile * cuts.tile;
                let (result, width) =
                    (outer * self.kept.0 + first, cuts.tile.min(self.kept.0 - first));
                // SAFETY: each unit has another part or other results.
                let totals = unsafe { shared.part((part * results + result) * size, width * size) };
                (kernel.start)(totals);
                let steps = (first >> usize::from(self.in_pairs)) as isize;
                let offset = self.outer.offsets_at(outer)[0] + steps * self.kept.1;
                let pivots = pivots.get(result..result + width).unwrap_or(&[]);
                let elements = part * cuts.part..self.depth.min((part + 1) * cuts.part);
                self.blocks(elements, cuts.depth, offset, width, &mut |block, position| {
                    if settled.load(Relaxed) {
                        return false;
                    }
                    let rows = rows_of(self.source, block, cuts.memory, item, buffer);
                    (kernel.fold)(self.work(rows, totals, pivots, position));
                    if results == 1 && (kernel.is_settled)(totals) {
                        settled.store(true, Relaxed);
                    }
                    true
                });
            }
        })?;
        merge_pairwise(kernel, totals, parts);
        Ok(())
    }

    /// The source's memory, if the vector loop can read it where it is.
    #[inline(always)]
    fn memory(&self, item: DType) -> Option<&'a [u8]> {
        let (columns, step) =
            if self.along { in_source(self.reduced.innermost()) } else { self.kept };
        memory_as(self.source, item).filter(|_| step == 1 || columns == 1 || self.in_pairs)
    }

    /// `depth` elements of each of `width` results.
    #[inline(always)]
    fn block(&self, offset: isize, width: usize, depth: usize) -> Block {
        if self.in_pairs {
            let (rows, row_stride) = (width / 2, self.kept.1);
            return Block { offset, rows, row_stride, columns: 2 * depth, column_stride: 1 };
        }
        let (results, depths) =
            ((width, self.kept.1), (depth, self.reduced.innermost().strides[0]));
        let ((rows, row_stride), (columns, column_stride)) =
            if self.along { (results, depths) } else { (depths, results) };
        Block { offset, rows, row_stride, columns, column_stride }
    }

    fn cuts(&self, item: DType) -> Cuts<'a> {
        let (size, stride) = in_source(self.reduced.innermost());
        let (memory, kept) = (self.memory(item), self.kept.0);
        let (tile, depth, part) = if self.along {
            // Interleaved results share their cache lines, so they share a unit.
            let least = if self.kept.1.unsigned_abs() < stride.unsigned_abs() {
                kept.min(SHORT)
            } else {
                1
            };
            let depth = size.min(if memory.is_some() { ROW } else { LOADED / least });
            let tile = if memory.is_some() { GRAIN / self.depth } else { LOADED / depth };
            (tile.max(least), depth, GRAIN / least)
        } else if self.in_pairs {
            (2 * (GRAIN / 2 / self.depth).max(1), size.min(ROW), GRAIN / 2)
        } else if memory.is_some() {
            // A column's total does not depend on its tile, so the tiles may follow the threads.
            let parts = self.outer.length() * self.depth.div_ceil(PART_ROWS);
            let tiles = (4 * tandem_copy::pool::threads()).div_ceil(parts);
            ((kept / tiles).clamp(TILE.0, TILE.1).next_multiple_of(64), PART_ROWS, PART_ROWS)
        } else {
            let tile = kept.min(LOADED / if size < SHORT { size } else { ROW_GROUP });
            (tile, (LOADED / tile).min(PART_ROWS), PART_ROWS)
        };
        let parts = if self.visit == Visit::InOrder { 1 } else { MOST_PARTS };
        Cuts { memory, tile: tile.min(kept), part: part.max(self.depth.div_ceil(parts)), depth }
    }

    /// Calls `work(block, position)` for some `elements` of `width` results, while it says to.
    fn blocks(
        &self,
        mut elements: Range<usize>,
        most: usize,
        offset: isize,
        width: usize,
        work: &mut dyn FnMut(Block, usize) -> bool,
    ) {
        let size = self.reduced.innermost().size;
        while !elements.is_empty() {
            let depth = most.min(elements.len()).min(size - elements.start % size);
            tandem_copy::pool::cancel::progress(8 * width * depth);
            let [start, position] = self.reduced.offsets_at(elements.start);
            if !work(self.block(offset + start, width, depth), position as usize) {
                return;
            }
            elements.start += depth;
        }
    }
}

/// Folds a short contiguous source into one total, as a plan would, but without the cost of one.
/// It says whether the source suited.
#[inline(always)]
pub(crate) fn fold_short(
    context: Context<'_>,
    source: &dyn Source,
    visit: Visit,
    (kernel, item): (&Kernel, DType),
    pivots: &[f64],
    totals: &mut Totals,
) -> Result<bool> {
    let (layout, memory) = (source.layout(), memory_as(source, item));
    let (columns, longest) = (layout.length(), if memory.is_some() { ROW } else { UNCUT });
    let is_row = || layout.is_dense(Order::C) || (visit == Visit::Any && layout.is_dense(Order::F));
    if !(1..=longest).contains(&columns) || !is_row() {
        return Ok(false);
    }
    let block =
        Block { offset: layout.offset as isize, rows: 1, row_stride: 0, columns, column_stride: 1 };
    let mut buffer = StackBuffer::<u64, UNCUT>::new();
    let buffer = if memory.is_some() { &mut [] } else { buffer.filled(columns, 0) };
    let rows = rows_of(source, block, memory, item, buffer);
    (totals.length, totals.in_order) = (1, true);
    let totals = totals.reserve(context, kernel.total_size)?;
    (kernel.start)(totals);
    (kernel.fold)(Work { rows, grouping: Grouping::Rows, totals, pivots, position: 0, step: 1 });
    Ok(true)
}

/// A block where it lies in `memory` or, without that, in `buffer`.
#[inline(always)]
fn rows_of<'a>(
    source: &dyn Source,
    block: Block,
    memory: Option<&'a [u8]>,
    item: DType,
    buffer: &'a mut [u64],
) -> Rows<'a> {
    if let Some(memory) = memory {
        return Rows::within(memory, block);
    }
    source.load(block, item, buffer);
    Rows::loaded(buffer, block)
}

/// The source's memory, if reading its elements as `item` changes no bit.
#[inline]
fn memory_as(source: &dyn Source, item: DType) -> Option<&[u8]> {
    let dtype = source.dtype();
    let integers = dtype.is_integer() && item.is_integer() && dtype.size() == item.size();
    source.memory().filter(|_| dtype == item || integers)
}

/// The size of an axis, and its stride in the source.
#[inline(always)]
fn in_source(axis: Axis<2>) -> (usize, isize) {
    (axis.size, axis.strides[0])
}

/// Merges the parts of each total into the first.
fn merge_pairwise(kernel: &Kernel, totals: &mut [u8], parts: usize) {
    let (size, pitch) = (kernel.total_size, totals.len() / parts);
    let (shared, results) = (Shared::new(totals), if parts > 1 { pitch / size } else { 0 });
    tandem_copy::pool::run_ranges(results, (GRAIN / 4 / parts).next_multiple_of(64), |results| {
        // SAFETY: each task has other results, and the two sides of a merge are other parts.
        let part = |part: usize| unsafe {
            shared.part(part * pitch + results.start * size, results.len() * size)
        };
        let mut parts = parts;
        while parts > 1 {
            let kept = parts.div_ceil(2);
            (kept..parts).for_each(|later| (kernel.merge)(part(later - kept), part(later)));
            parts = kept;
        }
    });
}
