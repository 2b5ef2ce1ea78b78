//! From a template to a running kernel.

use std::ptr::null_mut;

use cudarc::driver::sys;
use dashmap::DashMap;
use parking_lot::Mutex;
use tandem_base::Result;

use crate::device::{Handle, call};
use crate::kernels::dtypes_macro;
use crate::{CudaDevice, System};

/// The threads of every block, as in the prelude.
pub const BLOCK: usize = 256;
/// The driver's limit on a kernel's parameters, in words.
pub const MOST_WORDS: usize = 512;

const PRELUDE: &str = include_str!("kernels/prelude.cu");

/// CUDA C++ that defines `Arguments`, which has only 8-byte fields, and a `KERNEL` that takes them.
#[derive(Clone, Copy)]
pub struct Template {
    pub name: &'static str,
    pub source: &'static str,
}

/// A device's loaded kernels, by template and definitions.
#[derive(Default)]
pub struct Functions {
    loaded: DashMap<(&'static str, String), Handle<sys::CUfunction>>,
    compiling: Mutex<()>,
}

impl CudaDevice {
    /// Says why kernels cannot be compiled for it, if so.
    pub fn ensure_kernels(&self) -> Result<()> {
        let compiler = System::get()?.compiler().map_err(|cause| cause.within("NVRTC"))?;
        compiler.target(self.capability).map(drop)
    }

    /// The threads that keep it busy.
    pub(crate) fn width(&self) -> usize {
        self.processors * 2048
    }

    pub(crate) fn function(
        &self,
        template: Template,
        definitions: String,
    ) -> Result<sys::CUfunction> {
        let key = (template.name, definitions);
        let find = || self.functions.loaded.get(&key).map(|function| function.0);
        if let Some(function) = find() {
            return Ok(function);
        }
        let _alone = self.functions.compiling.lock();
        if let Some(function) = find() {
            return Ok(function);
        }
        let source = [&dtypes_macro(), PRELUDE, &key.1, "\n", template.source].concat();
        let image = System::get()?.compiler()?.compile(&source, self.capability)?;
        let (current, mut module, mut function) = (self.enter()?, null_mut(), null_mut());
        // SAFETY: the image is NVRTC's, and the module stays loaded.
        unsafe {
            call!(current, cuModuleLoadData(&mut module, image.as_ptr().cast()))?;
            call!(current, cuModuleGetFunction(&mut function, module, c"kernel".as_ptr()))?;
        }
        self.functions.loaded.insert(key, Handle(function));
        Ok(function)
    }

    /// Queues a kernel that has work for `threads`. It strides over what the grid does not cover.
    ///
    /// # Safety
    /// `words` are the function's `Arguments`, and reach only memory that it may use.
    pub(crate) unsafe fn launch(
        &self,
        function: sys::CUfunction,
        threads: usize,
        words: &[i64],
    ) -> Result<()> {
        let blocks = threads.min(4 * self.width()).div_ceil(BLOCK) as u32;
        let (current, mut parameters) = (self.enter()?, [words.as_ptr().cast_mut().cast()]);
        let (block, stream, parameters) = (BLOCK as u32, current.stream, parameters.as_mut_ptr());
        // SAFETY: the caller's promise. The driver copies the words before it returns.
        unsafe {
            call!(
                current,
                cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    block,
                    1,
                    1,
                    0,
                    stream,
                    parameters,
                    null_mut()
                )
            )
        }
    }
}
