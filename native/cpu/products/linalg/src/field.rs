//! The types that matrices are factored in, real or complex, and their vector instructions.

use std::ops::{Add, Mul, Neg, Sub};

use bytemuck::Pod;
use tandem_base::Element;
use tandem_simd::pulp::Simd;

use crate::real::Real;

/// Defines a function whose body is compiled for each instruction set, which `$simd` stands for.
/// Only what is inlined into it gets the wider instructions. Its arguments' one lifetime is `'a`.
macro_rules! vectorized {
    ($(#[$about:meta])* $visible:vis fn $name:ident$(<$T:ident: $Bound:ident>)?(
        $simd:ident $(, $argument:ident: $type:ty)* $(,)?
    ) $(-> $result:ty)? $body:block) => {
        $(#[$about])*
        #[inline(never)]
        $visible fn $name<'a $(, $T: $Bound)?>($($argument: $type),*) $(-> $result)? {
            use tandem_simd::pulp::{Simd, WithSimd};

            struct Kernel<'a $(, $T: $Bound)?> {
                $($argument: $type,)*
                _borrowed: std::marker::PhantomData<&'a ($($T,)?)>,
            }

            impl<'a $(, $T: $Bound)?> WithSimd for Kernel<'a $(, $T)?> {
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

/// A real number is its own conjugate, so one algorithm serves both kinds.
pub trait Field:
    Element
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    type Part: Real;
    /// The same kind of number in float64.
    type Wide: Double;
    type Vector<S: Simd>: Pod;

    const ZERO: Self;
    const ONE: Self;
    const PARTS: usize = size_of::<Self>() / size_of::<Self::Part>();
    const IS_COMPLEX: bool = Self::PARTS == 2;
    const IS_SINGLE: bool = size_of::<Self::Part>() == 4;
    /// The elements of a cache line, which is also the widest vector.
    const LINE: usize = 64 / size_of::<Self>();
    const EPSILON: f64 = if Self::IS_SINGLE { f32::EPSILON as f64 } else { f64::EPSILON };
    const LEAST_NORMAL: f64 =
        if Self::IS_SINGLE { f32::MIN_POSITIVE as f64 } else { f64::MIN_POSITIVE };
    /// Below this, a sum of squares may have lost terms that matter to underflow.
    const SAFE_SQUARE: f64 = if Self::IS_SINGLE { 1e-25 } else { 1e-200 };
    /// Beside a balanced matrix this is nothing, and numbers below it soon become subnormal.
    const NEGLIGIBLE: f64 = if Self::IS_SINGLE { 1e-30 } else { 1e-290 };

    /// A real type ignores the second.
    fn of_parts(re: f64, im: f64) -> Self;
    fn re(self) -> f64;
    fn im(self) -> f64;
    fn conj(self) -> Self;
    /// The sum of the magnitudes of its parts, by which LAPACK too chooses pivots.
    fn size(self) -> Self::Part;
    fn magnitude(self) -> f64;
    /// Neither of these two overflows or underflows before its result does.
    fn recip(self) -> Self;
    fn over(self, divisor: Self) -> Self;

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::of_parts(value, 0.0)
    }

    #[inline(always)]
    fn to<U: Field>(self) -> U {
        U::of_parts(self.re(), self.im())
    }

    #[inline(always)]
    fn wide(self) -> Self::Wide {
        self.to()
    }

    #[inline(always)]
    fn scaled(self, factor: f64) -> Self {
        Self::of_parts(self.re() * factor, self.im() * factor)
    }

    /// That of its magnitude.
    #[inline(always)]
    fn square(self) -> f64 {
        let square = self.re() * self.re();
        if Self::IS_COMPLEX { square + self.im() * self.im() } else { square }
    }

    /// Whether its reciprocal has full precision. Neither zero nor NaN has one.
    #[inline(always)]
    fn is_invertible(self) -> bool {
        (Self::LEAST_NORMAL..=1.0 / Self::LEAST_NORMAL).contains(&self.size().re())
    }

    /// `a × b + c`, rounded as [`Self::mul_add`] rounds each lane.
    fn fused<S: Simd>(simd: S, a: Self, b: Self, c: Self) -> Self;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn sum<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// Each lane is rounded as `*` rounds.
    fn product<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn mul_add<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
    /// With the conjugate of `a`.
    fn conj_mul_add<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
    /// The greater of `most` and the size of `a`. A NaN may or may not win.
    fn greater<S: Simd>(simd: S, most: Self::Vector<S>, a: Self::Vector<S>) -> Self::Vector<S>;
    /// Of a result of [`Self::greater`].
    fn greatest<S: Simd>(simd: S, a: Self::Vector<S>) -> Self::Part;
    fn total<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    /// Lanes past the end of the slice are zero.
    fn load_part<S: Simd>(simd: S, from: &[Self]) -> Self::Vector<S>;
    fn store_part<S: Simd>(simd: S, to: &mut [Self], a: Self::Vector<S>);
}

/// Real or complex, in float64.
pub trait Double: Field<Part = f64, Wide = Self> {}

/// The members of [`Field`] that are one instruction of either kind of number.
macro_rules! instructions {
    ($vector:ident: $splat:ident $add:ident $total:ident) => {
        type Vector<S: Simd> = S::$vector;

        #[inline(always)]
        fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
            simd.$splat(value)
        }

        #[inline(always)]
        fn sum<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
            simd.$add(a, b)
        }

        #[inline(always)]
        fn total<S: Simd>(simd: S, a: S::$vector) -> Self {
            simd.$total(a)
        }
    };
}

#[inline(always)]
pub const fn lanes<T: Field, S: Simd>() -> usize {
    size_of::<T::Vector<S>>() / size_of::<T>()
}

/// The vector that starts at `at`.
#[inline(always)]
pub fn load<T: Field, S: Simd>(_: S, from: &[T], at: usize) -> T::Vector<S> {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&from[at..][..lanes::<T, S>()]))
}

#[inline(always)]
pub fn store<T: Field, S: Simd>(_: S, to: &mut [T], at: usize, vector: T::Vector<S>) {
    bytemuck::cast_slice_mut(&mut to[at..][..lanes::<T, S>()])
        .copy_from_slice(bytemuck::bytes_of(&vector));
}

/// The vectors of a slice that starts on a cache line, or a whole number of vectors after one.
#[inline(always)]
pub fn vectors<T: Field, S: Simd>(_: S, elements: &[T]) -> &[T::Vector<S>] {
    bytemuck::cast_slice(elements)
}

#[inline(always)]
pub fn vectors_mut<T: Field, S: Simd>(_: S, elements: &mut [T]) -> &mut [T::Vector<S>] {
    bytemuck::cast_slice_mut(elements)
}

/// The elements of scratch space that hold `count` numbers of 8 bytes, in whole cache lines.
pub fn room_for_words<T: Field>(count: usize) -> usize {
    count.next_multiple_of(16) * 8 / size_of::<T>()
}

/// Cuts `count` numbers of 8 bytes from the start of scratch space, which is on a cache line.
pub fn take_words<'a, T: Field, W: Pod>(scratch: &mut &'a mut [T], count: usize) -> &'a mut [W] {
    let part = scratch.split_off_mut(..room_for_words::<T>(count)).expect("the parts were counted");
    &mut bytemuck::cast_slice_mut(part)[..count]
}
