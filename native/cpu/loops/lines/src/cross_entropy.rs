//! Cross entropy and its gradient, straight from the logits. Neither stores the probabilities.
//!
//! With smoothing `s` over `C` classes, a line of class `t` has the targets `(1 − s) w[t]` at `t`
//! plus `s w[c] / C` at each `c`. Its loss is the sum of the targets times `−log p`, and its
//! gradient is `p` times the sum of the targets, less the targets.

use std::ops::Range;

use tandem_base::view::{Context, StackBuffer, View, ViewMut};
use tandem_base::{DType, Error, Kind, Result, error};
use tandem_reduce::{Sum, line};
use tandem_simd::math::{Real, log, mul_add};
use tandem_simd::pulp::Simd;

use crate::blocks::{Block, Blocks, Kernel};
use crate::float_for;
use crate::matrix::{Matrix, with_vector};
use crate::passes::{Float, MOST_LINES, Passes, PerLine};
use crate::softmax::{BLOCK, exponentials};

pub struct CrossEntropy<'a> {
    pub logits: &'a View<'a>,
    /// One for each line of the logits along `axis`.
    pub classes: &'a View<'a>,
    pub weights: Option<&'a View<'a>>,
    pub axis: usize,
    pub ignored: i64,
    pub smoothing: f64,
    /// Whether the loss is one number: the sum of the lines' losses,
    pub reduces: bool,
    /// and whether that is divided by the sum of the weights of their classes.
    pub averages: bool,
}

impl CrossEntropy<'_> {
    /// Gives the loss or, given the loss's gradient, that of the logits.
    pub fn run(
        &self,
        context: Context<'_>,
        gradient: Option<&View<'_>>,
        out: &mut ViewMut<'_>,
    ) -> Result<()> {
        match float_for(out.dtype()) {
            DType::F32 => self.run_in::<f32>(context, gradient, out),
            _ => self.run_in::<f64>(context, gradient, out),
        }
    }

    fn run_in<T: Float>(
        &self,
        context: Context<'_>,
        gradient: Option<&View<'_>>,
        out: &ViewMut<'_>,
    ) -> Result<()> {
        let logits = Matrix::new(self.logits, Some(self.axis));
        let classes = &Matrix::new(self.classes, None);
        let (lines, length) = (logits.lines, logits.length);
        let needs_weights = lines > 0 && (self.weights.is_some() || self.smoothing > 0.0);
        let count = if needs_weights { length } else { 0 };
        with_vector(context, self.weights, count, T::ONE, |weights| {
            let targets = Targets { rule: self, classes, weights, length };
            let total = targets.check()?;
            let divisor = if self.averages { total } else { 1.0 };
            let Some(gradient) = gradient else {
                let output = (!self.reduces).then_some((out, None));
                let blocks = Blocks::new(context, [&logits], output);
                return Blocks { block: BLOCK, spare: [length, 0], totals: 1, ..blocks }.run(
                    &Forward(targets),
                    |totals| {
                        if self.reduces {
                            let offset = out.layout().offset as isize;
                            tandem_copy::store(&[totals[0] / divisor], out, offset, 1);
                        }
                    },
                );
            };
            let all = weights.iter().map(|weight| weight.to_f64()).sum();
            let kernel = Backward { targets, gradient: &Matrix::new(gradient, None), divisor, all };
            let blocks = Blocks::new(context, [&logits], Some((out, Some(self.axis))));
            Blocks { block: BLOCK, ..blocks }.run(&kernel, |_| {})
        })
    }
}

struct Targets<'a, T> {
    rule: &'a CrossEntropy<'a>,
    classes: &'a Matrix<'a>,
    /// Empty if each is 1 and there is no smoothing.
    weights: &'a [T],
    length: usize,
}

impl<T: Real> Targets<'_, T> {
    /// Refuses a class that is neither known nor ignored, and gives the sum of the weights.
    fn check(&self) -> Result<f64> {
        let CrossEntropy { axis, ignored, classes, .. } = *self.rule;
        // A uint64 above 2^63 reads as a negative number, which is not the ignored class.
        let signed = classes.dtype().kind() == Kind::Signed;
        let (mut buffer, mut total) = (StackBuffer::new(), 0.0);
        for start in (0..self.classes.lines).step_by(MOST_LINES) {
            for &class in self.read(start..self.classes.lines.min(start + MOST_LINES), &mut buffer)
            {
                match self.weighted(class) {
                    Some((_, weight)) => total += weight,
                    None if class == ignored && (signed || class >= 0) => {}
                    None => {
                        let outside = Error::outside_axis(class, signed, axis, self.length);
                        return Err(error!(Index, "class {outside}"));
                    }
                }
            }
        }
        Ok(total)
    }

    #[inline]
    fn read<'b>(
        &'b self,
        lines: Range<usize>,
        buffer: &'b mut StackBuffer<i64, MOST_LINES>,
    ) -> &'b [i64] {
        let room = buffer.filled(lines.len() * self.classes.room::<i64>(), 0);
        self.classes.read(lines, room)
    }

    /// A class as a position, and its weight, unless its line counts for nothing.
    #[inline(always)]
    fn weighted(&self, class: i64) -> Option<(usize, f64)> {
        let counts = class != self.rule.ignored && (class as u64) < self.length as u64;
        let class = class as usize;
        counts.then(|| (class, self.weights.get(class).map_or(1.0, |weight| weight.to_f64())))
    }

    /// What each class's weight is multiplied by in the smoothed part of the targets.
    #[inline(always)]
    fn share(&self) -> f64 {
        self.rule.smoothing / self.length as f64
    }
}

