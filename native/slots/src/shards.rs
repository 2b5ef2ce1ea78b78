use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::{Backoff, CachePadded};

const SHARDS: usize = 64;

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HOME: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Shard<T> {
    busy: AtomicBool,
    value: UnsafeCell<Option<T>>,
}

impl<T> Shard<T> {
    /// One atomic exchange in and a plain store out: half the cost of a mutex.
    #[inline]
    fn try_enter(&self) -> Option<Entered<'_, T>> {
        (!self.busy.swap(true, Acquire)).then(|| Entered(self))
    }
}

struct Entered<'a, T>(&'a Shard<T>);

impl<T> Entered<'_, T> {
    #[inline]
    fn value(&mut self) -> &mut Option<T> {
        // SAFETY: this guard set `busy`, so no other thread reaches the value until it drops.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Entered<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.busy.store(false, Release);
    }
}

/// Per-thread state that other threads can visit. A thread keeps to one shard and moves on if it
/// meets another there. No shard belongs to a thread, so a thread that ends strands nothing.
pub struct Shards<T>([CachePadded<Shard<T>>; SHARDS]);

// SAFETY: a value is reached by one thread at a time, as in a mutex.
unsafe impl<T: Send> Sync for Shards<T> {}

impl<T: Default> Shards<T> {
    #[allow(clippy::new_without_default, reason = "it is made in constants")]
    pub const fn new() -> Self {
        Self(
            [const {
                CachePadded::new(Shard {
                    busy: AtomicBool::new(false),
                    value: UnsafeCell::new(None),
                })
            }; SHARDS],
        )
    }

    /// Runs short `work` on this thread's shard.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let home = self.0.get(HOME.get()).and_then(|shard| shard.try_enter());
        let mut entered = home.unwrap_or_else(|| self.move_home());
        work(entered.value().get_or_insert_with(T::default))
    }

    /// Visits every shard that was ever used, one at a time.
    pub fn each(&self, mut visit: impl FnMut(&mut T)) {
        for shard in &self.0 {
            let backoff = Backoff::new();
            let mut entered = loop {
                match shard.try_enter() {
                    Some(entered) => break entered,
                    None => backoff.snooze(),
                }
            };
            if let Some(value) = entered.value() {
                visit(value);
            }
        }
    }

    #[cold]
    fn move_home(&self) -> Entered<'_, T> {
        let backoff = Backoff::new();
        loop {
            HOME.set(THREADS_SEEN.fetch_add(1, Relaxed) % SHARDS);
            if let Some(entered) = self.0[HOME.get()].try_enter() {
                return entered;
            }
            backoff.snooze();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loses_no_update_with_more_threads_than_shards() {
        let shards = Shards::<usize>::new();
        std::thread::scope(|scope| {
            for _ in 0..2 * SHARDS {
                scope.spawn(|| (0..1000).for_each(|_| shards.with(|count| *count += 1)));
            }
        });
        let mut total = 0;
        shards.each(|count| total += *count);
        assert_eq!(total, 2 * SHARDS * 1000);
    }
}
