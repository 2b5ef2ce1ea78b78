//! Scaled dot-product attention. The softmax is updated one block of keys at a time, so the scores
//! never leave the cache.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result, Shape};
use tandem_gemm::{Matrices, Matrix, Number, Outline, Plan, Product, TASK_WORK, Target};
use tandem_gemm::{blocks, carve, in_lines, run_with_scratch};
use tandem_simd::math::{Real, exp_nonpositive};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::scores::{fold, scale_and_mask, weight};

const QUERIES: usize = 128;
const KEYS: usize = 256;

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

    fn run_in<T: Number + Real>(&self, context: Context<'_>, out: &ViewMut<'_>) -> Result<()> {
        let [query, key, value] = [self.query, self.key, self.value].map(Matrix::of);
        let (length, width) = (query.rows(), value.columns());
        let (leading, count) = (out.shape().len() - 2, out.length());
        let side_by_side = out.shape()[leading + 1] / width;
        let mut batch = Shape::from_slice(&out.shape()[..leading]);
        batch.extend(self.joins_heads.then_some(side_by_side));
        let (rows, keys) = (length.min(QUERIES), key.rows().min(KEYS));
        let (scores, sums) = (Outline::dense::<T>(rows, keys), Outline::dense::<T>(rows, width));
        let first_keys = key.some_rows(0..keys).transposed();
        let plans = [
            Plan::new(
                context.helpers,
                [query.some_rows(0..rows).outline(), first_keys.outline(), scores],
            ),
            Plan::<T>::new(context.helpers, [scores, value.some_rows(0..keys).outline(), sums]),
        ];
        let for_plans = plans[0].scratch_length().max(plans[1].scratch_length());
        let room = in_lines([rows * keys, rows * width, rows, rows, keys.max(width), for_plans]);

        let stacked = Target::of(out, count / (side_by_side * width), side_by_side * width);
        let (down, heads) = (length.div_ceil(rows), count / width / length);
        // An exponential takes as long as about 30 multiply-adds.
        let work = tandem_gemm::work([rows, query.columns() + width + 30, key.rows()]);
        let group = (TASK_WORK / 4 / work.max(1)).max(1);
        run_with_scratch(
            context,
            (heads * down).div_ceil(group),
            room.iter().sum(),
            &|scratch, task| {
                for piece in task * group..(heads * down).min((task + 1) * group) {
                    let (head, first) = (piece / down, piece % down * rows);
                    let rows = first..length.min(first + rows);
                    let of_head = |view| Matrices::of(view, &batch).get(head);
                    let mask = self.mask.map(|mask| of_head(mask).broadcast(length, key.rows()));
                    let (top, left) = (head / side_by_side * length, head % side_by_side * width);
                    tandem_simd::dispatch(Block {
                        query: of_head(self.query).some_rows(rows.clone()),
                        key: of_head(self.key),
                        value: of_head(self.value),
                        mask: mask.map(|mask| mask.some_rows(rows.clone())),
                        out: stacked.block(top + rows.start..top + rows.end, left..left + width),
                        causal_from: self.diagonal.map(|diagonal| first as isize + diagonal),
                        scale: T::of(self.scale),
                        plans: &plans,
                        room: carve(scratch, room),
                    });
                }
            },
        )
    }
}

