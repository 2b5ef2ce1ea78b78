//! Division that rounds down, with Python's signs.

use crate::pulp::Simd;

use super::Real;
use super::wide::residual;

/// The exact remainder of truncated division.
#[inline(always)]
pub fn fmod<S: Simd, T: Real>(s: S, a: T, b: T) -> T {
    let (value, holds) = fmod_shortcut(s, a, b);
    if holds { value } else { T::of(libm::fmod(a.to_f64(), b.to_f64())) }
}

#[inline(always)]
pub fn fmod_shortcut<S: Simd, T: Real>(s: S, a: T, b: T) -> (T, bool) {
    let (dividend, divisor) = (a.abs(), b.abs());
    // Rounding may make the quotient one too large, but never too small.
    let quotient = (dividend / divisor).floor();
    let left = residual(s, dividend, quotient, divisor);
    let left = if left < T::ZERO { left + divisor } else { left };
    // Inside these limits the product neither overflows nor underflows.
    let moderate = (divisor > T::of(1e-30)) & (divisor < T::of(1e30));
    (left.copysign(a), moderate & (quotient < T::of((1u64 << T::FRACTION) as f64)))
}

/// The remainder that has the sign of `b`, given that of truncated division.
#[inline(always)]
pub fn remainder<T: Real>(truncated: T, b: T) -> T {
    if overshoots(truncated, b) { truncated + b } else { truncated }.copysign(b)
}

/// The quotient rounded down, given the remainder of truncated division.
#[inline(always)]
pub fn floor_div<T: Real>(truncated: T, a: T, b: T) -> T {
    let nearly = (a - truncated) / b - if overshoots(truncated, b) { T::ONE } else { T::ZERO };
    let floor = nearly.floor();
    let whole = if nearly - floor > T::of(0.5) { floor + T::ONE } else { floor };
    if b == T::ZERO { a / b } else { whole.copysign(T::ONE.copysign(a) * b) }
}

#[inline(always)]
fn overshoots<T: Real>(truncated: T, b: T) -> bool {
    (truncated != T::ZERO) & ((truncated < T::ZERO) != (b < T::ZERO))
}
