//! Between dot products and tiles: a vector holds a *run* of 2 or 4 terms for each of 4 or 2 columns,
//! and meets a run of the left side that is repeated across it.
//!
//! With 16 registers, dot products of several columns wait for the right side to come from the L2
//! cache, and tiles of so few columns are partly empty. These read a half or a quarter as much of it
//! as dot products do, and still widen 16-bit floats in registers.

use tandem_base::DType;

use super::Operands;

/// A kernel for a left side of one dtype, read where it lies.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only AVX2 has any"))]
pub struct Runs<T> {
    pub dtype: DType,
    /// The terms in a run, and the columns of one pass.
    pub terms: usize,
    pub columns: usize,
    /// Lays out some columns, given as rows, for one pass. Its room is whole runs of all columns.
    pub pack: fn(crate::Matrix<'_>, &mut [T]),
    /// Takes the rows and columns of the result, and a right side whose passes are `b_stride` apart.
    pub multiply: unsafe fn(&Operands<T>, [usize; 2]),
}

#[cfg(target_arch = "x86_64")]
pub use avx2::AVX2;

#[cfg(target_arch = "x86_64")]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;
    use tandem_base::{Element, bf16, f16};
    use tandem_simd::prefetch;

    use super::super::halves::widen;
    use super::super::tile::{fenced, fenced_index};
    use super::{Operands, Runs};

    const LANES: usize = 8;
    /// The most terms that a lane adds up by itself, which bounds the error.
    const CHAIN: usize = 256;
    /// How many bytes ahead each row is fetched.
    const AHEAD: usize = 512;

    /// The terms of a run, then the rows and vectors of a tile. Widening takes a register.
    macro_rules! kernels {
        ($($A:ty: $($terms:literal in $rows:literal x $vectors:literal),+;)+) => {
            &[$($(Runs {
                dtype: <$A>::DTYPE,
                terms: $terms,
                columns: $vectors * LANES / $terms,
                pack: pack::<$terms, { $vectors * LANES / $terms }>,
                multiply: multiply::<$A, $terms, $rows, $vectors>,
            }),+),+]
        };
    }

    pub const AVX2: &[Runs<f32>] = kernels! {
        f32: 4 in 4 x 2, 2 in 6 x 2, 2 in 3 x 3;
        bf16: 4 in 4 x 2, 4 in 3 x 3, 2 in 5 x 2, 2 in 3 x 3;
        f16: 4 in 4 x 2, 4 in 3 x 3, 2 in 5 x 2, 2 in 3 x 3;
    };

    trait Repeated: Copy + Default {
        /// # Safety
        /// The CPU has AVX2, and F16C for float16. `TERMS` elements are readable.
        unsafe fn repeated<const TERMS: usize>(from: *const Self) -> __m256;
    }

    macro_rules! repeated {
        ($($A:ty, |$from:ident| $two:expr, $four:expr;)+) => {$(
            impl Repeated for $A {
                #[inline(always)]
                unsafe fn repeated<const TERMS: usize>($from: *const Self) -> __m256 {
                    // SAFETY: the caller's promise.
                    unsafe { if TERMS == 2 { cast($two) } else { cast($four) } }
                }
            }
        )+};
    }

    repeated! {
        f32, |from| _mm256_set1_pd(from.cast::<f64>().read_unaligned()),
            _mm256_broadcastsi128_si256(_mm_loadu_si128(from.cast()));
        bf16, |from| _mm256_shuffle_epi8(_mm256_set1_epi32(from.cast::<i32>().read_unaligned()), cast(HIGH_HALVES)),
            _mm256_shuffle_epi8(_mm256_set1_epi64x(from.cast::<i64>().read_unaligned()), cast(HIGH_HALVES));
        f16, |from| widen(_mm_set1_epi32(from.cast::<i32>().read_unaligned())),
            widen(_mm_set1_epi64x(from.cast::<i64>().read_unaligned()));
    }

    /// Moves each of the first four halves to the top of a lane.
    const HIGH_HALVES: [[u32; 4]; 2] = [[0x0100_8080, 0x0302_8080, 0x0504_8080, 0x0706_8080]; 2];

    fn pack<const TERMS: usize, const COLUMNS: usize>(columns: crate::Matrix<'_>, to: &mut [f32]) {
        let steps = to.as_chunks_mut::<TERMS>().0.as_chunks_mut::<COLUMNS>().0;
        for column in 0..COLUMNS {
            let terms: &[f32] = if column < columns.rows() { columns.row(column) } else { &[] };
            let (runs, rest) = terms.as_chunks::<TERMS>();
            let (whole, padded) = steps.split_at_mut(runs.len());
            whole.iter_mut().zip(runs).for_each(|(step, run)| step[column] = *run);
            padded.iter_mut().for_each(|step| step[column] = [0.0; TERMS]);
            if let Some(step) = padded.first_mut() {
                step[column][..rest.len()].copy_from_slice(rest);
            }
        }
    }

