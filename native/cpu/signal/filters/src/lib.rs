//! Filters with finite and with infinite responses, along the last axis.

mod finite;
mod infinite;
mod number;
mod sections;
mod sums;

pub use finite::Resampling;
pub use infinite::cascade;
