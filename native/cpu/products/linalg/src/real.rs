//! The two types that matrices are factored in, and their vector instructions.

use std::ops::{Add, Mul, Neg, Sub};

use bytemuck::Pod;
use tandem_gemm::Number;
use tandem_simd::pulp::Simd;

/// Defines a function whose body is compiled for each instruction set, which `$simd` stands for.
/// Only what is inlined into it gets the wider instructions. Its arguments' one lifetime is `'a`.
macro_rules! vectorized {
    ($(#[$about:meta])* $visible:vis fn $name:ident$(<$T:ident>)?(
        $simd:ident $(, $argument:ident: $type:ty)* $(,)?
    ) $(-> $result:ty)? $body:block) => {
        $(#[$about])*
        #[inline(never)]
        $visible fn $name<'a $(, $T: $crate::real::Real)?>($($argument: $type),*) $(-> $result)? {
            use tandem_simd::pulp::{Simd, WithSimd};

            struct Kernel<'a $(, $T)?> {
                $($argument: $type,)*
                _borrowed: std::marker::PhantomData<&'a ($($T,)?)>,
            }

            impl<'a $(, $T: $crate::real::Real)?> WithSimd for Kernel<'a $(, $T)?> {
                #[allow(unused_parens, reason = "they are the type if there is no result")]
                type Output = ($($result)?);

                #[inline(always)]
                fn with_simd<S: Simd>(self, $simd: S) -> Self::Output {
                    $(
                        #[allow(unused_mut, reason = "the body may or may not change it")]
                        let mut $argument = self.$argument;
                    )*
                    $body
                }
            }

            let _borrowed = std::marker::PhantomData;
            tandem_simd::dispatch(Kernel::<'a $(, $T)?> { $($argument,)* _borrowed })
        }
    };
}

pub trait Real:
    Number
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    type Vector<S: Simd>: Pod;
    /// An unsigned integer of its size.
    type Bits: Pod + Ord + Default;

    const ZERO: Self;
    const ONE: Self;
    const IS_SINGLE: bool;
    /// The elements of a cache line, which is also the widest vector.
    const LINE: usize = 64 / size_of::<Self>();
    const LEAST_NORMAL: f64;
    /// The relative error that an iteration stops at.
    const PRECISION: f64;
    /// Below this, a sum of squares may have lost terms that matter to underflow.
    const SAFE_SQUARE: f64;
    /// Beside a balanced matrix this is nothing, and numbers below it soon become subnormal.
    const NEGLIGIBLE: f64;

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    fn abs(self) -> Self;
    /// `a × b + c`, rounded as [`Self::mul_add`] rounds each lane.
    fn fused<S: Simd>(a: Self, b: Self, c: Self) -> Self;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn sum<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn product<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn mul_add<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
    /// The greater of `most` and the magnitude of `a`. A NaN may or may not win.
    fn greater<S: Simd>(simd: S, most: Self::Vector<S>, a: Self::Vector<S>) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    fn greatest<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    /// Lanes past the end of the slice are zero.
    fn load_part<S: Simd>(simd: S, from: &[Self]) -> Self::Vector<S>;
    fn store_part<S: Simd>(simd: S, to: &mut [Self], a: Self::Vector<S>);
}