struct Forward<'a, T>(Targets<'a, T>);

impl<T: Float> Kernel<T, 1> for Forward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, block: Block<'_, T, 1>) {
        let Block { lines, inputs: [logits], out, spare, totals } = block;
        let Self(targets @ Targets { rule, weights, length, .. }) = self;
        let (mut tops, mut logs) = (PerLine::new(), PerLine::new());
        let (tops, logs) = (tops.filled(lines.len(), 0.0), logs.filled(lines.len(), 0.0));
        let spare = &mut spare[..logits.len()];
        exponentials(logits, spare, tops, logs);
        for sum in logs.iter_mut() {
            *sum = log(simd, *sum);
        }
        let (mut classes, mut total) = (StackBuffer::new(), 0.0);
        for (i, &class) in targets.read(lines, &mut classes).iter().enumerate() {
            let (logits, mut loss) = (&logits[i * length..][..*length], 0.0);
            if let Some((class, weight)) = targets.weighted(class) {
                let surprise = (tops[i] - logits[class].to_f64()) + logs[i];
                loss = (1.0 - rule.smoothing) * weight * surprise;
                if rule.smoothing > 0.0 {
                    let (terms, top, log) = (&mut spare[..*length], T::of(tops[i]), T::of(logs[i]));
                    for ((term, &x), &weight) in terms.iter_mut().zip(logits).zip(*weights) {
                        *term = ((top - x) + log) * weight;
                    }
                    loss += targets.share() * line::<Sum<T>, S>(simd, terms, 0.0);
                }
            }
            total += loss;
            if let Some(out) = out.get_mut(i) {
                *out = T::of(loss);
            }
        }
        totals[0] += total;
    }
}

struct Backward<'a, T> {
    targets: Targets<'a, T>,
    /// Of each line's loss, or of their sum.
    gradient: &'a Matrix<'a>,
    divisor: f64,
    /// The sum of the weights of all classes, if there is smoothing.
    all: f64,
}

impl<T: Float> Kernel<T, 1> for Backward<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, Block { lines, inputs: [logits], out, .. }: Block<'_, T, 1>) {
        let targets @ Targets { rule, weights, length, .. } = &self.targets;
        let (mut values, mut classes) = (PerLine::new(), PerLine::new());
        let (mut scales, mut sums) = (PerLine::new(), PerLine::new());
        let (scales, sums) = (scales.filled(lines.len(), 0.0), sums.filled(lines.len(), 0.0));
        exponentials(logits, out, scales, sums);
        let values = values.filled(lines.len(), T::ZERO);
        let gradients = self.gradient.read(if rule.reduces { 0..1 } else { lines.clone() }, values);
        let (inverse, share) = (1.0 / self.divisor, targets.share());
        let classes = targets.read(lines, &mut classes);
        // A line's class, read once, and the gradient there.
        let mut owns = PerLine::new();
        let owns = owns.filled(classes.len(), None);
        let g = |i: usize| gradients[if rule.reduces { 0 } else { i }].to_f64() * inverse;
        for (i, (&class, own)) in classes.iter().zip(owns.iter_mut()).enumerate() {
            let Some((class, weight)) = targets.weighted(class) else { continue };
            let (peak, spread) = (g(i) * (1.0 - rule.smoothing) * weight, g(i) * share);
            scales[i] = (peak + spread * self.all) / sums[i];
            // It cancels where the line is classed well, so it is found in float64.
            let gradient = out[i * length + class].to_f64() * scales[i] - peak - spread * weight;
            *own = Some((class, T::of(gradient)));
        }
        let passes = Passes { simd, lines: owns.len(), length: *length };
        if rule.smoothing > 0.0 {
            passes.map(
                [out],
                [weights],
                |i| [T::of(scales[i]), T::of(g(i) * share)],
                #[inline(always)]
                move |[scale, spread], [power], [weight]| {
                    [mul_add(simd, power, scale, -spread * weight)]
                },
            );
        } else {
            passes.map(
                [out],
                [],
                |i| T::of(scales[i]),
                #[inline(always)]
                |scale, [power], []| [power * scale],
            );
        }
        for (out, own) in out.chunks_mut((*length).max(1)).zip(owns) {
            match *own {
                Some((class, gradient)) => out[class] = gradient,
                None => out.fill(T::ZERO),
            }
        }
    }
}
