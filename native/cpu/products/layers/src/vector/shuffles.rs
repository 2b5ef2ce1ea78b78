//! Moves elements between lanes. The compiler makes poor code of the portable forms, so each
//! instruction set has its own.

#![allow(clippy::needless_range_loop, reason = "constant indices keep the lanes in registers")]

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use tandem_gemm::{Lanes, Unit};
use tandem_simd::pulp;

/// [`super::Vector`] describes each of these. The token vouches for the instructions.
pub trait Shuffles<S: Unit>: Lanes<S> {
    #[inline(always)]
    fn unzip(_: S, pair: [Self::Vector; 2]) -> [Self::Vector; 2] {
        gather::<Self, S, 2>(cast_slice(&pair), |vector, lane| 2 * lane + vector)
    }

    #[inline(always)]
    fn interleave(_: S, pair: [Self::Vector; 2]) -> [Self::Vector; 2] {
        gather::<Self, S, 2>(cast_slice(&pair), |vector, lane| {
            lane % 2 * Self::LANES + (vector * Self::LANES + lane) / 2
        })
    }

    /// # Safety
    /// Nine vectors' worth of elements are readable.
    #[inline(always)]
    unsafe fn load_nines(_: S, from: *const Self) -> [Self::Vector; 9] {
        // SAFETY: the caller's promise.
        let from = unsafe { std::slice::from_raw_parts(from, 9 * Self::LANES) };
        gather::<Self, S, 9>(from, |vector, lane| 9 * lane + vector)
    }
}

#[inline(always)]
fn gather<T: Lanes<S>, S: Unit, const N: usize>(
    from: &[T],
    source: impl Fn(usize, usize) -> usize,
) -> [T::Vector; N] {
    let mut vectors = [T::Vector::zeroed(); N];
    let lanes: &mut [T] = cast_slice_mut(&mut vectors);
    for index in 0..N * T::LANES {
        lanes[index] = from[source(index / T::LANES, index % T::LANES)];
    }
    vectors
}

impl<T: Lanes<pulp::Scalar128b>> Shuffles<pulp::Scalar128b> for T {}
#[cfg(test)]
impl<T: Lanes<pulp::Scalar512b>> Shuffles<pulp::Scalar512b> for T {}

