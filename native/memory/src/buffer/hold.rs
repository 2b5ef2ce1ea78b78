//! Access that outlasts a call.

use std::sync::Arc;

use tandem_base::{Result, ensure, error};

use super::{Contents, Exposure, InteropDataBuffer};
use crate::{Side, Space};

/// The values of those that have a code are shared with `Holds` in Java.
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
    /// Another library reads and writes on the host, at any time. Devices may use the buffer too.
    Share,
    /// The same, on the special side. The host may use the buffer too.
    DeviceShare,
}

impl HoldKind {
    pub(super) const COUNT: usize = 6;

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
    open: bool,
}

impl Hold {
    pub fn new(buffer: &Arc<InteropDataBuffer>, kind: HoldKind) -> Result<Self> {
        let on_device = matches!(kind, HoldKind::DevicePointer | HoldKind::DeviceShare);
        let side = if on_device { Side::Special } else { Side::Primary };
        let mut state = match kind {
            HoldKind::Lock => buffer.state.lock(),
            _ => buffer.lock_with(buffer.device_of(side), Contents::Unspecified)?,
        };
        if matches!(kind, HoldKind::WritableLease | HoldKind::Share) {
            state.check_writable()?;
        }
        if kind == HoldKind::Share {
            ensure!(
                !buffer.is_mapped(),
                State,
                "a mapped file cannot be shared, as only Tandem would notice if it were truncated"
            );
            ensure!(
                !state.is_special_shared(),
                State,
                "adopted device memory cannot be shared, nor can exported device memory"
            );
        }
        if kind == HoldKind::DeviceShare {
            ensure!(
                state.is_special_shared() || !state.is_primary_shared(true),
                State,
                "export: its memory on the host is shared, so {} keeps no copy; export its dup(device)",
                state.device
            );
        }
        let writes =
            matches!(kind, HoldKind::WritableLease | HoldKind::DevicePointer) && !state.read_only;
        if kind != HoldKind::Lock {
            state.wait_for_checks()?;
            buffer.check_file(0..buffer.length(), writes)?;
            buffer.refresh(&mut state, side)?;
            buffer.publish(&state);
            buffer.file.get().inspect(|file| file.expose());
        }
        state.holds[kind as usize] += 1;
        if kind == HoldKind::DeviceShare {
            buffer.publish(&state);
        }
        Ok(Self { buffer: buffer.clone(), kind, side, writes, open: true })
    }

    pub fn buffer(&self) -> &InteropDataBuffer {
        &self.buffer
    }

    pub fn address(&self) -> *mut u8 {
        self.buffer.address(self.side)
    }

    /// Keeps the leased memory from reuse, and counts it as shared, for as long as the result lives.
    pub fn share(&self) -> Result<Exposure> {
        let leased = matches!(self.kind, HoldKind::Lease | HoldKind::WritableLease);
        let mut state = self.buffer.state.lock();
        let block = state.blocks[Side::Primary as usize].as_mut().filter(|_| leased);
        let backing = block.ok_or_else(|| error!(State, "the hold is not a lease"))?.share();
        Ok(Exposure::new(&self.buffer, &mut state, backing, self.writes))
    }

    /// The space and address of each block.
    pub fn blocks(&self) -> Vec<(Space, usize)> {
        let state = self.buffer.state.lock();
        state.blocks.iter().flatten().map(|b| (b.space(), b.address().addr().get())).collect()
    }

    /// Ends it as a drop does. It fails if the holder's reads may be wrong, or its writes lost.
    pub fn close(mut self) -> Result<()> {
        self.end()
    }

    fn end(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.open) {
            return Ok(());
        }
        if self.writes {
            self.buffer.finish_write(self.side, true);
        }
        let (mut state, bytes) = (self.buffer.state.lock(), self.buffer.bytes());
        if matches!(self.kind, HoldKind::Share | HoldKind::DeviceShare) {
            state.assume_written(self.side);
        }
        state.holds[self.kind as usize] -= 1;
        if self.kind == HoldKind::Lock {
            return Ok(());
        }
        let copied = if self.writes { state.write_through(bytes) } else { Ok(()) };
        self.buffer.publish(&state);
        copied.and_then(|()| self.buffer.check_file(0..self.buffer.length(), self.writes))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // The buffer's next use meets the same failure.
        let _ = self.end();
    }
}
