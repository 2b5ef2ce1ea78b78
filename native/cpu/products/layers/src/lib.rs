//! Layers of neural networks that are built around matrix products.

mod attention;
mod backward;
mod convolution;
mod depthwise;
mod patches;
mod recurrence;
mod runs;
mod scores;

pub use attention::Attention;
pub use backward::Geometry;
pub use convolution::Convolution;
pub use recurrence::{recurrence, recurrence_backward};
