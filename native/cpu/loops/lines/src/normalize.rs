use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Element, Result, Width};
use tandem_reduce::{PAGE, Squares, Sum, line, prefetch};
use tandem_simd::math::{Real, mul_add};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::matrix::with_vector;
use crate::{Line, Lines, float_for, lanes};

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
        match float_for(outputs[0].dtype()).width() {
            Width::One | Width::Two | Width::Four => self.run_in::<f32>(context, input, outputs),
            Width::Eight => self.run_in::<f64>(context, input, outputs),
        }
    }

    fn run_in<T: Real + Element>(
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

    /// The mean, or 0, and the deviation of a line. It also fetches `out`.
    #[inline(always)]
    pub(crate) fn statistics<S: Simd, T: Real + Element>(
        &self,
        simd: S,
        input: &[T],
        out: &[T],
    ) -> [f64; 2] {
        let count = input.len() as f64;
        let (mean, squares) = if size_of::<T>() == 4 {
            moments(simd, input, self.centered, out)
        } else {
            let mean =
                if self.centered { line::<Sum<T>, S>(simd, input, 0.0) / count } else { 0.0 };
            (mean, line::<Squares<T>, S>(simd, input, mean))
        };
        [mean, (squares / count + self.epsilon).sqrt()]
    }

    fn run_lines<T: Real + Element>(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        [weight, bias]: [&[T]; 2],
        outputs: &[ViewMut<'_>],
    ) -> Result<()> {
        let axis = input.shape().len() - 1;
        let outputs: SmallVec<[_; 3]> = outputs.iter().map(|out| (out, T::DTYPE)).collect();
        let lines = Lines { context, axis, input: (input, T::DTYPE), outputs: &outputs, spare: 0 };
        lines.run(&|Line { input, outputs: [out, statistics @ ..], .. }| {
            let (input, out) = (cast_slice(input), cast_slice_mut(out));
            let found = tandem_simd::dispatch(Normalize { rule: self, input, weight, bias, out });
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
        let statistics = rule.statistics(simd, input, out);
        let standard = Standard::new(statistics);
        for (((out, &x), &weight), &bias) in out.iter_mut().zip(input).zip(weight).zip(bias) {
            *out = mul_add(simd, standard.of(simd, x), weight, bias);
        }
        statistics
    }
}

/// Subtracts a mean and divides by a deviation.
#[derive(Clone, Copy)]
pub(crate) struct Standard<T> {
    /// The mean in two parts, since float32 may not tell it from the values around it.
    high: T,
    low: T,
    pub scale: T,
}

impl<T: Real> Standard<T> {
    #[inline(always)]
    pub fn new([mean, deviation]: [f64; 2]) -> Self {
        let (high, inverse) = (T::of(mean), 1.0 / deviation);
        Self { high, low: T::of((high.to_f64() - mean) * inverse), scale: T::of(inverse) }
    }

    #[inline(always)]
    pub fn of<S: Simd>(self, simd: S, x: T) -> T {
        mul_add(simd, x - self.high, self.scale, self.low)
    }
}

/// The mean, or 0, and the sum of the squared distances from it, in one pass that also fetches `out`.
///
/// Distances are first measured from an element. That cancels at most log₂ of the length in bits,
/// which float64 can spare for a float32 result.
#[inline(always)]
fn moments<S: Simd, T: Real>(simd: S, input: &[T], centered: bool, out: &[T]) -> (f64, f64) {
    const LANES: usize = 16;
    let origin = input.first().filter(|_| centered).map_or(0.0, |x| x.to_f64());
    let (rounds, rest) = input.as_chunks::<LANES>();
    let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
    for (round, out) in rounds.iter().zip(out.as_chunks::<LANES>().0) {
        prefetch(round, PAGE);
        prefetch(out, 0);
        for i in 0..LANES {
            let distance = round[i].to_f64() - origin;
            sums[i] += distance;
            squares[i] = mul_add(simd, distance, distance, squares[i]);
        }
    }
    // Seen from here, these sums would make the compiler choose narrow vectors above.
    let total = |lanes| lanes::total::<f64, LANES>(std::hint::black_box(lanes));
    let (mut sum, mut squares) =
        if rounds.is_empty() { (0.0, 0.0) } else { (total(sums), total(squares)) };
    for x in rest {
        let distance = x.to_f64() - origin;
        (sum, squares) = (sum + distance, squares + distance * distance);
    }
    if !centered {
        return (0.0, squares);
    }
    let offset = sum / input.len() as f64;
    (origin + offset, (squares - sum * offset).at_least(0.0))
}
