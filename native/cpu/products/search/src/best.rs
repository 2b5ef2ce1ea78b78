//! The best candidates so far, as a heap with the worst of them on top.

/// A score and an index, encoded so that the greater number is the better candidate.
pub type Entry = u128;

/// Worse than any candidate.
pub const VACANT: Entry = 0;

const SIGN: u64 = 1 << 63;

/// NaN is the worst score, and the lower index wins a tie.
#[inline(always)]
pub fn entry(score: f64, index: usize) -> Entry {
    // Adding zero turns -0 into 0, with which it ties.
    let bits = (score + 0.0).to_bits();
    let rank = if bits & SIGN == 0 { bits | SIGN } else { !bits };
    Entry::from(if score.is_nan() { 0 } else { rank }) << 64 | Entry::from(!(index as u64))
}

/// NaN for a vacant entry.
#[inline(always)]
pub fn score(entry: Entry) -> f64 {
    let rank = (entry >> 64) as u64;
    f64::from_bits(if rank & SIGN == 0 { !rank } else { rank & !SIGN })
}

pub fn index(entry: Entry) -> i64 {
    !(entry as i64)
}

/// Puts `entry` in place of the worst one, if it is better.
#[inline]
pub fn offer(heap: &mut [Entry], entry: Entry) {
    if entry <= heap[0] {
        return;
    }
    let mut at = 0;
    while 2 * at + 1 < heap.len() {
        let left = 2 * at + 1;
        let worse = left + usize::from(heap.get(left + 1).is_some_and(|&right| right < heap[left]));
        if heap[worse] >= entry {
            break;
        }
        heap[at] = heap[worse];
        at = worse;
    }
    heap[at] = entry;
}
