//! Matrix products for any dtype and strides.
//!
//! [`mmul`] and [`linear`] take whole views. Kernels that fuse more work with a product make a
//! [`Plan`] and run it on one cache-sized block after another.

mod direct;
mod dots;
mod edge;
mod indexed;
mod kernels;
mod matrix;
mod method;
mod mmul;
mod outline;
mod panels;
mod partition;
mod plan;
mod product;
mod scratch;
mod serial;
mod shared;
mod small;
#[cfg(test)]
mod tests;
mod threaded;

use std::ops::Range;

pub use indexed::IndexedProduct;
pub use kernels::{Lanes, Number, Stored, Unit, fenced, fenced_index};
pub use matrix::{Epilogue, Matrices, Matrix, Target};
pub use mmul::{add_product, linear, mmul};
pub use outline::Outline;
pub use panels::{Paneling, Starts};
pub use partition::{Grid, Partition};
pub use plan::Plan;
pub use product::Product;
pub use scratch::{carve, dense_elements, in_lines, run_with_scratch};
pub use small::SmallProduct;
pub use threaded::{TASK_WORK, multiply, work};

/// Cuts `0..length` into ranges of `step` indices, and what is left.
#[inline(always)]
pub fn blocks(length: usize, step: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let mut start = 0;
    std::iter::from_fn(move || {
        let block = start..length.min(start + step.max(1));
        start = block.end;
        (!block.is_empty()).then_some(block)
    })
}
