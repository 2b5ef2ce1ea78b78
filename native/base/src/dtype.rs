use std::fmt;
use std::ops::RangeInclusive;

use crate::{Result, error};

/// An element type. The value is ND4J's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum DType {
    Bool = 1,
    F16 = 3,
    F32 = 5,
    F64 = 6,
    I8 = 7,
    I16 = 8,
    I32 = 9,
    I64 = 10,
    U8 = 11,
    U16 = 12,
    U32 = 13,
    U64 = 14,
    BF16 = 17,
}

/// A family of dtypes, in the order that NumPy's `same_kind` casting allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
}

use DType::*;

impl DType {
    /// Every dtype, narrowest first.
    pub const ALL: [DType; 13] = [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64];

    pub fn from_code(code: i64) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|dtype| i64::from(dtype.code()) == code)
            .ok_or_else(|| error!(DType, "{code} is not the code of a dtype"))
    }

    #[inline]
    pub const fn code(self) -> u8 {
        self as u8
    }

    /// Bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        // Two bits for each code. A small op asks a dozen times, and a shift is quicker than a load.
        const LOGARITHMS: u64 = {
            let (mut bits, mut i) = (0, 0);
            while i < DType::ALL.len() {
                let size: u64 = match DType::ALL[i] {
                    Bool | I8 | U8 => 1,
                    I16 | U16 | F16 | BF16 => 2,
                    I32 | U32 | F32 => 4,
                    I64 | U64 | F64 => 8,
                };
                bits |= (size.ilog2() as u64) << (2 * DType::ALL[i].code());
                i += 1;
            }
            bits
        };
        1 << (LOGARITHMS >> (2 * self.code()) & 3)
    }

    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Bool => Kind::Bool,
            U8 | U16 | U32 | U64 => Kind::Unsigned,
            I8 | I16 | I32 | I64 => Kind::Signed,
            F16 | BF16 | F32 | F64 => Kind::Float,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float)
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The values of an integer dtype.
    #[inline]
    pub fn integer_range(self) -> RangeInclusive<i128> {
        let count = 1i128 << (8 * self.size());
        if self.kind() == Kind::Signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }

    /// NumPy's name.
    pub const fn name(self) -> &'static str {
        match self {
            Bool => "bool",
            I8 => "int8",
            I16 => "int16",
            I32 => "int32",
            I64 => "int64",
            U8 => "uint8",
            U16 => "uint16",
            U32 => "uint32",
            U64 => "uint64",
            F16 => "float16",
            BF16 => "bfloat16",
            F32 => "float32",
            F64 => "float64",
        }
    }

    /// Bytes in `elements` elements, or an error if no allocation can be that large.
    #[inline]
    pub fn bytes(self, elements: usize) -> Result<usize> {
        elements
            .checked_mul(self.size())
            .filter(|&bytes| bytes <= isize::MAX as usize)
            .ok_or_else(|| error!(Memory, "{elements} elements of {self} exceed the address space"))
    }

    /// NumPy's `can_cast(self, to, "safe")`.
    pub fn casts_safely_to(self, to: DType) -> bool {
        self == to
            || self == Bool
            || to == F64
            || (self.kind() <= to.kind() && self.size() < to.size())
    }

    /// NumPy's `can_cast(self, to, "same_kind")`.
    #[inline]
    pub fn casts_in_kind_to(self, to: DType) -> bool {
        self.kind() <= to.kind()
    }

    /// NumPy 2's `result_type`. bfloat16 promotes as float16 does, and the two give float32.
    #[inline]
    pub fn promote(self, other: DType) -> DType {
        if self == other {
            return self;
        }
        let holds_both = |to: &DType| self.casts_safely_to(*to) && other.casts_safely_to(*to);
        [self, other].into_iter().chain(Self::ALL).find(holds_both).unwrap_or(F64)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promotes_as_numpy_does() {
        let cases = [
            (Bool, U8, U8),
            (I8, U8, I16),
            (U32, I8, I64),
            (U64, I8, F64),
            (U16, U32, U32),
            (I8, F16, F16),
            (I16, F16, F32),
            (I32, F32, F64),
            (U8, BF16, BF16),
            (F16, BF16, F32),
        ];
        for (a, b, expected) in cases {
            assert_eq!((a.promote(b), b.promote(a)), (expected, expected), "{a} with {b}");
        }
    }

    #[test]
    fn refuses_unknown_codes_and_impossible_sizes() {
        assert_eq!(DType::from_code(17), Ok(BF16));
        assert!(DType::from_code(2).is_err());
        assert!(F64.bytes(1 << 60).is_err());
    }
}
