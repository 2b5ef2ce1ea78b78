use tandem_base::Result;
use tandem_ops::Request;
use tandem_ops::lines::axis;
use tandem_ops::sorting::Sorting::{self, *};
use tandem_sort::Search;
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Sorting,
    request: &Request<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let (input, (out, others)) =
        (&inputs[0], outputs.split_first_mut().expect("an output is planned"));
    let mut search = |question| tandem_sort::search(context, input, &inputs[1], question, out);
    match member {
        SearchSorted => search(if request.flag(0) { Search::Right } else { Search::Left }),
        ContainsSorted => search(Search::Found),
        Sort => tandem_sort::sort(context, input, axis(request)?, request.flag(1), out),
        ArgSort => tandem_sort::arg_sort(context, input, axis(request)?, request.flag(1), out),
        TopK => tandem_sort::top_k(context, input, axis(request)?, out, &mut others[0]),
        CountRuns => tandem_sort::count_runs(context, input, out),
        Runs => tandem_sort::runs(context, input, inputs.get(1), outputs),
        Histogram => tandem_sort::histogram(context, input, &inputs[1], inputs.get(2), out),
        Bincount => tandem_sort::bincount(context, input, inputs.get(1), out),
    }
}
