use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::{DType, Layout, Order, Result, error, shape};
use bytemuck::Pod;

use super::ViewMut;

const ALIGNMENT: usize = 64;

/// Scratch space up to this size is not counted, which would take longer than the op that uses it.
/// With its alignment it fits the per-thread cache of glibc's `malloc`.
const SMALL_BYTES: usize = 1024 - ALIGNMENT;

#[repr(C, align(64))]
struct Small([u8; SMALL_BYTES]);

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

    /// Whether even a few bytes must come from [`Self::take`], so that a test can watch them all.
    fn supplies_small(&self) -> bool {
        false
    }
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
    /// Memory with unspecified contents, counted unless it is small. Anything that grows with the
    /// input comes from here, because a `Vec` that cannot grow aborts the JVM.
    #[inline]
    pub fn scratch<T: Pod>(&self, length: usize) -> Result<Scratch<T>> {
        let bytes = bytes_of::<T>(length)?;
        let (address, owner) = if self.is_small(bytes) {
            let mut heap = Vec::<u8>::with_capacity(bytes + ALIGNMENT);
            let room = NonNull::from(heap.spare_capacity_mut()).cast::<u8>();
            // SAFETY: the vector has `ALIGNMENT` bytes to spare.
            let address = unsafe { room.add(room.addr().get().wrapping_neg() % ALIGNMENT) };
            (address, Owner::Heap { _bytes: heap })
        } else {
            let block = self.workspace.take(bytes)?;
            (block.address(), Owner::Workspace { _block: block })
        };
        Ok(Scratch { address, length, _owner: owner, element: PhantomData })
    }

    /// Runs `work` on memory as from [`Self::scratch`], but on the stack if it is small.
    #[inline]
    pub fn with_scratch<T: Pod, R>(
        &self,
        length: usize,
        work: impl FnOnce(&mut [T]) -> Result<R>,
    ) -> Result<R> {
        self.with_bytes(bytes_of::<T>(length)?, |address| {
            // SAFETY: the memory holds `length` aligned elements, and any bits are a valid `T`.
            work(unsafe { std::slice::from_raw_parts_mut(address.as_ptr().cast(), length) })
        })
    }

    /// Runs `work` on a temporary C-ordered tensor with unspecified contents.
    pub fn with_temporary<R>(
        &self,
        dtype: DType,
        shape: &[usize],
        work: impl FnOnce(&mut ViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        let length = shape::length(shape)?;
        self.with_bytes(dtype.bytes(length)?, |address| {
            let layout = Layout::dense(shape, Order::C);
            // SAFETY: the memory is aligned, large enough, and outlives the view.
            work(&mut unsafe { ViewMut::new(address, length, dtype, layout) }?)
        })
    }

    #[inline]
    fn with_bytes<R>(
        &self,
        bytes: usize,
        work: impl FnOnce(NonNull<u8>) -> Result<R>,
    ) -> Result<R> {
        let (mut stack, block);
        work(if self.is_small(bytes) {
            stack = MaybeUninit::<Small>::uninit();
            NonNull::from(&mut stack).cast()
        } else {
            block = self.workspace.take(bytes)?;
            block.address()
        })
    }

    #[inline]
    fn is_small(&self, bytes: usize) -> bool {
        bytes <= SMALL_BYTES && !self.workspace.supplies_small()
    }
}

#[inline]
fn bytes_of<T>(length: usize) -> Result<usize> {
    (length.checked_mul(size_of::<T>()))
        .ok_or_else(|| error!(Memory, "scratch space of {length} elements is too large"))
}

/// What gives scratch space back when it drops.
enum Owner {
    Heap { _bytes: Vec<u8> },
    Workspace { _block: Box<dyn ScratchBlock> },
}

/// A slice of scratch space.
pub struct Scratch<T> {
    address: NonNull<u8>,
    length: usize,
    _owner: Owner,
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
