//! The steps of resizing that the compiler does not vectorise well by itself.

use std::arch::x86_64::*;

use tandem_simd::Isa;

use crate::blend::{Blend, FRACTION_BITS, LANES, Pixel, Rows};

pub(crate) fn is_selected() -> bool {
    matches!(Isa::current(), Isa::Avx2 | Isa::Avx512)
}

/// # Safety
/// As [`Pixel::blend`], on a CPU with AVX2, for a length of [`LANES`] or more.
#[target_feature(enable = "avx2")]
pub(crate) unsafe fn blend_bytes(job: Blend<'_, u8>) {
    let Blend { source, windows, positions, length, mut out, .. } = job;
    let low = _mm256_set1_epi32(0xff);
    // Each byte of a word is summed in that word's lane, so no load has to widen.
    let middle = [1, 2].map(|byte| {
        let words = _mm256_setr_epi32(0, 4, 8, 12, 0, 4, 8, 12);
        _mm256_add_epi32(words, _mm256_set1_epi32(-256 + byte))
    });
    let in_order = _mm256_broadcastsi128_si256(_mm_setr_epi8(
        0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15,
    ));
    for (first, weights) in windows.get(positions) {
        for column in starts(length, LANES) {
            let mut row = source.row(first).wrapping_add(column);
            let mut sums = [_mm256_set1_epi32(u8::START); 4];
            for &weight in weights {
                // SAFETY: the caller's promise.
                let words = unsafe { _mm256_loadu_si256(row.cast()) };
                let pixels = [
                    _mm256_and_si256(words, low),
                    _mm256_shuffle_epi8(words, middle[0]),
                    _mm256_shuffle_epi8(words, middle[1]),
                    _mm256_srli_epi32::<24>(words),
                ];
                for (sum, pixels) in sums.iter_mut().zip(pixels) {
                    let product = _mm256_mullo_epi32(pixels, _mm256_set1_epi32(weight));
                    *sum = _mm256_add_epi32(*sum, product);
                }
                row = row.wrapping_offset(source.pitch);
            }
            for sum in &mut sums {
                *sum = _mm256_srai_epi32::<{ FRACTION_BITS as i32 }>(*sum);
            }
            let [a, b, c, d] = sums;
            let bytes = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            // SAFETY: the caller's promise.
            unsafe {
                _mm256_storeu_si256(out.add(column).cast(), _mm256_shuffle_epi8(bytes, in_order))
            };
        }
        out = out.wrapping_add(length);
    }
}

/// Blends with stores that pass the caches, so that no line of the output is read first.
///
/// # Safety
/// As [`blend_bytes`], and nothing touches the output until a store fence.
#[target_feature(enable = "avx2")]
pub(crate) unsafe fn stream_floats(job: Blend<'_, f32>) {
    let Blend { source, windows, positions, length, mut out, .. } = job;
    for (first, weights) in windows.get(positions) {
        // SAFETY: the caller's promise.
        unsafe {
            match *weights {
                [a, b] => stream_row(source.at(first, 0), &[a, b], length, out),
                _ => stream_row(source.at(first, 0), weights, length, out),
            }
        }
        out = out.wrapping_add(length);
    }
}

/// # Safety
/// As [`stream_floats`], with a row for each weight.
#[inline(always)]
unsafe fn stream_row(rows: Rows<f32>, weights: &[f32], length: usize, out: *mut f32) {
    let head = out.align_offset(size_of::<__m256>());
    let end = length - (length - head) % 8;
    // SAFETY: each vector lies in the rows, and those that are stored whole are aligned.
    unsafe {
        // A plain store at either end would fetch its line.
        let first = bytemuck::cast::<_, [i32; 8]>(sum_floats(rows, weights, 0));
        for (column, &bits) in first.iter().enumerate().take(head) {
            _mm_stream_si32(out.add(column).cast(), bits);
        }
        for column in (head..end).step_by(8) {
            _mm256_stream_ps(out.add(column), sum_floats(rows, weights, column));
        }
        let last = bytemuck::cast::<_, [i32; 8]>(sum_floats(rows, weights, length - 8));
        for column in end..length {
            _mm_stream_si32(out.add(column).cast(), last[column + 8 - length]);
        }
    }
}

/// # Safety
/// On a CPU with AVX2, there is a row for each weight, with a vector at this column.
#[inline(always)]
unsafe fn sum_floats(rows: Rows<f32>, weights: &[f32], column: usize) -> __m256 {
    // SAFETY: the caller's promise.
    unsafe {
        let mut sum = _mm256_set1_ps(f32::START);
        for (row, &weight) in weights.iter().enumerate() {
            let pixels = _mm256_loadu_ps(rows.at(row, column).start);
            sum = _mm256_add_ps(sum, _mm256_mul_ps(pixels, _mm256_set1_ps(weight)));
        }
        sum
    }
}

/// Makes `to`'s rows of `from`'s columns. `SIDE` elements are 16 bytes.
///
/// # Safety
/// On a CPU with AVX2. `from` has these rows and columns, of at least `2 * SIDE` and `SIDE`, and `to`
/// has room apart from it.
#[target_feature(enable = "avx2")]
pub(crate) unsafe fn transpose<P: Pixel, const SIDE: usize>(
    from: Rows<P>,
    to: Rows<P>,
    [rows, columns]: [usize; 2],
) {
    for column in starts(columns, SIDE) {
        for row in starts(rows, 2 * SIDE) {
            let (from, to) = (from.at(row, column), to.at(column, row));
            // Each half of the vectors holds a square of its own.
            let mut lines = [_mm256_setzero_si256(); SIDE];
            for (i, line) in lines.iter_mut().enumerate() {
                // SAFETY: both squares are in the block.
                *line =
                    unsafe { _mm256_loadu2_m128i(from.row(SIDE + i).cast(), from.row(i).cast()) };
            }
            lines = shuffle(shuffle(lines));
            if SIDE == 16 {
                lines = shuffle(shuffle(lines));
            }
            for (i, &line) in lines.iter().enumerate() {
                // SAFETY: both squares are in the block.
                unsafe { _mm256_storeu_si256(to.row(i).cast(), line) };
            }
        }
    }
}

/// A perfect shuffle of bytes or of words, which rotates the bits of an element's index by one.
#[inline]
#[target_feature(enable = "avx2")]
fn shuffle<const SIDE: usize>(before: [__m256i; SIDE]) -> [__m256i; SIDE] {
    let mut after = before;
    for i in 0..SIDE / 2 {
        let (a, b) = (before[i], before[i + SIDE / 2]);
        [after[2 * i], after[2 * i + 1]] = match SIDE {
            16 => [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)],
            _ => [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
        };
    }
    after
}

/// Where the runs start that cover a length of one run or more. The last steps back to fit.
#[inline(always)]
fn starts(length: usize, run: usize) -> impl Iterator<Item = usize> {
    (0..length.div_ceil(run)).map(move |i| (i * run).min(length - run))
}
