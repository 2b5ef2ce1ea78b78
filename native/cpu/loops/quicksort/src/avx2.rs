//! The vector steps in AVX2. A 64-bit lane is shuffled as two 32-bit words.

use std::arch::x86_64::__m256i;

use bytemuck::cast;
use tandem_simd::pulp::x86::V3;

use crate::vector::{Vectors, is_wide, steps, to_end};
use crate::{Key, Steps};

/// Only for a CPU that has AVX2.
pub fn steps<K: Key>() -> Steps<K> {
    steps!(V3, "avx2,popcnt")
}

#[repr(align(32))]
struct Shuffles([[u32; 8]; 256]);

/// For each set of words, the shuffle that moves them to the end.
static TO_END: Shuffles = Shuffles(to_end!(u32));

/// Each word's number, combined with a lane mask by `combine`.
#[inline(always)]
fn words<K>(mask: usize, combine: impl Fn(i32, i32) -> i32) -> __m256i {
    let at = |word| combine(word, (mask * size_of::<K>() / 4) as i32);
    cast([at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)])
}

impl<K: Key> Vectors<K> for V3 {
    type Vector = __m256i;
    const LANES: usize = 32 / size_of::<K>();

    #[inline(always)]
    fn splat(self, key: K) -> __m256i {
        if is_wide::<K>() { cast([key; 4]) } else { cast([key; 8]) }
    }

    #[inline(always)]
    fn order(self, a: __m256i, b: __m256i) -> (__m256i, __m256i) {
        if is_wide::<K>() {
            let (above, a, b) = (cast(self.avx2._mm256_cmpgt_epi64(a, b)), cast(a), cast(b));
            let low = self.avx._mm256_blendv_pd(a, b, above);
            (cast(low), cast(self.avx._mm256_blendv_pd(b, a, above)))
        } else {
            (self.avx2._mm256_min_epi32(a, b), self.avx2._mm256_max_epi32(a, b))
        }
    }

    #[inline(always)]
    fn swap(self, a: __m256i, mask: usize) -> __m256i {
        self.avx2._mm256_permutevar8x32_epi32(a, words::<K>(mask, |word, mask| word ^ mask))
    }

    #[inline(always)]
    fn blend(self, clear: __m256i, set: __m256i, bit: usize) -> __m256i {
        let chosen = words::<K>(bit, |word, bit| -i32::from(word & bit != 0));
        cast(self.avx._mm256_blendv_ps(cast(clear), cast(set), cast(chosen)))
    }

    #[inline(always)]
    fn unzip(self, a: __m256i, b: __m256i) -> (__m256i, __m256i) {
        let Self { avx, avx2, .. } = self;
        let (even, odd) = if is_wide::<K>() {
            (avx2._mm256_unpacklo_epi64(a, b), avx2._mm256_unpackhi_epi64(a, b))
        } else {
            let even = avx._mm256_shuffle_ps::<0b10_00_10_00>(cast(a), cast(b));
            (cast(even), cast(avx._mm256_shuffle_ps::<0b11_01_11_01>(cast(a), cast(b))))
        };
        const SWAP_MIDDLE: i32 = 0b11_01_10_00;
        let even = avx2._mm256_permute4x64_epi64::<SWAP_MIDDLE>(even);
        (even, avx2._mm256_permute4x64_epi64::<SWAP_MIDDLE>(odd))
    }

    #[inline(always)]
    fn split(self, a: __m256i, pivot: __m256i) -> (__m256i, usize) {
        let above = if is_wide::<K>() {
            self.avx2._mm256_cmpgt_epi64(a, pivot)
        } else {
            self.avx2._mm256_cmpgt_epi32(a, pivot)
        };
        let set = self.avx._mm256_movemask_ps(cast(above)) as u8;
        let moved = self.avx2._mm256_permutevar8x32_epi32(a, cast(TO_END.0[usize::from(set)]));
        (moved, set.count_ones() as usize * 4 / size_of::<K>())
    }
}
