//! Many elementwise ops, and perhaps a closing reduction, as one op.
//!
//! The first integer argument says whether the plan may store intermediates. For a reduction the
//! next are its op's id, a count, and that many arguments of its own. The rest are steps.
//!
//! Values are numbered: the inputs, then one for each step. The last is the result. A step is the
//! id of an elementwise op and the values that it takes, or a tag below and what the tag says.

use std::fmt;

use tandem_base::{DType, Order, Result, Scalar, Shape, ensure, error};
pub use tandem_elementwise::Part;
use tandem_elementwise::{Builder, Program, Value};

use crate::elementwise::{self, Elementwise, type_of};
use crate::reduction::Reduction;
use crate::{Kernel, Op, Operand, Outputs, Request, Writes};

/// The number follows.
const LONG: i64 = -1;
/// The number's bits follow.
const DOUBLE: i64 = -2;
/// A dtype's code and a value follow.
const CAST: i64 = -3;

/// A plan's memory is not counted, so its size is bounded.
const MOST_VALUES: usize = 1 << 21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fusion {
    Map,
    Reduce,
}

/// What a call computes.
pub struct Plan<'a> {
    inputs: &'a [Operand],
    /// Computed first, and read by the program as the inputs after the call's own.
    pub parts: Vec<Part>,
    pub program: Program,
    /// That of the program's result.
    pub shape: Shape,
    pub order: Order,
    pub closing: Option<Closing<'a>>,
}

/// A reduction of the program's result.
pub struct Closing<'a> {
    name: &'static str,
    pub reduction: Reduction,
    /// Its arguments alone.
    pub request: Request<'a>,
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |name, writes, member| Op {
        name,
        inputs: 1..=MOST_VALUES,
        writes,
        kernel: Kernel::Fusion(member),
    };
    vec![
        op("fused", Writes::Elementwise, Fusion::Map),
        op("fusedReduce", Writes::Dense, Fusion::Reduce),
    ]
}

impl Fusion {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Outputs> {
        let Plan { program, shape, closing, .. } = self.decode(request)?;
        let output = match closing {
            Some(Closing { name, reduction, request }) => reduction
                .output(&request, program.dtype(), &shape)
                .map_err(|error| error.within(name)),
            None => elementwise::result(request, program.dtype()),
        };
        Ok(output?.alone())
    }

    /// How a device should run a call that was accepted.
    pub fn schedule<'a>(self, request: &Request<'a>) -> Result<Plan<'a>> {
        let mut plan = self.decode(request)?;
        if request.flag(0) && plan.inputs.iter().any(|input| *input.shape() != *plan.shape) {
            let shapes: Vec<_> = request.inputs.iter().map(Operand::shape).collect();
            plan.parts = plan.program.take_parts(&shapes, &plan.shape);
        }
        Ok(plan)
    }

    /// A call as one program, with no stored parts.
    pub fn decode<'a>(self, request: &Request<'a>) -> Result<Plan<'a>> {
        let (inputs, mut words) = (request.inputs, Words(request.ints));
        words.one()?;
        let closing = (self == Self::Reduce).then(|| words.closing(request.floats)).transpose()?;
        let mut builder = Builder::default();
        let mut values = Vec::with_capacity(inputs.len() + words.0.len().min(MOST_VALUES) / 2);
        values
            .extend(inputs.iter().enumerate().map(|(i, input)| builder.operand(i, type_of(input))));
        while !words.0.is_empty() {
            let room = values.len() < MOST_VALUES;
            ensure!(room, Argument, "an expression has at most {MOST_VALUES} operands and ops");
            values.push(words.step(&mut builder, &values)?);
        }
        Ok(Plan {
            inputs,
            parts: Vec::new(),
            program: builder.finish(values[values.len() - 1]),
            shape: elementwise::common_shape(inputs)?,
            order: elementwise::result_order(inputs),
            closing,
        })
    }
}

/// The integer arguments that are still to be read.
struct Words<'a>(&'a [i64]);

impl<'a> Words<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [i64]> {
        (self.0.split_off(..count))
            .ok_or_else(|| error!(Argument, "the integer arguments end early"))
    }

    fn one(&mut self) -> Result<i64> {
        Ok(self.take(1)?[0])
    }

    fn value(&mut self, values: &[Value]) -> Result<Value> {
        let index = self.one()?;
        (values.get(index as usize).copied())
            .ok_or_else(|| error!(Argument, "value {index} is used before it is made"))
    }

    fn closing(&mut self, floats: &'a [f64]) -> Result<Closing<'a>> {
        let (&Op { name, kernel, .. }, count) = (crate::by_id(self.one()?)?, self.one()?);
        let Kernel::Reduction(reduction) = kernel else {
            return Err(error!(Argument, "{name} is not a reduction"));
        };
        let request = Request { ints: self.take(count as usize)?, floats, ..Request::default() };
        Ok(Closing { name, reduction, request })
    }

    fn step(&mut self, builder: &mut Builder, values: &[Value]) -> Result<Value> {
        let op = match self.one()? {
            LONG => return Ok(builder.number(Scalar::Int(self.one()?))),
            DOUBLE => return Ok(builder.number(Scalar::Float(f64::from_bits(self.one()? as u64)))),
            CAST => {
                let dtype = DType::from_code(self.one()?)?;
                return Ok(builder.cast(self.value(values)?, dtype));
            }
            id => crate::by_id(id)?,
        };
        let Kernel::Elementwise(Elementwise::Row(row)) = op.kernel else {
            return Err(error!(Argument, "{} cannot be fused", op.name));
        };
        let mut operands = [values[0]; 3];
        for operand in &mut operands[..row.arity] {
            *operand = self.value(values)?;
        }
        builder.apply(row, &operands[..row.arity]).map_err(|error| error.within(row.name))
    }
}

impl Plan<'_> {
    /// The bytes of the intermediates that it stores.
    pub fn bytes(&self) -> usize {
        self.parts.iter().map(Part::bytes).fold(0, usize::saturating_add)
    }
}

impl fmt::Display for Plan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 50;
        for (index, input) in self.inputs.iter().enumerate().take(SHOWN) {
            writeln!(f, "input {index}: {input}")?;
        }
        if self.inputs.len() > SHOWN {
            writeln!(f, "... {} more", self.inputs.len() - SHOWN)?;
        }
        for (index, part) in (self.inputs.len()..).zip(&self.parts) {
            let Part { program, shape } = part;
            write!(
                f,
                "pass over {shape:?}, stored as input {index} ({} bytes):\n{program}",
                part.bytes()
            )?;
        }
        write!(f, "pass over {:?}:\n{}", self.shape, self.program)?;
        if let Some(Closing { name, request, .. }) = &self.closing {
            let axes = Reduction::axes(request, self.shape.len()).unwrap_or_default();
            writeln!(f, "  {name} over axes {axes:?}")?;
        }
        Ok(())
    }
}
