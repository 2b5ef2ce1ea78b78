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
    /// Exchanges the two parts of each number.
    fn swapped(self) -> Self;
    fn reversed(self) -> Self;

    /// Two elements of as many lines as it has lanes, which lie `pitch` real numbers apart.
    ///
    /// # Safety
    /// The lines have those elements.
    unsafe fn load_across(first: *const Complex<T>, pitch: isize) -> [Self; 2];

    /// The reverse of [`Self::load_across`].
    ///
    /// # Safety
    /// The lines have those elements, and nothing else is using them.
    unsafe fn store_across(pair: [Self; 2], first: *mut Complex<T>, pitch: isize);

    #[inline(always)]
    fn plus_scaled(self, a: Self, b: Self) -> Self {
        self.plus(a.scaled(b))
    }

    #[inline(always)]
    fn minus_scaled(self, a: Self, b: Self) -> Self {
        self.minus(a.scaled(b))
    }

    /// Multiplies each number by the same one.
    #[inline(always)]
    fn times_one(self, other: &Complex<T>) -> Self {
        self.times(Self::splat(other.re, other.im))
    }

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
    fn swapped(self) -> Self {
        Self::new(self.im, self.re)
    }

    #[inline(always)]
    fn reversed(self) -> Self {
        self
    }

    #[inline(always)]
    unsafe fn load_across(first: *const Self, _: isize) -> [Self; 2] {
        // SAFETY: the caller's promise.
        unsafe { first.cast::<[Self; 2]>().read() }
    }

    #[inline(always)]
    unsafe fn store_across(pair: [Self; 2], first: *mut Self, _: isize) {
        // SAFETY: the caller's promise.
        unsafe { first.cast::<[Self; 2]>().write(pair) }
    }
}

/// Code that is compiled for each kind of vector. All that it calls must be `#[inline(always)]`.
pub trait Loop<T: Float> {
    fn run<V: Vector<T>>(self);
}

/// Whether [`dispatch`] has vectors of more than one number.
#[inline(always)]
pub fn has_vectors() -> bool {
    cfg!(target_arch = "x86_64") && tandem_simd::Isa::current() != tandem_simd::Isa::Baseline
}

/// AVX-512 gets the vectors of AVX2, as it does in RustFFT.
#[inline(always)]
pub fn dispatch<T: Float>(work: impl Loop<T>) {
    #[cfg(target_arch = "x86_64")]
    if has_vectors() {
        // SAFETY: each other set of x86-64 includes AVX2 and FMA.
        return unsafe { crate::avx2::run(work) };
    }
    work.run::<Complex<T>>();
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

/// What [`Mirror`] makes of a bin and its image. The twiddle has been multiplied by `odd`.
#[inline(always)]
pub fn mirrored<T: Float, V: Vector<T>>(bin: V, image: V, even: V, twiddle: V) -> [V; 2] {
    let conjugate = V::splat(T::one(), -T::one());
    let sum = bin.plus_scaled(image, conjugate).scaled(even);
    let turned = bin.minus_scaled(image, conjugate).times(twiddle);
    [sum.plus(turned), sum.minus(turned).scaled(conjugate)]
}

impl<T: Float> Mirror<'_, T> {
    /// Does whole vectors from `start` on, and says where they end.
    #[inline(always)]
    fn run_from<V: Vector<T>>(&mut self, start: usize) -> usize {
        let (even, odd) = (V::splat(self.even, self.even), V::splat(self.odd, self.odd));
        let count = self.low.len();
        let lows = self.low[start..].chunks_exact_mut(V::LANES);
        let highs = self.high[..count - start].rchunks_exact_mut(V::LANES);
        let twiddles = self.twiddles[start..count].chunks_exact(V::LANES);
        for ((low, high), twiddle) in lows.zip(highs).zip(twiddles) {
            let twiddle = V::load(twiddle).scaled(odd);
            let [bin, image] = mirrored(V::load(low), V::load(high).reversed(), even, twiddle);
            bin.store(low);
            image.reversed().store(high);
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
