//! Comparison and classification.

use crate::Row;
use crate::rule::Rule::*;

/// The sign of an int64 less a uint64. It is a step of their comparison, not an op.
pub(crate) static ORDER: Row = row! { "order", Common, (_, a: i64, b: T => i8)
    uint64 "a < 0 ? -1 : ((U)a > b) - ((U)a < b)" =>
        if a < 0 { -1 } else { i8::from(a as T > b) - i8::from((a as T) < b) };
};

pub(super) static ROWS: &[Row] = &[
    row! { "eq", Comparison, (_, a: T, b: T => bool)
        float | word "a == b" => a == b;
        bool "a == b" => a.get() == b.get();
        complex "a == b" => (a.re == b.re) & (a.im == b.im);
    },
    row! { "neq", Comparison, (_, a: T, b: T => bool)
        float | word "a != b" => a != b;
        bool "a != b" => a.get() != b.get();
        complex "a != b" => (a.re != b.re) | (a.im != b.im);
    },
    row! { "lt", Comparison, (_, a: T, b: T => bool)
        float | signed | unsigned "a < b" => a < b;
        bool "a < b" => !a.get() & b.get();
    },
    row! { "lte", Comparison, (_, a: T, b: T => bool)
        float | signed | unsigned "a <= b" => a <= b;
        bool "a <= b" => !a.get() | b.get();
    },
    row! { "gt", Comparison, (_, a: T, b: T => bool)
        float | signed | unsigned "a > b" => a > b;
        bool "a > b" => a.get() & !b.get();
    },
    row! { "gte", Comparison, (_, a: T, b: T => bool)
        float | signed | unsigned "a >= b" => a >= b;
        bool "a >= b" => a.get() | !b.get();
    },
    row! { "isNaN", Test, (_, a: T => bool)
        float "isnan(a)" => a.is_nan();
        word | bool "false" => false;
        complex "isnan(a.re) || isnan(a.im)" => a.re.is_nan() | a.im.is_nan();
    },
    row! { "isInfinite", Test, (_, a: T => bool)
        float "isinf(a)" => a.is_infinite();
        word | bool "false" => false;
        complex "isinf(a.re) || isinf(a.im)" => a.re.is_infinite() | a.im.is_infinite();
    },
    row! { "isFinite", Test, (_, a: T => bool)
        float "isfinite(a)" => a.is_finite();
        word | bool "true" => true;
        complex "isfinite(a.re) && isfinite(a.im)" => a.re.is_finite() & a.im.is_finite();
    },
    row! { "signBit", Test, (_, a: T => bool)
        float "signbit(a)" => a.is_sign_negative();
        signed "a < 0" => a < 0;
        unsigned | bool "false" => false;
    },
];
