//! Handles are not pointers. From the top, a handle holds a generation (29 bits), its table's kind
//! (4), a label (5) and a slot index (26). A slot's state holds the same upper 38 bits, an open
//! bit and a pin count, so one compare-and-swap both validates a handle and pins its value.

use std::cell::UnsafeCell;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use parking_lot::Mutex;
use tandem_base::abi::handle::{INDEX_BITS, KIND_BITS, LABEL_BITS};
use tandem_base::{Error, Result, ensure, error};

use crate::thread_lock::LOCKS;
use crate::{Mark, Shards, ThreadLock};

const KIND_SHIFT: u32 = INDEX_BITS + LABEL_BITS;
const GENERATION_SHIFT: u32 = KIND_SHIFT + KIND_BITS;
const LAST_GENERATION: u64 = u64::MAX >> GENERATION_SHIFT;
const INDEX: u64 = (1 << INDEX_BITS) - 1;
const OPEN: u64 = 1 << (INDEX_BITS - 1);
const PINS: u64 = OPEN - 1;
/// Threads take slots in runs this long, so they rarely share a cache line or the reserve's lock.
const BATCH: usize = 128;
/// The slots that lie in the table itself, where they are quickest to find.
const FIRST: usize = 8 * BATCH;
/// Chunk `n` holds the indices from `FIRST << n` to twice that.
const CHUNKS: usize = (INDEX_BITS - FIRST.ilog2()) as usize;

/// The kind of table that a handle claims to be from.
#[inline]
pub fn kind_of(handle: i64) -> u8 {
    (handle >> KIND_SHIFT) as u8 & ((1 << KIND_BITS) - 1)
}

struct Slot<T> {
    state: AtomicU64,
    /// A bit for each lock that may have borrowed the value. A close looks at no other.
    watchers: [AtomicU64; LOCKS.div_ceil(64)],
    value: UnsafeCell<Option<T>>,
}

impl<T> Slot<T> {
    const fn empty() -> Self {
        let watchers = [const { AtomicU64::new(0) }; _];
        Self { state: AtomicU64::new(0), watchers, value: UnsafeCell::new(None) }
    }

    /// Takes the value of a slot that this thread has left closed and unpinned.
    #[inline(always)]
    fn vacate(&self, handle: i64) -> T {
        for (word, watchers) in self.watchers.iter().enumerate() {
            let mut left = watchers.load(SeqCst);
            while left != 0 {
                Mark::of(handle).wait_for(64 * word + left.trailing_zeros() as usize);
                left &= left - 1;
            }
        }
        // SAFETY: no pin or borrow is left, none can begin, and only one thread gets here.
        unsafe { (*self.value.get()).take() }.expect("an open slot has a value")
    }
}

struct Reserve {
    free: Vec<u32>,
    issued: usize,
}

/// Values that Java holds by handle.
pub struct Table<T> {
    kind: u8,
    noun: &'static str,
    first: [Slot<T>; FIRST],
    chunks: [OnceLock<Box<[Slot<T>]>>; CHUNKS],
    nearby: Shards<Vec<u32>>,
    reserve: Mutex<Reserve>,
}

// SAFETY: a value is shared only while pinned or watched, and is written or taken only by the thread
// that holds its slot: the inserter before it opens, or the last to leave after it closes.
unsafe impl<T: Send + Sync> Sync for Table<T> {}

impl<T> Table<T> {
    /// `kind` is from 1 to 15, and differs between tables. Errors call a value a `noun`.
    pub const fn new(kind: u8, noun: &'static str) -> Self {
        assert!(kind >= 1 && kind <= 15);
        Self {
            kind,
            noun,
            first: [const { Slot::empty() }; FIRST],
            chunks: [const { OnceLock::new() }; CHUNKS],
            nearby: Shards::new(),
            reserve: Mutex::new(Reserve { free: Vec::new(), issued: 0 }),
        }
    }

    #[inline]
    pub fn kind(&self) -> u8 {
        self.kind
    }

    pub fn insert(&self, value: T) -> Result<i64> {
        self.insert_labelled(value, 0)
    }

    /// Inserts with a `label` below 32 that Java can read from the handle without a call.
    #[inline]
    pub fn insert_labelled(&self, value: T, label: u8) -> Result<i64> {
        // A value that finds no slot drops only after the lock.
        let mut value = Some(value);
        let lock = ThreadLock::take();
        self.insert_at(&lock, label, |_| value.take().expect("it is made once"))
    }

