//! Statistics of moving windows, and exponentially weighted ones. All compute in float64.
//!
//! Each step of such a statistic waits for the one before it. So the lanes of a vector hold different
//! lines, or different segments of one line, and no cut depends on the number of threads.

mod folds;
mod quantile;
mod ranks;
mod recurrence;
mod tiles;
mod vector;
mod weighted;
mod windows;

pub use quantile::{Pick, rolling_quantile};
pub use recurrence::linear_scan;
pub use weighted::{Decay, Weighted, ewm};
pub use windows::{Statistic, Window, rolling};
