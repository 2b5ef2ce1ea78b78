use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_ops::series::{Args, Decay, Statistic::*, Window};
use tandem_series::{Pick, Statistic, Weighted};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    out: &ViewMut<'_>,
) -> Result<()> {
    let input = &inputs[0];
    match *args {
        _ if out.length() == 0 => Ok(()),
        Args::Rolling(window) => rolling(context, input, window, out),
        Args::Ewm(Decay {
            axis,
            statistic,
            min_count,
            adjusts,
            ignores_missing,
            is_biased,
            alpha,
        }) => {
            let decay = tandem_series::Decay { axis, alpha, adjusts, ignores_missing, min_count };
            let statistic = match statistic {
                Mean => Weighted::Mean,
                _ => Weighted::Variance { is_biased, is_root: statistic == Std },
            };
            tandem_series::ewm(context, input, decay, statistic, out)
        }
        Args::LinearScan { axis } => {
            tandem_series::linear_scan(context, [input, &inputs[1]], axis, out)
        }
    }
}

fn rolling(
    context: Context<'_>,
    input: &View<'_>,
    window: Window,
    out: &ViewMut<'_>,
) -> Result<()> {
    let Window { axis, statistic, min_count, behind, ahead, parameter } = window;
    let window = tandem_series::Window { axis, behind, ahead, min_count };
    let fold = |statistic| tandem_series::rolling(context, input, window, statistic, out);
    let select =
        |pick| tandem_series::rolling_quantile(context, input, window, (parameter, pick), out);
    match statistic {
        Count => fold(Statistic::Count),
        Sum => fold(Statistic::Sum),
        PlainSum => fold(Statistic::PlainSum),
        Mean => fold(Statistic::Mean),
        Variance | Std => {
            fold(Statistic::Variance { correction: parameter, is_root: statistic == Std })
        }
        Min => fold(Statistic::Min),
        Max => fold(Statistic::Max),
        Quantile => select(Pick::Between),
        Lower => select(Pick::Lower),
        Upper => select(Pick::Upper),
    }
}
