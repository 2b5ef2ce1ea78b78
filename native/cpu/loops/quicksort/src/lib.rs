//! Sorts and selects 32- and 64-bit integers. Every dtype is sorted as keys of one of the two.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod network;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod partition;
mod shared;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector;

use std::cmp::Reverse;

use bytemuck::Pod;
use parking_lot::Mutex;

/// Parts are split for other threads down to this length, about 25 µs of sorting.
const SHARED: usize = 1 << 13;
/// The most keys for the standard library's sort, which cannot be cancelled: some milliseconds.
const UNWATCHED: usize = 1 << 18;
/// Enough parts for each thread that their uneven lengths even out.
const PARTS_PER_THREAD: usize = 8;

/// The two steps of a quicksort, for one instruction set.
#[derive(Clone, Copy)]
pub struct Steps<K> {
    /// The most keys that `finish` takes. `partition` takes only more than this.
    short: usize,
    finish: fn(&mut [K]),
    /// Moves the keys above the pivot to the end, and returns how many are not above it.
    partition: fn(&mut [K], K) -> usize,
}

pub trait Key: Pod + Ord + Send + Sync {
    const MAX: Self;
    fn previous(self) -> Option<Self>;
    /// The vector steps of the current instruction set, if it has any.
    fn vector_steps() -> Option<Steps<Self>>;
}

macro_rules! keys {
    ($($key:ty),+) => {$(
        impl Key for $key {
            const MAX: Self = <$key>::MAX;

            fn previous(self) -> Option<Self> {
                self.checked_sub(1)
            }

            fn vector_steps() -> Option<Steps<Self>> {
                match tandem_simd::Isa::current() {
                    #[cfg(target_arch = "x86_64")]
                    tandem_simd::Isa::Avx512 => Some(avx512::steps()),
                    #[cfg(target_arch = "x86_64")]
                    tandem_simd::Isa::Avx2 => Some(avx2::steps()),
                    #[cfg(target_arch = "aarch64")]
                    tandem_simd::Isa::Neon => Some(neon::steps()),
                    _ => None,
                }
            }
        }
    )+};
}

keys!(i32, i64);

/// Sorts in ascending order, on the pool's threads if there are many keys.
pub fn sort<K: Key>(keys: &mut [K]) {
    let vector = K::vector_steps();
    let sort_part = |keys: &mut [K]| match &vector {
        Some(steps) => steps.sort(keys, patience(keys)),
        None => keys.sort_unstable(),
    };
    let most = if vector.is_some() { usize::MAX } else { UNWATCHED };
    if keys.len() <= SHARED || (tandem_copy::pool::threads() == 1 && keys.len() <= most) {
        return sort_part(keys);
    }
    let steps = vector.unwrap_or(Steps {
        short: 0,
        finish: <[K]>::sort_unstable,
        partition: partition_one_by_one,
    });
    let longest =
        (keys.len() / (PARTS_PER_THREAD * tandem_copy::pool::threads())).clamp(SHARED, most);
    let rounds = patience(keys);
    let mut parts = vec![keys];
    for _ in 0..rounds {
        let (mut long, short): (Vec<_>, _) =
            parts.into_iter().partition(|part| part.len() > longest);
        long.sort_unstable_by_key(|part| Reverse(part.len()));
        let done = Mutex::new(short);
        let finished = long.is_empty();
        share(long, |part| {
            let (low, high) = steps.split(part);
            done.lock().extend([low, high]);
        });
        parts = done.into_inner();
        if finished {
            break;
        }
    }
    parts.sort_unstable_by_key(|part| Reverse(part.len()));
    share(parts, sort_part);
}

/// Puts each of the ascending `ranks` where a sort would, on the pool's threads if there are many keys.
pub fn select<K: Key>(keys: &mut [K], ranks: &[usize]) {
    match K::vector_steps() {
        Some(steps) => steps.select(keys, 0, ranks, patience(keys)),
        None => select_by_halves(keys, 0, ranks),
    }
}

