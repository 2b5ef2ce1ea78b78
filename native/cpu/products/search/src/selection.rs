//! Shares a search among threads, and merges the best rows that each found.

use std::ops::Range;
use std::sync::Mutex;

use tandem_base::Result;
use tandem_base::view::{Context, ViewMut};
use tandem_gemm::{TASK_WORK, blocks, run_with_scratch};

use crate::best::{self, Entry};
use crate::{Float, Metric};

/// The candidates of all slices of the corpus together, beyond which it is sliced less.
const CANDIDATE_BYTES: usize = 8 << 20;

pub struct Sizes {
    pub queries: usize,
    pub rows: usize,
    pub depth: usize,
    /// The most queries in a task.
    pub group: usize,
    /// A task's rows start at a multiple of it.
    pub block: usize,
    pub scratch_length: usize,
}

/// One group of queries against one slice of the corpus.
pub struct Task<'a, T> {
    pub queries: Range<usize>,
    pub rows: Range<usize>,
    pub k: usize,
    /// One for each query, which starts vacant. A distance goes in negated.
    pub heaps: &'a mut [Entry],
    pub scratch: &'a mut [T],
}

/// Fills dense `values` and `indices`, which are not empty, with what `scan` offers to the heaps.
pub fn select<T: Float>(
    context: Context<'_>,
    Sizes { queries, rows, depth, group, block, scratch_length }: Sizes,
    metric: Metric,
    (values, indices): (&mut ViewMut<'_>, &mut [i64]),
    scan: &(dyn Fn(Task<'_, T>) + Sync),
) -> Result<()> {
    let k = indices.len() / queries;
    let groups = queries.div_ceil(group);
    // The best candidates are the same however the corpus is sliced, so this may follow the threads.
    let threads = tandem_copy::pool::threads();
    let slices = (if threads == 1 { 1 } else { 4 * threads / groups })
        .min(tandem_gemm::work([group, depth, rows]) / TASK_WORK)
        .min(CANDIDATE_BYTES / size_of::<Entry>() / indices.len())
        .min(rows / k / 8)
        .max(1);
    let slice = rows.div_ceil(slices).next_multiple_of(block);
    let slices = rows.div_ceil(slice);

    // For each slice, the heaps of all queries. Threads that run together then read the same slice.
    let share = group * k;
    let mut candidates = context.scratch::<Entry>(groups * slices * share)?;
    let unclaimed = Mutex::new(candidates.chunks_mut(share).enumerate());
    run_with_scratch(context, groups * slices, scratch_length, &|scratch, _| {
        let (task, heaps) = claim(&unclaimed);
        let (query, row) = (task % groups * group, task / groups * slice);
        let (queries, rows) = (query..queries.min(query + group), row..rows.min(row + slice));
        heaps.fill(best::VACANT);
        scan(Task { queries, rows, k, heaps, scratch });
    })?;

    let values: &mut [T] = values.as_mut_slice().expect("a dense output");
    // Offering a candidate takes as long as a few hundred multiply-adds.
    let each = (TASK_WORK / 512 / (slices * k)).max(1);
    let (firsts, others) = candidates.split_at_mut(groups * share);
    let (others, tasks) = (&*others, queries.div_ceil(each));
    let results = values.chunks_mut(each * k).zip(indices.chunks_mut(each * k));
    let unclaimed = Mutex::new(firsts.chunks_mut(each * k).zip(results).enumerate());
    tandem_copy::pool::run(tasks, |_| {
        let (task, (heaps, (values, indices))) = claim(&unclaimed);
        for span in blocks(values.len(), k) {
            let heap = &mut heaps[span.clone()];
            for other in others.chunks(groups * share) {
                other[task * each * k..][span.clone()]
                    .iter()
                    .for_each(|&entry| best::offer(heap, entry));
            }
            heap.sort_unstable();
            for (at, &entry) in span.zip(heap.iter().rev()) {
                let score = best::score(entry);
                values[at] = T::of(if metric == Metric::Euclidean { score.abs() } else { score });
                indices[at] = best::index(entry);
            }
        }
    });
    Ok(())
}

/// Hands one task its own part of a buffer.
fn claim<I: Iterator>(parts: &Mutex<I>) -> I::Item {
    parts.lock().ok().and_then(|mut parts| parts.next()).expect("one part a task")
}

/// The first score at or after `from` that is not known to fall short. An equal one does, because
/// its index is higher.
#[inline(always)]
#[allow(clippy::neg_cmp_op_on_partial_ord, reason = "a NaN on either side must pass")]
pub fn next_hope<T: Float>(scores: &[T], from: usize, bar: T) -> Option<usize> {
    const RUN: usize = 16;
    let mut at = from;
    for run in scores[from..].as_chunks::<RUN>().0 {
        if run.iter().fold(false, |any, &score| any | !(score <= bar)) {
            break;
        }
        at += RUN;
    }
    scores[at..].iter().position(|&score| !(score <= bar)).map(|found| at + found)
}
