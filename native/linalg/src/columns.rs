//! Column-major float64 matrices in scratch space.

use tandem_gemm::{Matrix, Target};

use crate::stack::Fault;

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
    // Magnitudes, infinity and NaN have the order of their bits.
    let largest = elements.iter().fold(0, |most, value| value.abs().to_bits().max(most));
    let largest = f64::from_bits(largest);
    if !largest.is_finite() {
        return Err("holds NaN or infinity");
    }
    if largest == 0.0 || (0.25..4.0).contains(&largest) {
        return Ok(1.0);
    }
    let exponent = (largest.to_bits() >> 52).clamp(1, 2045);
    let unit = f64::from_bits(exponent << 52);
    scale(elements, unit.recip());
    Ok(unit)
}

pub fn scale(elements: &mut [f64], factor: f64) {
    elements.iter_mut().for_each(|value| *value *= factor);
}
