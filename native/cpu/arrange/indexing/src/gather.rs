//! Reads picked elements.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Layout, Result, ensure};
use tandem_copy::{FEW, Walk};

use crate::pairs::{Pairs, by_size};
use crate::{Combine, Subscript, TASK_LENGTH, scatter};

/// Copies the elements of `table` under `subscript` to an output of their shape and dtype.
pub fn gather(
    context: Context<'_>,
    table: &View<'_>,
    subscript: Subscript<'_>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    assert!(table.dtype() == output.dtype() && subscript.shape.iter().eq(output.shape()));
    if !is_worth_reordering(table.layout(), output.length()) {
        return gather_directly(context, table, subscript, output);
    }
    context.with_temporary(table.dtype(), table.shape(), |dense| {
        tandem_copy::copy(context, table, dense)?;
        gather_directly(context, dense, subscript, output)
    })
}

/// Each pick from a transposed table misses the cache, which costs more than a tiled copy of it.
fn is_worth_reordering(table: &Layout, picked: usize) -> bool {
    if picked < TASK_LENGTH {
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
    let read = by_size!(table.dtype().width(), read);
    subscript.resolve(context, table, output, &|selection, axes| {
        if axes.length() <= FEW {
            axes.coalesce();
            // SAFETY: the axes are the selection's, and the output is writable.
            return unsafe { selection.run_planes(read, axes) };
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
    })
}

/// # Safety
/// As [`Pairs::visit`], and the other view is writable.
unsafe fn read<T: Copy>(pairs: &Pairs<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe { pairs.visit::<T>(|picked, other| other.write(picked.read())) }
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
