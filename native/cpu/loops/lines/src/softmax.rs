use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Result, Width};
use tandem_reduce::{Max, Ordered, Sum, line};
use tandem_simd::math::{Real, exp_nonpositive};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::{Line, Lines, float_for};

/// The softmax of each line along `axis`, or its logarithm.
pub fn softmax(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    logarithm: bool,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let dtype = float_for(out.dtype());
    let kernel = match dtype.width() {
        Width::One | Width::Two | Width::Four => one_line::<f32>,
        Width::Eight => one_line::<f64>,
    };
    Lines { context, axis, input: (input, dtype), outputs: &[(out, dtype)], spare: 0 }
        .run(&|line| kernel(line, logarithm))
}

fn one_line<T: Real + Ordered>(Line { input, outputs: [out, ..], .. }: Line<'_>, logarithm: bool) {
    tandem_simd::dispatch(Softmax::<T> {
        input: cast_slice(input),
        out: cast_slice_mut(out),
        logarithm,
    });
}

struct Softmax<'a, T> {
    input: &'a [T],
    out: &'a mut [T],
    logarithm: bool,
}

impl<T: Real + Ordered> WithSimd for Softmax<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { input, out, logarithm } = self;
        let max = line::<Max<T>, S>(simd, input, 0.0);
        for (out, &x) in out.iter_mut().zip(input) {
            *out = exp_nonpositive(simd, x - max);
        }
        let sum = line::<Sum<T>, S>(simd, out, 0.0);
        if logarithm {
            let shift = T::of(sum.ln());
            for (out, &x) in out.iter_mut().zip(input) {
                *out = (x - max) - shift;
            }
        } else {
            let scale = T::of(1.0 / sum);
            for out in out {
                *out = *out * scale;
            }
        }
    }
}
