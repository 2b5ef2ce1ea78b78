//! Activations, accurate in their negative tails too.

use crate::pulp::Simd;

use super::exp::{near_zero, reduce_wide, scale};
use super::wide::Wide;
use super::{Real, exp_nonpositive, mul_add};

/// 1 / (1 + e⁻ˣ), within 3 ULP.
#[inline(always)]
pub fn sigmoid<S: Simd, T: Real>(s: S, x: T) -> T {
    let e = exp_nonpositive(s, -x.abs());
    (if x < T::ZERO { e } else { T::ONE }) / (T::ONE + e)
}

/// x sigmoid(x), within 3 ULP.
#[inline(always)]
pub fn silu<S: Simd, T: Real>(s: S, x: T) -> T {
    let a = x.abs().at_most(T::of(T::pick(120.0, 800.0)));
    gated(s, x, a, Wide { high: a, low: T::ZERO })
}

/// x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2, within 3 ULP.
#[inline(always)]
pub fn gelu_tanh<S: Simd, T: Real>(s: S, x: T) -> T {
    // The gate is sigmoid(c x (k + x²)), with c = 0.044715 √(8/π) and k = 1 / 0.044715.
    let c = Wide::of([0.071354814, 2.3988325e-9], [0.07135481627260025, -6.175149918155315e-19]);
    let k = Wide::<T>::of([22.36386, 8.2560064e-7], [22.363860002236386, -3.734262393014057e-17]);
    let a = x.abs().at_most(T::of(T::pick(11.0, 22.0)));
    let square = Wide::product(s, a, a);
    let sum = Wide::sum(square.high.at_least(k.high), square.high.at_most(k.high));
    let sum = Wide { low: sum.low + (square.low + k.low), ..sum };
    gated(s, x, a, c.scaled(s, a).times(s, sum))
}

/// The derivative of [`silu`], within 2 epsilons.
#[inline(always)]
pub fn silu_slope<S: Simd, T: Real>(s: S, x: T) -> T {
    let a = x.abs().at_most(T::of(T::pick(120.0, 800.0)));
    gated_slope(s, x, a, a)
}

/// The derivative of [`gelu_tanh`], within 2 epsilons.
#[inline(always)]
pub fn gelu_tanh_slope<S: Simd, T: Real>(s: S, x: T) -> T {
    let (linear, cubic) = (T::of(1.5957691216057308), 0.07135481627260025);
    let a = x.abs().at_most(T::of(T::pick(11.0, 22.0)));
    let times = |cubic| a * mul_add(s, a * a, T::of(cubic), linear);
    gated_slope(s, x, times(cubic), times(3.0 * cubic))
}

/// The derivative of x sigmoid(z) for an odd z, given z and x z′ at |x|.
#[inline(always)]
fn gated_slope<S: Simd, T: Real>(s: S, x: T, z: T, growth: T) -> T {
    let e = exp_nonpositive(s, -z);
    let gate = T::ONE / (T::ONE + e);
    let below = e * gate * mul_add(s, -growth, gate, T::ONE);
    if x < T::ZERO { below } else { T::ONE - below }
}

/// x sigmoid(±z) with the sign of `x`, for `a` = |x| held short of where the gate is 0 or 1.
#[inline(always)]
fn gated<S: Simd, T: Real>(s: S, x: T, a: T, z: Wide<T>) -> T {
    let (n, r) = reduce_wide(s, -z.high, -z.low);
    let excess = near_zero(s, r.high + r.low);
    let divisor = Wide::sum(T::ONE, scale(T::ONE + excess, n));
    // The power of two comes last, so that no digits are lost to underflow before the product.
    let excess = if x < T::ZERO { excess } else { T::ZERO };
    let drift = divisor.low * rough_inverse(divisor.high);
    let value = mul_add(s, a, mul_add(s, -drift, T::ONE + excess, excess), a) / divisor.high;
    if x < T::ZERO {
        -scale(value, n)
    } else if x > a {
        x
    } else {
        value.copysign(x)
    }
}

/// 1 / x to an eighth, which is enough to weigh a rounding error.
#[inline(always)]
pub(super) fn rough_inverse<T: Real>(x: T) -> T {
    T::with_bits(T::ONE.bits() + T::ONE.bits() - x.bits())
}
