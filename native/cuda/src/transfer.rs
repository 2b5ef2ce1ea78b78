//! A device's memory, and copies to and from it.

use std::ptr::{NonNull, null_mut};

use cudarc::driver::sys;
use tandem_base::{Result, error};
use tandem_memory::Keeper;
use tandem_memory::gpu::{Gpu, MemoryType, Provider};

use crate::device::{Current, Handle, call};
use crate::{CudaDevice, System, uploads};

/// The host fills one slot while the device drains the others.
const SLOTS: usize = 4;
const SLOT_BYTES: usize = 2 << 20;

/// Pinned memory that copies pass through, so that the caller's is free when the call returns.
#[derive(Default)]
pub(crate) struct Staging {
    slots: Vec<Slot>,
    /// Where the next upload goes. Small ones share a slot, so that they need not wait.
    slot: usize,
    used: usize,
}

struct Slot {
    memory: Handle<*mut u8>,
    /// Follows the last copy that used the slot.
    event: Handle<sys::CUevent>,
}

impl Staging {
    fn prepare(&mut self, current: &Current<'_>) -> Result<()> {
        while self.slots.len() < SLOTS {
            let (mut memory, event) = (null_mut(), current.event()?);
            // SAFETY: the first only fills its argument, and nothing has used the event.
            unsafe {
                call!(current, cuMemHostAlloc(&mut memory, SLOT_BYTES, 0))
                    .or_else(|cause| call!(current, cuEventDestroy_v2(event)).and(Err(cause)))?;
            }
            self.slots.push(Slot { memory: Handle(memory.cast()), event: Handle(event) });
        }
        Ok(())
    }
}

impl Current<'_> {
    pub(crate) fn event(&self) -> Result<sys::CUevent> {
        let (mut event, flags) = (null_mut(), sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32);
        // SAFETY: it only fills its first argument.
        unsafe { call!(self, cuEventCreate(&mut event, flags)) }.map(|()| event)
    }
}

/// One thread copies more slowly than the bus does.
///
/// # Safety
/// As for `copy_nonoverlapping`.
pub(crate) unsafe fn copy_on_host(to: *mut u8, from: *const u8, bytes: usize) {
    let (to, from) = (&Handle(to), &Handle(from.cast_mut()));
    tandem_copy::pool::run_ranges(bytes, 256 << 10, |range| {
        // SAFETY: the caller's promise, and the ranges are apart.
        unsafe {
            to.0.add(range.start).copy_from_nonoverlapping(from.0.add(range.start), range.len())
        }
    });
}

/// Has the later work of `follower` wait for what `leader` has queued. The host does not wait.
fn order(leader: &CudaDevice, follower: &CudaDevice) -> Result<()> {
    let leader = leader.enter()?;
    let event = leader.event()?;
    // SAFETY: the event and its stream are of one context. A wait outlives its event.
    unsafe {
        let outcome = call!(leader, cuEventRecord(event, leader.stream)).and_then(|()| {
            let follower = follower.enter()?;
            call!(follower, cuStreamWaitEvent(follower.stream, event, 0))
        });
        outcome.and(call!(leader, cuEventDestroy_v2(event)))
    }
}

struct Allocation {
    device: &'static CudaDevice,
    address: u64,
    memory: MemoryType,
}

impl Drop for Allocation {
    /// A device that has failed frees nothing.
    fn drop(&mut self) {
        let _ = self.device.enter().and_then(|current| {
            // SAFETY: the address is from the matching call, and no queued work uses it.
            unsafe {
                if self.memory == MemoryType::Host {
                    return call!(current, cuMemFreeHost(self.address as *mut _));
                }
                current.synchronize()?;
                call!(current, cuMemFree_v2(self.address))
            }
        });
    }
}

impl Gpu for CudaDevice {
    fn allocate(&'static self, provider: Provider, bytes: usize) -> Result<(NonNull<u8>, Keeper)> {
        let (current, Provider { memory, flags }) = (self.enter()?, provider);
        let (mut address, mut host) = (0, null_mut());
        // SAFETY: each only fills its first argument.
        unsafe {
            match memory {
                MemoryType::Device => call!(current, cuMemAlloc_v2(&mut address, bytes))?,
                MemoryType::Shared => {
                    call!(current, cuMemAllocManaged(&mut address, bytes, flags))?
                }
                MemoryType::Host => {
                    call!(current, cuMemHostAlloc(&mut host, bytes, flags))?;
                    address = host as u64;
                }
            }
        }
        let start =
            NonNull::new(address as *mut u8).ok_or_else(|| error!(Memory, "CUDA gave none"))?;
        Ok((start, Box::new(Allocation { device: self, address, memory })))
    }

