//! The gradients of attention and convolution.

mod attention;
mod geometry;
mod input;
mod narrow;
mod parts;
mod shallow;
mod weight;

pub use geometry::Geometry;
use tandem_base::Result;
use tandem_base::view::{Context, Scratch};
use tandem_gemm::Number;

/// The most channels that one task keeps sums for.
const CHANNELS: usize = 64;

/// The least multiple of `unit` that covers `length` in as few steps as steps of `most` do.
fn even_step(length: usize, most: usize, unit: usize) -> usize {
    let steps = length.div_ceil(most.max(1).next_multiple_of(unit));
    length.div_ceil(steps.max(1)).max(1).next_multiple_of(unit)
}

/// The distance between rows of sums. Whole cache lines hold any vector, and an odd number of them
/// spreads a column over the cache's sets.
fn pitch_for(columns: usize) -> usize {
    if columns <= 64 { columns.next_multiple_of(16) } else { (columns.div_ceil(16) | 1) * 16 }
}

/// A table for an [`tandem_gemm::IndexedProduct`].
fn table<E: bytemuck::Pod>(
    context: Context<'_>,
    length: usize,
    entry: impl Fn(usize) -> E,
) -> Result<Scratch<E>> {
    let mut table = context.scratch(length)?;
    table.iter_mut().enumerate().for_each(|(index, slot)| *slot = entry(index));
    Ok(table)
}

/// Makes every element of `out` zero.
fn clear<T: Number>(out: tandem_gemm::Target<'_>) {
    let zero = [T::default()];
    out.assign(tandem_gemm::Matrix::dense(&zero, 1, 1).broadcast(out.rows(), out.columns()));
}
