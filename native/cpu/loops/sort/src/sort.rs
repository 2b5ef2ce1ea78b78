//! Stable sorts. They copy the input into keys first, so a racing writer cannot upset them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use bytemuck::{cast, cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::run_chunks;
use tandem_lines::{Line, Lines};
use tandem_reduce::tasks::GRAIN;
use tandem_simd::dispatch;

use crate::key::{Sortable, direction, sortable, with_sortable};

/// Lines up to this long are sorted by comparing every pair, which needs no vectors to be set up.
const PAIRWISE: usize = 6;

pub fn sort(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    descending: bool,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let dtype = sortable(input.dtype());
    let lines = Lines { context, axis, input: (input, dtype), outputs: &[(out, dtype)], spare: 0 };
    lines.run(&|Line { input, outputs: [out, ..], .. }| {
        with_sortable!(dtype, T => sort_line::<T>(cast_slice(input), descending, cast_slice_mut(out)));
    })
}

pub fn arg_sort(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    descending: bool,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let dtype = sortable(input.dtype());
    let outputs = &[(&*out, DType::I64)];
    let lines = Lines { context, axis, input: (input, dtype), outputs, spare: 0 };
    lines.run(&|Line { input, outputs: [out, ..], .. }| {
        with_sortable!(dtype, T => order::<T>(cast_slice(input), descending, cast_slice_mut(out)));
    })
}

/// Writes the indices that sort `values`, which no other thread changes, in ascending order.
pub fn order_of_doubles(values: &[f64], indices: &mut [i64]) {
    order(values, false, indices);
}

/// Writes the key of each value, and says whether a key has lost its value.
pub(crate) fn encode<T: Sortable>(values: &[T], direction: T::Key, keys: &mut [T::Key]) -> bool {
    let any_lost = AtomicBool::new(false);
    run_chunks(keys, GRAIN, |start, keys| {
        let lost = dispatch(tandem_simd::inlined(
            #[inline(always)]
            move || {
                let mut lost = false;
                for (key, value) in keys.iter_mut().zip(&values[start..]) {
                    *key = value.key() ^ direction;
                    lost |= value.is_lost();
                }
                lost
            },
        ));
        if lost {
            any_lost.store(true, Relaxed);
        }
    });
    any_lost.into_inner()
}

/// Calls `place(rank, index, value)` for each of at most [`PAIRWISE`] values.
#[inline(always)]
fn rank_pairwise<T: Sortable>(values: &[T], descending: bool, place: impl FnMut(usize, usize, T)) {
    #[inline(always)]
    fn rank<T: Sortable, const N: usize>(
        values: &[T],
        direction: T::Key,
        mut place: impl FnMut(usize, usize, T),
    ) {
        let values: [T; N] = std::array::from_fn(|i| values[i]);
        let keys: [T::Key; N] = std::array::from_fn(|i| values[i].key() ^ direction);
        for i in 0..N {
            let precedes = |j: usize| if j < i { keys[j] <= keys[i] } else { keys[j] < keys[i] };
            place((0..N).map(|j| usize::from(precedes(j))).sum(), i, values[i]);
        }
    }
    let direction = direction::<T>(descending);
    match values.len() {
        0 => {}
        1 => rank::<T, 1>(values, direction, place),
        2 => rank::<T, 2>(values, direction, place),
        3 => rank::<T, 3>(values, direction, place),
        4 => rank::<T, 4>(values, direction, place),
        5 => rank::<T, 5>(values, direction, place),
        _ => rank::<T, PAIRWISE>(values, direction, place),
    }
}

fn sort_line<T: Sortable>(values: &[T], descending: bool, out: &mut [T]) {
    if values.len() <= PAIRWISE {
        return rank_pairwise(values, descending, |rank, _, value| out[rank] = value);
    }
    let (direction, keys) = (direction::<T>(descending), cast_slice_mut::<T, T::Key>(out));
    let lost = encode(values, direction, keys);
    tandem_quicksort::sort(keys);
    let start_of = |key: T::Key| keys.partition_point(|&other| other < key ^ direction);
    let starts = lost.then(|| [T::default().key(), tandem_quicksort::Key::MAX].map(start_of));
    run_chunks(keys, GRAIN, |_, keys| {
        dispatch(tandem_simd::inlined(
            #[inline(always)]
            move || {
                for key in keys {
                    *key = cast(T::of_key(*key ^ direction));
                }
            },
        ));
    });
    // Zeros and NaNs are the only ties that can be told apart, so only they need their order back.
    if let Some(mut next) = starts {
        for &value in values.iter().filter(|value| value.is_nan() | (**value == T::default())) {
            let next = &mut next[usize::from(value.is_nan())];
            if let Some(slot) = out.get_mut(*next) {
                *slot = value;
            }
            *next += 1;
        }
    }
}

