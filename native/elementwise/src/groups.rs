//! Lets a loop that takes whole groups of elements take any number.

/// Computes a count of groups, from two operands into the output.
pub type Groups<T> = unsafe fn(a: *const T, b: *const T, out: *mut T, count: usize);

/// Runs `groups` on the whole groups of `N`, and then on a padded copy of the rest.
///
/// # Safety
/// As [`crate::Loop`] for elements of `T`, and whatever `groups` asks. `b` is read in any case.
#[inline(always)]
pub unsafe fn in_groups<T: Copy + Default, const N: usize>(
    a: *const u8,
    b: *const u8,
    out: *mut u8,
    length: usize,
    groups: Groups<T>,
) {
    let (a, b, out) = (a.cast::<T>(), b.cast::<T>(), out.cast::<T>());
    let (done, rest) = (length / N * N, length % N);
    // SAFETY: the caller's promise, and the arrays are one group each.
    unsafe {
        groups(a, b, out, length / N);
        if rest > 0 {
            let [mut first, mut second, mut results] = [[T::default(); N]; 3];
            a.add(done).copy_to_nonoverlapping(first.as_mut_ptr(), rest);
            b.add(done).copy_to_nonoverlapping(second.as_mut_ptr(), rest);
            groups(first.as_ptr(), second.as_ptr(), results.as_mut_ptr(), 1);
            out.add(done).copy_from_nonoverlapping(results.as_ptr(), rest);
        }
    }
}
