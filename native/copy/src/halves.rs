//! Converts float16 and bfloat16 to and from float32, rounding to the nearest even.

use crate::cast::Run;

#[inline(always)]
pub(crate) fn widen_bf16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[inline(always)]
pub(crate) fn narrow_bf16(x: f32) -> u16 {
    let bits = x.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    ((if x.is_nan() { bits | 0x40_0000 } else { rounded }) >> 16) as u16
}

/// The difference of the two formats' exponent biases, in a float32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
const LEAST_NORMAL: f32 = 1.0 / 16384.0;

/// # Safety
/// As [`Run::map`], from float16 to float32.
pub(crate) unsafe fn widen_f16(run: Run) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller's promise.
    let run = unsafe { f16c::apply(run, f16c::widen) };
    let widen = |bits: u16| {
        let shifted = u32::from(bits & 0x7fff) << 13;
        let magnitude = match bits & 0x7c00 {
            0 => (f32::from(bits & 0x3ff) * (LEAST_NORMAL / 1024.0)).to_bits(),
            0x7c00 => shifted + 2 * REBIAS,
            _ => shifted + REBIAS,
        };
        magnitude | u32::from(bits & 0x8000) << 16
    };
    // SAFETY: the caller's promise.
    unsafe { run.map(widen) }
}

/// # Safety
/// As [`Run::map`], from float32 to float16.
pub(crate) unsafe fn narrow_f16(run: Run) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller's promise.
    let run = unsafe { f16c::apply(run, f16c::narrow) };
    let narrow = |x: f32| {
        let bits = x.abs().to_bits();
        let magnitude = if x.abs() < LEAST_NORMAL {
            // A float32 near one half has the spacing of a subnormal float16.
            (x.abs() + 0.5).to_bits() - 0.5f32.to_bits()
        } else if x.is_nan() {
            0x7e00 | (bits >> 13 & 0x3ff)
        } else {
            ((bits - REBIAS + 0xfff + (bits >> 13 & 1)) >> 13).min(0x7c00)
        };
        (magnitude | (x.to_bits() >> 16 & 0x8000)) as u16
    };
    // SAFETY: the caller's promise.
    unsafe { run.map(narrow) }
}

#[cfg(target_arch = "x86_64")]
mod f16c {
    use std::arch::x86_64::*;

    use tandem_simd::Isa;

    use super::Run;

    /// Runs `vectors` if the CPU can, and returns what is left to convert.
    ///
    /// # Safety
    /// `run` has the types that `vectors` converts.
    pub unsafe fn apply(run: Run, vectors: unsafe fn(Run) -> Run) -> Run {
        let usable = Isa::current() != Isa::Baseline && is_x86_feature_detected!("f16c");
        // SAFETY: the CPU has F16C.
        if usable { unsafe { vectors(run) } } else { run }
    }

    #[target_feature(enable = "avx,f16c")]
    pub unsafe fn widen(Run { mut from, mut to, length }: Run) -> Run {
        for _ in 0..length / 8 {
            // SAFETY: eight more elements are in the run.
            unsafe {
                _mm256_storeu_ps(to.cast(), _mm256_cvtph_ps(_mm_loadu_si128(from.cast())));
                (from, to) = (from.add(16), to.add(32));
            }
        }
        Run { from, to, length: length % 8 }
    }

    #[target_feature(enable = "avx,f16c")]
    pub unsafe fn narrow(Run { mut from, mut to, length }: Run) -> Run {
        for _ in 0..length / 8 {
            // SAFETY: eight more elements are in the run.
            unsafe {
                let singles = _mm256_loadu_ps(from.cast());
                _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(singles));
                (from, to) = (from.add(32), to.add(16));
            }
        }
        Run { from, to, length: length % 8 }
    }
}
