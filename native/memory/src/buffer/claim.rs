//! How a call gets at a buffer's elements: synced, pinned, and ticked when it is done.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, SeqCst};
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Error, Layout, Result, ensure, error};

use super::{Contents, FileId, HOST_READS, HOST_WRITES, InteropDataBuffer, PIN, State};
use crate::{Device, Side, Tick};

/// Above the pins, the gate counts each side's writers in 16 bits.
const WRITER_SHIFTS: [u32; 2] = [32, 48];
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Writes this many distinct elements. If that is all of them, nothing is copied first, and
    /// the write counts only after [`Claim::commit`].
    Overwrite(usize),
    /// Reads and writes.
    Update,
}

/// One side of a buffer. Its block cannot be replaced while this lives.
pub struct Claim<'a> {
    buffer: &'a InteropDataBuffer,
    address: NonNull<u8>,
    /// What its layouts and ranges count.
    dtype: DType,
    side: Side,
    writes: bool,
    /// False while a stale side waits to be overwritten, so a failed op loses nothing.
    valid: bool,
    /// Whether the side was stale when claimed.
    skipped_sync: bool,
    committed: bool,
}

impl InteropDataBuffer {
    /// The elements, on the side that `device` computes on.
    #[inline(always)]
    pub fn claim(&self, device: Device, access: Access) -> Result<Claim<'_>> {
        let writes = access != Access::Read;
        if device == Device::Cpu {
            let weight = weight(Side::Primary, writes);
            let gate = self.gate.fetch_add(weight, AcqRel);
            if admits_host(gate, writes) {
                return Ok(Claim::new(
                    self,
                    self.primary.load(Relaxed),
                    Side::Primary,
                    writes,
                    false,
                ));
            }
            self.gate.fetch_sub(weight, Relaxed);
        }
        self.claim_locked(device, access)
    }

    /// As [`Self::claim`], for elements of `dtype`, which `access` counts too.
    #[inline(always)]
    pub fn claim_as(&self, dtype: DType, device: Device, access: Access) -> Result<Claim<'_>> {
        if dtype == self.dtype {
            self.claim(device, access)
        } else {
            self.claim_as_other(dtype, device, access)
        }
    }

    /// Complex elements as their parts, or the reverse.
    #[inline(never)]
    fn claim_as_other(&self, dtype: DType, device: Device, access: Access) -> Result<Claim<'_>> {
        ensure!(dtype.part() == self.dtype.part(), DType, "{} is not {dtype}", self.dtype);
        let access = match access {
            Access::Overwrite(count) => {
                Access::Overwrite(count.saturating_mul(dtype.size()) / self.dtype.size())
            }
            other => other,
        };
        let mut claim = self.claim(device, access)?;
        if self.length_as(dtype) > 0 {
            Self::check_alignment(claim.address, dtype)?;
        }
        claim.dtype = dtype;
        Ok(claim)
    }

    /// Checks a run of elements of `dtype` against the buffer, and gives its bytes.
    #[inline]
    pub fn byte_range(&self, dtype: DType, offset: usize, length: usize) -> Result<Range<usize>> {
        let (size, capacity) = (dtype.size(), self.length_as(dtype));
        match offset.checked_add(length) {
            _ if length == 0 => Ok(0..0),
            Some(end) if end <= capacity => Ok(offset * size..end * size),
            _ => Err(outside(offset as isize, length as isize, capacity)),
        }
    }

    #[inline(always)]
    pub(super) fn holds(&self, offset: usize, length: usize) -> bool {
        offset.checked_add(length).is_some_and(|end| end <= self.length())
    }

    /// The rule on leases, for a device's op that gets at the elements through the host.
    pub fn check_leases(&self, device: Device, writes: bool) -> Result<()> {
        self.state.lock().check_leases(device, writes)
    }

    fn claim_locked(&self, device: Device, access: Access) -> Result<Claim<'_>> {
        let (side, writes) = (Side::of(device), access != Access::Read);
        if writes {
            self.state.lock().check_writable()?;
        }
        let (mut state, mut claim) = self.enter(device, writes)?;
        if side == Side::Special {
            state.check_leases(device, writes)?;
        }
        let skip_sync = access == Access::Overwrite(self.length()) && !state.ticks.is_current(side);
        if !skip_sync {
            self.refresh(&mut state, side)?;
        }
        self.publish(&state);
        (claim.valid, claim.skipped_sync) = (!skip_sync, skip_sync);
        Ok(claim)
    }

    /// Locks the state and pins a side, with a claim that ticks nothing yet. A write waits for
    /// those on the other side, because the later of the two would make the earlier stale.
    fn enter(&self, device: Device, writes: bool) -> Result<(MutexGuard<'_, State>, Claim<'_>)> {
        let side = Side::of(device);
        let mut first_wait = None;
        loop {
            let state = self.lock_with(device, Contents::Unspecified)?;
            let gate = self.gate.fetch_add(weight(side, writes), AcqRel);
            let claim = Claim::new(self, state.address(side), side, writes, true);
            if !writes || !has_writer(gate, side.other()) {
                return Ok((state, claim));
            }
            drop((claim, state));
            // The other write may be this thread's own, if a manager's callback got here.
            let waited = first_wait.get_or_insert_with(Instant::now).elapsed();
            ensure!(
                waited < LONGEST_WAIT,
                State,
                "a call is still writing the buffer's other side"
            );
            std::thread::sleep(Duration::from_micros(20));
        }
    }

    /// Ticks a write that has ended. Ticking only now, a sync that another thread made during the
    /// kernel cannot leave the other side stale but marked current.
    pub(super) fn finish_write(&self, side: Side, covers: bool) {
        let mut state = self.state.lock();
        // A lease or a raw tick may have declared the other side written meanwhile.
        if covers || state.ticks.is_current(side) {
            state.ticks.tick(side, Tick::Write);
            state.unfilled[side as usize] = false;
            // The other side became shared during the write. If it stays stale, its next use says so.
            let _ = state.write_through(self.bytes());
            self.publish(&state);
        }
    }
}

