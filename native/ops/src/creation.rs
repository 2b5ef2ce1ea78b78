//! Ops that fill a new tensor. Each takes the code of its dtype as its first integer.

use tandem_base::{DType, Result, ensure, shape};

use crate::elementwise::type_of;
use crate::{Kernel, Op, Operand, Output, Outputs, Request, Writes};

#[derive(Clone, Copy)]
pub enum Creation {
    /// Input: the value. Integers: dtype, then the shape.
    Full,
    /// Inputs: the first two values. Integers: dtype, length.
    Arange,
    /// Floats: start, stop. Integers: dtype, length, whether stop is included.
    Linspace,
    /// Integers: dtype, rows, columns, diagonal.
    Eye,
}

pub(crate) fn rows() -> Vec<Op> {
    use Creation::*;
    let op = |(name, inputs, member)| Op {
        name,
        inputs: inputs..=inputs,
        writes: Writes::Dense,
        kernel: Kernel::Creation(member),
    };
    [("full", 1, Full), ("arange", 2, Arange), ("linspace", 0, Linspace), ("eye", 0, Eye)]
        .map(op)
        .into()
}

impl Creation {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Outputs> {
        let dtype = DType::from_code(request.int(0, "dtype")?)?;
        request.inputs.iter().try_for_each(|value| check_value(value, dtype))?;
        let shape = match self {
            Self::Full => shape::parse(&request.ints[1..])?,
            Self::Arange => {
                ensure!(dtype != DType::Bool, DType, "a range cannot hold bool");
                shape::parse(&[request.int(1, "length")?])?
            }
            Self::Linspace => {
                request.int(2, "endpoint")?;
                request.float(1, "stop")?;
                shape::parse(&request.ints[1..2])?
            }
            Self::Eye => {
                request.int(3, "diagonal")?;
                shape::parse(&request.ints[1..3])?
            }
        };
        Ok(Output::new(dtype, &shape).alone())
    }
}

/// Checks an operand that stands for one element of `dtype`.
pub(crate) fn check_value(value: &Operand, dtype: DType) -> Result<()> {
    ensure!(value.rank() == 0, Shape, "the value must be a single number");
    type_of(value).check_fits(dtype)
}
