//! Column-major float64 matrices in scratch space.

use tandem_gemm::{Matrix, Target};

use crate::stack::Fault;
use crate::vectors::{largest, power_of_two, scale, vectorized};

pub fn matrix(elements: &[f64], [rows, columns]: [usize; 2]) -> Matrix<'_> {
    Matrix::dense(elements, columns, rows).transposed()
}

/// Copies `source` to the start of `room`, and returns that part.
pub fn load<'a>(source: Matrix<'_>, room: &'a mut [f64]) -> &'a mut [f64] {
    Target::dense(room, source.columns(), source.rows()).assign(source.transposed());
    &mut room[..source.rows() * source.columns()]
}

/// Zeroes what lies above the diagonal of a square matrix.
pub fn keep_lower(elements: &mut [f64], n: usize) {
    (0..n).for_each(|column| elements[column * n..][..column].fill(0.0));
}

/// Brings the largest element near 1, so that no square overflows, and returns the power of
/// two that undoes it. An iteration would never settle on a matrix that is not finite.
pub fn balance(elements: &mut [f64]) -> Result<f64, Fault> {
    let largest = vectorized(
        #[inline(always)]
        || largest(elements),
    );
    if !largest.is_finite() {
        return Err("holds NaN or infinity");
    }
    if largest == 0.0 || (0.25..4.0).contains(&largest) {
        return Ok(1.0);
    }
    let unit = power_of_two(largest);
    scale(elements, unit.recip());
    Ok(unit)
}
