//! The one lock that a small op takes. It opens the thread's share of every [`crate::Shards`], and it
//! announces the handles that the op uses, which spares it a pin on each.
//!
//! A watcher takes its lock and then looks whether a value is open. Whoever shuts a value then looks
//! at the locks. All four steps are `SeqCst`, so at least one of the two sees the other.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crossbeam_utils::{Backoff, CachePadded};

pub(crate) const LOCKS: usize = if cfg!(feature = "few-locks") { 4 } else { 128 };
const MARK_BITS: u32 = 21;
const FREE: u64 = 0;
const TAKEN: u64 = 1 << 63;

struct Place {
    /// While it is taken, three marks: what is written, lowest, and what is read.
    word: AtomicU64,
    /// How many wait to visit it. Its thread would otherwise take it again before they could.
    visitors: AtomicUsize,
}

static PLACES: [CachePadded<Place>; LOCKS] = [const {
    CachePadded::new(Place { word: AtomicU64::new(FREE), visitors: AtomicUsize::new(0) })
}; LOCKS];
static MOVES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HOME: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// The low bits of a handle. Two handles with one mark only make someone wait for nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(pub u64);

impl Mark {
    pub const NONE: Self = Self(0);
    /// What a lock watches if it uses more handles than it can name.
    pub const ALL: Self = Self(1);

    #[inline(always)]
    pub fn of(handle: i64) -> Self {
        let present = 1 << (MARK_BITS - 1);
        Self(handle as u64 & (present - 1) | present)
    }

    #[inline(always)]
    fn covers(self, other: Self) -> bool {
        self == other || self == Self::ALL
    }

    /// Waits for each lock that watches it. The caller has shut the value, and watches nothing.
    pub fn wait_for_all(self) {
        (0..LOCKS).for_each(|lock| self.wait_for(lock));
    }

    /// As [`Self::wait_for_all`], for the locks that write it.
    pub fn wait_for_writers(self) {
        (0..LOCKS).for_each(|lock| self.wait_among::<1>(lock));
    }

    #[inline(always)]
    pub(crate) fn wait_for(self, lock: usize) {
        self.wait_among::<3>(lock);
    }

    #[inline(always)]
    fn wait_among<const FIELDS: u32>(self, lock: usize) {
        let backoff = Backoff::new();
        loop {
            let word = PLACES[lock].word.load(SeqCst);
            let mark = |field| Self(word >> (field * MARK_BITS) & ((1 << MARK_BITS) - 1));
            let is_watched = || (0..FIELDS).any(|field| mark(field).covers(self));
            if word == FREE || self == Self::NONE || !is_watched() {
                return;
            }
            backoff.snooze();
        }
    }
}

/// A thread keeps to one lock, and moves on if it meets another there. No lock belongs to a thread,
/// so a thread that ends strands nothing. Others may wait for a lock, so its work is short, and
/// waits for no lock that they can hold.
pub struct ThreadLock {
    index: usize,
    marks: [Mark; 3],
    _on_one_thread: PhantomData<*const ()>,
}

impl ThreadLock {
    #[inline(always)]
    pub fn take() -> Self {
        Self::watching(Mark::NONE, [Mark::NONE; 2])
    }

    #[inline(always)]
    pub fn watching(written: Mark, [a, b]: [Mark; 2]) -> Self {
        let word = TAKEN | written.0 | a.0 << MARK_BITS | b.0 << (2 * MARK_BITS);
        let home = HOME.get();
        let index = if home < LOCKS && try_as_home(home, word) { home } else { move_home(word) };
        Self { index, marks: [written, a, b], _on_one_thread: PhantomData }
    }

    /// For any number of handles. Whoever shuts a value that it ever borrowed waits for it.
    #[inline(always)]
    pub fn watching_all(writes: bool) -> Self {
        Self::watching(if writes { Mark::ALL } else { Mark::NONE }, [Mark::ALL, Mark::NONE])
    }

    /// Takes each lock in turn. The caller has no other.
    pub(crate) fn visit_all(mut visit: impl FnMut(&Self)) {
        let mut try_visit = |index: usize| {
            let taken = try_take(index, TAKEN);
            if taken {
                visit(&Self { index, marks: [Mark::NONE; 3], _on_one_thread: PhantomData });
            }
            taken
        };
        // Their threads may be descheduled, so they are all waited for at once.
        let mut awaited: Vec<_> =
            (0..LOCKS).filter(|&index| !try_visit(index)).map(Awaited::new).collect();
        let backoff = Backoff::new();
        while !awaited.is_empty() {
            backoff.snooze();
            awaited.retain(|lock| !try_visit(lock.0));
        }
    }

    #[inline(always)]
    pub(crate) fn index(&self) -> usize {
        self.index % LOCKS
    }

    #[inline(always)]
    pub fn watches(&self, mark: Mark) -> bool {
        self.marks[1].covers(mark) || self.marks[2] == mark || self.marks[0] == mark
    }

    #[inline(always)]
    pub fn writes(&self, mark: Mark) -> bool {
        self.marks[0].covers(mark)
    }
}

impl Drop for ThreadLock {
    #[inline(always)]
    fn drop(&mut self) {
        PLACES[self.index()].word.store(FREE, Release);
    }
}

struct Awaited(usize);

impl Awaited {
    fn new(index: usize) -> Self {
        PLACES[index].visitors.fetch_add(1, Relaxed);
        Self(index)
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        PLACES[self.0].visitors.fetch_sub(1, Relaxed);
    }
}

#[inline(always)]
fn try_take(index: usize, word: u64) -> bool {
    PLACES[index].word.compare_exchange(FREE, word, SeqCst, Relaxed).is_ok()
}

#[inline(always)]
fn try_as_home(index: usize, word: u64) -> bool {
    PLACES[index].visitors.load(Relaxed) == 0 && try_take(index, word)
}

#[cold]
fn move_home(word: u64) -> usize {
    let (backoff, first) = (Backoff::new(), MOVES.fetch_add(1, Relaxed) % LOCKS);
    loop {
        if let Some(index) = (first..LOCKS).chain(0..first).find(|&index| try_as_home(index, word))
        {
            HOME.set(index);
            return index;
        }
        backoff.snooze();
    }
}
