use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Pod;
use tandem_base::{DType, Layout, Order, Result, error, shape};

use crate::ViewMut;

/// Memory lent to a kernel, and given back on drop.
///
/// # Safety
/// The address is 64-byte aligned, and the bytes asked for stay writable there until the drop.
pub unsafe trait ScratchBlock: Send + Sync {
    fn address(&self) -> NonNull<u8>;
}

/// Where scratch space comes from.
pub trait Workspace {
    fn take(&self, bytes: usize) -> Result<Box<dyn ScratchBlock>>;
}

/// What a kernel may use besides its operands.
///
/// It is not `Sync`: an allocation can call into Java, so pool threads never make one.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workspace: &'a dyn Workspace,
    /// False asks for the plain kernels instead of tuned GEMM and vendor code.
    pub helpers: bool,
}

impl Context<'_> {
    /// Counted memory with unspecified contents. Anything that grows with the input comes from
    /// here, because a `Vec` that cannot grow aborts the JVM.
    pub fn scratch<T: Pod>(&self, length: usize) -> Result<Scratch<T>> {
        let bytes = (length.checked_mul(size_of::<T>()))
            .ok_or_else(|| error!(Memory, "scratch space of {length} elements is too large"))?;
        let block = self.workspace.take(bytes)?;
        Ok(Scratch { address: block.address(), length, _block: block, element: PhantomData })
    }

    /// Runs `work` on a temporary C-ordered tensor with unspecified contents.
    pub fn with_temporary<R>(
        &self,
        dtype: DType,
        shape: &[usize],
        work: impl FnOnce(&mut ViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        let length = shape::length(shape)?;
        let block = self.workspace.take(dtype.bytes(length)?)?;
        let layout = Layout::dense(shape, Order::C);
        // SAFETY: the block is aligned, large enough, and outlives the view.
        work(&mut unsafe { ViewMut::new(block.address(), length, dtype, layout) }?)
    }
}

/// A slice of scratch space.
pub struct Scratch<T> {
    address: NonNull<u8>,
    length: usize,
    _block: Box<dyn ScratchBlock>,
    element: PhantomData<T>,
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Send> Send for Scratch<T> {}
// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Sync> Sync for Scratch<T> {}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the block holds `length` aligned elements, and any bits are a valid `T`.
        unsafe { std::slice::from_raw_parts(self.address.as_ptr().cast(), self.length) }
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the block belongs to `self` alone.
        unsafe { std::slice::from_raw_parts_mut(self.address.as_ptr().cast(), self.length) }
    }
}
