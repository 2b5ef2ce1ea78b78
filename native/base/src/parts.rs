//! Complex elements as pairs of real ones.

use std::ptr::NonNull;

use crate::view::{View, ViewMut};
use crate::{Layout, Result};

impl Layout {
    /// For complex elements: where their real (0) or imaginary (1) parts lie, counted in parts.
    pub fn of_part(&self, which: usize) -> Layout {
        // Nothing checks the offset of an empty layout, or the stride of an axis of size 1.
        let strides = self.strides.iter().map(|stride| stride.wrapping_mul(2)).collect();
        Layout { shape: self.shape.clone(), strides, offset: self.offset.wrapping_mul(2) | which }
    }

    /// As [`Self::of_part`] for both parts, along a new last axis of size 2.
    pub fn of_parts(&self) -> Layout {
        let mut layout = self.of_part(0);
        layout.shape.push(2);
        layout.strides.push(1);
        layout
    }
}

impl<'a> View<'a> {
    /// The memory of a complex view as real numbers, under a layout that counts those.
    pub fn as_real(&self, layout: Layout) -> Result<View<'a>> {
        assert!(self.dtype().is_complex());
        let base = NonNull::new(self.base().cast_mut()).expect("a view has memory");
        // SAFETY: each complex element is two aligned ones of its part's dtype.
        unsafe { View::new(base, 2 * self.capacity(), self.dtype().part(), layout) }
    }

    /// The real (0) or the imaginary (1) parts of a complex view.
    pub fn part(&self, which: usize) -> Result<View<'a>> {
        self.as_real(self.layout().of_part(which))
    }

    /// Both parts of a complex view, along a new last axis of size 2.
    pub fn parts(&self) -> Result<View<'a>> {
        self.as_real(self.layout().of_parts())
    }
}

impl ViewMut<'_> {
    /// As [`View::as_real`].
    pub fn as_real_mut(&mut self, layout: Layout) -> Result<ViewMut<'_>> {
        assert!(self.dtype().is_complex());
        let base = NonNull::new(self.base_mut()).expect("a view has memory");
        // SAFETY: as in `as_real`, and the elements are writable.
        unsafe { ViewMut::new(base, 2 * self.capacity(), self.dtype().part(), layout) }
    }
}
