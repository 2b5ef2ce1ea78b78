//! The vector steps of a fold. Left to find them itself, the compiler keeps running sums in scalars
//! or in odd parts of vectors.

use bytemuck::Pod;
use tandem_base::Element;
use tandem_simd::math::Real;
use tandem_simd::pulp::Simd;

/// A type that lines are computed in.
pub(crate) trait Float: Real + Element {
    type Vector<S: Simd>: Pod;

    #[inline(always)]
    fn lanes<S: Simd>() -> usize {
        size_of::<Self::Vector<S>>() / size_of::<Self>()
    }

    /// # Safety
    /// The line has a vector's elements from `at` on.
    #[inline(always)]
    unsafe fn load<S: Simd>(line: &[Self], at: usize) -> Self::Vector<S> {
        // SAFETY: the caller's promise.
        unsafe { line.as_ptr().add(at).cast::<Self::Vector<S>>().read_unaligned() }
    }

    /// # Safety
    /// As [`Self::load`].
    #[inline(always)]
    unsafe fn store<S: Simd>(line: &mut [Self], at: usize, vector: Self::Vector<S>) {
        // SAFETY: the caller's promise.
        unsafe { line.as_mut_ptr().add(at).cast::<Self::Vector<S>>().write_unaligned(vector) }
    }

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    /// `a × b + c`.
    fn add_product<S: Simd>(
        simd: S,
        factors: [Self::Vector<S>; 2],
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
    fn plus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// Either, where one is NaN.
    fn greater<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// The first of `choices` where `a` is at least `b`, and elsewhere the second.
    fn choose<S: Simd>(
        simd: S,
        a_and_b: [Self::Vector<S>; 2],
        choices: [Self::Vector<S>; 2],
    ) -> Self::Vector<S>;
    fn sum_of<S: Simd>(simd: S, lanes: Self::Vector<S>) -> Self;
    fn greatest_of<S: Simd>(simd: S, lanes: Self::Vector<S>) -> Self;
}

macro_rules! float {
    ($T:ty, $Vector:ident: $splat:ident, $mul_add:ident, $add:ident, $max:ident, $at_least:ident,
        $select:ident, $sum_of:ident, $max_of:ident) => {
        impl Float for $T {
            type Vector<S: Simd> = S::$Vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$Vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn add_product<S: Simd>(simd: S, [a, b]: [S::$Vector; 2], c: S::$Vector) -> S::$Vector {
                simd.$mul_add(a, b, c)
            }

            #[inline(always)]
            fn plus<S: Simd>(simd: S, a: S::$Vector, b: S::$Vector) -> S::$Vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn greater<S: Simd>(simd: S, a: S::$Vector, b: S::$Vector) -> S::$Vector {
                simd.$max(a, b)
            }

            #[inline(always)]
            fn choose<S: Simd>(
                simd: S,
                [a, b]: [S::$Vector; 2],
                [first, second]: [S::$Vector; 2],
            ) -> S::$Vector {
                simd.$select(simd.$at_least(a, b), first, second)
            }

            #[inline(always)]
            fn sum_of<S: Simd>(simd: S, lanes: S::$Vector) -> Self {
                simd.$sum_of(lanes)
            }

            #[inline(always)]
            fn greatest_of<S: Simd>(simd: S, lanes: S::$Vector) -> Self {
                simd.$max_of(lanes)
            }
        }
    };
}

float!(f32, f32s: splat_f32s, mul_add_e_f32s, add_f32s, max_f32s, greater_than_or_equal_f32s,
    select_f32s, reduce_sum_f32s, reduce_max_f32s);
float!(f64, f64s: splat_f64s, mul_add_e_f64s, add_f64s, max_f64s, greater_than_or_equal_f64s,
    select_f64s, reduce_sum_f64s, reduce_max_f64s);
