//! Chooses the scales and codes of a block of the K formats.
//!
//! Each group tries several grids over its range, refits each by weighted least squares, and keeps the
//! best. The groups' scales and minimums are then rounded to steps of the block's units, and each
//! group tries the neighbouring steps too. Large elements weigh more, as they do in a layer's output.
//!
//! Every array has a group in each lane, so that the loops are vectorised with no sum across lanes.

use tandem_base::f16;

use crate::activations::ROUNDER;

/// A trial grid stretches a group's range over some steps more than there are codes. These are the
/// number of trials, the first such excess, and its increase.
const AFFINE_TRIALS: (usize, f32, f32) = (18, -1.0, 0.3);
const CENTRED_TRIALS: (usize, f32, f32) = (18, 0.6, -0.3);

/// The least and the greatest values of a format's integers.
#[derive(Clone, Copy)]
pub struct Grid {
    pub codes: [f32; 2],
    pub steps: [f32; 2],
}

/// An element is `units[0] × steps[0] × code − units[1] × steps[1]`.
pub struct Fitted<const GROUPS: usize, const LENGTH: usize> {
    pub units: [f16; 2],
    pub steps: [[f32; GROUPS]; 2],
    pub codes: [[f32; GROUPS]; LENGTH],
}

/// An array of the expression for each lane.
macro_rules! lanes {
    ($lane:ident => $value:expr) => {{
        let mut values = [0f32; GROUPS];
        for $lane in 0..GROUPS {
            values[$lane] = $value;
        }
        values
    }};
}

/// The largest size of an element, or NaN if there is one.
#[inline(always)]
pub fn largest<const N: usize>(elements: &[f32; N]) -> f32 {
    let mut bits = 0;
    for element in elements {
        bits = bits.max(element.abs().to_bits());
    }
    f32::from_bits(bits)
}

/// The nearest whole number within the bounds. NaN gives the lower bound.
#[inline(always)]
fn nearest(value: f32, [least, most]: [f32; 2]) -> f32 {
    let value = if value > least { value } else { least };
    (if value < most { value } else { most }) + ROUNDER - ROUNDER
}

#[inline(always)]
fn over(dividend: f32, divisor: f32) -> f32 {
    if divisor == 0.0 { 0.0 } else { dividend / divisor }
}

struct Groups<const GROUPS: usize, const LENGTH: usize> {
    x: [[f32; GROUPS]; LENGTH],
    weights: [[f32; GROUPS]; LENGTH],
    codes: [f32; 2],
}

/// Only an `AFFINE` format has minimums.
#[inline(always)]
pub fn fit<const GROUPS: usize, const LENGTH: usize, const AFFINE: bool>(
    block: &[f32; 256],
    grid: Grid,
) -> Fitted<GROUPS, LENGTH> {
    let groups = Groups::<GROUPS, LENGTH>::of(block, grid.codes);
    let ideal = groups.best_lines::<AFFINE>();
    let (mut units, mut centres) = ([f16::ZERO; 2], [[0.0; GROUPS]; 2]);
    for kind in 0..2 {
        let peak =
            ideal[kind].iter().fold(0f32, |peak, &v| if v.abs() > peak.abs() { v } else { peak });
        units[kind] = f16::from_f32_const(peak / grid.steps[usize::from(AFFINE)]);
        // A subnormal unit that was rounded down by much would clip the largest group.
        if units[kind].to_f32_const().abs() < 0.99 * (peak / grid.steps[usize::from(AFFINE)]).abs()
        {
            units[kind] = f16::from_bits(units[kind].to_bits() + 1);
        }
        centres[kind] =
            lanes!(g => nearest(over(ideal[kind][g], units[kind].to_f32_const()), grid.steps));
    }
    let (scale, minimum) = (units[0].to_f32_const(), units[1].to_f32_const());
    let (mut steps, mut least) = (centres, [f32::INFINITY; GROUPS]);
    for trial in 0..if AFFINE { 9 } else { 3 } {
        let moves = [0.0, -1.0, 1.0];
        let scales = lanes!(g => nearest(centres[0][g] + moves[trial % 3], grid.steps));
        let minimums = lanes!(g => nearest(centres[1][g] + moves[trial / 3], grid.steps));
        let errors =
            groups.errors(lanes!(g => scale * scales[g]), lanes!(g => minimum * minimums[g]));
        steps[0] = lanes!(g => if errors[g] < least[g] { scales[g] } else { steps[0][g] });
        steps[1] = lanes!(g => if errors[g] < least[g] { minimums[g] } else { steps[1][g] });
        least = lanes!(g => if errors[g] < least[g] { errors[g] } else { least[g] });
    }
    let (factors, mut codes) = (lanes!(g => over(1.0, scale * steps[0][g])), groups.x);
    for x in &mut codes {
        *x = lanes!(g => nearest((x[g] + minimum * steps[1][g]) * factors[g], grid.codes));
    }
    if !largest(block).is_finite() {
        units[0] = f16::NAN;
    }
    Fitted { units, steps, codes }
}

