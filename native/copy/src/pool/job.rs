//! One call's tasks, shared between its caller and the workers that join it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::thread::{self, Thread};

use parking_lot::Mutex;

use super::workers;

type Task<'a> = dyn Fn(usize, usize) + Sync + 'a;

pub struct Job {
    /// Borrowed from the caller's stack, and valid only while a task is unfinished.
    task: *const Task<'static>,
    tasks: usize,
    pub threads: usize,
    next: AtomicUsize,
    unfinished: AtomicUsize,
    caller: Thread,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: the pointer is to a `Sync` closure, and every other field is `Send`.
unsafe impl Send for Job {}
// SAFETY: the pointer is to a `Sync` closure, and every other field is `Sync`.
unsafe impl Sync for Job {}

impl Job {
    /// Takes tasks until none is left.
    pub fn work(&self, worker: usize) {
        super::capped(1, || {
            loop {
                let index = self.next.fetch_add(1, Relaxed);
                if index >= self.tasks {
                    return;
                }
                // SAFETY: this task is unfinished, so `run` has not returned and its borrow holds.
                let task = unsafe { &*self.task };
                if let Err(panic) = catch_unwind(AssertUnwindSafe(|| task(worker, index))) {
                    *self.panic.lock() = Some(panic);
                }
                if self.unfinished.fetch_sub(1, AcqRel) == 1 && worker != 0 {
                    self.caller.unpark();
                }
            }
        });
    }

    fn is_finished(&self) -> bool {
        self.unfinished.load(Acquire) == 0
    }
}

pub fn run(threads: usize, tasks: usize, task: &Task<'_>) {
    let job = Arc::new(Job {
        // SAFETY: only the lifetime changes, and this function waits for every task to finish.
        task: unsafe { std::mem::transmute::<*const Task<'_>, *const Task<'static>>(task) },
        tasks,
        threads,
        next: AtomicUsize::new(0),
        unfinished: AtomicUsize::new(tasks),
        caller: thread::current(),
        panic: Mutex::new(None),
    });
    workers::offer(&job);
    job.work(0);
    workers::withdraw(&job);
    workers::spin_until(|| job.is_finished());
    while !job.is_finished() {
        thread::park();
    }
    if let Some(panic) = job.panic.lock().take() {
        resume_unwind(panic);
    }
}
