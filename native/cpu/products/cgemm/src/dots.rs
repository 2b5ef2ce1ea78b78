//! Products that are too small or too thin for tiles: a sum for each result.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Complex, DType, Layout, Result};
use tandem_copy::pool::run_chunks;
use tandem_simd::math::Real;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::sides;

/// Up to this many multiplications for each pair of matrices.
const TINY: usize = 128;
/// The terms in a task. A longer sum is cut into pieces of this length, whatever the threads.
const PIECE: usize = 16 << 10;
/// The terms that are added in their own precision, before they join a total in float64.
const RUN: usize = 1 << 10;
/// The same for terms that have to be gathered first.
const GATHERED: usize = 256;
/// A shorter sum does not pay for vectors.
const SHORT: usize = 16;

/// `f32` or `f64`.
pub trait Part: Real + Pod + Send + Sync {
    /// For slices of one length.
    fn dot(a: &[Complex<Self>], b: &[Complex<Self>]) -> Complex<f64>;
}

struct Dot<'a, T>(&'a [Complex<T>], &'a [Complex<T>]);

macro_rules! part {
    ($T:ty, $vectors:ident, $splat:ident, $mul_add:ident, $add:ident, $sum:ident) => {
        impl Part for $T {
            fn dot(a: &[Complex<$T>], b: &[Complex<$T>]) -> Complex<f64> {
                widen(tandem_simd::dispatch(Dot(a, b)))
            }
        }

        impl WithSimd for Dot<'_, $T> {
            type Output = Complex<$T>;

            #[inline(always)]
            fn with_simd<S: Simd>(self, s: S) -> Complex<$T> {
                let ((a, a_rest), (b, b_rest)) = (S::$vectors(self.0), S::$vectors(self.1));
                let ((a, a_last), (b, b_last)) = (a.as_chunks::<6>(), b.as_chunks::<6>());
                let mut sums = [s.$splat(Complex::ZERO); 6];
                for (a, b) in a.iter().zip(b) {
                    for i in 0..sums.len() {
                        sums[i] = s.$mul_add(a[i], b[i], sums[i]);
                    }
                }
                let mut total = sums[0];
                for (&a, &b) in a_last.iter().zip(b_last) {
                    total = s.$mul_add(a, b, total);
                }
                for &sum in &sums[1..] {
                    total = s.$add(total, sum);
                }
                a_rest.iter().zip(b_rest).fold(s.$sum(total), |sum, (a, b)| sum + a * b)
            }
        }
    };
}

part!(f32, as_simd_c32s, splat_c32s, mul_add_e_c32s, add_c32s, reduce_sum_c32s);
part!(f64, as_simd_c64s, splat_c64s, mul_add_e_c64s, add_c64s, reduce_sum_c64s);

#[inline(always)]
fn widen<T: Real>(z: Complex<T>) -> Complex<f64> {
    Complex::new(z.re.to_f64(), z.im.to_f64())
}

#[inline(always)]
fn narrow<T: Real>(z: Complex<f64>) -> Complex<T> {
    Complex::new(T::of(z.re), T::of(z.im))
}

pub fn suit(a: &View<'_>, b: &View<'_>, dtype: DType) -> bool {
    let ([rows, terms], [_, columns]) = (sides(a), sides(b));
    let is_thin = rows * columns == 1 || (rows * columns).saturating_mul(terms) <= TINY;
    is_thin && terms > 0 && a.dtype() == dtype && b.dtype() == dtype
}

/// A factor's memory, where each of its matrices starts, and the steps between and along its lines.
struct Factor<'a, T> {
    elements: &'a [Complex<T>],
    starts: Layout,
    between: isize,
    along: isize,
}

impl<'a, T: Part> Factor<'a, T> {
    /// `summed` is 1 for a left factor, and 0 for a right one.
    fn new(view: &View<'a>, stack: &[usize], summed: usize) -> Result<Self> {
        let (layout, leading) = (view.layout(), view.layout().rank() - 2);
        let (between, along) =
            (layout.strides[leading + 1 - summed], layout.strides[leading + summed]);
        let starts = layout.select(0..leading).broadcast_to(stack)?;
        Ok(Self { elements: view.memory(), starts, between, along })
    }

