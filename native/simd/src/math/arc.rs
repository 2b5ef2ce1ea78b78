//! Inverse trigonometric functions.

use crate::pulp::Simd;

use super::real::Polynomial;
use super::trig::half_pi;
use super::{Real, mul_add};

/// (asin(x) / x − 1) / x² in x², for |x| up to ½.
#[rustfmt::skip]
const ARCSINE: Polynomial<5, 12> = Polynomial(
    [0.16666754, 0.074952565, 0.04547532, 0.024155864, 0.042205404],
    [
        0.16666666666665383, 0.07500000000343028, 0.04464285682346448, 0.030381959332724928,
        0.022371753470208706, 0.01735977222979109, 0.013884583620713814, 0.012173404706651262,
        0.006510179978574958, 0.01957612696708033, -0.016298170789241458, 0.03196220054239778,
    ],
);

/// (atan(x) / x − 1) / x² in x², for |x| up to 1.
#[rustfmt::skip]
const ARCTANGENT: Polynomial<9, 20> = Polynomial(
    [
        -0.33333302, 0.19998626, -0.14265093, 0.109566696, -0.08416518, 0.058179483, -0.031396322,
        0.011030216, -0.0018190495,
    ],
    [
        -0.33333333333333093, 0.19999999999955434, -0.142857142828002, 0.11111111013546174,
        -0.09090907116753749, 0.07692281151049934, -0.06666414658556419, 0.05880590282325266,
        -0.052537943754394224, 0.04723251988180632, -0.04221600731267868, 0.036690970389773606,
        -0.02998125010397736, 0.022079521463682323, -0.013989388204848704, 0.0072591876500521305,
        -0.0029170909013548694, 0.0008426531950638253, -0.00015460914307114006,
        1.346968306160047e-5,
    ],
);

/// The arcsine, within 2 ULP.
#[inline(always)]
pub fn asin<S: Simd, T: Real>(s: S, x: T) -> T {
    let (near, head, tail) = arcsine(s, x);
    let (turns, factor) = if near { (T::ZERO, T::ONE) } else { (T::ONE, T::of(-2.0)) };
    turned(s, turns, factor, head, tail).copysign(x)
}

/// The arccosine, within 2 ULP.
#[inline(always)]
pub fn acos<S: Simd, T: Real>(s: S, x: T) -> T {
    let (near, head, tail) = arcsine(s, x);
    let sign = T::ONE.copysign(x);
    let (turns, factor) = if near { (T::ONE, -sign) } else { (T::ONE - sign, sign + sign) };
    turned(s, turns, factor, head, tail)
}

/// The arctangent, within 2 ULP.
#[inline(always)]
pub fn atan<S: Simd, T: Real>(s: S, x: T) -> T {
    let (a, steep) = (x.abs(), x.abs() > T::ONE);
    let (slope, turns, factor) =
        if steep { (T::ONE / a, T::ONE, -T::ONE) } else { (a, T::ZERO, T::ONE) };
    turned(s, turns, factor, slope, arctangent_tail(s, slope)).copysign(x)
}

/// The angle of the point (`x`, `y`), within 2 ULP.
#[inline(always)]
pub fn atan2<S: Simd, T: Real>(s: S, y: T, x: T) -> T {
    let (rise, run) = (y.abs(), x.abs());
    let steep = rise > run;
    let ratio = if steep { run } else { rise } / if steep { rise } else { run };
    // Two zeros and two infinities have no ratio.
    let slope = if rise == run { if rise > T::ZERO { T::ONE } else { T::ZERO } } else { ratio };
    let sign = T::ONE.copysign(x);
    let (turns, factor) = if steep { (T::ONE, -sign) } else { (T::ONE - sign, sign) };
    turned(s, turns, factor, slope, arctangent_tail(s, slope)).copysign(y)
}

/// Whether |x| is at most ½, and in two parts asin |x| if so, or else half of acos |x|.
#[inline(always)]
fn arcsine<S: Simd, T: Real>(s: S, x: T) -> (bool, T, T) {
    let (a, half) = (x.abs(), T::of(0.5));
    let square = if a <= half { a * a } else { mul_add(s, a, -half, half) };
    let head = if a <= half { a } else { square.sqrt() };
    (a <= half, head, head * square * ARCSINE.at(s, square))
}

/// atan(x) − x.
#[inline(always)]
fn arctangent_tail<S: Simd, T: Real>(s: S, x: T) -> T {
    x * (x * x) * ARCTANGENT.at(s, x * x)
}

/// turns × π/2 + factor × (head + tail). Its products are exact.
#[inline(always)]
fn turned<S: Simd, T: Real>(s: S, turns: T, factor: T, head: T, tail: T) -> T {
    let quarter = half_pi::<T>();
    let rest = mul_add(s, turns, quarter.low, factor * tail);
    mul_add(s, turns, quarter.high, mul_add(s, factor, head, rest))
}
