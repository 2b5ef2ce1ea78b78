//! The product with several rows of activations. A few rows of weights at a time are spread into a
//! *panel* that stays in the cache, with a row in each lane, so that no sum crosses lanes.
//!
//! For each group, a panel has two vectors for each four codes, then two of scales, and two of
//! minimums. The two are eight rows each. But 16-bit sums cannot take wide codes, which are then
//! *split*: the two are the high and the low nibbles of the same eight rows.

use crate::activations::{NEGATED_SUM, SCALE, SHORT_STARTS, START, pair_words};
use crate::layouts::{Layout, PADDING, Rows, padded};
use crate::row::fetch;
use crate::vector::{Dot, Vector};

pub type Lanes = [u32; 8];

/// The rows of activations whose sums fill the registers.
pub const TILE: usize = 4;

/// The bytes of one group in half the rows of a panel, at most.
const MOST_AHEAD: usize = 176;

pub const fn splits(is_wide: bool, dot: Dot) -> bool {
    is_wide && matches!(dot, Dot::Pairs)
}

pub const fn group_vectors(group: usize, has_minimums: bool) -> usize {
    group / 2 + if has_minimums { 4 } else { 2 }
}

/// Spreads 16 rows, or 8 if they are split.
///
/// # Safety
/// The rows are readable, and the panel has room for all their pairs.
#[inline(always)]
pub unsafe fn spread<V: Vector, L: Layout>(rows: Rows, panel: *mut Lanes) {
    let (mut padding, size) = ([PADDING; 2], group_vectors(L::GROUP, L::HAS_MINIMUMS));
    let sides = if splits(L::IS_WIDE, V::DOT) { 1 } else { 2 };
    // It asks for the first half of the next panel's rows, and the first tile for the second.
    let mut ahead = rows.first.wrapping_offset(8 * sides as isize * rows.stride);
    for side in 0..sides {
        let (mut upper, mut lower) = (rows.four(8 * side), rows.four(8 * side + 4));
        let mut to = panel.wrapping_add(side);
        for index in 0..rows.blocks.div_ceil(L::SPAN_BLOCKS) {
            ahead = fetch(ahead, 4 * L::SPAN_BYTES);
            // SAFETY: the span starts in the rows, and the panel has room for its pairs.
            unsafe {
                if const { L::SPAN_BLOCKS == 2 } && index == rows.blocks / 2 {
                    let [first, second] = &mut padding;
                    (upper, lower) = (padded::<L>(upper, first), padded::<L>(lower, second));
                }
                let headers = [L::header::<V>(upper), L::header::<V>(lower)];
                unrolled!(pair < L::PAIRS => {
                    let scales = [L::scales(&headers[0], pair), L::scales(&headers[1], pair)];
                    spread_pair::<V, L>([upper, lower], pair, scales, to);
                    to = to.wrapping_add(2 * size);
                });
            }
            upper = four!(r => upper[r].wrapping_add(L::SPAN_BYTES));
            lower = four!(r => lower[r].wrapping_add(L::SPAN_BYTES));
        }
    }
}

#[inline(always)]
unsafe fn spread_pair<V: Vector, L: Layout>(
    [upper, lower]: [[*const u8; 4]; 2],
    pair: usize,
    scales: [[V; 2]; 2],
    to: *mut Lanes,
) {
    let size = group_vectors(L::GROUP, L::HAS_MINIMUMS);
    // SAFETY: the caller's spans have this pair, and its panel has room for two groups.
    unsafe {
        for part in 0..L::GROUP / 16 {
            let upper = V::transpose(four!(r => L::codes(upper[r], pair, part)));
            let lower = V::transpose(four!(r => L::codes(lower[r], pair, part)));
            for step in 0..4 {
                let groups = upper[step].regroup(lower[step]);
                for half in 0..2 {
                    let (codes, to) = (groups[half], to.add(half * size + 8 * part + 2 * step));
                    if splits(L::IS_WIDE, V::DOT) {
                        let high = codes.add_to_bytes(L::OFFSET).shift([4; 2]);
                        to.write(high.and(0x0f0f_0f0f).lanes());
                        to.add(1).write(codes.and(0x0f0f_0f0f).lanes());
                    } else {
                        to.write(codes.lanes());
                    }
                }
            }
        }
        for kind in 0..1 + usize::from(L::HAS_MINIMUMS) {
            let [first, second] = scales[0][kind].regroup(scales[1][kind]);
            to.add(L::GROUP / 2 + 2 * kind).write(first.lanes());
            to.add(size + L::GROUP / 2 + 2 * kind).write(second.lanes());
        }
    }
}

