//! Binary searches, many at once so that their cache misses overlap.

use std::hint::select_unpredictable;

use tandem_base::Result;
use tandem_view::{Context, View, ViewMut};

use crate::blocks::{BLOCK, Blocks, with_slice};
use crate::key::{Sortable, with_sortable};

/// Searches that advance together.
const TEAM: usize = 8;
/// Searches in a task: enough to pay for waking a worker.
const TASK: usize = 8192;

/// What to say of each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// How many elements come before it.
    Left,
    /// How many elements come before it or tie with it.
    Right,
    /// Whether an element equals it.
    Found,
}

/// Looks `values` up in an ascending vector. `out` has their shape.
pub fn search(
    context: Context<'_>,
    sorted: &View<'_>,
    values: &View<'_>,
    question: Search,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    with_sortable!(sorted.dtype().promote(values.dtype()), T => {
        with_slice::<T, _>(context, sorted, |sorted| {
            search_in(sorted, values, question, out);
            Ok(())
        })
    })
}

fn search_in<T: Sortable>(sorted: &[T], values: &View<'_>, question: Search, out: &ViewMut<'_>) {
    let views = [&**out, values];
    let blocks = Blocks::new(&views);
    let numbers = sorted.partition_point(|element| !element.is_nan());
    tandem_pool::run_ranges(blocks.walk.blocks(), TASK / blocks.walk.block_length(), |range| {
        let (mut buffer, mut answers) = ([T::default(); BLOCK], [0; BLOCK]);
        blocks.walk.visit(range, |block| {
            let length = blocks.read(block, 1, &mut buffer).len();
            count_before(sorted, &buffer, question == Search::Right, &mut answers[..length]);
            for (answer, value) in answers[..length].iter_mut().zip(&buffer) {
                *answer = match question {
                    Search::Found => (sorted.get(*answer as usize) == Some(value)).into(),
                    Search::Left if value.is_nan() => numbers as i64,
                    Search::Right if value.is_nan() => sorted.len() as i64,
                    _ => *answer,
                };
            }
            blocks.write(block, &answers[..length], out);
        });
    });
}

/// Counts the elements below each value or, if `ties`, not above it.
pub(crate) fn count_before<T: Sortable>(
    sorted: &[T],
    values: &[T; BLOCK],
    ties: bool,
    counts: &mut [i64],
) {
    for (values, counts) in values.as_chunks().0.iter().zip(counts.chunks_mut(TEAM)) {
        let found = match ties {
            true => descend(sorted, values, |element, value| element <= value),
            false => descend(sorted, values, |element, value| element < value),
        };
        counts.iter_mut().zip(found).for_each(|(count, found)| *count = found as i64);
    }
}

#[inline(always)]
fn descend<T: Copy>(
    sorted: &[T],
    values: &[T; TEAM],
    before: impl Fn(T, T) -> bool,
) -> [usize; TEAM] {
    let (mut starts, mut span) = ([0; TEAM], sorted.len());
    while span > 0 {
        let step = span.div_ceil(2);
        for (start, &value) in starts.iter_mut().zip(values) {
            // SAFETY: `start + span` never exceeds the length, whatever the comparisons say.
            let element = unsafe { *sorted.get_unchecked(*start + step - 1) };
            *start = select_unpredictable(before(element, value), *start + step, *start);
        }
        span -= step;
    }
    starts
}
