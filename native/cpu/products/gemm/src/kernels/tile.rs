//! The register-tiled kernel: elements of the left side are broadcast against rows of the right.

use std::slice;

use bytemuck::Zeroable;
use tandem_base::Kind;
use tandem_simd::prefetch;
use tandem_simd::pulp::{Simd, WithSimd};

use super::Operands;
use super::lanes::Unit;
use super::terms::Terms;

/// How many bytes ahead a low tile fetches each row of the right side.
const RIGHT_AHEAD: usize = 384;

/// A row of `count` tiles.
#[derive(Clone, Copy)]
pub struct Strip<T> {
    pub operands: Operands<T>,
    pub count: usize,
    /// From one tile's part of the right side to the next one's.
    pub b_step: usize,
    /// How many lanes of each tile's last vector belong to the result.
    pub last_lanes: usize,
    /// Where each row of the right side starts, or null if they are evenly spaced.
    pub terms: *const usize,
    pub ahead: Ahead,
}

/// The part of the left side that the next strip needs, in any dtype. It is only prefetched.
#[derive(Clone, Copy)]
pub struct Ahead {
    pub start: *const u8,
    /// The bytes between its rows, and those of an element.
    pub stride: isize,
    pub size: usize,
}

/// Computes tiles of `ROWS` rows by `VECTORS` vectors.
///
/// # Safety
/// The CPU has `S`, the operands cover the tiles, and the right side's last vector is whole.
pub unsafe fn tiles<T: Terms<S>, S: Unit, const ROWS: usize, const VECTORS: usize>(
    strip: &Strip<T>,
) {
    // SAFETY: the caller vouches for the CPU.
    let simd = unsafe { S::token() };
    Simd::vectorize(simd, Tiles::<T, S, ROWS, VECTORS> { simd, strip })
}

struct Tiles<'a, T, S, const ROWS: usize, const VECTORS: usize> {
    simd: S,
    strip: &'a Strip<T>,
}

