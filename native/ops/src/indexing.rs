//! Ops that read or write elements at positions that tensors give.

use tandem_base::{DType, Result, Shape, ensure, error, shape};

use crate::elementwise::type_of;
use crate::{Kernel, Op, Operand, Output, Plan, Request, Writes};

#[derive(Clone, Copy)]
pub enum Indexing {
    /// Inputs: the table, then the indices. Integer: the first axis to pick from.
    Gather(Picking),
    /// Inputs: the values, then the indices. Integer: the first axis of the output to pick from.
    Scatter { picking: Picking, adds: bool },
    /// Inputs: the table, a vector of counts. Integers: axis, the sum of the counts.
    Repeat,
    /// Input: the classes. Integers: dtype, how many classes there are.
    OneHot,
    /// Integer: how many elements are not zero. The output has a row for each axis.
    Nonzero,
    /// Inputs: the table, a mask of its leading axes. Integer: how many of the mask are true.
    TakeMasked,
    /// Inputs: a tensor of rank 0 and of the output's dtype, a mask of the output's leading axes.
    FillMasked,
}

/// How indices pair with the axes of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picking {
    /// One index for each of some adjacent axes. Their broadcast shape replaces those axes.
    Axes,
    /// One index of the table's rank, which broadcasts with the table's other axes.
    AlongAxis,
    /// As `Axes`, but a negative position is an error: it is a bad id, not a count from the end.
    Ids,
}

#[derive(Clone)]
pub enum Args {
    Gather(Selection),
    Scatter { selection: Selection, adds: bool },
    Repeat { axis: usize },
    OneHot,
    Nonzero,
    TakeMasked,
    FillMasked,
}

/// The elements of a table that indices mean.
#[derive(Clone)]
pub struct Selection {
    pub picking: Picking,
    /// The first axis that is picked from.
    pub axis: usize,
    pub shape: Shape,
}

pub(crate) fn rows() -> Vec<Op> {
    use Indexing::*;
    use Picking::*;
    let op = |name, inputs, member| {
        let updates = matches!(member, Scatter { .. } | FillMasked);
        let writes = if updates { Writes::Update } else { Writes::Dense };
        Op { name, inputs, writes, kernel: Kernel::Indexing(member) }
    };
    let several = || 2..=shape::MAX_RANK + 1;
    vec![
        op("take", several(), Gather(Axes)),
        op("takeAlongAxis", 2..=2, Gather(AlongAxis)),
        op("embedding", 2..=2, Gather(Ids)),
        op("put", several(), Scatter { picking: Axes, adds: false }),
        op("addAt", several(), Scatter { picking: Axes, adds: true }),
        op("scatter", 2..=2, Scatter { picking: AlongAxis, adds: false }),
        op("scatterAdd", 2..=2, Scatter { picking: AlongAxis, adds: true }),
        op("repeat", 2..=2, Repeat),
        op("oneHot", 1..=1, OneHot),
        op("nonzero", 1..=1, Nonzero),
        op("takeMasked", 2..=2, TakeMasked),
        op("fillMasked", 2..=2, FillMasked),
    ]
}

impl Indexing {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let first = &request.inputs[0];
        let (output, args) = match self {
            Self::Gather(picking) => {
                let selection = picking.select(request, first.shape())?;
                (Output::new(first.dtype, &selection.shape), Args::Gather(selection))
            }
            Self::Scatter { picking, adds } => scatter(request, picking, adds)?,
            Self::Repeat => repeat(request)?,
            Self::OneHot => {
                check_integers(first, "classes")?;
                let mut shape = Shape::from_slice(first.shape());
                shape.extend(shape::parse(&[request.int(1, "classes")?])?);
                shape::length(&shape)?;
                (Output::new(DType::from_code(request.ints[0])?, &shape), Args::OneHot)
            }
            Self::Nonzero => {
                ensure!(first.rank() > 0, Shape, "a tensor of rank 0 has no positions");
                let sizes = [first.rank() as i64, request.int(0, "count")?];
                (Output::new(DType::I64, &shape::parse(&sizes)?), Args::Nonzero)
            }
            Self::TakeMasked => {
                let mut shape = shape::parse(&[request.int(0, "count")?])?;
                shape.extend_from_slice(after_mask(first, &request.inputs[1])?);
                shape::length(&shape)?;
                (Output::new(first.dtype, &shape), Args::TakeMasked)
            }
            Self::FillMasked => {
                let table = updated(request)?;
                after_mask(table, &request.inputs[1])?;
                ensure!(first.rank() == 0, Shape, "the value must have rank 0");
                ensure!(first.dtype == table.dtype, DType, "the value must be {}", table.dtype);
                (Output::new(table.dtype, table.shape()), Args::FillMasked)
            }
        };
        Ok(Plan { outputs: output.alone(), args: crate::Args::Indexing(args) })
    }
}

