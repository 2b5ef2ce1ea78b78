//! What memory needs of a CUDA device, whose addresses the host cannot follow.

use std::ptr::NonNull;
use std::sync::OnceLock;

use parking_lot::Mutex;
use tandem_base::{Result, ensure, error};

use crate::limit::Quota;
use crate::{Device, Keeper, Pool, Space};

pub const MOST_GPUS: usize = 16;

/// One device. All its work is on one stream, so a block that returns to the cache may be reused at
/// once: whatever the next owner queues runs after the last owner's work. No call leaves host
/// memory in use when it returns.
pub trait Gpu: Sync {
    fn allocate(&'static self, provider: Provider, bytes: usize) -> Result<(NonNull<u8>, Keeper)>;

    /// # Safety
    /// `bytes` at `from` on the host are readable, and at `to` on this device writable.
    unsafe fn upload(&self, to: usize, from: *const u8, bytes: usize, pinned: bool) -> Result<()>;

    /// # Safety
    /// `bytes` at `from` on this device are readable, and at `to` on the host writable.
    unsafe fn download(&self, to: *mut u8, from: usize, bytes: usize, pinned: bool) -> Result<()>;

    /// # Safety
    /// `bytes` at `from` on the device `source` are readable, and at `to` on this one writable.
    unsafe fn copy(&self, to: usize, source: u8, from: usize, bytes: usize) -> Result<()>;

    /// # Safety
    /// `bytes` at `to` on this device are writable.
    unsafe fn clear(&self, to: usize, bytes: usize) -> Result<()>;

    /// Waits for all queued work.
    fn synchronize(&self) -> Result<()>;

    /// Whether a sticky error has ended its context.
    fn has_failed(&self) -> bool;
}

/// The values are the ordinals of `CudaProvider.MemoryType` in Java.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryType {
    Host,
    Device,
    /// Managed memory, which both sides address.
    Shared,
}

/// How a CUDA space gets its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Provider {
    pub memory: MemoryType,
    pub flags: u32,
}

impl Provider {
    const PORTABLE: u32 = 1;
    const ATTACH_GLOBAL: u32 = 1;
    const DEFAULTS: [Self; 2] = [
        Self { memory: MemoryType::Device, flags: 0 },
        Self { memory: MemoryType::Host, flags: Self::PORTABLE },
    ];

    /// Checks the driver's allocation flags against the type.
    pub fn new(memory: i32, flags: u32) -> Result<Self> {
        let (memory, valid, takes) = match memory {
            0 => (
                MemoryType::Host,
                flags < 8,
                "a sum of 1 (portable), 2 (device map) and 4 (write-combined)",
            ),
            1 => (MemoryType::Device, flags == 0, "none"),
            2 => (MemoryType::Shared, flags < 3, "1 (attach global) or 2 (attach host)"),
            _ => return Err(error!(Argument, "there is no memory type {memory}")),
        };
        ensure!(valid, Argument, "{flags:#x} are bad flags: {memory:?} memory takes {takes}");
        let attaches = memory == MemoryType::Shared && flags == 0;
        Ok(Self { memory, flags: if attaches { Self::ATTACH_GLOBAL } else { flags } })
    }

    /// The space of `device` that it can serve.
    pub fn space(self, device: Device) -> Space {
        if self.memory == MemoryType::Host { Space::Pinned(device) } else { Space::Device(device) }
    }
}

pub(crate) struct Entry {
    pub gpu: &'static dyn Gpu,
    pub quota: Quota,
    bytes: usize,
    /// Of the device's own space, then of its pinned one.
    providers: Mutex<[Provider; 2]>,
}

static GPUS: [OnceLock<Entry>; MOST_GPUS] = [const { OnceLock::new() }; MOST_GPUS];

/// Makes `Device::Cuda(ordinal)` a device, with `bytes` of memory.
pub fn install(ordinal: u8, gpu: &'static dyn Gpu, bytes: usize) {
    let (quota, providers) = (Quota::new(bytes), Mutex::new(Provider::DEFAULTS));
    GPUS[usize::from(ordinal)].get_or_init(|| Entry { gpu, quota, bytes, providers });
}

pub(crate) fn reset() {
    for entry in GPUS.iter().filter_map(OnceLock::get) {
        entry.quota.set_limit(entry.bytes);
        *entry.providers.lock() = Provider::DEFAULTS;
    }
}

/// Has `provider` make the new blocks of its space. Blocks in use stay as they are.
pub fn set_provider(ordinal: u8, provider: Provider) {
    entry(ordinal).providers.lock()[usize::from(provider.memory == MemoryType::Host)] = provider;
    Pool::empty_caches();
}

/// The device and the provider that a space's memory comes from, if it is CUDA's.
#[inline]
pub(crate) fn provider_of(space: Space) -> Option<(&'static dyn Gpu, Provider)> {
    let (Space::Device(Device::Cuda(ordinal)) | Space::Pinned(Device::Cuda(ordinal))) = space
    else {
        return None;
    };
    let entry = entry(ordinal);
    Some((entry.gpu, entry.providers.lock()[usize::from(matches!(space, Space::Pinned(_)))]))
}

pub(crate) fn is_installed(ordinal: u8) -> bool {
    GPUS.get(usize::from(ordinal)).is_some_and(|entry| entry.get().is_some())
}

pub(crate) fn entry(ordinal: u8) -> &'static Entry {
    GPUS[usize::from(ordinal)].get().expect("only an installed GPU has a device")
}

/// Copies between two spaces, of which one at least is a GPU's own.
///
/// # Safety
/// `bytes` at `from` are readable, and at `to` writable.
#[cold]
pub(crate) unsafe fn transfer(
    (to, target): (NonNull<u8>, Space),
    (from, source): (NonNull<u8>, Space),
    bytes: usize,
) -> Result<()> {
    let pinned = |space| matches!(space, Space::Pinned(Device::Cuda(_)));
    // SAFETY: the caller's promise, with each address on the side that its space says.
    let outcome = unsafe {
        match (target.gpu(), source.gpu()) {
            (Some(gpu), Some(peer)) => {
                entry(gpu).gpu.copy(to.addr().get(), peer, from.addr().get(), bytes)
            }
            (Some(gpu), None) => {
                entry(gpu).gpu.upload(to.addr().get(), from.as_ptr(), bytes, pinned(source))
            }
            (None, Some(gpu)) => {
                entry(gpu).gpu.download(to.as_ptr(), from.addr().get(), bytes, pinned(target))
            }
            (None, None) => unreachable!("the host copies its own memory"),
        }
    };
    outcome.map_err(|cause| source.gpu().into_iter().fold(cause, blame))
}

/// Waits until the host may touch memory that it shares with a GPU.
#[cold]
pub(crate) fn wait_for_shared(ordinal: u8) -> Result<()> {
    entry(ordinal).gpu.synchronize().map_err(|cause| blame(cause, ordinal))
}

fn blame(cause: tandem_base::Error, holder: u8) -> tandem_base::Error {
    if !entry(holder).gpu.has_failed() {
        return cause;
    }
    cause.within(format_args!("the data is lost, as its only current copy was on cuda:{holder}"))
}

/// Keeps somebody else's device memory until the work that was queued on it has run.
pub(crate) struct Lent {
    pub ordinal: u8,
    pub _keeper: Keeper,
}

impl Drop for Lent {
    fn drop(&mut self) {
        // A device that cannot be waited for runs nothing any more.
        let _ = entry(self.ordinal).gpu.synchronize();
    }
}
