//! Memory that another owner reads and writes too, which ticks cannot see.
//!
//! Such a side always holds the truth. An op elsewhere copies its operand from there and its result
//! back, and a copy on the other side is never trusted twice.

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use tandem_base::Result;

use super::{HOST_READS, HoldKind, InteropDataBuffer, State};
use crate::{Block, Device, SharedBacking, Side, Tick};

impl State {
    pub fn is_foreign(&self, side: Side) -> bool {
        self.blocks[side as usize].as_ref().is_some_and(Block::is_foreign)
    }

    fn is_held(&self, kind: HoldKind) -> bool {
        self.holds[kind as usize] > 0
    }

    /// Whether others may write the special side, or read it while an op can write the buffer.
    #[inline]
    pub fn is_special_shared(&self) -> bool {
        self.is_foreign(Side::Special) || (self.is_held(HoldKind::DeviceShare) && !self.read_only)
    }

    /// Whether others may write the primary side, or, for an op that `writes`, read it.
    pub fn is_primary_shared(&self, writes: bool) -> bool {
        let [readers, writers] = self.exposures;
        self.is_foreign(Side::Primary)
            || self.is_held(HoldKind::Share)
            || writers > 0
            || (writes && readers > 0)
    }

    /// The side that a read, or else a write, must use because others reach it.
    ///
    /// There is none while a hold writes the other side, or if the caller gave both sides: only
    /// the ticks can then say which one counts.
    pub fn shared_side(&self, writes: bool) -> Option<Side> {
        if self.is_special_shared() {
            let yields = self.is_foreign(Side::Primary) || self.is_held(HoldKind::WritableLease);
            return (!yields).then_some(Side::Special);
        }
        (self.is_primary_shared(writes) && !self.is_held(HoldKind::DevicePointer))
            .then_some(Side::Primary)
    }

    /// Counts the write that another owner may have made to `side`.
    pub fn assume_written(&mut self, side: Side) {
        if self.shared_side(false) == Some(side) && self.ticks.is_current(side) {
            self.ticks.tick(side, Tick::Write);
        }
    }

    /// Takes a write that was made on the other side to the shared one.
    pub fn write_through(&mut self, bytes: usize) -> Result<()> {
        match self.shared_side(true) {
            Some(side) if !self.ticks.is_current(side) => self.sync(side, bytes),
            _ => Ok(()),
        }
    }
}

impl InteropDataBuffer {
    /// The device whose side an op on `device` must use, if that is not up to the ticks.
    #[inline]
    pub fn shared_on(&self, device: Device, writes: bool) -> Option<Device> {
        if device == Device::Cpu && self.gate.load(Relaxed) & HOST_READS != 0 {
            return None;
        }
        let state = self.state.lock();
        state.shared_side(writes).map(|side| match side {
            Side::Primary => Device::Cpu,
            Side::Special => state.device,
        })
    }
}

/// Stands for a `ByteBuffer` over a primary side. It may outlive its lease and its buffer.
pub struct Exposure {
    buffer: Weak<InteropDataBuffer>,
    writable: bool,
    backing: Arc<SharedBacking>,
}

impl Exposure {
    pub(super) fn new(
        buffer: &Arc<InteropDataBuffer>,
        state: &mut State,
        backing: Arc<SharedBacking>,
        writable: bool,
    ) -> Self {
        state.exposures[usize::from(writable)] += 1;
        Self { buffer: Arc::downgrade(buffer), writable, backing }
    }
}

impl Deref for Exposure {
    type Target = SharedBacking;

    fn deref(&self) -> &SharedBacking {
        &self.backing
    }
}

impl Drop for Exposure {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.upgrade() {
            let mut state = buffer.state.lock();
            state.assume_written(Side::Primary);
            state.exposures[usize::from(self.writable)] -= 1;
            buffer.publish(&state);
        }
    }
}
