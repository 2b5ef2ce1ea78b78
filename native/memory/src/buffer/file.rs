//! A primary side that is a mapped file, which can lose pages at any time.
//!
//! An access to a lost page completes, with unspecified values. So every use is checked before, to
//! change nothing, and after, to deliver nothing. The gate stays shut, because a seat checks nothing.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use tandem_base::Result;

use super::{HOST_READS, InteropDataBuffer, State};
use crate::Side;

/// A device's and an inode's number.
pub type FileId = (u64, u64);

pub trait MappedFile: Send + Sync {
    /// Fails unless what was read from `addresses`, or written there, is the file's.
    fn check(&self, addresses: Range<usize>, written: bool) -> Result<()>;

    /// Says that Java code can reach the pages from now on.
    fn expose(&self) {}

    /// Waits until the disk has what was written.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// The file and the address of its first byte, if they are known.
    fn origin(&self) -> Option<(FileId, usize)> {
        None
    }
}

impl State {
    /// Checks the first `bytes` of the primary side.
    pub fn check_file(&self, bytes: usize, written: bool) -> Result<()> {
        let start = self.address(Side::Primary).addr();
        self.file.as_ref().map_or(Ok(()), |file| file.check(start..start + bytes, written))
    }
}

impl InteropDataBuffer {
    /// Says that the primary side of a new buffer lies in `file`.
    pub fn set_file(&self, file: Box<dyn MappedFile>) {
        let mut state = self.state.lock();
        state.file = Some(file);
        self.publish(&state);
    }

    /// Takes the writes to a mapped file to its disk. A drop does too, but cannot report a failure.
    #[inline]
    pub fn flush(&self) -> Result<()> {
        if self.gate.load(Relaxed) & HOST_READS != 0 {
            return Ok(());
        }
        let mut state = self.state.lock();
        if state.persistent {
            state.sync(Side::Primary, self.bytes())?;
        }
        state.file.as_ref().map_or(Ok(()), |file| file.flush())
    }
}
