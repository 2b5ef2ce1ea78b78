//! Reductions. The integer arguments are whether to keep the reduced axes, then those axes.

use smallvec::SmallVec;
use tandem_base::{DType, Kind, Result, Shape, ensure, shape};

use crate::{Kernel, Op, Output, Plan, Request, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Sum,
    Product,
    Mean,
    /// Takes the correction as its float argument, as does `Deviation`.
    Variance,
    Deviation,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Median,
    /// Takes one fraction as its float argument.
    Quantile,
    /// Takes any number of fractions, which become a first axis.
    Quantiles,
    Norm1,
    Norm2,
    NormMax,
    LogSumExp,
    Any,
    All,
    CountNonzero,
}

use Statistic::*;

impl Statistic {
    /// Whether it only asks which elements are zero. Java makes the other reductions of complex
    /// numbers from those of real ones.
    pub(crate) fn counts(self) -> bool {
        matches!(self, Any | All | CountNonzero)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduction {
    pub statistic: Statistic,
    pub skip_nans: bool,
}

#[derive(Clone)]
pub struct Args {
    pub statistic: Statistic,
    pub skip_nans: bool,
    /// In ascending order.
    pub axes: Shape,
    /// What a variance takes off the count.
    pub correction: f64,
    /// Those of a quantile, each from 0 to 1.
    pub fractions: SmallVec<[f64; 2]>,
}

/// Each statistic's name, and that of its form that skips NaN.
const NAMES: [(Statistic, &[&str]); 19] = [
    (Sum, &["sum", "nanSum"]),
    (Product, &["prod", "nanProd"]),
    (Mean, &["mean", "nanMean"]),
    (Variance, &["variance", "nanVariance"]),
    (Deviation, &["std", "nanStd"]),
    (Min, &["min", "nanMin"]),
    (Max, &["max", "nanMax"]),
    (ArgMin, &["argMin", "nanArgMin"]),
    (ArgMax, &["argMax", "nanArgMax"]),
    (Median, &["median", "nanMedian"]),
    (Quantile, &["quantile", "nanQuantile"]),
    (Quantiles, &["quantiles", "nanQuantiles"]),
    (Norm1, &["norm1"]),
    (Norm2, &["norm2"]),
    (NormMax, &["normMax"]),
    (LogSumExp, &["logSumExp"]),
    (Any, &["any"]),
    (All, &["all"]),
    (CountNonzero, &["countNonzero"]),
];

pub(crate) fn rows() -> Vec<Op> {
    let forms = NAMES.into_iter().flat_map(|(statistic, names)| {
        names.iter().zip([false, true]).map(move |(name, skip_nans)| Op {
            name,
            inputs: 1..=1,
            writes: Writes::Dense,
            kernel: Kernel::Reduction(Reduction { statistic, skip_nans }),
        })
    });
    forms.collect()
}

/// The dtype of a sum or product.
pub(crate) fn total_dtype(dtype: DType) -> DType {
    match dtype.kind() {
        Kind::Float | Kind::Complex => dtype,
        Kind::Unsigned => DType::U64,
        Kind::Bool | Kind::Signed => DType::I64,
    }
}

/// The dtype of a statistic that has fractions.
pub(crate) fn fraction_dtype(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F64 }
}

impl Reduction {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let input = &request.inputs[0];
        let (output, args) = self.over(request, input.dtype, input.shape())?;
        Ok(Plan { outputs: output.alone(), args: crate::Args::Reduction(args) })
    }

    /// Plans for a tensor of `dtype` and `sizes`. It reads the request's arguments alone.
    #[inline]
    pub(crate) fn over(
        self,
        request: &Request<'_>,
        dtype: DType,
        sizes: &[usize],
    ) -> Result<(Output, Args)> {
        ensure!(
            !dtype.is_complex() || self.statistic.counts(),
            DType,
            "is not defined for {dtype}"
        );
        let keeps = request.flag(0);
        let axes = shape::axes(request.ints.get(1..).unwrap_or_default(), sizes.len())?;
        let size_of =
            |(axis, &size)| if axes.contains(&axis) { keeps.then_some(1) } else { Some(size) };
        let mut result: Shape = sizes.iter().enumerate().filter_map(size_of).collect();
        let mut fractions = SmallVec::new();
        match self.statistic {
            Min | Max | ArgMin | ArgMax => {
                let filled = axes.iter().all(|&axis| sizes[axis] > 0);
                ensure!(filled, Shape, "an empty axis has no least or greatest element");
            }
            Quantile | Quantiles => {
                for fraction in request.floats {
                    let valid = (0.0..=1.0).contains(fraction);
                    ensure!(valid, Argument, "quantile {fraction} is not between 0 and 1");
                }
                fractions.extend_from_slice(request.floats);
                let count = fractions.len();
                if self.statistic == Quantiles {
                    result.insert(0, count);
                    shape::length(&result)?;
                } else {
                    ensure!(count == 1, Argument, "takes 1 quantile, but got {count}");
                }
            }
            _ => {}
        }
        let dtype = match self.statistic {
            Sum | Product => total_dtype(dtype),
            Min | Max => dtype,
            ArgMin | ArgMax | CountNonzero => DType::I64,
            Any | All => DType::Bool,
            Mean | Variance | Deviation | Median | Quantile | Quantiles | Norm1 | Norm2
            | NormMax | LogSumExp => fraction_dtype(dtype),
        };
        let Self { statistic, skip_nans } = self;
        let correction = request.floats.first().copied().unwrap_or(0.0);
        Ok((
            Output::new(dtype, &result),
            Args { statistic, skip_nans, axes, correction, fractions },
        ))
    }
}