/// Whether the host may use the primary side as it is, with no tick.
#[inline(always)]
pub(super) fn admits_host(gate: usize, writes: bool) -> bool {
    if writes {
        gate & HOST_WRITES != 0 && !has_writer(gate, Side::Special)
    } else {
        gate & HOST_READS != 0
    }
}

/// What a claim adds to the gate.
#[inline(always)]
fn weight(side: Side, writes: bool) -> usize {
    PIN + if writes { 1 << WRITER_SHIFTS[side as usize] } else { 0 }
}

#[inline(always)]
fn has_writer(gate: usize, side: Side) -> bool {
    (gate >> WRITER_SHIFTS[side as usize]) as u16 != 0
}

#[cold]
fn outside(offset: isize, length: isize, capacity: usize) -> Error {
    error!(
        Index,
        "{length} elements at offset {offset} reach outside a buffer of {capacity} elements"
    )
}

impl<'a> Claim<'a> {
    #[inline]
    fn new(
        buffer: &'a InteropDataBuffer,
        address: *mut u8,
        side: Side,
        writes: bool,
        skipped_sync: bool,
    ) -> Self {
        let address = NonNull::new(address).expect("a claimed side is allocated");
        let (dtype, valid) = (buffer.dtype, !skipped_sync);
        Self { buffer, address, dtype, side, writes, valid, skipped_sync, committed: false }
    }

    /// Fails if the elements of `layout` are in a mapped file that has lost them. Call it before
    /// they are used, and again after.
    #[inline]
    pub fn check(&self, layout: &Layout) -> Result<()> {
        if !self.buffer.is_mapped() {
            return Ok(());
        }
        let (span, sizes) =
            (layout.span(usize::MAX)?, [self.dtype, self.buffer.dtype].map(DType::size));
        let stored = span.start * sizes[0] / sizes[1]..(span.end * sizes[0]).div_ceil(sizes[1]);
        self.buffer.check_file(stored, self.writes)
    }

