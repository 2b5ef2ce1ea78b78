use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Element, Result};
use tandem_simd::math::{Real, mul_add};
use tandem_simd::pulp::Simd;

use crate::blocks::{Block, Blocks, Kernel};
use crate::matrix::{Matrix, with_vector};
use crate::normalize::Standard;
use crate::{Normalization, float_for, lanes};

/// Elements in a block. The kernel takes one line at a time, and after each block it adds its sums of
/// the columns to the float64 totals, which takes as long as a line does.
const BLOCK: usize = 1 << 15;

impl Normalization<'_> {
    /// Gives the input's gradient and then, if there are outputs for them, the weight's and the
    /// bias's. The statistics are found again, since a line is in the cache for the rest anyway.
    pub fn backward(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        gradient: &View<'_>,
        outputs: &mut [ViewMut<'_>],
    ) -> Result<()> {
        match float_for(outputs[0].dtype()) {
            DType::F32 => self.backward_in::<f32>(context, input, gradient, outputs),
            _ => self.backward_in::<f64>(context, input, gradient, outputs),
        }
    }

    fn backward_in<T: Real + Element>(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        gradient: &View<'_>,
        outputs: &[ViewMut<'_>],
    ) -> Result<()> {
        if outputs.iter().all(|output| output.length() == 0) {
            return Ok(());
        }
        let (axis, parameters) = (Some(input.shape().len() - 1), &outputs[1..]);
        let (input, gradient) = (Matrix::new(input, axis), Matrix::new(gradient, axis));
        let (length, totals) = (input.length, parameters.len() * input.length);
        let blocks = Blocks::new(context, [&input, &gradient], Some((&outputs[0], axis)));
        let blocks = Blocks { block: BLOCK, spare: [0, totals], totals, ..blocks };
        with_vector(context, self.weight, length, T::ONE, |weight| {
            blocks.run(&Backward { rule: self, weight }, |totals| {
                for (totals, out) in totals.chunks(length).zip(parameters) {
                    tandem_copy::store(totals, out, out.layout().offset as isize, 1);
                }
            })
        })
    }
}

struct Backward<'a, T> {
    rule: &'a Normalization<'a>,
    weight: &'a [T],
}

impl<T: Real + Element> Kernel<T, 2> for Backward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, block: Block<'_, T, 2>) {
        let Block { inputs: [x, g], out, spare: sums, totals, .. } = block;
        let (rule, weight, length) = (self.rule, self.weight, self.weight.len());
        let share = 1.0 / length as f64;
        sums.fill(T::ZERO);
        let (weight_sums, bias_sums) = sums.split_at_mut(length.min(sums.len()));
        for (out, (x, g)) in out.chunks_mut(length).zip(x.chunks(length).zip(g.chunks(length))) {
            let standard = Standard::new(rule.statistics(simd, x, out));
            let [shift, slope] = lanes::sums::<T, T, 16, 3, 2>(
                [g, x, weight],
                1,
                #[inline(always)]
                |[plain, scaled], [g, x, weight]| {
                    let term = g * weight;
                    [plain + term, mul_add(simd, term, standard.of(simd, x), scaled)]
                },
            )
            .map(|sum| T::of(sum * share));
            let shift = if rule.centered { shift } else { T::ZERO };
            let (x, g) = (&x[..length], &g[..length]);
            let gradient_at = |i: usize, unit: T| {
                let weighted = mul_add(simd, g[i], weight[i], -shift);
                mul_add(simd, unit, -slope, weighted) * standard.scale
            };
            if weight_sums.is_empty() {
                for (i, out) in out[..length].iter_mut().enumerate() {
                    *out = gradient_at(i, standard.of(simd, x[i]));
                }
                continue;
            }
            for (i, (out, sum)) in
                out[..length].iter_mut().zip(&mut weight_sums[..length]).enumerate()
            {
                let unit = standard.of(simd, x[i]);
                (*out, *sum) = (gradient_at(i, unit), mul_add(simd, g[i], unit, *sum));
            }
            for (sum, &g) in bias_sums.iter_mut().zip(g) {
                *sum = *sum + g;
            }
        }
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total += sum.to_f64();
        }
    }
}