impl<const GROUPS: usize, const LENGTH: usize> Groups<GROUPS, LENGTH> {
    #[inline(always)]
    fn of(block: &[f32; 256], codes: [f32; 2]) -> Self {
        let (mut x, mut squares) = ([[0.0; GROUPS]; LENGTH], [0.0; GROUPS]);
        for (i, x) in x.iter_mut().enumerate() {
            *x = lanes!(g => block[g * LENGTH + i]);
            squares = lanes!(g => squares[g] + x[g] * x[g]);
        }
        let (typical, mut weights) = (lanes!(g => (squares[g] / LENGTH as f32).sqrt()), x);
        for weight in &mut weights {
            *weight = lanes!(g => typical[g] + weight[g].abs());
        }
        Self { x, weights, codes }
    }

    /// The scales and the minimums that would be best if they were not rounded.
    #[inline(always)]
    fn best_lines<const AFFINE: bool>(&self) -> [[f32; GROUPS]; 2] {
        let [mut low, mut high, mut w, mut wx] =
            [[0f32; GROUPS], self.x[0], [0.0; GROUPS], [0.0; GROUPS]];
        for (x, weight) in self.x.iter().zip(&self.weights) {
            low = lanes!(g => if x[g] < low[g] { x[g] } else { low[g] });
            high = lanes!(g => if x[g] > high[g] { x[g] } else { high[g] });
            w = lanes!(g => w[g] + weight[g]);
            wx = lanes!(g => wx[g] + weight[g] * x[g]);
        }
        // A centred grid gives its lowest code, which has no opposite, to the largest element.
        let peaks = lanes!(g => if high[g] > -low[g] { -high[g] } else { -low[g] });
        let ranges = if AFFINE { lanes!(g => high[g] - low[g]) } else { peaks };
        let count = if AFFINE { self.codes[1] } else { -self.codes[0] };
        let mut best =
            [lanes!(g => ranges[g] / count), lanes!(g => if AFFINE { -low[g] } else { 0.0 })];
        let mut most = [0f32; GROUPS];
        let (trials, first, increase) = if AFFINE { AFFINE_TRIALS } else { CENTRED_TRIALS };
        for trial in 0..trials {
            let stretch = first + increase * (if AFFINE { trial / 2 } else { trial }) as f32;
            let factors = lanes!(g => over(count + stretch, ranges[g]));
            // An affine grid starts at the least element, or ends at the greatest.
            let start = if trial % 2 == 0 { 0.0 } else { -stretch };
            let shifts = lanes!(g => if AFFINE { start - low[g] * factors[g] } else { 0.0 });
            let [mut wq, mut wqq, mut wqx] = [[0f32; GROUPS]; 3];
            for (x, weight) in self.x.iter().zip(&self.weights) {
                for g in 0..GROUPS {
                    let code = nearest(x[g] * factors[g] + shifts[g], self.codes);
                    wq[g] += weight[g] * code;
                    wqq[g] += weight[g] * code * code;
                    wqx[g] += weight[g] * code * x[g];
                }
            }
            for g in 0..GROUPS {
                let spread = w[g] * wqq[g] - wq[g] * wq[g];
                let minimum = (wq[g] * wqx[g] - wqq[g] * wx[g]) / spread;
                // Equal codes settle no minimum, and the format has no negative one.
                let is_free = AFFINE & (spread > 1e-4 * w[g] * wqq[g]) & (minimum > 0.0);
                let minimum = if is_free { minimum } else { 0.0 };
                let scale = (wqx[g] + minimum * wq[g]) / wqq[g];
                // What the fit takes off the weighted sum of squares.
                let gain = scale * wqx[g] - minimum * wx[g];
                let is_better = (gain > most[g]) & (!AFFINE | (scale > 0.0));
                best[0][g] = if is_better { scale } else { best[0][g] };
                best[1][g] = if is_better { minimum } else { best[1][g] };
                most[g] = if is_better { gain } else { most[g] };
            }
        }
        best
    }

    /// The weighted squared error of the nearest codes.
    #[inline(always)]
    fn errors(&self, scales: [f32; GROUPS], minimums: [f32; GROUPS]) -> [f32; GROUPS] {
        let (factors, mut errors) = (lanes!(g => over(1.0, scales[g])), [0.0; GROUPS]);
        for (x, weight) in self.x.iter().zip(&self.weights) {
            for g in 0..GROUPS {
                let raised = x[g] + minimums[g];
                let error = nearest(raised * factors[g], self.codes) * scales[g] - raised;
                errors[g] += weight[g] * error * error;
            }
        }
        errors
    }
}
