//! Vectors for kernels that keep their sums in registers, which the compiler will not do by itself.

mod shuffles;

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
use tandem_gemm::{Lanes, Number, Unit};
use tandem_simd::Isa;
use tandem_simd::math::Real;
use tandem_simd::pulp::{self, Simd, WithSimd};

use self::shuffles::Shuffles;

/// No vector has more lanes.
pub const MOST_LANES: usize = 16;

/// Code that is compiled for each kind of vector. All that it calls must be `#[inline(always)]`.
pub trait Kernel<T> {
    type Output;

    fn run<V: Vector<T>>(self) -> Self::Output;
}

pub trait Float: Number + Real {
    /// Runs `kernel` with the vectors of the current instruction set.
    fn dispatch<K: Kernel<Self>>(kernel: K) -> K::Output;

    /// The lanes of those vectors.
    fn lanes() -> usize {
        Self::dispatch(Facts).0
    }

    /// As [`Vector::MANY_REGISTERS`].
    fn has_many_registers() -> bool {
        Self::dispatch(Facts).1
    }

    /// What keeps a lane in [`Vector::masked`]. Zero clears it.
    fn kept() -> Self {
        Self::with_bits(Self::word(u64::MAX))
    }
}

struct Facts;

impl<T> Kernel<T> for Facts {
    type Output = (usize, bool);

    fn run<V: Vector<T>>(self) -> (usize, bool) {
        (V::LANES, V::MANY_REGISTERS)
    }
}

pub trait Vector<T>: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    const LANES: usize;
    /// Whether there are 32 vector registers, and not 16.
    const MANY_REGISTERS: bool;

    fn splat(value: T) -> Self;
    /// `self × b + c`.
    fn mul_add(self, b: Self, c: Self) -> Self;
    fn masked(self, mask: Self) -> Self;
    fn sum(self) -> T;
    /// The larger of each pair of lanes. A NaN in `self` stays.
    fn at_least(self, limit: Self) -> Self;
    /// The powers of two whose biased exponents are in the low bits.
    fn low_bits_as_exponent(self) -> Self;
    /// The even and the odd lanes of two vectors.
    fn unzip(pair: [Self; 2]) -> [Self; 2];
    /// The reverse of [`Self::unzip`].
    fn interleave(pair: [Self; 2]) -> [Self; 2];

    /// Loads nine adjacent elements for each lane.
    ///
    /// # Safety
    /// Nine vectors' worth of elements are readable.
    unsafe fn load_nines(from: *const T) -> [Self; 9];

    /// Lanes past the end of the slice are zero.
    fn load_within(from: &[T]) -> Self;

    /// # Safety
    /// A vector's worth of elements is readable.
    unsafe fn load(from: *const T) -> Self;

    /// # Safety
    /// A vector's worth of elements is writable.
    unsafe fn store(self, to: *mut T);

    /// Stores the first `count` lanes, or all.
    ///
    /// # Safety
    /// That many elements are writable.
    unsafe fn store_first(self, to: *mut T, count: usize);
}

/// Only [`Float::dispatch`] names this type, and only for an instruction set that the CPU has.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Register<T: Lanes<S>, S: Unit>(T::Vector);

#[inline(always)]
fn token<S: Unit>() -> S {
    // SAFETY: see `Register`.
    unsafe { S::token() }
}

