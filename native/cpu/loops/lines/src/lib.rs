//! Ops that turn each line along an axis into another line, and their gradients.

mod blocks;
mod channels;
mod cross_entropy;
mod driver;
mod gradients;
mod matrix;
mod normalize;
mod normalize_pairs;
mod passes;
mod scan;
mod softmax;

pub use channels::{ChannelNorm, Pass};
pub use cross_entropy::CrossEntropy;
pub use driver::{Line, Lines};
pub use gradients::{embedding_backward, softmax_backward};
pub use normalize::Normalization;
pub use scan::Scan;
pub use softmax::softmax;
use tandem_base::DType;

/// The float type that results of `dtype` are computed in.
pub fn float_for(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16 | DType::F32) { DType::F32 } else { DType::F64 }
}
