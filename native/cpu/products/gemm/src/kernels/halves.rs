//! Loads a left side as it is stored, so that 16-bit weights are widened in registers.

use tandem_simd::pulp;

use super::lanes::{Lanes, Unit};

/// An element type that loads as vectors of `T`.
pub trait Stored<T: Lanes<S>, S: Unit>: Copy + Default {
    /// # Safety
    /// A vector's worth of elements is readable. For float16 on x86-64, the CPU has F16C.
    unsafe fn load(simd: S, from: *const Self) -> T::Vector;

    /// Lanes past the end of the slice are zero.
    ///
    /// # Safety
    /// The CPU is as for [`Self::load`].
    #[inline(always)]
    unsafe fn load_part(simd: S, from: &[Self]) -> T::Vector {
        let mut padded = [Self::default(); 16];
        padded[..from.len()].copy_from_slice(from);
        // SAFETY: no vector has more lanes than the array.
        unsafe { Self::load(simd, padded.as_ptr()) }
    }
}

impl<T: Lanes<S>, S: Unit> Stored<T, S> for T {
    #[inline(always)]
    unsafe fn load(_: S, from: *const T) -> T::Vector {
        // SAFETY: the caller's promise.
        unsafe { <T as Lanes<S>>::load(from) }
    }

    #[inline(always)]
    unsafe fn load_part(simd: S, from: &[T]) -> T::Vector {
        <T as Lanes<S>>::load_part(simd, from)
    }
}

macro_rules! halves {
    ($($half:ty, $unit:ty, |$from:ident| $load:expr;)+) => {$(
        impl Stored<f32, $unit> for $half {
            #[inline(always)]
            unsafe fn load(_: $unit, $from: *const Self) -> <f32 as Lanes<$unit>>::Vector {
                // SAFETY: the token vouches for the instructions, and the caller for the rest.
                bytemuck::cast(unsafe { $load })
            }
        }
    )+};
}

#[cfg(target_arch = "x86_64")]
pub use x86::widen;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use pulp::x86::{V3, V4};

    use super::*;

    halves! {
        // One shuffle, where widening and shifting would take two ports from the multiply-adds.
        tandem_base::bf16, V3, |from| _mm256_shuffle_epi8(
            _mm256_broadcastsi128_si256(_mm_loadu_si128(from.cast())),
            bytemuck::cast([0, 1, 2, 3, 4, 5, 6, 7].map(|lane: u32| 0x0100_8080 + 0x0202_0000 * lane)),
        );
        tandem_base::f16, V3, |from| widen(_mm_loadu_si128(from.cast()));
        tandem_base::bf16, V4, |from| _mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast())));
        tandem_base::f16, V4, |from| _mm512_cvtph_ps(_mm256_loadu_si256(from.cast()));
    }

    /// The intrinsic would not be inlined, since F16C is not among the features of [`V3`].
    #[inline]
    #[target_feature(enable = "avx")]
    pub unsafe fn widen(halves: __m128i) -> __m256 {
        let singles;
        // SAFETY: the caller vouches for F16C, and the instruction touches only these registers.
        unsafe {
            std::arch::asm!(
                "vcvtph2ps {}, {}",
                lateout(ymm_reg) singles,
                in(xmm_reg) halves,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        singles
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use pulp::aarch64::Neon;

    use super::*;

    halves! {
        tandem_base::bf16, Neon, |from| vshll_n_u16::<16>(vld1_u16(from.cast()));
        tandem_base::f16, Neon, |from| {
            let singles: float32x4_t;
            std::arch::asm!(
                "fcvtl {:v}.4s, {:v}.4h",
                lateout(vreg) singles,
                in(vreg) vld1_u16(from.cast()),
                options(pure, nomem, nostack, preserves_flags),
            );
            singles
        };
    }
}
