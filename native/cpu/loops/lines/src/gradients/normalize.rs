use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::run_chunks;
use tandem_reduce::tasks::GRAIN;
use tandem_simd::math::{Real, mul_add};
use tandem_simd::pulp::Simd;

use crate::blocks::{Block, Blocks, Kernel};
use crate::matrix::{Matrix, with_vector};
use crate::normalize::Standard;
use crate::passes::{self, Float, Passes, PerLine, SHORT, lines_in_block, segments};
use crate::{Normalization, float_for};

/// The fewest elements and lines in a block. After each, the kernel adds its sums of the columns to
/// the float64 totals, which takes as long as a line does.
const BLOCK: (usize, usize) = (1 << 14, 16);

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

    fn backward_in<T: Float>(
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
        let block = BLOCK.0.max(if totals > 0 { length.saturating_mul(BLOCK.1) } else { 0 });
        let blocks = Blocks { block, spare: [0, totals], totals, ..blocks };
        with_vector(context, self.weight, length, T::ONE, |weight| {
            blocks.run(&Backward { rule: self, weight }, |totals| {
                for (totals, out) in totals.chunks(length).zip(parameters) {
                    segments::for_each(length, &|range| {
                        let offset = (out.layout().offset + range.start) as isize;
                        tandem_copy::store(&totals[range], out, offset, 1);
                    });
                }
            })
        })
    }
}

struct Backward<'a, T> {
    rule: &'a Normalization<'a>,
    weight: &'a [T],
}

impl<T: Float> Kernel<T, 2> for Backward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, block: Block<'_, T, 2>) {
        let Block { inputs: [x, g], out, spare: sums, totals, .. } = block;
        let (rule, weight, length) = (self.rule, self.weight, self.weight.len());
        let (share, step) = (1.0 / length as f64, lines_in_block(length, passes::BLOCK) * length);
        run_chunks(sums, GRAIN, |_, sums| sums.fill(T::ZERO));
        let (weight_sums, bias_sums) = sums.split_at_mut(length.min(sums.len()));
        for (out, (x, g)) in out.chunks_mut(step).zip(x.chunks(step).zip(g.chunks(step))) {
            let passes = Passes { simd, lines: out.len() / length, length };
            let (mut first, mut second, mut room) =
                (PerLine::new(), PerLine::new(), PerLine::new());
            let (first, second) =
                (first.filled(passes.lines, 0.0), second.filled(passes.lines, 0.0));
            rule.statistics([x, out], length, [first, second]);
            let standards = Standard::of_each([first, second], &mut room);
            if T::lanes::<S>() > 1 && length <= SHORT && length.is_multiple_of(T::lanes::<S>()) {
                let lines =
                    ShortLines { inputs: [x, g], weight, standards, centered: rule.centered };
                lines.run(simd, out, [weight_sums, bias_sums]);
                continue;
            }
            passes.sums::<T, T, 16, 1, 3, 2, _>(
                [g, x, weight],
                [first, second],
                |line| standards[line],
                #[inline(always)]
                move |standard, [g, x, weight]| [[g, weight], [g * weight, standard.of(simd, x)]],
            );
            let (mut shifts, mut slopes) = (PerLine::new(), PerLine::new());
            let shifts = shifts.filled(passes.lines, T::ZERO);
            let slopes = slopes.filled(passes.lines, T::ZERO);
            for (means, sums) in [(&mut *slopes, second), (shifts, first)]
                .into_iter()
                .take(1 + usize::from(rule.centered))
            {
                means.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = T::of(*sum * share));
            }
            let constants = |line: usize| Slopes {
                standard: standards[line],
                shift: shifts[line],
                slope: slopes[line],
            };
            let inputs = [x, g, weight];
            if weight_sums.is_empty() {
                passes.map(
                    [out],
                    inputs,
                    constants,
                    #[inline(always)]
                    move |slopes, _, inputs| [slopes.at(simd, inputs).0],
                );
            } else if bias_sums.is_empty() {
                passes.map(
                    [out, weight_sums],
                    inputs,
                    constants,
                    #[inline(always)]
                    move |slopes, [_, scaled], inputs| {
                        let (gradient, unit) = slopes.at(simd, inputs);
                        [gradient, mul_add(simd, inputs[1], unit, scaled)]
                    },
                );
            } else {
                passes.map(
                    [out, weight_sums, bias_sums],
                    inputs,
                    constants,
                    #[inline(always)]
                    move |slopes, [_, scaled, plain], inputs| {
                        let (gradient, unit) = slopes.at(simd, inputs);
                        [gradient, mul_add(simd, inputs[1], unit, scaled), plain + inputs[1]]
                    },
                );
            }
        }
        run_chunks(totals, GRAIN, |start, totals| {
            totals.iter_mut().zip(&sums[start..]).for_each(|(total, sum)| *total += sum.to_f64());
        });
    }
}

