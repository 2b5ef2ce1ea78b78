//! The gradients of attention. The weights of a block of queries are computed again from all of
//! their keys, so the forward pass keeps nothing and memory is linear in the length.

use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{IndexedProduct, Matrices, Matrix, Number, Paneling, TASK_WORK, Target};
use tandem_gemm::{blocks, carve, in_lines, run_with_scratch};
use tandem_simd::math::Real;
use tandem_simd::pulp::{Simd, WithSimd};

use super::parts::{Parts, add_up};
use super::{clear, even_step, pitch_for, table};
use crate::Attention;
use crate::scores::{fold, scale_and_mask, weight};

const QUERIES: usize = 66;
/// The queries of each head are shared out until there are this many tasks, with at least this
/// many blocks in each. More tasks serve only large machines, so their parts have to cost less.
const TASKS: [[usize; 2]; 2] = [[8, 1], [64, 8]];

impl Attention<'_> {
    /// Fills dense gradients of the query, the key, the value and perhaps the mask, for every matrix
    /// of the batch. `gradient` is that of a result whose heads are not joined.
    pub fn gradients(
        &self,
        context: Context<'_>,
        gradient: &View<'_>,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<()> {
        match outputs[0].dtype() {
            _ if outputs.iter().all(|out| out.length() == 0) => Ok(()),
            DType::F64 => self.gradients_in::<f64>(context, gradient, outputs),
            _ => self.gradients_in::<f32>(context, gradient, outputs),
        }
    }

    fn gradients_in<T: Number + Real>(
        &self,
        context: Context<'_>,
        gradient: &View<'_>,
        outputs: &[ViewMut<'_>],
    ) -> Result<()> {
        let batch = &gradient.shape()[..gradient.shape().len() - 2];
        let [query, value] = [self.query, self.value].map(Matrix::of);
        let ([length, depth], [keys, width]) =
            ([query.rows(), query.columns()], [value.rows(), value.columns()]);
        if length == 0 || keys == 0 {
            outputs.iter().for_each(|out| clear::<T>(Target::of(out, 1, out.length())));
            return Ok(());
        }
        let tables =
            &Tables::new::<T>(context, even_step(length, QUERIES, 1), keys, depth.max(width))?;
        let (rows, heads) = (tables.to_scores.len(), batch.iter().product::<usize>());
        let work = tandem_gemm::work([length, 3 * depth + 2 * width + 50, keys]);
        let [few, many] =
            TASKS.map(|[most, least]| (most / heads).min(length.div_ceil(rows) / least));
        let count = few.max(many).min(work / TASK_WORK).max(1);
        let group = TASK_WORK.div_ceil(work);

        let beside = if self.joins_heads { batch[batch.len() - 1] } else { 1 };
        let stack = |rows: usize, columns: usize| [heads / beside * rows, beside * columns];
        let [tall, wide] = stack(length, depth);
        let query_gradient = Target::of(&outputs[0], tall, wide);
        let mask_rows = outputs.get(3).map(|out| out.length() / (heads * keys));
        let mut spares = [None, None, None];
        let [for_key, for_value, for_mask] = &mut spares;
        let key_gradient =
            Parts::new::<T>(context, count, &outputs[1], stack(keys, depth), for_key)?;
        let value_gradient =
            Parts::new(context, count, &outputs[2], stack(keys, width), for_value)?;
        // Only a row that all queries share is a sum over them.
        let mask_parts = if mask_rows == Some(1) { count } else { 1 };
        let mask_gradient = mask_rows
            .map(|rows| {
                Parts::new(context, mask_parts, &outputs[3], [heads * rows, keys], for_mask)
            })
            .transpose()?;

        let (paneling, [scores, sums]) = (Paneling::<T>::new(true), tables.pitches);
        let room = in_lines([
            paneling.length(depth, keys),
            paneling.length(width, keys),
            paneling.length(keys, depth),
            paneling.length(rows, depth),
            paneling.length(rows, width),
            rows.saturating_mul(scores),
            rows.saturating_mul(scores),
            rows * sums,
            keys.saturating_mul(sums),
            keys.saturating_mul(sums),
            keys,
            keys,
        ]);
        let pieces = heads * count;
        run_with_scratch(context, pieces.div_ceil(group), room.iter().sum(), &|scratch, task| {
            for piece in task * group..pieces.min((task + 1) * group) {
                let (head, part) = (piece / count, piece % count);
                let of_head = |view| Matrices::of(view, batch).get(head);
                let own = |stacked, rows: usize, columns: usize| {
                    let (top, left) = (head / beside * rows, head % beside * columns);
                    Target::block(stacked, top..top + rows, left..left + columns)
                };
                let to_mask = mask_gradient.as_ref().zip(mask_rows).map(|(parts, rows)| {
                    parts.get(part % mask_parts).some_rows(head * rows..(head + 1) * rows)
                });
                tandem_simd::dispatch(Head {
                    inputs: [self.query, self.key, self.value, gradient].map(of_head),
                    mask: self.mask.map(|mask| of_head(mask).broadcast(length, keys)),
                    outputs: [
                        own(query_gradient, length, depth),
                        own(key_gradient.get(part), keys, depth),
                        own(value_gradient.get(part), keys, width),
                    ],
                    to_mask,
                    share: [part, count],
                    diagonal: self.diagonal,
                    scale: T::of(self.scale),
                    tables,
                    room: carve(scratch, room),
                });
            }
        })?;
        spares.iter().zip(&outputs[1..]).for_each(|(spare, out)| add_up(spare, out));
        Ok(())
    }
}

