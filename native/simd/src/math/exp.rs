use std::f64::consts::LOG2_E;

use crate::pulp::Simd;

use super::real::{Polynomial, rounder};
use super::wide::Wide;
use super::{Real, mul_add};

/// (eʳ − 1 − r) / r², for |r| up to ln(2) / 2.
#[rustfmt::skip]
const TAIL: Polynomial<5, 11> = Polynomial(
    [0.49999997, 0.16666543, 0.041667197, 0.008366583, 0.001388284],
    [
        0.5, 0.16666666666666677, 0.041666666666666505, 0.008333333333321601,
        0.0013888888888963545, 0.00019841269886235056, 2.4801587169906025e-5, 2.755724407387677e-6,
        2.75574049826357e-7, 2.5109091925515648e-8, 2.087461134839699e-9,
    ],
);

/// ln 2 in two parts. The first is short, so that its product with an exponent is exact.
#[inline(always)]
pub(crate) fn ln_2<T: Real>() -> [T; 2] {
    let [high, low] = T::pick(
        [0.693145751953125, 1.428606820309417e-6],
        [0.6931471803691238, 1.9082149292705877e-10],
    );
    [T::of(high), T::of(low)]
}

/// eˣ, within 1.5 ULP.
#[inline(always)]
pub fn exp<S: Simd, T: Real>(s: S, x: T) -> T {
    let x = x.at_most(T::of(T::pick(89.0, 710.0))).at_least(T::of(T::pick(-104.0, -746.0)));
    let (n, r) = reduce(s, x, 2 * T::BIAS);
    scale(T::ONE + near_zero(s, r), n)
}

#[inline(always)]
pub fn exp_shortcut<S: Simd, T: Real>(s: S, x: T) -> (T, bool) {
    let (n, r) = reduce(s, x, 0);
    let value = T::with_bits((T::ONE + near_zero(s, r)).bits() + (n << T::FRACTION));
    (value, x.abs() < T::of(T::pick(86.0, 700.0)))
}

/// Working at 2 to this power keeps a small power of two normal, and leaves one rounding for the end.
pub(crate) const LIFT: u64 = 60;

/// The bits of [`exp`] in fewer steps, for an `x` that is not above 0.
#[inline(always)]
pub fn exp_nonpositive<S: Simd, T: Real>(s: S, x: T) -> T {
    let (n, r) = reduce(s, x.at_least(T::of(T::pick(-104.0, -746.0))), T::BIAS + LIFT);
    let power = T::with_bits(n << T::FRACTION);
    mul_add(s, power, near_zero(s, r), power) * T::of(1.0 / (1u64 << LIFT) as f64)
}

/// eˣ − 1, within 2.5 ULP.
#[inline(always)]
pub fn expm1<S: Simd, T: Real>(s: S, x: T) -> T {
    let bounded = x.at_most(T::of(T::pick(89.0, 710.0))).at_least(T::of(-40.0));
    // Working at half scale keeps the largest power of two finite.
    let (n, r) = reduce(s, bounded, T::BIAS - 1);
    let power = T::with_bits(n << T::FRACTION);
    let half = mul_add(s, power, near_zero(s, r), power - T::of(0.5));
    if x.abs() < T::of(1e-20) { x } else { half + half }
}

/// eˣ − 1, for an `x` far from overflow and underflow.
#[inline(always)]
pub(crate) fn moderate_expm1<S: Simd, T: Real>(s: S, x: T) -> T {
    let (n, r) = reduce(s, x, T::BIAS);
    let power = T::with_bits(n << T::FRACTION);
    mul_add(s, power, near_zero(s, r), power - T::ONE)
}

/// Splits `x` into n ln 2 + r. The low bits of the first result hold n + `bias`.
#[inline(always)]
pub(crate) fn reduce<S: Simd, T: Real>(s: S, x: T, bias: u64) -> (T::Bits, T) {
    let ((bits, n), [high, low]) = (octaves(s, x, bias), ln_2::<T>());
    (bits, mul_add(s, n, -low, mul_add(s, n, -high, x)))
}

/// Splits `large + small` into n ln 2 + r, with n biased twice. The parts of r may overlap.
#[inline(always)]
pub(crate) fn reduce_wide<S: Simd, T: Real>(s: S, large: T, small: T) -> (T::Bits, Wide<T>) {
    let (bits, n) = octaves(s, large + small, 2 * T::BIAS);
    let [high, low] = ln_2::<T>();
    (bits, Wide { high: mul_add(s, n, -high, large), low: mul_add(s, n, -low, small) })
}

/// x / ln 2, rounded: in low bits with `bias` added, and as a float.
#[inline(always)]
fn octaves<S: Simd, T: Real>(s: S, x: T, bias: u64) -> (T::Bits, T) {
    let shift = rounder::<T>() + T::of(bias as f64);
    let shifted = mul_add(s, x, T::of(LOG2_E), shift);
    (shifted.bits(), shifted - shift)
}

/// (eʳ − 1 − r) / r².
#[inline(always)]
pub(crate) fn tail<S: Simd, T: Real>(s: S, r: T) -> T {
    TAIL.at(s, r)
}

/// eʳ − 1, for an `r` from [`reduce`].
#[inline(always)]
pub(crate) fn near_zero<S: Simd, T: Real>(s: S, r: T) -> T {
    mul_add(s, r * r, tail(s, r), r)
}

/// x 2ⁿ, for an `n` biased twice. Two steps reach subnormals and infinity with one rounding.
#[inline(always)]
pub(crate) fn scale<T: Real>(x: T, n: T::Bits) -> T {
    let half = n >> 1;
    x * T::with_bits(half << T::FRACTION) * T::with_bits((n - half) << T::FRACTION)
}
