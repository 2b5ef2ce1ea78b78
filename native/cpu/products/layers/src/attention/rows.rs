//! Attention with a key in each lane, for too few queries to fill a vector. It also takes over where
//! something hidden is not finite.

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::Context;
use tandem_base::{DType, Result};
use tandem_gemm::{
    Grid, Matrix, Outline, Plan, Product, Target, blocks, carve, in_lines, run_with_scratch,
};
use tandem_simd::math::exp_nonpositive;
use tandem_simd::pulp::{Simd, WithSimd};

use super::few::Few;
use super::{Head, Heads};
use crate::scores::{fold, scale_and_mask, weight};
use crate::vector::Float;

const QUERIES: usize = 128;
const KEYS: usize = 256;
/// The keys of each head are shared out until there are this many tasks.
const TASKS: usize = 256;

pub fn run<T: Float>(context: Context<'_>, count: usize, head: Heads<'_, '_, T>) -> Result<()> {
    let first = head(0);
    let (length, keys, width) = (first.query.rows(), first.key.rows(), first.value.columns());
    let rows = Rows::new(context.helpers, &first.part(0..length.min(QUERIES), 0..keys));
    // Reading a key and a value takes as long as several scores.
    let cost =
        |queries: f64, keys: usize| (queries + 8.0) * first.score_cost() * (keys + 16) as f64;
    let least = if let Products::Few(_) = rows.products { KEYS } else { 2 * KEYS };
    // The number of parts does not depend on the threads, so neither does their sum.
    let parts = if length <= QUERIES { (TASKS / count).min(keys / least) } else { 1 };
    if parts <= 1 {
        let partition = Grid { count, sizes: [length, 1], units: [QUERIES, 1] }
            .partition(|queries, _| cost(queries, keys));
        return run_with_scratch(
            context,
            partition.tasks(),
            rows.scratch_length(),
            &|scratch, task| {
                let (heads, [own, _]) = partition.task(task);
                for head in heads.map(head) {
                    for some in blocks(own.len(), QUERIES) {
                        rows.run(
                            head.part(own.start + some.start..own.start + some.end, 0..keys),
                            scratch,
                        );
                    }
                }
            },
        );
    }

    let (step, each) = (keys.div_ceil(parts), length * (width + 2));
    let mut states = context.scratch::<T>(count * parts * each)?;
    let to = Target::dense(&mut states, count * parts, each);
    let partition = Grid { count: count * parts, sizes: [1, 1], units: [1, 1] }
        .partition(|_, _| cost(length as f64, step));
    run_with_scratch(context, partition.tasks(), rows.scratch_length(), &|scratch, task| {
        for index in partition.task(task).0 {
            let start = index % parts * step;
            let part = head(index / parts).part(0..length, start..keys.min(start + step));
            let [sums, peaks, totals] = rows.add_up(part, scratch);
            // SAFETY: each part has a row of its own.
            let state = carve(unsafe { to.row_mut(index) }, [length * width, length, length]);
            state
                .into_iter()
                .zip([sums, peaks, totals])
                .for_each(|(to, from)| to.copy_from_slice(&from[..to.len()]));
        }
    })?;
    for (index, states) in states.chunks_mut(parts * each).enumerate() {
        let (first, others) = states.split_at_mut(each);
        let [sums, peaks, totals] = carve(first, [length * width, length, length]);
        for other in others.chunks_mut(each) {
            merge([sums, peaks, totals], carve(other, [length * width, length, length]));
        }
        divide(sums, totals, head(index).out);
    }
    Ok(())
}

/// Adds the sums, peaks and totals of other keys.
fn merge<T: Float>(
    [sums, peaks, totals]: [&mut [T]; 3],
    [more, other_peaks, other_totals]: [&mut [T]; 3],
) {
    let width = sums.len() / peaks.len();
    for (row, (sums, more)) in sums.chunks_mut(width).zip(more.chunks(width)).enumerate() {
        let peak = peaks[row].at_least(other_peaks[row]);
        let fade = |own: T| if own == peak { T::ONE } else { T::of((own - peak).to_f64().exp()) };
        let [this, other] = [peaks[row], other_peaks[row]].map(fade);
        sums.iter_mut().zip(more).for_each(|(sum, &more)| *sum = *sum * this + more * other);
        (peaks[row], totals[row]) = (peak, totals[row] * this + other_totals[row] * other);
    }
}

fn divide<T: Float>(sums: &mut [T], totals: &[T], out: Target<'_>) {
    for (sums, &total) in sums.chunks_mut(out.columns()).zip(&totals[..out.rows()]) {
        sums.iter_mut()
            .for_each(|sum| *sum = if total == T::ZERO { T::ZERO } else { *sum / total });
    }
    out.assign(Matrix::dense(sums, out.rows(), out.columns()));
}

/// How to compute the scores, and the weighted sums of the values.
#[allow(clippy::large_enum_variant, reason = "there is one for a call, on its stack")]
enum Products<T: 'static> {
    Planned([Plan<T>; 2]),
    Few(Few),
}

