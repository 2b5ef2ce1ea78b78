use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_indexing::{
    Combine, Subscript, fill_masked, gather, nonzero, one_hot, repeat, scatter, take_masked,
};
use tandem_ops::indexing::{Args, Picking, Selection};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let (first, others) = (&inputs[0], &inputs[1..]);
    match args {
        Args::Gather(selection) => gather(context, first, subscript(selection, others), output),
        Args::Scatter { selection, adds } => {
            let combine = if *adds { Combine::Add } else { Combine::Replace };
            scatter(context, first, subscript(selection, others), combine, output)
        }
        Args::Repeat { axis } => repeat(context, first, &others[0], *axis, output),
        Args::OneHot => one_hot(context, first, output),
        Args::Nonzero => nonzero(context, first, output),
        Args::TakeMasked => take_masked(first, &others[0], output),
        Args::FillMasked => {
            fill_masked(first, &others[0], output);
            Ok(())
        }
    }
}

fn subscript<'a>(selection: &'a Selection, indices: &'a [View<'a>]) -> Subscript<'a> {
    let &Selection { picking, axis, ref shape } = selection;
    let (along_axis, from_end) = (picking == Picking::AlongAxis, picking != Picking::Ids);
    Subscript { axis, indices, shape, along_axis, from_end }
}