    /// # Safety
    /// The CPU is as for [`Repeated::repeated`], and the operands cover those rows and columns.
    #[target_feature(enable = "avx2,fma")]
    unsafe fn multiply<A: Repeated, const TERMS: usize, const ROWS: usize, const VECTORS: usize>(
        operands: &Operands<f32>,
        [rows, columns]: [usize; 2],
    ) {
        let Operands { a, a_stride, b, b_stride, depth, addend, .. } = *operands;
        // As for dot products, the rows of a tile lie far apart. Those past the end repeat the last.
        let apart = rows.div_ceil(ROWS);
        for first in 0..apart {
            let mut starts = [a.cast::<A>(); ROWS];
            for row in 0..ROWS {
                let index = (first + row * apart).min(rows - 1);
                starts[row] = starts[row].wrapping_offset(index as isize * a_stride);
            }
            for (pass, part) in (0..).zip(crate::blocks(columns, VECTORS * LANES / TERMS)) {
                // SAFETY: the caller vouches for these rows and columns.
                unsafe {
                    let sums =
                        tile::<A, TERMS, ROWS, VECTORS>(starts, b.offset(pass * b_stride), depth);
                    for row in 0..ROWS {
                        let index = first + row * apart;
                        if index < rows {
                            let runs =
                                bytemuck::cast_slice::<_, f32>(&sums[row]).as_chunks::<TERMS>().0;
                            for (run, column) in runs.iter().zip(part.clone()) {
                                let sum = run[1..].iter().fold(run[0], |sum, term| sum + term);
                                *operands.c_at(index, column) = addend.added_to(sum, index, column);
                            }
                        }
                    }
                }
            }
        }
    }

    /// # Safety
    /// As [`multiply`], for rows of `depth` terms and one pass of the right side.
    #[inline(always)]
    unsafe fn tile<A: Repeated, const TERMS: usize, const ROWS: usize, const VECTORS: usize>(
        starts: [*const A; ROWS],
        mut b: *const f32,
        depth: usize,
    ) -> [[__m256; VECTORS]; ROWS] {
        // SAFETY: whole runs are read only below `depth`, and the right side is padded to a run.
        unsafe {
            let (zero, line, mut at) = (_mm256_setzero_ps(), 64 / size_of::<A>(), 0);
            let mut totals = [[zero; VECTORS]; ROWS];
            while at < depth {
                let (end, mut sums) = (depth.min(at + CHAIN * TERMS), [[zero; VECTORS]; ROWS]);
                macro_rules! step {
                    (|$row:ident| $from:expr) => {
                        let mut right = [zero; VECTORS];
                        for v in 0..VECTORS {
                            right[v] = _mm256_loadu_ps(b.add(v * LANES));
                        }
                        for $row in 0..ROWS {
                            let left = A::repeated::<TERMS>($from);
                            for v in 0..VECTORS {
                                sums[$row][v] = _mm256_fmadd_ps(left, right[v], sums[$row][v]);
                            }
                        }
                        b = b.add(VECTORS * LANES);
                    };
                }
                while at + line <= end {
                    for row in 0..ROWS {
                        prefetch(starts[row].add(at).wrapping_byte_add(AHEAD));
                    }
                    let next = at + line;
                    while at != next {
                        step!(|row| starts[row].add(at));
                        // Unrolled, the loop would start later loads early and spill its sums.
                        at = fenced_index(at + TERMS);
                    }
                }
                while at + TERMS <= end {
                    step!(|row| starts[row].add(at));
                    at += TERMS;
                }
                if at < end {
                    let mut last = [[A::default(); TERMS]; ROWS];
                    for row in 0..ROWS {
                        for term in 0..TERMS {
                            if at + term < end {
                                last[row][term] = *starts[row].add(at + term);
                            }
                        }
                    }
                    step!(|row| last[row].as_ptr());
                    at = end;
                }
                // The fence keeps the totals in memory, and out of the registers of the sums.
                let totals = &mut *fenced(&raw mut totals).cast_mut();
                for row in 0..ROWS {
                    for v in 0..VECTORS {
                        totals[row][v] = _mm256_add_ps(totals[row][v], sums[row][v]);
                    }
                }
            }
            totals
        }
    }
}