/// How to compute a head on one thread.
pub struct Rows<T: 'static> {
    products: Products<T>,
    room: [usize; 6],
}

impl<T: Float> Rows<T> {
    /// For heads that are no larger than this one.
    pub fn new(helpers: bool, Head { query, key, value, .. }: &Head<'_, T>) -> Self {
        let (rows, keys, width) = (query.rows(), key.rows().min(KEYS), value.columns());
        let room = |last| in_lines([rows * keys, rows * width, rows, rows, keys.max(width), last]);
        let few = (helpers && T::DTYPE == DType::F32).then(|| Few::choose(rows, *key, *value));
        if let Some(few) = few.flatten() {
            return Self { products: Products::Few(few), room: room(rows * query.columns()) };
        }
        let (scores, sums) = (Outline::dense::<T>(rows, keys), Outline::dense::<T>(rows, width));
        let plans = [
            Plan::new(
                helpers,
                [query.outline(), key.some_rows(0..keys).transposed().outline(), scores],
            ),
            Plan::new(helpers, [scores, value.some_rows(0..keys).outline(), sums]),
        ];
        let for_plans = plans[0].scratch_length().max(plans[1].scratch_length());
        Self { products: Products::Planned(plans), room: room(for_plans) }
    }

    pub fn scratch_length(&self) -> usize {
        self.room.iter().sum()
    }

    pub fn run(&self, head: Head<'_, T>, scratch: &mut [T]) {
        let [sums, _, totals] = self.add_up(head, scratch);
        divide(sums, totals, head.out);
    }

    /// Gives each query's weighted sum of the values, its largest score, and the total of its weights.
    fn add_up<'a>(&self, head: Head<'_, T>, scratch: &'a mut [T]) -> [&'a mut [T]; 3] {
        tandem_simd::dispatch(Block {
            head,
            products: &self.products,
            room: carve(scratch, self.room),
        });
        let [_, sums, peaks, totals, ..] = carve(scratch, self.room);
        [sums, peaks, totals]
    }
}

struct Block<'a, T: 'static> {
    head: Head<'a, T>,
    products: &'a Products<T>,
    room: [&'a mut [T]; 6],
}

impl<T: Float> WithSimd for Block<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, width) = (self.head.out.rows(), self.head.out.columns());
        for skips_hidden in [false, true] {
            self.add_up(simd, skips_hidden);
            let [_, sums, ..] = &self.room;
            if !self.head.hides() || !fold(&sums[..rows * width], T::ZERO, T::plus).is_nan() {
                break;
            }
        }
    }
}

impl<T: Float> Block<'_, T> {
    /// Leaves each query's weighted sum of the values, and the total of its weights, in the room.
    #[inline(always)]
    fn add_up<S: Simd>(&mut self, simd: S, skips_hidden: bool) {
        let room = std::mem::take(&mut self.room);
        let [scores, sums, peaks, totals, terms, scratch] = room;
        let (rows, width) = (self.head.out.rows(), self.head.out.columns());
        sums.fill(T::ZERO);
        peaks.fill(-T::INFINITY);
        totals.fill(T::ZERO);
        let (query, depth) = (self.head.query, self.head.query.columns());
        if let Products::Few(_) = self.products {
            Target::dense(scratch, rows, depth).assign(query);
        }
        for keys in blocks(self.head.seen_by(rows - 1), KEYS) {
            tandem_copy::pool::cancel::progress(tandem_gemm::TASK_WORK / 64);
            let count = keys.len();
            let block @ [key, value] =
                [self.head.key, self.head.value].map(|all| all.some_rows(keys.clone()));
            match self.products {
                Products::Planned([plan, _]) => {
                    let to = Target::dense(scores, rows, count);
                    plan.run(Product::new(query, key.transposed(), to), scratch);
                }
                Products::Few(few) => {
                    few.score(cast_slice(&scratch[..rows * depth]), block, cast_slice_mut(scores))
                }
            }
            for (row, scores) in scores.chunks_mut(count).take(rows).enumerate() {
                scale_and_mask(self.head.scale, self.head.mask, row, keys.clone(), scores, terms);
                scores[self.head.seen_by(row).saturating_sub(keys.start).min(count)..]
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
                    Target::dense(terms, 1, width).assign(self.head.value.some_rows(key..key + 1));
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
            match self.products {
                Products::Planned([_, plan]) => {
                    let (a, c) =
                        (Matrix::dense(scores, rows, count), Target::dense(sums, rows, width));
                    let bias = (keys.start > 0).then_some(*c);
                    plan.run(Product { a, b: value, bias, c }, scratch);
                }
                Products::Few(few) => {
                    few.add(cast_slice(&scores[..rows * count]), block, cast_slice_mut(sums))
                }
            }
        }
        self.room = [scores, sums, peaks, totals, terms, scratch];
    }
}
