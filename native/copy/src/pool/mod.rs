//! One lazily started thread pool. The calling thread always takes a share of the work, and never
//! waits for a worker that has not begun, so a busy or sleeping pool costs it nothing.

mod job;
mod workers;

use std::cell::Cell;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use workers::stop;

pub const MAX_THREADS: usize = 1024;

/// 0 until the first use.
static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static CAP: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// The size of the pool, the caller included. Until it is set, it is the container's CPU quota.
pub fn size() -> usize {
    if THREADS.load(Relaxed) == 0 {
        set_size(std::thread::available_parallelism().map_or(1, NonZero::get));
    }
    THREADS.load(Relaxed)
}

pub fn set_size(threads: usize) {
    THREADS.store(threads.clamp(1, MAX_THREADS), Relaxed);
}

/// How many threads work started on this thread may use. Inside a task it is 1.
pub fn threads() -> usize {
    size().min(CAP.get())
}

/// Runs `work` with [`threads`] at most `cap`.
#[inline]
pub fn capped<R>(cap: usize, work: impl FnOnce() -> R) -> R {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            CAP.set(self.0);
        }
    }
    let _restore = Restore(CAP.replace(CAP.get().min(cap.max(1))));
    work()
}

/// Runs `task(worker, index)` for each index below `tasks`, on at most `threads` threads.
///
/// `worker` is below `threads` and belongs to one thread for the whole call, so it can choose
/// scratch space. Indices are handed out in order. A task's panic is raised again in the caller.
pub fn run_on(threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
    let threads = threads.min(tasks);
    let threads = if threads > 1 { threads.min(self::threads()) } else { 1 };
    if threads == 1 {
        (0..tasks).for_each(|index| task(0, index));
    } else {
        job::run(threads, tasks, task);
    }
}

/// Runs `task(index)` for each index below `tasks`.
#[inline]
pub fn run(tasks: usize, task: impl Fn(usize) + Sync) {
    if tasks == 1 { task(0) } else { run_on(usize::MAX, tasks, &|_, index| task(index)) }
}

/// Runs `task` on each range of `grain` indices below `length`. The ranges do not depend on the
/// thread count. A grain should be 20 µs of work or more, to pay for waking a worker.
#[inline]
pub fn run_ranges(length: usize, grain: usize, task: impl Fn(Range<usize>) + Sync) {
    let grain = grain.max(1);
    run(pieces(length, grain), |index| task(index * grain..length.min((index + 1) * grain)));
}

/// `length.div_ceil(size)`. Small tensors are one piece, and would feel the division.
#[inline]
pub fn pieces(length: usize, size: usize) -> usize {
    if length <= size { length.min(1) } else { length.div_ceil(size) }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn runs_every_index_once_for_concurrent_callers() {
        set_size(4);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for length in 0..300 {
                        let sum = AtomicUsize::new(0);
                        run_ranges(length, 7, |range| {
                            sum.fetch_add(range.map(|i| i + 1).sum(), Relaxed);
                        });
                        assert_eq!(sum.into_inner(), length * (length + 1) / 2);
                    }
                });
            }
        });
    }

    #[test]
    fn a_panic_on_a_worker_reaches_the_caller() {
        set_size(4);
        // Neither task passes the barrier until a worker has joined.
        let both = Barrier::new(2);
        let outcome = std::panic::catch_unwind(|| {
            run_on(2, 2, &|worker, _| {
                both.wait();
                assert_eq!(worker, 0, "from a worker");
            });
        });
        assert!(outcome.unwrap_err().downcast_ref::<String>().unwrap().contains("from a worker"));
    }

    #[test]
    fn a_cap_keeps_work_on_the_caller() {
        set_size(4);
        let caller = std::thread::current().id();
        capped(1, || run(100, |_| assert_eq!(std::thread::current().id(), caller)));
        assert_eq!(threads(), 4);
    }
}
