//! ND4J's record of which side of a buffer holds the current data.

use crate::Device;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// On the host.
    Primary = 0,
    /// On a device.
    Special = 1,
}

impl Side {
    /// The side that `device` computes on.
    #[inline]
    pub fn of(device: Device) -> Self {
        if device == Device::Cpu { Self::Primary } else { Self::Special }
    }

    #[inline]
    pub fn other(self) -> Self {
        if self == Self::Primary { Self::Special } else { Self::Primary }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tick {
    Read,
    Write,
}

/// One clock, and the time of each side's last read and last write.
#[derive(Debug, Default)]
pub struct Ticks {
    clock: u64,
    reads: [u64; 2],
    writes: [u64; 2],
}

impl Ticks {
    #[inline]
    pub fn tick(&mut self, side: Side, tick: Tick) {
        self.clock += 1;
        let stamps = if tick == Tick::Read { &mut self.reads } else { &mut self.writes };
        stamps[side as usize] = self.clock;
    }

    #[inline]
    pub fn is_current(&self, side: Side) -> bool {
        self.reads[side as usize].max(self.writes[side as usize])
            > self.writes[side.other() as usize]
    }

    /// 0 when both sides are current, -1 when only the host is, else 1.
    pub fn locality(&self) -> i32 {
        i32::from(self.is_current(Side::Special)) - i32::from(self.is_current(Side::Primary))
    }
}
