//! What lets one formula serve float32 and float64.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

use crate::pulp::Simd;

/// `f32` or `f64`.
pub trait Real:
    Copy
    + PartialOrd
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    type Bits: Copy
        + PartialOrd
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + BitAnd<Output = Self::Bits>
        + BitOr<Output = Self::Bits>
        + BitXor<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>
        + Shr<usize, Output = Self::Bits>;

    /// The bits after the binary point.
    const FRACTION: usize;
    const BIAS: u64;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const NAN: Self;
    const MIN_POSITIVE: Self;

    /// The nearest value.
    fn of(value: f64) -> Self;
    fn to_f64(self) -> f64;
    /// The low bits of `value`.
    fn word(value: u64) -> Self::Bits;
    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn is_nan(self) -> bool;
    /// A library call where the CPU has no FMA: use [`mul_add`].
    fn fused(self, b: Self, c: Self) -> Self;

    /// `single` for float32, and `double` for float64.
    #[inline(always)]
    fn pick<V>(single: V, double: V) -> V {
        if size_of::<Self>() == 4 { single } else { double }
    }

    /// The smaller of the two. A NaN in `self` stays.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        if limit < self { limit } else { self }
    }

    /// The larger of the two. A NaN in `self` stays.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        if limit > self { limit } else { self }
    }
}

macro_rules! forward {
    ($T:ident: $($name:ident($($arg:ident),*) -> $Out:ty = $inherent:ident;)+) => {
        $(#[inline(always)]
        fn $name(self $(, $arg: Self)*) -> $Out {
            $T::$inherent(self $(, $arg)*)
        })+
    };
}

macro_rules! real {
    ($T:ident, $Word:ty) => {
        impl Real for $T {
            type Bits = Wrapping<$Word>;

            const FRACTION: usize = $T::MANTISSA_DIGITS as usize - 1;
            const BIAS: u64 = $T::MAX_EXP as u64 - 1;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $T::INFINITY;
            const NAN: Self = $T::NAN;
            const MIN_POSITIVE: Self = $T::MIN_POSITIVE;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $T
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn word(value: u64) -> Self::Bits {
                Wrapping(value as $Word)
            }

            #[inline(always)]
            fn bits(self) -> Self::Bits {
                Wrapping(self.to_bits())
            }

            #[inline(always)]
            fn with_bits(bits: Self::Bits) -> Self {
                $T::from_bits(bits.0)
            }

            forward! { $T:
                abs() -> Self = abs;
                sqrt() -> Self = sqrt;
                floor() -> Self = floor;
                copysign(sign) -> Self = copysign;
                is_nan() -> bool = is_nan;
                fused(b, c) -> Self = mul_add;
            }
        }
    };
}

real!(f32, u32);
real!(f64, u64);

/// `a * b + c`, rounded once where the instruction set can.
#[inline(always)]
pub fn mul_add<S: Simd, T: Real>(_: S, a: T, b: T, c: T) -> T {
    if S::IS_SCALAR { a * b + c } else { a.fused(b, c) }
}

/// A polynomial's coefficients for float32 and for float64, lowest degree first.
///
/// Each set is a minimax fit, weighted by its effect on the result of the function that uses it.
pub(crate) struct Polynomial<const SINGLE: usize, const DOUBLE: usize>(
    pub [f64; SINGLE],
    pub [f64; DOUBLE],
);

impl<const SINGLE: usize, const DOUBLE: usize> Polynomial<SINGLE, DOUBLE> {
    #[inline(always)]
    pub fn at<S: Simd, T: Real>(&self, s: S, x: T) -> T {
        if T::pick(true, false) { evaluate(s, x, &self.0) } else { evaluate(s, x, &self.1) }
    }
}

/// Horner's rule in x² on pairs of terms, which halves the chain that each step waits on. The two
/// largest terms come last and one at a time, for accuracy.
#[inline(always)]
pub(crate) fn evaluate<S: Simd, T: Real, const N: usize>(s: S, x: T, terms: &[f64; N]) -> T {
    let mut sum = T::of(terms[N - 1]);
    let mut left = N - 1;
    if N > 5 {
        if N.is_multiple_of(2) {
            left -= 1;
            sum = mul_add(s, sum, x, T::of(terms[left]));
        }
        while left > 2 {
            left -= 2;
            let pair = mul_add(s, T::of(terms[left + 1]), x, T::of(terms[left]));
            sum = mul_add(s, sum, x * x, pair);
        }
    }
    while left > 0 {
        left -= 1;
        sum = mul_add(s, sum, x, T::of(terms[left]));
    }
    sum
}

/// Adding this to a small number rounds it to an integer, and leaves that in the low bits.
#[inline(always)]
pub(crate) fn rounder<T: Real>() -> T {
    T::of((3u64 << (T::FRACTION - 1)) as f64)
}
