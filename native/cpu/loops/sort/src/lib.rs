//! Sorting, and what is built on order: selection, searching, sets and histograms.
//!
//! The order is NumPy's: NaN comes after every number, and the two zeros are equal.

mod blocks;
mod histogram;
mod key;
mod quantile;
mod runs;
mod search;
mod sort;
mod top;

pub use histogram::{bincount, histogram};
pub use quantile::{Quantiles, quantiles};
pub use runs::{count_runs, runs};
pub use search::{Search, search};
pub use sort::{arg_sort, sort};
pub use top::top_k;