macro_rules! real {
    ($T:ident, $bits:ty, [$precision:expr, $safe:expr, $negligible:expr], $vector:ident,
        $splat:ident $add:ident $mul:ident $mul_add:ident $abs:ident $max:ident
        $total:ident $greatest:ident $load:ident $store:ident) => {
        impl Real for $T {
            type Vector<S: Simd> = S::$vector;
            type Bits = $bits;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const IS_SINGLE: bool = size_of::<$T>() == 4;
            const LEAST_NORMAL: f64 = $T::MIN_POSITIVE as f64;
            const PRECISION: f64 = $precision;
            const SAFE_SQUARE: f64 = $safe;
            const NEGLIGIBLE: f64 = $negligible;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $T
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $T::abs(self)
            }

            #[inline(always)]
            fn fused<S: Simd>(a: Self, b: Self, c: Self) -> Self {
                // Only the baseline has no vectors, and only it has no fused instruction.
                if lanes::<Self, S>() > 1 { $T::mul_add(a, b, c) } else { a * b + c }
            }

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn sum<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn product<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$mul(a, b)
            }

            #[inline(always)]
            fn mul_add<S: Simd>(
                simd: S,
                a: S::$vector,
                b: S::$vector,
                c: S::$vector,
            ) -> S::$vector {
                if lanes::<Self, S>() > 1 {
                    simd.$mul_add(a, b, c)
                } else {
                    simd.$add(simd.$mul(a, b), c)
                }
            }

            #[inline(always)]
            fn greater<S: Simd>(simd: S, most: S::$vector, a: S::$vector) -> S::$vector {
                simd.$max(simd.$abs(a), most)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, a: S::$vector) -> Self {
                simd.$total(a)
            }

            #[inline(always)]
            fn greatest<S: Simd>(simd: S, a: S::$vector) -> Self {
                simd.$greatest(a)
            }

            #[inline(always)]
            fn load_part<S: Simd>(simd: S, from: &[Self]) -> S::$vector {
                simd.$load(from)
            }

            #[inline(always)]
            fn store_part<S: Simd>(simd: S, to: &mut [Self], a: S::$vector) {
                simd.$store(to, a)
            }
        }
    };
}

// Iterations run in float64 for both, so for float32 they can stop below its rounding.
#[rustfmt::skip]
real!(f32, u32, [f32::EPSILON as f64 / 4.0, 1e-25, 1e-30], f32s,
    splat_f32s add_f32s mul_f32s mul_add_f32s abs_f32s max_f32s
    reduce_sum_f32s reduce_max_f32s partial_load_f32s partial_store_f32s);
#[rustfmt::skip]
real!(f64, u64, [f64::EPSILON, 1e-200, 1e-290], f64s,
    splat_f64s add_f64s mul_f64s mul_add_f64s abs_f64s max_f64s
    reduce_sum_f64s reduce_max_f64s partial_load_f64s partial_store_f64s);

#[inline(always)]
pub const fn lanes<T: Real, S: Simd>() -> usize {
    size_of::<T::Vector<S>>() / size_of::<T>()
}

/// The vector that starts at `at`.
#[inline(always)]
pub fn load<T: Real, S: Simd>(_: S, from: &[T], at: usize) -> T::Vector<S> {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&from[at..][..lanes::<T, S>()]))
}

#[inline(always)]
pub fn store<T: Real, S: Simd>(_: S, to: &mut [T], at: usize, vector: T::Vector<S>) {
    bytemuck::cast_slice_mut(&mut to[at..][..lanes::<T, S>()])
        .copy_from_slice(bytemuck::bytes_of(&vector));
}

/// The vectors of a slice that starts on a cache line, or a whole number of vectors after one.
#[inline(always)]
pub fn vectors<T: Real, S: Simd>(_: S, elements: &[T]) -> &[T::Vector<S>] {
    bytemuck::cast_slice(elements)
}

#[inline(always)]
pub fn vectors_mut<T: Real, S: Simd>(_: S, elements: &mut [T]) -> &mut [T::Vector<S>] {
    bytemuck::cast_slice_mut(elements)
}

/// The elements of scratch space that hold `count` numbers of 8 bytes, in whole cache lines.
pub fn room_for_words<T: Real>(count: usize) -> usize {
    count.next_multiple_of(16) * (8 / size_of::<T>())
}

/// Cuts `count` numbers of 8 bytes from the start of scratch space, which is on a cache line.
pub fn take_words<'a, T: Real, W: Pod>(scratch: &mut &'a mut [T], count: usize) -> &'a mut [W] {
    let part = scratch.split_off_mut(..room_for_words::<T>(count)).expect("the parts were counted");
    &mut bytemuck::cast_slice_mut(part)[..count]
}
