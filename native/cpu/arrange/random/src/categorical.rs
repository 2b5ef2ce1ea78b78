//! Draws a class from each row of logits.
//!
//! A class's *gap* is how far its logit lies below the largest. Weights are integers, so their sums
//! are exact in any order, and every device draws the same class. Nothing is sorted.

use std::f64::consts::LN_2;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tandem_base::view::{Context, View};
use tandem_base::{DType, Element, Result, ensure};
use tandem_copy::pool::{self, Shared};
use tandem_simd::math::Real;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::{GRAIN, Stream};

/// Classes that are passed over together if none of them is kept.
const BLOCK: usize = 64;
const LANES: usize = 16;

#[derive(Clone, Copy)]
pub struct Categorical {
    /// The halvings of a weight for each unit of gap. It is absent for a temperature of 0.
    pub rate: Option<f32>,
    /// How many classes to keep, with any that tie with the last.
    pub top_k: usize,
    /// The share of their weight to keep, in units of 2⁻⁶⁴.
    pub top_p: Option<u64>,
}

impl Categorical {
    /// `logits` has at least one class along its last axis, and a row for each element of `output`.
    pub fn run(
        self,
        context: Context<'_>,
        stream: Stream,
        logits: &View<'_>,
        output: &mut [i64],
    ) -> Result<()> {
        match logits.dtype() {
            _ if output.is_empty() => Ok(()),
            DType::F64 => self.run_in::<f64>(context, stream, logits, output),
            _ => self.run_in::<f32>(context, stream, logits, output),
        }
    }

    fn run_in<T: Real + Element>(
        self,
        context: Context<'_>,
        stream: Stream,
        logits: &View<'_>,
        output: &mut [i64],
    ) -> Result<()> {
        let (layout, rows) = (logits.layout(), output.len());
        let last = layout.rank() - 1;
        let (classes, step, starts) =
            (layout.shape[last], layout.strides[last], layout.select(0..last));
        let grain = (GRAIN / classes.max(BLOCK)).max(1);
        let tasks = rows.div_ceil(grain);
        let (threads, blocks) = (pool::threads().min(tasks), classes.div_ceil(BLOCK));
        // In words: the logits and later the candidates, the gaps, and two values for each block.
        let half = classes.div_ceil(2);
        let each = (half * size_of::<T>() / 4).saturating_add(half + 2 * blocks);
        let mut scratch = context.scratch::<u64>(each.saturating_mul(threads))?;
        let (scratch, output) = (Shared::new(&mut scratch), Shared::new(output));
        let first_bad = AtomicUsize::new(usize::MAX);
        pool::run_on(threads, tasks, &|worker, task| {
            let own = task * grain..rows.min((task + 1) * grain);
            // SAFETY: a worker's number belongs to one thread, and tasks have different rows.
            let (room, results) =
                unsafe { (scratch.part(worker * each, each), output.part(own.start, own.len())) };
            let (sums, room) = room.split_at_mut(blocks);
            let (minima, room) = room.split_at_mut(blocks);
            let (gaps, values) = room.split_at_mut(half);
            for ((result, start), row) in
                results.iter_mut().zip(starts.offsets_in(own.clone())).zip(own)
            {
                let loaded = &mut bytemuck::cast_slice_mut::<_, T>(values)[..classes];
                tandem_copy::load(logits, start, step, loaded);
                let gaps = &mut bytemuck::cast_slice_mut(gaps)[..classes];
                if !tandem_simd::dispatch(Gaps { logits: loaded, gaps }) {
                    first_bad.fetch_min(row, Relaxed);
                    return;
                }
                *result = tandem_simd::dispatch(Row {
                    how: self,
                    gaps,
                    minima: &mut bytemuck::cast_slice_mut(minima)[..blocks],
                    sums,
                    candidates: bytemuck::cast_slice_mut(values),
                    bits: stream.value(row),
                }) as i64;
            }
        });
        let row = first_bad.into_inner();
        ensure!(row == usize::MAX, Argument, "row {row} has NaN or +infinity, or no finite logit");
        Ok(())
    }
}

/// Writes the bits of each gap, which sort as the gaps do. Says whether the row is valid.
struct Gaps<'a, T> {
    logits: &'a [T],
    gaps: &'a mut [u32],
}

impl<T: Real> WithSimd for Gaps<'_, T> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        let (runs, rest) = self.logits.as_chunks::<LANES>();
        let mut peaks = [-T::INFINITY; LANES];
        for run in runs {
            for (peak, &logit) in peaks.iter_mut().zip(run) {
                *peak = peak.at_least(logit);
            }
        }
        // Kept opaque, or the compiler narrows the loop above to suit the one below.
        let peaks = std::hint::black_box(peaks);
        let peak = peaks.iter().chain(rest).fold(-T::INFINITY, |peak, &x| peak.at_least(x));
        let mut widest = 0;
        for (gap, &logit) in self.gaps.iter_mut().zip(self.logits) {
            *gap = ((peak - logit).to_f64() as f32).abs().to_bits();
            widest = widest.max(*gap);
        }
        // Each kind of bad row has a gap of NaN.
        widest <= f32::INFINITY.to_bits()
    }
}

/// The weight of a gap.
#[derive(Clone, Copy)]
struct Weights {
    rate: f32,
    /// The bits of the number of classes, which a sum of weights needs to spare.
    spare: u32,
}

