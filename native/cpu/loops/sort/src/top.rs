//! The greatest few of each line.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::run_chunks;
use tandem_lines::{Line, Lines};
use tandem_reduce::tasks::GRAIN;

use crate::key::{Sortable, sortable, with_sortable};
use crate::sort::order;

/// Values tested against the bar at once.
const GROUP: usize = 32;
/// The first bar comes from the maxima of this many interleaved samples,
const SAMPLES: usize = 64;
/// of a start of the line that is still in the L1 cache when it is read again.
const SAMPLED: usize = 4096;

/// A thread sifts at least this many values of a line, and this many for each that it keeps.
const LEAST_PART: (usize, usize) = (1 << 15, 64);

/// A key and its index.
type Candidate = [i64; 2];

/// Fills lines of the outputs' length, greatest first, with ties going to the lower index.
pub fn top_k(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    values: &mut ViewMut<'_>,
    indices: &mut ViewMut<'_>,
) -> Result<()> {
    let (dtype, length, k) = (sortable(input.dtype()), input.shape()[axis], values.shape()[axis]);
    let sorts = length < SAMPLES || k > length / 16;
    // The best are the same however a line is cut, so this may follow the threads.
    let parts = match length / LEAST_PART.0.max(k.saturating_mul(LEAST_PART.1)) {
        0 | 1 => 1,
        most => most.min(tandem_copy::pool::threads().div_ceil((input.length() / length).max(1))),
    };
    let spare = if sorts { length } else { 2 * room(k) * parts };
    let outputs = &[(&*values, dtype), (&*indices, DType::I64)];
    let lines = Lines { context, axis, input: (input, dtype), outputs, spare };
    lines.run(&|line| with_sortable!(dtype, T => top_of_line::<T>(line, sorts)))
}

/// The candidates that are kept while `k` are sought.
fn room(k: usize) -> usize {
    2 * k + 2 * GROUP
}

fn top_of_line<T: Sortable>(
    Line { input, outputs: [values, indices, _], spare, .. }: Line<'_>,
    sorts: bool,
) {
    let (input, indices) = (cast_slice::<_, T>(input), cast_slice_mut::<_, i64>(indices));
    let k = indices.len();
    if sorts {
        let all = cast_slice_mut(spare);
        order(input, true, all);
        indices.copy_from_slice(&all[..k]);
    } else {
        let candidates = cast_slice_mut(spare);
        let count = if candidates.len() > room(k) {
            sift_in_parts(input, k, candidates)
        } else {
            sift_part(input, k, candidates)
        };
        // Only a racing writer can leave fewer than k.
        indices[count.min(k)..].fill(0);
        let mut candidates: &mut [Candidate] = &mut candidates[..count];
        if count > 2 * k {
            keep_best(candidates, k);
            candidates = &mut candidates[..k];
        }
        candidates.sort_unstable_by_key(rank);
        indices.iter_mut().zip(candidates).for_each(|(index, candidate)| *index = candidate[1]);
    }
    run_chunks(cast_slice_mut(values), GRAIN / 4, |start, values| {
        for (value, &index) in values.iter_mut().zip(&indices[start..]) {
            *value = input.get(index as usize).copied().unwrap_or_default();
        }
    });
}

fn rank(&[key, index]: &Candidate) -> (Reverse<i64>, i64) {
    (Reverse(key), index)
}

/// As [`sift`], with a part of the values for each [`room`] of the candidates.
fn sift_in_parts<T: Sortable>(values: &[T], k: usize, candidates: &mut [Candidate]) -> usize {
    let (room, parts) = (room(k), candidates.len() / room(k));
    let start = |part: usize| part * (values.len() / parts) + part.min(values.len() % parts);
    let counts: Vec<_> = (0..parts).map(|_| AtomicUsize::new(0)).collect();
    run_chunks(candidates, room, |first, candidates| {
        let part = first / room;
        let count = sift_part(&values[start(part)..start(part + 1)], k, candidates);
        if count > k {
            keep_best(&mut candidates[..count], k);
        }
        candidates[..count.min(k)].iter_mut().for_each(|[_, index]| *index += start(part) as i64);
        counts[part].store(count.min(k), Relaxed);
    });
    counts.into_iter().map(AtomicUsize::into_inner).enumerate().fold(0, |kept, (part, count)| {
        candidates.copy_within(part * room..part * room + count, kept);
        kept + count
    })
}

fn sift_part<T: Sortable>(values: &[T], k: usize, candidates: &mut [Candidate]) -> usize {
    tandem_simd::dispatch(tandem_simd::inlined(
        #[inline(always)]
        || sift(values, k, candidates),
    ))
}

/// Gathers candidates that include the best `k`, and counts them. The bar rises whenever they fill
/// their room, so that most groups are passed over with a few vector comparisons.
#[inline(always)]
fn sift<T: Sortable>(values: &[T], k: usize, candidates: &mut [Candidate]) -> usize {
    // A key must be above the bar. Without one, every key passes.
    let mut bar = first_bar(values, k);
    let mut count = 0;
    let (groups, rest) = values.as_chunks::<GROUP>();
    for (i, group) in groups.iter().enumerate() {
        let mut passing = u32::MAX;
        if let Some(bar) = bar {
            let mut any = false;
            for value in group {
                any |= value.key() > bar;
            }
            if !any {
                continue;
            }
            passing = 0;
            for (lane, value) in group.iter().enumerate() {
                passing |= u32::from(value.key() > bar) << lane;
            }
        }
        while passing != 0 {
            let lane = passing.trailing_zeros() as usize;
            candidates[count] = [group[lane].key().into(), (i * GROUP + lane) as i64];
            (count, passing) = (count + 1, passing & (passing - 1));
        }
        if count + GROUP > candidates.len() {
            bar = Some(values[keep_best(&mut candidates[..count], k)].key());
            count = k;
        }
    }
    for (index, value) in (groups.len() * GROUP..).zip(rest) {
        candidates[count] = [value.key().into(), index as i64];
        count += usize::from(Some(value.key()) > bar);
    }
    count
}

/// Moves the best `k` to the front, and returns the index that the last of them holds.
fn keep_best(candidates: &mut [Candidate], k: usize) -> usize {
    candidates.select_nth_unstable_by_key(k - 1, rank).1[1] as usize
}

/// A key that at least `k` values are above, and not many more.
#[inline(always)]
fn first_bar<T: Sortable>(values: &[T], k: usize) -> Option<T::Key> {
    let place = SAMPLES.checked_sub(k)?;
    let mut maxima = [!<T::Key as tandem_quicksort::Key>::MAX; SAMPLES];
    for round in values[..values.len().min(SAMPLED)].as_chunks::<SAMPLES>().0 {
        for i in 0..SAMPLES {
            maxima[i] = maxima[i].max(round[i].key());
        }
    }
    tandem_quicksort::sort(&mut maxima);
    tandem_quicksort::Key::previous(maxima[place])
}
