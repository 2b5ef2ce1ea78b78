use tandem_base::{Result, ensure};

use super::{Checks, HOST_READS, HOST_WRITES, HoldKind};
use crate::ticks::Ticks;
use crate::{Block, Device, Side, Tick, gpu};

/// What a buffer's lock guards. At least one side is current, and a current side has a block.
pub struct State {
    pub blocks: [Option<Block>; 2],
    /// Sides that were allocated for a sync or a write that has not succeeded yet.
    pub unfilled: [bool; 2],
    pub ticks: Ticks,
    /// The CPU until the special side is given to a device.
    pub device: Device,
    /// The GPU whose shared memory the primary block is. The host waits for it before each use.
    pub shared_with: Option<u8>,
    pub read_only: bool,
    pub constant: bool,
    /// Whether its end takes it off the count of live buffers.
    pub counted: bool,
    /// The primary side outlives the buffer, and must get a device's last writes when that ends.
    pub persistent: bool,
    /// How many holds of each kind are open.
    pub holds: [u32; HoldKind::COUNT],
    /// How many read-only and writable `ByteBuffer`s may reach the primary side.
    pub exposures: [u32; 2],
    pub checks: Checks,
    /// The cost, in bytes, of the copies of parts since the host was last brought up to date.
    pub spent_on_parts: usize,
}

impl State {
    #[inline]
    pub fn new(block: Block, read_only: bool) -> Self {
        let device = block.space().device();
        let mut ticks = Ticks::default();
        ticks.tick(Side::of(device), Tick::Write);
        let blocks = if device == Device::Cpu { [Some(block), None] } else { [None, Some(block)] };
        Self {
            blocks,
            ticks,
            device,
            unfilled: [false; 2],
            shared_with: None,
            read_only,
            constant: false,
            counted: true,
            persistent: false,
            holds: Default::default(),
            exposures: [0; 2],
            checks: Checks::default(),
            spent_on_parts: 0,
        }
    }

    #[inline]
    pub fn flags(&self) -> usize {
        match (self.ticks.is_current(Side::Primary), self.ticks.is_current(Side::Special)) {
            _ if self.shared_with.is_some() => 0,
            _ if self.is_special_shared() && !self.is_foreign(Side::Primary) => 0,
            (false, _) => 0,
            (true, false) if !self.read_only => HOST_READS | HOST_WRITES,
            (true, _) => HOST_READS,
        }
    }

    #[inline]
    pub fn address(&self, side: Side) -> *mut u8 {
        self.blocks[side as usize].as_ref().map_or(std::ptr::null_mut(), |b| b.address().as_ptr())
    }

    pub fn attach(&mut self, device: Device) -> Result<()> {
        if self.device == Device::Cpu {
            self.device = device;
        }
        ensure!(
            device == Device::Cpu || device == self.device,
            Device,
            "the buffer's special side is on {}, not {device}; dup(Device) copies it over",
            self.device
        );
        Ok(())
    }

    pub fn install(&mut self, side: Side, mut block: Block) {
        if self.constant {
            block.make_constant();
        }
        if side == Side::Primary {
            self.shared_with = None;
        }
        self.blocks[side as usize] = Some(block);
    }

    /// Makes the special block the missing primary one too, if it is shared memory.
    pub fn alias_primary(&mut self) -> bool {
        let Some(special) = &mut self.blocks[Side::Special as usize] else { return false };
        let Some(alias) = special.host_alias() else { return false };
        self.shared_with = special.space().gpu();
        self.blocks[Side::Primary as usize] = Some(alias);
        true
    }

    /// Waits until no queued work can touch the primary block.
    pub fn wait_for_host(&self) -> Result<()> {
        self.shared_with.map_or(Ok(()), gpu::wait_for_shared)
    }

    /// Whether the special side is on a GPU that runs nothing any more.
    pub fn has_lost_device(&self) -> bool {
        matches!(self.device, Device::Cuda(ordinal) if gpu::entry(ordinal).gpu.has_failed())
    }

    /// Brings an allocated side up to date.
    pub fn sync(&mut self, side: Side, bytes: usize) -> Result<()> {
        self.assume_written(side.other());
        if !self.ticks.is_current(side) {
            if side == Side::Primary {
                self.wait_for_checks()?;
                self.spent_on_parts = 0;
            }
            let [from, to] = [side.other(), side].map(|side| self.blocks[side as usize].as_ref());
            let (from, to) = from.zip(to).expect("the current side and the target are allocated");
            if self.shared_with.is_none() || from.address() != to.address() {
                // SAFETY: both blocks hold the buffer's bytes. A read-only side is never stale,
                // because on a read-only buffer only that side is ever ticked as written.
                unsafe { to.fill_from(from.address(), from.space(), bytes)? };
            }
        }
        self.ticks.tick(side, Tick::Read);
        self.unfilled[side as usize] = false;
        Ok(())
    }

    pub fn check_writable(&self) -> Result<()> {
        ensure!(!self.read_only, ReadOnly, "the buffer is read-only; dup() gives a writable copy");
        Ok(())
    }

    /// No device may write a leased buffer, or read one whose lease is writable.
    pub fn check_leases(&self, device: Device, writes: bool) -> Result<()> {
        let readers = if writes { self.holds[HoldKind::Lease as usize] } else { 0 };
        let leases = readers + self.holds[HoldKind::WritableLease as usize];
        ensure!(leases == 0, State, "{device} cannot use a buffer until its lease is closed");
        Ok(())
    }

    pub fn writable_holds(&self) -> u32 {
        use HoldKind::{DevicePointer, DeviceShare, Share, WritableLease};
        let kinds = [WritableLease, DevicePointer, Share, DeviceShare];
        kinds.into_iter().map(|kind| self.holds[kind as usize]).sum()
    }
}
