//! Backward kernels. Each takes the gradient of an op's result, in any layout.

mod embedding;
mod normalize;
mod softmax;

pub use embedding::embedding_backward;
pub use softmax::softmax_backward;
