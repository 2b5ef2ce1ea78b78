//! Random numbers from Philox4x32-10, in which any element can be computed by itself.
//!
//! The values for a seed are a promise to users, and `docs/ops/random.md` defines them. So this
//! crate has its own logarithm and sine, from operations that IEEE 754 rounds exactly, and never
//! fuses a multiplication with an addition. Every output is C-contiguous.

mod distributions;
mod normal;
mod philox;
mod sample;

pub use distributions::{bernoulli, integers, normal, uniform};
pub use philox::Stream;
pub use sample::{choice, permutation};

/// The elements in one task: enough to pay for waking a worker.
const GRAIN: usize = 1 << 14;
