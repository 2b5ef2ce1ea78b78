//! One lazily started thread pool. The calling thread always takes a share of the work, and never
//! waits for a worker that has not begun, so a busy or sleeping pool costs it nothing.
//!
//! Tasks must therefore not count on running at the same time.

pub mod cancel;
mod chunks;
mod job;
mod shares;
mod wait;
mod workers;

use std::cell::Cell;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use chunks::{Shared, run_chunks};
use shares::Share;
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

/// How many threads work started on this thread may use. Inside a task it is an even part of what
/// the task's caller had: each of 3 tasks on 12 threads may use 4, and each of 20 tasks only 1.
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
    match team_size(threads, tasks) {
        1 => run_alone(tasks, task),
        threads => job::run(threads, &Share::cut(tasks, 1), task),
    }
}

/// As [`run_on`], but each worker starts on a run of indices of its own, and only then helps with
/// the others'. One op after another then finds its part of a tensor in the same core's cache.
pub fn run_shared(threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
    match team_size(threads, tasks) {
        1 => run_alone(tasks, task),
        threads => job::run(threads, &Share::cut(tasks, threads), task),
    }
}

fn run_alone(tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
    for index in 0..tasks {
        if index > 0 {
            cancel::check();
        }
        task(0, index);
    }
}

#[inline]
fn team_size(threads: usize, tasks: usize) -> usize {
    if threads.min(tasks) > 1 { threads.min(tasks).min(self::threads()) } else { 1 }
}

/// Runs `task(index)` for each index below `tasks`. They are handed out in order.
#[inline]
pub fn run(tasks: usize, task: impl Fn(usize) + Sync) {
    if tasks == 1 { task(0) } else { run_on(usize::MAX, tasks, &|_, index| task(index)) }
}

/// Runs `task` on each range of `grain` indices below `length`, as [`run_shared`] does. The ranges
/// do not depend on the thread count. A grain should be a few microseconds of work or more.
#[inline]
pub fn run_ranges(length: usize, grain: usize, task: impl Fn(Range<usize>) + Sync) {
    let grain = grain.max(1);
    match pieces(length, grain) {
        1 => task(0..length),
        tasks => run_shared(usize::MAX, tasks, &|_, index| {
            task(index * grain..length.min((index + 1) * grain));
        }),
    }
}

/// `length.div_ceil(size)`. Small tensors are one piece, and would feel the division.
#[inline]
pub fn pieces(length: usize, size: usize) -> usize {
    if length <= size { length.min(1) } else { length.div_ceil(size) }
}
