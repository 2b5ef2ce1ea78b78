//! How a kernel adds terms to the sums in its registers.
//!
//! A complex sum is two vectors, one for each part of a factor. They are combined once at the end,
//! so the inner loops are those of a real product, and neither side has to be rearranged.

#![allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]

use std::slice;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use tandem_base::Complex;

use super::lanes::{Lanes, Unit};

pub trait Terms<S: Unit>: Lanes<S> {
    /// All zeros are an empty sum.
    type Sum: bytemuck::Pod;

    /// Adds `factor` times each lane of `vectors`. [`Self::by_lane`] reads such a sum.
    fn add_multiples<const N: usize>(
        simd: S,
        factor: &Self,
        vectors: [Self::Vector; N],
        sums: &mut [Self::Sum; N],
    );
    fn by_lane(simd: S, sum: Self::Sum) -> Self::Vector;

    /// Adds each lane of `a` times that of `b`. [`Self::of_all_lanes`] reads such a sum.
    fn add_products(simd: S, a: Self::Vector, b: Self::Vector, sum: Self::Sum) -> Self::Sum;
    fn of_all_lanes(simd: S, sum: Self::Sum) -> Self;
}

macro_rules! real {
    ($($T:ty),+) => {$(
        impl<S: Unit> Terms<S> for $T {
            type Sum = Self::Vector;

            #[inline(always)]
            fn add_multiples<const N: usize>(simd: S, factor: &Self, vectors: [Self::Vector; N], sums: &mut [Self::Sum; N]) {
                let factor = Self::splat(simd, *factor);
                for v in 0..N {
                    sums[v] = Self::add_products(simd, factor, vectors[v], sums[v]);
                }
            }

            #[inline(always)]
            fn by_lane(_: S, sum: Self::Sum) -> Self::Vector {
                sum
            }

            #[inline(always)]
            fn add_products(simd: S, a: Self::Vector, b: Self::Vector, sum: Self::Sum) -> Self::Sum {
                <Self as Lanes<S>>::mul_add(simd, a, b, sum)
            }

            #[inline(always)]
            fn of_all_lanes(simd: S, sum: Self::Sum) -> Self {
                Self::sum(simd, sum)
            }
        }
    )+};
}

real!(f32, f64, i32, i64);

macro_rules! complex {
    ($($T:ty: $splat:ident, $swap:ident, $sum:ident;)+) => {$(
        impl<S: Unit> Terms<S> for Complex<$T> {
            type Sum = [Self::Vector; 2];

            #[inline(always)]
            fn add_multiples<const N: usize>(simd: S, factor: &Self, vectors: [Self::Vector; N], sums: &mut [Self::Sum; N]) {
                for (part, factor) in [&factor.re, &factor.im].into_iter().enumerate() {
                    let factor = <$T>::splat(simd, *factor);
                    for v in 0..N {
                        sums[v][part] = <$T>::add_products(simd, factor, vectors[v], sums[v][part]);
                    }
                }
            }

            #[inline(always)]
            fn by_lane(simd: S, [by_real, by_imaginary]: Self::Sum) -> Self::Vector {
                let signs = Self::splat(simd, Complex::new(-1.0, 1.0));
                <$T>::add_products(simd, cast(simd.$swap(cast(by_imaginary))), signs, by_real)
            }

            #[inline(always)]
            fn add_products(simd: S, a: Self::Vector, b: Self::Vector, sum: Self::Sum) -> Self::Sum {
                [
                    <$T>::add_products(simd, a, b, sum[0]),
                    <$T>::add_products(simd, a, cast(simd.$swap(cast(b))), sum[1]),
                ]
            }

            #[inline(always)]
            fn of_all_lanes(simd: S, [alike, crossed]: Self::Sum) -> Self {
                let (alike, crossed) = (Self::sum(simd, alike), Self::sum(simd, crossed));
                Complex::new(alike.re - alike.im, crossed.re + crossed.im)
            }
        }

        impl<S: Unit> Lanes<S> for Complex<$T> {
            type Vector = <$T as Lanes<S>>::Vector;

            #[inline(always)]
            fn splat(simd: S, value: Self) -> Self::Vector {
                cast(simd.$splat(value))
            }

            #[inline(always)]
            fn add(simd: S, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                <$T as Lanes<S>>::add(simd, a, b)
            }

            #[inline(always)]
            fn sum(simd: S, vector: Self::Vector) -> Self {
                simd.$sum(cast(vector))
            }

            #[inline(always)]
            fn load_part(simd: S, from: &[Self]) -> Self::Vector {
                <$T>::load_part(simd, cast_slice(from))
            }

            #[inline(always)]
            fn store_part(simd: S, to: &mut [Self], vector: Self::Vector) {
                <$T>::store_part(simd, cast_slice_mut(to), vector)
            }

            #[inline(always)]
            fn sub(simd: S, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                <$T as Lanes<S>>::sub(simd, a, b)
            }

            #[inline(always)]
            fn mul(_: S, mut a: Self::Vector, b: Self::Vector) -> Self::Vector {
                let lanes: &mut [Self] = cast_slice_mut(slice::from_mut(&mut a));
                lanes.iter_mut().zip(cast_slice::<_, Self>(&[b])).for_each(|(a, b)| *a *= b);
                a
            }

            #[inline(always)]
            fn mul_add(simd: S, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
                <Self as Lanes<S>>::add(simd, <Self as Lanes<S>>::mul(simd, a, b), c)
            }
        }
    )+};
}

complex! {
    f32: splat_c32s, swap_re_im_c32s, reduce_sum_c32s;
    f64: splat_c64s, swap_re_im_c64s, reduce_sum_c64s;
}
