use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tandem_base::{DType, Result};
use tandem_math::Real;
use tandem_view::{Context, View, ViewMut};

use crate::{Line, Lines, float_for};

/// A running sum or product. Floats of every width run in float64.
#[derive(Clone, Copy)]
pub struct Scan {
    pub product: bool,
    pub skip_nans: bool,
}

impl Scan {
    /// If `out` is one longer than `input` along the axis, its lines start with the empty total.
    pub fn run(
        self,
        context: Context<'_>,
        input: &View<'_>,
        axis: usize,
        out: &mut ViewMut<'_>,
    ) -> Result<()> {
        let dtype = if out.dtype().is_float() { float_for(out.dtype()) } else { out.dtype() };
        let lines =
            Lines { context, axis, input: (input, dtype), outputs: &[(out, dtype)], spare: 0 };
        lines.run(&|line| match (dtype, self.product) {
            (DType::F32, _) => self.floats::<f32>(line),
            (DType::F64, _) => self.floats::<f64>(line),
            (_, true) => scan(line, 1, 1, i64::wrapping_mul, |total| total),
            (_, false) => scan(line, 0, 0, i64::wrapping_add, |total| total),
        })
    }

    fn floats<T: Real + Pod>(self, line: Line<'_>) {
        let or = |x: T, neutral| if self.skip_nans && x.is_nan() { neutral } else { x.to_f64() };
        if self.product {
            scan(line, T::ONE, 1.0, |total, x| total * or(x, 1.0), T::of);
        } else {
            // -0 is the start that keeps the sign of a first zero.
            scan(line, T::ZERO, -0.0, |total, x| total + or(x, 0.0), T::of);
        }
    }
}

#[inline]
fn scan<T: Pod, A: Copy>(
    Line { input, outputs: [out, ..], .. }: Line<'_>,
    empty: T,
    mut total: A,
    step: impl Fn(A, T) -> A,
    result: impl Fn(A) -> T,
) {
    let (input, out) = (cast_slice::<_, T>(input), cast_slice_mut::<_, T>(out));
    let (initial, out) = out.split_at_mut(out.len() - input.len());
    initial.fill(empty);
    for (out, &x) in out.iter_mut().zip(input) {
        total = step(total, x);
        *out = result(total);
    }
}
