use std::cell::RefCell;

use crossbeam_utils::CachePadded;

use crate::thread_lock::{LOCKS, ThreadLock};

/// Per-thread state that other threads can visit: a value for each [`ThreadLock`].
pub struct Shards<T>([CachePadded<RefCell<Option<T>>>; LOCKS]);

// SAFETY: a value is reached only from its lock, so by one thread at a time, as in a mutex.
unsafe impl<T: Send> Sync for Shards<T> {}

impl<T: Default> Shards<T> {
    #[allow(clippy::new_without_default, reason = "it is made in constants")]
    pub const fn new() -> Self {
        Self([const { CachePadded::new(RefCell::new(None)) }; LOCKS])
    }

    /// Runs short `work` on this thread's shard.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        self.at(&ThreadLock::take(), work)
    }

    /// As [`Self::with`], for a thread that has its lock.
    #[inline(always)]
    pub fn at<R>(&self, lock: &ThreadLock, work: impl FnOnce(&mut T) -> R) -> R {
        work(self.0[lock.index()].borrow_mut().get_or_insert_with(T::default))
    }

    /// Visits every shard that was ever used, one at a time. The caller has no lock.
    pub fn each(&self, mut visit: impl FnMut(&mut T)) {
        ThreadLock::visit_all(|lock| {
            if let Some(value) = &mut *self.0[lock.index()].borrow_mut() {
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
            for _ in 0..2 * LOCKS {
                scope.spawn(|| (0..1000).for_each(|_| shards.with(|count| *count += 1)));
            }
        });
        let mut total = 0;
        shards.each(|count| total += *count);
        assert_eq!(total, 2 * LOCKS * 1000);
    }
}
