//! One element of each of several matrices, in float64. The compiler makes vectors of the loops.

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut};
use tandem_base::Complex;

use crate::field::{Double, Field};

/// The matrices that are taken together.
pub const LANES: usize = 8;

/// All bits or none, for each matrix.
pub type Mask = [u64; LANES];

/// Makes an array of an expression in `$lane`.
macro_rules! each {
    ($lane:ident => $value:expr) => {{
        let mut lanes = [Default::default(); LANES];
        #[allow(clippy::needless_range_loop, reason = "the index serves several arrays")]
        for $lane in 0..LANES {
            lanes[$lane] = $value;
        }
        lanes
    }};
}

pub trait Lanes: Pod + Sub<Output = Self> + Mul<Output = Self> {
    /// What one lane holds.
    type One: Double;

    fn of(re: Reals) -> Self;
    fn re(self) -> Reals;
    fn conj(self) -> Self;
    /// As [`Field::size`].
    fn size(self) -> Reals;
    /// It is right if the square of the size is in range.
    fn recip(self) -> Self;
    fn scaled(self, factor: Reals) -> Self;
    /// `other` where the mask is set.
    fn or(self, mask: Mask, other: Self) -> Self;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self::of(Reals([value; LANES]))
    }

    #[inline]
    fn get(&self, lane: usize) -> Self::One {
        let parts: &[Reals] = cast_slice(std::slice::from_ref(self));
        Field::of_parts(parts[0].0[lane], parts.get(1).map_or(0.0, |im| im.0[lane]))
    }

    #[inline]
    fn set(&mut self, lane: usize, value: Self::One) {
        let parts: &mut [Reals] = cast_slice_mut(std::slice::from_mut(self));
        parts.iter_mut().zip([value.re(), value.im()]).for_each(|(to, part)| to.0[lane] = part);
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Reals(pub [f64; LANES]);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Complexes {
    re: Reals,
    im: Reals,
}

// SAFETY: it is floats that fill its alignment.
unsafe impl Zeroable for Reals {}
// SAFETY: as above.
unsafe impl Pod for Reals {}
// SAFETY: it is two of those.
unsafe impl Zeroable for Complexes {}
// SAFETY: as above.
unsafe impl Pod for Complexes {}

macro_rules! operators {
    ($($Trait:ident $name:ident for $T:ty, |$a:ident, $b:ident| $value:expr;)+) => {$(
        impl $Trait for $T {
            type Output = Self;

            #[inline(always)]
            fn $name(self, $b: Self) -> Self {
                let $a = self;
                $value
            }
        }
    )+};
}

operators! {
    Add add for Reals, |a, b| Reals(each!(l => a.0[l] + b.0[l]));
    Sub sub for Reals, |a, b| Reals(each!(l => a.0[l] - b.0[l]));
    Mul mul for Reals, |a, b| Reals(each!(l => a.0[l] * b.0[l]));
    Sub sub for Complexes, |a, b| Complexes { re: a.re - b.re, im: a.im - b.im };
    Mul mul for Complexes, |a, b| Complexes {
        re: a.re * b.re - a.im * b.im,
        im: a.re * b.im + a.im * b.re,
    };
}

impl Reals {
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(each!(l => self.0[l].sqrt()))
    }

    #[inline(always)]
    pub fn exceeds(self, other: Self) -> Mask {
        each!(l => if self.0[l] > other.0[l] { u64::MAX } else { 0 })
    }

    #[inline(always)]
    pub fn equals(self, other: Self) -> Mask {
        each!(l => if self.0[l] == other.0[l] { u64::MAX } else { 0 })
    }
}

impl Lanes for Reals {
    type One = f64;

    #[inline(always)]
    fn of(re: Reals) -> Self {
        re
    }

    #[inline(always)]
    fn re(self) -> Reals {
        self
    }

    #[inline(always)]
    fn conj(self) -> Self {
        self
    }

    #[inline(always)]
    fn size(self) -> Reals {
        Self(each!(l => self.0[l].abs()))
    }

    #[inline(always)]
    fn recip(self) -> Self {
        Self(each!(l => 1.0 / self.0[l]))
    }

    #[inline(always)]
    fn scaled(self, factor: Reals) -> Self {
        self * factor
    }

    #[inline(always)]
    fn or(self, mask: Mask, other: Self) -> Self {
        let (own, other): (Mask, Mask) = (cast(self), cast(other));
        Self(each!(l => f64::from_bits(own[l] ^ ((own[l] ^ other[l]) & mask[l]))))
    }
}

impl Lanes for Complexes {
    type One = Complex<f64>;

    #[inline(always)]
    fn of(re: Reals) -> Self {
        Self { re, im: Reals::splat(0.0) }
    }

    #[inline(always)]
    fn re(self) -> Reals {
        self.re
    }

    #[inline(always)]
    fn conj(self) -> Self {
        Self { re: self.re, im: Reals(each!(l => -self.im.0[l])) }
    }

    #[inline(always)]
    fn size(self) -> Reals {
        self.re.size() + self.im.size()
    }

    #[inline(always)]
    fn recip(self) -> Self {
        self.conj().scaled((self.re * self.re + self.im * self.im).recip())
    }

    #[inline(always)]
    fn scaled(self, factor: Reals) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    #[inline(always)]
    fn or(self, mask: Mask, other: Self) -> Self {
        Self { re: self.re.or(mask, other.re), im: self.im.or(mask, other.im) }
    }
}
