//! Lengths and distances that neither overflow nor vanish when the elements are squared.

use tandem_simd::math::mul_add;
use tandem_simd::pulp::Simd;

use crate::Float;

/// The sum of the squares of `term(a[i], b[i])`.
#[inline(always)]
fn sum_of_squares<S: Simd, T: Float>(simd: S, a: &[T], b: &[T], term: impl Fn(T, T) -> T) -> T {
    const LANES: usize = 32;
    let mut total = T::ZERO;
    // Partial sums stay short, which bounds their rounding error.
    for (a, b) in a.chunks(256 * LANES).zip(b.chunks(256 * LANES)) {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let mut sums = [T::ZERO; LANES];
        for (a, b) in a.iter().zip(b) {
            for i in 0..LANES {
                let value = term(a[i], b[i]);
                sums[i] = mul_add(simd, value, value, sums[i]);
            }
        }
        let ((a_some, a_rest), (b_some, b_rest)) =
            (a_rest.as_chunks::<8>(), b_rest.as_chunks::<8>());
        for (a, b) in a_some.iter().zip(b_some) {
            for i in 0..8 {
                let value = term(a[i], b[i]);
                sums[i] = mul_add(simd, value, value, sums[i]);
            }
        }
        // Kept opaque, or the compiler narrows the loop above to suit the additions below.
        let sums = std::hint::black_box(sums);
        let sums: [T; 8] =
            std::array::from_fn(|i| (sums[i] + sums[i + 16]) + (sums[i + 8] + sums[i + 24]));
        let quarters: [T; 4] = std::array::from_fn(|i| sums[i] + sums[i + 4]);
        let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b));
        let whole = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
        total = total + rest.fold(whole, |sum, value| mul_add(simd, value, value, sum));
    }
    total
}

#[inline(always)]
pub fn squared_length<S: Simd, T: Float>(simd: S, a: &[T]) -> T {
    sum_of_squares(simd, a, a, |a, _| a)
}

/// Whether a sum of squares has neither overflowed nor lost bits to underflow.
#[inline(always)]
pub fn is_trusted<T: Float>(squares: T) -> bool {
    (squares >= T::MIN_POSITIVE / T::EPSILON) & (squares < T::INFINITY)
}

#[inline(always)]
pub fn distance<S: Simd, T: Float>(simd: S, a: &[T], b: &[T]) -> T {
    let squares = sum_of_squares(simd, a, b, |a, b| a - b);
    if is_trusted(squares) || squares.is_nan() {
        return squares.sqrt();
    }
    let largest = a.iter().zip(b).fold(T::ZERO, |most, (&a, &b)| most.at_least((a - b).abs()));
    if largest == T::ZERO || largest == T::INFINITY {
        return largest;
    }
    largest * sum_of_squares(simd, a, b, |a, b| (a - b) / largest).sqrt()
}

/// Scales a vector so that its largest element is 1 or -1. That changes no angle.
pub fn rescale<T: Float>(a: &mut [T]) {
    let largest = a.iter().fold(T::ZERO, |most, &a| most.at_least(a.abs()));
    if largest > T::ZERO {
        a.iter_mut().for_each(|a| *a = *a / largest);
    }
}
