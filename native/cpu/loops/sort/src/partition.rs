//! Partitions around the element of some rank. The lesser elements, those that tie with it and the
//! greater ones each keep their order, so the result does not depend on how it was selected.

use std::hint::select_unpredictable;

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::{Shared, pieces, run_chunks, run_ranges};
use tandem_lines::{Line, Lines};
use tandem_reduce::tasks::GRAIN;
use tandem_simd::dispatch;

use crate::key::{Sortable, sortable, with_sortable};
use crate::sort::encode;

/// `rank` is under the length of the axis.
pub fn partition(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    rank: usize,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (dtype, spare) = (sortable(input.dtype()), spare(input, axis));
    let lines = Lines { context, axis, input: (input, dtype), outputs: &[(out, dtype)], spare };
    lines.run(&|line| with_sortable!(dtype, T => of_line::<T, T>(line, rank, |_, value| value)))
}

/// The indices that [`partition`] takes its elements from.
pub fn arg_partition(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    rank: usize,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (dtype, spare) = (sortable(input.dtype()), spare(input, axis));
    let lines =
        Lines { context, axis, input: (input, dtype), outputs: &[(out, DType::I64)], spare };
    lines.run(&|line| with_sortable!(dtype, T => of_line::<T, i64>(line, rank, |at, _| at as i64)))
}

/// Two counts for each task of a line. Its keys lie in the output meanwhile.
fn spare(input: &View<'_>, axis: usize) -> usize {
    2 * pieces(input.shape()[axis], GRAIN)
}

fn of_line<T: Sortable, Out: bytemuck::Pod + Send>(
    Line { input, outputs: [out, ..], spare, .. }: Line<'_>,
    rank: usize,
    result: impl Fn(usize, T) -> Out + Sync,
) {
    let values = cast_slice::<_, T>(input);
    let keys = &mut cast_slice_mut::<_, T::Key>(out)[..values.len()];
    encode(values, T::Key::default(), keys);
    tandem_quicksort::select(keys, &[rank]);
    let pivot = keys[rank];

    let counts = cast_slice_mut::<_, [u64; 2]>(spare);
    run_chunks(counts, 1, |task, counts| {
        let own = &values[task * GRAIN..values.len().min((task + 1) * GRAIN)];
        counts[0] = dispatch(
            #[inline(always)]
            || {
                let (mut less, mut ties) = (0u32, 0u32);
                for value in own {
                    (less, ties) = (
                        less + u32::from(value.key() < pivot),
                        ties + u32::from(value.key() == pivot),
                    );
                }
                [less.into(), ties.into()]
            },
        );
    });
    let add = |sums: [u64; 2], own: &mut [u64; 2]| {
        let own = std::mem::replace(own, sums);
        [sums[0] + own[0], sums[1] + own[1]]
    };
    let totals = counts.iter_mut().fold([0; 2], add).map(|total| total as usize);

    let (out, last) = (Shared::new(cast_slice_mut::<_, Out>(out)), values.len() - 1);
    run_ranges(values.len(), GRAIN, |range| {
        let [less, ties] = counts[range.start / GRAIN].map(|count| count as usize);
        let (mut low, mut middle) = (less, totals[0] + ties);
        let mut high = totals[0] + totals[1] + range.start.saturating_sub(less + ties);
        for (at, &value) in range.clone().zip(&values[range]) {
            let (is_less, is_tie) = (value.key() < pivot, value.key() == pivot);
            let to = select_unpredictable(is_less, low, select_unpredictable(is_tie, middle, high));
            // SAFETY: the counts give each task places of its own. If another thread changes the input,
            // two may write one place of the line, which leaves some value there.
            unsafe { out.part(to.min(last), 1)[0] = result(at, value) };
            (low, middle) = (low + usize::from(is_less), middle + usize::from(is_tie));
            high += usize::from(!(is_less | is_tie));
        }
    });
}
