//! Reductions over any axes of any layout.
//!
//! A [`Reduction`] reads blocks from a [`Source`], which is a view or an expression, and folds
//! them. Shape and strides alone decide the order of the arithmetic, so neither the thread count
//! nor the vector width changes a result.

mod arg;
mod extremes;
mod fold;
mod kernel;
mod plan;
mod reduction;
mod short;
mod source;
mod sums;
pub mod tasks;
mod totals;

pub use extremes::{Max, Ordered};
pub use fold::{Fold, PAGE, line, prefetch};
pub use reduction::{Nans, Reduction};
pub use short::{Exact, Short};
pub use source::{Block, Rows, Source};
pub use sums::{Squares, Sum};
