use bytemuck::cast_slice_mut;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_simd::math::{exp, mul_add};
use tandem_simd::pulp::Simd;

use crate::blocks::{Block, Blocks, Kernel};
use crate::float_for;
use crate::matrix::Matrix;
use crate::passes::{Float, Passes, PerLine, SHORT};

/// The gradient of the input of a softmax along `axis`, or of its logarithm, that gave `result`.
pub fn softmax_backward(
    context: Context<'_>,
    result: &View<'_>,
    gradient: &View<'_>,
    axis: usize,
    logarithm: bool,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (result, gradient) = (Matrix::new(result, Some(axis)), Matrix::new(gradient, Some(axis)));
    let blocks = Blocks::new(context, [&result, &gradient], Some((out, Some(axis))));
    let kernel = Backward { length: result.length, logarithm };
    match float_for(out.dtype()) {
        DType::F32 => blocks.run::<f32>(&kernel, |_| {}),
        _ => blocks.run::<f64>(&kernel, |_| {}),
    }
}

struct Backward {
    length: usize,
    logarithm: bool,
}

impl<T: Float> Kernel<T, 2> for Backward {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, Block { lines, inputs: [y, g], out, .. }: Block<'_, T, 2>) {
        if !self.logarithm
            && T::lanes::<S>() > 1
            && (T::lanes::<S>()..=SHORT).contains(&self.length)
        {
            return of_short_lines(simd, [y, g], out, self.length);
        }
        let (passes, mut sums) =
            (Passes { simd, lines: lines.len(), length: self.length }, PerLine::new());
        let sums = sums.filled(lines.len(), 0.0);
        if !self.logarithm {
            // The output is only fetched.
            passes.sums::<T, T, 32, 3, 3, 1, ()>(
                [y, g, out],
                [sums],
                |_| (),
                #[inline(always)]
                |(), [y, g, _]| [[y, g]],
            );
            return passes.map(
                [out],
                [y, g],
                |line| T::of(sums[line]),
                #[inline(always)]
                |mean, _, [y, g]| [y * (g - mean)],
            );
        }
        passes.sum(g, sums);
        if self.length > SHORT {
            return passes.map_long(
                [out],
                [y, g],
                |line| T::of(sums[line]),
                #[inline(always)]
                move |sum, _, [y, g]| [mul_add(simd, exp(simd, y), -sum, g)],
            );
        }
        for (out, &y) in out.iter_mut().zip(y) {
            *out = exp(simd, y);
        }
        passes.map(
            [out],
            [g],
            |line| T::of(sums[line]),
            #[inline(always)]
            move |sum, [p], [g]| [mul_add(simd, p, -sum, g)],
        );
    }
}

/// Takes each line from its sum to its results at once, since a pass costs it more to start than
/// to run. A line fills a vector, and its last one steps back to fit.
#[inline(always)]
fn of_short_lines<S: Simd, T: Float>(simd: S, [y, g]: [&[T]; 2], out: &mut [T], length: usize) {
    let (width, zero) = (T::lanes::<S>(), T::splat(simd, -T::ZERO));
    let (last, mut numbers) = (length - width, [zero]);
    for (i, number) in cast_slice_mut::<_, T>(&mut numbers).iter_mut().enumerate() {
        *number = T::of((last + i) as f64);
    }
    let is_new = [numbers[0], T::splat(simd, T::of(last.next_multiple_of(width) as f64))];
    let inputs = y.chunks_exact(length).zip(g.chunks_exact(length));
    for (out, (y, g)) in out.chunks_exact_mut(length).zip(inputs) {
        // SAFETY: each vector starts at `last` or before.
        let load = |line: &[T], at| unsafe { T::load::<S>(line, at) };
        let ends = [load(y, last), load(g, last)];
        let (mut sum, mut at) =
            (T::choose(simd, is_new, [T::add_product(simd, ends, zero), zero]), 0);
        while at < last {
            sum = T::add_product(simd, [load(y, at), load(g, at)], sum);
            at += width;
        }
        let shift = T::splat(simd, -T::sum_of(simd, sum));
        for at in (0..last.div_ceil(width) + 1).map(|vector| last.min(vector * width)) {
            let result =
                T::add_product(simd, [load(y, at), T::plus(simd, load(g, at), shift)], zero);
            // SAFETY: as above.
            unsafe { T::store::<S>(out, at, result) };
        }
    }
}
