//! Elementwise ops: the rows of `tandem_elementwise`, and "copy".

use tandem_base::{DType, Order, Result, Shape, ensure, error, shape};
use tandem_elementwise::{Builder, Value};
pub use tandem_elementwise::{Dense, Program, Row, Type};

use crate::{Kernel, Op, Operand, Output, Outputs, Request, Writes};

#[derive(Clone, Copy)]
pub enum Elementwise {
    Row(&'static Row),
    /// Casts as `astype` does. A new result's dtype code and order (1 for F) are optional arguments.
    Copy,
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |name, inputs, member| Op {
        name,
        inputs,
        writes: Writes::Elementwise,
        kernel: Kernel::Elementwise(member),
    };
    let rows = tandem_elementwise::rows();
    rows.map(|row| op(row.name, row.arity..=row.arity, Elementwise::Row(row)))
        .chain([op("copy", 1..=1, Elementwise::Copy)])
        .collect()
}

impl Elementwise {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Outputs> {
        let output = match self {
            Self::Row(row) => {
                let mut types = [Type::Strong(DType::Bool); 3];
                types.iter_mut().zip(request.inputs).for_each(|(t, input)| *t = type_of(input));
                result(request, row.signature(&types[..row.arity])?.output)?
            }
            Self::Copy => copy(request)?,
        };
        Ok(Outputs::from_iter([output]))
    }

    /// What a device computes for each element, before the cast to the output's dtype.
    pub fn program(self, request: &Request<'_>) -> Result<Program> {
        let mut builder = Builder::default();
        let operands: smallvec::SmallVec<[Value; 4]> = (request.inputs.iter().enumerate())
            .map(|(index, input)| builder.operand(index, type_of(input)))
            .collect();
        let result = match self {
            Self::Row(row) => builder.apply(row, &operands)?,
            Self::Copy => operands[0],
        };
        Ok(builder.finish(result))
    }
}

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
fn result(request: &Request<'_>, dtype: DType) -> Result<Output> {
    let shape = result_shape(request)?;
    let stored = request.destination.map_or(dtype, |destination| destination.dtype);
    ensure!(dtype.casts_in_kind_to(stored), DType, "a {dtype} result cannot be stored as {stored}");
    Ok(Output { dtype: stored, shape, order: result_order(request.inputs), intermediate: false })
}

fn result_shape(request: &Request<'_>) -> Result<Shape> {
    let mut shape = Shape::new();
    for input in request.inputs {
        shape = shape::broadcast(&shape, input.shape())?;
    }
    let Some(destination) = request.destination else {
        return shape::length(&shape).map(|_| shape);
    };
    let target = destination.shape();
    (shape::broadcast(&shape, target).ok().filter(|both| **both == *target))
        .ok_or_else(|| error!(Shape, "a result of shape {shape:?} does not fit shape {target:?}"))
}

/// F if that is the order of every input that has one, as in NumPy.
fn result_order(inputs: &[Operand]) -> Order {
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
