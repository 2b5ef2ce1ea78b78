//! What stands behind a struct that Tandem gives out, until its consumer calls the deleter.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tandem_base::{Result, ensure};
use tandem_cuda::System;
use tandem_memory::events::{self, Receipt};
use tandem_memory::{Device, Exposure, Hold, HoldKind, InteropDataBuffer};

use super::abi::{DLManagedTensor, DLManagedTensorVersioned, DLTensor, READ_ONLY, VERSION};

/// Keeps one side of a buffer in place, and has ops treat it as shared.
pub struct Loan {
    _on_host: Option<Exposure>,
    hold: Hold,
    device: Device,
}

impl Loan {
    /// The side that `device` computes on is complete when this returns.
    pub fn new(buffer: &Arc<InteropDataBuffer>, device: Device, read_only: bool) -> Result<Self> {
        if device != Device::Cpu {
            buffer.attach(device)?;
            let hold = Hold::new(buffer, HoldKind::DeviceShare)?;
            wait_for_every_stream(device)?;
            return Ok(Self { _on_host: None, hold, device });
        }
        ensure!(
            buffer.shared_on(Device::Cpu, true).is_none_or(|holder| holder == Device::Cpu),
            State,
            "export: its memory on {} is shared already; export it there, or export its dup()",
            buffer.device()
        );
        // An open lease would keep devices from the buffer, and what it exposes does not.
        let kind = if read_only { HoldKind::Lease } else { HoldKind::WritableLease };
        let lease = Hold::new(buffer, kind)?;
        let _on_host = Some(lease.share()?);
        let hold = Hold::new(buffer, HoldKind::Lock)?;
        lease.close()?;
        Ok(Self { _on_host, hold, device })
    }

    pub fn address(&self) -> *mut u8 {
        self.hold.address()
    }
}

/// DLPack names no stream, so the other library's work may be on any.
pub fn wait_for_every_stream(device: Device) -> Result<()> {
    match device {
        Device::Cuda(ordinal) => System::device(ordinal.into())?.synchronize_context(),
        _ => Ok(()),
    }
}

pub struct Export {
    pub loan: Loan,
    /// The shape and then the strides, which the struct points to.
    pub _numbers: Vec<i64>,
    /// Java keeps its class loader until this is returned.
    pub _receipt: Receipt,
}

impl Export {
    /// The address of a new struct, whose deleter drops this.
    pub fn into_struct(self, tensor: DLTensor, read_only: bool, legacy: bool) -> i64 {
        let manager_ctx = Box::into_raw(Box::new(self)).cast();
        if legacy {
            let managed = DLManagedTensor { tensor, manager_ctx, deleter: Some(delete_legacy) };
            return Box::into_raw(Box::new(managed)) as i64;
        }
        Box::into_raw(Box::new(DLManagedTensorVersioned {
            version: VERSION,
            manager_ctx,
            deleter: Some(delete_versioned),
            flags: if read_only { READ_ONLY } else { 0 },
            tensor,
        })) as i64
    }
}

unsafe extern "C" fn delete_versioned(managed: *mut DLManagedTensorVersioned) {
    if !managed.is_null() {
        // SAFETY: DLPack has the consumer call it once, with the struct that `into_struct` boxed.
        unsafe { end(Box::from_raw(managed).manager_ctx) }
    }
}

unsafe extern "C" fn delete_legacy(managed: *mut DLManagedTensor) {
    if !managed.is_null() {
        // SAFETY: as in `delete_versioned`.
        unsafe { end(Box::from_raw(managed).manager_ctx) }
    }
}

/// It runs on any thread, perhaps after the JVM has ended, and so never calls Java.
///
/// # Safety
/// `context` is an [`Export`] that `into_struct` boxed, and is not used again.
unsafe fn end(context: *mut c_void) {
    // SAFETY: the caller's promise.
    let export = unsafe { Box::from_raw(context.cast::<Export>()) };
    // There is nobody to tell of a failure, and a GPU that cannot be waited for runs nothing.
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let _ = wait_for_every_stream(export.loan.device);
        drop(export);
        events::postpone(events::take());
    }));
}