/// Defines `unzip` and `interleave` by expressions of the two vectors.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! pairs {
    ($S:ty, $($name:ident($a:ident, $b:ident) $body:block)+) => {$(
        #[inline(always)]
        fn $name(_: $S, [$a, $b]: [Self::Vector; 2]) -> [Self::Vector; 2] {
            let ($a, $b) = (bytemuck::cast($a), bytemuck::cast($b));
            // SAFETY: the token vouches for the instructions.
            let [first, second] = unsafe { $body };
            [bytemuck::cast(first), bytemuck::cast(second)]
        }
    )+};
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{Zeroable, cast};
    use tandem_gemm::Lanes;
    use tandem_simd::pulp::x86::{V3, V4};

    use super::Shuffles;

    impl Shuffles<V3> for f32 {
        pairs! { V3,
            unzip(a, b) {
                let (even, odd) = (_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b));
                [_mm256_permute4x64_pd::<0xd8>(cast(even)), _mm256_permute4x64_pd::<0xd8>(cast(odd))]
            }
            interleave(a, b) {
                let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
                [_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)]
            }
        }

        #[inline(always)]
        unsafe fn load_nines(_: V3, from: *const f32) -> [Self::Vector; 9] {
            let mut nines = [__m256::zeroed(); 9];
            // SAFETY: the token vouches for the instructions, and the caller for the elements.
            unsafe {
                // Each half of a vector transposes a square of four. Of the last, only one is new.
                for first in [5, 0, 4] {
                    let mut rows = [nines[0]; 4];
                    for lane in 0..4 {
                        let from = from.add(9 * lane + first);
                        rows[lane] = _mm256_loadu2_m128(from.add(36), from);
                    }
                    let pairs = [
                        [
                            _mm256_unpacklo_ps(rows[0], rows[1]),
                            _mm256_unpacklo_ps(rows[2], rows[3]),
                        ],
                        [
                            _mm256_unpackhi_ps(rows[0], rows[1]),
                            _mm256_unpackhi_ps(rows[2], rows[3]),
                        ],
                    ];
                    for half in 0..2 {
                        let [a, b] = pairs[half];
                        nines[first + 2 * half] = _mm256_shuffle_ps::<0x44>(a, b);
                        nines[first + 2 * half + 1] = _mm256_shuffle_ps::<0xee>(a, b);
                    }
                }
            }
            cast(nines)
        }
    }

    impl Shuffles<V3> for f64 {
        pairs! { V3,
            unzip(a, b) {
                let (even, odd) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
                [_mm256_permute4x64_pd::<0xd8>(even), _mm256_permute4x64_pd::<0xd8>(odd)]
            }
            interleave(a, b) {
                let (low, high) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
                [_mm256_permute2f128_pd::<0x20>(low, high), _mm256_permute2f128_pd::<0x31>(low, high)]
            }
        }
    }

    /// Each lane takes the lane of `a` and `b`, laid end to end, that a formula gives.
    macro_rules! pick {
        ($T:ty, $a:expr, $b:expr, |$lane:ident| $source:expr) => {{
            const WORDS: usize = size_of::<$T>() / 4;
            const ORDER: [u32; 16] = {
                let (mut order, mut word) = ([0; 16], 0);
                while word < 16 {
                    let $lane = word / WORDS;
                    order[word] = (($source) * WORDS + (word & (WORDS - 1))) as u32;
                    word += 1;
                }
                order
            };
            _mm512_permutex2var_ps($a, cast(ORDER), $b)
        }};
    }

    /// Every third lane of three vectors, from `first` on.
    macro_rules! third {
        ($T:ty, $three:expr, $first:literal) => {{
            const LANES: usize = 64 / size_of::<$T>();
            let most = pick!($T, $three[0], $three[1], |lane| (3 * lane + $first) % (2 * LANES));
            pick!($T, most, $three[2], |lane| {
                if 3 * lane + $first < 2 * LANES { lane } else { 3 * lane + $first - LANES }
            })
        }};
    }

    macro_rules! wide {
        ($($T:ty),+) => {$(
            impl Shuffles<V4> for $T {
                pairs! { V4,
                    unzip(a, b) {
                        [pick!($T, a, b, |lane| 2 * lane), pick!($T, a, b, |lane| 2 * lane + 1)]
                    }
                    interleave(a, b) {
                        const LANES: usize = 64 / size_of::<$T>();
                        [
                            pick!($T, a, b, |lane| lane % 2 * LANES + lane / 2),
                            pick!($T, a, b, |lane| lane % 2 * LANES + (LANES + lane) / 2),
                        ]
                    }
                }

                #[inline(always)]
                unsafe fn load_nines(_: V4, from: *const $T) -> [<$T as Lanes<V4>>::Vector; 9] {
                    // SAFETY: the token vouches for the instructions, and the caller for the elements.
                    unsafe {
                        let mut nines = from.cast::<[__m512; 9]>().read_unaligned();
                        for _ in 0..2 {
                            let before = nines;
                            for part in 0..3 {
                                let three = [before[3 * part], before[3 * part + 1], before[3 * part + 2]];
                                nines[part] = third!($T, three, 0);
                                nines[3 + part] = third!($T, three, 1);
                                nines[6 + part] = third!($T, three, 2);
                            }
                        }
                        cast(nines)
                    }
                }
            }
        )+};
    }

    wide!(f32, f64);
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use tandem_simd::pulp::aarch64::Neon;

    use super::Shuffles;

    impl Shuffles<Neon> for f32 {
        pairs! { Neon,
            unzip(a, b) { [vuzp1q_f32(a, b), vuzp2q_f32(a, b)] }
            interleave(a, b) { [vzip1q_f32(a, b), vzip2q_f32(a, b)] }
        }
    }

    impl Shuffles<Neon> for f64 {}
}
