//! Shares whole planes among threads.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Element, Result};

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
/// it has to be. Each plane reads about `reads` elements.
pub(crate) fn for_planes<T: Element>(
    context: Context<'_>,
    output: &mut ViewMut<'_>,
    reads: usize,
    work: &(dyn Fn(Range<usize>, &mut [T]) + Sync),
) -> Result<()> {
    if output.dtype() != T::DTYPE {
        return context.with_temporary(T::DTYPE, &output.layout().shape.clone(), |wide| {
            for_planes(context, wide, reads, work)?;
            tandem_copy::copy(context, wide, output)
        });
    }
    let area = sides(output).iter().product::<usize>();
    let elements = output.as_mut_slice::<T>().expect("an output is dense");
    let (count, grain) = (elements.len() / area, TASK_LENGTH.div_ceil(area.max(reads)));
    // Tasks begin in any order, so each takes whichever planes are next.
    let shares = std::sync::Mutex::new(elements.chunks_mut(grain * area).enumerate());
    tandem_copy::pool::run(count.div_ceil(grain), |_| {
        let share = shares.lock().expect("taking a share does not panic").next();
        let (index, share) = share.expect("there is a share for each task");
        work(index * grain..index * grain + share.len() / area, share);
    });
    Ok(())
}
