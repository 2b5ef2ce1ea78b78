//! Everything that Java can hold by handle.

use std::sync::Arc;

use tandem_base::{Result, error};
use tandem_io::archive::Archive;
use tandem_memory::{Block, Exposure, Hold, InteropDataBuffer};
use tandem_slots::{Table, kind_of};

use crate::list::List;
use crate::policy::Policy;
use crate::tad_packs::Registered;

mod handle_kind {
    pub use tandem_base::abi::handle_kind::*;

    /// Java need not tell this kind from others. It is the last that a handle has room for.
    pub const LIST: u8 = (1 << tandem_base::abi::handle::KIND_BITS) - 1;
}

macro_rules! tables {
    ($($(#[$doc:meta])* $kind:ident $name:ident: $value:ty = $noun:literal;)+) => {
        $($(#[$doc])* pub static $name: Table<$value> = Table::new(handle_kind::$kind, $noun);)+

        /// Ends a handle of any kind, and drops its value.
        fn close(handle: i64) -> Result<()> {
            match kind_of(handle) {
                $(handle_kind::$kind => $name.close(handle),)+
                _ => Err(error!(Argument, "{handle:#x} is not a handle")),
            }
        }
    };
}

tables! {
    /// A handle's label is the code of its dtype.
    BUFFER BUFFERS: Arc<InteropDataBuffer> = "buffer";
    LEASE HOLDS: Hold = "lease";
    /// Memory that a `ByteBuffer` can still reach.
    LEASED_BLOCK EXPOSED: Exposure = "leased block";
    /// The registry: it keeps a pack alive for Java after the cache has dropped it.
    TAD_PACK TAD_PACKS: Registered = "TAD pack";
    BUDGET POLICIES: Policy = "budget";
    /// What users' managers took from the system.
    MANAGED_BLOCK MANAGED: Arc<Block> = "manager's block";
    ARCHIVE ARCHIVES: Archive = "archive";
    LIST LISTS: Box<List> = "compiled function";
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
        |lock, buffer| InteropDataBuffer::retire(lock, buffer),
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
