//! AVX2. Both encodings of VNNI differ from it in one instruction, and keep to 256 bits.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Dot, Vector};

pub const AVX2: u8 = 0;
pub const AVX_VNNI: u8 = 1;
pub const AVX512_VNNI: u8 = 2;

#[derive(Clone, Copy)]
pub struct Ymm<const SET: u8>(__m256i);

/// Methods that are made of intrinsics.
macro_rules! methods {
    ($(fn $name:ident $(<const $constant:ident: $type:ty>)? ($($arguments:tt)*) -> $result:ty $body:block)+) => {$(
        #[inline(always)]
        fn $name $(<const $constant: $type>)? ($($arguments)*) -> $result {
            // SAFETY: the CPU has the instructions wherever this type is used, as `Vector` says.
            unsafe { $body }
        }
    )+};
}

#[inline]
#[target_feature(enable = "avx2")]
fn pin(mut value: __m256i) -> __m256i {
    // SAFETY: it is no instruction at all.
    unsafe {
        std::arch::asm!("/* {0} */", inout(ymm_reg) value, options(nomem, nostack, preserves_flags));
    }
    value
}

impl<const SET: u8> Vector for Ymm<SET> {
    const DOT: Dot = if SET == AVX2 { Dot::Pairs } else { Dot::Unsigned };

    #[inline(always)]
    fn from_lanes(lanes: [u32; 8]) -> Self {
        Self(cast(lanes))
    }

    #[inline(always)]
    fn lanes(self) -> [u32; 8] {
        cast(self.0)
    }

    methods! {
        fn splat(lane: u32) -> Self {
            Self(_mm256_set1_epi32(lane as i32))
        }

        fn from_halves(low: [u8; 16], high: [u8; 16]) -> Self {
            Self(_mm256_set_m128i(cast(high), cast(low)))
        }

        fn from_float16(bits: [u16; 8]) -> Self {
            let [a, b, c, d, e, f, g, h]: [i16; 8] = cast(bits);
            Self(cast(_mm256_cvtph_ps(_mm_setr_epi16(a, b, c, d, e, f, g, h))))
        }

        fn and(self, mask: u32) -> Self {
            Self(_mm256_and_si256(self.0, Self::splat(mask).0))
        }

        fn or(self, other: Self) -> Self {
            Self(_mm256_or_si256(self.0, other.0))
        }

        fn add(self, other: Self) -> Self {
            Self(_mm256_add_epi32(self.0, other.0))
        }

        fn max(self, other: Self) -> Self {
            Self(_mm256_max_epi32(self.0, other.0))
        }

        fn narrow(parts: [Self; 4]) -> Self {
            let [Self(a), Self(b), Self(c), Self(d)] = parts;
            Self(_mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d)))
        }

        fn add_to_bytes(self, term: u8) -> Self {
            Self(_mm256_add_epi8(self.0, _mm256_set1_epi8(term as i8)))
        }

        fn shift(self, counts: [i32; 2]) -> Self {
            let (low, high) = (counts[0].abs(), counts[1].abs());
            let sizes = _mm256_setr_epi32(low, low, low, low, high, high, high, high);
            Self(match counts[0] < 0 || counts[1] < 0 {
                true => _mm256_sllv_epi32(self.0, sizes),
                false => _mm256_srlv_epi32(self.0, sizes),
            })
        }

        fn spread_bits(self, first: u8) -> Self {
            let (low, high) = ([first; 8], [first + 1; 8]);
            let bytes = _mm256_shuffle_epi8(self.0, cast([low, high, low, high]));
            let bits = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
            Self(_mm256_cmpeq_epi8(_mm256_and_si256(bytes, bits), bits)).and(0x1010_1010)
        }

        fn spread_lane<const LANE: i32>(self) -> Self {
            Self(cast(_mm256_permutevar_ps(cast(self.0), _mm256_set1_epi32(LANE))))
        }

        fn transpose(rows: [Self; 4]) -> [Self; 4] {
            let [Self(a), Self(b), Self(c), Self(d)] = rows;
            let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            [
                Self(_mm256_unpacklo_epi64(ab_low, cd_low)),
                Self(_mm256_unpackhi_epi64(ab_low, cd_low)),
                Self(_mm256_unpacklo_epi64(ab_high, cd_high)),
                Self(_mm256_unpackhi_epi64(ab_high, cd_high)),
            ]
        }

        fn add_in<const OF_DOTS: bool>(self, other: Self) -> Self {
            if OF_DOTS && SET == AVX2 { Self(_mm256_add_epi16(self.0, other.0)) } else { self.add(other) }
        }

        fn totals<const OF_DOTS: bool>(rows: [Self; 4]) -> Self {
            let [Self(a), Self(b), Self(c), Self(d)] = rows;
            let ab = Self(_mm256_unpacklo_epi32(a, b)).add_in::<OF_DOTS>(Self(_mm256_unpackhi_epi32(a, b))).0;
            let cd = Self(_mm256_unpacklo_epi32(c, d)).add_in::<OF_DOTS>(Self(_mm256_unpackhi_epi32(c, d))).0;
            Self(_mm256_unpacklo_epi64(ab, cd)).add_in::<OF_DOTS>(Self(_mm256_unpackhi_epi64(ab, cd)))
        }

        fn regroup(self, other: Self) -> [Self; 2] {
            [
                Self(_mm256_permute2x128_si256::<0x20>(self.0, other.0)),
                Self(_mm256_permute2x128_si256::<0x31>(self.0, other.0)),
            ]
        }

        fn to_float(self) -> Self {
            Self(cast(_mm256_cvtepi32_ps(self.0)))
        }

        fn float_mul(self, other: Self) -> Self {
            Self(cast(_mm256_mul_ps(cast(self.0), cast(other.0))))
        }

        fn float_div(self, other: Self) -> Self {
            Self(cast(_mm256_div_ps(cast(self.0), cast(other.0))))
        }

        fn float_add_product(self, a: Self, b: Self) -> Self {
            Self(cast(_mm256_fmadd_ps(cast(a.0), cast(b.0), cast(self.0))))
        }

        fn multiply_add(self, codes: Self, x: Self) -> Self {
            Self(match SET {
                AVX2 => _mm256_add_epi16(self.0, _mm256_maddubs_epi16(codes.0, x.0)),
                AVX_VNNI => _mm256_dpbusd_avx_epi32(self.0, codes.0, x.0),
                _ => _mm256_dpbusd_epi32(self.0, codes.0, x.0),
            })
        }

        fn widen(self, factor: i16) -> Self {
            if SET == AVX2 { Self(_mm256_madd_epi16(self.0, _mm256_set1_epi16(factor))) } else { self }
        }

        fn dot_of_bytes(self, x: Self) -> Self {
            if SET != AVX2 {
                return Self::splat(0).multiply_add(self, x);
            }
            // With the signs moved to `x`, two products fit 16 bits.
            let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(self.0), _mm256_sign_epi8(x.0, self.0));
            Self(pairs).widen(1)
        }

        fn squares(self) -> Self {
            // A signed byte can hold -128 and not 128, and likewise the sum of two such squares.
            let sizes = _mm256_abs_epi8(self.0);
            let pairs = _mm256_maddubs_epi16(sizes, _mm256_sub_epi8(_mm256_setzero_si256(), sizes));
            Self(_mm256_madd_epi16(pairs, _mm256_set1_epi16(-1)))
        }

        fn pinned(self) -> Self {
            Self(pin(self.0))
        }
    }
}
