use tandem_base::{Result, shape};
use tandem_indexing::{Combine, Subscript, gather, nonzero, one_hot, repeat, scatter};
use tandem_ops::Request;
use tandem_ops::indexing::{Indexing, Picking};
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Indexing,
    request: &Request<'_>,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let (first, others) = (&inputs[0], &inputs[1..]);
    match member {
        Indexing::Gather(picking) => {
            let (axis, shape) = picking.select(request, first.shape())?;
            gather(context, first, subscript(picking, axis, others, &shape), output)
        }
        Indexing::Scatter { picking, adds } => {
            let (axis, shape) = picking.select(request, output.shape())?;
            let combine = if adds { Combine::Add } else { Combine::Replace };
            scatter(context, first, subscript(picking, axis, others, &shape), combine, output)
        }
        Indexing::Repeat => {
            let axis = shape::axis(request.ints[0], first.shape().len())?;
            repeat(context, first, &others[0], axis, output)
        }
        Indexing::OneHot => one_hot(context, first, output),
        Indexing::Nonzero => nonzero(context, first, output),
    }
}

fn subscript<'a>(
    picking: Picking,
    axis: usize,
    indices: &'a [View<'a>],
    shape: &'a [usize],
) -> Subscript<'a> {
    let (along_axis, from_end) = (picking == Picking::AlongAxis, picking != Picking::Ids);
    Subscript { axis, indices, shape, along_axis, from_end }
}
