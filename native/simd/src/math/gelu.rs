//! GELU and its derivative. With a = |x|, both come from Φ(−a) = e^(−a² / 2) R(a), where R is smooth.

use std::f64::consts::LOG2_E;

use crate::pulp::Simd;

use super::activation::rough_inverse;
use super::exp::{LIFT, ln_2, near_zero, reduce_wide, scale};
use super::real::{Polynomial, evaluate, rounder};
use super::wide::Wide;
use super::{Real, exp_nonpositive, mul_add};

/// ln((a + 2.5) R(a)) in a / (a + 2.5) − ¼, for float32 with FMA.
#[rustfmt::skip]
const SHORT_TAIL: [f64; 11] = [
    -0.04666824, -1.1555774, -0.25954306, 0.23835494, 0.22863345, 0.0011682096, -0.14954923,
    -0.1530744, -0.009934365, 0.3419593, -0.18435928,
];

/// ln(2 (1 + a) R(a)) in a / (a + k) − ½, until GELU underflows.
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

/// R(a) / w in w − ½, where w = k / (a + k). k is 3 for float32, and 4 for float64.
#[rustfmt::skip]
const SLOPE_TAIL: Polynomial<9, 22> = Polynomial(
    [
        0.24302788, 0.3395546, 0.30669335, 0.12603116, -0.05592446, -0.07408351, 0.02337481,
        0.03953324, -0.024607645,
    ],
    [
        0.18882128260393788, 0.3039483209859455, 0.3871374007422045, 0.3730437159195472,
        0.2415862995655013, 0.06032151170484696, -0.05567507799056408, -0.052186188978941526,
        0.008534039262542729, 0.02958009900761498, -0.000488554912131091, -0.01799307711607577,
        0.0007338142534807293, 0.012112650405959201, -0.002571232191159359, -0.008281420940963517,
        0.004348902024750654, 0.004702232270523042, -0.00494692518758364, -0.0009536561958983414,
        0.003087661159319877, -0.0011521926588516777,
    ],
);

/// |x|, held where Φ(−a) has underflowed.
#[inline(always)]
fn magnitude<T: Real>(x: T) -> T {
    x.abs().at_most(T::of(T::pick(15.0, 39.0)))
}

/// Whether the shorter formula keeps the bound, which it does with 2.7 ULP.
#[inline(always)]
fn is_short<S: Simd, T: Real>() -> bool {
    T::pick(!S::IS_SCALAR, false)
}

#[inline(always)]
fn fraction<T: Real>(a: T) -> T {
    a / (a + T::of(T::pick(2.5, 3.0)))
}

/// The first stage of [`gelu`]. In one loop the chain of dependent steps is too long for a CPU to
/// overlap neighbouring vectors, and it takes a quarter longer.
#[inline(always)]
pub fn gelu_start<S: Simd, T: Real>(s: S, x: T) -> T {
    let t = fraction(magnitude(x));
    match is_short::<S, T>() {
        true => evaluate(s, t - T::of(0.25), &SHORT_TAIL),
        false => NORMAL_TAIL.at(s, t - T::of(0.5)),
    }
}

/// x Φ(x), within 3 ULP. `correction` is what [`gelu_start`] gave.
#[inline(always)]
pub fn gelu<S: Simd, T: Real>(s: S, x: T, correction: T) -> T {
    let (a, positive) = (magnitude(x), x.at_least(T::ZERO));
    let half = a * T::of(-0.5);
    if is_short::<S, T>() {
        let shift = rounder::<T>() + T::of((T::BIAS + LIFT) as f64);
        let shifted = mul_add(s, mul_add(s, half, a, correction), T::of(LOG2_E), shift);
        let (n, [high, low]) = (shifted - shift, ln_2::<T>());
        let r = mul_add(s, half, a, n * -high) + mul_add(s, n, -low, correction);
        let lifted = fraction(a) * T::with_bits(shifted.bits() << T::FRACTION);
        let tail = mul_add(s, lifted, near_zero(s, r), lifted);
        return mul_add(s, tail, T::of(-1.0 / (1u64 << LIFT) as f64), positive).copysign(x);
    }
    let (divisor, exponent) = (Wide::sum(T::ONE, a), Wide::product(s, half, a));
    let small = mul_add(s, -divisor.low, rough_inverse(divisor.high), exponent.low);
    let (n, r) = reduce_wide(s, exponent.high, correction + small);
    let twice = mul_add(s, a, near_zero(s, r.high + r.low), a) / divisor.high;
    (positive - scale(twice, n - T::word(1))).copysign(x)
}

/// The derivative of [`gelu`], within 2 epsilons.
#[inline(always)]
pub fn gelu_slope<S: Simd, T: Real>(s: S, x: T) -> T {
    let (a, k) = (magnitude(x), T::of(T::pick(3.0, 4.0)));
    let w = k / (a + k);
    // At −a it is e^(−a² / 2) (R(a) − a / √(2π)).
    let factor = mul_add(s, w, SLOPE_TAIL.at(s, w - T::of(0.5)), a * T::of(-0.3989422804014327));
    let below = factor * exp_nonpositive(s, a * a * T::of(-0.5));
    if x < T::ZERO { below } else { T::ONE - below }
}
