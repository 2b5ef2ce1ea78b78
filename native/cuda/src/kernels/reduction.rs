//! Reductions that need no sort, of a tensor or of an expression that is never stored.

use std::fmt::Write;

use smallvec::SmallVec;
use tandem_base::{DType, Error, Layout, Order, Result, Shape, error};
use tandem_elementwise::{Program, Step};
use tandem_ops::reduction::{Args, Statistic};

use super::expression::{Expression, value};
use super::geometry::Pass;
use super::job::{Job, WARP};
use super::pieces;
use super::replay::WIDEST_PACK;
use super::shares::{Tiling, absent};
use super::tensor::{Tensor, widened};
use crate::launch::MOST_WORDS;

/// The most operands of an expression that a kernel's parameters hold, which is 57 up to rank 5.
fn most_operands(shape: &[usize]) -> usize {
    // The words of `Arguments` that do not grow, and the two operands that are not the expression's.
    const OTHER_WORDS: usize = 18;
    let axes = (shape.iter().filter(|&&size| size > 1).count() + 1).max(6);
    (MOST_WORDS - OTHER_WORDS - 3 * axes) / (axes + 2) - 2
}

/// A reduction that needs no sort.
pub struct Folds(Args);

impl Folds {
    pub fn of(args: &Args) -> Option<Self> {
        use Statistic::{Median, Quantile, Quantiles};
        (!matches!(args.statistic, Median | Quantile | Quantiles)).then(|| Self(args.clone()))
    }

    pub fn sum(axes: &[usize]) -> Self {
        let (axes, fractions) = (Shape::from_slice(axes), SmallVec::new());
        Self(Args { statistic: Statistic::Sum, skip_nans: false, axes, correction: 0.0, fractions })
    }

    /// `out` is dense.
    pub fn run(&self, job: &Job<'_>, input: &Tensor, out: &Tensor) -> Result<()> {
        let Some(grouped) = self.in_whole_packs(input) else {
            return self.run_once(job, input, out);
        };
        // The rows of a group lie along a new axis before the last, and are totalled second.
        let within = input.layout.rank() - 1;
        let mut shape = grouped.layout.shape.clone();
        self.0.axes.iter().for_each(|&axis| shape[axis] = 1);
        let totals = job.temporary(DType::F64, &shape)?;
        self.run_once(job, &grouped, &totals)?;
        let axes = self.0.axes.iter().copied().chain([within]).collect();
        Self(Args { axes, skip_nans: false, ..self.0.clone() }).run_once(job, &totals, out)
    }

    /// Groups the rows of long, narrow columns, such as the parts of complex numbers, so that their
    /// sums can load whole packs.
    fn in_whole_packs(&self, input: &Tensor) -> Option<Tensor> {
        const LEAST_ROWS: usize = 1 << 10;
        const LEAST_ELEMENTS: usize = 1 << 18;
        let Args { statistic, skip_nans, ref axes, .. } = self.0;
        let splits = statistic == Statistic::Sum || (statistic == Statistic::Mean && !skip_nans);
        if !splits || !input.dtype.is_float() || input.length() < LEAST_ELEMENTS {
            return None;
        }
        let mut layout = input.layout.clone();
        let (width, step) = layout.axes().next_back()?;
        let (rows, pack) = (layout.rank().checked_sub(2)?, WIDEST_PACK / input.dtype.size());
        let group = pack >> width.trailing_zeros().min(pack.ilog2());
        let suits = (2..WARP).contains(&width)
            && group > 1
            && (step, layout.strides[rows]) == (1, width as isize)
            && (axes.contains(&rows) && !axes.contains(&(rows + 1)))
            && layout.shape[rows] >= LEAST_ROWS
            && layout.shape[rows].is_multiple_of(group);
        suits.then(|| {
            layout.shape[rows] /= group;
            layout.strides[rows] *= group as isize;
            layout.shape.insert(rows + 1, group);
            layout.strides.insert(rows + 1, width as isize);
            input.with(layout)
        })
    }

    fn run_once(&self, job: &Job<'_>, input: &Tensor, out: &Tensor) -> Result<()> {
        let whole = Expression::written([(input.clone(), input.dtype)], input.dtype, "return x0;");
        self.launch(job, None, &whole, &input.layout.shape, out)
    }

    /// Reduces the values of `program`, whose inputs broadcast to `shape`.
    pub fn run_fused(
        &self,
        job: &Job<'_>,
        program: &Program,
        inputs: &[Tensor],
        shape: &[usize],
        out: &Tensor,
    ) -> Result<()> {
        if shape.contains(&0) {
            return self.run(job, &job.temporary(program.dtype(), shape)?, out);
        }
        let expression = pieces::shortened(job, program, inputs, most_operands(shape))?;
        self.launch(job, Some(&expression.source), &expression, shape, out)
    }

