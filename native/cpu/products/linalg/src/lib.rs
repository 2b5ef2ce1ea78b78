//! Solvers and decompositions over stacks of matrices of any dtype and layout.
//!
//! Each matrix is copied to column-major float64 and factored by one thread, so threads share a
//! stack and never change a result. Outputs are dense and have the shapes of NumPy's, and at least
//! one of them has elements.
#![forbid(unsafe_code)]

mod columns;
mod divide;
mod elimination;
mod householder;
mod iteration;
mod orthogonal;
mod rank;
mod reduction;
mod scales;
mod secular;
mod singular;
mod stack;
mod svd;
#[cfg(test)]
mod tests;
mod vectors;

pub use elimination::{cholesky, det, inv, slogdet, solve};
pub use orthogonal::{eigh, qr};
pub use singular::{lstsq, matrix_rank, pinv, svd};
