//! The complement of the error function, and the inverses of both.

use crate::pulp::Simd;

use super::exp::{near_zero, reduce_wide, scale};
use super::real::Polynomial;
use super::wide::Wide;
use super::{Real, log, mul_add};

/// ln((1 + a) e^(a²) erfc(a)) / t in t − ½, where t = a / (a + 2), until erfc(a) underflows.
#[rustfmt::skip]
const SCALED: Polynomial<11, 25> = Polynomial(
    [
        -0.5326579, -0.2919238, 0.5181457, -0.08842372, -0.23758838, -0.036801044, 0.26365182,
        0.079467155, -0.19264738, -0.14938976, 0.00982924,
    ],
    [
        -0.5326579518970558, -0.2919236587831827, 0.5181493278571448, -0.08843802781760285,
        -0.23781543618465076, -0.03649029821638048, 0.26886025970867045, 0.0795296739748723,
        -0.24369232920775474, -0.19668206162370214, 0.1979256359770535, 0.3201989736703547,
        -0.0567460902088067, -0.4058806791060817, -0.17822332494678342, 0.3482044019362459,
        0.4288878375290985, -0.08761236348979604, -0.5149710787976652, -0.2734935376345137,
        0.3070383088572235, 0.44550885443229404, 0.035167191120835994, -0.2558068373421596,
        -0.1367612854258019,
    ],
);

/// erf⁻¹(x) / x in w − 3⅛, where w = −ln(1 − x²) is up to 6¼.
#[rustfmt::skip]
const CENTRE: Polynomial<11, 25> = Polynomial(
    [
        1.6536546, 0.24015819, -0.00603371, -0.00074070215, 0.00018678153, -1.3885766e-5,
        -1.3863032e-6, 4.2549308e-7, -2.4913625e-8, -4.599974e-9, 6.68134e-10,
    ],
    [
        1.6536545626831027, 0.24015818242558834, -0.006033670871426908, -0.0007407025341546572,
        0.00018673420802008554, -1.3882523393920442e-5, -1.3654691764001387e-6,
        4.2347881677716927e-7, -2.9070390761936884e-8, -4.1126604066482585e-9,
        1.0512230784674892e-9, -5.4143045472080583e-11, -1.2978695334656446e-11,
        2.6305301926231066e-12, -8.074595688729043e-14, -4.0020617748552674e-14,
        6.525655141401077e-15, -3.933508641199522e-17, -1.2261848463709764e-16,
        1.5506009496679205e-17, 6.38844750019161e-19, -3.4715307676023003e-19,
        1.877151678052992e-20, 3.1905586173417536e-21, -3.3850330157210103e-22,
    ],
);

/// erfc⁻¹(y) / √w − 1 in 1 / ∜w − ⅜, where w = −ln y, for y up to [`TAIL_START`].
#[rustfmt::skip]
const TAIL: Polynomial<8, 19> = Polynomial(
    [
        -0.025221469, -0.21726577, -0.5952851, -0.33885893, 0.7030603, 0.42157862, -0.44653323,
        -0.2590602,
    ],
    [
        -0.025221474674938602, -0.2172660154331394, -0.5952798713867162, -0.33880507155947376,
        0.7023448026048663, 0.41911308207898046, -0.41384308220138566, -0.25163203803021283,
        -0.4895596090176739, 0.7512147091754794, 0.35803965365484347, -0.11147121287048649,
        -1.5169487566566273, 1.7584983188852594, -0.03248554977239286, 0.6892220401184588,
        -10.989648167099482, 24.268272347830194, -18.191995736532935,
    ],
);

const TAIL_START: f64 = 0.001;

/// 1 − erf(x), within 4 ULP.
#[inline(always)]
pub fn erfc<S: Simd, T: Real>(s: S, x: T) -> T {
    let a = x.abs().at_most(T::of(T::pick(10.25, 27.5)));
    let (t, square) = (a / (a + T::of(2.0)), Wide::product(s, a, a));
    let correction = mul_add(s, t, SCALED.at(s, t - T::of(0.5)), -square.low);
    let (octaves, r) = reduce_wide(s, -square.high, correction);
    let tail = scale((T::ONE + near_zero(s, r.high + r.low)) / (T::ONE + a), octaves);
    if x < T::ZERO { T::of(2.0) - tail } else { tail }
}

/// The inverse of the error function, within 4 ULP.
#[inline(always)]
pub fn erf_inv<S: Simd, T: Real>(s: S, x: T) -> T {
    inverse(s, x, T::ONE - x.abs())
}

#[inline(always)]
pub fn erf_inv_shortcut<S: Simd, T: Real>(s: S, x: T) -> (T, bool) {
    central(s, x, T::ONE - x.abs())
}

/// The inverse of [`erfc`], within 4 ULP.
#[inline(always)]
pub fn erfc_inv<S: Simd, T: Real>(s: S, y: T) -> T {
    inverse(s, T::ONE - y, y.at_most(T::of(2.0) - y))
}

#[inline(always)]
pub fn erfc_inv_shortcut<S: Simd, T: Real>(s: S, y: T) -> (T, bool) {
    central(s, T::ONE - y, y.at_most(T::of(2.0) - y))
}

/// erf⁻¹(x), given `gap`, which is 1 − |x| and keeps the digits that x loses near 1.
#[inline(always)]
fn inverse<S: Simd, T: Real>(s: S, x: T, gap: T) -> T {
    let (value, holds) = central(s, x, gap);
    let root = (-log(s, gap)).sqrt();
    let tail = mul_add(s, root, TAIL.at(s, T::ONE / root.sqrt() - T::of(0.375)), root);
    if holds { value } else { (if gap == T::ZERO { T::INFINITY } else { tail }).copysign(x) }
}

#[inline(always)]
fn central<S: Simd, T: Real>(s: S, x: T, gap: T) -> (T, bool) {
    let w = -super::log_shortcut(s, gap * (T::of(2.0) - gap)).0;
    (x * CENTRE.at(s, w - T::of(3.125)), gap > T::of(TAIL_START))
}
