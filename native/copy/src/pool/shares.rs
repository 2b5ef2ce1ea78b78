//! Hands out the indices of a job's tasks.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use smallvec::SmallVec;

/// A run of indices, on a cache line of its own.
#[repr(align(64))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

pub struct Shares(SmallVec<[Share; 16]>);

impl Shares {
    /// Cuts the indices below `tasks` into `count` even runs.
    #[inline]
    pub fn new(tasks: usize, count: usize) -> Self {
        let (each, longer) = (tasks / count, tasks % count);
        let start = |share: usize| share * each + share.min(longer);
        Self((0..count).map(|i| Share { next: start(i).into(), end: start(i + 1) }).collect())
    }

    /// Claims indices until none is left: first from the share of `member`, then from those after.
    #[inline]
    pub fn claims(&self, member: usize) -> impl Iterator<Item = usize> {
        let (before, own) = self.0.split_at(member.min(self.0.len() - 1));
        own.iter().chain(before).flat_map(|share| std::iter::from_fn(move || share.claim()))
    }
}

impl Share {
    #[inline]
    fn claim(&self) -> Option<usize> {
        // Every thread visits every share in the end, and a read does not take the line from the rest.
        if self.next.load(Relaxed) >= self.end {
            return None;
        }
        Some(self.next.fetch_add(1, Relaxed)).filter(|&index| index < self.end)
    }
}