/// Writes the indices that sort `values`, with ties in their own order.
///
/// Each index is packed under as many of its key's top bits as fit, and the words are sorted. Only
/// words that tie on those bits, which few keys overflow, are packed again with the next bits.
pub(crate) fn order<T: Sortable>(values: &[T], descending: bool, words: &mut [i64]) {
    if values.len() <= PAIRWISE {
        return rank_pairwise(values, descending, |rank, index, _| words[rank] = index as i64);
    }
    let direction = direction::<T>(descending);
    let key = move |value: &T| -> i64 { (value.key() ^ direction).into() };
    let (least, greatest) = match size_of::<T>() {
        4 => (i32::MIN.into(), i32::MAX.into()),
        _ => range_of(values, key),
    };
    let index_bits = (values.len() | 1).ilog2() + 1;
    let packing = Packing { least, mask: (1 << index_bits) - 1, key_bits: 64 - index_bits };
    let unused = (greatest.abs_diff(least) | 1).leading_zeros();
    run_chunks(words, GRAIN, |start, words| {
        dispatch(tandem_simd::inlined(
            #[inline(always)]
            move || {
                for (i, (word, value)) in words.iter_mut().zip(&values[start..]).enumerate() {
                    *word = packing.pack(key(value), unused, (start + i) as i64);
                }
            },
        ));
    });
    packing.sort(words, unused, &|index| values.get(index).map_or(0, key));
    run_chunks(words, GRAIN, |_, words| words.iter_mut().for_each(|word| *word &= packing.mask));
}

/// The least and the greatest key.
fn range_of<T: Sortable>(values: &[T], key: impl Fn(&T) -> i64 + Sync + Copy) -> (i64, i64) {
    let of_part = |values: &[T]| {
        dispatch(tandem_simd::inlined(
            #[inline(always)]
            || {
                let (mut least, mut greatest) = (i64::MAX, i64::MIN);
                for value in values {
                    (least, greatest) = (least.min(key(value)), greatest.max(key(value)));
                }
                (least, greatest)
            },
        ))
    };
    if values.len() <= GRAIN {
        return of_part(values);
    }
    let (least, greatest) = (AtomicI64::new(i64::MAX), AtomicI64::new(i64::MIN));
    tandem_copy::pool::run_ranges(values.len(), GRAIN, |range| {
        let (low, high) = of_part(&values[range]);
        least.fetch_min(low, Relaxed);
        greatest.fetch_max(high, Relaxed);
    });
    (least.into_inner(), greatest.into_inner())
}

#[derive(Clone, Copy)]
struct Packing {
    least: i64,
    /// The bits of a word that hold the index.
    mask: i64,
    key_bits: u32,
}

impl Packing {
    /// Leaves out the top `skipped` bits of the key.
    #[inline(always)]
    fn pack(self, key: i64, skipped: u32, index: i64) -> i64 {
        ((key.wrapping_sub(self.least) << skipped) ^ i64::MIN) & !self.mask | index
    }

    fn sort(self, words: &mut [i64], skipped: u32, key_at: &(dyn Fn(usize) -> i64 + Sync)) {
        if !words.is_sorted() {
            tandem_quicksort::sort(words);
        }
        let skipped = skipped + self.key_bits;
        if skipped < 64 {
            self.sort_ties(words, skipped, key_at);
        }
    }

    /// Sorts each run of words that tie, by the bits of their keys after the `skipped` ones.
    fn sort_ties(self, words: &mut [i64], skipped: u32, key_at: &(dyn Fn(usize) -> i64 + Sync)) {
        let tie = |a: &i64, b: &i64| (a ^ b) & !self.mask == 0;
        if words.len() > GRAIN && tandem_copy::pool::threads() > 1 {
            let middle = words[words.len() / 2];
            let cut = words.partition_point(|word| *word < middle || tie(word, &middle));
            if cut < words.len() {
                let halves = <[_; 2]>::from(words.split_at_mut(cut)).map(Mutex::new);
                return tandem_copy::pool::run(2, |half| {
                    let words = std::mem::take(&mut *halves[half].lock().expect("it has one task"));
                    self.sort_ties(words, skipped, key_at);
                });
            }
        }
        for ties in words.chunk_by_mut(tie).filter(|ties| ties.len() > 1) {
            tandem_copy::pool::cancel::progress(2048 * ties.len());
            for word in ties.iter_mut() {
                let index = *word & self.mask;
                *word = self.pack(key_at(index as usize), skipped, index);
            }
            self.sort(ties, skipped, key_at);
        }
    }
}
