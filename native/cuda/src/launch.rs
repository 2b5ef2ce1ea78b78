//! From a template to a running kernel.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUfunction_attribute::*};
use dashmap::DashMap;
use parking_lot::Mutex;
use tandem_base::{Result, ensure};

use crate::device::{Handle, call};
use crate::kernels::dtypes_macro;
use crate::{CudaDevice, System};

/// The threads of a block, unless a launch has a [`Grid`] of its own.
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

/// The shape of a launch, along one axis.
#[derive(Clone, Copy)]
pub struct Grid {
    /// Under 2^31.
    pub blocks: usize,
    /// Of a block, up to 1,024. The kernel has it as `BLOCK`.
    pub threads: usize,
    /// What the kernel has as `dynamic_shared`, within the device's `shared_limit`.
    pub shared_bytes: usize,
}

/// A device's loaded kernels, by template, threads of a block and definitions.
#[derive(Default)]
pub struct Functions {
    loaded: DashMap<(&'static str, usize, String), Handle<sys::CUfunction>>,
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

    /// For a kernel that has work for `threads`, and strides over what the grid does not cover.
    pub(crate) fn grid_for(&self, threads: usize) -> Grid {
        let blocks = threads.min(4 * self.width()).div_ceil(BLOCK);
        Grid { blocks, threads: BLOCK, shared_bytes: 0 }
    }

    pub(crate) fn function(
        &self,
        template: Template,
        threads: usize,
        definitions: String,
    ) -> Result<sys::CUfunction> {
        let key = (template.name, threads, definitions);
        let find = || self.functions.loaded.get(&key).map(|function| function.0);
        if let Some(function) = find() {
            return Ok(function);
        }
        let _alone = self.functions.compiling.lock();
        if let Some(function) = find() {
            return Ok(function);
        }
        let block = format!("#define BLOCK {threads}\n");
        let source = [&dtypes_macro(), &block, PRELUDE, &key.2, "\n", template.source].concat();
        let image = System::get()?.compiler()?.compile(&source, self.capability)?;
        let (current, mut module, mut function) = (self.enter()?, null_mut(), null_mut());
        // SAFETY: the image is NVRTC's, and the module stays loaded.
        unsafe {
            call!(current, cuModuleLoadData(&mut module, image.as_ptr().cast()))?;
            call!(current, cuModuleGetFunction(&mut function, module, c"kernel".as_ptr()))?;
            // Without this, a block may have only 48 KB.
            let (mut fixed, most) = (0, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
            call!(
                current,
                cuFuncGetAttribute(&mut fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function)
            )?;
            call!(current, cuFuncSetAttribute(function, most, self.shared_limit as i32 - fixed))?;
        }
        self.functions.loaded.insert(key, Handle(function));
        Ok(function)
    }

    /// Queues a kernel that was compiled for the threads of `grid`.
    ///
    /// # Safety
    /// `words` are the function's `Arguments`, and reach only memory that it may use.
    pub(crate) unsafe fn launch(
        &self,
        function: sys::CUfunction,
        grid: Grid,
        words: &[i64],
    ) -> Result<()> {
        let Grid { blocks, threads, shared_bytes } = grid;
        ensure!(blocks < 1 << 31, Device, "a kernel cannot have {blocks} blocks");
        let (current, mut parameters) = (self.enter()?, [words.as_ptr().cast_mut().cast()]);
        let (stream, parameters) = (current.stream, parameters.as_mut_ptr());
        // SAFETY: the caller's promise. The driver copies the words before it returns.
        unsafe {
            call!(
                current,
                cuLaunchKernel(
                    function,
                    blocks as u32,
                    1,
                    1,
                    threads as u32,
                    1,
                    1,
                    shared_bytes as u32,
                    stream,
                    parameters,
                    null_mut()
                )
            )
        }
    }
}
