//! The one lock that a small op takes. It opens the thread's share of every [`crate::Shards`], and it
//! announces the handles that the op uses, which spares it a pin on each.
//!
//! A watcher takes its seat and then looks whether a value is open. Whoever shuts a value then looks
//! at the seats. All four steps are `SeqCst`, so at least one of the two sees the other.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crossbeam_utils::{Backoff, CachePadded};

pub(crate) const SEATS: usize = 128;
const MARK_BITS: u32 = 21;
const FREE: u64 = 0;
const TAKEN: u64 = 1 << 63;

/// A taken seat holds three marks: what is written, lowest, and what is read.
static WORDS: [CachePadded<AtomicU64>; SEATS] =
    [const { CachePadded::new(AtomicU64::new(FREE)) }; SEATS];
static MOVES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HOME: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// The low bits of a handle. Two handles with one mark only make someone wait for nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(pub u64);

impl Mark {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn of(handle: i64) -> Self {
        let present = 1 << (MARK_BITS - 1);
        Self(handle as u64 & (present - 1) | present)
    }

    /// Waits for each seat that watches it. The caller has shut the value, and watches nothing.
    pub fn outwait_all(self) {
        (0..SEATS).for_each(|seat| self.outwait(seat));
    }

    /// As [`Self::outwait_all`], for the seats that write it.
    pub fn outwait_writers(self) {
        (0..SEATS).for_each(|seat| self.outwait_among::<1>(seat));
    }

    #[inline(always)]
    pub(crate) fn outwait(self, seat: usize) {
        self.outwait_among::<3>(seat);
    }

    #[inline(always)]
    fn outwait_among<const FIELDS: u32>(self, seat: usize) {
        let backoff = Backoff::new();
        loop {
            let word = WORDS[seat].load(SeqCst);
            let mark = |field| Self(word >> (field * MARK_BITS) & ((1 << MARK_BITS) - 1));
            if word == FREE || self == Self::NONE || (0..FIELDS).all(|field| mark(field) != self) {
                return;
            }
            backoff.snooze();
        }
    }
}

/// A thread keeps to one seat, and moves on if it meets another there. No seat belongs to a thread,
/// so a thread that ends strands nothing. Others may wait for a seat, so its work is short, and
/// waits for no lock that they can hold.
pub struct Seat {
    index: usize,
    marks: [Mark; 3],
    _on_one_thread: PhantomData<*const ()>,
}

impl Seat {
    #[inline(always)]
    pub fn take() -> Self {
        Self::watching(Mark::NONE, [Mark::NONE; 2])
    }

    #[inline(always)]
    pub fn watching(written: Mark, [a, b]: [Mark; 2]) -> Self {
        let word = TAKEN | written.0 | a.0 << MARK_BITS | b.0 << (2 * MARK_BITS);
        let home = HOME.get();
        let index = if home < SEATS && try_take(home, word) { home } else { move_home(word) };
        Self { index, marks: [written, a, b], _on_one_thread: PhantomData }
    }

    /// Waits for one seat in particular. The caller has no other.
    pub(crate) fn visit(index: usize) -> Self {
        let backoff = Backoff::new();
        while !try_take(index, TAKEN) {
            backoff.snooze();
        }
        Self { index, marks: [Mark::NONE; 3], _on_one_thread: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn index(&self) -> usize {
        self.index % SEATS
    }

    #[inline(always)]
    pub fn watches(&self, mark: Mark) -> bool {
        self.marks[0] == mark || self.marks[1] == mark || self.marks[2] == mark
    }

    #[inline(always)]
    pub fn written(&self) -> Mark {
        self.marks[0]
    }
}

impl Drop for Seat {
    #[inline(always)]
    fn drop(&mut self) {
        WORDS[self.index()].store(FREE, Release);
    }
}

#[inline(always)]
fn try_take(index: usize, word: u64) -> bool {
    WORDS[index].compare_exchange(FREE, word, SeqCst, Relaxed).is_ok()
}

#[cold]
fn move_home(word: u64) -> usize {
    let backoff = Backoff::new();
    loop {
        let index = MOVES.fetch_add(1, Relaxed) % SEATS;
        if try_take(index, word) {
            HOME.set(index);
            return index;
        }
        backoff.snooze();
    }
}
