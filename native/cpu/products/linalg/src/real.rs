//! Float32 and float64 as fields.

use bytemuck::Pod;
use tandem_gemm::Number;
use tandem_simd::pulp::Simd;

use crate::field::{Double, Field, lanes};

pub trait Real: Field<Part = Self, Wide = f64> + Number + PartialOrd {
    /// An unsigned integer of its size.
    type Bits: Pod + Ord + Default;

    /// The relative error that an iteration stops at. Iterations run in float64 for both, so for
    /// float32 they can stop below its rounding.
    const PRECISION: f64 = if Self::IS_SINGLE { Self::EPSILON / 4.0 } else { Self::EPSILON };
}

impl Double for f64 {}

macro_rules! real {
    ($T:ident, $bits:ty, $vector:ident: $mul:ident $mul_add:ident $abs:ident $max:ident
        $greatest:ident $load:ident $store:ident; $($shared:ident)+) => {
        impl Real for $T {
            type Bits = $bits;
        }

        impl Field for $T {
            type Part = Self;
            type Wide = f64;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            instructions!($vector: $($shared)+);

            #[inline(always)]
            fn of_parts(re: f64, _: f64) -> Self {
                re as $T
            }

            #[inline(always)]
            fn re(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn im(self) -> f64 {
                0.0
            }

            #[inline(always)]
            fn conj(self) -> Self {
                self
            }

            #[inline(always)]
            fn size(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn magnitude(self) -> f64 {
                self.abs().into()
            }

            #[inline(always)]
            fn recip(self) -> Self {
                1.0 / self
            }

            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                self / divisor
            }

            #[inline(always)]
            fn fused<S: Simd>(_: S, a: Self, b: Self, c: Self) -> Self {
                // Only the baseline has no vectors, and only it has no fused instruction.
                if lanes::<Self, S>() > 1 { $T::mul_add(a, b, c) } else { a * b + c }
            }

            #[inline(always)]
            fn product<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$mul(a, b)
            }

            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                if lanes::<Self, S>() > 1 {
                    simd.$mul_add(a, b, c)
                } else {
                    Self::sum(simd, simd.$mul(a, b), c)
                }
            }

            #[inline(always)]
            fn conj_mul_add<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                <Self as Field>::mul_add(simd, a, b, c)
            }

            #[inline(always)]
            fn greater<S: Simd>(simd: S, most: S::$vector, a: S::$vector) -> S::$vector {
                simd.$max(simd.$abs(a), most)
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

#[rustfmt::skip]
real!(f32, u32, f32s: mul_f32s mul_add_f32s abs_f32s max_f32s reduce_max_f32s
    partial_load_f32s partial_store_f32s; splat_f32s add_f32s reduce_sum_f32s);
#[rustfmt::skip]
real!(f64, u64, f64s: mul_f64s mul_add_f64s abs_f64s max_f64s reduce_max_f64s
    partial_load_f64s partial_store_f64s; splat_f64s add_f64s reduce_sum_f64s);
