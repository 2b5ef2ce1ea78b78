//! Reductions. The integer arguments are whether to keep the reduced axes, then those axes.

use tandem_base::{DType, Kind, Result, Shape, ensure, shape};

use crate::{Kernel, Op, Output, Outputs, Request, Writes};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduction {
    pub statistic: Statistic,
    pub skip_nans: bool,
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
        Kind::Float => dtype,
        Kind::Unsigned => DType::U64,
        Kind::Bool | Kind::Signed => DType::I64,
    }
}

/// The dtype of a statistic that has fractions.
pub(crate) fn fraction_dtype(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F64 }
}

impl Reduction {
    /// The axes that a call reduces, for an input of `rank`.
    pub fn axes(request: &Request<'_>, rank: usize) -> Result<Shape> {
        shape::axes(request.ints.get(1..).unwrap_or_default(), rank)
    }

    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Outputs> {
        let input = &request.inputs[0];
        Ok(self.output(request, input.dtype, input.shape())?.alone())
    }

    /// What reducing a tensor of `dtype` and `sizes` gives. It reads the request's arguments alone.
    pub fn output(self, request: &Request<'_>, dtype: DType, sizes: &[usize]) -> Result<Output> {
        let keeps = request.flag(0);
        let axes = Self::axes(request, sizes.len())?;
        let size_of =
            |(axis, &size)| if axes.contains(&axis) { keeps.then_some(1) } else { Some(size) };
        let mut result: Shape = sizes.iter().enumerate().filter_map(size_of).collect();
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
                let count = request.floats.len();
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
        Ok(Output::new(dtype, &result))
    }
}
