//! Layers of neural networks that are built around matrix products.

mod attention;
mod backward;
mod convolution;
mod geometry;
mod recurrence;
mod rope;
mod scores;
mod sizes;
#[cfg(test)]
mod tests;
mod vector;

pub use attention::Attention;
pub use convolution::Convolution;
pub use geometry::Geometry;
pub use recurrence::{recurrence, recurrence_backward};
pub use rope::Rope;
