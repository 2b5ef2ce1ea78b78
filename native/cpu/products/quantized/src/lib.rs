//! Matrices in the block formats of GGUF: packing, unpacking, and products that do neither.
//!
//! A product rounds its other side to bytes, in groups that share a scale as the weights' groups do.
//! The dot product of two groups is then one of integers. The same instructions multiply int8 matrices.

#![allow(
    clippy::needless_range_loop,
    reason = "an index is a lane or a register of several arrays"
)]

#[macro_use]
mod vector;

mod activations;
mod convert;
mod fit;
mod integers;
mod kernels;
mod layouts;
mod linear;
mod pack;
mod packed;
mod panel;
mod row;
#[cfg(test)]
mod tests;
mod unpack;

pub use convert::{dequantize, quantize};
pub use integers::{multiply_bytes, suits_bytes};
pub use linear::linear;
pub use packed::{Packed, Rounded};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Q8_0,
    Q4_0,
    Q5_0,
    Q4K,
    Q5K,
    Q6K,
}

impl Format {
    /// The elements of a block, and its bytes.
    pub const fn block(self) -> (usize, usize) {
        match self {
            Self::Q8_0 => (32, 34),
            Self::Q4_0 => (32, 18),
            Self::Q5_0 => (32, 22),
            Self::Q4K => (256, 144),
            Self::Q5K => (256, 176),
            Self::Q6K => (256, 210),
        }
    }
}
