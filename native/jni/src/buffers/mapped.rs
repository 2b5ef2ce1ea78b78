//! Tells a buffer of the file that its memory lies in.

use std::ops::Range;

use tandem_base::Result;
use tandem_io::{ForeignWatch, Mapping};
use tandem_memory::{FileId, InteropDataBuffer, MappedFile, Side};

/// Has a new buffer check its uses, if its primary side is in a mapping of ours. Says whether it is.
pub fn watch(buffer: &InteropDataBuffer) -> bool {
    let first = (buffer.length() > 0).then(|| buffer.address(Side::Primary).addr());
    let mapping = first.and_then(Mapping::containing);
    mapping.map(|mapping| buffer.set_file(Box::new(Own(mapping)))).is_some()
}

/// As [`watch`], for a mapping of the JDK's.
///
/// # Safety
/// The primary side lies in a mapping, which its block keeps.
pub unsafe fn watch_foreign(buffer: &InteropDataBuffer) {
    let start = buffer.address(Side::Primary).addr();
    let addresses = start..start + buffer.length() * buffer.dtype().size();
    if !addresses.is_empty() {
        // SAFETY: the caller's promise. A buffer drops its file before its block.
        buffer.set_file(Box::new(Foreign(unsafe { ForeignWatch::new(addresses) })));
    }
}

struct Own(Mapping);

impl MappedFile for Own {
    fn check(&self, addresses: Range<usize>, written: bool) -> Result<()> {
        self.0.check(addresses, written)
    }

    fn expose(&self) {
        self.0.expose();
    }

    fn flush(&self) -> Result<()> {
        self.0.flush()
    }

    fn origin(&self) -> Option<(FileId, usize)> {
        self.0.origin()
    }
}

/// Java can reach it from the start, and its owner decides when it is synced.
struct Foreign(ForeignWatch);

impl MappedFile for Foreign {
    fn check(&self, _: Range<usize>, _: bool) -> Result<()> {
        self.0.check()
    }
}
