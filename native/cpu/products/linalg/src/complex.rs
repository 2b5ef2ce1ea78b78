//! Complex numbers as fields. The two parts of an element are adjacent, in vectors too.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use tandem_base::Complex;
use tandem_simd::pulp::Simd;

use crate::field::{Double, Field, lanes};
use crate::vectors::power_of_two;

pub type C64 = Complex<f32>;
pub type C128 = Complex<f64>;

impl Double for C128 {}

/// The number as a multiple of a power of two near it, and the reciprocal of that power.
#[cold]
fn near_one(z: C128) -> (C128, f64) {
    let share = power_of_two::<f64>(z.re.abs().max(z.im.abs())).recip();
    (z.scaled(share), share)
}

#[inline(always)]
fn has_safe_square(z: C128) -> bool {
    (1e-290..1e290).contains(&z.square())
}

#[inline(always)]
fn plain_recip(z: C128) -> C128 {
    z.conj().scaled(z.square().recip())
}

/// The square root whose real part is not negative.
pub fn root(z: C128) -> C128 {
    let larger = (0.5 * (z.magnitude() + z.re.abs())).sqrt();
    let lesser = if larger == 0.0 { 0.0 } else { 0.5 * z.im.abs() / larger };
    let [re, im] = if z.re >= 0.0 { [larger, lesser] } else { [lesser, larger] };
    Complex::new(re, im.copysign(z.im))
}

macro_rules! complex {
    ($P:ident, $vector:ident: $mul_add:ident $conj_mul_add:ident $conj:ident $swap:ident
        $abs:ident $max:ident $and:ident $or:ident; $($shared:ident)+) => {
        impl Field for Complex<$P> {
            type Part = $P;
            type Wide = C128;

            const ZERO: Self = Complex::new(0.0, 0.0);
            const ONE: Self = Complex::new(1.0, 0.0);

            instructions!($vector: $($shared)+);

            #[inline(always)]
            fn of_parts(re: f64, im: f64) -> Self {
                Complex::new(re as $P, im as $P)
            }

            #[inline(always)]
            fn re(self) -> f64 {
                self.re.into()
            }

            #[inline(always)]
            fn im(self) -> f64 {
                self.im.into()
            }

            #[inline(always)]
            fn conj(self) -> Self {
                Complex::new(self.re, -self.im)
            }

            #[inline(always)]
            fn size(self) -> $P {
                self.re.abs() + self.im.abs()
            }

            #[inline(always)]
            fn magnitude(self) -> f64 {
                let z = self.wide();
                if has_safe_square(z) { z.square().sqrt() } else { z.re.hypot(z.im) }
            }

            #[inline(always)]
            fn recip(self) -> Self {
                if has_safe_square(self.wide()) {
                    return plain_recip(self.wide()).to();
                }
                let (z, share) = near_one(self.wide());
                plain_recip(z).scaled(share).to()
            }

            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                if has_safe_square(divisor.wide()) {
                    return (self.wide() * plain_recip(divisor.wide())).to();
                }
                let (z, share) = near_one(divisor.wide());
                (self.wide().scaled(share) * plain_recip(z)).to()
            }

            #[inline(always)]
            fn fused<S: Simd>(simd: S, a: Self, b: Self, c: Self) -> Self {
                let (a, b, c) = (Self::splat(simd, a), Self::splat(simd, b), Self::splat(simd, c));
                cast_slice(&[<Self as Field>::mul_add(simd, a, b, c)])[0]
            }

            #[inline(always)]
            fn product<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                if lanes::<Self, S>() == 1 {
                    return cast(cast::<_, Self>(a) * cast::<_, Self>(b));
                }
                // Each part is the sum of a pair of products, which both lanes of the pair get.
                let straight = simd.$conj(cast($P::product(simd, cast(a), cast(b))));
                let crossed = cast($P::product(simd, cast(a), cast(simd.$swap(b))));
                let re = Self::sum(simd, straight, simd.$swap(straight));
                let im = Self::sum(simd, crossed, simd.$swap(crossed));
                let ones = $P::from_bits(!0);
                let re = simd.$and(cast(re), cast(Self::splat(simd, Complex::new(ones, 0.0))));
                let im = simd.$and(cast(im), cast(Self::splat(simd, Complex::new(0.0, ones))));
                cast(simd.$or(re, im))
            }

            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                simd.$mul_add(a, b, c)
            }

            #[inline(always)]
            fn conj_mul_add<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                simd.$conj_mul_add(a, b, c)
            }

            #[inline(always)]
            fn greater<S: Simd>(simd: S, most: S::$vector, a: S::$vector) -> S::$vector {
                if lanes::<Self, S>() == 1 {
                    let size = cast::<_, Self>(a).size().max(cast::<_, Self>(most).re);
                    return cast(Complex::new(size, size));
                }
                let parts = cast(simd.$abs(cast(a)));
                cast(simd.$max(cast(Self::sum(simd, parts, simd.$swap(parts))), cast(most)))
            }

            #[inline(always)]
            fn greatest<S: Simd>(simd: S, a: S::$vector) -> $P {
                if lanes::<Self, S>() == 1 { cast::<_, Self>(a).re } else { $P::greatest(simd, cast(a)) }
            }

            // pulp's own two need more alignment than a complex64 has.
            #[inline(always)]
            fn load_part<S: Simd>(simd: S, from: &[Self]) -> S::$vector {
                if lanes::<Self, S>() == 1 {
                    return cast(from.first().copied().unwrap_or(Self::ZERO));
                }
                cast($P::load_part(simd, cast_slice(from)))
            }

            #[inline(always)]
            fn store_part<S: Simd>(simd: S, to: &mut [Self], a: S::$vector) {
                if lanes::<Self, S>() == 1 {
                    return to.iter_mut().take(1).for_each(|to| *to = cast(a));
                }
                $P::store_part(simd, cast_slice_mut(to), cast(a))
            }
        }
    };
}

#[rustfmt::skip]
complex!(f32, c32s: mul_add_e_c32s conj_mul_add_e_c32s conj_c32s swap_re_im_c32s
    abs_f32s max_f32s and_u32s or_u32s;
    splat_c32s add_c32s reduce_sum_c32s);
#[rustfmt::skip]
complex!(f64, c64s: mul_add_e_c64s conj_mul_add_e_c64s conj_c64s swap_re_im_c64s
    abs_f64s max_f64s and_u64s or_u64s;
    splat_c64s add_c64s reduce_sum_c64s);
