//! Everything that Java can hold by handle.

use std::sync::Arc;

use tandem_base::{Result, error};
use tandem_io::archive::Archive;
use tandem_memory::{Block, Exposure, Hold, InteropDataBuffer};
use tandem_slots::{Table, kind_of};

use crate::policy::Policy;
use crate::tad_packs::Registered;

macro_rules! tables {
    ($($(#[$doc:meta])* $kind:literal $name:ident: $value:ty = $noun:literal;)+) => {
        $($(#[$doc])* pub static $name: Table<$value> = Table::new($kind, $noun);)+

        /// Ends a handle of any kind, and drops its value.
        fn close(handle: i64) -> Result<()> {
            match kind_of(handle) {
                $($kind => $name.close(handle),)+
                _ => Err(error!(Argument, "{handle:#x} is not a handle")),
            }
        }
    };
}

tables! {
    /// A handle's label is the code of its dtype.
    1 BUFFERS: Arc<InteropDataBuffer> = "buffer";
    2 HOLDS: Hold = "lease";
    /// Memory that a `ByteBuffer` can still reach.
    3 EXPOSED: Exposure = "leased block";
    /// The registry: it keeps a pack alive for Java after the cache has dropped it.
    4 TAD_PACKS: Registered = "TAD pack";
    5 POLICIES: Policy = "budget";
    /// What users' managers took from the system.
    6 STOCK: Arc<Block> = "manager's block";
    7 ARCHIVES: Archive = "archive";
}

/// As [`close`], but a small result is kept for reuse. The handle ends even if this reports that
/// writes were lost.
#[inline(always)]
#[allow(clippy::redundant_closure, reason = "it carries the demand to inline")]
pub fn release(handle: i64) -> Result<()> {
    if kind_of(handle) != BUFFERS.kind() {
        return release_other(handle);
    }
    let unkept = BUFFERS.remove(
        handle,
        #[inline(always)]
        |seat, buffer| InteropDataBuffer::retire(seat, buffer),
    )?;
    unkept.flatten().map_or(Ok(()), |buffer| buffer.flush())
}

#[inline(never)]
fn release_other(handle: i64) -> Result<()> {
    if kind_of(handle) != HOLDS.kind() {
        return close(handle);
    }
    HOLDS.remove(handle, |_, hold| hold)?.map_or(Ok(()), Hold::close)
}
