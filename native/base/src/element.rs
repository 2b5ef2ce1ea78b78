use bytemuck::{Pod, Zeroable};

use crate::DType;

/// A stored truth value. Users can write any byte, so it is not Rust's `bool`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Bool(pub u8);

// SAFETY: a transparent wrapper of `u8`.
unsafe impl Zeroable for Bool {}
// SAFETY: a transparent wrapper of `u8`.
unsafe impl Pod for Bool {}

impl Bool {
    #[inline(always)]
    pub const fn new(value: bool) -> Self {
        Self(value as u8)
    }

    #[inline(always)]
    pub const fn get(self) -> bool {
        self.0 != 0
    }
}

/// A number from Java. As an operand it is weak, in the sense of NumPy's NEP 50.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Int(i64),
    Float(f64),
}

impl Scalar {
    /// The dtype that holds the number exactly.
    #[inline]
    pub fn dtype(self) -> DType {
        match self {
            Self::Int(_) => DType::I64,
            Self::Float(_) => DType::F64,
        }
    }

    /// The number as an element of [`Self::dtype`].
    #[inline]
    pub fn bits(self) -> u64 {
        match self {
            Self::Int(value) => value as u64,
            Self::Float(value) => value.to_bits(),
        }
    }
}

/// The Rust type of a dtype's elements.
pub trait Element: Pod + Default + Send + Sync + std::fmt::Debug {
    const DTYPE: DType;
}

/// Evaluates `$body` with `$T` naming the [`Element`] type of `$dtype`.
#[macro_export]
#[rustfmt::skip]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            $crate::DType::Bool => { type $T = $crate::Bool; $body }
            $crate::DType::I8 => { type $T = i8; $body }
            $crate::DType::I16 => { type $T = i16; $body }
            $crate::DType::I32 => { type $T = i32; $body }
            $crate::DType::I64 => { type $T = i64; $body }
            $crate::DType::U8 => { type $T = u8; $body }
            $crate::DType::U16 => { type $T = u16; $body }
            $crate::DType::U32 => { type $T = u32; $body }
            $crate::DType::U64 => { type $T = u64; $body }
            $crate::DType::F16 => { type $T = $crate::f16; $body }
            $crate::DType::BF16 => { type $T = $crate::bf16; $body }
            $crate::DType::F32 => { type $T = f32; $body }
            $crate::DType::F64 => { type $T = f64; $body }
            $crate::DType::C64 => { type $T = $crate::Complex<f32>; $body }
            $crate::DType::C128 => { type $T = $crate::Complex<f64>; $body }
        }
    };
}
