use tandem_base::Result;
use tandem_ops::Request;
use tandem_ops::reduction::{Reduction, Statistic::*};
use tandem_reduce::{Nans, Source};
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Reduction,
    request: &Request<'_>,
    input: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let fractions = match member.statistic {
        Median => None,
        Quantile | Quantiles => Some(request.floats),
        _ => return fold(context, member, request, input, out),
    };
    let axes = Reduction::axes(request, input.layout().rank())?;
    let wanted = tandem_sort::Quantiles { fractions, skip_nans: member.skip_nans };
    tandem_sort::quantiles(context, input, &axes, wanted, out)
}

/// Runs a reduction other than a median or a quantile, which need their elements in memory.
pub(crate) fn fold(
    context: Context<'_>,
    member: Reduction,
    request: &Request<'_>,
    source: &dyn Source,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let axes = &Reduction::axes(request, source.layout().rank())?;
    let nans = if member.skip_nans { Nans::Skip } else { Nans::Propagate };
    let reduction = tandem_reduce::Reduction { context, source, axes, nans };
    let (statistic, correction) =
        (member.statistic, request.floats.first().copied().unwrap_or(0.0));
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