    /// The product of the matrices at an offset in each factor.
    #[inline(always)]
    fn product(
        &self,
        other: &Self,
        [i, j]: [isize; 2],
        [columns, terms]: [usize; 2],
        out: &mut [Complex<T>],
    ) {
        for (line, row) in out.chunks_mut(columns).zip(0..) {
            for (z, column) in line.iter_mut().zip(0..) {
                let starts = [i + row * self.between, j + column * other.between];
                *z = narrow(self.dot(other, starts, terms));
            }
        }
    }

    /// The sum of products of `terms` elements from an offset in each factor.
    #[inline(always)]
    fn dot(&self, other: &Self, [i, j]: [isize; 2], terms: usize) -> Complex<f64> {
        match terms {
            ..SHORT => {
                let mut sum = Complex::ZERO;
                for k in 0..terms {
                    sum += widen(self.at(i, k)) * widen(other.at(j, k));
                }
                sum
            }
            _ => self.long_dot(other, [i, j], terms),
        }
    }

    fn long_dot(&self, other: &Self, [i, j]: [isize; 2], terms: usize) -> Complex<f64> {
        let step = if self.along == 1 && other.along == 1 { RUN } else { GATHERED };
        let (mut a, mut b) = (None, None);
        let sums = (0..terms).step_by(step).map(|first| {
            let run = first..terms.min(first + step);
            T::dot(self.dense(i, run.clone(), &mut a), other.dense(j, run, &mut b))
        });
        sums.sum()
    }

    #[inline(always)]
    fn at(&self, start: isize, term: usize) -> Complex<T> {
        self.elements[(start + term as isize * self.along) as usize]
    }

    /// Terms of the line at `start`, side by side: in `buffer` unless they are so already.
    #[inline(always)]
    fn dense<'b>(
        &'b self,
        start: isize,
        terms: Range<usize>,
        buffer: &'b mut Option<[Complex<T>; GATHERED]>,
    ) -> &'b [Complex<T>] {
        if self.along == 1 {
            return &self.elements[start as usize..][terms];
        }
        let buffer = &mut buffer.get_or_insert_with(Zeroable::zeroed)[..terms.len()];
        buffer.iter_mut().zip(terms).for_each(|(z, term)| *z = self.at(start, term));
        buffer
    }
}

/// For factors that [`suit`].
pub fn run<T: Part>(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let ([rows, terms], [_, columns]) = (sides(a), sides(b));
    let stack = &out.shape()[..out.shape().len() - 2];
    let (a, b) = (Factor::<T>::new(a, stack, 1)?, Factor::new(b, stack, 0)?);
    let (out, area) =
        (out.as_mut_slice::<Complex<T>>().expect("the output is dense"), rows * columns);
    if terms > PIECE {
        let pieces = terms.div_ceil(PIECE);
        return context.with_scratch(out.len() * pieces, |sums: &mut [Complex<f64>]| {
            run_chunks(sums, 1, |index, sum| {
                let (matrix, first) = (index / pieces, index % pieces * PIECE);
                let starts = [&a, &b].map(|factor| {
                    factor.starts.offsets_in(matrix..matrix + 1).sum::<isize>()
                        + first as isize * factor.along
                });
                sum[0] = a.dot(&b, starts, PIECE.min(terms - first));
            });
            out.iter_mut()
                .zip(sums.chunks(pieces))
                .for_each(|(z, sums)| *z = narrow(sums.iter().sum()));
            Ok(())
        });
    }
    run_chunks(out, area * PIECE.div_ceil(area * terms), |start, out| {
        let matrices = start / area..(start + out.len()) / area;
        let starts = a.starts.offsets_in(matrices.clone()).zip(b.starts.offsets_in(matrices));
        for (matrix, (i, j)) in out.chunks_exact_mut(area).zip(starts) {
            // A sum whose length is a constant unrolls.
            match terms {
                2 => a.product(&b, [i, j], [columns, 2], matrix),
                3 => a.product(&b, [i, j], [columns, 3], matrix),
                4 => a.product(&b, [i, j], [columns, 4], matrix),
                _ => a.product(&b, [i, j], [columns, terms], matrix),
            }
        }
    });
    Ok(())
}
