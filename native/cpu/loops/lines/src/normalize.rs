use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Result, Width};
use tandem_simd::math::{Real, mul_add};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::matrix::with_vector;
use crate::normalize_pairs::parted;
use crate::passes::{BLOCK, Float, Passes, PerLine};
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
        if let [out] = outputs
            && self.run_in_pairs(context, input, out)?
        {
            return Ok(());
        }
        match float_for(outputs[0].dtype()).width() {
            Width::One | Width::Two | Width::Four => self.run_in::<f32>(context, input, outputs),
            Width::Eight | Width::Sixteen => self.run_in::<f64>(context, input, outputs),
        }
    }

    fn run_in<T: Float>(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        outputs: &[ViewMut<'_>],
    ) -> Result<()> {
        let length = if input.length() == 0 { 0 } else { input.shape()[input.shape().len() - 1] };
        with_vector(context, self.weight, length, T::ONE, |weight| {
            // Adding -0 changes nothing, not even the sign of a zero.
            with_vector(context, self.bias, length, -T::ZERO, |bias| {
                self.run_lines(context, input, [weight, bias], outputs)
            })
        })
    }

    /// Gives each line's mean, or 0, and its deviation. It also fetches `ahead`, which is as long.
    #[inline(never)]
    pub(crate) fn statistics<T: Float>(
        &self,
        [input, ahead]: [&[T]; 2],
        length: usize,
        [means, deviations]: [&mut [f64]; 2],
    ) {
        tandem_simd::dispatch(Measure::<T, false> {
            rule: self,
            input,
            ahead,
            length,
            means,
            deviations,
        });
    }

    fn run_lines<T: Float>(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        [weight, bias]: [&[T]; 2],
        outputs: &[ViewMut<'_>],
    ) -> Result<()> {
        let axis = input.shape().len() - 1;
        let outputs: SmallVec<[_; 3]> = outputs.iter().map(|out| (out, T::DTYPE)).collect();
        let lines = Lines { context, axis, input: (input, T::DTYPE), outputs: &outputs, spare: 0 };
        let length = input.shape()[axis];
        lines.run_in_blocks(BLOCK, &|Line {
                                         lines, input, outputs: [out, statistics @ ..], ..
                                     }| {
            let (input, out) = (cast_slice(input), cast_slice_mut(out));
            let (mut means, mut deviations) = (PerLine::new(), PerLine::new());
            let (means, deviations) = (means.filled(lines, 0.0), deviations.filled(lines, 0.0));
            self.statistics([input, out], length, [means, deviations]);
            let found = [&*means, deviations];
            tandem_simd::dispatch(Normalize { inputs: [input, weight, bias], found, length, out });
            let wanted = statistics.into_iter().filter(|statistic| !statistic.is_empty());
            for (statistic, values) in wanted.rev().zip(found.into_iter().rev()) {
                for (slot, &value) in cast_slice_mut(statistic).iter_mut().zip(values) {
                    *slot = T::of(value);
                }
            }
        })
    }
}

struct Normalize<'a, T> {
    /// The lines, the weight and the bias.
    inputs: [&'a [T]; 3],
    found: [&'a [f64]; 2],
    length: usize,
    out: &'a mut [T],
}

impl<T: Float> WithSimd for Normalize<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { inputs, found, length, out } = self;
        let mut room = PerLine::new();
        let standards = Standard::of_each(found, &mut room);
        Passes { simd, lines: standards.len(), length }.map(
            [out],
            inputs,
            |line| standards[line],
            #[inline(always)]
            move |standard, _, [x, weight, bias]| {
                [mul_add(simd, standard.of(simd, x), weight, bias)]
            },
        );
    }
}

/// Subtracts a mean and divides by a deviation.
#[derive(Clone, Copy)]
pub(crate) struct Standard<T> {
    /// The mean in two parts, since float32 may not tell it from the values around it.
    pub high: T,
    pub low: T,
    pub scale: T,
}

impl<T: Real> Standard<T> {
    #[inline(always)]
    pub fn of_each<'a>(
        [means, deviations]: [&[f64]; 2],
        room: &'a mut PerLine<Self>,
    ) -> &'a [Self] {
        let all = room.filled(means.len(), Self { high: T::ZERO, low: T::ZERO, scale: T::ZERO });
        for ((standard, &mean), deviation) in all.iter_mut().zip(means).zip(deviations) {
            let (high, inverse) = (T::of(mean), 1.0 / deviation);
            *standard =
                Self { high, low: T::of((high.to_f64() - mean) * inverse), scale: T::of(inverse) };
        }
        all
    }

    #[inline(always)]
    pub fn of<S: Simd>(self, simd: S, x: T) -> T {
        mul_add(simd, x - self.high, self.scale, self.low)
    }
}

/// With `PAIRS`, each element stands for two bfloat16s.
pub(crate) struct Measure<'a, T, const PAIRS: bool> {
    pub rule: &'a Normalization<'a>,
    pub input: &'a [T],
    pub ahead: &'a [T],
    pub length: usize,
    pub means: &'a mut [f64],
    pub deviations: &'a mut [f64],
}

impl<T: Float, const PAIRS: bool> WithSimd for Measure<'_, T, PAIRS> {
    type Output = ();

    /// In float32, distances are measured from an element. That cancels at most log₂ of the length in
    /// bits, which float64 can spare. In float64 they are measured from the mean of an earlier pass.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { rule, input, ahead, length, means, deviations } = self;
        let passes = Passes { simd, lines: means.len(), length };
        let count = (length << usize::from(PAIRS)) as f64;
        let first = |x: T| if PAIRS { parted(x)[0].into() } else { x.to_f64() };
        let is_single = T::pick(true, false);
        if !rule.centered || length == 0 {
            means.fill(if rule.centered { f64::NAN } else { 0.0 });
        } else if is_single {
            means
                .iter_mut()
                .enumerate()
                .for_each(|(line, mean)| *mean = first(input[line * length]));
        } else {
            passes.sum(input, means);
            means.iter_mut().for_each(|mean| *mean /= count);
        }
        let mut sums = PerLine::new();
        let sums = sums.filled(means.len(), 0.0);
        passes.sums::<T, f64, 16, 2, 2, 2, f64>(
            [input, ahead],
            [sums, deviations],
            |line| means[line],
            #[inline(always)]
            move |origin, [x, _]| {
                if PAIRS {
                    let [even, odd] = parted(x);
                    let (even, odd) = (f64::from(even) - origin, f64::from(odd) - origin);
                    return [[even + odd, 1.0], [mul_add(simd, even, even, odd * odd), 1.0]];
                }
                let distance = x.to_f64() - origin;
                [[distance, 1.0], [distance, distance]]
            },
        );
        let share = 1.0 / count;
        for ((mean, deviation), &sum) in means.iter_mut().zip(deviations).zip(&*sums) {
            let variance = if is_single && rule.centered {
                let offset = sum / count;
                *mean += offset;
                (*deviation - sum * offset).at_least(0.0) * share
            } else {
                *deviation / count
            };
            *deviation = (variance + rule.epsilon).sqrt();
        }
    }
}
