//! The types that sums of products are kept in, and their vectors.

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use tandem_base::Element;
use tandem_simd::pulp::Simd;

/// Integers wrap.
pub trait Number: Element {
    type Vector<S: Simd>: Pod;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    /// `a × b + c`, rounded as in each lane of [`Self::mul_add_lanes`].
    fn mul_add<S: Simd>(simd: S, a: Self, b: Self, c: Self) -> Self;
    fn mul_add_lanes<S: Simd>(simd: S, abc: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    fn add_lanes<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, vector: Self::Vector<S>, rest: Self) -> Self;

    #[inline(always)]
    fn lanes<S: Simd>() -> usize {
        size_of::<Self::Vector<S>>() / size_of::<Self>()
    }

    #[inline(always)]
    fn load<S: Simd>(from: &[Self]) -> Self::Vector<S> {
        pod_read_unaligned(cast_slice(&from[..Self::lanes::<S>()]))
    }
}

macro_rules! numbers {
    ($($T:ty, $vector:ident, $splat:ident, $add:ident, |$simd:ident, $a:ident, $b:ident, $c:ident|
        $one:expr, $many:expr, $total:expr;)+) => {$(
        impl Number for $T {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn mul_add<S: Simd>($simd: S, $a: Self, $b: Self, $c: Self) -> Self {
                $one
            }

            #[inline(always)]
            fn mul_add_lanes<S: Simd>($simd: S, [$a, $b, $c]: [S::$vector; 3]) -> S::$vector {
                $many
            }

            #[inline(always)]
            fn add_lanes<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn total<S: Simd>($simd: S, $a: S::$vector, $b: Self) -> Self {
                $total
            }
        }
    )+};
}

numbers! {
    f32, f32s, splat_f32s, add_f32s, |simd, a, b, c|
        tandem_simd::math::mul_add(simd, a, b, c),
        simd.mul_add_e_f32s(a, b, c),
        simd.reduce_sum_f32s(a) + b;
    f64, f64s, splat_f64s, add_f64s, |simd, a, b, c|
        tandem_simd::math::mul_add(simd, a, b, c),
        simd.mul_add_e_f64s(a, b, c),
        simd.reduce_sum_f64s(a) + b;
    i64, i64s, splat_i64s, add_i64s, |_simd, a, b, c|
        a.wrapping_mul(b).wrapping_add(c),
        _simd.add_i64s(_simd.mul_i64s(a, b), c),
        cast_slice::<_, i64>(&[a]).iter().fold(b, |sum, &lane| sum.wrapping_add(lane));
}