    /// As [`Self::insert_labelled`], for a value that is made knowing its mark.
    #[inline(always)]
    pub fn insert_at(
        &self,
        lock: &ThreadLock,
        label: u8,
        make: impl FnOnce(Mark) -> T,
    ) -> Result<i64> {
        let index = match self.nearby.at(lock, Vec::pop) {
            Some(index) => index,
            None => self.refill(lock)?,
        };
        let slot = self.slot(index.into()).expect("a free index has a slot");
        let generation = (slot.state.load(Relaxed) >> GENERATION_SHIFT) + 1;
        let stamp = generation << GENERATION_SHIFT
            | u64::from(self.kind) << KIND_SHIFT
            | u64::from(label & ((1 << LABEL_BITS) - 1)) << INDEX_BITS;
        let handle = (stamp | u64::from(index)) as i64;
        // Its maker is the likeliest to use it.
        for (word, watchers) in slot.watchers.iter().enumerate() {
            watchers.store(u64::from(word == lock.index() / 64) << (lock.index() % 64), Relaxed);
        }
        // SAFETY: the slot came off a free list, so it is empty and ours alone.
        unsafe { slot.value.get().write(Some(make(Mark::of(handle)))) };
        slot.state.store(stamp | OPEN, Release);
        Ok(handle)
    }

    /// The value of an open handle that `lock` watches. It writes nothing that threads share.
    #[inline(always)]
    pub fn borrow<'s>(&'s self, lock: &'s ThreadLock, handle: i64) -> Option<&'s T> {
        assert!(lock.watches(Mark::of(handle)));
        let slot = self.slot(handle)?;
        let is_open = || is_open_as(slot.state.load(SeqCst), handle);
        if !is_open() {
            return None;
        }
        // Only this lock sets its bit, so one that is set now was set before that look.
        let (watchers, bit) = (&slot.watchers[lock.index() / 64], 1 << (lock.index() % 64));
        if watchers.load(SeqCst) & bit == 0 {
            watchers.fetch_or(bit, SeqCst);
            if !is_open() {
                return None;
            }
        }
        // SAFETY: it was open with this lock among its watchers, so `vacate` waits for the lock.
        unsafe { &*slot.value.get() }.as_ref()
    }

    /// The value, kept alive until the pin drops even if its handle is closed meanwhile.
    #[inline(always)]
    pub fn pin(&self, handle: i64) -> Result<Pinned<'_, T>> {
        let (slot, _) =
            self.update(handle, |state| state + 1).ok_or_else(|| self.refuse(handle))?;
        Ok(Pinned { table: self, slot, handle })
    }

    /// Ends a handle. The value drops now, or with its last pin.
    #[inline]
    pub fn close(&self, handle: i64) -> Result<()> {
        self.remove(handle, |_, value| value).map(drop)
    }

    /// As [`Self::close`], but `dispose` gets the value under this thread's lock, unless it is pinned.
    #[inline(always)]
    pub fn remove<R>(
        &self,
        handle: i64,
        dispose: impl FnOnce(&ThreadLock, T) -> R,
    ) -> Result<Option<R>> {
        let (slot, before) =
            self.update(handle, |state| state & !OPEN).ok_or_else(|| self.refuse(handle))?;
        Ok(if before & PINS == 0 {
            let (value, lock) = (slot.vacate(handle), ThreadLock::take());
            self.recycle(&lock, handle);
            Some(dispose(&lock, value))
        } else {
            None
        })
    }

    /// The handles that are open, as seen by one pass over the table.
    pub fn handles(&self) -> impl Iterator<Item = i64> {
        let slots = self.first.iter().chain(self.chunks.iter().map_while(OnceLock::get).flatten());
        slots.zip(0u64..).filter_map(|(slot, index)| {
            let state = slot.state.load(Relaxed);
            (state & OPEN != 0).then_some((state & !INDEX | index) as i64)
        })
    }

    /// Changes the state of the slot that `handle` names, if it is open under that handle.
    #[inline]
    fn update(&self, handle: i64, change: impl Fn(u64) -> u64) -> Option<(&Slot<T>, u64)> {
        let slot = self.slot(handle)?;
        let next = |state: u64| is_open_as(state, handle).then(|| change(state));
        Some((slot, slot.state.fetch_update(SeqCst, Acquire, next).ok()?))
    }

    #[inline(always)]
    fn slot(&self, handle: i64) -> Option<&Slot<T>> {
        let index = (handle as u64 & INDEX) as usize;
        self.first.get(index).or_else(|| self.later_slot(index))
    }

    #[inline(never)]
    fn later_slot(&self, index: usize) -> Option<&Slot<T>> {
        let chunk = (index / FIRST).ilog2() as usize;
        self.chunks[chunk].get()?.get(index - (FIRST << chunk))
    }

    /// Frees the slot of a handle that has ended.
    #[inline(always)]
    fn recycle(&self, lock: &ThreadLock, handle: i64) {
        // A slot whose generations are spent is retired, so no handle is ever valid twice.
        if handle as u64 >> GENERATION_SHIFT < LAST_GENERATION {
            self.nearby.at(lock, |free| {
                free.push((handle as u64 & INDEX) as u32);
                if free.len() > 2 * BATCH {
                    self.give_back(free);
                }
            });
        }
    }

    #[cold]
    fn give_back(&self, free: &mut Vec<u32>) {
        self.reserve.lock().free.extend(free.drain(..BATCH));
    }

    #[cold]
    fn refill(&self, lock: &ThreadLock) -> Result<u32> {
        let mut reserve = self.reserve.lock();
        if reserve.free.is_empty() {
            let first = reserve.issued;
            ensure!(
                first <= INDEX as usize,
                Memory,
                "{first} {}s are open, which is the limit",
                self.noun
            );
            if first >= FIRST && first.is_power_of_two() {
                let mut slots = Vec::new();
                let room = slots.try_reserve_exact(first);
                ensure!(room.is_ok(), Memory, "no memory to track over {first} {}s", self.noun);
                slots.resize_with(first, Slot::empty);
                self.chunks[(first / FIRST).ilog2() as usize].get_or_init(|| slots.into());
            }
            reserve.free.extend((first..first + BATCH).rev().map(|index| index as u32));
            reserve.issued += BATCH;
        }
        let rest = reserve.free.len().saturating_sub(BATCH);
        let mut batch = reserve.free.split_off(rest);
        drop(reserve);
        let index = batch.pop().expect("the reserve was not empty");
        self.nearby.at(lock, |free| free.append(&mut batch));
        Ok(index)
    }

    #[cold]
    fn refuse(&self, handle: i64) -> Error {
        if kind_of(handle) == self.kind {
            error!(Closed, "the {} is closed", self.noun)
        } else {
            error!(Argument, "{handle:#x} is not the handle of a {}", self.noun)
        }
    }
}

