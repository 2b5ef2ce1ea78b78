use tandem_base::{Result, ensure};

use super::{HOST_READS, HOST_WRITES, HoldKind};
use crate::ticks::Ticks;
use crate::{Block, Device, Side, Tick};

/// What a buffer's lock guards. At least one side is current, and a current side has a block.
pub struct State {
    pub blocks: [Option<Block>; 2],
    pub ticks: Ticks,
    /// The CPU until the special side is given to a device.
    pub device: Device,
    pub read_only: bool,
    pub constant: bool,
    /// The primary side is a file, which must get a device's last writes when the buffer ends.
    pub persistent: bool,
    /// How many holds of each kind are open.
    pub holds: [u32; HoldKind::COUNT],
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
            read_only,
            constant: false,
            persistent: false,
            holds: Default::default(),
        }
    }

    #[inline]
    pub fn flags(&self) -> usize {
        match (self.ticks.is_current(Side::Primary), self.ticks.is_current(Side::Special)) {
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
        self.blocks[side as usize] = Some(block);
    }

    /// Brings an allocated side up to date.
    pub fn sync(&mut self, side: Side, bytes: usize) {
        if !self.ticks.is_current(side) {
            let [from, to] = [side.other(), side].map(|side| self.blocks[side as usize].as_ref());
            let (from, to) = from.zip(to).expect("the current side and the target are allocated");
            // SAFETY: both blocks hold the buffer's bytes. A read-only side is never stale,
            // because no write is ticked on a read-only buffer.
            unsafe { to.fill_from(from.address(), from.space(), bytes) };
        }
        self.ticks.tick(side, Tick::Read);
    }

    pub fn check_writable(&self) -> Result<()> {
        ensure!(!self.read_only, ReadOnly, "the buffer is read-only; dup() gives a writable copy");
        Ok(())
    }

    pub fn writable_holds(&self) -> u32 {
        self.holds[HoldKind::WritableLease as usize] + self.holds[HoldKind::DevicePointer as usize]
    }
}
