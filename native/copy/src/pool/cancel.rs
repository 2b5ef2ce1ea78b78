//! Ends a long op early, by unwinding from its next checkpoint on each of its threads.
//!
//! So no later stage meets what an earlier one left half made, and a kernel needs no code for it.
//! The pool has a checkpoint between tasks. A loop that can run for many milliseconds inside one
//! task calls [`progress`], and a task that waits for another calls [`check`] meanwhile.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// An op that ends sooner is never cancelled, so that a thread can still clean up.
const GRACE: Duration = Duration::from_millis(20);
/// The most that the time between two checkpoints counts. The system may have paused a short op.
const LONGEST_GAP: Duration = Duration::from_millis(5);
/// How often a watch asks.
pub(super) const PERIOD: Duration = Duration::from_millis(1);

/// Less work is not worth a visit to a thread-local.
const LEAST_WORK: usize = 1 << 12;
/// The work between two checkpoints: about 10 µs, or some hundred looks at the clock.
const SPAN: usize = 1 << 19;

// What a signal holds.
const RUNNING: u8 = 0;
/// The caller waits for the other threads. The next to pass a checkpoint answers with `RUNNING`.
const WAITING: u8 = 1;
const CANCELLED: u8 = 2;

/// Why an op gave no result.
#[derive(Debug, PartialEq, Eq)]
pub struct Cancelled;

/// Times one call, and asks on its thread whether to end it.
pub struct Watch {
    signal: AtomicU8,
    ask: fn() -> bool,
    last_look: Cell<Option<Instant>>,
    spent: Cell<Duration>,
}

/// What a thread knows of the op that it works for. Whoever sets it outlives the setting.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// Null unless the op can be cancelled.
    signal: *const AtomicU8,
    /// Null unless this thread may ask.
    watch: *const Watch,
}

// SAFETY: another thread gets only a link without a watch, from `for_helper`.
unsafe impl Send for Link {}

thread_local! {
    static LINK: Cell<Link> = const { Cell::new(Link::NONE) };
    static WORK_LEFT: Cell<usize> = const { Cell::new(SPAN) };
}

impl Watch {
    #[inline]
    pub fn new(ask: fn() -> bool) -> Self {
        Self { signal: RUNNING.into(), ask, last_look: None.into(), spent: Cell::default() }
    }

    /// Runs `work`, whose checkpoints end it once this is cancelled.
    #[inline]
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> Result<R, Cancelled> {
        let link = Link { signal: &self.signal, watch: self };
        catch_unwind(AssertUnwindSafe(|| link.during(work))).map_err(|panic| {
            if is_cancellation(&*panic) { Cancelled } else { resume_unwind(panic) }
        })
    }

    /// A checkpoint that does not unwind.
    pub fn is_cancelled(&self) -> bool {
        let now = Instant::now();
        match self.last_look.get().map(|last| now - last) {
            None => self.last_look.set(Some(now)),
            Some(gap) if gap < PERIOD => {}
            Some(gap) => {
                self.last_look.set(Some(now));
                self.spent.set(self.spent.get() + gap.min(LONGEST_GAP));
                if self.spent.get() >= GRACE && (self.ask)() {
                    self.signal.store(CANCELLED, Relaxed);
                }
            }
        }
        self.signal.load(Relaxed) == CANCELLED
    }
}

impl Link {
    const NONE: Self = Self { signal: null(), watch: null() };

    pub(super) fn current() -> Self {
        LINK.get()
    }

    pub(super) fn for_helper(self) -> Self {
        Self { watch: null(), ..self }
    }

    pub(super) fn asks(self) -> bool {
        !self.watch.is_null()
    }

    #[inline]
    pub(super) fn during<R>(self, work: impl FnOnce() -> R) -> R {
        struct Restore(Link);
        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                LINK.set(self.0);
            }
        }
        let _restore = Restore(LINK.replace(self));
        work()
    }
}

/// A checkpoint, which costs the calling thread a look at the clock.
pub fn check() {
    let Link { signal, watch } = LINK.get();
    // SAFETY: both outlive the link, and only the watch's own thread has a link to it.
    let is_cancelled = match unsafe { (signal.as_ref(), watch.as_ref()) } {
        (_, Some(watch)) => watch.is_cancelled(),
        (Some(signal), None) => {
            signal.load(Relaxed) != RUNNING
                && signal.compare_exchange(WAITING, RUNNING, Relaxed, Relaxed) == Err(CANCELLED)
        }
        (None, None) => false,
    };
    if is_cancelled {
        // Unlike a panic, this prints nothing.
        resume_unwind(Box::new(Cancelled));
    }
}

/// A checkpoint once enough has added up. `work` is in multiply-adds of a product, or what takes as
/// long, and under 4,096 it counts for nothing.
#[inline(always)]
pub fn progress(work: usize) {
    #[inline(never)]
    fn add(work: usize) {
        let left = WORK_LEFT.get().checked_sub(work);
        WORK_LEFT.set(left.unwrap_or(SPAN));
        if left.is_none() {
            check();
        }
    }
    if work >= LEAST_WORK {
        add(work);
    }
}

/// A checkpoint for a thread that waits for others. Time counts only while they get on.
pub(super) fn check_for_others() {
    // SAFETY: as in `check`.
    if let Some(watch) = unsafe { LINK.get().watch.as_ref() }
        && watch.signal.compare_exchange(RUNNING, WAITING, Relaxed, Relaxed).is_ok()
    {
        watch.is_cancelled();
    }
}

pub(super) fn is_cancellation(panic: &(dyn Any + Send)) -> bool {
    panic.is::<Cancelled>()
}

/// Runs `work`, which is no part of the running op, without checkpoints.
pub fn unwatched<R>(work: impl FnOnce() -> R) -> R {
    Link::NONE.during(work)
}

/// Runs `work` without asking, as on a stack that the JVM does not know.
pub fn without_asking<R>(work: impl FnOnce() -> R) -> R {
    Link::current().for_helper().during(work)
}

/// Runs `work` on a new thread with a stack of `bytes`, while this one keeps watch. It returns
/// false, and has run nothing, if there is no watch to keep or no thread to be had.
pub fn on_new_stack(bytes: usize, work: &(dyn Fn() + Sync)) -> bool {
    let (link, threads) = (Link::current(), super::threads());
    let (done, outcome) = std::sync::mpsc::channel::<()>();
    let helper = link.for_helper();
    let run = move || {
        let _done = done;
        helper.during(|| super::capped(threads, work));
    };
    link.asks()
        && thread::scope(|scope| {
            let Ok(thread) = thread::Builder::new().stack_size(bytes).spawn_scoped(scope, run)
            else {
                return false;
            };
            while outcome.recv_timeout(PERIOD) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                check_for_others();
            }
            thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            true
        })
}
