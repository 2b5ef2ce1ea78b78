//! Hands tasks their own parts of a slice.

/// Runs `task(start, chunk)` on each `grain` elements of `values`.
#[inline]
pub fn run_chunks<T: Send>(values: &mut [T], grain: usize, task: impl Fn(usize, &mut [T]) + Sync) {
    if values.len() <= grain {
        return task(0, values);
    }
    let (length, values) = (values.len(), Shared::new(values));
    super::run_ranges(length, grain, |range| {
        // SAFETY: the ranges do not overlap.
        task(range.start, unsafe { values.part(range.start, range.len()) });
    });
}

/// A slice whose parts are written by different threads.
pub struct Shared<'a, T> {
    start: *mut T,
    length: usize,
    borrow: std::marker::PhantomData<&'a mut [T]>,
}

// SAFETY: the elements may go to other threads, and callers of `part` keep apart.
unsafe impl<T: Send> Sync for Shared<'_, T> {}

impl<'a, T> Shared<'a, T> {
    pub fn new(values: &'a mut [T]) -> Self {
        Self { start: values.as_mut_ptr(), length: values.len(), borrow: std::marker::PhantomData }
    }

    /// # Safety
    /// No other part in use overlaps this one.
    pub unsafe fn part(&self, start: usize, length: usize) -> &'a mut [T] {
        assert!(start + length <= self.length);
        // SAFETY: the part is inside the slice, and the caller has it alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(start), length) }
    }
}
