//! Ops that are a few strided copies.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Layout, Order, Result};

use crate::{concat, narrow};

/// Moves the elements forward by one shift an axis. Those that fall off the end come first.
pub fn roll(
    context: Context<'_>,
    input: &View<'_>,
    shifts: &[i64],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let Some((&shift, others)) = shifts.split_last().filter(|_| input.length() > 0) else {
        return tandem_copy::copy(context, input, output);
    };
    let (axis, size) = (others.len(), input.shape()[others.len()]);
    let wrapped = shift.rem_euclid(size as i64) as usize;
    if wrapped == 0 {
        return roll(context, input, others, output);
    }
    let part = |start, length| input.with_layout(narrow(input.layout(), axis, start, length));
    let parts = [part(size - wrapped, wrapped)?, part(0, size - wrapped)?];
    if others.iter().all(|&shift| shift == 0) {
        return concat(context, &parts, axis, output);
    }
    for (part, start) in parts.iter().zip([0, wrapped]) {
        let place = narrow(output.layout(), axis, start, part.shape()[axis]);
        roll(context, part, others, &mut output.with_layout_mut(place)?)?;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    Lower,
    Upper,
}

/// Copies a triangle of each matrix, up to and including `diagonal`, and writes zeros elsewhere.
pub fn triangle(
    context: Context<'_>,
    input: &View<'_>,
    (kept, diagonal): (Triangle, i64),
    output: &mut ViewMut<'_>,
) -> Result<()> {
    const TASK_BYTES: usize = 256 << 10;
    tandem_copy::copy(context, input, output)?;
    let Layout { shape, offset, .. } = output.layout();
    let [.., rows, columns] = shape[..] else { unreachable!("the plan asks for a matrix") };
    let size = output.dtype().size();
    assert!(output.layout().is_dense(Order::C));
    let output = &*output;
    let width = columns.max(1);
    tandem_copy::pool::run_ranges(output.length() / width, TASK_BYTES / size / width, |range| {
        for (line, row) in range.clone().zip((range.start % rows..rows).chain((0..rows).cycle())) {
            let edge = diagonal.saturating_add(row as i64 + i64::from(kept == Triangle::Lower));
            let edge = edge.clamp(0, columns as i64) as usize;
            let zeros = if kept == Triangle::Lower { edge..columns } else { 0..edge };
            // SAFETY: the columns lie in one row of the dense output, which is this task's alone.
            unsafe {
                let first = output.base_mut().add((offset + line * columns + zeros.start) * size);
                first.write_bytes(0, zeros.len() * size);
            }
        }
    });
    Ok(())
}
