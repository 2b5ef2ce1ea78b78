//! The runs of tying values in a vector. In a sorted one, they are its distinct values.

use tandem_base::view::{Context, StackBuffer, View, ViewMut};
use tandem_base::{Result, ensure, error};

use crate::blocks::{BLOCK, with_slice};
use crate::key::{Sortable, with_sortable};

pub fn count_runs(context: Context<'_>, input: &View<'_>, out: &mut ViewMut<'_>) -> Result<()> {
    dense(out)[0] = with_sortable!(input.dtype(), T => with_slice::<T, _>(context, input, |values| {
        let changes = values.iter().zip(values.iter().skip(1)).filter(|&(&a, &b)| differ(a, b));
        Ok(usize::from(!values.is_empty()) + changes.count())
    }))? as i64;
    Ok(())
}

/// Gives each run's first value and its length. The outputs must have the length that
/// [`count_runs`] gives.
///
/// With the `order` that sorted the input, it also gives each run's first index before the sort,
/// and the run that each of those indices went to.
pub fn runs(
    context: Context<'_>,
    input: &View<'_>,
    order: Option<&View<'_>>,
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let [firsts, counts, origins @ ..] = outputs else { unreachable!("two outputs are planned") };
    // They hold each run's start until the end.
    let starts = dense(counts);
    with_sortable!(input.dtype(), T => {
        with_slice::<T, _>(context, input, |values| find_starts(values, starts, firsts))
    })?;
    if let (Some(order), [indices, inverse]) = (order, origins) {
        with_slice(context, order, |order| trace(order, starts, dense(indices), dense(inverse)))?;
    }
    let mut end = input.length() as i64;
    for start in starts.iter_mut().rev() {
        (*start, end) = (end.wrapping_sub(*start), *start);
    }
    Ok(())
}

fn dense<'a>(out: &'a mut ViewMut<'_>) -> &'a mut [i64] {
    out.as_mut_slice().expect("the op writes dense outputs")
}

#[inline(always)]
fn differ<T: Sortable>(a: T, b: T) -> bool {
    (a != b) & !(a.is_nan() & b.is_nan())
}

fn find_starts<T: Sortable>(values: &[T], starts: &mut [i64], firsts: &ViewMut<'_>) -> Result<()> {
    let mut count = usize::from(!values.is_empty());
    starts.iter_mut().take(1).for_each(|start| *start = 0);
    for (i, pair) in values.windows(2).enumerate() {
        // Writing whether or not a run starts saves a branch that cannot be predicted.
        if let Some(start) = starts.get_mut(count) {
            *start = i as i64 + 1;
        }
        count += usize::from(differ(pair[0], pair[1]));
    }
    ensure!(count == starts.len(), Argument, "there are {count} runs, not {}", starts.len());
    let mut buffer = StackBuffer::<T, BLOCK>::new();
    let buffer = buffer.filled(starts.len(), T::default());
    for (i, starts) in starts.chunks(BLOCK).enumerate() {
        for (first, &start) in buffer.iter_mut().zip(starts) {
            *first = values.get(start as usize).copied().unwrap_or_default();
        }
        let offset = firsts.layout().offset + i * BLOCK;
        tandem_copy::store(&buffer[..starts.len()], firsts, offset as isize, 1);
    }
    Ok(())
}

fn trace(order: &[i64], starts: &[i64], indices: &mut [i64], inverse: &mut [i64]) -> Result<()> {
    for (index, &start) in indices.iter_mut().zip(starts) {
        *index = order.get(start as usize).copied().unwrap_or_default();
    }
    // An order that repeats an index leaves others unwritten.
    inverse.fill(0);
    let mut run = 0;
    for (place, &index) in (0..).zip(order) {
        run += usize::from(starts.get(run + 1) == Some(&place));
        let outside = || error!(Index, "index {index} is outside {} elements", order.len());
        *inverse.get_mut(index as usize).ok_or_else(outside)? = run as i64;
    }
    Ok(())
}
