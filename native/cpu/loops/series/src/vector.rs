//! A vector of float64 with operators, so that a formula reads as it does on paper.

use std::ops::{Add, Div, Mul, Sub};

use tandem_simd::pulp::{Scalar, Simd};

#[derive(Clone, Copy)]
pub(crate) struct Vector<S: Simd>(pub S, pub S::f64s);

macro_rules! operators {
    ($($Trait:ident $name:ident $lanes:ident),+) => {$(
        impl<S: Simd> $Trait for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                Self(self.0, self.0.$lanes(self.1, other.1))
            }
        }
    )+};
}

operators!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

/// A truth value for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Mask<S: Simd>(S::m64s);

impl<S: Simd> Mask<S> {
    #[inline(always)]
    pub fn pick(self, if_true: Vector<S>, otherwise: Vector<S>) -> Vector<S> {
        Vector(if_true.0, if_true.0.select_f64s(self.0, if_true.1, otherwise.1))
    }
}

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn of(s: S, value: f64) -> Self {
        Self(s, s.splat_f64s(value))
    }

    /// `value` in each lane of a vector like this one.
    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::of(self.0, value)
    }

    /// `self * factor + term`, rounded once where the instruction set can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        match S::IS_SCALAR {
            true => self * factor + term,
            false => Self(self.0, self.0.mul_add_f64s(self.1, factor.1, term.1)),
        }
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f64s(self.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f64s(self.1))
    }

    #[inline(always)]
    pub fn equals(self, other: Self) -> Mask<S> {
        Mask(self.0.equal_f64s(self.1, other.1))
    }

    #[inline(always)]
    pub fn exceeds(self, other: Self) -> Mask<S> {
        Mask(self.0.greater_than_f64s(self.1, other.1))
    }

    /// Whether it is not NaN.
    #[inline(always)]
    pub fn is_number(self) -> Mask<S> {
        self.equals(self)
    }

    #[inline(always)]
    pub fn is_finite(self) -> Mask<S> {
        self.constant(f64::INFINITY).exceeds(self.abs())
    }
}

/// Numbers as vectors of one lane.
#[inline(always)]
pub(crate) fn lifted<const N: usize>(values: [f64; N]) -> [Vector<Scalar>; N] {
    values.map(|value| Vector(Scalar::new(), value))
}

#[inline(always)]
pub(crate) fn lowered<const N: usize>(vectors: [Vector<Scalar>; N]) -> [f64; N] {
    vectors.map(|vector| vector.1)
}
