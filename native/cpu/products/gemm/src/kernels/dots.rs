//! Dot products, for a right side with too few columns to fill the vectors of a tile.

use std::marker::PhantomData;
use std::slice;

use bytemuck::Zeroable;
use tandem_simd::prefetch;
use tandem_simd::pulp::{Simd, WithSimd};

use super::Operands;
use super::halves::Stored;
use super::lanes::Unit;
use super::terms::Terms;
use super::tile::fenced_index;

/// Multiplies `rows` rows of the left side, `ROWS` at a time, with `COLUMNS` *rows* of the right
/// side. The left side's elements are `A`s, and those `ahead` further on are needed next.
///
/// # Safety
/// The CPU has `S` and can load `A`, and the operands cover those rows.
pub unsafe fn dots<
    T: Terms<S>,
    S: Unit,
    A: Stored<T, S>,
    const ROWS: usize,
    const COLUMNS: usize,
>(
    operands: &Operands<T>,
    rows: usize,
    ahead: isize,
) {
    // SAFETY: the caller vouches for the CPU.
    let simd = unsafe { S::token() };
    let stored = PhantomData;
    Simd::vectorize(simd, Dots::<T, S, A, ROWS, COLUMNS> { simd, operands, rows, ahead, stored })
}

struct Dots<'a, T, S, A, const ROWS: usize, const COLUMNS: usize> {
    simd: S,
    operands: &'a Operands<T>,
    rows: usize,
    ahead: isize,
    stored: PhantomData<A>,
}

impl<T: Terms<S>, S: Unit, A: Stored<T, S>, const ROWS: usize, const COLUMNS: usize> WithSimd
    for Dots<'_, T, S, A, ROWS, COLUMNS>
{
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
impl<T: Terms<S>, S: Unit, A: Stored<T, S>, const ROWS: usize, const COLUMNS: usize>
    Dots<'_, T, S, A, ROWS, COLUMNS>
{
    /// A row's result does not depend on the size of its group.
    #[inline(always)]
    unsafe fn group<const GROUP: usize>(&self, first: usize, apart: usize) {
        let Operands { a, a_stride, b, b_stride, depth, addend, .. } = *self.operands;
        let (simd, a) = (self.simd, a.cast::<A>());
        let zero = T::Vector::zeroed();
        let mut sums = [[T::Sum::zeroed(); COLUMNS]; GROUP];
        let row_at = |row: usize| a.wrapping_offset((first + row * apart) as isize * a_stride);
        macro_rules! step {
            ($at:expr, $from:ident => $left:expr, $right:expr) => {
                let mut left = [zero; GROUP];
                for row in 0..GROUP {
                    let $from = row_at(row).add($at);
                    left[row] = $left;
                }
                for column in 0..COLUMNS {
                    let $from = b.offset(column as isize * b_stride).add($at);
                    let right = $right;
                    for row in 0..GROUP {
                        sums[row][column] =
                            T::add_products(simd, left[row], right, sums[row][column]);
                    }
                }
            };
        }
        let (line, mut at) = (64 / size_of::<A>(), 0);
        // SAFETY: the loads stay within `depth` elements of rows that the caller vouched for.
        unsafe {
            while GROUP > 1 && at + line <= depth {
                for row in 0..GROUP {
                    prefetch(row_at(row).wrapping_add(at).wrapping_offset(self.ahead));
                }
                for _ in 0..line / T::LANES {
                    step!(at, from => A::load(simd, from), T::load(from));
                    at = fenced_index(at + T::LANES);
                }
            }
            while at + T::LANES <= depth {
                step!(at, from => A::load(simd, from), T::load(from));
                at += T::LANES;
            }
            if at < depth {
                step!(at, from =>
                    A::load_part(simd, slice::from_raw_parts(from, depth - at)),
                    T::load_part(simd, slice::from_raw_parts(from, depth - at)));
            }
            let mut totals = [[T::default(); COLUMNS]; GROUP];
            for row in 0..GROUP {
                for column in 0..COLUMNS {
                    totals[row][column] = T::of_all_lanes(simd, sums[row][column]);
                }
            }
            for row in 0..GROUP {
                for column in 0..COLUMNS {
                    let i = first + row * apart;
                    *self.operands.c_at(i, column) =
                        addend.added_to(totals[row][column], i, column);
                }
            }
        }
    }
}
