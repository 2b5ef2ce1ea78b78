//! The sizes of blocks, and the tables that describe them.

use tandem_base::Result;
use tandem_base::view::{Context, Scratch};

/// The least multiple of `unit` that covers `length` in as few steps as steps of `most` do.
pub fn even_step(length: usize, most: usize, unit: usize) -> usize {
    let steps = length.div_ceil(most.max(1).next_multiple_of(unit));
    length.div_ceil(steps.max(1)).max(1).next_multiple_of(unit)
}

/// The distance between rows of sums. Whole cache lines hold any vector, and an odd number of them
/// spreads a column over the cache's sets.
pub fn pitch_for(columns: usize) -> usize {
    if columns <= 64 { columns.next_multiple_of(16) } else { (columns.div_ceil(16) | 1) * 16 }
}

/// A table of offsets, or the like.
pub fn table<E: bytemuck::Pod>(
    context: Context<'_>,
    length: usize,
    mut entry: impl FnMut(usize) -> E,
) -> Result<Scratch<E>> {
    let mut table = context.scratch(length)?;
    table.iter_mut().enumerate().for_each(|(index, slot)| *slot = entry(index));
    Ok(table)
}
