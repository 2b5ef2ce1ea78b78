//! Stores for results too large for the caches.

use tandem_simd::prefetch;

use crate::{Panel, transfer};

pub const LINE: usize = 64;

/// Writes past the caches, which saves reading each line before it is replaced.
///
/// Other threads are sure to see the writes only once it is dropped.
#[derive(Default)]
pub struct Streams(std::marker::PhantomData<*mut u8>);

impl Streams {
    /// Whether writing this many bytes would leave few of them in any cache.
    #[inline]
    pub fn pay_for(bytes: usize) -> bool {
        cfg!(target_arch = "x86_64") && bytes >= 16 << 20
    }

    /// As [`transfer`].
    ///
    /// # Safety
    /// As [`transfer`], and nothing touches the elements of `to` again until this is dropped.
    pub unsafe fn transfer(&self, from: Panel, to: Panel, rows: usize, columns: usize) {
        let whole = from.is_dense(rows, columns) && to.is_dense(rows, columns);
        let (runs, length) = if whole { (1, rows * columns) } else { (rows, columns) };
        let bytes = length * to.dtype.size();
        let plain = from.dtype == to.dtype && (from.column_stride, to.column_stride) == (1, 1);
        // A line that is written in part would be read after all.
        let pitch = (to.row_stride as usize).wrapping_mul(to.dtype.size());
        let in_lines = (to.address.addr() | bytes | pitch).is_multiple_of(LINE);
        // SAFETY: each branch is given the caller's elements, or rows of them.
        unsafe {
            if plain && from.address != to.address && (in_lines || bytes >= 16 * LINE) {
                for row in 0..runs {
                    self.write(from.at(row, 0).address, to.at(row, 0).address, bytes, []);
                }
            } else {
                transfer(from, to, rows, columns);
            }
        }
    }

    /// Copies `bytes`, and meanwhile fetches as many from each of `ahead`.
    ///
    /// # Safety
    /// As [`std::ptr::copy_nonoverlapping`], and nothing touches `to` again until this is dropped.
    #[inline]
    pub unsafe fn write<const N: usize>(
        &self,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
        ahead: [*mut u8; N],
    ) {
        let fetch = |at: usize| ahead.iter().for_each(|start| prefetch(start.wrapping_add(at)));
        let head = to.align_offset(LINE).min(bytes);
        #[allow(unused_mut, reason = "only x86-64 streams")]
        let mut done = head;
        // SAFETY: every offset is below `bytes`, and `to` is aligned from `head` on.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            while done + LINE <= bytes {
                use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
                fetch(done);
                for _ in 0..LINE / 16 {
                    _mm_stream_si128(to.add(done).cast(), _mm_loadu_si128(from.add(done).cast()));
                    done += 16;
                }
            }
            if head > 0 || done < bytes {
                fetch(done);
                from.copy_to_nonoverlapping(to, head);
                from.add(done).copy_to_nonoverlapping(to.add(done), bytes - done);
            }
        }
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        // SAFETY: every x86-64 CPU has SSE.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}
