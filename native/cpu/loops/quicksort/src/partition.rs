//! Partitions in place, a vector at a time.
//!
//! A batch from each end is set aside first, which leaves room to store each vector at both ends:
//! its low lanes stay at the left and its high lanes at the right, and the rest is overwritten.

use crate::Key;
use crate::network::REGISTERS;
use crate::vector::Vectors;

/// Vectors read for each choice of an end, a branch that cannot be predicted.
const BATCH: usize = REGISTERS / 2;
/// Batches between the one that is read and the one that is fetched.
const AHEAD: usize = 3;

/// Moves the keys above `pivot` to the end, and returns how many are not above it.
#[inline(always)]
pub fn partition<K: Key, S: Vectors<K>>(simd: S, keys: &mut [K], pivot: K) -> usize {
    let (length, batch) = (keys.len(), BATCH * S::LANES);
    assert!(length >= 2 * batch);
    let base = keys.as_mut_ptr();
    let mut ends = Ends { simd, base, pivot: simd.splat(pivot), low: 0, high: length };
    // SAFETY: reads are inside `left..right`, which only shrinks. The room `low..left` and
    // `right..high` adds up to two batches. The odd keys are fewer than a batch, so they fit at
    // either end; after them a batch is read from the end with less room, which leaves a batch of
    // room at both. At last the room is one gap of whole vectors. No key's value affects this.
    unsafe {
        let read_batch = |at: usize| base.add(at).cast::<[S::Vector; BATCH]>().read_unaligned();
        let (mut left, mut right) = (batch, length - batch);
        let (first, last) = (read_batch(0), read_batch(right));
        for _ in 0..length % S::LANES {
            let key = base.add(left).read();
            base.add(ends.low).write(key);
            base.add(ends.high - 1).write(key);
            ends.low += usize::from(key <= pivot);
            ends.high -= usize::from(key > pivot);
            left += 1;
        }
        for _ in 0..length / S::LANES % BATCH {
            ends.store(base.add(left).cast::<S::Vector>().read_unaligned());
            left += S::LANES;
        }
        while left < right {
            let at = if left - ends.low <= ends.high - right {
                left += batch;
                prefetch_batch::<K, S>(base.wrapping_add(left + AHEAD * batch));
                left - batch
            } else {
                right -= batch;
                prefetch_batch::<K, S>(base.wrapping_add(right).wrapping_sub((AHEAD + 1) * batch));
                right
            };
            ends.store_batch(read_batch(at));
        }
        ends.store_batch(first);
        ends.store_batch(last);
    }
    ends.low
}

#[inline(always)]
fn prefetch_batch<K: Key, S: Vectors<K>>(batch: *const K) {
    for line in (0..BATCH * size_of::<S::Vector>()).step_by(64) {
        tandem_simd::prefetch(batch.wrapping_byte_add(line));
    }
}

/// The keys before `low` are at most the pivot, and those from `high` on are above it.
struct Ends<K: Key, S: Vectors<K>> {
    simd: S,
    base: *mut K,
    pivot: S::Vector,
    low: usize,
    high: usize,
}

impl<K: Key, S: Vectors<K>> Ends<K, S> {
    /// # Safety
    /// There is room for a vector at `low`, and before `high`.
    #[inline(always)]
    unsafe fn store(&mut self, vector: S::Vector) {
        let (vector, above) = self.simd.split(vector, self.pivot);
        // SAFETY: the caller's promise.
        unsafe {
            self.base.add(self.low).cast::<S::Vector>().write_unaligned(vector);
            self.base.add(self.high - S::LANES).cast::<S::Vector>().write_unaligned(vector);
        }
        self.low += S::LANES - above;
        self.high -= above;
    }

    /// # Safety
    /// There is room for a batch at `low`, and before `high`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "an iterator keeps the batch in memory")]
    unsafe fn store_batch(&mut self, batch: [S::Vector; BATCH]) {
        for i in 0..BATCH {
            // SAFETY: each store uses up at most a vector of room at each end.
            unsafe { self.store(batch[i]) };
        }
    }
}
