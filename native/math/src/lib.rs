//! Branch-free float functions of one element, which vectorise when inlined into a loop that runs
//! under [`tandem_simd::dispatch`]. Each takes that loop's token, to know whether FMA exists.
//!
//! Error bounds are in ULP, and hold for float32 and float64 on every instruction set.
#![forbid(unsafe_code)]

mod erf;
mod exp;
mod hyperbolic;
mod log;
mod real;

pub use erf::erf;
pub use exp::{exp, expm1};
pub use hyperbolic::tanh;
pub use log::log;
pub use real::{Real, mul_add};
