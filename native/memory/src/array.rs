//! Elements that belong to one call: a temporary, or a result that is not a buffer yet.

use std::ptr::NonNull;
use std::sync::Arc;

use tandem_base::view::{ScratchBlock, View, ViewMut, Workspace};
use tandem_base::{DType, Layout, Result};

use crate::{Block, Budget, InteropDataBuffer, Space};

pub struct Array {
    block: Block,
    dtype: DType,
    length: usize,
}

/// Where one call's allocations go, and what they count against.
#[derive(Clone, Copy)]
pub struct Scratchpad<'a> {
    pub space: Space,
    pub budget: Option<&'a Arc<Budget>>,
}

impl Scratchpad<'_> {
    /// Elements with unspecified values. The caller writes all of them before a user can read one.
    #[inline]
    pub fn array(&self, dtype: DType, length: usize) -> Result<Array> {
        let block = Block::allocate(self.space, dtype.bytes(length)?, self.budget)?;
        Ok(Array { block, dtype, length })
    }

    pub fn zeros(&self, dtype: DType, length: usize) -> Result<Array> {
        let array = self.array(dtype, length)?;
        Ok(Array { block: array.block.zeroed()?, ..array })
    }

    /// A copy of `bytes`, which are in `space` and not on a GPU. A copy that changes sides is counted.
    pub fn copy_of(&self, dtype: DType, bytes: &[u8], space: Space) -> Result<Array> {
        let array = self.array(dtype, bytes.len() / dtype.size())?;
        // SAFETY: the slice is readable, and the block is new.
        unsafe { array.block.fill_from(NonNull::from(bytes).cast(), space, bytes.len())? };
        Ok(array)
    }

    /// Makes `array` the one side of a new buffer, whose later blocks count against the budget too.
    #[inline]
    pub fn buffer(&self, array: Array) -> Arc<InteropDataBuffer> {
        InteropDataBuffer::over(array.block, array.dtype, array.length, false, self.budget)
    }
}

impl Workspace for Scratchpad<'_> {
    fn take(&self, bytes: usize) -> Result<Box<dyn ScratchBlock>> {
        Ok(Box::new(self.array(DType::U8, bytes)?))
    }
}

// SAFETY: an allocated block is aligned to 64 bytes, and writable until it drops.
unsafe impl ScratchBlock for Array {
    fn address(&self) -> NonNull<u8> {
        self.block.address()
    }
}

impl Array {
    pub fn view(&self, layout: Layout) -> Result<View<'_>> {
        // SAFETY: the block is aligned, and holds `length` elements.
        unsafe { View::new(self.block.address(), self.length, self.dtype, layout) }
    }

    #[inline]
    pub fn view_mut(&mut self, layout: Layout) -> Result<ViewMut<'_>> {
        // SAFETY: as in `view`, and an allocated block is writable.
        unsafe { ViewMut::new(self.block.address(), self.length, self.dtype, layout) }
    }

    /// Only for an array that is not on a GPU.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block is writable, and this array alone has it.
        unsafe { std::slice::from_raw_parts_mut(self.block.address().as_ptr(), self.block.bytes()) }
    }
}
