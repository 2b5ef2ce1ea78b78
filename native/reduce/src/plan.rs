//! Cuts a reduction into units of work, and runs a kernel over them.
//!
//! The results are cut into tiles, and the elements of each result into parts. A unit folds one
//! part of one tile into totals of its own, and the parts are then merged pairwise.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::cast_slice_mut;
use tandem_base::{DType, Layout, Order, Result, Shape};
use tandem_copy::{coalesce, sort_axes};
use tandem_view::{Context, Scratch};

use crate::fold::ROW_GROUP;
use crate::kernel::{Kernel, Work};
use crate::tasks::{GRAIN, Shared, run_with_room};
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
    outer: Layout,
    /// The size and stride of the last kept axis, which is cut into tiles.
    kept: (usize, isize),
    /// The reduced axes in the source, and as positions among a result's elements.
    reduced: [Layout; 2],
    /// Where each total belongs in a C-ordered output.
    pub places: Layout,
    /// Whether the vector loop runs along the last reduced axis, and not the last kept one.
    along: bool,
    visit: Visit,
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
    /// `axes` are distinct and ascending.
    pub fn new(source: &'a dyn Source, axes: &[usize], visit: Visit) -> Self {
        let layout = source.layout();
        let with_positions = |layout: Layout| {
            let positions = Layout::dense(&layout.shape, Order::C);
            [layout, positions]
        };
        let mut kept =
            with_positions(layout.select((0..layout.rank()).filter(|a| !axes.contains(a))));
        let mut reduced = with_positions(layout.select(axes.iter().copied()));
        reduced[0].offset = 0;
        if layout.length() > 0 {
            sort_axes(&mut kept);
            match visit {
                Visit::Any => sort_axes(&mut reduced[..1]),
                Visit::Rising | Visit::InOrder => {
                    let mut order: Shape = (0..axes.len()).collect();
                    order.sort_by_key(|&axis| Reverse(reduced[0].strides[axis].unsigned_abs()));
                    reduced = reduced.map(|layout| layout.select(order.iter().copied()));
                }
            }
            if visit != Visit::Rising {
                reduced[1] = Layout::dense(&reduced[0].shape, Order::C);
            }
            coalesce(&mut kept[..]);
            coalesce(&mut reduced);
        }
        let [mut outer, places] = kept;
        let kept = outer.shape.pop().zip(outer.strides.pop()).unwrap_or((1, 0));
        let (size, stride) = last_axis(&reduced[0]);
        let along = if size.min(kept.0) < SHORT {
            size >= kept.0
        } else {
            stride.unsigned_abs() <= kept.1.unsigned_abs()
        };
        Self { source, outer, kept, reduced, places, along, visit }
    }

    /// How many elements each result has.
    pub fn depth(&self) -> usize {
        self.reduced[0].length()
    }

    /// Folds the source, read as `item`. The totals come first in the result, as [`Self::places`].
    pub fn run(
        &self,
        context: Context<'_>,
        kernel: &Kernel,
        item: DType,
        pivots: &[f64],
    ) -> Result<Scratch<u64>> {
        let (results, size) = (self.places.length(), kernel.total_size);
        let cuts = self.cuts(item);
        let parts = self.depth().div_ceil(cuts.part).max(1);
        let mut memory = context.scratch((results * parts).saturating_mul(size).div_ceil(8))?;
        let totals = &mut cast_slice_mut::<u64, u8>(&mut memory)[..results * parts * size];
        if results == 0 || self.depth() == 0 {
            (kernel.start)(totals);
            return Ok(memory);
        }
        let tiles = self.kept.0.div_ceil(cuts.tile);
        let units = self.outer.length() * parts * tiles;
        let grain = GRAIN.div_ceil(cuts.tile * cuts.part.min(self.depth()));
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
                let offset = offset_at(&self.outer, outer) + first as isize * self.kept.1;
                let pivots = pivots.get(result..result + width).unwrap_or(&[]);
                let elements = part * cuts.part..self.depth().min((part + 1) * cuts.part);
                self.blocks(elements, cuts.depth, offset, width, &mut |block, position| {
                    if settled.load(Relaxed) {
                        return false;
                    }
                    let rows = cuts.memory.map(|memory| Rows::within(memory, block));
                    let rows = rows.unwrap_or_else(|| {
                        self.source.load(block, item, buffer);
                        Rows::loaded(buffer, block)
                    });
                    let step = last_axis(&self.reduced[1]).1 as usize;
                    (kernel.fold)(Work { rows, along: self.along, totals, pivots, position, step });
                    if results == 1 && (kernel.is_settled)(totals) {
                        settled.store(true, Relaxed);
                    }
                    true
                });
            }
        })?;
        merge_pairwise(kernel, totals, parts);
        Ok(memory)
    }

    fn cuts(&self, item: DType) -> Cuts<'a> {
        let (size, stride) = last_axis(&self.reduced[0]);
        let (columns, step) = if self.along { (size, stride) } else { self.kept };
        let memory = memory_as(self.source, item).filter(|_| step == 1 || columns == 1);
        let (kept, size) = (self.kept.0.max(1), size.max(1));
        let (tile, depth, part) = if self.along {
            // Interleaved results share their cache lines, so they share a unit.
            let least = if self.kept.1.unsigned_abs() < stride.unsigned_abs() {
                kept.min(SHORT)
            } else {
                1
            };
            let depth = size.min(if memory.is_some() { ROW } else { LOADED / least });
            let tile = if memory.is_some() { GRAIN / self.depth().max(1) } else { LOADED / depth };
            (tile.max(least), depth, GRAIN / least)
        } else if memory.is_some() {
            // A column's total does not depend on its tile, so the tiles may follow the threads.
            let parts = self.outer.length().max(1) * self.depth().div_ceil(PART_ROWS).max(1);
            let tiles = (4 * tandem_pool::threads()).div_ceil(parts);
            ((kept / tiles).clamp(TILE.0, TILE.1).next_multiple_of(64), PART_ROWS, PART_ROWS)
        } else {
            let tile = kept.min(LOADED / if size < SHORT { size } else { ROW_GROUP });
            (tile, (LOADED / tile).min(PART_ROWS), PART_ROWS)
        };
        let parts = if self.visit == Visit::InOrder { 1 } else { MOST_PARTS };
        Cuts { memory, tile: tile.min(kept), part: part.max(self.depth().div_ceil(parts)), depth }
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
        let (size, stride) = last_axis(&self.reduced[0]);
        while !elements.is_empty() {
            let depth = most.min(elements.len()).min(size - elements.start % size);
            let [start, position] = self.reduced.each_ref().map(|l| offset_at(l, elements.start));
            let (results, depths) = ((width, self.kept.1), (depth, stride));
            let ((rows, row_stride), (columns, column_stride)) =
                if self.along { (results, depths) } else { (depths, results) };
            let block = Block { offset: offset + start, rows, row_stride, columns, column_stride };
            if !work(block, position as usize) {
                return;
            }
            elements.start += depth;
        }
    }
}

