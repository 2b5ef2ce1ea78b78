use std::cell::RefCell;

use crossbeam_utils::CachePadded;

use crate::seat::{SEATS, Seat};

/// Per-thread state that other threads can visit: a value for each [`Seat`].
pub struct Shards<T>([CachePadded<RefCell<Option<T>>>; SEATS]);

// SAFETY: a value is reached only from its seat, so by one thread at a time, as in a mutex.
unsafe impl<T: Send> Sync for Shards<T> {}

impl<T: Default> Shards<T> {
    #[allow(clippy::new_without_default, reason = "it is made in constants")]
    pub const fn new() -> Self {
        Self([const { CachePadded::new(RefCell::new(None)) }; SEATS])
    }

    /// Runs short `work` on this thread's shard.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        self.at(&Seat::take(), work)
    }

    /// As [`Self::with`], for a thread that has its seat.
    #[inline(always)]
    pub fn at<R>(&self, seat: &Seat, work: impl FnOnce(&mut T) -> R) -> R {
        work(self.0[seat.index()].borrow_mut().get_or_insert_with(T::default))
    }

    /// Visits every shard that was ever used, one at a time. The caller has no seat.
    pub fn each(&self, mut visit: impl FnMut(&mut T)) {
        Seat::visit_all(|seat| {
            if let Some(value) = &mut *self.0[seat.index()].borrow_mut() {
                visit(value);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loses_no_update_with_more_threads_than_shards() {
        let shards = Shards::<usize>::new();
        std::thread::scope(|scope| {
            for _ in 0..2 * SEATS {
                scope.spawn(|| (0..1000).for_each(|_| shards.with(|count| *count += 1)));
            }
        });
        let mut total = 0;
        shards.each(|count| total += *count);
        assert_eq!(total, 2 * SEATS * 1000);
    }
}
