//! The gradients of attention and convolution.

mod attention;
mod input;
mod narrow;
pub(crate) mod parts;
mod runs;
mod shallow;
mod weight;

use tandem_gemm::Number;

use crate::sizes::{even_step, pitch_for, table};

/// The most channels that one task keeps sums for.
const CHANNELS: usize = 64;

/// Makes every element of `out` zero.
fn clear<T: Number>(out: tandem_gemm::Target<'_>) {
    let zero = [T::default()];
    out.assign(tandem_gemm::Matrix::dense(&zero, 1, 1).broadcast(out.rows(), out.columns()));
}