    unsafe fn upload(&self, to: usize, from: *const u8, bytes: usize, pinned: bool) -> Result<()> {
        let current = self.enter()?;
        if bytes >= uploads::LEAST_BYTES
            // SAFETY: the caller's promise.
            && unsafe { current.upload_aside(to, from, bytes, pinned) }?
        {
            return Ok(());
        }
        if pinned && bytes > SLOT_BYTES {
            // SAFETY: the caller's promise, which holds until the wait is over.
            unsafe {
                call!(current, cuMemcpyHtoDAsync_v2(to as u64, from.cast(), bytes, current.stream))?
            };
            return current.synchronize();
        }
        let staging = &mut *self.staging.lock();
        staging.prepare(&current)?;
        for start in (0..bytes).step_by(SLOT_BYTES) {
            let length = SLOT_BYTES.min(bytes - start);
            // SAFETY: the caller's promise. No copy still reads a slot from `used` on.
            unsafe {
                if staging.used + length > SLOT_BYTES {
                    let next = (staging.slot + 1) % SLOTS;
                    call!(current, cuEventSynchronize(staging.slots[next].event.0))?;
                    (staging.slot, staging.used) = (next, 0);
                }
                let slot = &staging.slots[staging.slot];
                let (staged, to) = (slot.memory.0.add(staging.used), (to + start) as u64);
                staged.copy_from_nonoverlapping(from.add(start), length);
                staging.used += length.next_multiple_of(256);
                call!(current, cuMemcpyHtoDAsync_v2(to, staged.cast(), length, current.stream))?;
                call!(current, cuEventRecord(slot.event.0, current.stream))?;
            }
        }
        Ok(())
    }

    unsafe fn download(&self, to: *mut u8, from: usize, bytes: usize, pinned: bool) -> Result<()> {
        let current = self.enter()?;
        if pinned {
            // SAFETY: the caller's promise, which holds until the wait is over.
            unsafe {
                call!(current, cuMemcpyDtoHAsync_v2(to.cast(), from as u64, bytes, current.stream))?
            };
            return current.synchronize();
        }
        let staging = &mut *self.staging.lock();
        staging.prepare(&current)?;
        // If a call below fails, the next upload must not trust the room that it had.
        staging.used = SLOT_BYTES;
        let parts = bytes.div_ceil(SLOT_BYTES);
        let part = |number: usize| {
            let start = number * SLOT_BYTES;
            (&staging.slots[number % SLOTS], start, SLOT_BYTES.min(bytes - start))
        };
        for step in 0..parts + SLOTS {
            // SAFETY: the caller's promise. A slot is read after its event, and before it is filled
            // again. The stream runs earlier uploads from it first.
            unsafe {
                if let Some(arrived) = step.checked_sub(SLOTS) {
                    let (slot, start, length) = part(arrived);
                    call!(current, cuEventSynchronize(slot.event.0))?;
                    copy_on_host(to.add(start), slot.memory.0, length);
                }
                if step < parts {
                    let (slot, start, length) = part(step);
                    let (staged, from) = (slot.memory.0.cast(), (from + start) as u64);
                    call!(current, cuMemcpyDtoHAsync_v2(staged, from, length, current.stream))?;
                    call!(current, cuEventRecord(slot.event.0, current.stream))?;
                }
            }
        }
        Ok(())
    }

    unsafe fn copy(&self, to: usize, source: u8, from: usize, bytes: usize) -> Result<()> {
        let (current, to, from) = (self.enter()?, to as u64, from as u64);
        if source == self.ordinal {
            // SAFETY: the caller's promise.
            return unsafe {
                call!(current, cuMemcpyDtoDAsync_v2(to, from, bytes, current.stream))
            };
        }
        let source = System::device(source.into())?;
        let origin = source.enter()?.context;
        order(source, self)?;
        // SAFETY: the caller's promise, and each address is in the context beside it.
        unsafe {
            call!(
                current,
                cuMemcpyPeerAsync(to, current.context, from, origin, bytes, current.stream)
            )?
        };
        // The source's block may be reused or freed as soon as this returns.
        order(self, source)
    }

    unsafe fn clear(&self, to: usize, bytes: usize) -> Result<()> {
        let current = self.enter()?;
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { call!(current, cuMemsetD8Async(to as u64, 0, bytes, current.stream)) }
    }

    fn synchronize(&self) -> Result<()> {
        self.enter()?.synchronize()
    }

    fn has_failed(&self) -> bool {
        self.ensure_alive().is_err()
    }
}
