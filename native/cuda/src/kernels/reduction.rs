//! Reductions, as one or two passes of folds.

use tandem_base::{DType, Error, Layout, Order, Result, Tads};
use tandem_ops::reduction::{Args, Statistic};

use super::job::{Arguments, Job, Teams, lanes_for};
use super::tensor::{Tensor, stored, widened};

/// As in the template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fold {
    Sum,
    Magnitudes,
    Squares,
    Exponentials,
    Nonzero,
    Product,
    Greatest,
    Least,
    Largest,
}

/// As in the template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finish {
    Total,
    Mean,
    Variance,
    Deviation,
    Root,
    Logarithm,
    Shift,
    Position,
    All,
}

type Pass = (Fold, Finish);

/// The pass that finds the value that terms are taken from, if any, and the last pass.
fn passes(statistic: Statistic) -> Option<(Option<Pass>, Pass)> {
    use Statistic::*;
    let mean = (Fold::Sum, Finish::Mean);
    let only = match statistic {
        Variance => return Some((Some(mean), (Fold::Squares, Finish::Variance))),
        Deviation => return Some((Some(mean), (Fold::Squares, Finish::Deviation))),
        LogSumExp => {
            return Some((
                Some((Fold::Greatest, Finish::Shift)),
                (Fold::Exponentials, Finish::Logarithm),
            ));
        }
        Sum => (Fold::Sum, Finish::Total),
        Product => (Fold::Product, Finish::Total),
        Mean => mean,
        Min => (Fold::Least, Finish::Total),
        Max => (Fold::Greatest, Finish::Total),
        ArgMin => (Fold::Least, Finish::Position),
        ArgMax => (Fold::Greatest, Finish::Position),
        Norm1 => (Fold::Magnitudes, Finish::Total),
        Norm2 => (Fold::Squares, Finish::Root),
        NormMax => (Fold::Largest, Finish::Total),
        Any | CountNonzero => (Fold::Nonzero, Finish::Total),
        All => (Fold::Nonzero, Finish::All),
        Median | Quantile | Quantiles => return None,
    };
    Some((None, only))
}

/// A reduction that needs no sort.
pub struct Folds {
    first: Option<Pass>,
    last: Pass,
    args: Args,
}

struct Folding<'a> {
    job: &'a Job<'a>,
    input: Tensor,
    /// Of the input and of a dense result.
    kept: [Layout; 2],
    depth: [Layout; 1],
    skips: bool,
    correction: f64,
}

impl Folds {
    pub fn of(args: &Args) -> Option<Self> {
        passes(args.statistic).map(|(first, last)| Self { first, last, args: args.clone() })
    }

    pub fn run(&self, job: &Job<'_>, input: &Tensor, out: &Tensor) -> Result<()> {
        let &Self { first, last, args: Args { skip_nans, ref axes, correction, .. } } = self;
        if out.length() == 0 {
            return Ok(());
        }
        let Tads { each, starts } = Tads::keeping(&input.layout, axes);
        let results = Layout::dense(&starts.shape, Order::C);
        // Axes are reordered but never flipped, so that the first elements stay the first.
        let by_stride = |layout: &Layout| {
            let mut axes: tandem_base::Shape = (0..layout.rank()).collect();
            axes.sort_by_key(|&axis| std::cmp::Reverse(layout.strides[axis].unsigned_abs()));
            axes
        };
        let mut kept = [&starts, &results].map(|layout| layout.select(by_stride(&starts)));
        let mut depth =
            [if last.1 == Finish::Position { each } else { each.select(by_stride(&each)) }];
        tandem_copy::coalesce(&mut kept);
        tandem_copy::coalesce(&mut depth);
        let skips = skip_nans && input.dtype.is_float();
        let folding = Folding { job, input: input.clone(), kept, depth, skips, correction };
        if let Some(first) = first {
            let pivots = job.temporary(DType::F64, &[out.length()])?;
            folding.pass(first, &pivots, 0, 0)?;
            return folding.pass(last, out, pivots.address(), 0);
        }
        if !(skips && last.1 == Finish::Position) {
            return folding.pass(last, out, 0, 0);
        }
        let failure = job.watch(|status| folding.pass(last, out, 0, status))?;
        failure.map_or(Ok(()), |_| Err(Error::only_nan()))
    }
}

impl Folding<'_> {
    fn pass(&self, (fold, finish): Pass, out: &Tensor, pivots: usize, status: usize) -> Result<()> {
        let Self { job, input, kept, depth, skips, correction } = self;
        let total = match fold {
            Fold::Greatest | Fold::Least => widened(input.dtype),
            Fold::Largest => widened(out.dtype),
            _ if out.dtype.is_float() => "f64",
            _ => "u64",
        };
        let (results, length) = (out.length(), depth[0].length());
        let lanes = lanes_for(&kept[0], length, depth[0].strides.last().copied().unwrap_or(0));
        let teams = job.teams(results, length, lanes);
        let states = if teams.splits > 1 { results * teams.splits } else { 0 };
        let partials = job.temporary(DType::I64, &[states, 2])?;
        let launch = |Teams { lanes, splits, chunk }, merges| {
            job.launch(
                template!("fold"),
                format_args!(
                    "#define FOLD {fold:?}\ntypedef {} S; typedef {total} A;",
                    stored(input.dtype)
                ),
                results * splits * lanes,
                (Arguments::new(&[kept, depth]).operands([input, out]))
                    .words([pivots, partials.address(), status, lanes, splits, chunk, merges])
                    .words([usize::from(*skips), finish as usize])
                    .float(*correction),
            )
        };
        launch(teams, 0)?;
        if teams.splits == 1 {
            return Ok(());
        }
        let lanes = lanes_for(&Layout::vector(0, results), teams.splits, results as isize);
        launch(Teams { lanes, splits: 1, chunk: 0 }, teams.splits)
    }
}
