//! Ops that copy their inputs into a new arrangement.

use tandem_base::{DType, Result, Shape, ensure, error, shape};

use crate::creation::check_value;
use crate::elementwise::result_order;
use crate::{Kernel, Op, Output, Outputs, Request, Writes};

#[derive(Clone, Copy)]
pub enum Shaping {
    /// Inputs: the parts. Integer: axis.
    Concat,
    /// Integers: a shift for each axis.
    Roll,
    /// Inputs: the tensor, the constant. Integers: a [`PadMode`], then before and after each axis.
    Pad,
    /// Integer: diagonal.
    Tril,
    /// Integer: diagonal.
    Triu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PadMode {
    Constant,
    Edge,
    Reflect,
    Symmetric,
    Wrap,
}

impl PadMode {
    pub fn of(request: &Request<'_>) -> Result<Self> {
        let code = request.int(0, "mode")?;
        let modes = [Self::Constant, Self::Edge, Self::Reflect, Self::Symmetric, Self::Wrap];
        modes.get(code as usize).copied().ok_or_else(|| error!(Argument, "{code} is not a mode"))
    }
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |name, inputs, member| Op {
        name,
        inputs,
        writes: Writes::Dense,
        kernel: Kernel::Shaping(member),
    };
    vec![
        op("concat", 1..=usize::MAX, Shaping::Concat),
        op("roll", 1..=1, Shaping::Roll),
        op("pad", 2..=2, Shaping::Pad),
        op("tril", 1..=1, Shaping::Tril),
        op("triu", 1..=1, Shaping::Triu),
    ]
}

impl Shaping {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Outputs> {
        let input = &request.inputs[0];
        let output = match self {
            Self::Concat => concat(request)?,
            Self::Pad => pad(request)?,
            Self::Roll => {
                ensure!(request.ints.len() == input.rank(), Argument, "needs one shift an axis");
                Output::new(input.dtype, input.shape())
            }
            Self::Tril | Self::Triu => {
                request.int(0, "diagonal")?;
                ensure!(input.rank() >= 2, Shape, "needs a matrix, or a batch of them");
                return Ok(Output::new(input.dtype, input.shape()).alone());
            }
        };
        Ok(Output { order: result_order(request.inputs), ..output }.alone())
    }
}

fn concat(request: &Request<'_>) -> Result<Output> {
    let first = request.inputs[0].shape();
    let axis = shape::axis(request.int(0, "axis")?, first.len())?;
    let mut shape = Shape::from_slice(first);
    for (i, part) in request.inputs.iter().enumerate().skip(1) {
        let sizes = part.shape();
        let agrees = |other: usize| other == axis || sizes[other] == first[other];
        ensure!(
            sizes.len() == first.len() && (0..first.len()).all(agrees),
            Shape,
            "part {i} has shape {sizes:?}, which differs from {first:?} off axis {axis}"
        );
        shape[axis] = shape[axis].saturating_add(sizes[axis]);
    }
    shape::length(&shape)?;
    // Promotion by pairs would depend on the order of the parts.
    let holds_all = |to: &DType| request.inputs.iter().all(|part| part.dtype.casts_safely_to(*to));
    Ok(Output::new(DType::ALL.into_iter().find(holds_all).unwrap_or(DType::F64), &shape))
}

fn pad(request: &Request<'_>) -> Result<Output> {
    let (input, mode) = (&request.inputs[0], PadMode::of(request)?);
    check_value(&request.inputs[1], input.dtype)?;
    let widths = &request.ints[1..];
    ensure!(widths.len() == 2 * input.rank(), Shape, "needs two widths for each axis");
    ensure!(widths.iter().all(|&width| width >= 0), Shape, "widths {widths:?} include a negative");
    let mut shape = Shape::from_slice(input.shape());
    for (axis, (size, pair)) in shape.iter_mut().zip(widths.chunks(2)).enumerate() {
        let added = pair[0] as usize + pair[1] as usize;
        let has_source = *size > 0 || added == 0 || mode == PadMode::Constant;
        ensure!(has_source, Shape, "axis {axis} is empty, so only a constant can pad it");
        *size = size.saturating_add(added);
    }
    shape::length(&shape)?;
    Ok(Output::new(input.dtype, &shape))
}
