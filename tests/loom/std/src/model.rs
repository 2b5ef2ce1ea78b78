//! Runs a model: one thread sets it up, several race, and one checks the outcome.
//!
//! Loom's atomics and locks cannot be made in constants, and last for one execution. So a race makes
//! a supply of them first, and each of ours takes one when the race first touches it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use loom::sync::atomic::AtomicU64;
use loom::thread::{Builder, JoinHandle};

const ATOMICS: usize = 64;
const LOCKS: usize = 12;
const STACK_WORDS: usize = 32 << 10;
/// Unless `LOOM_MAX_PREEMPTIONS` says otherwise.
const PREEMPTIONS: usize = 2;

/// Models share the statics of the code under test.
static ALONE: Mutex<()> = Mutex::new(());
static EXECUTION: AtomicUsize = AtomicUsize::new(0);

struct Supply {
    atomics: Vec<Rc<AtomicU64>>,
    locks: Vec<Rc<loom::sync::Mutex<()>>>,
}

std::thread_local! {
    /// `None` outside a race.
    static SUPPLY: RefCell<Option<Supply>> = const { RefCell::new(None) };
}

/// Runs `model` once for each order of its race. It must leave the statics as it found them, but
/// for the atomics, which each execution starts anew.
pub fn explore(model: fn()) {
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(PREEMPTIONS);
    builder.max_branches = 100_000;
    let first = execution();
    builder.check(move || {
        SUPPLY.set(None);
        EXECUTION.fetch_add(1, Relaxed);
        spawn(model).join().unwrap();
    });
    let count = execution() - first;
    println!("{}: {count} executions", std::thread::current().name().unwrap_or_default());
    assert!(count > 1, "the threads never meet");
}

/// Runs each of `threads` on `shared` at once, and gives it back. A model has one race.
pub fn race<S: 'static, const N: usize>(shared: S, threads: [fn(&S); N]) -> S {
    let shared = Arc::new(shared);
    SUPPLY.set(Some(Supply {
        atomics: (0..ATOMICS).map(|_| Rc::default()).collect(),
        locks: (0..LOCKS).map(|_| Rc::default()).collect(),
    }));
    let started = threads.map(|work| {
        let shared = Sent(shared.clone());
        spawn(move || work(shared.get()))
    });
    started.into_iter().for_each(|thread| thread.join().unwrap());
    SUPPLY.set(None);
    Arc::into_inner(shared).expect("the threads have ended")
}

/// For the copy of the source that has the faults of `faults.json` in it, each behind this switch.
pub fn has_fault(index: usize) -> bool {
    static CHOSEN: LazyLock<Option<usize>> =
        LazyLock::new(|| std::env::var("TANDEM_FAULT").ok()?.parse().ok());
    *CHOSEN == Some(index)
}

struct Sent<S>(Arc<S>);

// SAFETY: loom's threads are all one thread of the system.
unsafe impl<S> Send for Sent<S> {}

impl<S> Sent<S> {
    fn get(&self) -> &S {
        &self.0
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    Builder::new().stack_size(STACK_WORDS).spawn(work).unwrap()
}

pub(crate) fn execution() -> usize {
    EXECUTION.load(Relaxed)
}

pub(crate) fn is_racing() -> bool {
    SUPPLY.with_borrow(Option::is_some)
}

/// One that holds 0.
pub(crate) fn take_atomic() -> Rc<AtomicU64> {
    SUPPLY.with_borrow_mut(|supply| supply.as_mut()?.atomics.pop()).expect("ATOMICS is too small")
}

/// The lock of a mutex, without its value.
#[derive(Default)]
pub struct Lock {
    execution: Cell<usize>,
    twin: Cell<Option<Rc<loom::sync::Mutex<()>>>>,
}

// SAFETY: one model runs at a time, on one thread of the system.
unsafe impl Send for Lock {}

impl Lock {
    pub const fn new() -> Self {
        Self { execution: Cell::new(0), twin: Cell::new(None) }
    }

    /// `None` outside a race, when there is nobody to keep out.
    pub fn acquire(&self) -> Option<loom::sync::MutexGuard<'_, ()>> {
        if !is_racing() {
            return None;
        }
        let is_current = self.execution.replace(execution()) == execution();
        let twin = self.twin.take().filter(|_| is_current).unwrap_or_else(|| {
            SUPPLY
                .with_borrow_mut(|supply| supply.as_mut()?.locks.pop())
                .expect("LOCKS is too small")
        });
        let address = Rc::as_ptr(&twin);
        self.twin.set(Some(twin));
        // SAFETY: `self` keeps the twin until a later execution, and no guard outlives its race.
        Some(unsafe { &*address }.lock().unwrap())
    }
}
