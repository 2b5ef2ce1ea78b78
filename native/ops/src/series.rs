//! Statistics of moving windows, and exponentially weighted ones.

use tandem_base::{DType, Result, ensure};

use crate::lines::axis;
use crate::reduction::fraction_dtype;
use crate::{Kernel, Op, Output, Plan, Request, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Series {
    /// Integers: the axis, the statistic, the least count, and how far the window reaches behind and
    /// ahead. Float: the correction of a variance, or the fraction of a quantile.
    Rolling,
    /// Integers: the axis, the statistic, the least count, and the flags of [`Decay`]. Float: alpha.
    Ewm,
    /// Takes factors, terms and the axis. Each result is its factor times the last, plus its term.
    LinearScan,
}

argument_enum! {
    /// Each leaves NaN out, but for `PlainSum`.
    pub enum Statistic as "statistic" {
        Count = 0,
        Sum = 1,
        Mean = 2,
        Variance = 3,
        Std = 4,
        Min = 5,
        Max = 6,
        Quantile = 7,
        /// The element at or below a quantile.
        Lower = 8,
        /// The element at or above a quantile.
        Upper = 9,
        /// For gradients, where a NaN must not get lost. It has no least count.
        PlainSum = 10,
    }
}

#[derive(Clone, Copy)]
pub struct Window {
    pub axis: usize,
    pub statistic: Statistic,
    pub min_count: usize,
    /// Each is under the length of the axis, unless that is empty.
    pub behind: usize,
    pub ahead: usize,
    /// The correction of a variance, or the fraction of a quantile.
    pub parameter: f64,
}

#[derive(Clone, Copy)]
pub struct Decay {
    pub axis: usize,
    /// A mean, a variance or its root.
    pub statistic: Statistic,
    pub min_count: usize,
    pub adjusts: bool,
    pub ignores_missing: bool,
    pub is_biased: bool,
    pub alpha: f64,
}

#[derive(Clone, Copy)]
pub enum Args {
    Rolling(Window),
    Ewm(Decay),
    LinearScan { axis: usize },
}

pub(crate) fn rows() -> Vec<Op> {
    let row = |name, inputs, member| Op {
        name,
        inputs,
        writes: Writes::Dense,
        kernel: Kernel::Series(member),
    };
    vec![
        row("rolling", 1..=1, Series::Rolling),
        row("ewm", 1..=1, Series::Ewm),
        row("linearScan", 2..=2, Series::LinearScan),
    ]
}

impl Series {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let (input, axis) = (&request.inputs[0], axis(request)?);
        let mut dtype = input.dtype;
        let args = match self {
            Self::Rolling => {
                let window = window(request, axis)?;
                dtype = if window.statistic == Statistic::Count { DType::F64 } else { dtype };
                Args::Rolling(window)
            }
            Self::Ewm => Args::Ewm(decay(request, axis)?),
            Self::LinearScan => {
                let terms = &request.inputs[1];
                ensure!(
                    terms.shape() == input.shape(),
                    Shape,
                    "the terms must have the factors' shape"
                );
                dtype = dtype.promote(terms.dtype);
                Args::LinearScan { axis }
            }
        };
        let outputs = Output::new(fraction_dtype(dtype), input.shape()).alone();
        Ok(Plan { outputs, args: crate::Args::Series(args) })
    }
}

fn window(request: &Request<'_>, axis: usize) -> Result<Window> {
    use Statistic::*;
    let (statistic, min_count) =
        (Statistic::of(request, 1)?, count(request, 2, "the least count")?);
    let farthest = request.inputs[0].shape()[axis].saturating_sub(1);
    let behind = count(request, 3, "the reach behind")?.min(farthest);
    let ahead = count(request, 4, "the reach ahead")?.min(farthest);
    let parameter = match statistic {
        Variance | Std => {
            let correction = request.float(0, "correction")?;
            ensure!(
                correction.is_finite(),
                Argument,
                "the correction is {correction}, but must be finite"
            );
            correction
        }
        Quantile | Lower | Upper => {
            let q = request.float(0, "fraction")?;
            ensure!((0.0..=1.0).contains(&q), Argument, "the fraction is {q}, outside 0 to 1");
            q
        }
        _ => 0.0,
    };
    let min_count = if statistic == PlainSum { 0 } else { min_count };
    Ok(Window { axis, statistic, min_count, behind, ahead, parameter })
}

fn decay(request: &Request<'_>, axis: usize) -> Result<Decay> {
    use Statistic::*;
    let (statistic, min_count) =
        (Statistic::of(request, 1)?, count(request, 2, "the least count")?);
    ensure!(matches!(statistic, Mean | Variance | Std), Argument, "it has no {statistic:?}");
    let alpha = request.float(0, "alpha")?;
    ensure!(
        alpha > 0.0 && alpha <= 1.0,
        Argument,
        "alpha is {alpha}, but must be above 0 and at most 1"
    );
    let [adjusts, ignores_missing, is_biased] = [3, 4, 5].map(|index| request.flag(index));
    Ok(Decay { axis, statistic, min_count, adjusts, ignores_missing, is_biased, alpha })
}

fn count(request: &Request<'_>, index: usize, name: &str) -> Result<usize> {
    let count = request.int(index, name)?;
    ensure!(count >= 0, Argument, "{name} is {count}, but must not be negative");
    Ok(count as usize)
}
