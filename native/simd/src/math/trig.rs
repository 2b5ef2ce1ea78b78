use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use crate::pulp::Simd;

use super::real::{Polynomial, rounder};
use super::wide::{Wide, residual};
use super::{Real, mul_add};

/// (sin(r) / r − 1) / r² in r², for |r| up to a little over π/4.
#[rustfmt::skip]
const SINE: Polynomial<4, 7> = Polynomial(
    [-0.16666667, 0.00833337, -0.00019848472, 2.77986e-6],
    [
        -0.16666666666666666, 0.008333333333333082, -0.00019841269841039058, 2.7557319125490792e-6,
        -2.5052086483968347e-8, 1.6056480549247936e-10, -7.503055155050805e-13,
    ],
);

/// (cos(r) − 1 + r² / 2) / r⁴ in r², on the same range.
#[rustfmt::skip]
const COSINE: Polynomial<3, 6> = Polynomial(
    [0.04166663, -0.0013886623, 2.4358636e-5],
    [
        0.041666666666666456, -0.0013888888888850658, 2.4801587275680233e-5,
        -2.7557310606114023e-7, 2.0875245458073218e-9, -1.1336445471686226e-11,
    ],
);

#[inline(always)]
pub(crate) fn half_pi<T: Real>() -> Wide<T> {
    Wide::of([FRAC_PI_2, -4.371139e-8], [FRAC_PI_2, 6.123233995736766e-17])
}

macro_rules! with_fallback {
    ($($(#[$doc:meta])* $name:ident, $shortcut:ident;)+) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<S: Simd, T: Real>(s: S, x: T) -> T {
            let (value, holds) = $shortcut(s, x);
            if holds { value } else { T::of(libm::$name(x.to_f64())) }
        }
    )+};
}

with_fallback! {
    /// The sine, within 2 ULP.
    sin, sin_shortcut;
    /// The cosine, within 2 ULP.
    cos, cos_shortcut;
    /// The tangent, within 2 ULP.
    tan, tan_shortcut;
}

#[inline(always)]
pub fn sin_shortcut<S: Simd, T: Real>(s: S, x: T) -> (T, bool) {
    let (quadrant, sine, cosine) = reduce(s, x.abs());
    (odd(in_quadrant(quadrant, sine.high, cosine.high), x), is_reducible(x))
}

#[inline(always)]
pub fn cos_shortcut<S: Simd, T: Real>(s: S, x: T) -> (T, bool) {
    let (quadrant, sine, cosine) = reduce(s, x.abs());
    (in_quadrant(quadrant + T::word(1), sine.high, cosine.high), is_reducible(x))
}

#[inline(always)]
pub fn tan_shortcut<S: Simd, T: Real>(s: S, x: T) -> (T, bool) {
    let (quadrant, sine, cosine) = reduce(s, x.abs());
    let even = quadrant & T::word(1) == T::word(0);
    let (above, below) = if even { (sine, cosine) } else { (cosine, sine) };
    // Dividing the rounded parts alone would come close to 3 ULP.
    let inverse = T::ONE / below.high;
    let rough = above.high * inverse;
    let left =
        residual(s, above.high, rough, below.high) + mul_add(s, -rough, below.low, above.low);
    let ratio =
        odd(mul_add(s, left, inverse, rough), T::with_bits(quadrant << (8 * size_of::<T>() - 1)));
    (odd(ratio, x), is_reducible(x))
}

/// Whether three parts of π/2 are enough for `x`.
#[inline(always)]
fn is_reducible<T: Real>(x: T) -> bool {
    // A NaN passes, so that it does not slow its neighbours.
    (x.abs() < T::of(T::pick(1e6, 1e12))) | x.is_nan()
}

/// Splits `x` into n π/2 + r, and gives n in the low bits, sin r and cos r.
#[inline(always)]
fn reduce<S: Simd, T: Real>(s: S, x: T) -> (T::Bits, Wide<T>, Wide<T>) {
    let shifted = mul_add(s, x, T::of(FRAC_2_PI), rounder());
    let n = shifted - rounder();
    let exact = residual(s, x, n, half_pi::<T>().high);
    let r = exact - n * half_pi::<T>().low;
    let third = T::of(T::pick(1.7151245e-15, 1.4973849048591691e-33));
    let lost = mul_add(s, n, third, residual(s, exact - r, n, half_pi::<T>().low));
    let square = r * r;
    let bend = mul_add(s, square, COSINE.at(s, square), T::of(-0.5));
    let sine = Wide::sum(r, mul_add(s, r * square, SINE.at(s, square), lost));
    (shifted.bits(), sine, Wide::sum(T::ONE, mul_add(s, square, bend, -r * lost)))
}

/// sin(n π/2 + r).
#[inline(always)]
fn in_quadrant<T: Real>(n: T::Bits, sine: T, cosine: T) -> T {
    let value = if n & T::word(1) == T::word(0) { sine } else { cosine };
    odd(value, T::with_bits(n << (8 * size_of::<T>() - 2)))
}

/// `value`, negated if `x` has its sign bit.
#[inline(always)]
fn odd<T: Real>(value: T, x: T) -> T {
    T::with_bits(value.bits() ^ T::ZERO.copysign(x).bits())
}
