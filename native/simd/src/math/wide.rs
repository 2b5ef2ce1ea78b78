//! Numbers of twice the precision, for the steps whose rounding a later step would magnify.

use crate::pulp::Simd;

use super::{Real, mul_add};

/// `high + low`, where `low` is far smaller.
#[derive(Clone, Copy)]
pub(crate) struct Wide<T> {
    pub high: T,
    pub low: T,
}

impl<T: Real> Wide<T> {
    /// A constant, in parts for float32 and for float64.
    #[inline(always)]
    pub fn of(single: [f64; 2], double: [f64; 2]) -> Self {
        let [high, low] = T::pick(single, double);
        Self { high: T::of(high), low: T::of(low) }
    }

    /// The exact sum, if `large` is zero or has the larger exponent.
    #[inline(always)]
    pub fn sum(large: T, small: T) -> Self {
        let high = large + small;
        Self { high, low: small - (high - large) }
    }

    /// The exact product, short of overflow and underflow.
    #[inline(always)]
    pub fn product<S: Simd>(_: S, a: T, b: T) -> Self {
        let high = a * b;
        if !S::IS_SCALAR {
            return Self { high, low: a.fused(b, -high) };
        }
        let ([a1, a2], [b1, b2]) = (halves(a), halves(b));
        Self { high, low: (a1 * b1 - high + a1 * b2 + a2 * b1) + a2 * b2 }
    }

    /// Adds a number that is smaller, unless `self` is zero.
    #[inline(always)]
    pub fn plus(self, small: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, small.high);
        Self { high, low: low + (self.low + small.low) }
    }

    #[inline(always)]
    pub fn times<S: Simd>(self, s: S, other: Self) -> Self {
        let Self { high, low } = self.scaled(s, other.high);
        Self { high, low: mul_add(s, self.high, other.low, low) }
    }

    #[inline(always)]
    pub fn scaled<S: Simd>(self, s: S, factor: T) -> Self {
        let Self { high, low } = Self::product(s, self.high, factor);
        Self { high, low: mul_add(s, self.low, factor, low) }
    }
}

/// `c − a * b` without rounding the product, where the two nearly cancel.
#[inline(always)]
pub(crate) fn residual<S: Simd, T: Real>(s: S, c: T, a: T, b: T) -> T {
    if !S::IS_SCALAR {
        return (-a).fused(b, c);
    }
    let product = Wide::product(s, a, b);
    c - product.high - product.low
}

/// Veltkamp's split, into parts whose products are exact.
#[inline(always)]
fn halves<T: Real>(x: T) -> [T; 2] {
    let spread = x * T::of(T::pick(4097.0, 134_217_729.0));
    let high = spread - (spread - x);
    [high, x - high]
}
