//! Ops that copy their inputs into a new arrangement.

use smallvec::SmallVec;
use tandem_base::{DType, Result, Shape, ensure, shape};

use crate::creation::check_value;
use crate::elementwise::result_order;
use crate::{Kernel, Op, Output, Plan, Request, Writes};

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

argument_enum! {
    pub enum PadMode as "mode" {
        Constant = 0,
        Edge = 1,
        Reflect = 2,
        Symmetric = 3,
        Wrap = 4,
    }
}

#[derive(Clone)]
pub enum Args {
    Concat {
        axis: usize,
    },
    /// One shift for each axis.
    Roll {
        shifts: SmallVec<[i64; 4]>,
    },
    /// `before` has the width at the start of each axis.
    Pad {
        mode: PadMode,
        before: Shape,
    },
    Triangle {
        upper: bool,
        diagonal: i64,
    },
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
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let input = &request.inputs[0];
        let (mut output, args) = match self {
            Self::Concat => concat(request)?,
            Self::Pad => pad(request)?,
            Self::Roll => {
                ensure!(request.ints.len() == input.rank(), Argument, "needs one shift an axis");
                let shifts = SmallVec::from_slice(request.ints);
                (Output::new(input.dtype, input.shape()), Args::Roll { shifts })
            }
            Self::Tril | Self::Triu => {
                let (upper, diagonal) = (matches!(self, Self::Triu), request.int(0, "diagonal")?);
                ensure!(input.rank() >= 2, Shape, "needs a matrix, or a batch of them");
                (Output::new(input.dtype, input.shape()), Args::Triangle { upper, diagonal })
            }
        };
        if !matches!(args, Args::Triangle { .. }) {
            output.order = result_order(request.inputs);
        }
        Ok(Plan { outputs: output.alone(), args: crate::Args::Shaping(args) })
    }
}

fn concat(request: &Request<'_>) -> Result<(Output, Args)> {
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
    let dtype = DType::common(request.inputs.iter().map(|part| part.dtype));
    Ok((Output::new(dtype, &shape), Args::Concat { axis }))
}

fn pad(request: &Request<'_>) -> Result<(Output, Args)> {
    let (input, mode) = (&request.inputs[0], PadMode::of(request, 0)?);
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
    let before = widths.chunks(2).map(|pair| pair[0] as usize).collect();
    Ok((Output::new(input.dtype, &shape), Args::Pad { mode, before }))
}
