//! A context for kernels' own tests.

use std::ptr::NonNull;

use crate::Result;

use super::{Context, ScratchBlock, Workspace};

/// Scratch space comes from the Rust heap, filled with NaNs to expose a read before a write.
pub const CONTEXT: Context<'static> = Context { workspace: &Heap, helpers: true };

struct Heap;

#[derive(Clone)]
#[repr(C, align(64))]
struct Line([u8; 64]);

struct Lines {
    address: usize,
    _lines: Vec<Line>,
}

// SAFETY: lines are 64-byte aligned, and the vector is never touched again until its drop.
unsafe impl ScratchBlock for Lines {
    fn address(&self) -> NonNull<u8> {
        NonNull::new(self.address as *mut u8).expect("a vector's pointer is not null")
    }
}

impl Workspace for Heap {
    fn take(&self, bytes: usize) -> Result<Box<dyn ScratchBlock>> {
        let mut lines = vec![Line([0xff; 64]); bytes.div_ceil(64)];
        Ok(Box::new(Lines { address: lines.as_mut_ptr() as usize, _lines: lines }))
    }

    fn supplies_small(&self) -> bool {
        true
    }
}
