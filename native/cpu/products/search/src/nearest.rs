//! Keeps the best `k` rows of the corpus for each query.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Result, Width};
use tandem_gemm::Matrix;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::best::{self, Entry};
use crate::mask::Mask;
use crate::scores::{Scorer, cosine};
use crate::selection::{Sizes, Task, next_hope, select};
use crate::vectors::distance;
use crate::{Float, Metric};

pub struct Search<'a> {
    pub queries: &'a View<'a>,
    pub metric: Metric,
    /// A flag for each row, or a row of them for each query.
    pub allowed: Option<&'a View<'a>>,
}

impl Search<'_> {
    /// Fills dense `values` and `indices` of shape `[queries, k]`, best first. `k` is at most the rows
    /// of the corpus, and the values are float32 or float64. A place that no row takes gets NaN and -1.
    pub fn run(
        &self,
        context: Context<'_>,
        corpus: &View<'_>,
        values: &mut ViewMut<'_>,
        indices: &mut ViewMut<'_>,
    ) -> Result<()> {
        let corpus = Matrix::of(corpus);
        let indices = indices.as_mut_slice().expect("a dense output");
        match values.dtype().width() {
            _ if indices.is_empty() => Ok(()),
            Width::One | Width::Two | Width::Four => {
                self.run_in::<f32>(context, corpus, values, indices)
            }
            Width::Eight | Width::Sixteen => self.run_in::<f64>(context, corpus, values, indices),
        }
    }

    fn run_in<T: Float>(
        &self,
        context: Context<'_>,
        corpus: Matrix<'_>,
        values: &mut ViewMut<'_>,
        indices: &mut [i64],
    ) -> Result<()> {
        let (queries, mask) = (Matrix::of(self.queries), Mask::of(self.allowed));
        let scorer = &Scorer::<T>::new(context.helpers, corpus, queries, self.metric);
        let sizes = Sizes {
            queries: queries.rows(),
            rows: corpus.rows(),
            depth: corpus.columns(),
            group: scorer.group,
            block: scorer.block,
            scratch_length: scorer.scratch_length(),
        };
        let scan = |task: Task<'_, T>| tandem_simd::dispatch(Scan { scorer, mask, task });
        select(context, sizes, self.metric, (values, indices), &scan)
    }
}

struct Scan<'a, T: 'static> {
    scorer: &'a Scorer<'a, T>,
    mask: Mask<'a>,
    task: Task<'a, T>,
}

impl<T: Float> WithSimd for Scan<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { scorer, mask, task: Task { queries: numbers, rows, k, heaps, scratch } } = self;
        let mut group = scorer.prepare(simd, numbers.clone(), scratch);
        let queries = group.queries;
        // Covers the rounding in |a|² + |b|² - 2 a·b, relative to |a|² + |b|².
        let shrink = T::ONE - T::of(2.0 * scorer.corpus.columns() as f64 + 16.0) * T::EPSILON;
        for block in mask.runs(numbers.clone(), rows, [scorer.block; 2]) {
            let first = block.start;
            let (side, dots) = group.dots(simd, block.clone());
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
                    from = at + 1;
                    if !mask.allows(numbers.start + query, first + at) {
                        continue;
                    }
                    let score = match scorer.metric {
                        Metric::Euclidean => {
                            -distance(simd, side.vectors.row::<T>(at), queries.vectors.row(query))
                        }
                        _ => dots[at],
                    };
                    best::offer(heap, best::entry(score.to_f64(), first + at));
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
