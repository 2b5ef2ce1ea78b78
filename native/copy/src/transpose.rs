//! Transposes squares in 16-byte registers. Memory limits it, so wider ones gain nothing.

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
    let side = VECTOR_BYTES / size_of::<T>();
    let (step, stride) = (from.column_stride, to.row_stride);
    let source = |row, column| from.address.cast::<T>().wrapping_offset(column * step + row);
    let target = |row, column| to.address.cast::<T>().wrapping_offset(row * stride + column);
    if rows.min(columns) < side {
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |c| (row, c))) {
            let (row, column) = (row as isize, column as isize);
            // SAFETY: the element is in the block.
            unsafe { target(row, column).write(source(row, column).read()) }
        }
        return;
    }
    // The last square along each side steps back to fit, and copies some elements again.
    let starts = |size: usize| (0..size.div_ceil(side)).map(move |i| (i * side).min(size - side));
    for column in starts(columns) {
        for row in starts(rows) {
            let (row, column) = (row as isize, column as isize);
            // SAFETY: the square is in the block.
            unsafe { square(source(row, column), step, target(row, column), stride) }
        }
    }
}

/// # Safety
/// Both sides hold as many vectors, at their strides, as a vector holds elements.
#[inline(always)]
unsafe fn square<T: Copy>(source: *const T, step: isize, target: *mut T, stride: isize) {
    let side = VECTOR_BYTES / size_of::<T>();
    // SAFETY: the index is below the side.
    let line =
        |i: usize| unsafe { source.offset(i as isize * step).cast::<Vector>().read_unaligned() };
    let mut lines = [line(0); VECTOR_BYTES];
    for (i, slot) in lines.iter_mut().enumerate().take(side) {
        *slot = line(i);
    }
    // Each perfect shuffle rotates the bits of an element's index by one.
    for _ in 0..side.ilog2() {
        let before = lines;
        for i in 0..side / 2 {
            [lines[2 * i], lines[2 * i + 1]] = interleave::<T>(before[i], before[i + side / 2]);
        }
    }
    for (i, &line) in lines.iter().enumerate().take(side) {
        // SAFETY: the index is below the side.
        unsafe { target.offset(i as isize * stride).cast::<Vector>().write_unaligned(line) }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn interleave<T>(a: Vector, b: Vector) -> [Vector; 2] {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 CPU has SSE2.
    unsafe {
        match size_of::<T>() {
            1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
            2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
            4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
            _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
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
