//! Compares the rows of two matrices, one cache-sized block of scores at a time.

mod best;
mod mask;
mod nearest;
mod packed;
mod pairwise;
mod scores;
mod selection;
#[cfg(test)]
mod tests;
mod vectors;

pub use nearest::Search;
pub use pairwise::pairwise;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Dot,
    /// 0 if either vector is zero.
    Cosine,
    Euclidean,
}

trait Float: tandem_gemm::Number + tandem_simd::math::Real {
    const EPSILON: Self;
}

impl Float for f32 {
    const EPSILON: Self = f32::EPSILON;
}

impl Float for f64 {
    const EPSILON: Self = f64::EPSILON;
}
