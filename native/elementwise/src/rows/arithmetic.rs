//! Arithmetic and rounding. Integers wrap around.

use tandem_base::{Bool, DType, bf16, f16};

use crate::Row;
use crate::rule::Rule::*;

const HALF_SIGN: u16 = 0x8000;

/// The neighbour of one float towards another, from their bits and those of infinity.
macro_rules! next_after {
    ($a:expr, $b:expr, $infinity:expr) => {{
        let (a, b, sign) = ($a, $b, 1 << (8 * size_of::<T>() - 1));
        let (from, towards) = (a & !sign, b & !sign);
        let outwards = ((a ^ b) & sign == 0) & (towards > from);
        let next = if outwards { a.wrapping_add(1) } else { a.wrapping_sub(1) };
        let next = if from == 0 { (b & sign) | 1 } else { next };
        let next = if (a == b) | (from | towards == 0) { b } else { next };
        if (from > $infinity) | (towards > $infinity) { !sign } else { next }
    }};
}

pub(super) static ROWS: &[Row] = &[
    row! { "add", Common, (_, a: T, b: T => T)
        float | widened | parts "a + b" => a + b;
        word "(U)a + (U)b" => a.wrapping_add(b);
        bool "a || b" => Bool::new(a.get() | b.get());
    },
    row! { "sub", Common, (_, a: T, b: T => T)
        float | widened | parts "a - b" => a - b;
        word "(U)a - (U)b" => a.wrapping_sub(b);
    },
    row! { "mul", Common, (_, a: T, b: T => T)
        float | widened "a * b" => a * b;
        word "(U)a * (U)b" => a.wrapping_mul(b);
        bool "a && b" => Bool::new(a.get() & b.get());
        library "a * b" => tandem_complex::MUL;
    },
    row! { "div", Quotient, (_, a: T, b: T => T)
        float | widened "a / b" => a / b;
        library "a / b" => tandem_complex::DIV;
    },
    row! { "maximum", Common, (_, a: T, b: T => T)
        float | widened "a > b || a != a ? a : b" => if (a > b) | a.is_nan() { a } else { b };
        signed | unsigned "a > b ? a : b" => a.max(b);
        bool "a || b" => Bool::new(a.get() | b.get());
    },
    row! { "minimum", Common, (_, a: T, b: T => T)
        float | widened "a < b || a != a ? a : b" => if (a < b) | a.is_nan() { a } else { b };
        signed | unsigned "a < b ? a : b" => a.min(b);
        bool "a && b" => Bool::new(a.get() & b.get());
    },
    row! { "fmax", Common, (_, a: T, b: T => T)
        float "a > b || b != b ? a : b" => if (a > b) | b.is_nan() { a } else { b };
        signed | unsigned "a > b ? a : b" => a.max(b);
        bool "a || b" => Bool::new(a.get() | b.get());
    },
    row! { "fmin", Common, (_, a: T, b: T => T)
        float "a < b || b != b ? a : b" => if (a < b) | b.is_nan() { a } else { b };
        signed | unsigned "a < b ? a : b" => a.min(b);
        bool "a && b" => Bool::new(a.get() & b.get());
    },
    row! { "clip", Clip, (_, a: T, b: T, c: T => T)
        float "b != b ? b : c != c || (a < b ? b : a) > c ? c : a < b ? b : a" => {
            let raised = if (a < b) | b.is_nan() { b } else { a };
            if (raised > c) | c.is_nan() { c } else { raised }
        };
        signed | unsigned "a > c || b > c ? c : a < b ? b : a" => a.max(b).min(c);
        bool "(a || b) && c" => Bool::new((a.get() | b.get()) & c.get());
    },
    row! { "neg", Common, (_, a: T => T)
        float | parts "-a" => -a;
        half "-a" => a ^ HALF_SIGN;
        word "-(U)a" => a.wrapping_neg();
    },
    row! { "positive", Common, (_, a: T => T)
        float | half | word | parts "a" => a;
    },
    row! { "abs", Part, (_, a: T => T)
        float "fabs(a)" => a.abs();
        half "fabs(a)" => a & !HALF_SIGN;
        signed "a < 0 ? -(U)a : (U)a" => a.wrapping_abs();
        unsigned | bool "a" => a;
        library "fabs(a)" => tandem_complex::ABS;
    },
    row! { "sign", Common, (_, a: T => T)
        float "a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a" =>
            if a.abs() > 0.0 { T::copysign(1.0, a) } else { a.abs() };
        signed "(a > 0) - (a < 0)" => a.clamp(-1, 1);
        unsigned "a > 0" => a.min(1);
        library "sign(a)" => tandem_complex::SIGN;
    },
    row! { "square", BoolAs(DType::I8), (_, a: T => T)
        float | widened "a * a" => a * a;
        word "(U)a * (U)a" => a.wrapping_mul(a);
        library "a * a" => tandem_complex::SQUARE;
    },
    row! { "reciprocal", BoolAs(DType::I8), (_, a: T => T)
        float "1 / a" => 1.0 / a;
        signed "a == 1 || a == -1 ? a : 0" => if a.unsigned_abs() == 1 { a } else { 0 };
        unsigned "a == 1" => T::from(a == 1);
        library "T(1) / a" => tandem_complex::RECIPROCAL;
    },
    row! { "floor", Common, (_, a: T => T)
        float "floor(a)" => a.floor();
        word | bool "a" => a;
    },
    row! { "ceil", Common, (_, a: T => T)
        float "ceil(a)" => a.ceil();
        word | bool "a" => a;
    },
    row! { "trunc", Common, (_, a: T => T)
        float "trunc(a)" => a.trunc();
        word | bool "a" => a;
    },
    row! { "round", BoolAs(DType::F16), (_, a: T => T)
        float | parts "rint(a)" => a.round_ties_even();
        word "a" => a;
    },
    row! { "copySign", Float, (_, a: T, b: T => T)
        float "copysign(a, b)" => a.copysign(b);
    },
    row! { "nextAfter", Float, (_, a: T, b: T => T)
        float "nextafter(a, b)" =>
            T::from_bits(next_after!(a.to_bits(), b.to_bits(), T::INFINITY.to_bits()));
        float16 "nextafter(a, b)" => next_after!(a, b, f16::INFINITY.to_bits());
        bfloat16 "nextafter(a, b)" => next_after!(a, b, bf16::INFINITY.to_bits());
    },
];
