use std::fmt;

use tandem_base::abi::device_id::{CPU_ID, FIRST_VIRTUAL_ID, VIRTUAL_DEVICES};
use tandem_base::{Result, error};

use crate::gpu::{self, MOST_GPUS};

/// Where ops run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Device {
    Cpu,
    /// Computes on the CPU, in special allocations of its own.
    Virtual(u8),
    /// A GPU that was [installed](gpu::install), by its ordinal.
    Cuda(u8),
}

impl Device {
    /// Where a special side goes when nobody chose.
    pub const DEFAULT_SPECIAL: Device = Device::Virtual(0);

    #[inline]
    pub fn from_id(id: i64) -> Result<Self> {
        let ordinal = id.wrapping_sub(FIRST_VIRTUAL_ID.into());
        match u8::try_from(ordinal) {
            _ if id == i64::from(CPU_ID) => Ok(Self::Cpu),
            Ok(ordinal) if ordinal < VIRTUAL_DEVICES => Ok(Self::Virtual(ordinal)),
            _ => (u8::try_from(id).ok().filter(|&ordinal| gpu::is_installed(ordinal)))
                .map(Self::Cuda)
                .ok_or_else(|| error!(Device, "there is no device with id {id}")),
        }
    }

    pub fn id(self) -> i32 {
        match self {
            Self::Cpu => CPU_ID,
            Self::Virtual(ordinal) => FIRST_VIRTUAL_ID + i32::from(ordinal),
            Self::Cuda(ordinal) => ordinal.into(),
        }
    }

    /// Where its ops put their results.
    #[inline]
    pub fn space(self) -> Space {
        if self == Self::Cpu { Space::Host } else { Space::Device(self) }
    }

    #[inline]
    fn position(self) -> usize {
        match self {
            Self::Cpu => 0,
            Self::Virtual(ordinal) => 1 + usize::from(ordinal),
            Self::Cuda(ordinal) => 1 + usize::from(VIRTUAL_DEVICES + ordinal),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => write!(f, "cpu"),
            Self::Virtual(ordinal) => write!(f, "virtual:{ordinal}"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

/// A kind of memory, with a pool of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Host,
    Pinned(Device),
    Device(Device),
}

impl Space {
    pub(crate) const COUNT: usize = 1 + 2 * (1 + VIRTUAL_DEVICES as usize + MOST_GPUS);

    /// The inverse of [`Self::id`].
    pub fn from_id(id: i32) -> Result<Self> {
        let device = Device::from_id(i64::from(id / 3) - 1)?;
        [Self::Host, Self::Pinned(device), Self::Device(device)]
            .into_iter()
            .find(|space| space.id() == id)
            .ok_or_else(|| error!(Argument, "there is no memory space with id {id}"))
    }

    /// The kind plus three times one more than the device's id, as `MemorySpace` computes it.
    pub fn id(self) -> i32 {
        match self {
            Self::Host => 0,
            Self::Pinned(device) => 3 * (device.id() + 1) + 1,
            Self::Device(device) => 3 * (device.id() + 1) + 2,
        }
    }

    /// The device whose ops address it directly.
    #[inline]
    pub fn device(self) -> Device {
        if let Self::Device(device) = self { device } else { Device::Cpu }
    }

    /// The ordinal of the GPU whose own memory it is. The host cannot follow such addresses.
    #[inline]
    pub fn gpu(self) -> Option<u8> {
        if let Self::Device(Device::Cuda(ordinal)) = self { Some(ordinal) } else { None }
    }

    #[inline]
    pub(crate) fn position(self) -> usize {
        match self {
            Self::Host => 0,
            Self::Pinned(device) => 2 * device.position() + 1,
            Self::Device(device) => 2 * device.position() + 2,
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => write!(f, "unpinned_host"),
            Self::Pinned(device) => write!(f, "pinned_host({device})"),
            Self::Device(device) => write!(f, "device({device})"),
        }
    }
}
