//! Ops that fill a new tensor. Each takes the code of its dtype as its first integer.

use tandem_base::{DType, Result, Scalar, ensure, shape};

use crate::elementwise::{Type, type_of};
use crate::{Kernel, Op, Operand, Output, Plan, Request, Writes};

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

#[derive(Clone, Copy)]
pub enum Args {
    Full,
    Arange,
    Linspace { start: f64, stop: f64, endpoint: bool },
    Eye { diagonal: i64 },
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
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let dtype = DType::from_code(request.int(0, "dtype")?)?;
        request.inputs.iter().try_for_each(|value| check_value(value, dtype))?;
        let (shape, args) = match self {
            Self::Full => (shape::parse(&request.ints[1..])?, Args::Full),
            Self::Arange => {
                ensure!(dtype != DType::Bool, DType, "a range cannot hold bool");
                request.inputs.iter().try_for_each(|head| head.dtype.check_cast(dtype.part()))?;
                let shape = shape::parse(&[request.int(1, "length")?])?;
                check_last_term(request.inputs, shape[0], dtype)?;
                (shape, Args::Arange)
            }
            Self::Linspace => {
                let endpoint = request.int(2, "endpoint")? != 0;
                let (stop, start) = (request.float(1, "stop")?, request.floats[0]);
                let shape = shape::parse(&request.ints[1..2])?;
                let last = match shape[0] {
                    1 => start,
                    _ if endpoint => stop,
                    count => start + (count as f64 - 1.0) * ((stop - start) / count as f64),
                };
                for end in [start, last].into_iter().take(shape[0]) {
                    Type::Weak(Scalar::Float(end.floor())).check_fits(dtype)?;
                }
                (shape, Args::Linspace { start, stop, endpoint })
            }
            Self::Eye => {
                let diagonal = request.int(3, "diagonal")?;
                (shape::parse(&request.ints[1..3])?, Args::Eye { diagonal })
            }
        };
        Ok(Plan { outputs: Output::new(dtype, &shape).alone(), args: crate::Args::Creation(args) })
    }
}

/// Refuses a progression of integers that would wrap around, if its first two terms are numbers.
fn check_last_term(heads: &[Operand], length: usize, dtype: DType) -> Result<()> {
    let whole = |head: &Operand| match head.weak? {
        Scalar::Int(n) => Some(i128::from(n)),
        Scalar::Float(x) => Some(x as i128),
    };
    if let Some((first, second)) = whole(&heads[0]).zip(whole(&heads[1]))
        && dtype.is_integer()
        && length > 2
    {
        let last = (second - first).saturating_mul(length as i128 - 1).saturating_add(first);
        ensure!(
            dtype.integer_range().contains(&last),
            DType,
            "{last} is outside the range of {dtype}"
        );
    }
    Ok(())
}

/// Checks an operand that stands for one element of `dtype`.
pub(crate) fn check_value(value: &Operand, dtype: DType) -> Result<()> {
    ensure!(value.rank() == 0, Shape, "the value must be a single number");
    type_of(value).check_fits(dtype)
}
