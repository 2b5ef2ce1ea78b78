//! Turns a group of queries and a block of the corpus into a block of dot products.

use std::ops::Range;

use tandem_gemm::{Matrix, Outline, Plan, Product, Target};
use tandem_simd::pulp::Simd;

use crate::vectors::{is_trusted, rescale, squared_length};
use crate::{Float, Metric};

/// A block of the corpus stays in the L2 cache between its uses.
const BLOCK_BYTES: usize = 192 << 10;

pub struct Scorer<'a, T: 'static> {
    pub corpus: Matrix<'a>,
    pub queries: Matrix<'a>,
    pub metric: Metric,
    /// The most queries in a group.
    pub group: usize,
    /// The most rows in a block.
    pub block: usize,
    /// Many queries are packed as the right side of the product, which is quickest from columns.
    is_packed: bool,
    plan: Plan<T>,
}

/// Vectors, each with the factor or term that the metric needs: the reciprocal of its length for
/// a cosine, or its squared length for a distance.
#[derive(Clone, Copy)]
pub struct Side<'a, T> {
    pub vectors: Matrix<'a>,
    pub norms: &'a [T],
    /// Whether the vectors had to be converted or rescaled.
    is_copy: bool,
}

/// One thread's queries and scratch space.
pub struct Group<'a, T: 'static> {
    scorer: &'a Scorer<'a, T>,
    pub queries: Side<'a, T>,
    /// The queries again, in the order that the product reads fastest.
    operand: Matrix<'a>,
    /// For a block's vectors, norms and dot products, and for the plan.
    room: [&'a mut [T]; 4],
}

impl<'a, T: Float> Scorer<'a, T> {
    /// Neither matrix is without rows.
    pub fn new(helpers: bool, corpus: Matrix<'a>, queries: Matrix<'a>, metric: Metric) -> Self {
        let depth = corpus.columns();
        let fitting = (BLOCK_BYTES / size_of::<T>() / depth.max(1)).max(1);
        let group = queries.rows().min(fitting.clamp(16, 128).next_multiple_of(16));
        let is_read_once = metric == Metric::Dot && corpus.has_rows_of::<T>();
        let block = match group {
            ..=4 if is_read_once => 2048,
            ..=4 => fitting.min(2048),
            _ => fitting.next_multiple_of(24).min(192),
        };
        let block = block.min(corpus.rows());
        // Vectors of one element are read where they lie too, and then their stride decides the plan.
        let outline = |vectors: Matrix<'_>, rows| match depth == 1 && vectors.has_rows_of::<T>() {
            true => vectors.some_rows(0..rows).outline(),
            false => Outline::dense::<T>(rows, depth),
        };
        let b = outline(corpus, block).transposed();
        let plan_for = |a| Plan::new(helpers, [a, b, Outline::dense::<T>(group, block)]);
        let by_rows = plan_for(outline(queries, group));
        let is_packed = group > 4 && !by_rows.takes_dots();
        let plan = if is_packed {
            plan_for(Outline::dense::<T>(depth, group).transposed())
        } else {
            by_rows
        };
        Self { corpus, queries, metric, group, block, is_packed, plan }
    }

    /// The lengths of the parts of a thread's scratch space, which start on cache lines.
    fn room(&self) -> [usize; 7] {
        let (group, block, depth) = (self.group, self.block, self.corpus.columns());
        let converts = !self.corpus.has_rows_of::<T>() || self.metric == Metric::Cosine;
        let rows = if converts { block * depth } else { 0 };
        tandem_gemm::in_lines([
            group * depth,
            group * depth,
            group,
            rows,
            block,
            group * block,
            self.plan.scratch_length(),
        ])
    }

    pub fn scratch_length(&self) -> usize {
        self.room().iter().sum()
    }

    #[inline(always)]
    pub fn prepare<'b, S: Simd>(
        &'b self,
        simd: S,
        queries: Range<usize>,
        scratch: &'b mut [T],
    ) -> Group<'b, T> {
        let [rows, columns, norms, room @ ..] = tandem_gemm::carve(scratch, self.room());
        let (count, depth) = (queries.len(), self.corpus.columns());
        let queries = self.side(simd, self.queries.some_rows(queries), rows, norms);
        let mut operand = queries.vectors;
        if self.is_packed {
            let copy = Target::dense(columns, depth, count).transposed();
            copy.assign(operand);
            operand = *copy;
        }
        Group { scorer: self, queries, operand, room }
    }

    #[inline(always)]
    fn side<'b, S: Simd>(
        &self,
        simd: S,
        source: Matrix<'b>,
        spare: &'b mut [T],
        norms: &'b mut [T],
    ) -> Side<'b, T> {
        let (rows, depth) = (source.rows(), source.columns());
        let norms = &mut norms[..rows];
        let mut is_copy = !source.has_rows_of::<T>();
        if is_copy {
            Target::dense(spare, rows, depth).assign(source);
        }
        if self.metric != Metric::Dot {
            for (row, norm) in norms.iter_mut().enumerate() {
                let span = row * depth..(row + 1) * depth;
                *norm = squared_length(
                    simd,
                    if is_copy { &spare[span.clone()] } else { source.row(row) },
                );
                if self.metric == Metric::Cosine && !is_trusted(*norm) {
                    if !std::mem::replace(&mut is_copy, true) {
                        Target::dense(spare, rows, depth).assign(source);
                    }
                    rescale(&mut spare[span.clone()]);
                    *norm = squared_length(simd, &spare[span]);
                }
            }
        }
        if self.metric == Metric::Cosine {
            for norm in &mut *norms {
                *norm = if *norm == T::ZERO { T::ZERO } else { T::ONE / norm.sqrt() };
            }
        }
        Side {
            vectors: if is_copy { Matrix::dense(spare, rows, depth) } else { source },
            norms,
            is_copy,
        }
    }
}

impl<T: Float> Group<'_, T> {
    /// The given rows of the corpus, and one row of dot products with them for each query.
    #[inline(always)]
    pub fn dots<S: Simd>(&mut self, simd: S, rows: Range<usize>) -> (Side<'_, T>, &mut [T]) {
        let [spare, norms, dots, scratch] = &mut self.room;
        let (scorer, count, length) = (self.scorer, self.operand.rows(), rows.len());
        let (source, target) = (scorer.corpus.some_rows(rows), Target::dense(dots, count, length));
        let mut multiply = |vectors: Matrix<'_>| {
            scorer.plan.run(Product::new(self.operand, vectors.transposed(), target), scratch);
        };
        // The product goes first where it can, since it draws from memory faster than the norms do.
        if source.has_rows_of::<T>() {
            multiply(source);
        }
        let block = scorer.side(simd, source, spare, norms);
        if block.is_copy {
            multiply(block.vectors);
        }
        (block, &mut dots[..count * length])
    }
}

/// A cosine from a dot product and the reciprocals of both lengths.
#[inline(always)]
pub fn cosine<T: Float>(dot: T, row: T, query: T) -> T {
    (dot * row * query).at_most(T::ONE).at_least(-T::ONE)
}
