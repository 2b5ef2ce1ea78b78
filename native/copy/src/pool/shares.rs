//! Hands out the indices of a job's tasks.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use smallvec::SmallVec;

/// A run of indices, on a cache line of its own.
#[repr(align(64))]
pub struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Share {
    /// Cuts the indices below `tasks` into `count` even runs.
    #[inline]
    pub fn cut(tasks: usize, count: usize) -> SmallVec<[Share; 16]> {
        let (each, longer) = (tasks / count, tasks % count);
        let start = |share: usize| share * each + share.min(longer);
        (0..count).map(|i| Share { next: start(i).into(), end: start(i + 1) }).collect()
    }

    #[inline]
    fn claim(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|&index| index < self.end)
    }
}

/// Claims indices until none is left: first from the share of `member`, then from those after.
#[inline]
pub fn claims(shares: &[Share], member: usize) -> impl Iterator<Item = usize> {
    let (before, from) = shares.split_at(member.min(shares.len() - 1));
    // Every thread visits every share in the end, and a read does not take the line from the rest.
    let others =
        from[1..].iter().chain(before).filter(|share| share.next.load(Relaxed) < share.end);
    from[..1].iter().chain(others).flat_map(|share| std::iter::from_fn(|| share.claim()))
}
