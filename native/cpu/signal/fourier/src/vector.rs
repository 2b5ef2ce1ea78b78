//! The loops around a transform, over vectors of complex numbers.

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use num_complex::Complex;

use crate::float::Float;

/// Complex numbers, each with its two parts side by side.
pub trait Vector<T: Float>: Pod {
    const LANES: usize = size_of::<Self>() / size_of::<Complex<T>>();

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    /// Multiplies each part by the same part of `other`.
    fn scaled(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn reversed(self) -> Self;

    #[inline(always)]
    fn splat(re: T, im: T) -> Self {
        Self::load(&[Complex::new(re, im); 4])
    }

    #[inline(always)]
    fn load(from: &[Complex<T>]) -> Self {
        pod_read_unaligned(cast_slice(&from[..Self::LANES]))
    }

    #[inline(always)]
    fn store(self, to: &mut [Complex<T>]) {
        to[..Self::LANES].copy_from_slice(cast_slice(&[self]));
    }
}

impl<T: Float> Vector<T> for Complex<T> {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self - other
    }

    #[inline(always)]
    fn scaled(self, other: Self) -> Self {
        Self::new(self.re * other.re, self.im * other.im)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn reversed(self) -> Self {
        self
    }
}

/// Code that is compiled for each kind of vector. All that it calls must be `#[inline(always)]`.
pub trait Loop<T: Float> {
    fn run<V: Vector<T>>(self);
}

/// AVX-512 gets the vectors of AVX2, as it does in RustFFT.
#[inline(always)]
pub fn dispatch<T: Float>(work: impl Loop<T>) {
    #[cfg(target_arch = "x86_64")]
    if tandem_simd::Isa::current() != tandem_simd::Isa::Baseline {
        // SAFETY: each other set of x86-64 includes AVX2 and FMA.
        return unsafe { avx2::run(work) };
    }
    work.run::<Complex<T>>();
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Float, Loop, Vector};

    #[target_feature(enable = "avx2,fma")]
    pub fn run<T: Float>(work: impl Loop<T>) {
        work.run::<T::Avx2>();
    }

    macro_rules! methods {
        ($($name:ident($a:ident $(, $b:ident)?) $body:block)+) => {$(
            #[inline(always)]
            fn $name(self $(, $b: Self)?) -> Self {
                let $a = self;
                // SAFETY: only `run` names these vectors.
                unsafe { $body }
            }
        )+};
    }

    impl Vector<f32> for __m256 {
        methods! {
            plus(a, b) { _mm256_add_ps(a, b) }
            minus(a, b) { _mm256_sub_ps(a, b) }
            scaled(a, b) { _mm256_mul_ps(a, b) }
            times(a, b) {
                let crossed = _mm256_mul_ps(_mm256_permute_ps::<0xb1>(a), _mm256_movehdup_ps(b));
                _mm256_fmaddsub_ps(a, _mm256_moveldup_ps(b), crossed)
            }
            reversed(a) { _mm256_castpd_ps(_mm256_permute4x64_pd::<0x1b>(_mm256_castps_pd(a))) }
        }
    }

    impl Vector<f64> for __m256d {
        methods! {
            plus(a, b) { _mm256_add_pd(a, b) }
            minus(a, b) { _mm256_sub_pd(a, b) }
            scaled(a, b) { _mm256_mul_pd(a, b) }
            times(a, b) {
                let crossed = _mm256_mul_pd(_mm256_permute_pd::<5>(a), _mm256_permute_pd::<15>(b));
                _mm256_fmaddsub_pd(a, _mm256_movedup_pd(b), crossed)
            }
            reversed(a) { _mm256_permute2f128_pd::<1>(a, a) }
        }
    }
}

/// Multiplies each value by its factor, and by `common`.
#[inline(always)]
pub fn multiply_with<T: Float, V: Vector<T>>(
    values: &mut [Complex<T>],
    factors: &[Complex<T>],
    common: Option<Complex<T>>,
) {
    #[inline(always)]
    fn each<T: Float, V: Vector<T>>(
        values: &mut [Complex<T>],
        factors: &[Complex<T>],
        common: Option<Complex<T>>,
    ) {
        for (to, from) in values.chunks_exact_mut(V::LANES).zip(factors.chunks_exact(V::LANES)) {
            let mut factor = V::load(from);
            if let Some(Complex { re, im }) = common {
                factor = factor.times(V::splat(re, im));
            }
            V::load(to).times(factor).store(to);
        }
    }
    let whole = values.len() / V::LANES * V::LANES;
    each::<T, V>(&mut values[..whole], factors, common);
    each::<T, Complex<T>>(&mut values[whole..], &factors[whole..], common);
}

/// Multiplies each value by its factor.
pub struct Multiply<'a, T>(pub &'a mut [Complex<T>], pub &'a [Complex<T>]);

impl<T: Float> Loop<T> for Multiply<'_, T> {
    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        multiply_with::<T, V>(self.0, self.1, None);
    }
}

/// Multiplies each real value by its factor, as far as both go.
pub struct Taper<'a, T>(pub &'a mut [T], pub &'a [T]);

impl<T: Float> Loop<T> for Taper<'_, T> {
    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        for (value, &factor) in self.0.iter_mut().zip(self.1) {
            *value = *value * factor;
        }
    }
}

pub struct Scale<'a, T>(pub &'a mut [T], pub T);

impl<T: Float> Loop<T> for Scale<'_, T> {
    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        for value in self.0 {
            *value = *value * self.1;
        }
    }
}

/// Goes between the spectrum of a real signal and that of its pairs as complex numbers.
///
/// Each bin from `low` up meets its mirror image from the end of `high` down. With s and d the sum
/// and the difference of the bin and the image's conjugate, and t the bin's twiddle, the bin becomes
/// `even` s + `odd` t d, and the image the conjugate of `even` s − `odd` t d.
pub struct Mirror<'a, T> {
    pub low: &'a mut [Complex<T>],
    pub high: &'a mut [Complex<T>],
    pub twiddles: &'a [Complex<T>],
    pub even: T,
    pub odd: T,
}

impl<T: Float> Mirror<'_, T> {
    /// Does whole vectors from `start` on, and says where they end.
    #[inline(always)]
    fn run_from<V: Vector<T>>(&mut self, start: usize) -> usize {
        let (even, odd) = (V::splat(self.even, self.even), V::splat(self.odd, self.odd));
        let (conjugate, count) = (V::splat(T::one(), -T::one()), self.low.len());
        let lows = self.low[start..].chunks_exact_mut(V::LANES);
        let highs = self.high[..count - start].rchunks_exact_mut(V::LANES);
        let twiddles = self.twiddles[start..count].chunks_exact(V::LANES);
        for ((low, high), twiddle) in lows.zip(highs).zip(twiddles) {
            let (bin, image) = (V::load(low), V::load(high).reversed().scaled(conjugate));
            let sum = bin.plus(image).scaled(even);
            let turned = bin.minus(image).scaled(odd).times(V::load(twiddle));
            sum.plus(turned).store(low);
            sum.minus(turned).scaled(conjugate).reversed().store(high);
        }
        count - (count - start) % V::LANES
    }
}

impl<T: Float> Loop<T> for Mirror<'_, T> {
    #[inline(always)]
    fn run<V: Vector<T>>(mut self) {
        let done = self.run_from::<V>(0);
        self.run_from::<Complex<T>>(done);
    }
}
