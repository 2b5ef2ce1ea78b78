//! Reads picked elements.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Layout, Result, ensure};
use tandem_copy::{Axes, FEW, Panel, Walk, transfer};

use crate::pairs::{PairLoop, Pairs, Part, by_size};
use crate::selection::{OTHER, POSITIONS, Selection, TABLE};
use crate::{Combine, Subscript, TASK_LENGTH, scatter};

/// A tile of a transposed table. It stays in the L2 cache, and each side spans several cache lines.
const TILE_BYTES: usize = 64 << 10;
/// The fewest adjacent elements that are worth picking together and then transposing.
const SHORTEST_RUN: usize = 16;

/// Copies the elements of `table` under `subscript` to an output of their shape and dtype. After a
/// bad position, a part of the output may be written.
pub fn gather(
    context: Context<'_>,
    table: &View<'_>,
    subscript: Subscript<'_>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    assert!(table.dtype() == output.dtype() && subscript.shape.iter().eq(output.shape()));
    if !is_worth_reordering(table.layout(), subscript, output.length()) {
        return gather_directly(context, table, subscript, output);
    }
    context.with_temporary(table.dtype(), table.shape(), |dense| {
        tandem_copy::copy(context, table, dense)?;
        gather_directly(context, dense, subscript, output)
    })
}

/// Each pick from a transposed table misses the cache, which costs more than a tiled copy of it.
fn is_worth_reordering(table: &Layout, subscript: Subscript<'_>, picked: usize) -> bool {
    let picks_runs = |(axis, (size, stride))| {
        let is_picked = (subscript.axis..subscript.axis + subscript.indices.len()).contains(&axis);
        size >= SHORTEST_RUN && stride == 1 && !is_picked && !subscript.along_axis
    };
    if picked < TASK_LENGTH || table.axes().enumerate().any(picks_runs) {
        return false;
    }
    let mut steps = table.axes().filter(|&(size, _)| size > 1).map(|(_, stride)| stride.abs());
    let last = steps.next_back().unwrap_or(0);
    picked >= table.length() / 2 && steps.any(|step| (1..last).contains(&step))
}

fn gather_directly(
    context: Context<'_>,
    table: &View<'_>,
    subscript: Subscript<'_>,
    output: &ViewMut<'_>,
) -> Result<()> {
    let read = (by_size!(table.dtype().width(), read), Part::WHOLE);
    let work = |selection: &Selection<'_>, axes: &mut Axes<3>| {
        if axes.length() <= FEW {
            axes.coalesce();
            // SAFETY: the axes are the selection's, and the output is writable.
            return unsafe { selection.run_planes(read, axes) };
        }
        let is_run = |axis: &tandem_copy::Axis<3>| {
            axis.size >= SHORTEST_RUN && axis.strides[TABLE] == 1 && axis.strides[POSITIONS] == 0
        };
        if let Some(run) = axes
            .iter()
            .position(is_run)
            .filter(|run| run + 1 < axes.len() && axes.length() >= TASK_LENGTH)
        {
            // SAFETY: the axes are the selection's, and the output is writable.
            return unsafe { gather_across(selection, axes, run, read) };
        }
        let layouts = (0..selection.views.len()).map(|i| axes.layout(i)).collect();
        let walk = Walk::new(layouts, TASK_LENGTH, TASK_LENGTH / 8);
        tandem_copy::pool::run_ranges(walk.blocks(), TASK_LENGTH / walk.block_length(), |blocks| {
            walk.visit(blocks, |block| {
                let panel = |i: usize| block.panel(i, selection.views[i]);
                // SAFETY: the panels are one block of the selection, whose output is writable.
                unsafe { selection.run(read, [block.rows, block.columns], panel) }
            });
        });
    };
    // The loop checks each position anyway, so a pass over them only serves to name a bad one.
    let is_long = subscript.can_go_unchecked(table) && subscript.indices[0].length() >= TASK_LENGTH;
    if is_long && subscript.resolve_unchecked(table, output, &work).is_ok() {
        return Ok(());
    }
    subscript.resolve(context, table, output, &work)
}

