//! Exponentially weighted means and variances.
//!
//! Each element takes a share of the running statistics, which depends only on where elements are
//! missing. So a first sweep finds the weight before each segment, and a second what the segment adds.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_simd::pulp::Simd;

use crate::recurrence::{Segments, Step};
use crate::tiles::Lines;
use crate::vector::{Vector, lifted, lowered};

/// How the weights of a line's elements fall. One that is not finite is missing.
#[derive(Clone, Copy)]
pub struct Decay {
    pub axis: usize,
    /// Above 0 and at most 1.
    pub alpha: f64,
    /// Whether every element starts with the same weight. If not, it has `alpha` against the 1 that
    /// the others had together after the one before it.
    pub adjusts: bool,
    /// Whether a missing element does not age the others.
    pub ignores_missing: bool,
    /// With fewer elements than this so far, or none, the result is NaN.
    pub min_count: usize,
}

#[derive(Clone, Copy)]
pub enum Weighted {
    Mean,
    Variance { is_biased: bool, is_root: bool },
}

/// The shares of what came before a run of elements and of the run itself. Then, of the run alone: its
/// last element, that less its mean, its variance, and 1 less the sum of its squared weights.
///
/// With the mean held as a distance from an element, a common offset costs no digits. Where the
/// element is far from the mean, [`anchored`] puts the mean in its place.
type Run = [f64; 6];

const NO_RUN: Run = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0];

/// `out` has the input's shape.
pub fn ewm(
    context: Context<'_>,
    input: &View<'_>,
    decay: Decay,
    statistic: Weighted,
    out: &ViewMut<'_>,
) -> Result<()> {
    let segments = Segments::new(Lines::new([input; 2], out, decay.axis));
    match statistic {
        Weighted::Mean => run::<false>(context, &segments, decay, statistic),
        Weighted::Variance { .. } => run::<true>(context, &segments, decay, statistic),
    }
}

fn run<const SPREAD: bool>(
    context: Context<'_>,
    segments: &Segments<'_>,
    decay: Decay,
    statistic: Weighted,
) -> Result<()> {
    const NO_WEIGHT: [f64; 3] = [0.0, 0.0, 1.0];
    let state =
        |[count, weight, _]: [f64; 3], [a, b, c, d, e, f]: Run| [count, weight, a, b, c, d, e, f];
    let finish = Blend::<SPREAD, true> { decay, statistic };
    if segments.count == 1 {
        return segments.sweep(context, finish, &|_| state(NO_WEIGHT, NO_RUN), &mut []);
    }
    segments.with_states(context, |weights| {
        segments.sweep(context, decay, &|_| NO_WEIGHT, weights)?;
        segments.carry(weights, NO_WEIGHT, |a, b| [a[0] + b[0], a[1] * b[2] + b[1], 1.0]);
        segments.with_states(context, |runs| {
            let gather = Blend::<SPREAD, false> { decay, statistic };
            segments.sweep(context, gather, &|number| state(weights[number], NO_RUN), runs)?;
            let run = |&[_, _, run @ ..]: &[f64; 8]| run;
            let then = |a, b| state(NO_WEIGHT, joined(run(&a), run(&b)));
            segments.carry(runs, state(NO_WEIGHT, NO_RUN), then);
            let start = |number: usize| state(weights[number], run(&runs[number]));
            segments.sweep(context, finish, &start, &mut [])
        })
    })
}

/// All that came before a run, and then the run.
fn joined(before: Run, [old, new, last, gap, variance, pairs]: Run) -> Run {
    if new == 0.0 {
        return before;
    }
    let (old, new) = (old / (old + new), new / (old + new));
    let distance = (last - before[2]) + (before[3] - gap);
    let variance = old * before[4] + new * (variance + old * distance * distance);
    let pairs = old * old * before[5] + new * (new * pairs + 2.0 * old);
    let mean = old * (before[2] - before[3]) + new * (last - gap);
    let [last, gap] = lowered(anchored(lifted([last, gap + old * distance, mean])));
    [0.0, 1.0, last, gap, variance, pairs]
}

