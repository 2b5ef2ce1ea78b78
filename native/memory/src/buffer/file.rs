//! A primary side that is a mapped file, which can lose pages at any time.
//!
//! An access to a lost page completes, with unspecified values. So every use is checked before, to
//! change nothing, and after, to deliver nothing.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use tandem_base::Result;

use super::InteropDataBuffer;
use crate::Side;

/// A device's and an inode's number.
pub type FileId = (u64, u64);

pub trait MappedFile: Send + Sync {
    /// Fails unless what was read from `addresses`, or written there, is the file's. Once it has
    /// failed it always does.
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

impl InteropDataBuffer {
    /// Says that the primary side of a new buffer lies in `file`. That side is never replaced.
    pub fn set_file(&self, file: Box<dyn MappedFile>) {
        assert!(self.file.set(file).is_ok());
    }

    #[inline(always)]
    pub fn is_mapped(&self) -> bool {
        self.file.get().is_some()
    }

    /// Fails if the elements are in a mapped file that has lost them.
    #[inline]
    pub fn check_file(&self, elements: Range<usize>, written: bool) -> Result<()> {
        let Some(file) = self.file.get() else { return Ok(()) };
        let at = |element| self.primary.load(Relaxed).addr() + element * self.dtype.size();
        file.check(at(elements.start)..at(elements.end), written)
    }

    /// Takes the writes to a mapped file to its disk. A drop does too, but cannot report a failure.
    #[inline]
    pub fn flush(&self) -> Result<()> {
        let Some(file) = self.file.get() else { return Ok(()) };
        let mut state = self.state.lock();
        if state.persistent && !state.ticks.is_current(Side::Primary) {
            self.refresh(&mut state, Side::Primary)?;
        }
        file.flush()
    }
}
