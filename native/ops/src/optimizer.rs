//! One step of an optimizer, over all of a model's parameters.
//!
//! The inputs are a table of settings and then each parameter's gradient. The outputs are each
//! parameter and its state, by turns. The integers are the rule and its flags. The floats are the
//! rule's numbers, in the order of its fields.
//!
//! What changes between steps is in the table, so one prepared call serves a whole run.
//!
//! A state is a dense matrix with a column for each of the parameter's elements in C order. Its
//! rows are the rule's moments and then, for a 16-bit parameter, its master weights. A master
//! weight that does not round to its weight is out of date, and is replaced by it.

use tandem_base::{DType, Order, Result, ensure, error};

use crate::{Kernel, Op, Operand, Output, Plan, Request, Writes};

pub mod tag {
    tandem_base::shared_constants! {
        SGD: i64 = 0;
        ADAM: i64 = 1;
        RMS_PROP: i64 = 2;

        /// The table is float64, with a row for each parameter. These are its columns.
        RATE: usize = 0;
        WEIGHT_DECAY: usize = 1;
        /// Which of the parameter's steps this is, from 1.
        STEP: usize = 2;
        COLUMNS: usize = 3;
    }
}

/// Each has the meaning of its namesake in `torch.optim`.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// Its moment is the momentum buffer, if there is momentum.
    Sgd { nesterov: bool, momentum: f64, dampening: f64 },
    /// Its moments are the averages of the gradient and of its square, and the latter's maximum.
    Adam { amsgrad: bool, decoupled: bool, beta1: f64, beta2: f64, epsilon: f64 },
    /// Its moments are the average square, the average if `centered`, and the momentum buffer.
    RmsProp { centered: bool, momentum: f64, alpha: f64, epsilon: f64 },
}

impl Rule {
    fn of(request: &Request<'_>) -> Result<Self> {
        let number = |index, name| request.float(index, name);
        Ok(match request.int(0, "rule")? {
            tag::SGD => Self::Sgd {
                nesterov: request.flag(1),
                momentum: number(0, "momentum")?,
                dampening: number(1, "dampening")?,
            },
            tag::ADAM => Self::Adam {
                amsgrad: request.flag(1),
                decoupled: request.flag(2),
                beta1: number(0, "beta1")?,
                beta2: number(1, "beta2")?,
                epsilon: number(2, "epsilon")?,
            },
            tag::RMS_PROP => Self::RmsProp {
                centered: request.flag(1),
                momentum: number(0, "momentum")?,
                alpha: number(1, "alpha")?,
                epsilon: number(2, "epsilon")?,
            },
            other => return Err(error!(Argument, "there is no rule {other}")),
        })
    }

    pub fn moments(self) -> usize {
        match self {
            Self::Sgd { momentum, .. } => usize::from(momentum != 0.0),
            Self::Adam { amsgrad, .. } => 2 + usize::from(amsgrad),
            Self::RmsProp { centered, momentum, .. } => {
                1 + usize::from(centered) + usize::from(momentum != 0.0)
            }
        }
    }

    /// The size below which a moment is stored as 0, given the least normal number of its type.
    ///
    /// Where a gradient stays 0, its moments would decay to subnormal numbers and stay there, and
    /// those are many times slower on most CPUs. They are kept if epsilon cannot hide them.
    pub fn negligible(self, least_normal: f64) -> f64 {
        match self {
            Self::Adam { epsilon, .. } | Self::RmsProp { epsilon, .. }
                if epsilon < 1e9 * least_normal.sqrt() =>
            {
                0.0
            }
            _ => least_normal,
        }
    }
}

pub(crate) fn rows() -> Vec<Op> {
    let (inputs, writes) = (2..=usize::MAX, Writes::Update);
    vec![Op { name: "optimizerStep", inputs, writes, kernel: Kernel::Optimizer }]
}

pub(crate) fn plan(request: &Request<'_>) -> Result<Plan> {
    let rule = Rule::of(request)?;
    let (table, gradients) = (&request.inputs[0], &request.inputs[1..]);
    let count = gradients.len();
    ensure!(request.outputs.len() == 2 * count, Argument, "needs {} outputs to update", 2 * count);
    let shape = [count, tag::COLUMNS];
    ensure!(table.shape() == shape, Shape, "the settings must have shape {shape:?}");
    ensure!(table.dtype == DType::F64, DType, "the settings must be float64");
    for (gradient, [parameter, state]) in gradients.iter().zip(request.outputs.as_chunks().0) {
        check(rule, gradient, parameter, state)?;
    }
    let outputs = request.outputs.iter().map(|out| Output::new(out.dtype, out.shape())).collect();
    Ok(Plan { outputs, args: crate::Args::Optimizer(rule) })
}

fn check(rule: Rule, gradient: &Operand, parameter: &Operand, state: &Operand) -> Result<()> {
    ensure!(
        parameter.dtype.is_float() && gradient.dtype == parameter.dtype && gradient.weak.is_none(),
        DType,
        "parameter {parameter} and its gradient {gradient} must have one floating-point dtype"
    );
    ensure!(
        gradient.shape() == parameter.shape(),
        Shape,
        "parameter {parameter} has a gradient of another shape, {gradient}"
    );
    let dtype = parameter.dtype.promote(DType::F32);
    let shape = [rule.moments() + usize::from(dtype != parameter.dtype), parameter.layout.length()];
    ensure!(
        state.dtype == dtype && state.shape() == shape && state.layout.is_dense(Order::C),
        Argument,
        "the state of {parameter} must be a contiguous {dtype}{shape:?}, but is {state}"
    );
    Ok(())
}
