//! Joins tensors, in one job for the pool where one for each part would waste it.

use std::ptr::NonNull;
use std::sync::OnceLock;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Layout, Result};
use tandem_copy::pool::{capped, run_ranges};
use tandem_copy::{Streams, copy_to_part};

use crate::narrow;

/// The bytes that a task writes.
const TASK_BYTES: usize = 128 << 10;
/// A band has this much of an average part, to pay for finding it.
const PIECE_BYTES: usize = 16 << 10;

/// Lays `parts` side by side along `axis`, cast to the output's dtype.
pub fn concat(
    _: Context<'_>,
    parts: &[View<'_>],
    axis: usize,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let bytes = output.length() * output.dtype().size();
    if bytes <= TASK_BYTES {
        return in_turn(parts, axis, 0, output);
    }
    let outer = outermost(output.layout());
    let is_alike = |part: &View<'_>| outermost(part.layout()) == outer;
    match outer {
        // Whole lines are then written while they are in the cache. A larger output goes past it.
        Some(outer)
            if outer != axis && !Streams::pay_for(bytes / 2) && parts.iter().all(is_alike) =>
        {
            in_bands(parts, [axis, outer], output)
        }
        _ if outer == Some(axis) && parts.len() > 1 => in_groups(parts, axis, output),
        _ => in_turn(parts, axis, 0, output),
    }
}

fn outermost(layout: &Layout) -> Option<usize> {
    let long = (0..layout.rank()).filter(|&axis| layout.shape[axis] > 1);
    long.max_by_key(|&axis| layout.strides[axis].unsigned_abs())
}

/// The first part goes to the position `start`.
#[inline]
fn in_turn(
    parts: &[View<'_>],
    axis: usize,
    mut start: usize,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    for part in parts {
        copy_to_part(part, output, axis, start)?;
        start += part.shape()[axis];
    }
    Ok(())
}

/// Each task takes some positions of the `outer` axis, from every part.
fn in_bands(parts: &[View<'_>], [axis, outer]: [usize; 2], output: &mut ViewMut<'_>) -> Result<()> {
    let (size, layout) = (output.shape()[outer], output.layout());
    let bytes = output.length() / size * output.dtype().size();
    let grain = TASK_BYTES.max(parts.len() * PIECE_BYTES).div_ceil(bytes);
    if bytes > TASK_BYTES || grain >= size {
        return in_turn(parts, axis, 0, output);
    }
    let failure = OnceLock::new();
    run_ranges(size, grain, |band| {
        let of = |layout| narrow(layout, outer, band.start, band.len());
        let copy = || {
            // SAFETY: no other task has this band.
            let (mut target, mut start) = (unsafe { share(output, of(layout)) }?, 0);
            parts.iter().try_for_each(|part| {
                copy_to_part(&part.with_layout(of(part.layout()))?, &mut target, axis, start)?;
                start += part.shape()[axis];
                Ok(())
            })
        };
        _ = capped(1, copy).map_err(|error| failure.set(error));
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Each task takes some neighbouring parts. One that is enough for a job has its own.
fn in_groups(parts: &[View<'_>], axis: usize, output: &mut ViewMut<'_>) -> Result<()> {
    let each = output.length() / output.shape()[axis] * output.dtype().size();
    // The parts of each group, and the positions that it starts and ends at.
    let (mut groups, mut start) = (Vec::<([usize; 2], [usize; 2])>::new(), 0);
    for (i, part) in parts.iter().enumerate() {
        let end = start + part.shape()[axis];
        match groups.last_mut() {
            _ if (end - start) * each > 2 * TASK_BYTES => copy_to_part(part, output, axis, start)?,
            Some(([_, next], [first, last]))
                if *next == i && (end - *first) * each <= TASK_BYTES =>
            {
                (*next, *last) = (i + 1, end);
            }
            _ => groups.push(([i, i + 1], [start, end])),
        }
        start = end;
    }
    let failure = OnceLock::new();
    run_ranges(groups.len(), 1, |group| {
        let ([first, next], [start, end]) = groups[group.start];
        // SAFETY: no other group has these positions.
        let target = unsafe { share(output, narrow(output.layout(), axis, start, end - start)) };
        let copied =
            target.and_then(|mut target| in_turn(&parts[first..next], axis, 0, &mut target));
        _ = copied.map_err(|error| failure.set(error));
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// # Safety
/// `layout` has elements of `output`, and nothing else uses them while the view lasts.
unsafe fn share<'a>(output: &'a ViewMut<'_>, layout: Layout) -> Result<ViewMut<'a>> {
    let base = NonNull::new(output.base_mut()).expect("a view has an address");
    // SAFETY: the memory is the output's, and the caller has these elements alone.
    unsafe { ViewMut::new(base, output.capacity(), output.dtype(), layout) }
}
