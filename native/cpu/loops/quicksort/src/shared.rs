//! Partitions one long run of keys on several threads.

use crate::{Key, Steps, share};

/// A thread partitions at least this many keys, which takes about 10 µs.
const LEAST: usize = 1 << 15;

/// As [`Steps::partition`], though in another order. Each thread partitions a piece, and then the
/// keys that are on the wrong side of the common boundary change places.
#[inline]
pub fn partition<K: Key>(steps: &Steps<K>, keys: &mut [K], pivot: K) -> usize {
    let count = if keys.len() < 2 * LEAST {
        1
    } else {
        tandem_copy::pool::threads().min(keys.len() / LEAST)
    };
    if count == 1 { (steps.partition)(keys, pivot) } else { in_pieces(steps, keys, pivot, count) }
}

#[inline(never)]
fn in_pieces<K: Key>(steps: &Steps<K>, keys: &mut [K], pivot: K, count: usize) -> usize {
    let (length, mut lows) = (keys.len(), vec![0; count]);
    let start = |piece: usize| piece * (length / count) + piece.min(length % count);
    let mut rest = &mut *keys;
    let pieces = (0..count).map(|i| take(&mut rest, start(i + 1) - start(i)));
    share(pieces.zip(&mut lows).collect(), |(piece, low)| *low = (steps.partition)(piece, pivot));

    let boundary: usize = lows.iter().sum();
    let (mut rest, mut early, mut late) = (keys, Vec::new(), Vec::new());
    for (i, low) in lows.into_iter().enumerate() {
        let (low, high) = take(&mut rest, start(i + 1) - start(i)).split_at_mut(low);
        let before = |start: usize, run: &[K]| boundary.saturating_sub(start).min(run.len());
        let (kept, strayed) = (before(start(i), low), before(start(i) + low.len(), high));
        late.push(&mut low[kept..]);
        early.push(&mut high[..strayed]);
    }
    let mut swaps = Vec::new();
    while let (Some(high), Some(low)) = (early.last_mut(), late.last_mut()) {
        match high.len().min(low.len()).min(LEAST / 2) {
            0 if high.is_empty() => _ = early.pop(),
            0 => _ = late.pop(),
            length => swaps.push((take(high, length), take(low, length))),
        }
    }
    share(swaps, |(high, low)| high.swap_with_slice(low));
    boundary
}

fn take<'a, K>(keys: &mut &'a mut [K], length: usize) -> &'a mut [K] {
    keys.split_off_mut(..length).expect("the keys were counted")
}
