//! A small op's access to its operands, under its thread's lock.

use std::cell::Cell;
use std::ops::Deref;

use tandem_base::DType;
use tandem_memory::{InteropDataBuffer, Writable};
use tandem_slots::{Mark, ThreadLock};

use crate::handles::BUFFERS;

/// A buffer's handle, and an offset in it.
pub type Run = (i64, usize);

/// Elements of a mapped file that the op uses.
#[derive(Clone, Copy)]
struct Use<'s> {
    buffer: &'s InteropDataBuffer,
    offset: usize,
    length: usize,
    writes: bool,
}

impl Use<'_> {
    fn is_sound(self) -> bool {
        self.buffer.check_file(self.offset..self.offset + self.length, self.writes).is_ok()
    }
}

/// After a `None` the op runs with pins and claims, which can sync and can tell what is wrong.
pub struct Borrows<'s> {
    lock: &'s ThreadLock,
    /// Filled from the front. An op on more mapped operands takes pins.
    uses: [Cell<Option<Use<'s>>>; 3],
}

impl<'s> Borrows<'s> {
    /// Runs `op`, and drops its result if a mapped file lost pages meanwhile. A run with pins then
    /// meets the same failure before it writes anything.
    #[inline(always)]
    pub fn during<R>(lock: &'s ThreadLock, op: impl FnOnce(&Self) -> Option<R>) -> Option<R> {
        let borrows = Self { lock, uses: Default::default() };
        let result = op(&borrows)?;
        (borrows.uses[0].get().is_none() || borrows.are_sound()).then_some(result)
    }

    /// Elements that the lock watches.
    #[inline(always)]
    pub fn read(&self, (handle, offset): Run, length: usize) -> Option<(DType, &'s [u8])> {
        let buffer = BUFFERS.borrow(self.lock, handle)?;
        let bytes = buffer.borrow(self.lock, Mark::of(handle), offset, length)?;
        if buffer.is_mapped() {
            self.note(buffer, offset, length, false)?;
        }
        Some((buffer.dtype(), bytes))
    }

    /// Elements of a buffer that the lock writes. Ask for them after the inputs.
    #[inline(always)]
    pub fn write(&self, (handle, offset): Run, length: usize) -> Option<(DType, Writable<'s>)> {
        let buffer = BUFFERS.borrow(self.lock, handle)?;
        let elements = buffer.borrow_to_write(self.lock, Mark::of(handle), offset, length)?;
        if buffer.is_mapped() {
            self.note(buffer, offset, length, true)?;
        }
        Some((buffer.dtype(), elements))
    }

    #[cold]
    fn note(
        &self,
        buffer: &'s InteropDataBuffer,
        offset: usize,
        length: usize,
        writes: bool,
    ) -> Option<()> {
        // Another mapping may be of the same file, which its addresses do not show.
        let may_overlap = writes && self.uses().any(|input| !std::ptr::eq(input.buffer, buffer));
        let new = Use { buffer, offset, length, writes };
        self.uses.get(self.uses().count())?.set(Some(new));
        (!may_overlap && new.is_sound()).then_some(())
    }

    #[cold]
    fn are_sound(&self) -> bool {
        self.uses().all(Use::is_sound)
    }

    fn uses(&self) -> impl Iterator<Item = Use<'s>> {
        self.uses.iter().map_while(Cell::get)
    }
}

impl Deref for Borrows<'_> {
    type Target = ThreadLock;

    #[inline(always)]
    fn deref(&self) -> &ThreadLock {
        self.lock
    }
}
