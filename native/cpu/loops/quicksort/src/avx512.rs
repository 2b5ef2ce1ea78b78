//! The vector steps in AVX-512. A 64-bit lane is shuffled as two 32-bit words.

use std::arch::x86_64::__m512i;

use bytemuck::cast;
use tandem_simd::pulp::x86::V4;

use crate::vector::{Vectors, is_wide, steps, to_end};
use crate::{Key, Steps};

/// Only for a CPU that has AVX-512.
pub fn steps<K: Key>() -> Steps<K> {
    steps!(V4, "avx512f,avx512dq,popcnt")
}

/// For each set of 64-bit lanes, the shuffle that moves them to the end, at a byte a lane.
static TO_END: [[u8; 8]; 256] = to_end!(u8);

/// The shuffle that takes word `from(i)` to word `i`.
#[inline(always)]
fn shuffle(from: impl Fn(usize) -> usize) -> __m512i {
    let mut words = [0u32; 16];
    for (i, word) in words.iter_mut().enumerate() {
        *word = from(i) as u32;
    }
    cast(words)
}

impl<K: Key> Vectors<K> for V4 {
    type Vector = __m512i;
    const LANES: usize = 64 / size_of::<K>();

    #[inline(always)]
    fn splat(self, key: K) -> __m512i {
        if is_wide::<K>() { cast([key; 8]) } else { cast([key; 16]) }
    }

    #[inline(always)]
    fn order(self, a: __m512i, b: __m512i) -> (__m512i, __m512i) {
        let f = self.avx512f;
        if is_wide::<K>() {
            (f._mm512_min_epi64(a, b), f._mm512_max_epi64(a, b))
        } else {
            (f._mm512_min_epi32(a, b), f._mm512_max_epi32(a, b))
        }
    }

    #[inline(always)]
    fn swap(self, a: __m512i, mask: usize) -> __m512i {
        let mask = mask * size_of::<K>() / 4;
        self.avx512f._mm512_permutexvar_epi32(shuffle(|word| word ^ mask), a)
    }

    #[inline(always)]
    fn blend(self, clear: __m512i, set: __m512i, bit: usize) -> __m512i {
        let lanes: u16 = match bit {
            1 => 0xaaaa,
            2 => 0xcccc,
            4 => 0xf0f0,
            _ => 0xff00,
        };
        if is_wide::<K>() {
            self.avx512f._mm512_mask_blend_epi64(lanes as u8, clear, set)
        } else {
            self.avx512f._mm512_mask_blend_epi32(lanes, clear, set)
        }
    }

    #[inline(always)]
    fn unzip(self, a: __m512i, b: __m512i) -> (__m512i, __m512i) {
        let (f, words) = (self.avx512f, size_of::<K>() / 4);
        let even = |word: usize| 2 * word - word % words;
        (
            f._mm512_permutex2var_epi32(a, shuffle(even), b),
            f._mm512_permutex2var_epi32(a, shuffle(|word| even(word) + words), b),
        )
    }

    #[inline(always)]
    fn split(self, a: __m512i, pivot: __m512i) -> (__m512i, usize) {
        let f = self.avx512f;
        if is_wide::<K>() {
            let above = f._mm512_cmpgt_epi64_mask(a, pivot);
            let order = f._mm512_cvtepu8_epi64(cast([TO_END[usize::from(above)], [0; 8]]));
            return (f._mm512_permutexvar_epi64(order, a), above.count_ones() as usize);
        }
        // A table for 16 lanes would not fit the cache, and compressing to memory is slow on Zen 4.
        let above = f._mm512_cmpgt_epi32_mask(a, pivot);
        let high = f._mm512_maskz_compress_epi32(above, a);
        let at_end = f._mm512_permutexvar_epi32(shuffle(|word| 15 - word), high);
        (f._mm512_mask_compress_epi32(at_end, !above, a), above.count_ones() as usize)
    }
}
