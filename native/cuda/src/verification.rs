//! Which kernels have given the CPU's result on this machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_memory::{Device, events};

use crate::functions::Function;
use crate::{CudaDevice, System, disk, kernels};

/// What is known of one kernel.
pub struct Trust {
    /// Under which the disk says that it is verified.
    key: String,
    is_verified: AtomicBool,
    /// Then it is never verified, and each of its results is compared.
    has_differed: AtomicBool,
}

impl Trust {
    /// Of the kernel that was compiled to `image`.
    pub fn of(device: &CudaDevice, system: &System, image: &[u8]) -> Self {
        let key = format!("{:016x} agrees with the CPU on {}", disk::hash(image), device.name);
        let folder = system.settings.cache_folder.as_ref();
        let is_verified = !system.settings.verifies
            || folder.is_some_and(|folder| disk::read(folder, &key).is_some());
        Self { key, is_verified: is_verified.into(), has_differed: false.into() }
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
        let folder = System::get().ok().and_then(|system| system.settings.cache_folder.as_ref());
        for function in self.0.extract_if(.., |function| !function.trust.has_differed.load(Relaxed))
        {
            function.trust.is_verified.store(true, Relaxed);
            if let Some(folder) = folder.filter(|_| last) {
                disk::write(folder, &function.trust.key, &[]);
            }
        }
    }

    /// The run of the op with this id did not, and the CPU's result has taken its place.
    pub fn reject(&self, op: usize) {
        kernels::count_fallback();
        let mut is_news = false;
        for function in &self.0 {
            is_news |= !function.trust.has_differed.swap(true, Relaxed);
        }
        if is_news {
            let device = Device::Cuda(self.0[0].device.ordinal);
            events::report_wrong_kernel(device.space(), op);
        }
    }
}
