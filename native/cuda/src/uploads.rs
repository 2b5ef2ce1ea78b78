//! Large uploads, on a stream of their own so that they cross the bus while kernels run.
//!
//! Queued kernels may still use the destination's block, for its last owner. So each part lands in
//! a ring on the device, and the device's own stream copies it on from there in its turn.

use std::ptr::null_mut;

use cudarc::driver::sys;
use tandem_base::{ErrorKind, Result};

use crate::device::{Current, Handle, call};
use crate::transfer::copy_on_host;

/// A smaller upload takes less time than the calls that would set it aside.
pub const LEAST_BYTES: usize = 1 << 20;

const SLOT_BYTES: usize = 8 << 20;
const SLOTS: usize = 8;

/// Made on first use, and never freed.
#[derive(Default)]
pub(crate) struct Uploads {
    stream: Option<Handle<sys::CUstream>>,
    slots: Vec<Slot>,
    next: usize,
}

#[derive(Default)]
struct Slot {
    host: Option<Handle<*mut u8>>,
    device: Option<u64>,
    /// One follows the copy to `device`, and the other the copy on from it.
    events: Vec<Handle<sys::CUevent>>,
}

impl Slot {
    /// Makes whatever it still lacks, so a failure loses nothing.
    fn complete(&mut self, current: &Current<'_>) -> Result<()> {
        let (mut device, mut host) = (0, null_mut());
        // SAFETY: each call only fills its first argument.
        unsafe {
            if self.device.is_none() {
                call!(current, cuMemAlloc_v2(&mut device, SLOT_BYTES))?;
                self.device = Some(device);
            }
            if self.host.is_none() {
                call!(current, cuMemHostAlloc(&mut host, SLOT_BYTES, 0))?;
                self.host = Some(Handle(host.cast()));
            }
        }
        while self.events.len() < 2 {
            self.events.push(Handle(current.event()?));
        }
        Ok(())
    }
}

impl Uploads {
    /// Gives the stream, with the slots that the next `parts` need.
    fn prepare(&mut self, current: &Current<'_>, parts: usize) -> Result<sys::CUstream> {
        self.slots.resize_with(SLOTS, Slot::default);
        for part in 0..parts.min(SLOTS) {
            self.slots[(self.next + part) % SLOTS].complete(current)?;
        }
        if let Some(stream) = self.stream {
            return Ok(stream.0);
        }
        let (mut stream, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: it only fills its first argument.
        unsafe { call!(current, cuStreamCreate(&mut stream, flags)) }?;
        Ok(self.stream.insert(Handle(stream)).0)
    }
}

impl Current<'_> {
    /// False, with nothing done, if the device has no room for the ring.
    ///
    /// # Safety
    /// As for `Gpu::upload`.
    pub(crate) unsafe fn upload_aside(
        &self,
        to: usize,
        from: *const u8,
        bytes: usize,
        pinned: bool,
    ) -> Result<bool> {
        let ring = &mut *self.device.uploads.lock();
        let aside = match ring.prepare(self, bytes.div_ceil(SLOT_BYTES)) {
            Err(cause) if cause.kind() == ErrorKind::Memory => return Ok(false),
            prepared => prepared?,
        };
        let queued = (0..bytes).step_by(SLOT_BYTES).try_for_each(|start| {
            let (slot, length) = (&ring.slots[ring.next], SLOT_BYTES.min(bytes - start));
            ring.next = (ring.next + 1) % SLOTS;
            let (Handle(host), device) = slot.host.zip(slot.device).expect("the slot is complete");
            let (arrived, left) = (slot.events[0].0, slot.events[1].0);
            // SAFETY: the caller's promise. The slot's host side is filled after its last part has
            // arrived, and its device side after that part has left.
            unsafe {
                let mut part = from.add(start);
                if !pinned {
                    call!(self, cuEventSynchronize(arrived))?;
                    copy_on_host(host, part, length);
                    part = host;
                }
                call!(self, cuStreamWaitEvent(aside, left, 0))?;
                call!(self, cuMemcpyHtoDAsync_v2(device, part.cast(), length, aside))?;
                call!(self, cuEventRecord(arrived, aside))?;
                call!(self, cuStreamWaitEvent(self.stream, arrived, 0))?;
                call!(
                    self,
                    cuMemcpyDtoDAsync_v2((to + start) as u64, device, length, self.stream)
                )?;
                call!(self, cuEventRecord(left, self.stream))
            }
        });
        if pinned || queued.is_err() {
            // SAFETY: the stream is this context's. After the wait, no copy reads the caller's memory.
            unsafe { call!(self, cuStreamSynchronize(aside)) }?;
        }
        queued.map(|()| true)
    }
}
