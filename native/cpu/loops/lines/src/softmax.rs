use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Result, Width};
use tandem_copy::LINE;
use tandem_copy::pool::{Shared, run_chunks};
use tandem_simd::math::{exp_nonpositive, log};
use tandem_simd::prefetch;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::passes::segments::{self, LONG, PerSegment};
use crate::passes::{Float, Passes, PerLine, SHORT, Totals};
use crate::{Line, Lines, float_for};

/// Elements in a block. Memory keeps up with exponentials anyway, so it is twice the usual size.
pub(crate) const BLOCK: usize = 2 * crate::passes::BLOCK;

/// The softmax of each line along `axis`, or its logarithm.
pub fn softmax(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    logarithm: bool,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (dtype, length) = (float_for(out.dtype()), input.shape()[axis]);
    let kernel = match dtype.width() {
        Width::One | Width::Two | Width::Four => one_block::<f32>,
        Width::Eight | Width::Sixteen => one_block::<f64>,
    };
    Lines { context, axis, input: (input, dtype), outputs: &[(out, dtype)], spare: 0 }
        .run_in_blocks(BLOCK, &|block| kernel(block, length, logarithm))
}

fn one_block<T: Float>(block: Line<'_>, length: usize, logarithm: bool) {
    let Line { lines, input, outputs: [out, ..], .. } = block;
    let (input, out) = (cast_slice::<_, T>(input), cast_slice_mut(out));
    if length > LONG {
        return long_line(input, out, logarithm);
    }
    let (mut maxima, mut sums) = (PerLine::new(), PerLine::new());
    let (maxima, sums) = (maxima.filled(lines, 0.0), sums.filled(lines, 0.0));
    exponentials(input, out, maxima, sums);
    tandem_simd::dispatch(Finish { input, out, length, logarithm, maxima, sums });
}

/// Each segment is taken from its own maximum while it is in the cache, and then scaled to the line's.
fn long_line<T: Float>(input: &[T], out: &mut [T], logarithm: bool) {
    let (mut room, shared) = (PerSegment::new(), Shared::new(out));
    let parts = segments::collect(input.len(), &mut room, &|range| {
        let (mut max, mut sum) = ([0.0], [0.0]);
        // SAFETY: segments do not overlap.
        let out = unsafe { shared.part(range.start, range.len()) };
        exponentials(&input[range.clone()], out, &mut max, &mut sum);
        // A segment that is masked out adds nothing, though by itself it has no softmax.
        if max[0] == f64::NEG_INFINITY && input[range].iter().all(|&x| x == -T::INFINITY) {
            out.fill(T::ZERO);
            sum[0] = 0.0;
        }
        [max[0], sum[0]]
    });
    let (top, mut total) = (
        parts.iter().fold(f64::NEG_INFINITY, |top, part| top.max(part[0])),
        Totals::<false, 1>::new(),
    );
    parts.iter().for_each(|[max, sum]| total.merge([sum * (max - top).exp()]));
    let ([total], size) = (total.get(), segments::size(input.len()));
    run_chunks(out, size, |start, out| {
        let (input, length) = (&input[start..][..out.len()], out.len());
        let sums =
            &mut [if logarithm { total } else { total / (parts[start / size][0] - top).exp() }];
        tandem_simd::dispatch(Finish { input, out, length, logarithm, maxima: &[top], sums });
    });
}

/// Writes the exponential of each element less the largest of its line, and gives each line's
/// largest and the sum of those exponentials.
#[inline(never)]
pub(crate) fn exponentials<T: Float>(
    input: &[T],
    out: &mut [T],
    maxima: &mut [f64],
    sums: &mut [f64],
) {
    tandem_simd::dispatch(Exponentials { input, out, maxima, sums });
}

struct Exponentials<'a, T> {
    input: &'a [T],
    out: &'a mut [T],
    maxima: &'a mut [f64],
    sums: &'a mut [f64],
}

impl<T: Float> WithSimd for Exponentials<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { input, out, maxima, sums } = self;
        let lines = maxima.len();
        let passes = Passes {
            simd,
            lines,
            length: if lines > 1 { input.len() / lines } else { input.len() },
        };
        // A NaN reaches the sum, and so the whole line.
        passes.max(input, maxima);
        if passes.length <= SHORT {
            passes.map(
                [out],
                [input],
                |line| T::of(maxima[line]),
                #[inline(always)]
                |max, _, [x]| [x - max],
            );
            for out in out.iter_mut() {
                *out = exp_nonpositive(simd, *out);
            }
        } else if passes.length <= LONG {
            let lines = out.chunks_mut(passes.length).zip(input.chunks(passes.length));
            for ((out, line), &max) in lines.zip(&*maxima) {
                in_pieces(simd, line, T::of(max), out, size_of_val(input));
            }
        } else {
            passes.map_long(
                [out],
                [input],
                |line| T::of(maxima[line]),
                #[inline(always)]
                move |max, _, [x]| [exp_nonpositive(simd, x - max)],
            );
        }
        passes.sum(out, sums);
    }
}

/// The exponentials of a line less `max`. They take long enough to fetch both operands of the next
/// block meanwhile, from `ahead` bytes on.
#[inline(always)]
fn in_pieces<S: Simd, T: Float>(simd: S, line: &[T], max: T, out: &mut [T], ahead: usize) {
    const PIECE: usize = 128;
    for (out, piece) in out.chunks_mut(PIECE).zip(line.chunks(PIECE)) {
        for bytes in (ahead..ahead + PIECE * size_of::<T>()).step_by(LINE) {
            prefetch(piece.as_ptr().wrapping_byte_add(bytes));
            prefetch(out.as_ptr().wrapping_byte_add(bytes));
        }
        for (out, &x) in out.iter_mut().zip(piece) {
            *out = exp_nonpositive(simd, x - max);
        }
    }
}

/// Turns what [`exponentials`] gave into the result.
struct Finish<'a, T> {
    input: &'a [T],
    out: &'a mut [T],
    length: usize,
    logarithm: bool,
    maxima: &'a [f64],
    sums: &'a mut [f64],
}

impl<T: Float> WithSimd for Finish<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { input, out, length, logarithm, maxima, sums } = self;
        let passes = Passes { simd, lines: sums.len(), length };
        if logarithm {
            for sum in sums.iter_mut() {
                *sum = log(simd, *sum);
            }
            passes.map(
                [out],
                [input],
                |line| [T::of(maxima[line]), T::of(sums[line])],
                #[inline(always)]
                |[max, shift], _, [x]| [(x - max) - shift],
            );
        } else {
            for sum in sums.iter_mut() {
                *sum = 1.0 / *sum;
            }
            passes.map(
                [out],
                [],
                |line| T::of(sums[line]),
                #[inline(always)]
                |scale, [power], []| [power * scale],
            );
        }
    }
}
