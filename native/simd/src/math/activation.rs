//! Activations, accurate in their negative tails too.

use crate::pulp::Simd;

use super::exp::{near_zero, reduce_wide, scale};
use super::real::Polynomial;
use super::wide::Wide;
use super::{Real, exp_nonpositive, mul_add};

/// ln(2 (1 + a) Φ(−a)) + a² / 2 in a / (a + k) − ½, until GELU underflows.
/// k is 2.5 for float32, and 3 for float64.
#[rustfmt::skip]
const NORMAL_TAIL: Polynomial<12, 27> = Polynomial(
    [
        -0.01073813, -0.3703051, -0.37355232, 0.6151035, -0.0986519, -0.21763867, -0.20752218,
        0.30103934, 0.24080276, -0.07616917, -0.31923217, -0.08782461,
    ],
    [
        -0.02828467983051361, -0.39718385916523835, -0.21410626979118227, 0.6687565822138043,
        -0.4896634463481303, -0.02067911008887341, 0.04834661295776617, 0.37065568586295955,
        -0.31615173305056793, -0.17507460720306872, 0.037311238390838324, 0.4586096326792778,
        -0.10672742885666105, -0.3520750926462797, -0.23383733540176024, 0.4698209756705893,
        0.3189294085322744, -0.17450636364135655, -0.5881992401827719, 0.00492608559425435,
        0.4790305549755642, 0.31397556053899267, -0.4945675488997862, -0.20825038534121112,
        0.42335813914239084, 0.14904428946921303, -0.4403787950009249,
    ],
);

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

/// x Φ(x), within 3 ULP.
#[inline(always)]
pub fn gelu<S: Simd, T: Real>(s: S, x: T) -> T {
    let a = x.abs().at_most(T::of(T::pick(15.0, 39.0)));
    let divisor = Wide::sum(T::ONE, a);
    let correction = NORMAL_TAIL.at(s, a / (a + T::of(T::pick(2.5, 3.0))) - T::of(0.5));
    let exponent = Wide::product(s, a * T::of(-0.5), a);
    let small = mul_add(s, -divisor.low, rough_inverse(divisor.high), exponent.low);
    let (n, r) = reduce_wide(s, exponent.high, correction + small);
    let twice = mul_add(s, a, near_zero(s, r.high + r.low), a) / divisor.high;
    (x.at_least(T::ZERO) - scale(twice, n - T::word(1))).copysign(x)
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
fn rough_inverse<T: Real>(x: T) -> T {
    T::with_bits(T::ONE.bits() + T::ONE.bits() - x.bits())
}
