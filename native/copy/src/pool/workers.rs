//! The worker threads. Each watches a mailbox of its own, so handing out work takes no shared lock.

use std::ptr::{null_mut, without_provenance_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use super::MAX_THREADS;
use super::job::Invitation;
use super::wait::spin_until;

// What a mailbox holds when it has no invitation.
const IDLE: *mut () = null_mut();
const BUSY: *mut () = without_provenance_mut(1);
const STOP: *mut () = without_provenance_mut(2);

/// CPUs fetch cache lines in pairs.
#[repr(align(128))]
pub struct Worker {
    mailbox: AtomicPtr<()>,
    /// Whether it will look into its mailbox again without being woken or started.
    is_awake: AtomicBool,
    thread: Mutex<Option<JoinHandle<()>>>,
}

static WORKERS: [Worker; MAX_THREADS - 1] = [const {
    Worker {
        mailbox: AtomicPtr::new(IDLE),
        is_awake: AtomicBool::new(false),
        thread: Mutex::new(None),
    }
}; MAX_THREADS - 1];

impl Worker {
    pub fn first(count: usize) -> &'static [Worker] {
        &WORKERS[..count]
    }

    pub fn is_idle(&self) -> bool {
        self.mailbox.load(Relaxed) == IDLE
    }

    /// Leaves `invitation` in its mailbox and returns true, if it is idle.
    pub fn offer(&'static self, invitation: Invitation) -> bool {
        let is_left = self.mailbox.compare_exchange(IDLE, invitation.0, SeqCst, Relaxed).is_ok();
        if is_left && !self.is_awake.load(SeqCst) && !self.is_awake.swap(true, SeqCst) {
            self.wake();
        }
        is_left
    }

    /// Takes `invitation` back and returns true, unless it was accepted.
    pub fn withdraw(&self, invitation: Invitation) -> bool {
        self.mailbox.load(Relaxed) == invitation.0
            && self.mailbox.compare_exchange(invitation.0, IDLE, Relaxed, Relaxed).is_ok()
    }

    #[cold]
    fn wake(&'static self) {
        let mut handle = self.thread.lock();
        if let Some(handle) = &*handle {
            return handle.thread().unpark();
        }
        let number = 1 + WORKERS.iter().take_while(|other| !std::ptr::eq(*other, self)).count();
        *handle =
            thread::Builder::new().name(format!("tandem-{number}")).spawn(|| self.serve()).ok();
        // If the system has no thread to give, the others do the work, and the next job tries again.
        if handle.is_none() {
            self.is_awake.store(false, SeqCst);
        }
    }

    fn serve(&self) {
        loop {
            if !spin_until(|| !self.is_idle()) {
                // Either this sees an offer, or its sender sees that it has to wake this thread.
                self.is_awake.store(false, SeqCst);
                if self.mailbox.load(SeqCst) == IDLE {
                    thread::park();
                }
                self.is_awake.store(true, SeqCst);
            }
            let message = self.mailbox.load(Relaxed);
            if message == STOP {
                return;
            }
            Invitation(message).prefetch();
            if message != IDLE
                && self.mailbox.compare_exchange(message, BUSY, Acquire, Relaxed).is_ok()
            {
                // It is idle before the job ends, so that the caller's next job finds it so.
                // SAFETY: the exchange took the invitation from the mailbox.
                unsafe { Invitation(message).accept(|| self.mailbox.store(IDLE, Release)) };
            }
        }
    }
}

/// Ends the workers, and waits for them. A later job starts new ones.
pub fn stop() {
    for worker in WORKERS.iter().filter(|worker| worker.thread.lock().is_some()) {
        while worker.mailbox.compare_exchange(IDLE, STOP, SeqCst, Relaxed).is_err() {
            thread::yield_now();
        }
        if let Some(handle) = worker.thread.lock().take() {
            handle.thread().unpark();
            // A task's panic was raised in its caller already.
            let _ = handle.join();
        }
        worker.is_awake.store(false, SeqCst);
        worker.mailbox.store(IDLE, SeqCst);
    }
}
