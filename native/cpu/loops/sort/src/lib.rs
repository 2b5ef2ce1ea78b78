//! Sorting, and what is built on order: selection, searching, sets and histograms.
//!
//! The order is NumPy's: NaN comes after every number, and the two zeros are equal.

mod blocks;
mod histogram;
mod interpolate;
mod key;
mod partition;
mod quantile;
mod runs;
mod search;
mod sort;
mod top;

pub use histogram::{bincount, histogram};
pub use interpolate::interpolate;
pub use partition::{arg_partition, partition};
pub use quantile::{Quantiles, between, quantiles};
pub use runs::{count_runs, runs};
pub use search::{Search, search};
pub use sort::{arg_sort, order_of_doubles, sort};
pub use top::top_k;
