use std::f64::consts::FRAC_1_SQRT_2;

use tandem_simd::pulp::Simd;

use crate::exp::ln_2;
use crate::real::Polynomial;
use crate::{Real, mul_add};

/// (2 atanh(q) / q − 2) / q² in q², for |q| up to 3 − 2√2.
#[rustfmt::skip]
const TAIL: Polynomial<3, 7> = Polynomial(
    [0.66666776, 0.39977568, 0.29871565],
    [
        0.6666666666666735, 0.3999999999940926, 0.2857142874365636, 0.22222198438337104,
        0.18183571559636252, 0.15313859692155737, 0.14797918246275935,
    ],
);

/// The natural logarithm, within 1.5 ULP.
#[inline(always)]
pub fn log<S: Simd, T: Real>(s: S, x: T) -> T {
    let (n, f) = split(x);
    with_specials(x, mul_add(s, n, ln_2::<T>()[0], f - shortfall(s, f, n * -ln_2::<T>()[1])))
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
pub(crate) fn split_normal<T: Real>(x: T) -> (T, T) {
    let (unit, least) = (T::of((1u64 << T::FRACTION) as f64), T::of(FRAC_1_SQRT_2).bits());
    let shifted = x.bits() + (T::ONE.bits() - least);
    let n = T::with_bits(shifted >> T::FRACTION | unit.bits()) - (unit + T::of(T::BIAS as f64));
    (n, T::with_bits((shifted & T::word((1 << T::FRACTION) - 1)) + least) - T::ONE)
}

/// f − ln(1 + f) + `extra`, for an `f` from [`split`].
#[inline(always)]
pub(crate) fn shortfall<S: Simd, T: Real>(s: S, f: T, extra: T) -> T {
    let q = f / (f + T::of(2.0));
    let half_square = T::of(0.5) * f * f;
    half_square - mul_add(s, q, mul_add(s, q * q, TAIL.at(s, q * q), half_square), -extra)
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
