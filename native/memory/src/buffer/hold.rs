//! Access that outlasts a call.

use std::sync::Arc;

use tandem_base::{Result, error};

use super::{Contents, InteropDataBuffer};
use crate::{SharedBacking, Side, Space};

/// The values are shared with `Holds` in Java.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldKind {
    /// Reads on the host.
    Lease,
    /// Writes on the host, which count when the hold ends.
    WritableLease,
    /// Only keeps the blocks in place.
    Lock,
    /// Writes on the special side, which count when the hold ends.
    DevicePointer,
}

impl HoldKind {
    pub(super) const COUNT: usize = 4;

    pub fn from_code(code: i32) -> Result<Self> {
        let kinds = [Self::Lease, Self::WritableLease, Self::Lock, Self::DevicePointer];
        kinds.get(code as usize).copied().ok_or_else(|| error!(Argument, "no hold of kind {code}"))
    }
}

/// Keeps a buffer alive and its blocks in place.
pub struct Hold {
    buffer: Arc<InteropDataBuffer>,
    kind: HoldKind,
    side: Side,
    writes: bool,
}

impl Hold {
    pub fn new(buffer: &Arc<InteropDataBuffer>, kind: HoldKind) -> Result<Self> {
        let side = if kind == HoldKind::DevicePointer { Side::Special } else { Side::Primary };
        let mut state = match kind {
            HoldKind::Lock => buffer.state.lock(),
            _ => buffer.lock_with(buffer.device_of(side), Contents::Unspecified)?,
        };
        if kind == HoldKind::WritableLease {
            state.check_writable()?;
        }
        if kind != HoldKind::Lock {
            state.sync(side, buffer.bytes())?;
            buffer.publish(&state);
        }
        state.holds[kind as usize] += 1;
        let writes = matches!(kind, HoldKind::WritableLease | HoldKind::DevicePointer);
        Ok(Self { buffer: buffer.clone(), kind, side, writes: writes && !state.read_only })
    }

    pub fn buffer(&self) -> &InteropDataBuffer {
        &self.buffer
    }

    pub fn address(&self) -> *mut u8 {
        self.buffer.address(self.side)
    }

    /// Keeps the leased memory from reuse for as long as the result lives.
    pub fn share(&self) -> Result<Arc<SharedBacking>> {
        let leased = matches!(self.kind, HoldKind::Lease | HoldKind::WritableLease);
        let mut state = self.buffer.state.lock();
        let block = state.blocks[Side::Primary as usize].as_mut().filter(|_| leased);
        block.map(|block| block.share()).ok_or_else(|| error!(State, "the hold is not a lease"))
    }

    /// The space and address of each block.
    pub fn blocks(&self) -> Vec<(Space, usize)> {
        let state = self.buffer.state.lock();
        state.blocks.iter().flatten().map(|b| (b.space(), b.address().addr().get())).collect()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.writes {
            self.buffer.finish_write(self.side, true);
        }
        self.buffer.state.lock().holds[self.kind as usize] -= 1;
    }
}
