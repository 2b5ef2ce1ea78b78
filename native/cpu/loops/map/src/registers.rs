//! The memory that blocks pass through.

use std::cell::Cell;
use std::mem::MaybeUninit;

use crate::code::Code;

const LINE: usize = 64;

/// About what a thread keeps for its registers. A program with more values alive at once than this has
/// lines takes a line for each, which is about the size of the program itself.
const KEPT_BYTES: usize = 128 << 10;

/// A few registers of this size fit the L1 cache.
const BLOCK_BYTES: usize = 4 << 10;

/// A tile is larger than a block, so that each of its sides is several cache lines.
const TILE_BYTES: usize = 16 << 10;

/// Up to this many registers, a longer block saves more on its steps than it loses in the cache.
pub(crate) const FEW_REGISTERS: usize = 6;

#[repr(C, align(64))]
pub(crate) struct Line([u8; LINE]);

thread_local! {
    static KEPT: Cell<Vec<MaybeUninit<Line>>> = const { Cell::new(Vec::new()) };
}

/// The most elements in a block, and in a tile.
pub(crate) fn block_lengths(code: &Code) -> (usize, usize) {
    let share = (KEPT_BYTES / code.registers).max(LINE);
    let length = |bytes: usize| (1 << bytes.min(share).ilog2()) / code.width;
    (length(BLOCK_BYTES), length(TILE_BYTES))
}

/// The bytes from one register of `length` elements to the next.
pub(crate) fn pitch(code: &Code, length: usize) -> usize {
    // Registers a page apart would share cache sets, and loads would wait on unrelated stores.
    ((length * code.width).div_ceil(LINE) | 1) * LINE
}

/// Room on the stack for the registers of a small block.
pub(crate) type StackRegisters = MaybeUninit<[Line; 128]>;

/// One thread's registers.
pub(crate) struct Registers {
    lines: Vec<MaybeUninit<Line>>,
    /// The lines in one register.
    pitch: usize,
}

impl Registers {
    pub fn new(code: &Code, length: usize) -> Self {
        let (mut lines, pitch) = (KEPT.take(), pitch(code, length) / LINE);
        lines.reserve_exact(pitch * code.registers);
        Self { lines, pitch }
    }

    #[inline]
    pub fn address(&mut self, register: usize) -> *mut u8 {
        self.lines.as_mut_ptr().wrapping_add(register * self.pitch).cast()
    }
}

impl Drop for Registers {
    fn drop(&mut self) {
        if self.lines.capacity() * LINE <= 2 * KEPT_BYTES {
            KEPT.set(std::mem::take(&mut self.lines));
        }
    }
}
