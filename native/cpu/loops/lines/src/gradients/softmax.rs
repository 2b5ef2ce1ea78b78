use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Element, Result};
use tandem_reduce::{Sum, line};
use tandem_simd::math::{Real, exp, mul_add};
use tandem_simd::pulp::Simd;

use crate::blocks::{Block, Blocks, Kernel};
use crate::matrix::Matrix;
use crate::{float_for, lanes};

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

impl<T: Real + Element> Kernel<T, 2> for Backward {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, Block { inputs: [y, g], out, .. }: Block<'_, T, 2>) {
        if self.logarithm {
            for (out, &y) in out.iter_mut().zip(y) {
                *out = exp(simd, y);
            }
            for (out, g) in out.chunks_mut(self.length).zip(g.chunks(self.length)) {
                let sum = T::of(line::<Sum<T>, S>(simd, g, 0.0));
                for (out, &g) in out.iter_mut().zip(g) {
                    *out = mul_add(simd, *out, -sum, g);
                }
            }
            return;
        }
        let operands = y.chunks(self.length).zip(g.chunks(self.length));
        for (out, (y, g)) in out.chunks_mut(self.length).zip(operands) {
            let [mean] = lanes::sums::<T, T, 16, 2, 1>(
                [y, g],
                2,
                #[inline(always)]
                |[sum], [y, g]| [mul_add(simd, y, g, sum)],
            )
            .map(T::of);
            for ((out, &y), &g) in out.iter_mut().zip(y).zip(g) {
                *out = y * (g - mean);
            }
        }
    }
}
