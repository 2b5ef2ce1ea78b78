//! Solvers and decompositions over stacks of matrices of any dtype and layout.
//!
//! Each matrix is copied to columns of float32 or float64, real or complex. Threads share a stack, and the steps of
//! one large matrix, in ways that never change a result. Outputs are dense and have the shapes of
//! NumPy's, and at least one of them has elements.

#[macro_use]
mod field;
#[macro_use]
mod stack;

mod block;
mod cholesky;
mod columns;
mod complex;
mod divide;
mod eig;
mod elimination;
mod householder;
mod inner;
mod iteration;
mod lu;
mod merge;
mod orthogonal;
mod parallel;
mod product;
mod rank;
mod real;
mod reduction;
mod rotation;
mod scales;
mod secular;
mod singular;
mod substitution;
mod svd;
#[cfg(test)]
mod tests;
mod tiny;
mod triangular;
mod vectors;

pub use eig::eig;
pub use elimination::{cholesky, det, inv, lu, slogdet, solve};
pub use orthogonal::{eigh, qr};
pub use singular::{lstsq, matrix_rank, pinv, svd};
pub use substitution::solve_triangular;