/// A panel, the activations to multiply it by, and where the results go.
#[derive(Clone, Copy)]
pub struct Tiles {
    pub panel: *const Lanes,
    /// In each row.
    pub pairs: usize,
    /// The rows of the panel that are wanted.
    pub width: usize,
    pub x: *const u32,
    /// The rows of activations, which follow each other.
    pub count: usize,
    /// What the sums start at.
    pub bias: [f32; 16],
    pub out: *mut f32,
    pub out_stride: usize,
    /// The weights to ask for meanwhile, and their bytes for each group.
    pub ahead: (*const u8, usize),
}

/// # Safety
/// The panel was spread and the activations were rounded for these parameters, and there is room for
/// the results.
#[inline(always)]
pub unsafe fn multiply<V: Vector, const GROUP: usize, const MINIMUMS: bool, const WIDE: bool>(
    tiles: &Tiles,
) {
    let whole = tiles.count / TILE * TILE;
    // SAFETY: the caller's promise, for some of its rows.
    unsafe {
        for first in (0..whole).step_by(TILE) {
            tile::<V, GROUP, MINIMUMS, WIDE, TILE>(tiles, first);
        }
        for first in whole..tiles.count {
            tile::<V, GROUP, MINIMUMS, WIDE, 1>(tiles, first);
        }
    }
}

#[inline(always)]
unsafe fn tile<
    V: Vector,
    const GROUP: usize,
    const MINIMUMS: bool,
    const WIDE: bool,
    const T: usize,
>(
    tiles: &Tiles,
    first: usize,
) {
    let (is_split, stride) = (splits(WIDE, V::DOT), tiles.pairs * pair_words(GROUP));
    let start = if V::DOT == Dot::Pairs { SHORT_STARTS } else { START } as usize;
    // SAFETY: the panel and these rows of activations have every group, and `out` has the rows.
    unsafe {
        let mut totals = [[V::load(tiles.bias.as_ptr()), V::load(tiles.bias[8..].as_ptr())]; T];
        let (mut panel, mut x) = (tiles.panel, tiles.x.add(first * stride));
        for group in 0..2 * tiles.pairs {
            if first == 0 {
                fetch(tiles.ahead.0.wrapping_add(group * tiles.ahead.1), MOST_AHEAD);
            }
            let facts = x.add(GROUP / 2);
            let mut sums = [[V::splat(0); 2]; T];
            for t in 0..T {
                sums[t][0] = V::splat(*facts.add(t * stride + start));
                sums[t][1] = if is_split { sums[t][1] } else { sums[t][0] };
            }
            // A 16-bit sum may wrap on the way, but its last value fits.
            unrolled!(step < GROUP / 4 => {
                let codes = [V::load(panel.add(2 * step)), V::load(panel.add(2 * step + 1))];
                for t in 0..T {
                    let four = V::splat(*x.add(t * stride + step / 4 * 8 + step % 4));
                    sums[t][0] = sums[t][0].multiply_add(codes[0], four).pinned();
                    sums[t][1] = sums[t][1].multiply_add(codes[1], four).pinned();
                }
            });
            for t in 0..T {
                let scale = V::splat(*facts.add(t * stride + SCALE as usize));
                for side in 0..if is_split { 1 } else { 2 } {
                    let dots = match is_split {
                        true => sums[t][0].widen(16).add(sums[t][1].widen(1)),
                        false => sums[t][side].widen(1),
                    };
                    let total = &mut totals[t][side];
                    if MINIMUMS {
                        let sum = V::splat(*facts.add(t * stride + NEGATED_SUM as usize));
                        *total =
                            total.float_add_product(V::load(panel.add(GROUP / 2 + 2 + side)), sum);
                    }
                    let factors = V::load(panel.add(GROUP / 2 + side)).float_mul(scale);
                    *total = total.float_add_product(dots.to_float(), factors);
                }
            }
            panel = panel.add(group_vectors(GROUP, MINIMUMS));
            x = x.add(if group % 2 == 0 { 4 } else { pair_words(GROUP) - 4 });
        }
        for t in 0..T {
            let (out, values) = (tiles.out.add((first + t) * tiles.out_stride), totals[t]);
            let values = [values[0].floats(), values[1].floats()];
            match tiles.width {
                16 => out.cast::<[[f32; 8]; 2]>().write(values),
                8 => out.cast::<[f32; 8]>().write(values[0]),
                width => out.copy_from_nonoverlapping(values.as_ptr().cast(), width),
            }
        }
    }
}
