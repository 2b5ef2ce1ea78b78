use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use crate::{DType, Element, Layout, Order, Result};
use bytemuck::Pod;

/// Elements to read. Every offset of its layout is inside the memory at [`View::base`].
///
/// Another Java thread may write them meanwhile. A kernel may then give any values, but must not
/// rely on reading the same value twice: it checks an index when it uses it, and sorts a copy.
#[derive(Clone, Debug)]
pub struct View<'a> {
    base: NonNull<u8>,
    capacity: usize,
    dtype: DType,
    layout: Layout,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: a view is a shared borrow of plain data.
unsafe impl Send for View<'_> {}
// SAFETY: a view is a shared borrow of plain data.
unsafe impl Sync for View<'_> {}

impl<'a> View<'a> {
    /// Checks `layout` against the `capacity` elements at `base`.
    ///
    /// # Safety
    /// `base` is aligned for `dtype`, and `capacity` elements there are readable for `'a`.
    #[inline]
    pub unsafe fn new(
        base: NonNull<u8>,
        capacity: usize,
        dtype: DType,
        layout: Layout,
    ) -> Result<Self> {
        layout.span(capacity)?;
        Ok(Self { base, capacity, dtype, layout, memory: PhantomData })
    }

    #[inline]
    pub fn of<T: Element>(elements: &'a [T], layout: Layout) -> Result<Self> {
        // SAFETY: a slice is aligned and readable while it is borrowed.
        unsafe { Self::new(NonNull::from(elements).cast(), elements.len(), T::DTYPE, layout) }
    }

    /// Other elements of the same memory.
    #[inline]
    pub fn with_layout(&self, layout: Layout) -> Result<View<'a>> {
        // SAFETY: the memory and its capacity are unchanged.
        unsafe { Self::new(self.base, self.capacity, self.dtype, layout) }
    }

    /// Keeps the capacity and the layout, which were checked, for other memory.
    ///
    /// # Safety
    /// As [`Self::new`], for as long as the view is used.
    #[inline]
    pub unsafe fn move_to(&mut self, base: NonNull<u8>) {
        self.base = base;
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.layout.length()
    }

    /// The address that the layout's offset counts from.
    #[inline]
    pub fn base(&self) -> *const u8 {
        self.base.as_ptr()
    }

    /// The number of elements at [`Self::base`].
    #[inline]
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// All the memory that the layout's offsets index.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        // SAFETY: `new` was promised `capacity` elements.
        unsafe { std::slice::from_raw_parts(self.base(), self.capacity * self.dtype.size()) }
    }

    /// All the memory that the layout's offsets index, as any type of the dtype's size.
    #[inline]
    pub fn memory<T: Pod>(&self) -> &'a [T] {
        assert_eq!(size_of::<T>(), self.dtype.size());
        // SAFETY: `new` was promised `capacity` aligned elements, and any bits are a valid `T`.
        unsafe { std::slice::from_raw_parts(self.base.as_ptr().cast(), self.capacity) }
    }

    /// The elements, if they are adjacent in C order.
    #[inline]
    pub fn as_slice<T: Pod>(&self) -> Option<&'a [T]> {
        self.dense_range().map(|range| &self.memory()[range])
    }

    #[inline]
    fn dense_range(&self) -> Option<std::ops::Range<usize>> {
        let length = self.length();
        // The offset of an empty layout is not checked, so it must not be used.
        let start = if length == 0 { 0 } else { self.layout.offset };
        self.layout.is_dense(Order::C).then_some(start..start + length)
    }
}

/// Elements to write.
#[derive(Debug)]
pub struct ViewMut<'a>(View<'a>);

impl<'a> ViewMut<'a> {
    /// # Safety
    /// As [`View::new`], and the elements are writable.
    #[inline]
    pub unsafe fn new(
        base: NonNull<u8>,
        capacity: usize,
        dtype: DType,
        layout: Layout,
    ) -> Result<Self> {
        // SAFETY: the caller's promise includes that of `View::new`.
        unsafe { View::new(base, capacity, dtype, layout) }.map(Self)
    }

    #[inline]
    pub fn of<T: Element>(elements: &'a mut [T], layout: Layout) -> Result<Self> {
        let capacity = elements.len();
        // SAFETY: a mutable slice is aligned and writable while it is borrowed.
        unsafe { Self::new(NonNull::from(elements).cast(), capacity, T::DTYPE, layout) }
    }

    /// The start of `elements` in C order, for a shape that [`crate::shape::length`] accepts.
    #[inline]
    pub fn dense<T: Element>(elements: &'a mut [T], shape: &[usize]) -> Self {
        let capacity = elements.len();
        assert!(crate::shape::length(shape).is_ok_and(|length| length <= capacity));
        let (base, layout) = (NonNull::from(elements).cast(), Layout::dense(shape, Order::C));
        Self(View { base, capacity, dtype: T::DTYPE, layout, memory: PhantomData })
    }

    /// Other elements of the same memory.
    #[inline]
    pub fn with_layout_mut(&mut self, layout: Layout) -> Result<ViewMut<'_>> {
        self.0.with_layout(layout).map(ViewMut)
    }

    /// # Safety
    /// As [`View::move_to`], and the elements are writable.
    #[inline]
    pub unsafe fn move_to(&mut self, base: NonNull<u8>) {
        self.0.base = base;
    }

    /// The address that the layout's offset counts from, for threads that write disjoint parts.
    #[inline]
    pub fn base_mut(&self) -> *mut u8 {
        self.0.base.as_ptr()
    }

    /// The elements, if they are adjacent in C order.
    #[inline]
    pub fn as_mut_slice<T: Pod>(&mut self) -> Option<&mut [T]> {
        assert_eq!(size_of::<T>(), self.dtype.size());
        let range = self.dense_range()?;
        // SAFETY: the range was checked against the capacity, and any bits are a valid `T`.
        Some(unsafe {
            std::slice::from_raw_parts_mut(
                self.base_mut().cast::<T>().add(range.start),
                range.len(),
            )
        })
    }
}

impl<'a> Deref for ViewMut<'a> {
    type Target = View<'a>;

    #[inline]
    fn deref(&self) -> &View<'a> {
        &self.0
    }
}
