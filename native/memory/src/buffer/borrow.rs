//! How a small op gets at elements that are current on the host: under its lock, with no pin.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use tandem_slots::{Mark, ThreadLock};

use super::InteropDataBuffer;
use super::claim::admits_host;

/// Elements that a lock may write. They are no slice yet, because they may overlap its inputs.
pub struct Writable<'s> {
    first: *mut u8,
    bytes: usize,
    _lock: PhantomData<&'s ThreadLock>,
}

impl<'s> Writable<'s> {
    #[inline(always)]
    pub fn addresses(&self) -> Range<usize> {
        self.first.addr()..self.first.addr() + self.bytes
    }

    #[inline(always)]
    pub fn into_bytes(self) -> &'s mut [u8] {
        // SAFETY: the bytes are inside a writable block, which stays until the lock is released.
        unsafe { std::slice::from_raw_parts_mut(self.first, self.bytes) }
    }
}

impl InteropDataBuffer {
    /// A run of elements, for a lock that watches `mark`. `None` says to ask for a claim.
    #[inline(always)]
    pub fn borrow<'s>(
        &'s self,
        lock: &'s ThreadLock,
        mark: Mark,
        offset: usize,
        length: usize,
    ) -> Option<&'s [u8]> {
        assert!(lock.watches(mark));
        let (first, bytes) = self.open_run(mark, false, offset, length)?;
        // SAFETY: the bytes are inside a block that stays until the lock is released.
        Some(unsafe { std::slice::from_raw_parts(first, bytes) })
    }

    /// As [`Self::borrow`], for a lock that writes `mark`.
    #[inline(always)]
    pub fn borrow_to_write<'s>(
        &'s self,
        lock: &'s ThreadLock,
        mark: Mark,
        offset: usize,
        length: usize,
    ) -> Option<Writable<'s>> {
        assert!(lock.writes(mark));
        let (first, bytes) = self.open_run(mark, true, offset, length)?;
        Some(Writable { first, bytes, _lock: PhantomData })
    }

    /// What to wait for after shutting the gate.
    #[inline(always)]
    pub(super) fn mark(&self) -> Mark {
        Mark(self.mark.load(SeqCst))
    }

    #[inline(always)]
    fn open_run(
        &self,
        mark: Mark,
        writes: bool,
        offset: usize,
        length: usize,
    ) -> Option<(*mut u8, usize)> {
        assert!(mark != Mark::NONE);
        if self.mark() != mark {
            self.mark.compare_exchange(Mark::NONE.0, mark.0, SeqCst, Relaxed).ok()?;
        }
        if !admits_host(self.gate.load(SeqCst), writes) || !self.holds(offset, length) {
            return None;
        }
        let size = self.dtype.size();
        Some((self.primary.load(Relaxed).wrapping_add(offset * size), length * size))
    }
}