/// The rows and the terms of the three kinds of product.
struct Tables {
    /// Between rows of scores, and between rows of sums.
    pitches: [usize; 2],
    /// From queries in panels to their scores.
    to_scores: Scratch<[usize; 2]>,
    features: Scratch<usize>,
    /// From rows of scores to a sum for each query.
    to_queries: Scratch<[usize; 2]>,
    keys: Scratch<usize>,
    /// From columns of scores to a sum for each key.
    to_keys: Scratch<[usize; 2]>,
    queries: Scratch<usize>,
}

impl Tables {
    fn new<T: Number>(
        context: Context<'_>,
        rows: usize,
        keys: usize,
        features: usize,
    ) -> Result<Self> {
        let pitches @ [scores, sums] = [keys, features].map(pitch_for);
        let width = Paneling::<T>::new(true).width();
        Ok(Self {
            pitches,
            to_scores: table(context, rows, |row| [row * width, row * scores])?,
            features: table(context, features, |i| i / width * rows * width + i % width)?,
            to_queries: table(context, rows, |row| [row * scores, row * sums])?,
            keys: table(context, keys, |key| key)?,
            to_keys: table(context, keys, |key| [key, key * sums])?,
            queries: table(context, rows, |row| row * scores)?,
        })
    }
}

/// One head, or a share of its queries.
struct Head<'a, T> {
    /// The query, the key, the value and the result's gradient.
    inputs: [Matrix<'a>; 4],
    mask: Option<Matrix<'a>>,
    outputs: [Target<'a>; 3],
    to_mask: Option<Target<'a>>,
    /// Which block of queries is its first, and how far apart its blocks are.
    share: [usize; 2],
    diagonal: Option<isize>,
    scale: T,
    tables: &'a Tables,
    room: [&'a mut [T]; 12],
}

impl<T: Number + Real> WithSimd for Head<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self {
            inputs: [query, key, value, gradient],
            mask,
            outputs,
            to_mask,
            scale,
            tables,
            ..
        } = self;
        let [key_columns, value_columns, key_rows, queries, gradients, weights, slopes, rest @ ..] =
            self.room;
        let [query_sums, key_sums, value_sums, mask_sums, terms] = rest;
        let (paneling, [scores, sums]) = (Paneling::<T>::new(true), tables.pitches);
        let (rows, keys, depth, width) =
            (tables.queries.len(), key.rows(), key.columns(), value.columns());
        let hides = mask.is_some() || self.diagonal.is_some();
        let seen_by = |query: usize| {
            let seen = |diagonal: isize| (query as isize + 1 + diagonal).max(0) as usize;
            self.diagonal.map_or(keys, seen).min(keys)
        };
        let multiply = |a: &[T],
                        (rows, terms): (&[[usize; 2]], &[usize]),
                        (b, depth): (&[T], usize),
                        columns,
                        c: &mut [T],
                        adds| {
            IndexedProduct { a, rows, terms, b, step: depth * paneling.width(), columns, c, adds }
                .run();
        };
        paneling.pack(key.transposed(), depth, key_columns);
        paneling.pack(value.transposed(), width, value_columns);
        paneling.pack(key, keys, key_rows);
        if hides {
            keep_finite(key_rows);
        }
        for sums in [&mut *key_sums, value_sums, mask_sums] {
            sums.fill(T::ZERO);
        }
        for block in blocks(query.rows(), rows).skip(self.share[0]).step_by(self.share[1]) {
            let (count, seen) = (block.len(), seen_by(block.end - 1));
            paneling.pack(query.some_rows(block.clone()), rows, queries);
            paneling.pack(gradient.some_rows(block.clone()), rows, gradients);
            let features =
                |features: usize| (&tables.to_scores[..count], &tables.features[..features]);
            multiply(queries, features(depth), (key_columns, depth), seen, weights, false);
            multiply(gradients, features(width), (value_columns, width), seen, slopes, false);
            for (row, query) in block.clone().enumerate() {
                let weights = &mut weights[row * scores..][..seen];
                let slopes = &mut slopes[row * scores..][..keys];
                let mask = mask.map(|mask| mask.some_rows(block.clone()));
                scale_and_mask(scale, mask, row, 0..seen, weights, terms);
                weights[seen_by(query)..].fill(-T::INFINITY);
                softmax_and_slopes(simd, weights, &mut slopes[..seen]);
                match to_mask {
                    Some(to) if to.rows() > 1 => {
                        slopes[seen..].fill(T::ZERO);
                        to.some_rows(query..query + 1).assign(Matrix::dense(slopes, 1, keys));
                    }
                    Some(_) => mask_sums
                        .iter_mut()
                        .zip(&slopes[..seen])
                        .for_each(|(sum, &slope)| *sum = *sum + slope),
                    None => {}
                }
            }
            if hides {
                keep_finite(queries);
            }
            let by_keys = (&tables.to_keys[..seen], &tables.queries[..count]);
            multiply(weights, by_keys, (gradients, rows), width, value_sums, true);
            multiply(slopes, by_keys, (queries, rows), depth, key_sums, true);
            let by_queries = (&tables.to_queries[..count], &tables.keys[..seen]);
            multiply(slopes, by_queries, (key_rows, keys), depth, query_sums, false);
            store(query_sums, sums, Some(scale), outputs[0].some_rows(block));
        }
        store(key_sums, sums, Some(scale), outputs[1]);
        store(value_sums, sums, None, outputs[2]);
        if let Some(to) = to_mask.filter(|to| to.rows() == 1) {
            store(mask_sums, keys, None, to);
        }
    }
}

