//! Which kernels have given the CPU's result on this machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_memory::{Device, events};

use crate::functions::Function;
use crate::{CudaDevice, System, disk, kernels};

/// What is known of one kernel.
pub struct Trust {
    /// Under which the disk remembers.
    key: String,
    is_verified: AtomicBool,
    /// Then it is never verified, and each of its results is compared.
    has_differed: AtomicBool,
    was_reported: AtomicBool,
}

/// What the disk holds under a kernel's key.
const AGREES: &[u8] = b"agrees";
const DIFFERS: &[u8] = b"differs";

impl Trust {
    /// Of the kernel that was compiled to `image`.
    pub fn of(device: &CudaDevice, system: &System, image: &[u8]) -> Self {
        let key = format!("{:016x} beside the CPU on {}", disk::hash(image), device.name);
        let folder = system.settings.cache_folder.as_ref();
        let known = folder.and_then(|folder| disk::read(folder, &key));
        Self {
            key,
            is_verified: (!system.settings.verifies || known.as_deref() == Some(AGREES)).into(),
            has_differed: (known.as_deref() == Some(DIFFERS)).into(),
            was_reported: false.into(),
        }
    }

    fn remember(&self, finding: &[u8]) {
        let folder = System::get().ok().and_then(|system| system.settings.cache_folder.as_ref());
        folder.into_iter().for_each(|folder| disk::write(folder, &self.key, finding));
    }
}

/// The kernels of a run that are not verified yet.
#[derive(Default)]
pub struct Unverified(Vec<Arc<Function>>);

impl Unverified {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn note(&mut self, function: &Arc<Function>) {
        if !function.trust.is_verified.load(Relaxed) {
            self.0.push(Arc::clone(function));
        }
    }

    /// The run gave the CPU's result. If that is to `last`, later processes know it too.
    pub fn accept(&mut self, last: bool) {
        for function in self.0.extract_if(.., |function| !function.trust.has_differed.load(Relaxed))
        {
            function.trust.is_verified.store(true, Relaxed);
            if last {
                function.trust.remember(AGREES);
            }
        }
    }

    /// The run of the op with this id did not, and the CPU's result has taken its place.
    pub fn reject(&self, op: usize) {
        kernels::count_fallback();
        let mut is_news = false;
        for function in &self.0 {
            if !function.trust.has_differed.swap(true, Relaxed) {
                function.trust.remember(DIFFERS);
            }
            is_news |= !function.trust.was_reported.swap(true, Relaxed);
        }
        if is_news {
            let device = Device::Cuda(self.0[0].device.ordinal);
            events::report_wrong_kernel(device.space(), op);
        }
    }
}