/// Folds a short contiguous source into one total, as a plan would, but without the cost of one.
pub(crate) fn fold_short(
    context: Context<'_>,
    source: &dyn Source,
    kernel: &Kernel,
    item: DType,
    pivots: &[f64],
) -> Result<Option<Scratch<u64>>> {
    let (layout, columns) = (source.layout(), source.layout().length());
    let is_short = (1..=ROW).contains(&columns) && layout.is_dense(Order::C);
    let Some(stored) = memory_as(source, item).filter(|_| is_short) else { return Ok(None) };
    let block =
        Block { offset: layout.offset as isize, rows: 1, row_stride: 0, columns, column_stride: 1 };
    let mut memory = context.scratch(kernel.total_size.div_ceil(8))?;
    let (rows, totals) =
        (Rows::within(stored, block), &mut cast_slice_mut(&mut memory)[..kernel.total_size]);
    (kernel.start)(totals);
    (kernel.fold)(Work { rows, along: true, totals, pivots, position: 0, step: 1 });
    Ok(Some(memory))
}

/// The source's memory, if reading its elements as `item` changes no bit.
fn memory_as(source: &dyn Source, item: DType) -> Option<&[u8]> {
    let dtype = source.dtype();
    let integers = dtype.is_integer() && item.is_integer() && dtype.size() == item.size();
    source.memory().filter(|_| dtype == item || integers)
}

fn last_axis(layout: &Layout) -> (usize, isize) {
    layout.axes().next_back().unwrap_or((1, 0))
}

/// The offset of the element at a C-order position.
fn offset_at(layout: &Layout, mut position: usize) -> isize {
    let mut offset = layout.offset as isize;
    for (size, stride) in layout.axes().rev() {
        offset += (position % size) as isize * stride;
        position /= size;
    }
    offset
}

fn merge_pairwise(kernel: &Kernel, totals: &mut [u8], mut parts: usize) {
    let size = totals.len() / parts;
    while parts > 1 {
        let (first, later) = totals[..parts * size].split_at_mut(parts.div_ceil(2) * size);
        (kernel.merge)(first, later);
        parts = parts.div_ceil(2);
    }
}
