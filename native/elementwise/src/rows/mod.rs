//! The rows, by family. Names are those of the Java methods.

mod arithmetic;
mod comparison;
mod complex;
mod compound;
mod division;
mod functions;
mod logic;
mod special;

pub(crate) use comparison::ORDER;
pub(crate) use compound::compound;
use tandem_base::{DType, Scalar};

use crate::Row;

/// Every row.
pub fn rows() -> impl Iterator<Item = &'static Row> {
    [
        arithmetic::ROWS,
        comparison::ROWS,
        complex::ROWS,
        division::ROWS,
        functions::ROWS,
        logic::ROWS,
        special::ROWS,
    ]
    .into_iter()
    .flatten()
}

/// The unary row that stands in for a power with this exponent, as it does in NumPy.
pub(crate) fn power_shortcut(exponent: Scalar, dtype: DType) -> Option<&'static Row> {
    let name = match exponent {
        Scalar::Int(2) | Scalar::Float(2.0) => "square",
        Scalar::Int(-1) | Scalar::Float(-1.0) if dtype.part().is_float() => "reciprocal",
        Scalar::Float(0.5) => "sqrt",
        _ => return None,
    };
    rows().find(|row| row.name == name)
}
