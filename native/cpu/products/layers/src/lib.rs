//! Layers of neural networks that are built around matrix products.

mod attention;
mod convolution;
mod depthwise;
mod patches;

pub use attention::Attention;
pub use convolution::Convolution;
