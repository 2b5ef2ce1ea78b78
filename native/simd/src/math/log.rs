use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use crate::pulp::Simd;

use super::exp::{ln_2, near_zero, reduce_wide, scale};
use super::real::Polynomial;
use super::wide::Wide;
use super::{Real, mul_add};

/// (2 atanh(q) / q − 2) / q² in q², for |q| up to 3 − 2√2.
#[rustfmt::skip]
const TAIL: Polynomial<3, 7> = Polynomial(
    [0.66666776, 0.39977568, 0.29871565],
    [
        0.6666666666666735, 0.3999999999940926, 0.2857142874365636, 0.22222198438337104,
        0.18183571559636252, 0.15313859692155737, 0.14797918246275935,
    ],
);

/// The natural logarithm, within 1 ULP.
#[inline(always)]
pub fn log<S: Simd, T: Real>(s: S, x: T) -> T {
    let (n, f) = split(x);
    with_specials(x, natural(s, n, f, n * ln_2::<T>()[1]))
}

#[inline(always)]
pub fn log_shortcut<S: Simd, T: Real>(s: S, x: T) -> (T, bool) {
    let (n, f) = split_normal(x);
    let least = T::MIN_POSITIVE.bits();
    (natural(s, n, f, n * ln_2::<T>()[1]), x.bits() - least < T::INFINITY.bits() - least)
}

/// The binary logarithm, within 2 ULP, and exact for a power of two.
#[inline(always)]
pub fn log2<S: Simd, T: Real>(s: S, x: T) -> T {
    let (n, f) = split(x);
    let factor = Wide::of([LOG2_E, 1.925963e-8], [LOG2_E, 2.0355273740931033e-17]);
    with_specials(x, n + in_base(s, f, factor))
}

/// The decimal logarithm, within 2 ULP, and exact for a power of ten.
#[inline(always)]
pub fn log10<S: Simd, T: Real>(s: S, x: T) -> T {
    let (n, f) = split(x);
    let factor = Wide::of([LOG10_E, -1.010305e-8], [LOG10_E, 1.098319650216765e-17]);
    // log10(2), with a first part whose product with n is exact.
    let octave =
        Wide::of([0.301025390625, 4.605039e-6], [0.30102999566383914, 1.42050232272661e-13]);
    with_specials(x, mul_add(s, n, octave.high, mul_add(s, n, octave.low, in_base(s, f, factor))))
}

/// ln(1 + x), within 1 ULP.
#[inline(always)]
pub fn log1p<S: Simd, T: Real>(s: S, x: T) -> T {
    log1p_doubled(s, x, false).copysign(x)
}

/// ln(eᵃ + eᵇ), within 3 ULP of the larger of itself and the larger operand.
#[inline(always)]
pub fn log_add_exp<S: Simd, T: Real>(s: S, a: T, b: T) -> T {
    let (large, small) = (a.at_least(b), b.at_most(a));
    let (gap, least) = (small - large, T::of(T::pick(-120.0, -800.0)));
    // The exponential magnifies what the subtraction lost, which matters when `large` is near 0.
    let lost = if (large.abs() < T::ONE) & (gap > least) { small - gap - large } else { T::ZERO };
    // Equal infinities have no difference.
    let (octaves, r) = reduce_wide(s, if a == b { T::ZERO } else { gap.at_least(least) }, lost);
    let e = Wide::sum(T::ONE, near_zero(s, r.high + r.low));
    let sum = Wide::sum(T::ONE, scale(e.high, octaves));
    let (n, f) = split_normal(sum.high);
    let extra = mul_add(s, n, ln_2::<T>()[1], (sum.low + scale(e.low, octaves)) / sum.high);
    large + natural(s, n, f, extra)
}

/// ln(1 + x), or ln(2 + 2x) if `doubled`.
#[inline(always)]
pub(crate) fn log1p_doubled<S: Simd, T: Real>(s: S, x: T, doubled: bool) -> T {
    let sum = Wide::sum(T::ONE, x);
    let (n, f) = split_normal(sum.high);
    let n = if doubled { n + T::ONE } else { n };
    let drift = if sum.low.abs() > T::ZERO { sum.low / sum.high } else { T::ZERO };
    with_specials(sum.high, natural(s, n, f, mul_add(s, n, ln_2::<T>()[1], drift)))
}

/// ln(2ⁿ (1 + f)), where `extra` brings the low part of n ln 2.
#[inline(always)]
fn natural<S: Simd, T: Real>(s: S, n: T, f: T, extra: T) -> T {
    mul_add(s, n, ln_2::<T>()[0], f - shortfall(s, f, extra))
}

/// ln(1 + f) × `factor`.
#[inline(always)]
fn in_base<S: Simd, T: Real>(s: S, f: T, factor: Wide<T>) -> T {
    let rest = mul_add(s, f, factor.low, -shortfall(s, f, T::ZERO) * factor.high);
    mul_add(s, f, factor.high, rest)
}

/// Splits a positive `x` into 2ⁿ (1 + f), with 1 + f between √½ and √2.
#[inline(always)]
pub(crate) fn split<T: Real>(x: T) -> (T, T) {
    let unit = T::of((1u64 << T::FRACTION) as f64);
    let tiny = x < T::MIN_POSITIVE;
    let (n, f) = split_normal(if tiny { x * unit } else { x });
    (n - if tiny { T::of(T::FRACTION as f64) } else { T::ZERO }, f)
}

/// As [`split`], for an `x` that is not subnormal.
#[inline(always)]
fn split_normal<T: Real>(x: T) -> (T, T) {
    let (unit, least) = (T::of((1u64 << T::FRACTION) as f64), T::of(FRAC_1_SQRT_2).bits());
    let shifted = x.bits() + (T::ONE.bits() - least);
    let n = T::with_bits(shifted >> T::FRACTION | unit.bits()) - (unit + T::of(T::BIAS as f64));
    (n, T::with_bits((shifted & T::word((1 << T::FRACTION) - 1)) + least) - T::ONE)
}

/// f − ln(1 + f) − `extra`, for an `f` from [`split`].
#[inline(always)]
fn shortfall<S: Simd, T: Real>(s: S, f: T, extra: T) -> T {
    let q = f / (f + T::of(2.0));
    let half_square = T::of(0.5) * f * f;
    half_square - mul_add(s, q, mul_add(s, q * q, TAIL.at(s, q * q), half_square), extra)
}

/// `logarithm`, unless `x` is not positive and finite.
#[inline(always)]
pub(crate) fn with_specials<T: Real>(x: T, logarithm: T) -> T {
    // Adding the special value takes fewer instructions than choosing it.
    let above = if x < T::INFINITY { T::ZERO } else { x };
    let zero = if x == T::ZERO { -T::INFINITY } else { T::ZERO };
    let below = if x < T::ZERO { T::word(u64::MAX) } else { T::word(0) };
    logarithm + T::with_bits(above.bits() | zero.bits() | below)
}
