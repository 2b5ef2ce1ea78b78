//! Truth values, bits and choice.

use tandem_base::{Bool, DType};

use crate::Row;
use crate::rule::Rule::*;

pub(super) static ROWS: &[Row] = &[
    row! { "logicalAnd", Logical, (_, a: T, b: T => bool)
        bool "a && b" => a.get() & b.get();
    },
    row! { "logicalOr", Logical, (_, a: T, b: T => bool)
        bool "a || b" => a.get() | b.get();
    },
    row! { "logicalXor", Logical, (_, a: T, b: T => bool)
        bool "a != b" => a.get() ^ b.get();
    },
    row! { "logicalNot", Logical, (_, a: T => bool)
        bool "!a" => !a.get();
    },
    row! { "bitwiseAnd", Common, (_, a: T, b: T => T)
        word "a & b" => a & b;
        bool "a && b" => Bool::new(a.get() & b.get());
    },
    row! { "bitwiseOr", Common, (_, a: T, b: T => T)
        word "a | b" => a | b;
        bool "a || b" => Bool::new(a.get() | b.get());
    },
    row! { "bitwiseXor", Common, (_, a: T, b: T => T)
        word "a ^ b" => a ^ b;
        bool "a != b" => Bool::new(a.get() ^ b.get());
    },
    row! { "bitwiseNot", Common, (_, a: T => T)
        word "~a" => !a;
        bool "!a" => Bool::new(!a.get());
    },
    // A count that is negative, or the width or more, shifts every bit out.
    row! { "leftShift", BoolAs(DType::I8), (_, a: T, b: T => T)
        word "(U)b < 8 * sizeof(T) ? (U)a << b : 0" => if b < T::BITS as T { a << b } else { 0 };
    },
    row! { "rightShift", BoolAs(DType::I8), (_, a: T, b: T => T)
        unsigned "b < 8 * sizeof(T) ? a >> b : 0" => if b < T::BITS as T { a >> b } else { 0 };
        signed "a >> ((U)b < 8 * sizeof(T) ? b : 8 * sizeof(T) - 1)" =>
            a >> b.cast_unsigned().min((T::BITS - 1) as _);
    },
    row! { "where", Choice, (_, a: Bool, b: T, c: T => T)
        float | half | word | bool | complex "a ? b : c" => std::hint::select_unpredictable(a.get(), b, c);
    },
];
