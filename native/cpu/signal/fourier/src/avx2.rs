//! Vectors of four complex64 or two complex128.

use std::arch::x86_64::*;

use num_complex::Complex;

use crate::float::Float;
use crate::vector::{Loop, Vector};

#[target_feature(enable = "avx2,fma")]
pub fn run<T: Float>(work: impl Loop<T>) {
    work.run::<T::Avx2>();
}

macro_rules! methods {
    ($($name:ident($a:ident $(, $b:ident: $type:ty)*) $body:block)+) => {$(
        #[inline(always)]
        fn $name(self $(, $b: $type)*) -> Self {
            let $a = self;
            // SAFETY: only `run` names these vectors.
            unsafe { $body }
        }
    )+};
}

impl Vector<f32> for __m256 {
    methods! {
        plus(a, b: Self) { _mm256_add_ps(a, b) }
        minus(a, b: Self) { _mm256_sub_ps(a, b) }
        scaled(a, b: Self) { _mm256_mul_ps(a, b) }
        plus_scaled(a, b: Self, c: Self) { _mm256_fmadd_ps(b, c, a) }
        minus_scaled(a, b: Self, c: Self) { _mm256_fnmadd_ps(b, c, a) }
        times(a, b: Self) {
            let crossed = _mm256_mul_ps(a.swapped(), _mm256_movehdup_ps(b));
            _mm256_fmaddsub_ps(a, _mm256_moveldup_ps(b), crossed)
        }
        times_one(a, b: &Complex<f32>) {
            let crossed = _mm256_mul_ps(a.swapped(), _mm256_set1_ps(b.im));
            _mm256_fmaddsub_ps(a, _mm256_set1_ps(b.re), crossed)
        }
        swapped(a) { _mm256_permute_ps::<0xb1>(a) }
        reversed(a) { _mm256_castpd_ps(_mm256_permute4x64_pd::<0x1b>(_mm256_castps_pd(a))) }
    }

    #[inline(always)]
    unsafe fn load_across(first: *const Complex<f32>, pitch: isize) -> [Self; 2] {
        let line = |index: isize| first.cast::<f32>().wrapping_offset(index * pitch);
        // SAFETY: the caller's promise, and only `run` names these vectors.
        unsafe {
            interleaved(_mm256_loadu2_m128(line(2), line(0)), _mm256_loadu2_m128(line(3), line(1)))
        }
    }

    #[inline(always)]
    unsafe fn store_across([a, b]: [Self; 2], first: *mut Complex<f32>, pitch: isize) {
        let line = |index: isize| first.cast::<f32>().wrapping_offset(index * pitch);
        let [even, odd] = interleaved(a, b);
        // SAFETY: the caller's promise, and only `run` names these vectors.
        unsafe {
            _mm256_storeu2_m128(line(2), line(0), even);
            _mm256_storeu2_m128(line(3), line(1), odd);
        }
    }
}

/// Transposes the 2 × 2 complex numbers in each half.
#[inline(always)]
fn interleaved(a: __m256, b: __m256) -> [__m256; 2] {
    // SAFETY: only `run` names these vectors.
    unsafe { [_mm256_shuffle_ps::<0x44>(a, b), _mm256_shuffle_ps::<0xee>(a, b)] }
}

impl Vector<f64> for __m256d {
    methods! {
        plus(a, b: Self) { _mm256_add_pd(a, b) }
        minus(a, b: Self) { _mm256_sub_pd(a, b) }
        scaled(a, b: Self) { _mm256_mul_pd(a, b) }
        plus_scaled(a, b: Self, c: Self) { _mm256_fmadd_pd(b, c, a) }
        minus_scaled(a, b: Self, c: Self) { _mm256_fnmadd_pd(b, c, a) }
        times(a, b: Self) {
            let crossed = _mm256_mul_pd(a.swapped(), _mm256_permute_pd::<15>(b));
            _mm256_fmaddsub_pd(a, _mm256_movedup_pd(b), crossed)
        }
        times_one(a, b: &Complex<f64>) {
            let crossed = _mm256_mul_pd(a.swapped(), _mm256_set1_pd(b.im));
            _mm256_fmaddsub_pd(a, _mm256_set1_pd(b.re), crossed)
        }
        swapped(a) { _mm256_permute_pd::<5>(a) }
        reversed(a) { _mm256_permute2f128_pd::<1>(a, a) }
    }

    #[inline(always)]
    unsafe fn load_across(first: *const Complex<f64>, pitch: isize) -> [Self; 2] {
        let (low, high) = (first.cast::<f64>(), first.cast::<f64>().wrapping_offset(pitch));
        // SAFETY: the caller's promise, and only `run` names these vectors.
        unsafe { [_mm256_loadu2_m128d(high, low), _mm256_loadu2_m128d(high.add(2), low.add(2))] }
    }

    #[inline(always)]
    unsafe fn store_across([a, b]: [Self; 2], first: *mut Complex<f64>, pitch: isize) {
        let (low, high) = (first.cast::<f64>(), first.cast::<f64>().wrapping_offset(pitch));
        // SAFETY: the caller's promise, and only `run` names these vectors.
        unsafe {
            _mm256_storeu2_m128d(high, low, a);
            _mm256_storeu2_m128d(high.add(2), low.add(2), b);
        }
    }
}
