//! The vector operations that the kernels need, for each element type and instruction set.

use bytemuck::Pod;
use tandem_simd::pulp::{self, Simd};

use crate::Number;

/// An instruction set that kernels are compiled for.
pub trait Unit: Simd {
    /// Without the instruction, a fused multiply-add is a slow library call.
    const FUSED: bool;

    /// # Safety
    /// The CPU has this instruction set.
    unsafe fn token() -> Self;
}

macro_rules! units {
    ($($(#[$only:meta])? $unit:ty, $fused:literal, $token:expr;)+) => {$(
        $(#[$only])?
        impl Unit for $unit {
            const FUSED: bool = $fused;

            #[inline(always)]
            unsafe fn token() -> Self {
                // SAFETY: the caller vouches for the CPU.
                #[allow(unused_unsafe, reason = "the portable sets need no promise")]
                unsafe { $token }
            }
        }
    )+};
}

units! {
    pulp::Scalar128b, false, Self;
    pulp::Scalar512b, false, Self;
    #[cfg(target_arch = "x86_64")] pulp::x86::V3, true, Self::new_unchecked();
    #[cfg(target_arch = "x86_64")] pulp::x86::V4, true, Self::new_unchecked();
    #[cfg(target_arch = "aarch64")] pulp::aarch64::Neon, true, Self::new_unchecked();
}

/// The vectors of a number in one instruction set.
pub trait Lanes<S: Unit>: Number {
    type Vector: Pod;
    const LANES: usize = size_of::<Self::Vector>() / size_of::<Self>();

    fn splat(simd: S, value: Self) -> Self::Vector;
    fn add(simd: S, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(simd: S, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(simd: S, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul_add(simd: S, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn sum(simd: S, vector: Self::Vector) -> Self;
    /// Lanes past the end of the slice are zero.
    fn load_part(simd: S, from: &[Self]) -> Self::Vector;
    fn store_part(simd: S, to: &mut [Self], vector: Self::Vector);

    /// # Safety
    /// A vector's worth of elements is readable.
    #[inline(always)]
    unsafe fn load(from: *const Self) -> Self::Vector {
        // SAFETY: the caller's promise.
        unsafe { from.cast::<Self::Vector>().read_unaligned() }
    }

    /// # Safety
    /// A vector's worth of elements is writable.
    #[inline(always)]
    unsafe fn store(to: *mut Self, vector: Self::Vector) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<Self::Vector>().write_unaligned(vector) }
    }
}

macro_rules! lanes {
    ($T:ty, $vector:ident, $splat:ident, $add:ident, $sub:ident, $mul:ident, $load:ident,
        $store:ident $(, $fused:ident, $sum:ident)?) => {
        impl<S: Unit> Lanes<S> for $T {
            type Vector = S::$vector;

            #[inline(always)]
            fn splat(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn add(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn sub(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$sub(a, b)
            }

            #[inline(always)]
            fn mul(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$mul(a, b)
            }

            #[inline(always)]
            fn mul_add(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                $(if S::FUSED {
                    return simd.$fused(a, b, c);
                })?
                simd.$add(simd.$mul(a, b), c)
            }

            #[inline(always)]
            fn sum(_simd: S, vector: S::$vector) -> Self {
                $(if S::FUSED {
                    return _simd.$sum(vector);
                })?
                let lanes: &[Self] = bytemuck::cast_slice(std::slice::from_ref(&vector));
                lanes.iter().fold(Self::default(), |sum, &lane| sum.plus(lane))
            }

            #[inline(always)]
            fn load_part(simd: S, from: &[Self]) -> S::$vector {
                simd.$load(from)
            }

            #[inline(always)]
            fn store_part(simd: S, to: &mut [Self], vector: S::$vector) {
                simd.$store(to, vector)
            }
        }
    };
}

#[rustfmt::skip]
lanes!(f32, f32s, splat_f32s, add_f32s, sub_f32s, mul_f32s, partial_load_f32s, partial_store_f32s,
    mul_add_f32s, reduce_sum_f32s);
#[rustfmt::skip]
lanes!(f64, f64s, splat_f64s, add_f64s, sub_f64s, mul_f64s, partial_load_f64s, partial_store_f64s,
    mul_add_f64s, reduce_sum_f64s);
lanes!(i32, i32s, splat_i32s, add_i32s, sub_i32s, mul_i32s, partial_load_i32s, partial_store_i32s);
lanes!(i64, i64s, splat_i64s, add_i64s, sub_i64s, mul_i64s, partial_load_i64s, partial_store_i64s);