impl Picking {
    fn select(self, request: &Request<'_>, table: &[usize]) -> Result<Selection> {
        let axis = shape::axis(request.int(0, "axis")?, table.len())?;
        let indices = &request.inputs[1..];
        let mut common = Shape::new();
        for index in indices {
            check_integers(index, "indices")?;
            common = shape::broadcast(&common, index.shape())?;
        }
        let selected = if self == Self::AlongAxis {
            let rank = table.len();
            ensure!(common.len() == rank, Shape, "the indices must have the tensor's rank, {rank}");
            let mut others = Shape::from_slice(table);
            others[axis] = 1;
            shape::broadcast(&others, &common).map_err(|_| {
                error!(Shape, "shapes {table:?} and {common:?} do not broadcast off axis {axis}")
            })?
        } else {
            let after = (table.get(axis + indices.len()..))
                .ok_or_else(|| error!(Shape, "there are more indices than axes from {axis} on"))?;
            table[..axis].iter().chain(&common).chain(after).copied().collect()
        };
        shape::length(&selected)?;
        Ok(Selection { picking: self, axis, shape: selected })
    }
}

fn scatter(request: &Request<'_>, picking: Picking, adds: bool) -> Result<(Output, Args)> {
    let table = updated(request)?;
    let (values, dtype) = (&request.inputs[0], table.dtype);
    let selection = picking.select(request, table.shape())?;
    values.layout.broadcast_to(&selection.shape)?;
    if adds {
        // A Java integer takes on any integer dtype, but is not a truth value.
        let adapts = values.weak.is_some() && values.dtype.is_integer() && dtype.is_integer();
        let keeps_kind = adapts || values.dtype.casts_in_kind_to(dtype);
        ensure!(keeps_kind, DType, "{} values cannot be added to {dtype}", values.dtype);
    }
    type_of(values).check_fits(dtype)?;
    Ok((Output::new(dtype, table.shape()), Args::Scatter { selection, adds }))
}

fn repeat(request: &Request<'_>) -> Result<(Output, Args)> {
    let (table, counts) = (&request.inputs[0], &request.inputs[1]);
    let axis = shape::axis(request.int(0, "axis")?, table.rank())?;
    check_integers(counts, "counts")?;
    let mut shape = Shape::from_slice(table.shape());
    let size = shape[axis];
    ensure!(counts.shape() == [size], Shape, "axis {axis} needs a vector of {size} counts");
    let total = request.int(1, "total")?;
    ensure!(total >= 0, Argument, "a count is negative, or their sum is over 2^63 - 1");
    shape[axis] = total as usize;
    shape::length(&shape)?;
    Ok((Output::new(table.dtype, &shape), Args::Repeat { axis }))
}

fn updated<'a>(request: &Request<'a>) -> Result<&'a Operand> {
    request.destination.ok_or_else(|| error!(Argument, "needs an output to update"))
}

/// The sizes of the axes of `table` that `mask` does not cover.
fn after_mask<'a>(table: &'a Operand, mask: &Operand) -> Result<&'a [usize]> {
    ensure!(mask.dtype == DType::Bool, DType, "the mask must be bool, not {}", mask.dtype);
    (table.shape().strip_prefix(mask.shape()))
        .ok_or_else(|| error!(Shape, "the mask does not match the leading axes of {table}"))
}

fn check_integers(operand: &Operand, role: &str) -> Result<()> {
    let dtype = operand.dtype;
    ensure!(dtype.is_integer(), DType, "the {role} must be integers, not {dtype}");
    Ok(())
}
