//! Roots, logarithms, trigonometry and activations.

use tandem_simd::math;

use crate::Row;
use crate::rule::Rule::*;

/// Gives a row's float32 loop the table of that name, where the CPU can use it.
macro_rules! tabled {
    ($Table:ident, $row:expr) => {{
        const ROW: Row = $row;
        #[cfg(target_arch = "x86_64")]
        {
            // A prepared call keeps its loop, so the loop itself looks at the instruction set.
            ROW.with_single(|a, b, c, out, length| {
                let by_table = crate::tables::run::<crate::tables::$Table> as crate::Loop;
                let run = if crate::row::has_avx2() { by_table } else { const { ROW.single() } };
                // SAFETY: only `unsafe` code calls a loop, and the CPU suits this one.
                unsafe { run(a, b, c, out, length) }
            })
        }
        #[cfg(not(target_arch = "x86_64"))]
        ROW
    }};
}

/// A float held within `limit` of 0. NaN stays.
macro_rules! clipped {
    ($x:expr, $limit:expr) => {{
        let raised = if $x < -$limit { -$limit } else { $x };
        if raised > $limit { $limit } else { raised }
    }};
}

pub(super) static ROWS: &[Row] = &[
    row! { "sqrt", Float, (_, a: T => T)
        float "sqrt(a)" => a.sqrt();
        library "sqrt(a)" => tandem_complex::SQRT;
    },
    row! { "hypot", Float, (s, a: T, b: T => T)
        float "hypot(a, b)" => math::hypot(s, a, b);
    },
    row! { "exp", Float, (s, a: T => T)
        float "exp(a)" => math::exp(s, a), shortcut math::exp_shortcut(s, a);
        library "exp(a)" => tandem_complex::EXP;
    },
    row! { "expm1", Float, (s, a: T => T)
        float "expm1(a)" => math::expm1(s, a);
        library "expm1(a)" => tandem_complex::EXPM1;
    },
    row! { "log", Float, (s, a: T => T)
        float "log(a)" => math::log(s, a), shortcut math::log_shortcut(s, a);
        library "log(a)" => tandem_complex::LOG;
    },
    row! { "log1p", Float, (s, a: T => T)
        float "log1p(a)" => math::log1p(s, a);
        library "log1p(a)" => tandem_complex::LOG1P;
    },
    row! { "log2", Float, (s, a: T => T)
        float "log2(a)" => math::log2(s, a);
        library "log2(a)" => tandem_complex::LOG2;
    },
    row! { "log10", Float, (s, a: T => T)
        float "log10(a)" => math::log10(s, a);
        library "log10(a)" => tandem_complex::LOG10;
    },
    row! { "logAddExp", Float, (s, a: T, b: T => T)
        float "log_add_exp(a, b)" =>
            math::log_add_exp(s, a, b);
    },
    row! { "sin", Float, (s, a: T => T)
        float "sin(a)" => math::sin(s, a), shortcut math::sin_shortcut(s, a);
        library "sin(a)" => tandem_complex::SIN;
    },
    row! { "cos", Float, (s, a: T => T)
        float "cos(a)" => math::cos(s, a), shortcut math::cos_shortcut(s, a);
        library "cos(a)" => tandem_complex::COS;
    },
    row! { "tan", Float, (s, a: T => T)
        float "tan(a)" => math::tan(s, a), shortcut math::tan_shortcut(s, a);
        library "tan(a)" => tandem_complex::TAN;
    },
    row! { "asin", Float, (s, a: T => T)
        float "asin(a)" => math::asin(s, a);
        library "asin(a)" => tandem_complex::ASIN;
    },
    row! { "acos", Float, (s, a: T => T)
        float "acos(a)" => math::acos(s, a);
        library "acos(a)" => tandem_complex::ACOS;
    },
    row! { "atan", Float, (s, a: T => T)
        float "atan(a)" => math::atan(s, a);
        library "atan(a)" => tandem_complex::ATAN;
    },
    row! { "atan2", Float, (s, a: T, b: T => T)
        float "atan2(a, b)" => math::atan2(s, a, b);
    },
    row! { "sinh", Float, (s, a: T => T)
        float "sinh(a)" => math::sinh(s, a);
        library "sinh(a)" => tandem_complex::SINH;
    },
    row! { "cosh", Float, (s, a: T => T)
        float "cosh(a)" => math::cosh(s, a);
        library "cosh(a)" => tandem_complex::COSH;
    },
    row! { "tanh", Float, (s, a: T => T)
        float "tanh(a)" => math::tanh(s, a);
        library "tanh(a)" => tandem_complex::TANH;
    },
    row! { "asinh", Float, (s, a: T => T)
        float "asinh(a)" => math::asinh(s, a);
        library "asinh(a)" => tandem_complex::ASINH;
    },
    row! { "acosh", Float, (s, a: T => T)
        float "acosh(a)" => math::acosh(s, a);
        library "acosh(a)" => tandem_complex::ACOSH;
    },
    row! { "atanh", Float, (s, a: T => T)
        float "atanh(a)" => math::atanh(s, a);
        library "atanh(a)" => tandem_complex::ATANH;
    },
    row! { "erf", Float, (s, a: T => T)
        float "erf(a)" => math::erf(s, a);
    },
    row! { "sigmoid", Float, (s, a: T => T)
        float "(a < 0 ? exp(a) : 1) / (1 + exp(-fabs(a)))" => math::sigmoid(s, a);
    },
    tabled!(
        Silu,
        row! { "silu", Float, (s, a: T => T)
            float "silu(a)" =>
                math::silu(s, a);
        }
    ),
    tabled!(
        Gelu,
        row! { "gelu", Float, (s, a: T => T)
            float "gelu(a)" =>
                math::gelu(s, a, first), after first = math::gelu_start(s, a);
        }
    ),
    tabled!(
        GeluTanh,
        row! { "geluTanh", Float, (s, a: T => T)
            float "gelu_tanh(a)" =>
                math::gelu_tanh(s, a);
        }
    ),
    // These take an activation's input, and the gradient of its result.
    tabled!(
        SiluBackward,
        row! { "siluBackward", Float, (s, a: T, b: T => T)
            float "b * silu_slope(a)" => b * math::silu_slope(s, a);
        }
    ),
    tabled!(
        GeluBackward,
        row! { "geluBackward", Float, (s, a: T, b: T => T)
            float "b * gelu_slope(a)" => b * math::gelu_slope(s, a);
        }
    ),
    tabled!(
        GeluTanhBackward,
        row! { "geluTanhBackward", Float, (s, a: T, b: T => T)
            float "b * gelu_tanh_slope(a)" => b * math::gelu_tanh_slope(s, a);
        }
    ),
    // Huber's loss of `a` against `b` with `c` as delta, in a form that squares no large error.
    row! { "huber", Common, (_, a: T, b: T, c: T => T)
        float "[](T e, T c) { T r = e < -c ? -c : e, s = r > c ? c : r; return s * (e - s / 2); }(a - b, c)" => {
            let slope = clipped!(a - b, c);
            slope * (a - b - slope * 0.5)
        };
    },
    row! { "huberSlope", Common, (_, a: T, b: T, c: T => T)
        float "[](T r, T c) { return r > c ? c : r; }(a - b < -c ? -c : a - b, c)" => clipped!(a - b, c);
    },
    row! { "relu", Common, (_, a: T => T)
        float | widened "a <= 0 ? 0 : a" => if a <= 0.0 { 0.0 } else { a };
        signed "a <= 0 ? 0 : a" => a.max(0);
        unsigned | bool "a" => a;
    },
];
