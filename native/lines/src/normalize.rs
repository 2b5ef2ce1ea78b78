use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tandem_base::{DType, Element, Layout, Result};
use tandem_math::{Real, mul_add};
use tandem_reduce::{Squares, Sum, line};
use tandem_simd::pulp::{Simd, WithSimd};
use tandem_view::{Context, View, ViewMut};

use crate::{Line, Lines, float_for};

/// Layer normalisation over the last axis or, if not `centered`, RMS normalisation.
pub struct Normalization<'a> {
    pub centered: bool,
    pub epsilon: f64,
    pub weight: Option<&'a View<'a>>,
    pub bias: Option<&'a View<'a>>,
}

impl Normalization<'_> {
    /// After the result, `outputs` may have each line's deviation, or its mean and deviation.
    pub fn run(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<()> {
        match float_for(outputs[0].dtype()) {
            DType::F32 => self.run_in::<f32>(context, input, outputs),
            _ => self.run_in::<f64>(context, input, outputs),
        }
    }

    fn run_in<T: Real + Element>(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        outputs: &[ViewMut<'_>],
    ) -> Result<()> {
        let axis = input.shape().len() - 1;
        let length = if input.length() == 0 { 0 } else { input.shape()[axis] };
        let filled = |given: Option<&View<'_>>, default: T| {
            let mut values = context.scratch::<T>(length)?;
            match given.filter(|_| length > 0) {
                Some(given) => {
                    let mut to = ViewMut::of(&mut values, Layout::vector(0, length))?;
                    tandem_copy::copy(context, given, &mut to)?;
                }
                None => values.fill(default),
            }
            Result::<_>::Ok(values)
        };
        // Adding -0 changes nothing, not even the sign of a zero.
        let (weight, bias) = (filled(self.weight, T::ONE)?, filled(self.bias, -T::ZERO)?);
        let outputs: SmallVec<[_; 3]> = outputs.iter().map(|out| (out, T::DTYPE)).collect();
        let lines = Lines { context, axis, input: (input, T::DTYPE), outputs: &outputs, spare: 0 };
        lines.run(&|Line { input, outputs: [out, statistics @ ..], .. }| {
            let (input, out) = (cast_slice(input), cast_slice_mut(out));
            let found = tandem_simd::dispatch(Normalize {
                rule: self,
                input,
                weight: &weight,
                bias: &bias,
                out,
            });
            let wanted = statistics.into_iter().filter(|statistic| !statistic.is_empty());
            for (statistic, value) in wanted.rev().zip(found.into_iter().rev()) {
                cast_slice_mut(statistic)[0] = T::of(value);
            }
        })
    }
}

struct Normalize<'a, T> {
    rule: &'a Normalization<'a>,
    input: &'a [T],
    weight: &'a [T],
    bias: &'a [T],
    out: &'a mut [T],
}

impl<T: Real + Element> WithSimd for Normalize<'_, T> {
    /// The mean and the deviation.
    type Output = [f64; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 2] {
        let Self { rule, input, weight, bias, out } = self;
        let count = input.len() as f64;
        let mean = if rule.centered { line::<Sum<T>, S>(simd, input, 0.0) / count } else { 0.0 };
        let deviation = (line::<Squares<T>, S>(simd, input, mean) / count + rule.epsilon).sqrt();
        // The mean in two parts, since float32 may not tell it from the values around it.
        let (high, scale) = (T::of(mean), T::of(1.0 / deviation));
        let low = T::of((high.to_f64() - mean) / deviation);
        for (((out, &x), &weight), &bias) in out.iter_mut().zip(input).zip(weight).zip(bias) {
            *out = mul_add(simd, mul_add(simd, x - high, scale, low), weight, bias);
        }
        [mean, deviation]
    }
}
