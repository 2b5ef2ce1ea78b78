use crate::pulp::Simd;

use super::exp::{ln_2, reduce_wide, scale, tail};
use super::log::{split, with_specials};
use super::real::Polynomial;
use super::wide::{Wide, residual};
use super::{Real, mul_add};

/// (2 atanh(q) − 2q − ⅔ q³) / q⁵ in q², for |q| up to 3 − 2√2.
#[rustfmt::skip]
const TAIL: Polynomial<3, 7> = Polynomial(
    [0.40000153, 0.2854709, 0.23419674],
    [
        0.4000000000000227, 0.28571428570091373, 0.22222222521435706, 0.18181784230463616,
        0.15386763819394553, 0.13256662337461864, 0.13197809563711807,
    ],
);

/// xʸ, within 1.5 ULP. A small whole power of a small whole number is exact.
#[inline(always)]
pub fn pow<S: Simd, T: Real>(s: S, x: T, y: T) -> T {
    let log = wide_log(s, x.abs());
    let z = Wide { high: with_specials(x.abs(), log.high), ..log }.scaled(s, y);
    let ((power, n), one) = (wide_exp(s, z), T::ONE);
    let magnitude = scale(power, n);
    let magnitude = if (y == T::ZERO) | ((x.abs() == one) & !y.is_nan()) { one } else { magnitude };
    let (whole, half) = (y.floor() == y, y * T::of(0.5));
    let signed = if whole & (half.floor() != half) { magnitude.copysign(x) } else { magnitude };
    let complex = (x < T::ZERO) & (x > -T::INFINITY) & !whole;
    if complex {
        T::NAN
    } else if x == one {
        one
    } else {
        signed
    }
}

/// The cube root, within 1 ULP, and exact for a cube.
#[inline(always)]
pub fn cbrt<S: Simd, T: Real>(s: S, x: T) -> T {
    let third = Wide::of([1.0 / 3.0, -9.934108e-9], [1.0 / 3.0, 1.850371707708594e-17]);
    let (power, n) = wide_exp(s, wide_log(s, x.abs()).times(s, third));
    if (x != T::ZERO) & (x.abs() < T::INFINITY) { scale(power, n).copysign(x) } else { x }
}

/// The exponential, as the operands of [`scale`].
#[inline(always)]
pub(crate) fn wide_exp<S: Simd, T: Real>(s: S, z: Wide<T>) -> (T, T::Bits) {
    let limit = T::of(T::pick(120.0, 800.0));
    let low = if z.high.abs() < limit { z.low } else { T::ZERO };
    let (n, r) = reduce_wide(s, z.high.at_most(limit).at_least(-limit), low);
    // Rounding only once at the end is what makes the exact cases exact.
    let r = Wide::sum(r.high, r.low);
    let head = Wide::sum(T::ONE, r.high);
    let rest = mul_add(s, r.high * r.high, tail(s, r.high), mul_add(s, r.low, head.high, head.low));
    (head.high + rest, n)
}

/// ln x, with ten bits to spare.
#[inline(always)]
pub(crate) fn wide_log<S: Simd, T: Real>(s: S, x: T) -> Wide<T> {
    let (n, f) = split(x);
    let divisor = Wide::sum(T::of(2.0), f);
    let inverse = T::ONE / divisor.high;
    let high = f * inverse;
    let low = mul_add(s, -high, divisor.low, residual(s, f, high, divisor.high)) * inverse;
    let q = Wide { high, low };
    let square = q.times(s, q);
    let rest = Wide { high: square.high * TAIL.at(s, square.high), low: T::ZERO };
    let two_thirds = Wide::of([2.0 / 3.0, -1.9868216e-8], [2.0 / 3.0, 3.700743415417188e-17]);
    let cubic = square.times(s, q).times(s, two_thirds.plus(rest));
    let whole = Wide { high: n * ln_2::<T>()[0], low: n * ln_2::<T>()[1] };
    whole.plus(Wide { high: high + high, low: low + low }).plus(cubic)
}

/// √(a² + b²) without overflow or underflow on the way, within 1.5 ULP.
#[inline(always)]
pub fn hypot<S: Simd, T: Real>(s: S, a: T, b: T) -> T {
    let power = |exponent: i64| f64::from_bits(((1023 + exponent) as u64) << 52);
    let (x, y) = (a.abs().to_f64(), b.abs().to_f64());
    // The squares of float32 values fit a float64 as they are.
    let size = T::pick(1.0, x.at_least(y));
    let (factor, inverse) = match (size > power(500), size < power(-500)) {
        (true, _) => (power(-600), power(600)),
        (_, true) => (power(600), power(-600)),
        _ => (1.0, 1.0),
    };
    let (x, y) = (x * factor, y * factor);
    let length = T::of(mul_add(s, x, x, y * y).sqrt() * inverse);
    if (a.abs() == T::INFINITY) | (b.abs() == T::INFINITY) { T::INFINITY } else { length }
}
