//! One row times a few rows of a large right side. The row stays in registers, so that the loop does
//! little but read memory.

use bytemuck::Zeroable;
use tandem_simd::prefetch;
use tandem_simd::pulp::{Simd, WithSimd};

use super::Operands;
use super::lanes::Unit;
use super::terms::Terms;

/// The terms of each sum. Complex ones fill 12 of 16 registers.
pub const ROW_TERMS: usize = 6;
/// How many bytes ahead each row of the right side is fetched.
const AHEAD: usize = 384;

/// Adds [`ROW_TERMS`] terms to the first `vectors` vectors of the result.
///
/// # Safety
/// The CPU has `S`, and the operands cover those terms and columns.
pub unsafe fn row<T: Terms<S>, S: Unit>(operands: &Operands<T>, vectors: usize) {
    // SAFETY: the caller vouches for the CPU.
    let simd = unsafe { S::token() };
    Simd::vectorize(simd, Row(simd, operands, vectors))
}

struct Row<'a, T, S>(S, &'a Operands<T>, usize);

impl<T: Terms<S>, S: Unit> WithSimd for Row<'_, T, S> {
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) {
        let Self(simd, &Operands { a, b, b_stride, c, .. }, vectors) = self;
        // SAFETY: the promise of the caller of `row`.
        unsafe {
            let factors = a.cast::<[T; ROW_TERMS]>().read();
            macro_rules! add {
                ($column:expr) => {
                    let column = $column;
                    let mut sum = [T::Sum::zeroed()];
                    for (term, factor) in (0..).zip(&factors) {
                        let right = T::load(b.offset(term * b_stride).add(column));
                        T::add_multiples(simd, factor, [right], &mut sum);
                    }
                    let to = c.add(column);
                    T::store(to, T::add(simd, T::by_lane(simd, sum[0]), T::load(to)));
                };
            }
            let line = 64 / size_of::<T::Vector>();
            for first in (0..vectors / line).map(|index| index * line * T::LANES) {
                for term in 0..ROW_TERMS as isize {
                    prefetch(b.offset(term * b_stride).add(first).wrapping_byte_add(AHEAD));
                }
                for v in 0..line {
                    add!(first + v * T::LANES);
                }
            }
            for v in vectors - vectors % line..vectors {
                add!(v * T::LANES);
            }
        }
    }
}
