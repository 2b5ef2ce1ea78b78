//! The dtypes. A new row of the table makes the compiler name each match that lacks it.

use std::fmt;
use std::ops::RangeInclusive;

use crate::{Element, Result, abi, ensure, error};

macro_rules! dtypes {
    ($($dtype:ident = $code:literal, $name:literal, $kind:ident, $rust:ty;)+) => {
        /// An element type. The value is ND4J's code, or one that ND4J does not use.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum DType {
            $($dtype = $code),+
        }

        impl DType {
            /// Every dtype, in the order that promotion prefers them.
            pub const ALL: [DType; [$($code),+].len()] = [$($dtype),+];

            /// NumPy's name.
            pub const fn name(self) -> &'static str {
                match self {
                    $($dtype => $name),+
                }
            }

            #[inline]
            pub const fn kind(self) -> Kind {
                match self {
                    $($dtype => Kind::$kind),+
                }
            }

            #[inline]
            pub const fn width(self) -> Width {
                match self {
                    $($dtype => const { Width::of::<$rust>() }),+
                }
            }
        }

        $(impl Element for $rust {
            const DTYPE: DType = $dtype;
        })+
    };
}

dtypes! {
    Bool = 1, "bool", Bool, crate::Bool;
    I8 = 7, "int8", Signed, i8;
    U8 = 11, "uint8", Unsigned, u8;
    I16 = 8, "int16", Signed, i16;
    U16 = 12, "uint16", Unsigned, u16;
    I32 = 9, "int32", Signed, i32;
    U32 = 13, "uint32", Unsigned, u32;
    I64 = 10, "int64", Signed, i64;
    U64 = 14, "uint64", Unsigned, u64;
    F16 = 3, "float16", Float, half::f16;
    BF16 = 17, "bfloat16", Float, half::bf16;
    F32 = 5, "float32", Float, f32;
    F64 = 6, "float64", Float, f64;
    C64 = 18, "complex64", Complex, crate::Complex<f32>;
    C128 = 19, "complex128", Complex, crate::Complex<f64>;
}

crate::shared_enum! {
    /// A family of dtypes, in the order that NumPy's `same_kind` casting allows.
    #[derive(PartialOrd, Ord)]
    pub enum Kind {
        Bool = 0,
        Unsigned = 1,
        Signed = 2,
        Float = 3,
        Complex = 4,
    }
}

/// The bytes in an element. A kernel that only moves elements matches on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    One = 1,
    Two = 2,
    Four = 4,
    Eight = 8,
    /// Move it as `[u64; 2]`: scratch space may be aligned to 8 bytes only.
    Sixteen = 16,
}

impl Width {
    /// That of a Rust type. The build fails for a size that has no variant.
    #[inline(always)]
    pub const fn of<T>() -> Self {
        const {
            match size_of::<T>() {
                1 => Self::One,
                2 => Self::Two,
                4 => Self::Four,
                8 => Self::Eight,
                16 => Self::Sixteen,
                _ => panic!("`Width` needs a variant for this size"),
            }
        }
    }
}

/// A binary floating-point format, in the terms of Rust's `MANTISSA_DIGITS` and `MAX_EXP`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Precision {
    pub digits: u32,
    pub max_exponent: i32,
}

use DType::*;

