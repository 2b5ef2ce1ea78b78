//! A small op's access to its operands, in its thread's seat.

use std::cell::Cell;
use std::ops::Deref;

use tandem_base::DType;
use tandem_memory::{InteropDataBuffer, Writable};
use tandem_slots::{Mark, Seat};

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
pub struct Glances<'s> {
    seat: &'s Seat,
    /// Filled from the front. An op has three operands at most.
    uses: [Cell<Option<Use<'s>>>; 3],
}

impl<'s> Glances<'s> {
    /// Runs `op`, and drops its result if a mapped file lost pages meanwhile. A run with pins then
    /// meets the same failure before it writes anything.
    #[inline(always)]
    pub fn during<R>(seat: &'s Seat, op: impl FnOnce(&Self) -> Option<R>) -> Option<R> {
        let glances = Self { seat, uses: Default::default() };
        let result = op(&glances)?;
        (glances.uses[0].get().is_none() || glances.are_sound()).then_some(result)
    }

    /// Elements that the seat watches.
    #[inline(always)]
    pub fn read(&self, (handle, offset): Run, length: usize) -> Option<(DType, &'s [u8])> {
        let buffer = BUFFERS.glance(self.seat, handle)?;
        let bytes = buffer.glance(self.seat, Mark::of(handle), offset, length)?;
        if buffer.is_mapped() {
            self.note(buffer, offset, length, false)?;
        }
        Some((buffer.dtype(), bytes))
    }

    /// Elements of the buffer that the seat writes. Ask for them after the inputs.
    #[inline(always)]
    pub fn write(&self, (handle, offset): Run, length: usize) -> Option<(DType, Writable<'s>)> {
        let buffer = BUFFERS.glance(self.seat, handle)?;
        let elements = buffer.glance_to_write(self.seat, offset, length)?;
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
        self.uses[self.uses().count()].set(Some(new));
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

impl Deref for Glances<'_> {
    type Target = Seat;

    #[inline(always)]
    fn deref(&self) -> &Seat {
        self.seat
    }
}
