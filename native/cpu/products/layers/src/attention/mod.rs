//! Scaled dot-product attention. The softmax is updated one block of keys at a time, so the scores
//! never leave the cache.

mod few;
mod panels;
mod rows;

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Order, Result, Shape};
use tandem_gemm::{Matrices, Matrix, Target};

use crate::vector::Float;

/// Up to this many heads in a group, threads share out the keys, which panels cannot do.
const MOST_GROUPED: usize = 16;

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
        match self.group() {
            _ if out.length() == 0 => Ok(()),
            Some(heads) => self.run_grouped(context, heads, out),
            None => self.run_heads(context, out, true),
        }
    }

    /// How many heads of one query each lie along the last leading axis, if they share their keys.
    fn group(&self) -> Option<usize> {
        let &[.., heads @ (2..), 1, _] = self.query.shape() else { return None };
        let is_shared = |view: &View<'_>| {
            view.layout().axes().nth_back(2).is_none_or(|(size, stride)| size == 1 || stride == 0)
        };
        let keys = self.key.shape()[self.key.shape().len() - 2];
        let sees_all = self.diagonal.is_none_or(|last| last + 1 >= keys as isize);
        (sees_all && is_shared(self.key) && is_shared(self.value)).then_some(heads)
    }

    /// Makes each group one head with several queries, which reads its keys and values once.
    fn run_grouped(&self, context: Context<'_>, heads: usize, out: &mut ViewMut<'_>) -> Result<()> {
        fn without<'a>(view: &View<'a>, back: usize) -> Result<View<'a>> {
            let rank = view.shape().len();
            view.with_layout(view.layout().select((0..rank).filter(|axis| axis + back != rank)))
        }
        let (query, key, value) =
            (&without(self.query, 2)?, &without(self.key, 3)?, &without(self.value, 3)?);
        let mask = self.mask.map(|mask| without(mask, 2)).transpose()?;
        let leading = out.shape().len() - if self.joins_heads { 2 } else { 3 };
        let mut shape = Shape::from_slice(&out.shape()[..leading]);
        shape.extend([heads, Matrix::of(value).columns()]);
        let layout = Layout { offset: out.layout().offset, ..Layout::dense(&shape, Order::C) };
        let (mask, scale) = (mask.as_ref(), self.scale);
        Attention { query, key, value, mask, diagonal: None, scale, joins_heads: false }.run_heads(
            context,
            &out.with_layout_mut(layout)?,
            heads > MOST_GROUPED,
        )
    }

    fn run_heads(&self, context: Context<'_>, out: &ViewMut<'_>, in_panels: bool) -> Result<()> {
        match out.dtype() {
            DType::F64 => self.run_in::<f64>(context, out, in_panels),
            _ => self.run_in::<f32>(context, out, in_panels),
        }
    }

    fn run_in<T: Float>(
        &self,
        context: Context<'_>,
        out: &ViewMut<'_>,
        in_panels: bool,
    ) -> Result<()> {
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
        if in_panels && context.helpers && panels::suit(&head(0)) {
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