/// The element and its gap, or the mean and no gap. A gap larger than the mean would round the mean
/// away, and one that has overflowed would stay.
#[inline(always)]
fn anchored<S: Simd>([last, gap, mean]: [Vector<S>; 3]) -> [Vector<S>; 2] {
    let is_near = mean.abs().exceeds(gap.abs());
    [is_near.pick(last, mean), is_near.pick(gap, gap.constant(0.0))]
}

impl Decay {
    /// What a step multiplies the weight by, and what it then adds.
    #[inline(always)]
    fn change<S: Simd>(self, x: Vector<S>) -> [Vector<S>; 2] {
        let (is_present, kept) = (x.is_finite(), 1.0 - self.alpha);
        let present = x.constant(if self.adjusts { kept } else { 0.0 });
        let missing = x.constant(if self.ignores_missing { 1.0 } else { kept });
        [is_present.pick(present, missing), is_present.pick(x.constant(1.0), x.constant(0.0))]
    }
}

/// Its state is a count, the weight of those elements, and what is left of any weight before them.
impl Step<3> for Decay {
    const WRITES: bool = false;

    #[inline(always)]
    fn next<S: Simd>(
        self,
        [count, weight, left]: [Vector<S>; 3],
        [x, _]: [Vector<S>; 2],
    ) -> ([Vector<S>; 3], Vector<S>) {
        let [factor, one] = self.change(x);
        ([count + one, weight.mul_add(factor, one), left * factor], x)
    }
}

/// Its state is the count and the weight of all elements so far, and a [`Run`]. If it `WRITES`, that
/// run is all of them, and its two shares are not kept up.
#[derive(Clone, Copy)]
struct Blend<const SPREAD: bool, const WRITES: bool> {
    decay: Decay,
    statistic: Weighted,
}

impl<const SPREAD: bool, const WRITES: bool> Step<8> for Blend<SPREAD, WRITES> {
    const WRITES: bool = WRITES;

    #[inline(always)]
    fn next<S: Simd>(
        self,
        [count, weight, mut before, mut own, last, gap, mut variance, mut pairs]: [Vector<S>; 8],
        [x, _]: [Vector<S>; 2],
    ) -> ([Vector<S>; 8], Vector<S>) {
        let (Decay { alpha, adjusts, min_count, .. }, is_present) = (self.decay, x.is_finite());
        let ([factor, one], unit) = (self.decay.change(x), x.constant(1.0));
        // A missing element has no share, and stands in as the last one.
        let aged = is_present.pick(weight * x.constant(1.0 - alpha), unit);
        let fresh = one * x.constant(if adjusts { 1.0 } else { alpha });
        let inverse = unit / (aged + fresh);
        let (mut old, mut new) = (aged * inverse, fresh * inverse);
        if !WRITES {
            let kept = old * own;
            (before, own) = (before * old, kept + new);
            let inverse = unit / own;
            (old, new) =
                (is_present.pick(kept * inverse, unit), is_present.pick(new * inverse, new));
        }
        let x = is_present.pick(x, last);
        let distance = (x - last) + gap;
        let mean = old.mul_add(last - gap, new * x);
        let gap = old * distance;
        if SPREAD {
            variance = old.mul_add(variance, new * gap * distance);
            pairs = (old * old).mul_add(pairs, old * (new + new));
        }
        let [last, gap] = anchored([x, gap, mean]);
        let value = match self.statistic {
            Weighted::Variance { is_biased, is_root } if SPREAD => {
                let value = if is_biased { variance } else { variance / pairs };
                if is_root { value.sqrt() } else { value }
            }
            _ => last - gap,
        };
        let (count, weight) = (count + one, weight.mul_add(factor, one));
        let result =
            x.constant(min_count.max(1) as f64).exceeds(count).pick(x.constant(f64::NAN), value);
        ([count, weight, before, own, last, gap, variance, pairs], result)
    }
}
