//! The score of every pair of rows.

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Result, Width};
use tandem_gemm::{Matrix, TASK_WORK, Target, blocks, run_with_scratch};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::scores::{Scorer, cosine};
use crate::vectors::{distance, is_trusted};
use crate::{Float, Metric};

/// A squared distance below this share of |a|² + |b|² has lost too many bits to cancellation.
const CLOSE: f64 = 1.0 / 16.0;

/// Fills a dense float32 or float64 `out` with one row for each row of `a`.
pub fn pairwise(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    metric: Metric,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (a, b) = (Matrix::of(a), Matrix::of(b));
    let target = Target::of(out, a.rows(), b.rows());
    match out.dtype().width() {
        _ if out.length() == 0 => Ok(()),
        Width::One | Width::Two | Width::Four => {
            run(context, &Scorer::<f32>::new(context.helpers, b, a, metric), target)
        }
        Width::Eight | Width::Sixteen => {
            run(context, &Scorer::<f64>::new(context.helpers, b, a, metric), target)
        }
    }
}

fn run<T: Float>(context: Context<'_>, scorer: &Scorer<'_, T>, out: Target<'_>) -> Result<()> {
    let work = tandem_gemm::work([scorer.group, scorer.corpus.columns(), scorer.block]);
    let slice = scorer.block * (TASK_WORK / work).max(4);
    let (groups, slices) = (out.rows().div_ceil(scorer.group), out.columns().div_ceil(slice));
    run_with_scratch(context, groups * slices, scorer.scratch_length(), &|scratch, task| {
        let (query, row) = (task / slices * scorer.group, task % slices * slice);
        let queries = query..out.rows().min(query + scorer.group);
        let rows = row..out.columns().min(row + slice);
        tandem_simd::dispatch(Fill { scorer, queries, rows, out, scratch });
    })
}

struct Fill<'a, T: 'static> {
    scorer: &'a Scorer<'a, T>,
    queries: Range<usize>,
    rows: Range<usize>,
    out: Target<'a>,
    scratch: &'a mut [T],
}

impl<T: Float> WithSimd for Fill<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { scorer, queries, rows, out, scratch } = self;
        let mut group = scorer.prepare(simd, queries.clone(), scratch);
        let own = group.queries;
        for block in blocks(rows.len(), scorer.block) {
            let block = rows.start + block.start..rows.start + block.end;
            let (side, scores) = group.dots(simd, block.clone());
            for (query, scores) in scores.chunks_mut(block.len()).enumerate() {
                let (pairs, own_norm) = (scores.iter_mut().zip(side.norms), own.norms[query]);
                match scorer.metric {
                    Metric::Dot => {}
                    Metric::Cosine => {
                        for (score, &norm) in pairs {
                            *score = cosine(*score, norm, own_norm);
                        }
                    }
                    Metric::Euclidean => {
                        let mut any_close = false;
                        for (score, &norm) in pairs {
                            let squared = norm + own_norm - (*score + *score);
                            let holds =
                                is_trusted(squared) & (squared > T::of(CLOSE) * (norm + own_norm));
                            any_close |= !holds;
                            *score = if holds { squared.sqrt() } else { T::NAN };
                        }
                        for at in 0..if any_close { scores.len() } else { 0 } {
                            if scores[at].is_nan() {
                                scores[at] =
                                    distance(simd, side.vectors.row(at), own.vectors.row(query));
                            }
                        }
                    }
                }
            }
            let scores = Matrix::dense(scores, queries.len(), block.len());
            out.block(queries.clone(), block).assign(scores);
        }
    }
}
