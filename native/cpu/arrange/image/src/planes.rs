//! Shares whole planes among threads.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Element, Result};
use tandem_copy::pool::run_chunks;

use crate::rows::{TASK_LENGTH, sides};

/// Runs `work` on the elements of `view` as adjacent `T`s in C order, copied if they have to be.
pub(crate) fn with_dense<T: Element>(
    context: Context<'_>,
    view: &View<'_>,
    work: &mut dyn FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    match (view.dtype() == T::DTYPE).then(|| view.as_slice()).flatten() {
        Some(elements) => work(elements),
        None => context.with_temporary(T::DTYPE, view.shape(), |dense| {
            tandem_copy::copy(context, view, dense)?;
            with_dense(context, dense, work)
        }),
    }
}

/// Calls `work(planes, elements)` to fill some planes of a dense output, which is cast from `T` if
/// it has to be. Each plane reads about `reads` elements, and they come in multiples of `group`.
pub(crate) fn for_planes<T: Element>(
    context: Context<'_>,
    output: &mut ViewMut<'_>,
    [reads, group]: [usize; 2],
    work: &(dyn Fn(Range<usize>, &mut [T]) + Sync),
) -> Result<()> {
    if output.dtype() != T::DTYPE {
        return context.with_temporary(T::DTYPE, &output.layout().shape.clone(), |wide| {
            for_planes(context, wide, [reads, group], work)?;
            tandem_copy::copy(context, wide, output)
        });
    }
    let area = sides(output).iter().product::<usize>();
    let elements = output.as_mut_slice::<T>().expect("an output is dense");
    let grain = TASK_LENGTH.div_ceil(area.max(reads)).next_multiple_of(group);
    run_chunks(elements, grain * area, |start, share| {
        work(start / area..(start + share.len()) / area, share)
    });
    Ok(())
}
