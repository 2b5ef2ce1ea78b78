//! Between complex numbers and their parts. A real number has an imaginary part of 0.

use std::f64::consts::PI;

use tandem_base::{Complex, DType};

use crate::Row;
use crate::rule::Rule::*;

/// Names the type of the parts of a loop's `T`.
pub trait Parts {
    type Each;
}

macro_rules! own_parts {
    ($($T:ty),+) => { $(impl Parts for $T { type Each = $T; })+ };
}

own_parts!(u8, u16, u32, u64, f32, f64, tandem_base::Bool);

impl<T> Parts for Complex<T> {
    type Each = T;
}

pub(super) static ROWS: &[Row] = &[
    row! { "conj", BoolAs(DType::I8), (_, a: T => T)
        float | half | word "a" => a;
        complex "conj(a)" => a.conj();
    },
    row! { "real", Part, (_, a: T => <T as Parts>::Each)
        float | half | word | bool "a" => a;
        complex "a.re" => a.re;
    },
    row! { "imag", Part, (_, a: T => <T as Parts>::Each)
        float | half | word | bool "T{}" => T::default();
        complex "a.im" => a.im;
    },
    row! { "angle", Angle, (_, a: T => T)
        float "a != a ? a : signbit(a) ? (T)3.141592653589793 : 0" =>
            if a.is_nan() { a } else if a.is_sign_negative() { PI as T } else { 0.0 };
        library "atan2(a.im, a.re)" => tandem_complex::ANGLE;
    },
    row! { "complex", Pair, (_, a: T, b: T => Complex<T>)
        float "Complex<T>(a, b)" => Complex::new(a, b);
    },
    Row::new("polar", 2, Pair).with(&[DType::F32], POLAR, tandem_complex::POLAR[0]).with(
        &[DType::F64],
        POLAR,
        tandem_complex::POLAR[1],
    ),
];

const POLAR: &str = "scaled(cis(b), a)";