    #[inline]
    fn length(&self) -> usize {
        self.buffer.length_as(self.dtype)
    }

    #[inline]
    pub fn view(&self, layout: Layout) -> Result<View<'_>> {
        // SAFETY: the pin keeps the block, which is aligned and holds the buffer's elements.
        unsafe { View::new(self.address, self.length(), self.dtype, layout) }
    }

    #[inline]
    pub fn view_mut(&mut self, layout: Layout) -> Result<ViewMut<'_>> {
        assert!(self.writes);
        // SAFETY: as in `view`, and a claim to write is granted only on a writable buffer.
        unsafe { ViewMut::new(self.address, self.length(), self.dtype, layout) }
    }

    /// The bytes of `length` elements from `offset` on. The side must not be on a GPU.
    #[inline]
    pub fn bytes(&self, offset: usize, length: usize) -> Result<&[u8]> {
        let range = self.buffer.byte_range(self.dtype, offset, length)?;
        // SAFETY: the range is inside the pinned block.
        Ok(unsafe {
            std::slice::from_raw_parts(self.address.as_ptr().add(range.start), range.len())
        })
    }

    #[inline]
    pub fn bytes_mut(&mut self, offset: usize, length: usize) -> Result<&mut [u8]> {
        assert!(self.writes);
        let range = self.buffer.byte_range(self.dtype, offset, length)?;
        // SAFETY: the range is inside the pinned block, which is writable.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(self.address.as_ptr().add(range.start), range.len())
        })
    }

    /// Whether no element can be in both. It settles the usual case without a look at a layout.
    #[inline]
    pub fn is_apart_from(&self, other: &Claim<'_>) -> bool {
        let [a, b] = [self, other].map(Claim::extent);
        (a.end <= b.start || b.end <= a.start) && !(self.is_mapped() && other.is_mapped())
    }

    /// The addresses of the whole side.
    #[inline]
    pub fn extent(&self) -> Range<usize> {
        self.addresses(&(0..self.length()))
    }

    #[inline]
    pub fn is_mapped(&self) -> bool {
        self.buffer.is_mapped()
    }

    /// Where a range of elements is: in a file, or else in the address space. Two buffers can be
    /// over the same memory, and two mappings over the same file.
    #[inline]
    pub fn place(&self, elements: &Range<usize>) -> (Option<FileId>, Range<usize>) {
        let Range { start, end } = self.addresses(elements);
        let file = self.buffer.file.get().filter(|_| self.side == Side::Primary);
        match file.and_then(|file| file.origin()) {
            Some((file, first)) => (Some(file), start - first..end - first),
            None => (None, start..end),
        }
    }

    #[inline]
    fn addresses(&self, elements: &Range<usize>) -> Range<usize> {
        let at = |element| self.address.addr().get() + element * self.dtype.size();
        at(elements.start)..at(elements.end)
    }

    /// Says that the write succeeded.
    #[inline]
    pub fn commit(mut self) {
        (self.valid, self.committed) = (true, true);
    }

    /// A call that a failed GPU refused must not make the host's copy stale.
    fn was_refused(&self) -> bool {
        !self.committed && self.side == Side::Special && self.buffer.state.lock().has_lost_device()
    }
}

impl Drop for Claim<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.writes && self.valid {
            // An exchange, not a load: a sync that clears the flag after it sees this write's elements.
            let settled = self.side == Side::Primary
                && self.buffer.gate.fetch_or(0, SeqCst) & HOST_WRITES != 0;
            if !settled && !self.was_refused() {
                self.buffer.finish_write(self.side, self.skipped_sync);
            }
        }
        self.buffer.gate.fetch_sub(weight(self.side, self.writes), AcqRel);
    }
}
