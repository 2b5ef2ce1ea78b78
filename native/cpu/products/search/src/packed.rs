//! Searches a corpus of packed rows, with the queries rounded to bytes.

use tandem_base::Result;
use tandem_base::view::{Context, ViewMut};
use tandem_gemm::{carve, in_lines};
use tandem_quantized::{Packed, Rounded};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::mask::Mask;
use crate::selection::{Sizes, Task, next_hope, select};
use crate::{Metric, Search, best};

/// The most queries that share a pass over the corpus.
const GROUP: usize = 128;
/// The bytes of the rows that are scored at a time, which may be read twice.
const BLOCK_BYTES: usize = 64 << 10;
/// A mask skips rows by this many.
const STEP: usize = 16;

impl Search<'_> {
    /// As [`Self::run`], into float32 values.
    pub fn run_packed(
        &self,
        context: Context<'_>,
        corpus: Packed<'_>,
        values: &mut ViewMut<'_>,
        indices: &mut ViewMut<'_>,
    ) -> Result<()> {
        let indices: &mut [i64] = indices.as_mut_slice().expect("a dense output");
        if indices.is_empty() {
            return Ok(());
        }
        let count = if let [count, _] = *self.queries.shape() { count } else { 1 };
        // Groups are even, so that none is left with a few queries.
        let group = count.div_ceil(count.div_ceil(GROUP));
        let block = (BLOCK_BYTES / corpus.row_bytes().max(1)).clamp(1, 256).next_multiple_of(STEP);
        let room = in_lines([group * block, block, group, corpus.scratch_length(group)]);
        let (rows, depth, scratch_length) = (corpus.rows(), corpus.columns(), room.iter().sum());
        let sizes = Sizes { queries: count, rows, depth, group, block, scratch_length };
        let (metric, mask) = (self.metric, Mask::of(self.allowed));
        corpus.with_rounded(context, self.queries, count, |queries| {
            select(context, sizes, metric, (values, indices), &|task| {
                tandem_simd::dispatch(Scan { corpus, queries, metric, mask, block, room, task })
            })
        })
    }
}

struct Scan<'a> {
    corpus: Packed<'a>,
    queries: Rounded<'a>,
    metric: Metric,
    mask: Mask<'a>,
    block: usize,
    /// For a block's dot products and squared lengths, the queries' lengths, and the product.
    room: [usize; 4],
    task: Task<'a, f32>,
}

impl WithSimd for Scan<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { corpus, metric, mask, task: Task { queries, rows, k, heaps, scratch }, .. } =
            self;
        let [dots, squares, lengths, scratch] = carve(scratch, self.room);
        let x = self.queries.some_rows(queries.clone());
        for (query, length) in lengths[..x.rows()].iter_mut().enumerate() {
            *length = x.squared_length(query).sqrt() as f32;
        }
        for block in mask.runs(queries.clone(), rows, [STEP, self.block]) {
            let (dots, squares) =
                (&mut dots[..x.rows() * block.len()], &mut squares[..block.len()]);
            if metric != Metric::Dot {
                corpus.scores_and_squares(block.clone(), x, &mut dots[..block.len()], squares);
            }
            if metric == Metric::Dot || x.rows() > 1 {
                corpus.scores(block.clone(), x, dots, scratch);
            }
            if metric == Metric::Cosine {
                squares.iter_mut().for_each(|square| {
                    *square = if *square <= 0.0 { 0.0 } else { 1.0 / square.sqrt() }
                });
            }
            for (query, (scores, heap)) in
                dots.chunks_mut(block.len()).zip(heaps.chunks_mut(k)).enumerate()
            {
                finish(metric, scores, squares, lengths[query]);
                let mut from = 0;
                while let Some(at) = next_hope(scores, from, best::score(heap[0]) as f32) {
                    if mask.allows(queries.start + query, block.start + at) {
                        best::offer(heap, best::entry(scores[at].into(), block.start + at));
                    }
                    from = at + 1;
                }
            }
        }
    }
}

/// Turns dot products into scores. `rows` has the reciprocal of each row's length for a cosine, or its
/// squared length for a distance.
#[inline(always)]
fn finish(metric: Metric, dots: &mut [f32], rows: &[f32], length: f32) {
    match metric {
        Metric::Dot => {}
        Metric::Cosine => {
            // The reciprocal of a tiny length would overflow.
            let length = if length == 0.0 { 1.0 } else { length };
            for (dot, &row) in dots.iter_mut().zip(rows) {
                *dot = (*dot / length * row).clamp(-1.0, 1.0);
            }
        }
        Metric::Euclidean => {
            for (dot, &row) in dots.iter_mut().zip(rows) {
                let square = row + length * length - 2.0 * *dot;
                *dot = if square < 0.0 { 0.0 } else { -square.sqrt() };
            }
        }
    }
}