impl<T: Terms<S>, S: Unit, const ROWS: usize, const VECTORS: usize> WithSimd
    for Tiles<'_, T, S, ROWS, VECTORS>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) {
        let Strip { operands, count, b_step, last_lanes, .. } = *self.strip;
        for tile in 0..count {
            let column = tile * VECTORS * T::LANES;
            // SAFETY: the promise of the caller of `tiles`.
            unsafe {
                let sums = self.multiply(&operands, operands.b.add(tile * b_step), tile);
                if last_lanes == T::LANES {
                    self.finish(&operands, sums, column, T::LANES);
                } else {
                    self.finish(&operands, sums, column, last_lanes);
                }
            }
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
impl<T: Terms<S>, S: Unit, const ROWS: usize, const VECTORS: usize> Tiles<'_, T, S, ROWS, VECTORS> {
    #[inline(always)]
    unsafe fn multiply(
        &self,
        operands: &Operands<T>,
        mut b: *const T,
        tile: usize,
    ) -> [[T::Sum; VECTORS]; ROWS] {
        let Operands { a, a_stride, b_stride, c, c_stride, mut depth, .. } = *operands;
        let zero = T::Vector::zeroed();
        let mut sums = [[T::Sum::zeroed(); VECTORS]; ROWS];
        // One pointer and the stride reach three rows without any arithmetic.
        let mut thirds = [0, 3, 6].map(|row| a.wrapping_offset(row * a_stride));
        let (first, mut terms) = (b, self.strip.terms);
        macro_rules! steps {
            ($by_table:literal: $($step:literal)+) => {
                $(
                    if $by_table {
                        // SAFETY: the table has an entry for each of the `depth` rows.
                        b = first.wrapping_add(unsafe { *terms.add($step) });
                    }
                    let mut right = [zero; VECTORS];
                    for v in 0..VECTORS {
                        // SAFETY: this is one of the `depth` rows of the right side.
                        right[v] = unsafe { T::load(b.add(v * T::LANES)) };
                    }
                    for row in 0..ROWS {
                        // SAFETY: this is one of the `depth` columns of the left side.
                        let left = unsafe { &*thirds[row / 3].offset(row as isize % 3 * a_stride).add($step) };
                        T::add_multiples(self.simd, left, right, &mut sums[row]);
                    }
                    if $by_table {
                        terms = fenced(terms);
                    } else {
                        b = fenced(b.wrapping_offset(b_stride));
                    }
                )+
                let count = [$($step),+].len();
                for third in 0..ROWS.div_ceil(3) {
                    thirds[third] = fenced(thirds[third].wrapping_add(count));
                }
                if $by_table {
                    terms = terms.wrapping_add(count);
                }
                depth -= count;
            };
        }
        // Only the tiles that do most of the work are worth unrolling.
        let is_main = const {
            let rows = ROWS * size_of::<T::Sum>() / size_of::<T::Vector>();
            rows * VECTORS >= 12 || rows >= 6
        };
        let Ahead { start: mut ahead, stride, size } = self.strip.ahead;
        if is_main {
            let middle = (tile * VECTORS + 1) * T::LANES;
            for row in 0..ROWS as isize {
                prefetch(c.wrapping_offset(row * c_stride).wrapping_add(middle));
            }
        }
        if const { matches!(T::DTYPE.kind(), Kind::Float) } && !terms.is_null() {
            // Each tile fetches one row of the left side for the next strip.
            ahead = ahead.wrapping_offset((tile % ROWS) as isize * stride);
            while is_main && depth >= 4 {
                prefetch(ahead);
                ahead = ahead.wrapping_add(4 * size_of::<T>());
                steps!(true: 0 1 2 3);
            }
            while depth > 0 {
                steps!(true: 0);
            }
            return sums;
        }
        if is_main && self.strip.count >= ROWS {
            ahead = ahead.wrapping_offset((tile % ROWS) as isize * stride);
            while depth >= 4 {
                prefetch(ahead);
                ahead = ahead.wrapping_add(4 * size);
                steps!(false: 0 1 2 3);
            }
        } else if is_main {
            // With few tiles, as for one sentence by large weights, each fetches all the rows.
            let mut down = 0;
            while depth >= 4 {
                prefetch(ahead.wrapping_offset(down));
                prefetch(ahead.wrapping_offset(down + stride));
                (ahead, down) = (ahead.wrapping_add(4 * size), down + 2 * stride);
                if down == ROWS.next_multiple_of(2) as isize * stride {
                    down = 0;
                }
                steps!(false: 0 1 2 3);
            }
        }
        while depth > 0 {
            // A low tile may be reading a large right side from memory.
            for line in 0..if is_main { 0 } else { size_of::<[T::Vector; VECTORS]>() / 64 } {
                prefetch(b.cast::<u8>().wrapping_add(RIGHT_AHEAD + 64 * line));
            }
            steps!(false: 0);
        }
        sums
    }

    /// Adds the addend and stores the tile.
    #[inline(always)]
    unsafe fn finish(
        &self,
        operands: &Operands<T>,
        terms: [[T::Sum; VECTORS]; ROWS],
        column: usize,
        last_lanes: usize,
    ) {
        let (simd, addend) = (self.simd, operands.addend);
        let mut sums = [[T::Vector::zeroed(); VECTORS]; ROWS];
        for row in 0..ROWS {
            for v in 0..VECTORS {
                sums[row][v] = T::by_lane(simd, terms[row][v]);
            }
        }
        let is_part = |v: usize| v + 1 == VECTORS && last_lanes != T::LANES;
        // SAFETY: the addend and the result cover the tile, as far as `last_lanes`.
        unsafe {
            if !addend.start.is_null() {
                for row in 0..ROWS {
                    for v in 0..VECTORS {
                        let from = addend.at(row, column + v * T::LANES);
                        let vector = if addend.step == 0 {
                            T::splat(simd, *from)
                        } else if is_part(v) {
                            T::load_part(simd, slice::from_raw_parts(from, last_lanes))
                        } else {
                            T::load(from)
                        };
                        sums[row][v] = T::add(simd, sums[row][v], vector);
                    }
                }
            }
            for row in 0..ROWS {
                for v in 0..VECTORS {
                    let to = operands.c_at(row, column + v * T::LANES);
                    if is_part(v) {
                        let part = slice::from_raw_parts_mut(to, last_lanes);
                        T::store_part(simd, part, sums[row][v]);
                    } else {
                        T::store(to, sums[row][v]);
                    }
                }
            }
        }
    }
}

/// The same pointer, behind a fence for the compiler. Left free, it starts the loads of later steps
/// early and derives a pointer for each row, and then has to spill sums to the stack.
#[inline(always)]
pub fn fenced<T>(
    #[allow(unused_mut, reason = "some architectures have no fence")] mut pointer: *const T,
) -> *const T {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: the assembly is only a comment.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) pointer, options(nostack, preserves_flags));
    }
    pointer
}

/// As [`fenced`], for an index.
#[inline(always)]
pub fn fenced_index(index: usize) -> usize {
    fenced(std::ptr::without_provenance::<u8>(index)).addr()
}
