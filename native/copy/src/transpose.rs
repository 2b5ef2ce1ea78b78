//! Transposes squares in registers: of whole cache lines with AVX-512, and else of 16 bytes.

#[cfg(target_arch = "x86_64")]
use tandem_simd::Isa;

use crate::Panel;

pub(crate) const VECTOR_BYTES: usize = 16;

#[cfg(target_arch = "x86_64")]
type Vector = std::arch::x86_64::__m128i;
#[cfg(not(target_arch = "x86_64"))]
type Vector = [u8; VECTOR_BYTES];

/// # Safety
/// As [`crate::transfer`]. `T` has the elements' size, the rows of `from` are adjacent, and so are
/// the columns of `to`.
pub(crate) unsafe fn transpose<T: Copy>(from: Panel, to: Panel, rows: usize, columns: usize) {
    let least = rows.min(columns) * size_of::<T>();
    // SAFETY: the caller's promise is passed on, and each way has a square that fits the block.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if size_of::<T>() >= 4 && least >= crate::LINE && Isa::current() == Isa::Avx512 {
            return lines::transpose::<T>(from, to, [rows, columns]);
        }
        if least < VECTOR_BYTES {
            in_squares::<T, T, 1>(from, to, [rows, columns], |a, b| [a, b]);
        } else {
            in_squares::<T, Vector, 16>(from, to, [rows, columns], interleave::<T>);
        }
    }
}

/// `V` is one line of a square, of at most `MOST` elements.
///
/// # Safety
/// As [`transpose`], for a block that holds a square.
#[inline(always)]
unsafe fn in_squares<T: Copy, V: Copy, const MOST: usize>(
    from: Panel,
    to: Panel,
    [rows, columns]: [usize; 2],
    interleave: impl Fn(V, V) -> [V; 2] + Copy,
) {
    let side = size_of::<V>() / size_of::<T>();
    let (step, stride) = (from.column_stride, to.row_stride);
    // The last square along each side steps back to fit, and copies some elements again.
    let starts = |size: usize| (0..size.div_ceil(side)).map(move |i| (i * side).min(size - side));
    for column in starts(columns) {
        for row in starts(rows) {
            let (row, column) = (row as isize, column as isize);
            let source = from.address.cast::<T>().wrapping_offset(column * step + row);
            let target = to.address.cast::<T>().wrapping_offset(row * stride + column);
            // SAFETY: the square is in the block.
            unsafe { square::<T, V, MOST>(source, step, target, stride, interleave) }
        }
    }
}

/// # Safety
/// Both sides hold as many vectors, at their strides, as a vector holds elements.
#[inline(always)]
unsafe fn square<T: Copy, V: Copy, const MOST: usize>(
    source: *const T,
    step: isize,
    target: *mut T,
    stride: isize,
    interleave: impl Fn(V, V) -> [V; 2],
) {
    let side = size_of::<V>() / size_of::<T>();
    // SAFETY: the index is below the side.
    let line = |i: usize| unsafe { source.offset(i as isize * step).cast::<V>().read_unaligned() };
    let mut lines = [line(0); MOST];
    for (i, slot) in lines.iter_mut().enumerate().take(side) {
        *slot = line(i);
    }
    // Each perfect shuffle rotates the bits of an element's index by one.
    for _ in 0..side.ilog2() {
        let before = lines;
        for i in 0..side / 2 {
            [lines[2 * i], lines[2 * i + 1]] = interleave(before[i], before[i + side / 2]);
        }
    }
    for (i, &line) in lines.iter().enumerate().take(side) {
        // SAFETY: the index is below the side.
        unsafe { target.offset(i as isize * stride).cast::<V>().write_unaligned(line) }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn interleave<T>(a: Vector, b: Vector) -> [Vector; 2] {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 CPU has SSE2.
    unsafe {
        match tandem_base::Width::of::<T>() {
            tandem_base::Width::One => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
            tandem_base::Width::Two => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
            tandem_base::Width::Four => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
            tandem_base::Width::Eight => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
            tandem_base::Width::Sixteen => [a, b],
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn interleave<T>(a: Vector, b: Vector) -> [Vector; 2] {
    let size = size_of::<T>();
    [0, VECTOR_BYTES / 2].map(|half| {
        std::array::from_fn(|i| [a, b][i / size % 2][half + i / size / 2 * size + i % size])
    })
}

/// Each cache line is then touched once, so rows that share a cache set do not evict each other.
#[cfg(target_arch = "x86_64")]
mod lines {
    use std::arch::x86_64::*;

    use super::{Panel, in_squares};

    /// # Safety
    /// As [`in_squares`], on a CPU with AVX-512, for elements of 4 bytes or more.
    #[target_feature(enable = "avx512f")]
    pub unsafe fn transpose<T: Copy>(from: Panel, to: Panel, sizes: [usize; 2]) {
        let words = size_of::<T>().div_ceil(4);
        let [low, high] = [0, 8].map(|half| {
            let order: [u32; 16] = std::array::from_fn(|word| {
                let element = word / words;
                (element % 2 * 16 + half + element / 2 * words + word % words) as u32
            });
            // SAFETY: the array is as large as a vector.
            unsafe { _mm512_loadu_si512(order.as_ptr().cast()) }
        });
        let interleave =
            |a, b| [_mm512_permutex2var_epi32(a, low, b), _mm512_permutex2var_epi32(a, high, b)];
        // SAFETY: the caller's promise.
        unsafe { in_squares::<T, __m512i, 16>(from, to, sizes, interleave) }
    }
}