macro_rules! operators {
    ($($Operator:ident $name:ident),+) => {$(
        impl<T: Lanes<S>, S: Unit> $Operator for Register<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                Self(<T as Lanes<S>>::$name(token(), self.0, other.0))
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul);

#[inline(always)]
fn lanes_of<V: Pod, T: Pod>(vector: &V) -> &[T] {
    cast_slice(std::slice::from_ref(vector))
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the lanes in registers")]
impl<T: Shuffles<S> + Real, S: Unit> Register<T, S> {
    /// Combines lane with lane, by an operation that is one instruction.
    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        let lanes: &mut [T] = cast_slice_mut(std::slice::from_mut(&mut self.0));
        for lane in 0..T::LANES {
            lanes[lane] = combine(lanes[lane], lanes_of(&other.0)[lane]);
        }
        self
    }
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the lanes in registers")]
impl<T: Shuffles<S> + Real, S: Unit> Vector<T> for Register<T, S> {
    const LANES: usize = T::LANES;
    const MANY_REGISTERS: bool = size_of::<T::Vector>() == 64 || cfg!(target_arch = "aarch64");

    #[inline(always)]
    fn splat(value: T) -> Self {
        Self(T::splat(token(), value))
    }

    #[inline(always)]
    fn mul_add(self, b: Self, c: Self) -> Self {
        Self(T::mul_add(token(), self.0, b.0, c.0))
    }

    #[inline(always)]
    fn masked(self, mask: Self) -> Self {
        Self(cast(token::<S>().and_u32s(cast(self.0), cast(mask.0))))
    }

    #[inline(always)]
    fn sum(self) -> T {
        T::sum(token(), self.0)
    }

    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        self.zip(limit, T::at_least)
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        self.zip(self, |lane, _| T::with_bits(lane.bits() << T::FRACTION))
    }

    #[inline(always)]
    fn unzip(pair: [Self; 2]) -> [Self; 2] {
        let [even, odd] = T::unzip(token(), [pair[0].0, pair[1].0]);
        [Self(even), Self(odd)]
    }

    #[inline(always)]
    fn interleave(pair: [Self; 2]) -> [Self; 2] {
        let [low, high] = T::interleave(token(), [pair[0].0, pair[1].0]);
        [Self(low), Self(high)]
    }

    #[inline(always)]
    unsafe fn load_nines(from: *const T) -> [Self; 9] {
        // SAFETY: the caller's promise.
        unsafe { T::load_nines(token(), from) }.map(Self)
    }

    #[inline(always)]
    fn load_within(from: &[T]) -> Self {
        if from.len() < T::LANES {
            return Self(T::load_part(token(), from));
        }
        // SAFETY: the slice holds a vector.
        Self(unsafe { T::load(from.as_ptr()) })
    }

    #[inline(always)]
    unsafe fn load(from: *const T) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { T::load(from) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut T) {
        // SAFETY: the caller's promise.
        unsafe { T::store(to, self.0) }
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut T, count: usize) {
        // SAFETY: each way writes only the first `count` elements.
        unsafe {
            if count >= T::LANES {
                return self.store(to);
            }
            if size_of::<Self>() == 64 {
                return T::store_part(token(), std::slice::from_raw_parts_mut(to, count), self.0);
            }
            // AVX2's masked store takes a dozen cycles on AMD.
            let from = lanes_of::<_, T>(&self.0).as_ptr();
            for part in [4, 2, 1] {
                if part < T::LANES && count & part != 0 {
                    let at = count & !(2 * part - 1);
                    to.add(at).copy_from_nonoverlapping(from.add(at), part);
                }
            }
        }
    }
}

/// # Safety
/// The CPU has `S`.
#[inline(always)]
unsafe fn run_on<T: Shuffles<S> + Real, S: Unit, K: Kernel<T>>(kernel: K) -> K::Output {
    struct With<T, S, K>(K, std::marker::PhantomData<(T, S)>);
    impl<T: Shuffles<S> + Real, S: Unit, K: Kernel<T>> WithSimd for With<T, S, K> {
        type Output = K::Output;

        #[inline(always)]
        fn with_simd<Same: Simd>(self, _: Same) -> K::Output {
            self.0.run::<Register<T, S>>()
        }
    }
    Simd::vectorize(token::<S>(), With::<T, S, K>(kernel, std::marker::PhantomData))
}

/// Asks for the vectors of AVX-512 in portable code, so that any machine tests their shapes.
#[cfg(test)]
pub static WIDE: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

macro_rules! floats {
    ($($T:ty),+) => {$(
        impl Float for $T {
            #[inline]
            fn dispatch<K: Kernel<Self>>(kernel: K) -> K::Output {
                // SAFETY: the current set is one that the CPU has, and the others are portable.
                unsafe {
                    #[cfg(test)]
                    if WIDE.load(std::sync::atomic::Ordering::Relaxed) {
                        return run_on::<Self, pulp::Scalar512b, K>(kernel);
                    }
                    match Isa::current() {
                        #[cfg(target_arch = "x86_64")]
                        Isa::Avx512 => run_on::<Self, pulp::x86::V4, K>(kernel),
                        #[cfg(target_arch = "x86_64")]
                        Isa::Avx2 => run_on::<Self, pulp::x86::V3, K>(kernel),
                        #[cfg(target_arch = "aarch64")]
                        Isa::Neon => run_on::<Self, pulp::aarch64::Neon, K>(kernel),
                        _ => run_on::<Self, pulp::Scalar128b, K>(kernel),
                    }
                }
            }
        }
    )+};
}

floats!(f32, f64);
