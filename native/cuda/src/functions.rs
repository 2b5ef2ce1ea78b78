//! The kernels that a device has loaded.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cudarc::driver::sys::{self, CUfunction_attribute::*};
use dashmap::DashMap;
use parking_lot::Mutex;
use tandem_base::{ErrorKind, Result};
use tandem_memory::Pool;

use crate::device::{Handle, call};
use crate::kernels::dtypes_macro;
use crate::launch::Template;
use crate::verification::Trust;
use crate::{CudaDevice, System};

const PRELUDE: &str = include_str!("kernels/prelude.cu");

/// A program that fuses ever new expressions would otherwise fill the device with their code.
const MOST_KEPT: usize = 2048;

/// A kernel, which stays loaded while the cache or a recorded call has it.
pub struct Function {
    pub device: &'static CudaDevice,
    module: Handle<sys::CUmodule>,
    pub handle: Handle<sys::CUfunction>,
    pub trust: Trust,
}

impl Drop for Function {
    /// A device that has failed unloads nothing.
    fn drop(&mut self) {
        let _ = self.device.enter().and_then(|current| {
            current.synchronize()?;
            // SAFETY: nothing can launch it any more, and its launches are over.
            unsafe { call!(current, cuModuleUnload(self.module.0)) }
        });
    }
}

/// By the lines that a kernel's source has beside the prelude and its template.
pub type Functions = Recent<Arc<Function>>;

/// Keeps the values that were asked for last.
pub struct Recent<T> {
    /// Each has the count of insertions at its last use.
    kept: DashMap<String, (T, AtomicUsize)>,
    insertions: AtomicUsize,
    making: Mutex<()>,
}

impl<T: Clone> Recent<T> {
    pub fn new() -> Self {
        Self { kept: DashMap::new(), insertions: AtomicUsize::new(0), making: Mutex::new(()) }
    }

    fn get(&self, key: &str) -> Option<T> {
        let (value, used) = &*self.kept.get(key)?;
        used.store(self.insertions.load(Relaxed), Relaxed);
        Some(value.clone())
    }

    fn get_or_make(&self, key: &str, most: usize, make: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let _alone = self.making.lock();
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let value = make()?;
        if self.kept.len() >= most {
            let oldest = self.kept.iter().map(|entry| (entry.1.load(Relaxed), entry.key().clone()));
            if let Some((_, key)) = oldest.min() {
                self.kept.remove(&key);
            }
        }
        let now = self.insertions.fetch_add(1, Relaxed);
        self.kept.insert(key.to_owned(), (value.clone(), AtomicUsize::new(now)));
        Ok(value)
    }
}

impl CudaDevice {
    /// Says why kernels cannot be compiled for it, if so.
    pub fn ensure_kernels(&self) -> Result<()> {
        let compiler = System::get()?.compiler().map_err(|cause| cause.within("NVRTC"))?;
        compiler.target(self.capability).map(drop)
    }

    /// The kernel for blocks of `threads`. Finding one that is loaded allocates nothing.
    pub(crate) fn function(
        &'static self,
        template: Template,
        threads: usize,
        definitions: fmt::Arguments<'_>,
    ) -> Result<Arc<Function>> {
        thread_local!(static KEY: Cell<String> = const { Cell::new(String::new()) });
        let mut key = KEY.take();
        key.clear();
        // Writing to a string cannot fail.
        let _ = writeln!(key, "#define BLOCK {threads} // {}\n{definitions}", template.name);
        let function = self.functions.get_or_make(&key, MOST_KEPT, || {
            let (block, rest) = key.split_once('\n').expect("it has two lines or more");
            let source = [block, "\n", &dtypes_macro(), PRELUDE, rest, template.source].concat();
            let image = System::get()?.compiler()?.compile(&source, self.capability)?;
            self.with_room(|| self.load(&image))
        });
        KEY.set(key);
        function
    }

    /// Repeats a call that fails for want of the device's memory, once Tandem has given back its
    /// cached blocks, and again once it has unloaded the kernels that no call holds.
    pub(crate) fn with_room<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let mut outcome = attempt();
        for relieve in [&Pool::release_all as &dyn Fn(), &|| self.functions.kept.clear()] {
            if outcome.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::Memory) {
                relieve();
                outcome = attempt();
            }
        }
        outcome
    }

    fn load(&'static self, image: &[u8]) -> Result<Arc<Function>> {
        let trust = Trust::of(self, System::get()?, image);
        let (current, mut module, mut fixed) = (self.enter()?, null_mut(), 0);
        // SAFETY: the image is NVRTC's, and each other call is about the module that it became.
        unsafe {
            call!(current, cuModuleLoadData(&mut module, image.as_ptr().cast()))?;
            let (module, handle) = (Handle(module), Handle(null_mut()));
            let mut loaded = Function { device: self, module, handle, trust };
            call!(
                current,
                cuModuleGetFunction(&mut loaded.handle.0, module.0, c"kernel".as_ptr())
            )?;
            let (function, size) = (loaded.handle.0, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
            call!(current, cuFuncGetAttribute(&mut fixed, size, function))?;
            // Without this, a block may have only 48 KB of shared memory.
            let most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            call!(current, cuFuncSetAttribute(function, most, self.shared_limit as i32 - fixed))?;
            Ok(Arc::new(loaded))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgets_what_was_used_longest_ago() {
        let (recent, mut made) = (Recent::new(), String::new());
        for key in ["a", "b", "c", "a", "d", "a", "c", "b"] {
            let make = || {
                made += key;
                Ok(key)
            };
            assert_eq!(recent.get_or_make(key, 3, make).unwrap(), key);
            assert!(recent.kept.len() <= 3);
        }
        assert_eq!(made, "abcdb");
    }
}
