use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_ops::reduction::{Args, Statistic::*};
use tandem_reduce::{Nans, Source};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    input: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let fractions = match args.statistic {
        Median => None,
        Quantile | Quantiles => Some(&args.fractions[..]),
        _ => return fold(context, args, input, out),
    };
    let wanted = tandem_sort::Quantiles { fractions, skip_nans: args.skip_nans };
    tandem_sort::quantiles(context, input, &args.axes, wanted, out)
}

/// Runs a reduction other than a median or a quantile, which need their elements in memory.
pub(crate) fn fold(
    context: Context<'_>,
    args: &Args,
    source: &dyn Source,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let &Args { statistic, skip_nans, ref axes, correction, .. } = args;
    let nans = if skip_nans { Nans::Skip } else { Nans::Propagate };
    let reduction = tandem_reduce::Reduction { context, source, axes, nans };
    match statistic {
        Sum => reduction.sum(out),
        Product => reduction.product(out),
        Mean => reduction.mean(out),
        Variance | Deviation => reduction.variance(correction, statistic == Deviation, out),
        Min | Max => reduction.extreme(statistic == Max, out),
        ArgMin | ArgMax => reduction.arg_extreme(statistic == ArgMax, out),
        Norm1 => reduction.norm1(out),
        Norm2 => reduction.norm2(out),
        NormMax => reduction.norm_max(out),
        LogSumExp => reduction.log_sum_exp(out),
        Any => reduction.any(out),
        All => reduction.all(out),
        CountNonzero => reduction.count_nonzero(out),
        Median | Quantile | Quantiles => {
            Err(tandem_base::error!(Argument, "a median or a quantile needs a tensor"))
        }
    }
}