    /// Without a `source` the expression is its one operand, and dtypes can share a kernel.
    fn launch(
        &self,
        job: &Job<'_>,
        source: Option<&str>,
        expression: &Expression,
        shape: &[usize],
        out: &Tensor,
    ) -> Result<()> {
        use Statistic::*;
        let Args { statistic, skip_nans, ref axes, correction, .. } = self.0;
        // Over the axes that are reduced, or over the others.
        let dense = |reduced: bool| {
            let size = |(axis, &size)| if axes.contains(&axis) == reduced { size } else { 1 };
            Layout::dense(&shape.iter().enumerate().map(size).collect::<Shape>(), Order::C)
        };
        let out = out.with(Layout { offset: out.layout.offset, ..dense(false) });
        let names: Vec<_> = (0..expression.operands.len()).map(|i| format!("X{i}")).collect();
        let inputs = names
            .iter()
            .map(String::as_str)
            .zip(expression.operands.iter().map(|(input, _)| input));
        let locates = matches!(statistic, ArgMin | ArgMax);
        let places = absent(0.0).with(if locates { dense(true) } else { Layout::default() });
        let operands: SmallVec<[_; 4]> =
            inputs.chain([("Out", &out), ("Places", &places)]).collect();
        let lean = !matches!(statistic, Variance | Deviation | Product | LogSumExp);
        let tiling = Tiling::new(job, Pass::Reduce { lean }, shape, axes, &operands)?;

        let skips = skip_nans && expression.dtype.is_float();
        let counts = matches!(statistic, Any | All | CountNonzero);
        let (fold, each) = fold(statistic, expression.dtype, tiling.is_large());
        let mut list = String::new();
        for (name, &(_, dtype)) in names.iter().zip(&expression.operands) {
            let taken = match source {
                Some(_) => value(dtype),
                None if counts => "bool",
                None => each,
            };
            // Writing to a string cannot fail.
            let _ = write!(list, " F({name}, {taken})");
        }
        let source = source.unwrap_or("template <class V> V evaluate(bool&, V x) { return x; }");
        let variant = matches!(statistic, Mean | Deviation | Norm2 | All);
        let known = if tiling.is_large() { i8::from(variant) } else { -1 };
        let launch = |status| {
            tiling.total(
                template!("reduce", "math", "complex", "shares", "totals"),
                format_args!(
                    "typedef {each} T; constexpr bool SKIPS = {skips}, NONZERO = {counts};\n\
                     constexpr int VARIANT = {known};\n\
                     #define FOLD {fold}\n#define INPUTS(F){list}\n#define EVALUATE {source}"
                ),
                |arguments| arguments.words([status, variant.into()]).float(correction),
            )
        };
        if !(expression.can_fail || skips && locates) {
            return launch(0);
        }
        match job.watch(launch)? {
            None => Ok(()),
            Some(0) => Err(Error::only_nan()),
            Some(_) => Err(error!(Argument, "{}", Step::NEGATIVE_POWER)),
        }
    }
}

/// The template's fold, and the type that it works in. With `narrow`, that has 32 bits if it can.
fn fold(statistic: Statistic, dtype: DType, narrow: bool) -> (&'static str, &'static str) {
    use Statistic::*;
    let float = if dtype.is_float() { widened(dtype) } else { "f64" };
    // A small sum costs no more in float64, and then rounds once, as the CPU's does.
    let added = if narrow { float } else { "f64" };
    let compared = match dtype {
        _ if dtype.is_float() => float,
        DType::U64 => "u64",
        _ if narrow && (dtype.size() < 4 || dtype == DType::I32) => "i32",
        _ => "i64",
    };
    match statistic {
        Sum if !dtype.is_float() => {
            ("Wrapped<false>", if narrow && dtype.size() < 4 { "i32" } else { "u64" })
        }
        Product if !dtype.is_float() => ("Wrapped<true>", "u64"),
        Any | All | CountNonzero => ("Wrapped<false>", "i32"),
        Sum | Mean => ("Summed<T, false>", added),
        Norm1 => ("Summed<T, true>", added),
        Product => ("Product<T>", float),
        Variance | Deviation => ("Squares<T, true>", float),
        Norm2 => ("Squares<T, false>", float),
        LogSumExp if dtype.is_float() && dtype.size() == 2 => ("LogSumExp<T, true>", float),
        LogSumExp => ("LogSumExp<T, false>", float),
        NormMax => ("Extreme<false, true>", float),
        Min => ("Extreme<true>", compared),
        Max => ("Extreme<false>", compared),
        ArgMin => ("Position<true>", compared),
        ArgMax => ("Position<false>", compared),
        Median | Quantile | Quantiles => unreachable!("these need a sort"),
    }
}
