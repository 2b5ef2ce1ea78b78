//! The vector steps in NEON. Lanes are shuffled by their bytes.

use std::arch::aarch64::*;

use bytemuck::cast;
use tandem_simd::pulp::aarch64::Neon;

use crate::vector::{Vectors, is_wide, steps};
use crate::{Key, Steps};

pub fn steps<K: Key>() -> Steps<K> {
    steps!(Neon, "neon")
}

/// For each set of four words, the shuffle that moves them to the end, and how many they are.
static TO_END: ([[u8; 16]; 16], [u8; 16]) = {
    let (words, mut table) = (crate::vector::to_end!(u8), ([[0; 16]; 16], [0; 16]));
    let mut entry = 0;
    while entry < 16 * 16 {
        let (set, byte) = (entry / 16, entry % 16);
        // As the last four of eight words, the others of which stay where they are.
        table.0[set][byte] = (words[set << 4][4 + byte / 4] - 4) * 4 + byte as u8 % 4;
        table.1[set] = set.count_ones() as u8;
        entry += 1;
    }
    table
};

/// A function of each byte's number, and of a lane mask in bytes.
#[inline(always)]
fn bytes<K>(mask: usize, combine: impl Fn(u8, u8) -> u8) -> uint8x16_t {
    let mut bytes = [0u8; 16];
    for (i, byte) in bytes.iter_mut().enumerate() {
        *byte = combine(i as u8, (mask * size_of::<K>()) as u8);
    }
    cast(bytes)
}

/// All ones in the lanes where `a` is above `b`.
#[inline(always)]
fn above<K>(_: Neon, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
    // SAFETY: the token proves NEON.
    unsafe {
        if is_wide::<K>() {
            cast(vcgtq_s64(cast(a), cast(b)))
        } else {
            cast(vcgtq_s32(cast(a), cast(b)))
        }
    }
}

impl<K: Key> Vectors<K> for Neon {
    type Vector = uint8x16_t;
    const LANES: usize = 16 / size_of::<K>();

    #[inline(always)]
    fn splat(self, key: K) -> uint8x16_t {
        if is_wide::<K>() { cast([key; 2]) } else { cast([key; 4]) }
    }

    #[inline(always)]
    fn order(self, a: uint8x16_t, b: uint8x16_t) -> (uint8x16_t, uint8x16_t) {
        // SAFETY: `self` proves NEON.
        unsafe {
            if is_wide::<K>() {
                let above = above::<K>(self, a, b);
                (vbslq_u8(above, b, a), vbslq_u8(above, a, b))
            } else {
                (cast(vminq_s32(cast(a), cast(b))), cast(vmaxq_s32(cast(a), cast(b))))
            }
        }
    }

    #[inline(always)]
    fn swap(self, a: uint8x16_t, mask: usize) -> uint8x16_t {
        // SAFETY: `self` proves NEON.
        unsafe { vqtbl1q_u8(a, bytes::<K>(mask, |byte, mask| byte ^ mask)) }
    }

    #[inline(always)]
    fn blend(self, clear: uint8x16_t, set: uint8x16_t, bit: usize) -> uint8x16_t {
        let chosen = bytes::<K>(bit, |byte, bit| if byte & bit != 0 { !0 } else { 0 });
        // SAFETY: `self` proves NEON.
        unsafe { vbslq_u8(chosen, set, clear) }
    }

    #[inline(always)]
    fn unzip(self, a: uint8x16_t, b: uint8x16_t) -> (uint8x16_t, uint8x16_t) {
        // SAFETY: `self` proves NEON.
        unsafe {
            if is_wide::<K>() {
                (cast(vuzp1q_u64(cast(a), cast(b))), cast(vuzp2q_u64(cast(a), cast(b))))
            } else {
                (cast(vuzp1q_u32(cast(a), cast(b))), cast(vuzp2q_u32(cast(a), cast(b))))
            }
        }
    }

    #[inline(always)]
    fn split(self, a: uint8x16_t, pivot: uint8x16_t) -> (uint8x16_t, usize) {
        let above = above::<K>(self, a, pivot);
        // SAFETY: `self` proves NEON.
        unsafe {
            let set = vaddvq_u32(vandq_u32(cast(above), cast([1u32, 2, 4, 8]))) as usize % 16;
            (vqtbl1q_u8(a, cast(TO_END.0[set])), usize::from(TO_END.1[set]) * 4 / size_of::<K>())
        }
    }
}
