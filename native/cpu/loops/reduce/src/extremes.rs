//! The greatest and the least.

use std::marker::PhantomData;

use bytemuck::Pod;
use tandem_simd::pulp::Simd;

use crate::Fold;
use crate::sums::{All, Any};

pub trait Ordered: Pod + PartialOrd {
    const LEAST: Self;
    const GREATEST: Self;
    const NAN: Option<Self>;

    fn is_number(self) -> bool;

    /// `self`, or NaN if `other` is.
    fn or_nan(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($T:ty),+) => {$(
        impl Ordered for $T {
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
            const NAN: Option<Self> = None;

            #[inline(always)]
            fn is_number(self) -> bool {
                true
            }

            #[inline(always)]
            fn or_nan(self, _: Self) -> Self {
                self
            }
        }
    )+};
}

macro_rules! floats {
    ($($T:ty),+) => {$(
        impl Ordered for $T {
            const LEAST: Self = Self::NEG_INFINITY;
            const GREATEST: Self = Self::INFINITY;
            const NAN: Option<Self> = Some(Self::NAN);

            #[inline(always)]
            fn is_number(self) -> bool {
                !self.is_nan()
            }

            #[inline(always)]
            fn or_nan(self, other: Self) -> Self {
                Self::from_bits(self.to_bits() | if other.is_nan() { !0 } else { 0 })
            }
        }
    )+};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);
floats!(f32, f64);

/// The greatest or the least. NaN beats every number or, with `SKIP`, loses to every number.
pub struct Extreme<T, const GREATEST: bool, const SKIP: bool>(PhantomData<T>);

pub type Max<T> = Extreme<T, true, false>;

/// A fold that chooses one of its elements.
pub(crate) trait Choice: Fold<Item: Ordered, Total = <Self as Fold>::Item> {
    fn beats(challenger: Self::Item, holder: Self::Item) -> bool;

    /// Whether neither of two numbers beats the other.
    #[inline(always)]
    fn ties(a: Self::Item, b: Self::Item) -> bool {
        a == b
    }
}

macro_rules! truths {
    ($($Fold:ident prefers $best:literal),+) => {$(
        impl Choice for $Fold {
            #[inline(always)]
            fn beats(challenger: u8, holder: u8) -> bool {
                ((challenger != 0) == $best) & ((holder != 0) != $best)
            }

            #[inline(always)]
            fn ties(a: u8, b: u8) -> bool {
                (a == 0) == (b == 0)
            }
        }
    )+};
}

truths!(Any prefers true, All prefers false);

impl<T: Ordered, const GREATEST: bool, const SKIP: bool> Choice for Extreme<T, GREATEST, SKIP> {
    #[inline(always)]
    fn beats(challenger: T, holder: T) -> bool {
        let holds = if GREATEST { challenger <= holder } else { challenger >= holder };
        !holds & if SKIP { challenger } else { holder }.is_number()
    }
}

impl<T: Ordered, const GREATEST: bool, const SKIP: bool> Fold for Extreme<T, GREATEST, SKIP> {
    type Item = T;
    type Total = T;
    const START: T = match T::NAN {
        Some(nan) if SKIP => nan,
        _ if GREATEST => T::LEAST,
        _ => T::GREATEST,
    };
    const IN_ORDER: bool = T::NAN.is_none();
    const IS_EXACT: bool = true;
    const SELECTS: bool = true;

    #[inline(always)]
    fn lift<S: Simd>(_: S, item: T, _: f64) -> T {
        item
    }

    /// Only `b` is tested for NaN, so that a running total waits on no comparison.
    #[inline(always)]
    fn merge(a: T, b: T) -> T {
        match SKIP {
            true if b.is_number() => choose::<T, GREATEST>(a, b),
            true => a,
            false => choose::<T, GREATEST>(b, a).or_nan(b),
        }
    }

    #[inline(always)]
    fn update(a: T, b: T) -> T {
        match SKIP {
            true => choose::<T, GREATEST>(b, if a.is_number() { a } else { b }),
            false => Self::merge(a, b),
        }
    }
}

/// One instruction, which gives `b` if either is NaN.
#[inline(always)]
fn choose<T: Ordered, const GREATEST: bool>(a: T, b: T) -> T {
    if (GREATEST && a > b) || (!GREATEST && a < b) { a } else { b }
}

/// The greatest magnitude. Without its sign a float is ordered as its bits are, with NaN on top.
pub(crate) struct AbsMax<T>(PhantomData<T>);

macro_rules! abs_max {
    ($($T:ty => $Bits:ty),+) => {$(
        impl Fold for AbsMax<$T> {
            type Item = $T;
            type Total = $Bits;
            const START: $Bits = 0;
            const IN_ORDER: bool = true;
            const IS_EXACT: bool = true;

            #[inline(always)]
            fn lift<S: Simd>(_: S, item: $T, _: f64) -> $Bits {
                bytemuck::cast(item.abs())
            }

            #[inline(always)]
            fn merge(a: $Bits, b: $Bits) -> $Bits {
                a.max(b)
            }
        }
    )+};
}

abs_max!(f32 => i32, f64 => i64);
