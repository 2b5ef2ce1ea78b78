//! Ops that are a few strided copies.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Layout, Order, Result};

use crate::narrow;

/// Lays `parts` side by side along `axis`, cast to the output's dtype.
pub fn concat(
    _: Context<'_>,
    parts: &[View<'_>],
    axis: usize,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let mut start = 0;
    for part in parts {
        tandem_copy::copy_to_part(part, output, axis, start)?;
        start += part.shape()[axis];
    }
    Ok(())
}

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
    for (from, to, length) in [(size - wrapped, 0, wrapped), (0, wrapped, size - wrapped)] {
        if length > 0 {
            let source = input.with_layout(narrow(input.layout(), axis, from, length))?;
            if others.iter().all(|&shift| shift == 0) {
                tandem_copy::copy_to_part(&source, output, axis, to)?;
            } else {
                let place = narrow(output.layout(), axis, to, length);
                roll(context, &source, others, &mut output.with_layout_mut(place)?)?;
            }
        }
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
