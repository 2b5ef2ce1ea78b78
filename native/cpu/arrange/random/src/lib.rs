//! Random numbers from Philox4x32-10, in which any element can be computed by itself.
//!
//! The values for a seed are a promise to users, and `docs/ops/random.md` defines them. So this
//! crate has its own logarithm and sine, from operations that IEEE 754 rounds exactly, and never
//! fuses a multiplication with an addition. Every output is C-contiguous.

/// A closure that is compiled for the instruction set of the loop that calls it.
macro_rules! inlined {
    (|$($argument:tt $(: $type:ty)?),*| $body:expr) => {
        // Only an argument may have an attribute.
        std::convert::identity(#[inline(always)] |$($argument $(: $type)?),*| $body)
    };
}

mod batch;
mod categorical;
mod counts;
mod distributions;
mod gamma;
mod laws;
mod math;
mod normal;
mod philox;
mod sample;

pub use categorical::Categorical;
pub use distributions::{bernoulli, integers, normal, uniform};
pub use laws::variates;
pub use philox::Stream;
pub use sample::{choice, permutation};

/// The elements in one task: enough to pay for waking a worker.
const GRAIN: usize = 1 << 14;
