//! Branch-free float functions of one element, which vectorise when inlined into a loop that runs
//! under [`crate::dispatch`]. Each takes that loop's token, to know whether FMA exists.
//!
//! Error bounds are in ULP, and hold for float32 and float64 on every instruction set.
//!
//! A function whose name ends in `_shortcut` gives a value and whether it holds. Where it does, the
//! value has the bits that the full function gives. The full `sin`, `cos`, `tan` and `fmod` call a
//! scalar routine elsewhere, so only their shortcuts vectorise.
#![forbid(unsafe_code)]

mod activation;
mod arc;
mod division;
mod erf;
mod erfc;
mod exp;
mod gamma;
mod gelu;
mod hyperbolic;
mod log;
mod power;
mod real;
mod trig;
mod wide;

pub use activation::{gelu_tanh, gelu_tanh_slope, sigmoid, silu, silu_slope};
pub use arc::{acos, asin, atan, atan2};
pub use division::{floor_div, fmod, fmod_shortcut, remainder};
pub use erf::erf;
pub use erfc::{erf_inv, erf_inv_shortcut, erfc, erfc_inv, erfc_inv_shortcut};
pub use exp::{exp, exp_nonpositive, exp_shortcut, expm1};
pub use gamma::{digamma, digamma_shortcut, gamma, log_beta, log_gamma, log_gamma_shortcut};
pub use gelu::{gelu, gelu_slope, gelu_start};
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub use log::{log, log_add_exp, log_shortcut, log1p, log2, log10};
pub use power::{cbrt, hypot, pow};
pub use real::{Real, mul_add};
pub use trig::{cos, cos_shortcut, sin, sin_shortcut, tan, tan_shortcut};