/// Picks runs of the table that lie along the axis `run` into tiles, and transposes those.
///
/// # Safety
/// The axes are the selection's, whose other view is writable.
unsafe fn gather_across(
    selection: &Selection<'_>,
    axes: &Axes<3>,
    run: usize,
    read: (PairLoop, Part),
) {
    // The picked axis has no stride in the table, so this one tells the walk which axes cross.
    let mut guide = Layout { offset: 0, ..axes.layout(OTHER) };
    guide.strides.fill(0);
    (guide.strides[run], guide.strides[axes.len() - 1]) = (1, 2);
    let layouts = [axes.layout(OTHER), guide, axes.layout(TABLE), axes.layout(POSITIONS)];
    let dtype = selection.views[OTHER].dtype();
    let walk = Walk::new(layouts.into(), TILE_BYTES / dtype.size(), TILE_BYTES / dtype.size());
    tandem_copy::pool::run_ranges(
        walk.blocks(),
        2 * TILE_BYTES / dtype.size() / walk.block_length(),
        |blocks| {
            let mut tile = Vec::<u64>::new();
            walk.visit(blocks, |block| {
                // Runs a power of two apart would share a cache set.
                let pitch = block.rows + usize::from(block.rows >= 64) * 32 / dtype.size();
                tile.reserve((block.columns * pitch * dtype.size()).div_ceil(size_of::<u64>()));
                let runs = Panel::dense(tile.as_mut_ptr().cast(), dtype, pitch);
                let panel = |i: usize| match i {
                    OTHER => runs,
                    _ => block.panel(1 + i, selection.views[i]).transposed(),
                };
                // SAFETY: the tile holds the block, whose place in the output is no other block's.
                unsafe {
                    selection.run(read, [block.columns, block.rows], panel);
                    transfer(
                        runs.transposed(),
                        block.panel(OTHER, selection.views[OTHER]),
                        block.rows,
                        block.columns,
                    );
                }
            });
        },
    );
}

/// # Safety
/// As [`Pairs::visit`], and the other view is writable.
unsafe fn read<T: Copy>(pairs: &Pairs<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe { pairs.copy::<T>(|picked, other| (picked, other)) }
}

/// Repeats each position on `axis` as often as the vector `counts` says.
pub fn repeat(
    context: Context<'_>,
    table: &View<'_>,
    counts: &View<'_>,
    axis: usize,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    /// Short runs are written at this one length, which needs no branch on the count.
    const RUN: usize = 8;
    let shape = output.layout().shape.clone();
    let total = shape[axis];
    context.with_scratch::<i64, _>(counts.length().saturating_add(total + RUN), |scratch| {
        let (times, positions) = scratch.split_at_mut(counts.length());
        tandem_copy::load_all(counts, times)?;
        ensure!(times.iter().all(|&count| count >= 0), Argument, "a count is negative");
        let sum: i128 = times.iter().map(|&count| i128::from(count)).sum();
        ensure!(sum == total as i128, Argument, "the counts add up to {sum}, not {total}");
        let mut filled = 0;
        for (&count, position) in times.iter().zip(0..) {
            positions[filled..][..RUN].fill(position);
            if count as usize > RUN {
                positions[filled..][..count as usize].fill(position);
            }
            filled += count as usize;
        }
        let indices = &[View::of(positions, Layout::vector(0, total))?];
        let subscript =
            Subscript { axis, indices, shape: &shape, along_axis: false, from_end: false };
        gather(context, table, subscript, output)
    })
}

/// Writes zeros, and a 1 at each of the `classes` along the output's last axis.
pub fn one_hot(context: Context<'_>, classes: &View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
    let mut column = classes.layout().clone();
    column.shape.push(1);
    column.strides.push(0);
    let indices = &[classes.with_layout(column)?];
    let (axis, shape) = (classes.layout().rank(), indices[0].shape());
    let subscript = Subscript { axis, indices, shape, along_axis: true, from_end: false };
    let one = View::of(&[1u8], Layout::default())?;
    // Nothing may be written if a class is out of range.
    subscript.resolve(context, output, &one, &|_, _| {})?;
    tandem_shaping::fill(context, &View::of(&[0u8], Layout::default())?, output)?;
    scatter(context, &one, subscript, Combine::Replace, output)
}
