//! Division that rounds down, and powers. An integer divided by zero gives zero, as in NumPy.

use tandem_base::DType;
use tandem_simd::math;

use crate::Row;
use crate::rule::Rule::*;

/// The quotient of two integers rounded down, and whether it holds.
///
/// No CPU divides vectors of integers, but floats give the same quotient while they hold both.
macro_rules! quotient {
    ($a:ident, $b:ident) => {{
        let (quotient, holds) = if T::BITS <= 16 {
            (floor!($a as f32 / $b as f32, f32) as T, true)
        } else {
            let (a, b) = ($a as f64, $b as f64);
            (floor!(a / b, f64) as T, T::BITS == 32 || a.abs() < (1u64 << 51) as f64)
        };
        (quotient & T::from($b != 0).wrapping_neg(), holds)
    }};
}

/// A small float rounded down, as a word. Adding the shift leaves the nearest integer in low bits.
macro_rules! floor {
    ($x:expr, $F:ty) => {{
        let (x, shift) = ($x, 1.5 / <$F>::EPSILON);
        let nearest = (x + shift).to_bits().wrapping_sub(shift.to_bits());
        nearest.wrapping_sub((x + shift - shift > x).into())
    }};
}

/// The quotient of any two integers rounded down.
macro_rules! exact_quotient {
    ($a:ident, $b:ident) => {
        match quotient!($a, $b) {
            (quotient, holds) if holds || $b == 0 => quotient,
            _ => {
                let overshoots = $a.wrapping_rem($b) != 0 && ($a > 0) != ($b > 0);
                $a.wrapping_div($b) - T::from(overshoots)
            }
        }
    };
}

macro_rules! left_over {
    ($a:ident, $b:ident, $quotient:expr) => {
        $a.wrapping_sub($quotient.wrapping_mul($b)) & T::from($b != 0).wrapping_neg()
    };
}

/// `a` to the power of the low `bits` bits of `b`, by squaring.
macro_rules! power {
    ($a:ident, $b:ident, $bits:expr) => {{
        let (mut power, mut square): (T, T) = (1, $a);
        for bit in 0..$bits {
            power = power.wrapping_mul(if $b & (1 << bit) == 0 { 1 } else { square });
            square = square.wrapping_mul(square);
        }
        power
    }};
}

pub(super) static ROWS: &[Row] = &[
    row! { "floorDiv", BoolAs(DType::I8), (s, a: T, b: T => T)
        float "floor_div(a, b)" =>
            math::floor_div(math::fmod(s, a, b), a, b),
            shortcut {
                let (truncated, holds) = math::fmod_shortcut(s, a, b);
                (math::floor_div(truncated, a, b), holds)
            };
        unsigned "b == 0 ? 0 : a / b" => exact_quotient!(a, b), shortcut quotient!(a, b);
        signed "b == 0 ? 0 : b == -1 ? (T)-(U)a : a / b - (a % b != 0 && (a < 0) != (b < 0))" =>
            exact_quotient!(a, b), shortcut quotient!(a, b);
    },
    row! { "remainder", BoolAs(DType::I8), (s, a: T, b: T => T)
        float "copysign(fmod(a, b) + (fmod(a, b) != 0 && (a < 0) != (b < 0) ? b : 0), b)" =>
            math::remainder(math::fmod(s, a, b), b),
            shortcut {
                let (truncated, holds) = math::fmod_shortcut(s, a, b);
                (math::remainder(truncated, b), holds)
            };
        signed | unsigned
            "b == 0 || (b < 0 && b == -1) ? 0 : a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0)" =>
            left_over!(a, b, exact_quotient!(a, b)),
            shortcut {
                let (quotient, holds) = quotient!(a, b);
                (left_over!(a, b, quotient), holds)
            };
    },
    row! { "pow", Power, (s, a: T, b: T => T)
        float "pow(a, b)" => math::pow(s, a, b);
        word "[](U x, U n) { U p = 1; for (; n; n >>= 1, x *= x) if (n & 1) p *= x; return p; }(a, b)" =>
            power!(a, b, T::BITS - b.leading_zeros()), shortcut (power!(a, b, 4), b < 16);
        library "pow(a, b)" => tandem_complex::POW;
    },
];