/// Lines of a few whole vectors. Each goes from its sums to its results at once, since a pass costs
/// it more to start than to run.
struct ShortLines<'a, T> {
    inputs: [&'a [T]; 2],
    weight: &'a [T],
    standards: &'a [Standard<T>],
    centered: bool,
}

impl<T: Float> ShortLines<'_, T> {
    /// It adds to the sums for the weight and the bias, unless they are empty.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, out: &mut [T], [weight_sums, bias_sums]: [&mut [T]; 2]) {
        let Self { inputs: [x, g], weight, standards, centered } = self;
        let (length, width) = (weight.len(), T::lanes::<S>());
        assert!(length.is_multiple_of(width));
        assert!(
            [weight_sums.len(), bias_sums.len()].iter().all(|&sums| sums == 0 || sums == length)
        );
        let (share, zero) = (T::of(-1.0 / length as f64), T::splat(simd, -T::ZERO));
        let inputs = x.chunks_exact(length).zip(g.chunks_exact(length)).zip(standards);
        for (out, ((x, g), standard)) in out.chunks_exact_mut(length).zip(inputs) {
            let (center, low) = (T::splat(simd, -standard.high), T::splat(simd, standard.low));
            let (scale, mut sums) = (T::splat(simd, standard.scale), [zero; 2]);
            // SAFETY: each operand has a line's elements, which are whole vectors.
            unsafe {
                for at in (0..length / width).map(|vector| vector * width) {
                    let factors = [T::load::<S>(g, at), T::load::<S>(weight, at)];
                    let unit = T::add_product(
                        simd,
                        [T::plus(simd, T::load::<S>(x, at), center), scale],
                        low,
                    );
                    sums[0] = T::add_product(simd, factors, sums[0]);
                    sums[1] =
                        T::add_product(simd, [T::add_product(simd, factors, zero), unit], sums[1]);
                    // The normalised input waits in the output.
                    T::store::<S>(out, at, unit);
                }
                let shift =
                    if centered { T::splat(simd, T::sum_of(simd, sums[0]) * share) } else { zero };
                let slope = T::splat(simd, T::sum_of(simd, sums[1]) * share);
                for at in (0..length / width).map(|vector| vector * width) {
                    let (unit, g) = (T::load::<S>(out, at), T::load::<S>(g, at));
                    let weighted = T::add_product(simd, [g, T::load::<S>(weight, at)], shift);
                    let unscaled = T::add_product(simd, [unit, slope], weighted);
                    T::store::<S>(out, at, T::add_product(simd, [unscaled, scale], zero));
                    if !weight_sums.is_empty() {
                        let sum = T::add_product(simd, [g, unit], T::load::<S>(weight_sums, at));
                        T::store::<S>(weight_sums, at, sum);
                    }
                    if !bias_sums.is_empty() {
                        T::store::<S>(bias_sums, at, T::plus(simd, g, T::load::<S>(bias_sums, at)));
                    }
                }
            }
        }
    }
}

/// What the gradients of one line share.
#[derive(Clone, Copy)]
struct Slopes<T> {
    standard: Standard<T>,
    /// The means of the weighted gradient, and of that times the normalised input.
    shift: T,
    slope: T,
}

impl<T: Real> Slopes<T> {
    /// The input's gradient, and the normalised input.
    #[inline(always)]
    fn at<S: Simd>(self, simd: S, [x, g, weight]: [T; 3]) -> (T, T) {
        let (unit, weighted) = (self.standard.of(simd, x), mul_add(simd, g, weight, -self.shift));
        (mul_add(simd, unit, -self.slope, weighted) * self.standard.scale, unit)
    }
}
