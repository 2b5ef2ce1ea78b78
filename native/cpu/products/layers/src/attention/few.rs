//! The two products of a few float32 queries with a cache, which memory bounds. Keys and values are
//! widened in registers, and each product fetches what the next will read.

#![allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]

use std::marker::PhantomData;

use tandem_base::{DType, Element, bf16, f16};
use tandem_gemm::{Lanes, Matrix, Stored, Unit, blocks};
use tandem_simd::pulp::{self, Simd, WithSimd};
use tandem_simd::{Isa, prefetch};

use crate::sizes::even_step;

/// With more queries, packing the keys pays.
const MOST_QUERIES: usize = 16;
/// A tile has up to this many queries, and four keys or vectors of a value: 12 of 16 registers.
const QUERIES: usize = 3;
const FOUR: usize = 4;

/// `left` has a dense row for each query, and so has `out`.
struct Operands<'a> {
    left: &'a [f32],
    key: Matrix<'a>,
    value: Matrix<'a>,
    out: &'a mut [f32],
}

type Kernel = unsafe fn(Operands<'_>);

/// The scores and the sums, each by the queries of a tile.
#[derive(Clone, Copy)]
pub struct Few(&'static [[Kernel; QUERIES]; 2]);

impl Few {
    /// If it suits these operands and this CPU.
    pub fn choose(queries: usize, key: Matrix<'_>, value: Matrix<'_>) -> Option<Self> {
        macro_rules! table {
            ($S:ty) => {
                match key.dtype() {
                    DType::F32 => Some((<f32 as Lanes<$S>>::LANES, table!($S, f32))),
                    DType::BF16 => Some((<f32 as Lanes<$S>>::LANES, table!($S, bf16))),
                    DType::F16 if has_float16() => {
                        Some((<f32 as Lanes<$S>>::LANES, table!($S, f16)))
                    }
                    _ => None,
                }
            };
            ($S:ty, $A:ty) => {
                Self(&[
                    [run::<$S, $A, 1, true>, run::<$S, $A, 2, true>, run::<$S, $A, 3, true>],
                    [run::<$S, $A, 1, false>, run::<$S, $A, 2, false>, run::<$S, $A, 3, false>],
                ])
            };
        }
        let (lanes, few): (usize, Self) = match Isa::current() {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => table!(pulp::x86::V4),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => table!(pulp::x86::V3),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => table!(pulp::aarch64::Neon),
            _ => None,
        }?;
        let is_read = |matrix: Matrix<'_>| {
            matrix.dtype() == key.dtype()
                && matrix.is_row_major()
                && matrix.columns() > 0
                && matrix.columns().is_multiple_of(lanes)
        };
        (queries <= MOST_QUERIES && is_read(key) && is_read(value)).then_some(few)
    }

    /// Writes each query's row of dot products with the keys.
    pub fn score(self, queries: &[f32], [key, value]: [Matrix<'_>; 2], scores: &mut [f32]) {
        self.in_tiles(0, (queries, key.columns()), [key, value], (scores, key.rows()));
    }

    /// Adds each query's weighted values to its row of sums.
    pub fn add(self, weights: &[f32], [key, value]: [Matrix<'_>; 2], sums: &mut [f32]) {
        self.in_tiles(1, (weights, value.rows()), [key, value], (sums, value.columns()));
    }

    /// Each slice comes with the length of its rows.
    fn in_tiles(
        self,
        product: usize,
        (left, terms): (&[f32], usize),
        [key, value]: [Matrix<'_>; 2],
        (out, results): (&mut [f32], usize),
    ) {
        let queries = left.len() / terms;
        for tile in blocks(queries, even_step(queries, QUERIES, 1)) {
            let left = &left[tile.start * terms..tile.end * terms];
            let out = &mut out[tile.start * results..tile.end * results];
            // SAFETY: `choose` gave the kernels of this CPU.
            unsafe { self.0[product][tile.len() - 1](Operands { left, key, value, out }) }
        }
    }
}

fn has_float16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("f16c");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

type Vector<S> = <f32 as Lanes<S>>::Vector;

/// An instruction set that can add up four vectors at once.
trait SumFour: Unit {
    #[inline(always)]
    fn sum_four(self, [a, b, c, d]: [Vector<Self>; FOUR]) -> [f32; FOUR] {
        let sum = <f32 as Lanes<Self>>::sum;
        [sum(self, a), sum(self, b), sum(self, c), sum(self, d)]
    }
}

#[cfg(target_arch = "aarch64")]
impl SumFour for pulp::aarch64::Neon {}
#[cfg(target_arch = "x86_64")]
impl SumFour for pulp::x86::V4 {}
#[cfg(target_arch = "x86_64")]
impl SumFour for pulp::x86::V3 {
    #[inline(always)]
    fn sum_four(self, vectors: [Vector<Self>; FOUR]) -> [f32; FOUR] {
        use std::arch::x86_64::*;
        let [a, b, c, d]: [__m256; FOUR] = bytemuck::cast(vectors);
        // SAFETY: the token vouches for the instructions.
        bytemuck::cast(unsafe {
            let ab = _mm256_add_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let cd = _mm256_add_ps(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            let all =
                _mm256_add_ps(_mm256_shuffle_ps::<0x44>(ab, cd), _mm256_shuffle_ps::<0xee>(ab, cd));
            _mm_add_ps(_mm256_castps256_ps128(all), _mm256_extractf128_ps::<1>(all))
        })
    }
}

/// # Safety
/// The CPU has `S`, and can load `A`.
unsafe fn run<S: SumFour, A: Stored<f32, S> + Element, const G: usize, const SCORES: bool>(
    operands: Operands<'_>,
) {
    // SAFETY: the caller vouches for the CPU.
    let simd = unsafe { S::token() };
    Simd::vectorize(simd, Tile::<S, A, G, SCORES> { simd, operands, stored: PhantomData })
}

/// Only [`run`] makes one.
struct Tile<'a, S, A, const G: usize, const SCORES: bool> {
    simd: S,
    operands: Operands<'a>,
    stored: PhantomData<A>,
}

impl<S: SumFour, A: Stored<f32, S> + Element, const G: usize, const SCORES: bool> WithSimd
    for Tile<'_, S, A, G, SCORES>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(mut self, _: Same) {
        let (width, lanes) = (self.operands.value.columns(), <f32 as Lanes<S>>::LANES);
        if SCORES {
            return self.score();
        }
        let whole = width - width % (FOUR * lanes);
        for column in (0..whole).step_by(FOUR * lanes) {
            self.add::<FOUR>(column);
        }
        for column in (whole..width).step_by(lanes) {
            self.add::<1>(column);
        }
    }
}

impl<S: SumFour, A: Stored<f32, S> + Element, const G: usize, const SCORES: bool>
    Tile<'_, S, A, G, SCORES>
{
    #[inline(always)]
    fn score(self) {
        let (Operands { left, key, value, out }, simd) = (self.operands, self.simd);
        let (count, depth, lanes) = (key.rows(), key.columns(), <f32 as Lanes<S>>::LANES);
        assert!(left.len() == G * depth && out.len() == G * count && depth.is_multiple_of(lanes));
        let ((keys, stride), (values, pitch)) = (key.row_parts::<A>(), value.row_parts::<A>());
        for first in (0..count).step_by(FOUR) {
            let mut rows = [keys; FOUR];
            for k in 0..FOUR {
                rows[k] = keys.wrapping_offset((first + k).min(count - 1) as isize * stride);
                let mut line = 0;
                while line < value.columns() {
                    prefetch(
                        values.wrapping_offset((first + k) as isize * pitch).wrapping_add(line),
                    );
                    line += 64 / size_of::<A>();
                }
            }
            let mut sums = [[<f32 as Lanes<S>>::splat(simd, 0.0); FOUR]; G];
            let mut at = 0;
            while at < depth {
                let mut queries = [sums[0][0]; G];
                for g in 0..G {
                    // SAFETY: the assertion gives each query `depth` elements, in whole vectors.
                    queries[g] =
                        unsafe { <f32 as Lanes<S>>::load(left.as_ptr().add(g * depth + at)) };
                }
                for k in 0..FOUR {
                    // SAFETY: this is a vector of one of the keys, and the CPU can load it.
                    let key = unsafe { A::load(simd, rows[k].add(at)) };
                    for g in 0..G {
                        sums[g][k] = <f32 as Lanes<S>>::mul_add(simd, queries[g], key, sums[g][k]);
                    }
                }
                at += lanes;
            }
            for g in 0..G {
                let (four, row) = (simd.sum_four(sums[g]), &mut out[g * count..][first..count]);
                match row.first_chunk_mut() {
                    Some(whole) => *whole = four,
                    None => row.iter_mut().zip(four).for_each(|(score, sum)| *score = sum),
                }
            }
        }
    }

    /// Adds to `N` vectors of each query's sums, from `column` on.
    #[inline(always)]
    fn add<const N: usize>(&mut self, column: usize) {
        let (Operands { left, key, value, out }, simd) = (&mut self.operands, self.simd);
        let (count, width, lanes) = (value.rows(), value.columns(), <f32 as Lanes<S>>::LANES);
        assert!(left.len() == G * count && out.len() == G * width && column + N * lanes <= width);
        let ((keys, stride), (values, pitch)) = (key.row_parts::<A>(), value.row_parts::<A>());
        let mut later = keys.wrapping_offset(count as isize * stride).wrapping_add(column);
        let mut sums = [[<f32 as Lanes<S>>::splat(simd, 0.0); N]; G];
        // SAFETY: the assertion keeps each index within its row, and the CPU can load the values.
        unsafe {
            for k in 0..count {
                for line in 0..(N * lanes * size_of::<A>()).div_ceil(64) {
                    prefetch(later.wrapping_byte_add(64 * line));
                }
                later = later.wrapping_offset(stride);
                let mut weights = [sums[0][0]; G];
                for g in 0..G {
                    weights[g] = <f32 as Lanes<S>>::splat(simd, *left.as_ptr().add(g * count + k));
                }
                for n in 0..N {
                    let value =
                        A::load(simd, values.offset(k as isize * pitch).add(column + n * lanes));
                    for g in 0..G {
                        sums[g][n] =
                            <f32 as Lanes<S>>::mul_add(simd, weights[g], value, sums[g][n]);
                    }
                }
            }
            for g in 0..G {
                for n in 0..N {
                    let to = out.as_mut_ptr().add(g * width + column + n * lanes);
                    let sum = <f32 as Lanes<S>>::add(simd, <f32 as Lanes<S>>::load(to), sums[g][n]);
                    <f32 as Lanes<S>>::store(to, sum);
                }
            }
        }
    }
}
