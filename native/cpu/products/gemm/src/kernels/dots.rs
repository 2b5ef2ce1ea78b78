//! Dot products, for a right side with too few columns to fill a vector.

use std::slice;

use tandem_simd::pulp::{Simd, WithSimd};

use super::Operands;
use super::lanes::{Lanes, Unit};

/// Enough independent sums to hide the latency of a multiply-add behind the loads.
const ROWS: usize = 4;

/// Multiplies `rows` rows of the left side with `COLUMNS` *rows* of the right side.
///
/// # Safety
/// The CPU has `S`, and the operands cover those rows.
pub unsafe fn dots<T: Lanes<S>, S: Unit, const COLUMNS: usize>(
    operands: &Operands<T>,
    rows: usize,
) {
    // SAFETY: the caller vouches for the CPU.
    let simd = unsafe { S::token() };
    Simd::vectorize(simd, Dots::<T, S, COLUMNS> { simd, operands: *operands, rows })
}

struct Dots<T, S, const COLUMNS: usize> {
    simd: S,
    operands: Operands<T>,
    rows: usize,
}

impl<T: Lanes<S>, S: Unit, const COLUMNS: usize> WithSimd for Dots<T, S, COLUMNS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) {
        // Rows that lie far apart are separate streams to the prefetcher, and each runs on into
        // the row that it will take next.
        let apart = self.rows / ROWS;
        // SAFETY: every row is below `rows`, which the caller of `dots` vouched for.
        unsafe {
            for first in 0..apart {
                self.group::<ROWS>(first, apart);
            }
            for row in apart * ROWS..self.rows {
                self.group::<1>(row, 0);
            }
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
impl<T: Lanes<S>, S: Unit, const COLUMNS: usize> Dots<T, S, COLUMNS> {
    /// A row's result does not depend on the size of its group.
    #[inline(always)]
    unsafe fn group<const GROUP: usize>(&self, first: usize, apart: usize) {
        let Operands { a, a_stride, b, b_stride, depth, addend, .. } = self.operands;
        let simd = self.simd;
        let zero = T::splat(simd, T::default());
        let mut sums = [[zero; COLUMNS]; GROUP];
        macro_rules! step {
            ($at:expr, $from:ident => $load:expr) => {
                let mut right = [zero; COLUMNS];
                for column in 0..COLUMNS {
                    let $from = b.offset(column as isize * b_stride).add($at);
                    right[column] = $load;
                }
                for row in 0..GROUP {
                    let $from = a.offset((first + row * apart) as isize * a_stride).add($at);
                    let left = $load;
                    for column in 0..COLUMNS {
                        sums[row][column] =
                            T::mul_add(simd, left, right[column], sums[row][column]);
                    }
                }
            };
        }
        let (whole, rest) = (depth / T::LANES, depth % T::LANES);
        // SAFETY: the loads stay within `depth` elements of rows that the caller vouched for.
        unsafe {
            for vector in 0..whole {
                step!(vector * T::LANES, from => T::load(from));
            }
            if rest > 0 {
                step!(depth - rest, from => T::load_part(simd, slice::from_raw_parts(from, rest)));
            }
            for row in 0..GROUP {
                for column in 0..COLUMNS {
                    let (i, sum) = (first + row * apart, T::sum(simd, sums[row][column]));
                    *self.operands.c_at(i, column) = addend.added_to(sum, i, column);
                }
            }
        }
    }
}
