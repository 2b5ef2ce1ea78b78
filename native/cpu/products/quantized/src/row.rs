//! The product with one row of activations, which reads each weight once, where it lies.

use tandem_simd::prefetch;

use crate::activations::{NEGATED_SUM, SCALE, SHORT_STARTS, START, pair_words};
use crate::layouts::{Layout, PADDING, Rows, offset, padded};
use crate::vector::{Dot, Vector};

/// How far ahead of its reads a thread asks for memory, at the least.
const AHEAD: usize = 2048;

/// Sums for four rows of weights. Each half of a vector has those of every other group.
struct Sums<V> {
    dots: V,
    squares: V,
}

/// Writes the dot product of `x` with each row, and if `SQUARES`, each row's squared length.
///
/// # Safety
/// The rows are readable, `x` was rounded for them and for `V`, and there is room for the results.
#[inline(always)]
pub unsafe fn dots<V: Vector, L: Layout, const SQUARES: bool>(
    rows: Rows,
    x: *const u32,
    dots: *mut f32,
    squares: *mut f32,
) {
    let (mut padding, distance) = (PADDING, AHEAD.max(4 * rows.blocks * L::BLOCK_BYTES));
    for start in (0..rows.count).step_by(4) {
        let (mut spans, mut x) = (rows.four(start), x);
        // Four rows are read side by side, but memory is quickest when it is asked for in order.
        let mut ahead = spans[0].wrapping_add(distance);
        let mut sums = Sums { dots: V::splat(0), squares: V::splat(0) };
        for _ in 0..rows.blocks / L::SPAN_BLOCKS {
            ahead = fetch(ahead, 4 * L::SPAN_BYTES);
            // SAFETY: the rows have this span, and `x` has its pairs.
            x = unsafe { sums.add_span::<L, SQUARES>(spans, x) };
            spans = four!(r => spans[r].wrapping_add(L::SPAN_BYTES));
        }
        if const { L::SPAN_BLOCKS == 2 } && rows.blocks % 2 == 1 {
            fetch(ahead, 4 * L::BLOCK_BYTES);
            // SAFETY: one block is left in each row, and `x` has a pair for it.
            unsafe { sums.add_span::<L, SQUARES>(padded::<L>(spans, &mut padding), x) };
        }
        // SAFETY: the caller's promise.
        unsafe {
            store(sums.dots, dots.add(start), rows.count - start);
            if SQUARES {
                store(sums.squares, squares.add(start), rows.count - start);
            }
        }
    }
}

/// Writes the sums of the two halves, but no more than `room`.
#[inline(always)]
unsafe fn store<V: Vector>(sums: V, to: *mut f32, room: usize) {
    let lanes = sums.floats();
    let totals = four!(r => lanes[r] + lanes[4 + r]);
    // SAFETY: the caller has that room.
    unsafe {
        if room >= 4 {
            return to.cast::<[f32; 4]>().write(totals);
        }
        unrolled!(r < 3 => {
            if r < room {
                to.add(r).write(totals[r % 4]);
            }
        });
    }
}

/// Asks for the bytes from `address` on, and gives their end.
#[inline(always)]
pub fn fetch(address: *const u8, bytes: usize) -> *const u8 {
    for line in 0..bytes.div_ceil(64) {
        prefetch(address.wrapping_add(64 * line));
    }
    address.wrapping_add(bytes)
}

impl<V: Vector> Sums<V> {
    /// Adds a span of each row, whose activations are at `x`, and gives their end.
    #[inline(always)]
    unsafe fn add_span<L: Layout, const SQUARES: bool>(
        &mut self,
        spans: [*const u8; 4],
        x: *const u32,
    ) -> *const u32 {
        // SAFETY: the caller's spans and activations are readable.
        unsafe {
            let header = L::header::<V>(spans);
            unrolled!(pair < L::PAIRS => {
                let x = x.add(pair * pair_words(L::GROUP));
                self.add::<L, SQUARES>(spans, pair, L::scales(&header, pair), x);
            });
            x.add(L::PAIRS * pair_words(L::GROUP))
        }
    }

    /// Adds one pair of groups, whose activations are at `x`.
    #[inline(always)]
    unsafe fn add<L: Layout, const SQUARES: bool>(
        &mut self,
        spans: [*const u8; 4],
        pair: usize,
        [scales, minimums]: [V; 2],
        x: *const u32,
    ) {
        let (zero, offset) = (V::splat(0), const { offset::<L>(V::DOT) });
        let (mut dots, mut squares, mut codes_sums) = ([zero; 4], [zero; 4], [zero; 4]);
        for r in 0..4 {
            for part in 0..L::GROUP / 16 {
                // SAFETY: the caller's spans and activations have this pair.
                let (codes, x) =
                    unsafe { (L::codes::<V>(spans[r], pair, part), V::load(x.add(8 * part))) };
                dots[r] = match L::IS_WIDE && V::DOT == Dot::Pairs {
                    true => dots[r].add(codes.dot_of_bytes(x)),
                    false => dots[r].multiply_add(codes, x),
                };
                if SQUARES {
                    squares[r] =
                        squares[r].add(codes.add_to_bytes(offset.wrapping_neg()).squares());
                }
                if SQUARES && L::HAS_MINIMUMS {
                    codes_sums[r] = codes_sums[r].multiply_add(codes, V::splat(0x0101_0101));
                }
            }
        }
        // SAFETY: the facts follow the bytes.
        let facts = unsafe { V::load(x.add(L::GROUP / 2)) };
        let dots = match (V::DOT == Dot::Pairs && !L::IS_WIDE, offset) {
            (true, 0) => V::totals::<true>(dots).widen(1),
            (true, _) => {
                V::totals::<true>(dots).add_in::<true>(facts.spread_lane::<SHORT_STARTS>()).widen(1)
            }
            (false, 0) => V::totals::<false>(dots),
            (false, _) => V::totals::<false>(dots).add(facts.spread_lane::<START>()),
        };
        let factors = scales.float_mul(facts.spread_lane::<SCALE>());
        if L::HAS_MINIMUMS {
            self.dots = self.dots.float_add_product(minimums, facts.spread_lane::<NEGATED_SUM>());
        }
        self.dots = self.dots.float_add_product(dots.to_float(), factors);
        if SQUARES {
            let mut scaled = V::totals::<false>(squares).to_float().float_mul(scales);
            if L::HAS_MINIMUMS {
                // The square of each `scale × code − minimum`, multiplied out.
                let sums = V::totals::<true>(codes_sums).widen(1);
                let sums = sums.add(V::splat((u32::from(offset) * L::GROUP as u32).wrapping_neg()));
                let twice = minimums.float_mul(V::splat((-2f32).to_bits()));
                scaled = scaled.float_add_product(sums.to_float(), twice);
                let each = minimums.float_mul(V::splat((L::GROUP as f32).to_bits()));
                self.squares = self.squares.float_add_product(each, minimums);
            }
            self.squares = self.squares.float_add_product(scaled, scales);
        }
    }
}
