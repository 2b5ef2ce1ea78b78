//! Copies the input to the middle of the output, and grows it one axis at a time.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Layout, Result};

use crate::{fill, narrow};

/// What goes around the elements.
#[derive(Clone, Copy)]
pub enum Border<'a> {
    /// The one element of a rank-0 view.
    Constant(&'a View<'a>),
    Edge,
    /// A mirror image that leaves the edge out.
    Reflect,
    /// A mirror image that repeats the edge.
    Symmetric,
    Wrap,
}

/// Puts `before[axis]` positions in front of the input's on each axis, and the rest behind.
///
/// Only a constant border can grow an empty axis.
pub fn pad(
    context: Context<'_>,
    input: &View<'_>,
    before: &[usize],
    border: Border<'_>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    if output.length() == 0 {
        return Ok(());
    }
    let whole = output.layout().clone();
    if let Border::Constant(value) = border
        && output.length() <= tandem_copy::FEW
    {
        // Writing the middle twice takes less time than finding each side.
        fill(context, value, output)?;
        let mut middle = Layout { shape: input.shape().into(), ..whole };
        for (&stride, &skipped) in middle.strides.iter().zip(before) {
            middle.offset =
                middle.offset.wrapping_add_signed(stride.wrapping_mul(skipped as isize));
        }
        return tandem_copy::copy(context, input, &mut output.with_layout_mut(middle)?);
    }
    let filled_from = |first: usize| {
        (first..whole.rank()).fold(whole.clone(), |part, axis| {
            narrow(&part, axis, before[axis], input.shape()[axis])
        })
    };
    tandem_copy::copy(context, input, &mut output.with_layout_mut(filled_from(0))?)?;
    for (axis, &size) in input.shape().iter().enumerate() {
        let slab = filled_from(axis + 1);
        let after = whole.shape[axis] - before[axis] - size;
        for (slab, start) in [(reversed(slab.clone(), axis), after), (slab, before[axis])] {
            let side = narrow(&slab, axis, start, whole.shape[axis] - start);
            extend(context, &side, axis, size, border, output)?;
        }
    }
    Ok(())
}

/// Fills `side` along `axis`, where the input's `size` positions come first.
fn extend(
    context: Context<'_>,
    side: &Layout,
    axis: usize,
    size: usize,
    border: Border<'_>,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let part = |start, length| narrow(side, axis, start, length);
    let mut filled = size;
    while filled < side.shape[axis] {
        let left = side.shape[axis] - filled;
        let period = match border {
            Border::Constant(value) => {
                let mut rest = output.with_layout_mut(part(filled, left))?;
                return fill(context, value, &mut rest);
            }
            Border::Reflect if size > 1 => 2 * size - 2,
            Border::Edge | Border::Reflect => {
                return copy_within(context, part(size - 1, 1), part(filled, left), output);
            }
            Border::Symmetric => 2 * size,
            Border::Wrap => size,
        };
        // A mirror image completes the first period. After that, whole periods double each time.
        let (source, length) = if filled < period {
            let length = left.min(period - size);
            let end = size - usize::from(matches!(border, Border::Reflect));
            (reversed(part(end - length, length), axis), length)
        } else {
            let back = filled / period * period;
            (part(filled - back, left.min(back)), left.min(back))
        };
        copy_within(context, source, part(filled, length), output)?;
        filled += length;
    }
    Ok(())
}

fn reversed(layout: Layout, axis: usize) -> Layout {
    let size = layout.shape[axis];
    let mut reversed = narrow(&layout, axis, size - 1, size);
    reversed.strides[axis] = reversed.strides[axis].wrapping_neg();
    reversed
}

/// The two layouts share no element.
fn copy_within(
    context: Context<'_>,
    from: Layout,
    to: Layout,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let source = output.with_layout(from)?;
    tandem_copy::copy(context, &source, &mut output.with_layout_mut(to)?)
}
