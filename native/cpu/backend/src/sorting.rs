use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_ops::sorting::Args::{self, *};
use tandem_sort::Search;

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let (input, (out, others)) =
        (&inputs[0], outputs.split_first_mut().expect("an output is planned"));
    let mut search = |question| tandem_sort::search(context, input, &inputs[1], question, out);
    match *args {
        SearchSorted { right } => search(if right { Search::Right } else { Search::Left }),
        ContainsSorted => search(Search::Found),
        Interpolate { ends } => {
            tandem_sort::interpolate(context, input, [&inputs[1], &inputs[2]], ends, out)
        }
        Sort { axis, descending } => tandem_sort::sort(context, input, axis, descending, out),
        ArgSort { axis, descending } => {
            tandem_sort::arg_sort(context, input, axis, descending, out)
        }
        TopK { axis, .. } => tandem_sort::top_k(context, input, axis, out, &mut others[0]),
        Partition { axis, rank, gives_indices: false } => {
            tandem_sort::partition(context, input, axis, rank, out)
        }
        Partition { axis, rank, .. } => tandem_sort::arg_partition(context, input, axis, rank, out),
        CountRuns => tandem_sort::count_runs(context, input, out),
        Runs => tandem_sort::runs(context, input, inputs.get(1), outputs),
        Histogram => tandem_sort::histogram(context, input, &inputs[1], inputs.get(2), out),
        Bincount => tandem_sort::bincount(context, input, inputs.get(1), out),
    }
}
