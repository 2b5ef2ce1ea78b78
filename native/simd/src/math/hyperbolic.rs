use crate::pulp::Simd;

use super::exp::{moderate_expm1, near_zero, reduce};
use super::log::{log1p, log1p_doubled};
use super::{Real, mul_add};

/// Past this, adding 1 changes nothing, and a float32's square is still finite.
const HUGE: f64 = 1e18;

/// The hyperbolic sine, within 2 ULP.
#[inline(always)]
pub fn sinh<S: Simd, T: Real>(s: S, x: T) -> T {
    if x.abs() < T::of(1e-10) { x } else { half_exponentials(s, x.abs(), -T::ONE).copysign(x) }
}

/// The hyperbolic cosine, within 2 ULP.
#[inline(always)]
pub fn cosh<S: Simd, T: Real>(s: S, x: T) -> T {
    half_exponentials(s, x.abs(), T::ONE)
}

/// The hyperbolic tangent, within 3 ULP.
#[inline(always)]
pub fn tanh<S: Simd, T: Real>(s: S, x: T) -> T {
    let a = x.abs().at_most(T::of(20.0));
    let e = moderate_expm1(s, a + a);
    (e / (e + T::of(2.0))).copysign(x)
}

/// The inverse hyperbolic sine, within 2.5 ULP.
#[inline(always)]
pub fn asinh<S: Simd, T: Real>(s: S, x: T) -> T {
    let (a, huge) = (x.abs(), x.abs() > T::of(HUGE));
    let excess = a * a / (T::ONE + mul_add(s, a, a, T::ONE).sqrt());
    log1p_doubled(s, if huge { a } else { a + excess }, huge).copysign(x)
}

/// The inverse hyperbolic cosine, within 2.5 ULP.
#[inline(always)]
pub fn acosh<S: Simd, T: Real>(s: S, x: T) -> T {
    let (t, huge) = (x - T::ONE, x > T::of(HUGE));
    let value = log1p_doubled(s, if huge { t } else { t + mul_add(s, t, t, t + t).sqrt() }, huge);
    if x < T::ONE { T::NAN } else { value }
}

/// The inverse hyperbolic tangent, within 2.5 ULP.
#[inline(always)]
pub fn atanh<S: Simd, T: Real>(s: S, x: T) -> T {
    let (a, twice) = (x.abs(), x.abs() + x.abs());
    let value = T::of(0.5) * log1p(s, mul_add(s, twice, a / (T::ONE - a), twice));
    if a > T::ONE { T::NAN } else { value.copysign(x) }
}

/// (eᵃ + sign × e⁻ᵃ) / 2.
#[inline(always)]
fn half_exponentials<S: Simd, T: Real>(s: S, a: T, sign: T) -> T {
    // Working at a quarter of the scale keeps the largest power of two finite.
    let (n, r) = reduce(s, a.at_most(T::of(T::pick(90.0, 711.0))), T::BIAS - 3);
    let rising = T::with_bits(n << T::FRACTION);
    let falling = T::with_bits((T::word(2 * (T::BIAS - 3)) - n) << T::FRACTION);
    let falling = if a < T::of(40.0) { sign * falling } else { T::ZERO };
    let excess = mul_add(s, rising, near_zero(s, r), falling * near_zero(s, -r));
    (rising + falling + excess) * T::of(4.0)
}
