//! Grids, and the queueing of a kernel.

use std::ptr::null_mut;

use tandem_base::{Result, ensure};

use crate::CudaDevice;
use crate::device::{Current, call};
use crate::functions::Function;

/// The threads of a block, unless a launch has a [`Grid`] of its own.
pub const BLOCK: usize = 256;
/// The driver's limit on a kernel's parameters, in words.
pub const MOST_WORDS: usize = 512;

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

impl CudaDevice {
    /// The threads that keep it busy.
    pub(crate) fn width(&self) -> usize {
        self.processors * 2048
    }

    /// For a kernel that has work for `threads`, and strides over what the grid does not cover.
    pub(crate) fn grid_for(&self, threads: usize) -> Grid {
        let blocks = threads.min(4 * self.width()).div_ceil(BLOCK);
        Grid { blocks, threads: BLOCK, shared_bytes: 0 }
    }
}

impl Current<'_> {
    /// Queues a kernel that was compiled for the threads of `grid`.
    ///
    /// # Safety
    /// `words` are the function's `Arguments`, and reach only memory that it may use.
    pub(crate) unsafe fn launch(
        &self,
        function: &Function,
        grid: Grid,
        words: &[i64],
    ) -> Result<()> {
        ensure!(grid.blocks < 1 << 31, Device, "a kernel cannot have {} blocks", grid.blocks);
        let [blocks, threads, shared] =
            [grid.blocks, grid.threads, grid.shared_bytes].map(|n| n as u32);
        let mut parameters = [words.as_ptr().cast_mut().cast()];
        let (function, stream, all) = (function.handle.0, self.stream, parameters.as_mut_ptr());
        // A kernel's first launch may take memory for its threads' stacks.
        // SAFETY: the caller's promise. The driver copies the words before it returns.
        self.device.with_room(|| unsafe {
            call!(
                self,
                cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared,
                    stream,
                    all,
                    null_mut()
                )
            )
        })
    }
}