/// Runs `work` on every part, in order.
fn share<T: Send>(parts: Vec<T>, work: impl Fn(T) + Sync) {
    let parts: Vec<_> = parts.into_iter().map(|part| Mutex::new(Some(part))).collect();
    tandem_copy::pool::run(parts.len(), |index| {
        let part = parts[index].lock().take();
        part.into_iter().for_each(&work);
    });
}

/// How deep to partition before blaming the pivots, and turning to an algorithm without bad cases.
fn patience<K>(keys: &[K]) -> u32 {
    2 * (keys.len() | 1).ilog2()
}

impl<K: Key> Steps<K> {
    fn sort(&self, keys: &mut [K], patience: u32) {
        if keys.len() <= self.short {
            (self.finish)(keys);
        } else if patience == 0 {
            keys.sort_unstable();
        } else {
            let (low, high) = self.split(keys);
            self.sort(low, patience - 1);
            self.sort(high, patience - 1);
        }
    }

    /// `keys` starts at rank `first`.
    fn select(&self, keys: &mut [K], first: usize, ranks: &[usize], patience: u32) {
        if ranks.is_empty() {
        } else if keys.len() <= self.short {
            (self.finish)(keys);
        } else if patience == 0 {
            select_by_halves(keys, first, ranks);
        } else {
            let end = first + keys.len();
            let (low, high) = self.split(keys);
            let below = |limit| ranks.partition_point(|&rank| rank < limit);
            let (low_end, high_start) = (first + low.len(), end - high.len());
            self.select(low, first, &ranks[..below(low_end)], patience - 1);
            self.select(high, high_start, &ranks[below(high_start)..], patience - 1);
        }
    }

    /// Partitions, and returns the two ends. Any keys between them are in their final places.
    fn split<'a>(&self, keys: &'a mut [K]) -> (&'a mut [K], &'a mut [K]) {
        if keys.len() > SHARED {
            tandem_copy::pool::cancel::check();
        }
        let pivot = pivot(keys);
        let low = shared::partition(self, keys, pivot);
        if low < keys.len() {
            return keys.split_at_mut(low);
        }
        // The pivot is the greatest key, as is usual among duplicates: set its copies aside.
        let low = pivot.previous().map_or(0, |previous| shared::partition(self, keys, previous));
        (&mut keys[..low], &mut [])
    }
}

/// The median of a sample, which is larger where a partition costs more.
fn pivot<K: Key>(keys: &[K]) -> K {
    if keys.len() > 4096 {
        let step = (keys.len() / 32 - 1) | 1;
        let mut sample: [K; 31] = std::array::from_fn(|i| keys[(i + 1) * step]);
        return *sample.select_nth_unstable(15).1;
    }
    let median = |a: K, b: K, c: K| a.min(b).max(a.max(b).min(c));
    let step = keys.len() / 9;
    let at = |i: usize| keys[i * step + step / 2];
    let third = |i: usize| median(at(i), at(i + 3), at(i + 6));
    median(third(0), third(1), third(2))
}

fn partition_one_by_one<K: Key>(keys: &mut [K], pivot: K) -> usize {
    let mut low = 0;
    for i in 0..keys.len() {
        let stays = keys[i] <= pivot;
        keys.swap(i, low);
        low += usize::from(stays);
    }
    low
}

fn select_by_halves<K: Key>(keys: &mut [K], first: usize, ranks: &[usize]) {
    let Some(&middle) = ranks.get(ranks.len() / 2) else { return };
    let (low, _, high) = keys.select_nth_unstable(middle - first);
    select_by_halves(low, first, &ranks[..ranks.partition_point(|&rank| rank < middle)]);
    select_by_halves(high, middle + 1, &ranks[ranks.partition_point(|&rank| rank <= middle)..]);
}
