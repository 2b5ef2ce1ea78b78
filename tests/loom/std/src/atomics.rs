//! One atomic for every type. In a race it has a twin of loom's, which starts at 0 and so holds the
//! difference from the value that the race began with.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};

use loom::sync::atomic::{AtomicU64, fence};

use crate::model::{execution, is_racing, take_atomic};

pub trait Word: Copy {
    fn bits(self) -> u64;
    fn of(bits: u64) -> Self;
}

macro_rules! words {
    ($($type:ty $(where $generic:ident)?: $of:expr,)+) => {
        $(impl$(<$generic>)? Word for $type {
            fn bits(self) -> u64 {
                self as u64
            }

            fn of(bits: u64) -> Self {
                $of(bits)
            }
        })+
    };
}

words! {
    bool: |bits| bits != 0,
    isize: |bits| bits as isize,
    usize: |bits| bits as usize,
    u64: |bits| bits,
    *mut T where T: |bits| bits as *mut T,
}

pub struct Atomic<T: Copy> {
    initial: T,
    latest: Cell<T>,
    execution: Cell<usize>,
    /// The twin, and what its 0 stands for.
    twin: RefCell<Option<(Rc<AtomicU64>, u64)>>,
}

// SAFETY: one model runs at a time, on one thread of the system.
unsafe impl<T: Copy> Send for Atomic<T> {}
// SAFETY: as above.
unsafe impl<T: Copy> Sync for Atomic<T> {}

impl<T: Word> Atomic<T> {
    pub const fn new(initial: T) -> Self {
        let (latest, execution) = (Cell::new(initial), Cell::new(0));
        Self { initial, latest, execution, twin: RefCell::new(None) }
    }

    /// `None` outside a race.
    fn twin(&self) -> Option<(Rc<AtomicU64>, u64)> {
        if self.execution.replace(execution()) != execution() {
            self.latest.set(self.initial);
            self.twin.take();
        }
        let begin = || (take_atomic(), self.latest.get().bits());
        is_racing().then(|| self.twin.borrow_mut().get_or_insert_with(begin).clone())
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.latest.get_mut()
    }

    pub fn load(&self, order: Ordering) -> T {
        let twin = self.twin();
        order_totally(order);
        twin.map_or(self.latest.get(), |(twin, zero)| T::of(twin.load(order).wrapping_add(zero)))
    }

    /// An exchange, because loom lets a plain store and another thread's exchange each hide the other.
    pub fn store(&self, value: T, order: Ordering) {
        self.swap(value, order);
    }

    pub fn swap(&self, value: T, order: Ordering) -> T {
        let swap = |twin: &AtomicU64, zero| twin.swap(value.bits().wrapping_sub(zero), order);
        self.modify(swap, |_| value.bits())
    }

    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        let add = |twin: &AtomicU64, _| twin.fetch_add(value.bits(), order);
        self.modify(add, |old| old.wrapping_add(value.bits()))
    }

    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.fetch_add(T::of(value.bits().wrapping_neg()), order)
    }

    pub fn fetch_and(&self, value: T, order: Ordering) -> T {
        self.change(order, |old| T::of(old.bits() & value.bits()))
    }

    pub fn fetch_or(&self, value: T, order: Ordering) -> T {
        self.change(order, |old| T::of(old.bits() | value.bits()))
    }

    pub fn fetch_update(
        &self,
        set: Ordering,
        fetch: Ordering,
        mut next: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let Some((twin, zero)) = self.twin() else {
            let old = self.latest.get();
            return next(old).map(|new| self.latest.replace(new)).ok_or(old);
        };
        let (value, mut last) = (|bits: u64| T::of(bits.wrapping_add(zero)), self.initial);
        let outcome = twin.fetch_update(set, fetch, |old| {
            last = next(value(old))?;
            Some(last.bits().wrapping_sub(zero))
        });
        let outcome = outcome.inspect(|_| self.latest.set(last));
        order_totally(set);
        outcome.map(value).map_err(value)
    }

    pub fn compare_exchange(&self, old: T, new: T, set: Ordering, fetch: Ordering) -> Result<T, T> {
        self.fetch_update(set, fetch, |seen| (seen.bits() == old.bits()).then_some(new))
    }

    fn change(&self, order: Ordering, change: impl Fn(T) -> T) -> T {
        self.fetch_update(order, Relaxed, |old| Some(change(old))).unwrap_or_else(|old| old)
    }

    /// One step, as `racing` does it to the twin and `plain` to the value.
    fn modify(&self, racing: impl Fn(&AtomicU64, u64) -> u64, plain: impl Fn(u64) -> u64) -> T {
        let old = match self.twin() {
            Some((twin, zero)) => racing(&twin, zero).wrapping_add(zero),
            None => self.latest.get().bits(),
        };
        self.latest.set(T::of(plain(old)));
        T::of(old)
    }
}

/// Loom takes `SeqCst` for `AcqRel`, except in a fence.
fn order_totally(order: Ordering) {
    if order == SeqCst && is_racing() {
        fence(SeqCst);
    }
}

impl<T: Word + Ord> Atomic<T> {
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        self.change(order, |old| old.max(value))
    }

    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        self.change(order, |old| old.min(value))
    }
}

impl<T: Word> From<T> for Atomic<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.latest.get().fmt(f)
    }
}
