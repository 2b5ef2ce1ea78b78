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
        let (passes, mut sums) =
            (Passes { simd, lines: lines.len(), length: self.length }, PerLine::new());
        let sums = sums.filled(lines.len(), 0.0);
        if !self.logarithm {
            passes.sums::<T, T, 32, 2, 2, 1, ()>(
                [y, g],
                [sums],
                |_| (),
                #[inline(always)]
                |(), [y, g]| [[y, g]],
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
