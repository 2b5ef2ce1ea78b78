//! Chooses the instruction set at run time, so that one library serves every CPU.

pub mod math;

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub use pulp;
use pulp::{Simd, WithSimd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Baseline = 1,
    Neon,
    Avx2,
    Avx512,
}

/// 0 until the first use.
static CURRENT: AtomicU8 = AtomicU8::new(0);

impl Isa {
    /// Narrowest first.
    const ALL: [Isa; 4] = [Isa::Baseline, Isa::Neon, Isa::Avx2, Isa::Avx512];

    /// What this CPU has, narrowest first.
    pub fn available() -> impl Iterator<Item = Isa> {
        Self::ALL.into_iter().filter(|isa| isa.is_available())
    }

    /// The one that kernels use: the widest, unless another was selected.
    #[inline]
    pub fn current() -> Isa {
        match CURRENT.load(Relaxed) {
            1 => Isa::Baseline,
            2 => Isa::Neon,
            3 => Isa::Avx2,
            4 => Isa::Avx512,
            _ => Self::detect(),
        }
    }

    /// Makes kernels use this set from now on. Returns false if the CPU lacks it.
    pub fn select(self) -> bool {
        let available = self.is_available();
        if available {
            CURRENT.store(self as u8, Relaxed);
        }
        available
    }

    pub fn name(self) -> &'static str {
        match self {
            Isa::Baseline => "baseline",
            Isa::Neon => "neon",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }

    #[cold]
    fn detect() -> Isa {
        let widest = Self::available().last().unwrap_or(Isa::Baseline);
        widest.select();
        widest
    }

    fn is_available(self) -> bool {
        match self {
            Isa::Baseline => true,
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => pulp::aarch64::Neon::is_available(),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => pulp::x86::V3::is_available(),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => pulp::x86::V4::is_available(),
            _ => false,
        }
    }
}

/// Runs `kernel` compiled for the current instruction set.
///
/// Only code inlined into `with_simd` gets the wider instructions, so mark it `#[inline(always)]`.
#[inline(always)]
pub fn dispatch<K: WithSimd>(kernel: K) -> K::Output {
    // SAFETY: `CURRENT` only ever holds a set that `is_available` confirmed.
    #[allow(unused_unsafe, reason = "other architectures have the baseline alone")]
    unsafe {
        match Isa::current() {
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => Simd::vectorize(pulp::aarch64::Neon::new_unchecked(), kernel),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => Simd::vectorize(pulp::x86::V3::new_unchecked(), kernel),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => Simd::vectorize(pulp::x86::V4::new_unchecked(), kernel),
            _ => Simd::vectorize(pulp::Scalar::new(), kernel),
        }
    }
}

/// Lets a closure that is marked `#[inline(always)]` serve as a kernel.
///
/// Unless it is made as a mere `FnOnce`, it is called through a shim that lacks the mark, and a long
/// one is then left with the baseline's instructions.
#[inline(always)]
pub fn inlined<R, F: FnOnce() -> R>(closure: F) -> F {
    closure
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Lanes;

    impl WithSimd for Lanes {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F32_LANES
        }
    }

    #[test]
    fn dispatches_to_the_selected_width() {
        for (isa, lanes) in Isa::ALL.into_iter().zip([1, 4, 8, 16]) {
            if isa.select() {
                assert_eq!(dispatch(Lanes), lanes, "{isa:?}");
            } else {
                assert_ne!(Isa::current(), isa);
            }
        }
    }
}
