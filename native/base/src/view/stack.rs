//! Buffers on the stack that cost only as much as is used of them.

use std::mem::MaybeUninit;

/// Room for `N` elements. Filling a whole array would take longer than an op on a small tensor.
///
/// It starts on a cache line, so that no vector straddles two.
#[repr(align(64))]
pub struct StackBuffer<T, const N: usize>([MaybeUninit<T>; N]);

impl<T: Copy, const N: usize> StackBuffer<T, N> {
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "it holds no value")]
    pub fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; N])
    }

    /// `length` copies of `value`, or `N` if that is less.
    #[inline(always)]
    pub fn filled(&mut self, length: usize, value: T) -> &mut [T] {
        let used = &mut self.0[..length.min(N)];
        used.fill(MaybeUninit::new(value));
        // SAFETY: each of these elements has just been written.
        unsafe { &mut *(std::ptr::from_mut(used) as *mut [T]) }
    }
}