impl Weights {
    #[inline(always)]
    fn of(self, gap: u32) -> u64 {
        const TERMS: [f32; 7] = {
            let (mut terms, mut term, mut k) = ([1.0; 7], 1.0, 1);
            while k < 7 {
                term = term * LN_2 / k as f64;
                terms[k] = term as f32;
                k += 1;
            }
            terms
        };
        /// Adding it rounds to an integer, and leaves that in the low bits.
        const ROUNDER: f32 = (1 << 23) as f32;
        let halvings = (f32::from_bits(gap) * self.rate).at_most((63 - self.spare) as f32);
        let shifted = halvings + ROUNDER;
        let (whole, rest) = (shifted.to_bits() & 63, (shifted - ROUNDER) - halvings);
        let mut power = TERMS[6];
        for k in (0..6).rev() {
            power = power * rest + TERMS[k];
        }
        // SAFETY: the power is from 0.7 to 1.5, since no gap is NaN and the rate is above 0.
        let digits = unsafe { (power * (1 << 24) as f32).to_int_unchecked::<i32>() };
        (u64::from(digits as u32) << 38 >> self.spare) >> whole
    }

    /// Of the gaps up to `limit`.
    #[inline(always)]
    fn sum(self, gaps: &[u32], limit: u32) -> u64 {
        let mut sum = 0;
        for &gap in gaps {
            sum += self.of(gap) & u64::from(gap <= limit).wrapping_neg();
        }
        sum
    }
}

struct Row<'a> {
    how: Categorical,
    gaps: &'a [u32],
    /// The least gap in each block, and the weight that it keeps.
    minima: &'a mut [u32],
    sums: &'a mut [u64],
    candidates: &'a mut [u32],
    bits: u64,
}

impl WithSimd for Row<'_> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) -> usize {
        let (Categorical { rate, top_k, top_p }, classes) = (self.how, self.gaps.len());
        for (least, block) in self.minima.iter_mut().zip(self.gaps.chunks(BLOCK)) {
            *least = u32::MAX;
            for &gap in block {
                *least = gap.min(*least);
            }
        }
        let Some(rate) = rate else {
            let start = BLOCK * self.minima.iter().take_while(|&&least| least != 0).count();
            return start + self.gaps[start..].iter().take_while(|&&gap| gap != 0).count();
        };
        let weights = Weights { rate, spare: classes.ilog2() + 1 };
        let mut limit = if top_k < classes { self.gap_at_rank(top_k - 1) } else { u32::MAX };
        let mut total = self.add_up(weights, limit);
        if let Some(share) = top_p {
            let needed = fraction(total, share).max(1);
            // The classes past this gap weigh less together than what is left out.
            let halvings = 63.0 - ((total - needed).max(1) as f64).log2();
            let is_bounded = total > needed;
            let bound = (halvings / f64::from(rate)) as f32;
            let count = self.gather(if is_bounded { limit.min(bound.to_bits()) } else { limit });
            limit = gap_at_weight(&mut self.candidates[..count], weights, needed);
            total = self.add_up(weights, limit);
        }
        let mut target = fraction(total, self.bits);
        let mut passes =
            |weight: u64| target.checked_sub(weight).map(|left| target = left).is_some();
        let start = BLOCK * self.sums.iter().take_while(|&&sum| passes(sum)).count();
        let mut block = [0; BLOCK];
        for (weight, &gap) in block.iter_mut().zip(&self.gaps[start..]) {
            *weight = weights.of(gap) & u64::from(gap <= limit).wrapping_neg();
        }
        start + block.iter().take_while(|&&weight| passes(weight)).count()
    }
}

impl Row<'_> {
    /// The weight of the gaps up to `limit`.
    #[inline(always)]
    fn add_up(&mut self, weights: Weights, limit: u32) -> u64 {
        let mut total = 0;
        for ((sum, &least), block) in
            self.sums.iter_mut().zip(&*self.minima).zip(self.gaps.chunks(BLOCK))
        {
            *sum = if least <= limit { weights.sum(block, limit) } else { 0 };
            total += *sum;
        }
        total
    }

    /// Makes candidates of the gaps up to `limit`, and counts them.
    fn gather(&mut self, limit: u32) -> usize {
        let mut count = 0;
        let blocks = self.gaps.chunks(BLOCK).zip(&*self.minima);
        for (block, _) in blocks.filter(|&(_, &least)| least <= limit) {
            for &gap in block {
                self.candidates[count] = gap;
                count += usize::from(gap <= limit);
            }
        }
        count
    }

    /// The gap that would be at `rank` if they were sorted.
    fn gap_at_rank(&mut self, rank: usize) -> u32 {
        // It is no more than the block minimum of that rank.
        let minima = &mut self.candidates[..self.minima.len()];
        minima.copy_from_slice(self.minima);
        let bound =
            if rank < minima.len() { *minima.select_nth_unstable(rank).1 } else { u32::MAX };
        let count = self.gather(bound);
        *self.candidates[..count].select_nth_unstable(rank).1
    }
}

/// The least gap such that those up to it weigh `needed` or more, as all do together.
#[inline(always)]
fn gap_at_weight(mut gaps: &mut [u32], weights: Weights, mut needed: u64) -> u32 {
    while gaps.len() > 1 {
        let middle = gaps.len() / 2;
        gaps.select_nth_unstable(middle);
        let (near, far) = gaps.split_at_mut(middle);
        let weight = weights.sum(near, u32::MAX);
        (gaps, needed) = if weight >= needed { (near, needed) } else { (far, needed - weight) };
    }
    gaps[0]
}

/// `share / 2⁶⁴` of `total`, rounded down.
fn fraction(total: u64, share: u64) -> u64 {
    ((u128::from(total) * u128::from(share)) >> 64) as u64
}