impl DType {
    /// One more than the largest code: the length of a table by code.
    pub const CODES: usize = {
        let (mut count, mut i) = (0, 0);
        while i < Self::ALL.len() {
            let code = Self::ALL[i].code() as usize;
            assert!(code < 1 << abi::handle::LABEL_BITS, "a buffer's handle holds the code");
            (count, i) = (if code < count { count } else { code + 1 }, i + 1);
        }
        count
    };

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
        // Three bits for each code. A small op asks a dozen times, and a shift is quicker than a load.
        const LOGARITHMS: u64 = {
            assert!(3 * DType::CODES <= 64);
            let (mut bits, mut i) = (0, 0);
            while i < DType::ALL.len() {
                let dtype = DType::ALL[i];
                bits |= ((dtype.width() as u64).ilog2() as u64) << (3 * dtype.code());
                i += 1;
            }
            bits
        };
        1 << (LOGARITHMS >> (3 * self.code()) & 7)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float)
    }

    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self.kind(), Kind::Complex)
    }

    /// The dtype of a complex element's two parts. Any other dtype is its own.
    #[inline]
    pub const fn part(self) -> DType {
        match self {
            C64 => F32,
            C128 => F64,
            real => real,
        }
    }

    /// The narrowest complex dtype that it casts safely to.
    #[inline]
    pub fn complex(self) -> DType {
        self.promote(C64)
    }

    /// Refuses a cast that would drop an imaginary part. One to bool looks at both parts.
    #[inline]
    pub fn check_cast(self, to: DType) -> Result<()> {
        ensure!(
            !self.is_complex() || to.is_complex() || to == Bool,
            DType,
            "a cast of {self} to {to} would drop the imaginary part; take real() or abs() first"
        );
        Ok(())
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

    /// The format of a floating-point dtype, or of a complex one's parts.
    pub const fn precision(self) -> Option<Precision> {
        let (digits, max_exponent) = match self {
            F16 => (half::f16::MANTISSA_DIGITS, half::f16::MAX_EXP),
            BF16 => (half::bf16::MANTISSA_DIGITS, half::bf16::MAX_EXP),
            F32 | C64 => (f32::MANTISSA_DIGITS, f32::MAX_EXP),
            F64 | C128 => (f64::MANTISSA_DIGITS, f64::MAX_EXP),
            Bool | I8 | U8 | I16 | U16 | I32 | U32 | I64 | U64 => return None,
        };
        Some(Precision { digits, max_exponent })
    }

    /// Bytes in `elements` elements, or an error if no allocation can be that large.
    #[inline]
    pub fn bytes(self, elements: usize) -> Result<usize> {
        elements
            .checked_mul(self.size())
            .filter(|&bytes| bytes <= isize::MAX as usize)
            .ok_or_else(|| error!(Memory, "{elements} elements of {self} exceed the address space"))
    }

    /// NumPy's `can_cast(self, to, "safe")`, which counts any integer to float64 as safe.
    pub const fn casts_safely_to(self, to: DType) -> bool {
        let (own, other) = (self.part(), to.part());
        let has_room = own.size() < other.size() || matches!(own, Bool) || matches!(other, F64);
        self.casts_in_kind_to(to) && (own.code() == other.code() || has_room)
    }

    /// NumPy's `can_cast(self, to, "same_kind")`.
    #[inline]
    pub const fn casts_in_kind_to(self, to: DType) -> bool {
        self.kind() as u8 <= to.kind() as u8
    }

    /// Bit `i` says whether it casts safely to `ALL[i]`. Java gets its promotion as these bits.
    #[inline]
    pub fn safe_casts(self) -> u32 {
        const BY_CODE: [u32; DType::CODES] = {
            let (mut table, mut pair, count) = ([0; DType::CODES], 0, DType::ALL.len());
            while pair < count * count {
                let (from, to) = (DType::ALL[pair / count], pair % count);
                let safe = from.casts_safely_to(DType::ALL[to]);
                assert!(safe || to < count - 1, "promotion needs a last dtype that holds all");
                table[from.code() as usize] |= (safe as u32) << to;
                pair += 1;
            }
            table
        };
        BY_CODE[self.code() as usize]
    }

    /// NumPy 2's `result_type`: the first dtype that all cast safely to, and bool for none.
    /// bfloat16 promotes as float16 does, and the two give float32.
    ///
    /// Promoting by pairs can give more: int8 and uint8 each fit float16, but int16 does not.
    #[inline]
    pub fn common(dtypes: impl IntoIterator<Item = DType>) -> DType {
        let shared = dtypes.into_iter().fold(u32::MAX, |bits, dtype| bits & dtype.safe_casts());
        Self::ALL[shared.trailing_zeros() as usize]
    }

    /// The [common](Self::common) dtype of two.
    #[inline]
    pub fn promote(self, other: DType) -> DType {
        Self::common([self, other])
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
            (I16, C64, C64),
            (I32, C64, C128),
            (F32, C64, C64),
            (F64, C64, C128),
        ];
        for (a, b, expected) in cases {
            assert_eq!((a.promote(b), b.promote(a)), (expected, expected), "{a} with {b}");
        }
    }

    #[test]
    fn promotes_many_in_any_order() {
        for dtypes in [[I8, U8, F16], [F16, I8, U8], [U8, F16, I8]] {
            assert_eq!(DType::common(dtypes), F16);
        }
        assert_eq!(DType::common([I16, U16, F32]), F32);
        assert_eq!(DType::common([]), Bool);
    }

    #[test]
    fn sizes_are_numpys() {
        assert_eq!(DType::ALL.map(DType::size), [1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16]);
    }

    #[test]
    fn refuses_unknown_codes_and_impossible_sizes() {
        assert_eq!(DType::from_code(17), Ok(BF16));
        assert!(DType::from_code(2).is_err());
        assert!(F64.bytes(1 << 60).is_err());
    }
}
