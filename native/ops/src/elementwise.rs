//! Elementwise ops: the rows of `tandem_elementwise`, and "copy".

use tandem_base::{DType, Order, Result, Shape, ensure, error, shape};
use tandem_elementwise::Builder;
pub use tandem_elementwise::{Program, Row, Type, UniformLoop};

use crate::{Kernel, Op, Operand, Output, Plan, Request, Writes};

#[derive(Clone, Copy)]
pub enum Elementwise {
    Row(&'static Row),
    /// Casts as `astype` does. A new result's dtype code and order (1 for F) are optional arguments.
    /// So is a third, which asks for a check of the range.
    Copy,
}

#[derive(Clone, Copy)]
pub enum Args {
    /// The types past the row's arity mean nothing.
    Row { row: &'static Row, types: [Type; 3] },
    /// With `checks_range` it refuses a value outside the range of an integer result.
    Copy { checks_range: bool },
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |name, inputs, member| Op {
        name,
        inputs,
        writes: Writes::Elementwise,
        kernel: Kernel::Elementwise(member),
    };
    // A clip with one bound has the values of these, and another gradient at a tie.
    let clips = tandem_elementwise::rows().filter_map(|row| match row.name {
        "maximum" => Some(("clipMin", row)),
        "minimum" => Some(("clipMax", row)),
        _ => None,
    });
    (tandem_elementwise::rows().map(|row| (row.name, row)).chain(clips))
        .map(|(name, row)| op(name, row.arity..=row.arity, Elementwise::Row(row)))
        .chain([op("copy", 1..=1, Elementwise::Copy)])
        .collect()
}

impl Elementwise {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let (output, args) = match self {
            Self::Row(row) => {
                let absent = Type::Strong(DType::Bool);
                let types = [0, 1, 2].map(|i| request.inputs.get(i).map_or(absent, type_of));
                let dtype = row.signature(&types[..row.arity])?.output;
                (result(request, dtype)?, Args::Row { row, types })
            }
            Self::Copy => (copy(request)?, Args::Copy { checks_range: request.flag(2) }),
        };
        Ok(Plan { outputs: output.alone(), args: crate::Args::Elementwise(args) })
    }
}

/// What a device computes for each element, before the cast to the output's dtype.
pub fn program(row: &'static Row, types: &[Type; 3]) -> Result<Program> {
    let mut builder = Builder::default();
    let operands = [0, 1, 2].map(|index| builder.operand(index, types[index]));
    let result = builder.apply(row, &operands[..row.arity])?;
    Ok(builder.finish(result))
}

#[inline]
pub(crate) fn type_of(operand: &Operand) -> Type {
    operand.weak.map_or(Type::Strong(operand.dtype), Type::Weak)
}

fn copy(request: &Request<'_>) -> Result<Output> {
    let source = &request.inputs[0];
    let dtype = match (request.destination, request.ints.first()) {
        (Some(destination), _) => destination.dtype,
        (None, Some(&code)) => DType::from_code(code)?,
        (None, None) => source.dtype,
    };
    let order = match request.ints.get(1) {
        None | Some(0) => Order::C,
        Some(1) => Order::F,
        Some(other) => return Err(error!(Argument, "order {other} is not 0 (C) or 1 (F)")),
    };
    type_of(source).check_fits(dtype)?;
    Ok(Output { order, ..Output::new(dtype, &result_shape(request)?) })
}

/// The output for values of `dtype`.
pub(crate) fn result(request: &Request<'_>, dtype: DType) -> Result<Output> {
    let shape = result_shape(request)?;
    let stored = request.destination.map_or(dtype, |destination| destination.dtype);
    ensure!(dtype.casts_in_kind_to(stored), DType, "a {dtype} result cannot be stored as {stored}");
    Ok(Output { dtype: stored, shape, order: result_order(request.inputs), intermediate: false })
}

fn result_shape(request: &Request<'_>) -> Result<Shape> {
    let shape = common_shape(request.inputs)?;
    let Some(target) = request.destination.map(Operand::shape).filter(|&target| *target != *shape)
    else {
        return Ok(shape);
    };
    (shape::broadcast(&shape, target).ok().filter(|both| **both == *target))
        .ok_or_else(|| error!(Shape, "a result of shape {shape:?} does not fit shape {target:?}"))
}

/// The shape that one input or more broadcast to.
pub(crate) fn common_shape(inputs: &[Operand]) -> Result<Shape> {
    let mut shape = Shape::from_slice(inputs[0].shape());
    for input in &inputs[1..] {
        if input.rank() > 0 && *input.shape() != *shape {
            shape = shape::broadcast(&shape, input.shape())?;
            shape::length(&shape)?;
        }
    }
    Ok(shape)
}

/// F if that is the order of every input that has one, as in NumPy.
pub(crate) fn result_order(inputs: &[Operand]) -> Order {
    let mut order = Order::C;
    for input in inputs {
        let axes = input.layout.axes().filter(|&(size, stride)| size > 1 && stride != 0);
        let mut previous = None;
        for step in axes.map(|(_, stride)| stride.unsigned_abs()) {
            match previous.replace(step) {
                Some(previous) if previous >= step => return Order::C,
                Some(_) => order = Order::F,
                None => {}
            }
        }
    }
    order
}