/// Some queries of one head.
struct Block<'a, T: 'static> {
    query: Matrix<'a>,
    key: Matrix<'a>,
    value: Matrix<'a>,
    mask: Option<Matrix<'a>>,
    out: Target<'a>,
    /// The last key that the first query sees, if attention is causal.
    causal_from: Option<isize>,
    scale: T,
    /// For the scores, and for the weighted sums of the values.
    plans: &'a [Plan<T>; 2],
    room: [&'a mut [T]; 6],
}

impl<T: Number + Real> WithSimd for Block<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, width) = (self.out.rows(), self.out.columns());
        let hides = self.mask.is_some() || self.causal_from.is_some();
        // A product multiplies a hidden value by 0, which gives NaN unless the value is finite.
        for skips_hidden in [false, true] {
            self.add_up(simd, skips_hidden);
            let [_, sums, ..] = &self.room;
            if !hides || !fold(&sums[..rows * width], T::ZERO, T::plus).is_nan() {
                break;
            }
        }
        let [_, sums, _, totals, ..] = self.room;
        for (sums, &total) in sums.chunks_mut(width).zip(&totals[..rows]) {
            for sum in sums {
                *sum = if total == T::ZERO { T::ZERO } else { *sum / total };
            }
        }
        self.out.assign(Matrix::dense(sums, rows, width));
    }
}

impl<T: Number + Real> Block<'_, T> {
    /// How many of the keys the query in `row` sees, as far as the causal mask goes.
    #[inline(always)]
    fn seen_by(&self, row: usize) -> usize {
        let seen = |first: isize| (first + 1 + row as isize).max(0) as usize;
        self.causal_from.map_or(usize::MAX, seen).min(self.key.rows())
    }

    /// Leaves each query's weighted sum of the values, and the total of its weights, in the room.
    #[inline(always)]
    fn add_up<S: Simd>(&mut self, simd: S, skips_hidden: bool) {
        let room = std::mem::take(&mut self.room);
        let [scores, sums, peaks, totals, terms, scratch] = room;
        let (rows, width) = (self.out.rows(), self.out.columns());
        sums.fill(T::ZERO);
        peaks.fill(-T::INFINITY);
        totals.fill(T::ZERO);
        for keys in blocks(self.seen_by(rows - 1), KEYS) {
            let (count, key) = (keys.len(), self.key.some_rows(keys.clone()).transposed());
            self.plans[0]
                .run(Product::new(self.query, key, Target::dense(scores, rows, count)), scratch);
            for (row, scores) in scores.chunks_mut(count).take(rows).enumerate() {
                scale_and_mask(self.scale, self.mask, row, keys.clone(), scores, terms);
                scores[self.seen_by(row).saturating_sub(keys.start).min(count)..]
                    .fill(-T::INFINITY);
                let peak = fold(scores, peaks[row], T::at_least);
                // While every key is hidden, the weights have to be zeros and not NaNs.
                let shift = if peak == -T::INFINITY { T::ZERO } else { peak };
                if keys.start > 0 && peaks[row] != peak {
                    let fade = exp_nonpositive(simd, peaks[row] - shift);
                    totals[row] = totals[row] * fade;
                    for sum in &mut sums[row * width..][..width] {
                        *sum = *sum * fade;
                    }
                }
                peaks[row] = peak;
                if !skips_hidden {
                    for score in &mut *scores {
                        *score = weight(simd, *score - shift);
                    }
                    totals[row] = totals[row] + fold(scores, T::ZERO, T::plus);
                }
            }
            if skips_hidden {
                for (column, key) in keys.enumerate() {
                    Target::dense(terms, 1, width).assign(self.value.some_rows(key..key + 1));
                    for (row, sums) in sums.chunks_mut(width).take(rows).enumerate() {
                        let score = scores[row * count + column];
                        if score != -T::INFINITY {
                            let weight = weight(simd, score - peaks[row]);
                            totals[row] = totals[row] + weight;
                            for (sum, &value) in sums.iter_mut().zip(&*terms) {
                                *sum = *sum + weight * value;
                            }
                        }
                    }
                }
                continue;
            }
            let (a, c) = (Matrix::dense(scores, rows, count), Target::dense(sums, rows, width));
            let (b, bias) = (self.value.some_rows(keys.clone()), (keys.start > 0).then_some(*c));
            self.plans[1].run(Product { a, b, bias, c }, scratch);
        }
        self.room = [scores, sums, peaks, totals, terms, scratch];
    }
}
