//! Scaled dot-product attention. The softmax is updated one block of keys at a time, so the scores
//! never leave the cache.

mod panels;
mod rows;

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result, Shape};
use tandem_gemm::{Matrices, Matrix, Target};

use crate::vector::Float;

/// Stacks of matrices whose leading axes broadcast to those of the output.
pub struct Attention<'a> {
    pub query: &'a View<'a>,
    pub key: &'a View<'a>,
    pub value: &'a View<'a>,
    /// True where a query may see a key, or a float that is added to their score.
    pub mask: Option<&'a View<'a>>,
    /// If attention is causal, query `i` sees the keys up to `i` plus this.
    pub diagonal: Option<isize>,
    pub scale: f64,
    /// Whether the matrices along the last leading axis lie side by side in the output.
    pub joins_heads: bool,
}

impl Attention<'_> {
    /// Fills a dense `out` of a float dtype. A query that sees no key gives zeros.
    pub fn run(&self, context: Context<'_>, out: &mut ViewMut<'_>) -> Result<()> {
        match out.dtype() {
            _ if out.length() == 0 => Ok(()),
            DType::F64 => self.run_in::<f64>(context, out),
            _ => self.run_in::<f32>(context, out),
        }
    }

    fn run_in<T: Float>(&self, context: Context<'_>, out: &ViewMut<'_>) -> Result<()> {
        let [query, key, value] = [self.query, self.key, self.value].map(Matrix::of);
        let (length, width) = (query.rows(), value.columns());
        let leading = out.shape().len() - 2;
        let side_by_side = out.shape()[leading + 1] / width;
        let mut batch = Shape::from_slice(&out.shape()[..leading]);
        batch.extend(self.joins_heads.then_some(side_by_side));
        let stacked = Target::of(out, out.length() / (side_by_side * width), side_by_side * width);
        let head = |index: usize| {
            let of_head = |view| Matrices::of(view, &batch).get(index);
            let (top, left) = (index / side_by_side * length, index % side_by_side * width);
            Head {
                query: of_head(self.query),
                key: of_head(self.key),
                value: of_head(self.value),
                mask: self.mask.map(|mask| of_head(mask).broadcast(length, key.rows())),
                out: stacked.block(top..top + length, left..left + width),
                diagonal: self.diagonal,
                scale: T::of(self.scale),
            }
        };
        let count = out.length() / width / length;
        if context.helpers && panels::suit(&head(0)) {
            panels::run(context, count, &head)
        } else {
            rows::run(context, count, &head)
        }
    }
}

/// Gives each head. All have the same sizes, strides and dtypes.
type Heads<'a, 'b, T> = &'b (dyn Fn(usize) -> Head<'a, T> + Sync + 'b);

/// One head, or some of its queries and keys.
#[derive(Clone, Copy)]
struct Head<'a, T> {
    query: Matrix<'a>,
    key: Matrix<'a>,
    value: Matrix<'a>,
    mask: Option<Matrix<'a>>,
    out: Target<'a>,
    /// The last key that the first query sees, if attention is causal.
    diagonal: Option<isize>,
    scale: T,
}

impl<T: Float> Head<'_, T> {
    fn part(self, queries: Range<usize>, keys: Range<usize>) -> Self {
        Self {
            query: self.query.some_rows(queries.clone()),
            key: self.key.some_rows(keys.clone()),
            value: self.value.some_rows(keys.clone()),
            diagonal: self.diagonal.map(|last| last + queries.start as isize - keys.start as isize),
            mask: self.mask.map(|mask| mask.block(queries.clone(), keys)),
            out: self.out.some_rows(queries),
            scale: self.scale,
        }
    }

    /// How many of the keys a query sees, as far as the causal mask goes.
    #[inline(always)]
    fn seen_by(&self, query: usize) -> usize {
        let seen = |last: isize| (last + 1 + query as isize).max(0) as usize;
        self.diagonal.map_or(usize::MAX, seen).min(self.key.rows())
    }

    /// A product multiplies a hidden value by 0, which gives NaN unless the value is finite.
    fn hides(&self) -> bool {
        self.mask.is_some() || self.diagonal.is_some()
    }

    /// The multiply-adds of one score. An exponential takes as long as about 20.
    fn score_cost(&self) -> f64 {
        (self.key.columns() + self.value.columns() + 20) as f64
    }
}
