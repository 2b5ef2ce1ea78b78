//! Keeps the best `k` rows of the corpus for each query.

use std::ops::Range;
use std::sync::Mutex;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Result, Width};
use tandem_gemm::{Matrix, TASK_WORK, blocks, run_with_scratch};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::best::{self, Entry};
use crate::scores::{Scorer, cosine};
use crate::vectors::distance;
use crate::{Float, Metric};

/// The candidates of all slices of the corpus together, beyond which it is sliced less.
const CANDIDATE_BYTES: usize = 8 << 20;

/// Fills dense `values` and `indices` of shape `[queries, k]`, best first. `k` is at most the rows
/// of the corpus, and the values are float32 or float64.
pub fn search(
    context: Context<'_>,
    corpus: &View<'_>,
    queries: &View<'_>,
    metric: Metric,
    values: &mut ViewMut<'_>,
    indices: &mut ViewMut<'_>,
) -> Result<()> {
    let (corpus, queries) = (Matrix::of(corpus), Matrix::of(queries));
    let indices = indices.as_mut_slice().expect("a dense output");
    match values.dtype().width() {
        _ if indices.is_empty() => Ok(()),
        Width::One | Width::Two | Width::Four => {
            run::<f32>(context, corpus, queries, metric, values, indices)
        }
        Width::Eight | Width::Sixteen => {
            run::<f64>(context, corpus, queries, metric, values, indices)
        }
    }
}

fn run<T: Float>(
    context: Context<'_>,
    corpus: Matrix<'_>,
    queries: Matrix<'_>,
    metric: Metric,
    values: &mut ViewMut<'_>,
    indices: &mut [i64],
) -> Result<()> {
    let scorer = Scorer::<T>::new(context.helpers, corpus, queries, metric);
    let (rows, k) = (corpus.rows(), indices.len() / queries.rows());
    let groups = queries.rows().div_ceil(scorer.group);
    // The best candidates are the same however the corpus is sliced, so this may follow the threads.
    let threads = tandem_copy::pool::threads();
    let slices = (if threads == 1 { 1 } else { 4 * threads / groups })
        .min(tandem_gemm::work([scorer.group, corpus.columns(), rows]) / TASK_WORK)
        .min(CANDIDATE_BYTES / size_of::<Entry>() / indices.len())
        .min(rows / k / 8)
        .max(1);
    let slice = rows.div_ceil(slices).next_multiple_of(scorer.block);
    let slices = rows.div_ceil(slice);

    // For each slice, the heaps of all queries. Threads that run together then read the same slice.
    let share = scorer.group * k;
    let mut candidates = context.scratch::<Entry>(groups * slices * share)?;
    let unclaimed = Mutex::new(candidates.chunks_mut(share).enumerate());
    run_with_scratch(context, groups * slices, scorer.scratch_length(), &|scratch, _| {
        let (task, heaps) = claim(&unclaimed);
        let (query, row) = (task % groups * scorer.group, task / groups * slice);
        let queries = query..queries.rows().min(query + scorer.group);
        let rows = row..rows.min(row + slice);
        tandem_simd::dispatch(Scan { scorer: &scorer, queries, rows, k, heaps, scratch });
    })?;

    let values: &mut [T] = values.as_mut_slice().expect("a dense output");
    // Offering a candidate takes as long as a few hundred multiply-adds.
    let each = (TASK_WORK / 512 / (slices * k)).max(1);
    let (firsts, others) = candidates.split_at_mut(groups * share);
    let (others, tasks) = (&*others, queries.rows().div_ceil(each));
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

/// One group of queries against one slice of the corpus.
struct Scan<'a, T: 'static> {
    scorer: &'a Scorer<'a, T>,
    queries: Range<usize>,
    rows: Range<usize>,
    k: usize,
    heaps: &'a mut [Entry],
    scratch: &'a mut [T],
}

impl<T: Float> WithSimd for Scan<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { scorer, queries, rows, k, heaps, scratch } = self;
        heaps.fill(best::VACANT);
        let mut group = scorer.prepare(simd, queries, scratch);
        let queries = group.queries;
        // Covers the rounding in |a|² + |b|² - 2 a·b, relative to |a|² + |b|².
        let shrink = T::ONE - T::of(2.0 * scorer.corpus.columns() as f64 + 16.0) * T::EPSILON;
        for block in blocks(rows.len(), scorer.block) {
            let first = rows.start + block.start;
            let (side, dots) = group.dots(simd, first..first + block.len());
            for (query, (dots, heap)) in
                dots.chunks_mut(block.len()).zip(heaps.chunks_mut(k)).enumerate()
            {
                let own = queries.norms[query];
                match scorer.metric {
                    Metric::Dot => {}
                    Metric::Cosine => {
                        for (dot, &norm) in dots.iter_mut().zip(side.norms) {
                            *dot = cosine(*dot, norm, own);
                        }
                    }
                    // This is only an upper bound of minus the squared distance.
                    Metric::Euclidean => {
                        for (dot, &norm) in dots.iter_mut().zip(side.norms) {
                            let bound =
                                *dot + *dot - shrink * (norm + own) + T::MIN_POSITIVE / T::EPSILON;
                            *dot = if norm + own < T::INFINITY { bound } else { T::INFINITY };
                        }
                    }
                }
                let mut from = 0;
                while let Some(at) = next_hope(dots, from, bar(scorer.metric, heap)) {
                    let score = match scorer.metric {
                        Metric::Euclidean => {
                            -distance(simd, side.vectors.row::<T>(at), queries.vectors.row(query))
                        }
                        _ => dots[at],
                    };
                    best::offer(heap, best::entry(score.to_f64(), first + at));
                    from = at + 1;
                }
            }
        }
    }
}

/// What a candidate has to exceed. It is NaN while any number will do.
#[inline(always)]
fn bar<T: Float>(metric: Metric, heap: &[Entry]) -> T {
    let worst = T::of(best::score(heap[0]));
    if metric == Metric::Euclidean { -(worst * worst) } else { worst }
}

/// The first score at or after `from` that is not known to fall short. An equal one does, because
/// its index is higher.
#[inline(always)]
#[allow(clippy::neg_cmp_op_on_partial_ord, reason = "a NaN on either side must pass")]
fn next_hope<T: Float>(scores: &[T], from: usize, bar: T) -> Option<usize> {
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