/// Turns scores into weights, and the weights' gradients into those of the scores.
#[inline(always)]
fn softmax_and_slopes<S: Simd, T: Number + Real>(simd: S, scores: &mut [T], slopes: &mut [T]) {
    let peak = fold(scores, -T::INFINITY, T::at_least);
    // If every key is hidden, the weights have to be zeros and not NaNs.
    let shift = if peak == -T::INFINITY { T::ZERO } else { peak };
    for (score, slope) in scores.iter_mut().zip(&mut *slopes) {
        let weight = weight(simd, *score - shift);
        // The slope of a hidden value may be NaN.
        *slope = if *score == -T::INFINITY { T::ZERO } else { weight * *slope };
        *score = weight;
    }
    let total = fold(scores, T::ZERO, T::plus);
    let inverse = if total == T::ZERO { T::ZERO } else { T::ONE / total };
    let mean = fold(slopes, T::ZERO, T::plus) * inverse;
    for (weight, slope) in scores.iter_mut().zip(slopes) {
        *slope = (*slope - *weight * mean) * inverse;
        *weight = *weight * inverse;
    }
}

/// A product multiplies a hidden key or query by 0, which gives NaN unless it is finite. One that
/// is seen has already made its slopes NaN.
#[inline(always)]
fn keep_finite<T: Real>(values: &mut [T]) {
    let is_finite = |value: &T| value.abs() < T::INFINITY;
    if !values.iter().fold(true, |all, value| all & is_finite(value)) {
        values.iter_mut().filter(|value| !is_finite(value)).for_each(|value| *value = T::ZERO);
    }
}

#[inline(always)]
fn store<T: Number + Real>(sums: &mut [T], pitch: usize, scale: Option<T>, to: Target<'_>) {
    let sums = &mut sums[..to.rows() * pitch];
    if let Some(scale) = scale {
        sums.iter_mut().for_each(|sum| *sum = *sum * scale);
    }
    to.assign(Matrix::dense(sums, to.rows(), pitch).block(0..to.rows(), 0..to.columns()));
}