#[inline(always)]
fn is_open_as(state: u64, handle: i64) -> bool {
    state & !PINS == handle as u64 & !INDEX | OPEN
}

/// A value in use by a call.
pub struct Pinned<'a, T> {
    table: &'a Table<T>,
    slot: &'a Slot<T>,
    handle: i64,
}

impl<T> Pinned<'_, T> {
    #[cold]
    fn leave_last(&self) {
        let value = self.slot.vacate(self.handle);
        self.table.recycle(&ThreadLock::take(), self.handle);
        drop(value);
    }
}

impl<T> Deref for Pinned<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: nothing writes or takes the value of a pinned slot.
        unsafe { &*self.slot.value.get() }.as_ref().expect("an open slot has a value")
    }
}

impl<T> Drop for Pinned<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.slot.state.fetch_sub(1, AcqRel) & (OPEN | PINS) == 1 {
            self.leave_last();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::AtomicI64;

    use tandem_base::ErrorKind;

    use super::*;

    #[test]
    fn a_close_takes_effect_when_the_last_pin_drops() {
        let (table, value) = (Table::new(1, "thing"), Arc::new(7));
        let handle = table.insert(value.clone()).unwrap();
        let pin = table.pin(handle).unwrap();
        table.close(handle).unwrap();
        assert_eq!(table.pin(handle).err().map(|e| e.kind()), Some(ErrorKind::Closed));
        assert_eq!((**pin, Arc::strong_count(&value)), (7, 2));
        drop(pin);
        assert_eq!(Arc::strong_count(&value), 1);
    }

    #[test]
    fn refuses_every_handle_but_the_issued_one() {
        let table = Table::new(1, "thing");
        let stale = table.insert(1).unwrap();
        table.close(stale).unwrap();
        let handle = table.insert_at(&ThreadLock::take(), 5, |_| 2).unwrap();
        for wrong in (0..64).map(|bit| handle ^ (1 << bit)).chain([0, -1, stale]) {
            assert!(table.pin(wrong).is_err() && table.close(wrong).is_err(), "{wrong:#x}");
            let lock = ThreadLock::watching(Mark::NONE, [Mark::of(wrong), Mark::of(handle)]);
            assert_eq!([wrong, handle].map(|at| table.borrow(&lock, at)), [None, Some(&2)]);
        }
        assert_eq!(*table.pin(handle).unwrap(), 2);
    }

    #[test]
    fn grows_and_lists_its_handles() {
        let table = Table::new(2, "thing");
        let handles: Vec<_> = (0..5000).map(|i| table.insert(i).unwrap()).collect();
        assert!(handles.iter().zip(0..).all(|(&handle, i)| *table.pin(handle).unwrap() == i));
        assert_eq!(table.handles().collect::<Vec<_>>(), handles);
    }

    #[test]
    fn racing_pins_and_closes_drop_each_value_once() {
        let (table, value, shared) = (Table::new(1, "thing"), Arc::new(7), AtomicI64::new(0));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..20_000 {
                        let pin = table.pin(shared.load(Relaxed));
                        let _ =
                            table.close(shared.swap(table.insert(value.clone()).unwrap(), AcqRel));
                        assert!(pin.map_or(true, |pin| **pin == 7));
                    }
                });
            }
        });
        table.close(shared.into_inner()).unwrap();
        assert_eq!(Arc::strong_count(&value), 1);
    }
}
