//! The memory that blocks pass through.

use std::cell::Cell;
use std::mem::MaybeUninit;

use tandem_base::Result;
use tandem_view::{Context, Scratch};

use crate::code::Code;

const LINE: usize = 64;

/// What a thread keeps for its registers. Only a program with hundreds of values alive at once
/// needs more, and takes scratch space.
const KEPT_BYTES: usize = 128 << 10;

/// A few registers of this size fit the L1 cache.
const BLOCK_BYTES: usize = 4 << 10;

/// A tile is larger, so that each of its sides is several cache lines.
const TILE_BYTES: usize = 16 << 10;

#[repr(C, align(64))]
struct Line([u8; LINE]);

thread_local! {
    static KEPT: Cell<Vec<MaybeUninit<Line>>> = const { Cell::new(Vec::new()) };
}

/// The registers of every thread in one call.
pub(crate) struct Registers {
    /// The bytes from one register to the next.
    pitch: usize,
    /// The bytes of one thread's registers.
    bytes: usize,
    threads: usize,
    /// With its address, through which threads write their own parts.
    scratch: Option<(usize, Scratch<u8>)>,
}

/// One thread's registers.
#[derive(Clone, Copy)]
pub(crate) struct File {
    first: *mut u8,
    pitch: usize,
}

impl Registers {
    /// The most elements in a block, and in a tile.
    pub fn block_lengths(code: &Code<'_>) -> (usize, usize) {
        let share = (KEPT_BYTES / code.registers).max(8 * LINE);
        let length = |bytes: usize| (1 << bytes.min(share).ilog2()) / code.width;
        (length(BLOCK_BYTES), length(TILE_BYTES))
    }

    pub fn new(context: Context<'_>, code: &Code<'_>, length: usize) -> Result<Self> {
        let pitch = (length * code.width).next_multiple_of(LINE);
        let bytes = pitch * code.registers;
        if bytes <= KEPT_BYTES {
            return Ok(Self { pitch, bytes, threads: usize::MAX, scratch: None });
        }
        let threads = tandem_pool::threads();
        let mut scratch = context.scratch::<u8>(bytes * threads)?;
        Ok(Self { pitch, bytes, threads, scratch: Some((scratch.as_mut_ptr() as usize, scratch)) })
    }

    /// How many workers there is room for.
    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn with(&self, worker: usize, work: impl FnOnce(File)) {
        let pitch = self.pitch;
        if let Some((address, _)) = self.scratch {
            return work(File { first: (address + worker * self.bytes) as *mut u8, pitch });
        }
        let mut lines = KEPT.take();
        lines.reserve_exact(self.bytes / LINE);
        work(File { first: lines.as_mut_ptr().cast(), pitch });
        KEPT.set(lines);
    }
}

impl File {
    #[inline]
    pub fn address(self, register: usize) -> *mut u8 {
        self.first.wrapping_add(register * self.pitch)
    }
}
