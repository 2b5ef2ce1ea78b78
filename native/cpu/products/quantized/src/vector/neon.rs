//! NEON, with or without its dot product instruction. A vector is two registers.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast;

use super::{Dot, Vector};

#[derive(Clone, Copy)]
pub struct Neon<const HAS_DOT: bool>([int32x4_t; 2]);

/// A vector of the expression for each half.
macro_rules! halves {
    ($half:ident => $value:expr) => {
        // SAFETY: the CPU has the instructions wherever this type is used, as `Vector` says.
        unsafe { Self(four!(@ $half => cast($value); 0 1)) }
    };
}

/// The intrinsic is not stable.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: it touches only these registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

/// The intrinsic is not stable in the oldest Rust that builds this.
#[inline]
#[target_feature(enable = "neon")]
fn widen_float16(bits: uint16x4_t) -> float32x4_t {
    let wide;
    // SAFETY: it touches only these registers.
    unsafe {
        asm!("fcvtl {0:v}.4s, {1:v}.4h", out(vreg) wide, in(vreg) bits, options(pure, nomem, nostack));
    }
    wide
}

impl<const HAS_DOT: bool> Vector for Neon<HAS_DOT> {
    const DOT: Dot = Dot::Signed;

    #[inline(always)]
    fn from_lanes(lanes: [u32; 8]) -> Self {
        Self(cast(lanes))
    }

    #[inline(always)]
    fn lanes(self) -> [u32; 8] {
        cast(self.0)
    }

    #[inline(always)]
    fn splat(lane: u32) -> Self {
        halves!(_h => vdupq_n_u32(lane))
    }

    #[inline(always)]
    fn from_halves(low: [u8; 16], high: [u8; 16]) -> Self {
        Self([cast(low), cast(high)])
    }

    #[inline(always)]
    fn from_float16(bits: [u16; 8]) -> Self {
        halves!(h => widen_float16(cast::<_, [uint16x4_t; 2]>(bits)[h]))
    }

    #[inline(always)]
    fn and(self, mask: u32) -> Self {
        halves!(h => vandq_s32(self.0[h], vdupq_n_s32(mask as i32)))
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        halves!(h => vorrq_s32(self.0[h], other.0[h]))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        halves!(h => vaddq_s32(self.0[h], other.0[h]))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        halves!(h => vmaxq_s32(self.0[h], other.0[h]))
    }

    #[inline(always)]
    fn narrow([a, b, c, d]: [Self; 4]) -> Self {
        halves!(h => vuzp1q_s8(
            cast(vuzp1q_s16(cast(a.0[h]), cast(b.0[h]))),
            cast(vuzp1q_s16(cast(c.0[h]), cast(d.0[h]))),
        ))
    }

    #[inline(always)]
    fn add_to_bytes(self, term: u8) -> Self {
        halves!(h => vaddq_u8(cast(self.0[h]), vdupq_n_u8(term)))
    }

    #[inline(always)]
    fn shift(self, counts: [i32; 2]) -> Self {
        halves!(h => vshlq_u32(cast(self.0[h]), vdupq_n_s32(-counts[h])))
    }

    #[inline(always)]
    fn spread_bits(self, first: u8) -> Self {
        let (places, bits) = (cast([[first; 8], [first + 1; 8]]), [0x8040_2010_0804_0201_u64; 2]);
        halves!(h => vtstq_u8(vqtbl1q_u8(cast(self.0[h]), places), cast(bits))).and(0x1010_1010)
    }

    #[inline(always)]
    fn spread_lane<const LANE: i32>(self) -> Self {
        halves!(h => vdupq_laneq_s32::<LANE>(self.0[h]))
    }

    #[inline(always)]
    fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let [[ac_low, ac_high], [bd_low, bd_high]] = [a.zip(c), b.zip(d)];
        let [[first, second], [third, fourth]] = [ac_low.zip(bd_low), ac_high.zip(bd_high)];
        [first, second, third, fourth]
    }

    #[inline(always)]
    fn totals<const OF_DOTS: bool>([a, b, c, d]: [Self; 4]) -> Self {
        halves!(h => vpaddq_s32(vpaddq_s32(a.0[h], b.0[h]), vpaddq_s32(c.0[h], d.0[h])))
    }

    #[inline(always)]
    fn regroup(self, other: Self) -> [Self; 2] {
        [Self([self.0[0], other.0[0]]), Self([self.0[1], other.0[1]])]
    }

    #[inline(always)]
    fn to_float(self) -> Self {
        halves!(h => vcvtq_f32_s32(self.0[h]))
    }

    #[inline(always)]
    fn float_mul(self, other: Self) -> Self {
        halves!(h => vmulq_f32(cast(self.0[h]), cast(other.0[h])))
    }

    #[inline(always)]
    fn float_div(self, other: Self) -> Self {
        halves!(h => vdivq_f32(cast(self.0[h]), cast(other.0[h])))
    }

    #[inline(always)]
    fn float_add_product(self, a: Self, b: Self) -> Self {
        halves!(h => vfmaq_f32(cast(self.0[h]), cast(a.0[h]), cast(b.0[h])))
    }

    #[inline(always)]
    fn multiply_add(self, codes: Self, x: Self) -> Self {
        let (a, b): ([int8x16_t; 2], [int8x16_t; 2]) = (cast(codes.0), cast(x.0));
        if HAS_DOT {
            return halves!(h => sdot(self.0[h], a[h], b[h]));
        }
        self.add(halves!(h => vpaddq_s32(
            vpaddlq_s16(vmull_s8(vget_low_s8(a[h]), vget_low_s8(b[h]))),
            vpaddlq_s16(vmull_high_s8(a[h], b[h])),
        )))
    }

    #[inline(always)]
    fn squares(self) -> Self {
        self.dot_of_bytes(self)
    }
}

impl<const HAS_DOT: bool> Neon<HAS_DOT> {
    /// Interleaves the lanes of each half.
    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        let low = halves!(h => vzip1q_s32(self.0[h], other.0[h]));
        [low, halves!(h => vzip2q_s32(self.0[h], other.0[h]))]
    }
}
