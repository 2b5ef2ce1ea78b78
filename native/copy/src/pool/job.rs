//! One call's tasks, and the team that runs them.
//!
//! The caller is member 0. Each member invites the next few, so a large team gathers in a few steps
//! and no thread pays for waking all the others.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use parking_lot_core::{DEFAULT_PARK_TOKEN, DEFAULT_UNPARK_TOKEN};
use smallvec::SmallVec;
use tandem_simd::prefetch;

use super::cancel::{self, Link};
use super::shares::{Share, claims};
use super::wait::spin_until;
use super::workers::Worker;
use super::{CAP, MAX_THREADS};

/// The members that each member invites.
const FAN_OUT: usize = 4;
/// The bit of [`Job::holders`] that says the caller is asleep.
const PARKED: usize = 1 << (usize::BITS - 1);

/// The threads from outside the pool that are in a job. Each takes the core of one worker.
static CALLERS: Padded = Padded(AtomicUsize::new(0));

thread_local! {
    static IS_IN_JOB: Cell<bool> = const { Cell::new(false) };
}

#[repr(align(128))]
struct Padded(AtomicUsize);

/// It lies on the caller's stack. The alignment leaves room in its address for a member's number.
#[repr(C, align(1024))]
struct Job<'a> {
    task: &'a (dyn Fn(usize, usize) + Sync),
    shares: &'a [Share],
    members: usize,
    /// The threads that the caller may use, which the members divide for work inside their tasks.
    budget: usize,
    /// What the other members know of the caller's op.
    link: Link,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    /// Counts the invitations that are open or accepted. The job outlives them all.
    holders: Padded,
}

const _: () = assert!(align_of::<Job<'_>>() >= MAX_THREADS);

/// A job's address plus a member's number.
#[derive(Clone, Copy)]
pub struct Invitation(pub *mut ());

impl Invitation {
    /// Starts to fetch the job, which need not exist any more.
    pub fn prefetch(self) {
        prefetch(self.0.wrapping_byte_sub(self.0.addr() % MAX_THREADS));
    }

    /// Takes part in the job, calls `on_idle`, and then lets the job end.
    ///
    /// # Safety
    /// It was taken from a mailbox, so it is counted in the job's holders.
    pub unsafe fn accept(self, on_idle: impl FnOnce()) {
        let member = self.0.addr() % MAX_THREADS;
        let job = self.0.wrapping_byte_sub(member).cast::<Job<'_>>();
        // SAFETY: the job lives until this holder is subtracted, and is not touched afterwards.
        // Only its caller parks on its address, and it checks why it woke.
        unsafe {
            (*job).link.during(|| (*job).work(member));
            on_idle();
            if (*job).holders.0.fetch_sub(1, AcqRel) == PARKED | 1 {
                parking_lot_core::unpark_all(job.addr(), DEFAULT_UNPARK_TOKEN);
            }
        }
    }
}

impl Job<'_> {
    /// Takes tasks until none is left, or one unwinds.
    fn work(&self, member: usize) {
        // What the caller has just written is in another core's cache, so the misses should overlap.
        prefetch(std::ptr::from_ref(self.task).cast::<u8>());
        let threads = self.budget / self.members + usize::from(member < self.budget % self.members);
        let outer = (CAP.replace(threads), IS_IN_JOB.replace(true));
        let mut vacant = FAN_OUT * member + 1..self.members.min(FAN_OUT * (member + 1) + 1);
        let mut invited = SmallVec::<[(&Worker, Invitation); FAN_OUT]>::new();
        for index in claims(self.shares, member) {
            // A worker that was busy before the last task may be free now.
            while !vacant.is_empty()
                && let Some(offer) = self.invite(vacant.start)
            {
                invited.push(offer);
                vacant.start += 1;
            }
            let run = || {
                (self.task)(member, index);
                cancel::check();
            };
            if let Err(panic) = catch_unwind(AssertUnwindSafe(run)) {
                // A cancellation must not hide a bug.
                let mut first = self.panic.lock();
                if first.as_deref().is_none_or(cancel::is_cancellation) {
                    *first = Some(panic);
                }
                break;
            }
        }
        for (worker, invitation) in invited {
            if worker.withdraw(invitation) {
                self.holders.0.fetch_sub(1, Relaxed);
            }
        }
        CAP.set(outer.0);
        IS_IN_JOB.set(outer.1);
    }

    /// Tries the same worker first each time, whose cache has that member's part of the last op.
    fn invite(&self, member: usize) -> Option<(&'static Worker, Invitation)> {
        let workers = Worker::first(super::size().saturating_sub(CALLERS.0.load(Relaxed).max(1)));
        let (before, from) = workers.split_at((member - 1).min(workers.len()));
        let mut idle = from.iter().chain(before).filter(|worker| worker.is_idle()).peekable();
        idle.peek()?;
        let invitation =
            Invitation(std::ptr::from_ref(self).cast_mut().wrapping_byte_add(member).cast());
        self.holders.0.fetch_add(1, Relaxed);
        let worker = idle.find(|worker| worker.offer(invitation));
        if worker.is_none() {
            self.holders.0.fetch_sub(1, Relaxed);
        }
        Some((worker?, invitation))
    }

    fn wait_for_members(&self) {
        let holders = &self.holders.0;
        if spin_until(|| holders.load(Acquire) == 0) {
            return;
        }
        holders.fetch_or(PARKED, Relaxed);
        let is_held = || holders.load(Acquire) != PARKED;
        while is_held() {
            let key = std::ptr::from_ref(self).addr();
            let until = Link::current().asks().then(|| Instant::now() + cancel::PERIOD);
            // SAFETY: the key is an address of ours, and the callbacks neither panic nor park.
            unsafe {
                parking_lot_core::park(key, is_held, || {}, |_, _| {}, DEFAULT_PARK_TOKEN, until)
            };
            cancel::check_for_others();
        }
    }
}

pub fn run(members: usize, shares: &[Share], task: &(dyn Fn(usize, usize) + Sync)) {
    // The pool may have shrunk since `members` was chosen.
    let budget = super::threads().max(members);
    let (holders, link) = (Padded(AtomicUsize::new(0)), Link::current().for_helper());
    let job = Job { task, shares, members, budget, link, panic: Mutex::new(None), holders };
    let is_outermost = !IS_IN_JOB.get();
    if is_outermost {
        CALLERS.0.fetch_add(1, Relaxed);
    }
    job.work(0);
    job.wait_for_members();
    if is_outermost {
        CALLERS.0.fetch_sub(1, Relaxed);
    }
    if let Some(panic) = job.panic.lock().take() {
        resume_unwind(panic);
    }
}
