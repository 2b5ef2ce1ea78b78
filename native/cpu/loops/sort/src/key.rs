//! Maps values to integers that sort as they do.

use std::ops::{BitXor, Not};

use tandem_base::{DType, Element};

pub(crate) trait Sortable: Element + PartialOrd {
    type Key: tandem_quicksort::Key
        + Default
        + Into<i64>
        + BitXor<Output = Self::Key>
        + Not<Output = Self::Key>;

    /// Equal for values that tie: the two zeros, and all NaNs.
    fn key(self) -> Self::Key;

    fn of_key(key: Self::Key) -> Self;

    fn is_nan(self) -> bool;

    /// Whether its key may stand for another value.
    fn is_lost(self) -> bool;
}

/// What to xor keys with, so that their order is the one asked for.
pub(crate) fn direction<T: Sortable>(descending: bool) -> T::Key {
    if descending { !T::Key::default() } else { T::Key::default() }
}

macro_rules! integers {
    ($($T:ty => $Key:ty),+) => {$(
        impl Sortable for $T {
            type Key = $Key;

            #[inline(always)]
            fn key(self) -> $Key {
                (self ^ <$T>::MIN) as $Key ^ <$Key>::MIN
            }

            #[inline(always)]
            fn of_key(key: $Key) -> Self {
                (key ^ <$Key>::MIN) as $T ^ <$T>::MIN
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                false
            }

            #[inline(always)]
            fn is_lost(self) -> bool {
                false
            }
        }
    )+};
}

macro_rules! floats {
    ($($T:ty => $Key:ty),+) => {$(
        impl Sortable for $T {
            type Key = $Key;

            #[inline(always)]
            fn key(self) -> $Key {
                let magnitude = self.abs().to_bits() as $Key;
                let key = if self.is_sign_negative() { -magnitude } else { magnitude };
                if self.is_nan() { <$Key>::MAX } else { key }
            }

            #[inline(always)]
            fn of_key(key: $Key) -> Self {
                bytemuck::cast(key.wrapping_abs() | key & <$Key>::MIN)
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                <$T>::is_nan(self)
            }

            #[inline(always)]
            fn is_lost(self) -> bool {
                self.is_nan() | (self.to_bits() as $Key == <$Key>::MIN)
            }
        }
    )+};
}

integers!(i32 => i32, u32 => i32, i64 => i64, u64 => i64);
floats!(f32 => i32, f64 => i64);

/// The [`Sortable`] dtype that holds every value of `dtype`.
pub(crate) fn sortable(dtype: DType) -> DType {
    match dtype {
        _ if dtype.size() >= 4 => dtype,
        _ if dtype.is_float() => DType::F32,
        _ => DType::I32,
    }
}

/// Evaluates `$body` with `$T` naming the [`Sortable`] type that holds every value of `$dtype`.
#[rustfmt::skip]
macro_rules! with_sortable {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $crate::key::sortable($dtype) {
            tandem_base::DType::F32 => { type $T = f32; $body }
            tandem_base::DType::F64 => { type $T = f64; $body }
            tandem_base::DType::I32 => { type $T = i32; $body }
            tandem_base::DType::U32 => { type $T = u32; $body }
            tandem_base::DType::I64 => { type $T = i64; $body }
            tandem_base::DType::U64 => { type $T = u64; $body }
            other => unreachable!("{other} has no sort key"),
        }
    };
}

pub(crate) use with_sortable;
