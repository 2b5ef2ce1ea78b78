//! The secular equation `1 + Σ z[j]² / (pole[j] - λ) = 0`.
//!
//! Its roots are the eigenvalues of `diag(pole) + z × zᵀ`. One lies between each two poles, and one
//! above the last. A root is held as an offset from its nearest pole, because the vectors need its
//! distance from each pole to full relative accuracy.

use crate::vectors::{LANES, dot, total};

/// After so many steps of interpolation, which takes about four, it only halves the interval.
const MOST_INTERPOLATIONS: usize = 40;

/// What the values of a problem are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    /// They are the poles.
    Eigen,
    /// Their squares are the poles.
    Singular,
}

impl Values {
    /// How far the pole of `value` lies above that of `origin`.
    #[inline(always)]
    pub fn gap(self, value: f64, origin: f64) -> f64 {
        (value - origin) * if self == Self::Singular { value + origin } else { 1.0 }
    }

    /// The value whose pole lies `offset` above that of `origin`.
    #[inline(always)]
    pub fn moved(self, origin: f64, offset: f64) -> f64 {
        match self {
            Self::Eigen => origin + offset,
            Self::Singular => origin + offset / (origin + (origin * origin + offset).sqrt()),
        }
    }
}

/// The values rise strictly, and no element of `z` is negligible.
pub struct Secular<'a> {
    pub kind: Values,
    pub values: &'a [f64],
    pub z: &'a [f64],
}

/// Some terms of the equation at one point.
#[derive(Clone, Copy)]
struct Terms {
    sum: f64,
    slope: f64,
}

impl Secular<'_> {
    /// The value that is nearest to a root, and the root's offset from its pole.
    #[inline(always)]
    pub fn root(&self, index: usize) -> (f64, f64) {
        let (values, is_last) = (self.values, index + 1 == self.values.len());
        if values.len() == 1 {
            return (values[0], self.z[0] * self.z[0]);
        }
        let (mut origin, mut other) = (index, if is_last { index - 1 } else { index + 1 });
        let mut gap = self.kind.gap(values[other], values[origin]);
        let mut x = if is_last { dot(self.z, self.z) } else { gap / 2.0 };
        // The terms of the poles below the origin, and of those above it.
        let mut sides = self.sides(origin, x);
        if !is_last && 1.0 + sides[0].sum + sides[1].sum < self.z[origin].powi(2) / x {
            let passed = self.z[origin] / x;
            sides[0].sum -= passed * self.z[origin];
            sides[0].slope += passed * passed;
            sides[1] = self.terms(other + 1..values.len(), values[origin], x);
            (origin, other, gap, x) = (other, origin, -gap, -x);
        }

        let weight = self.z[origin].powi(2);
        // The magnitude of the offset lies between these.
        let (mut least, mut most) = (0.0, x.abs() * (1.0 + 16.0 * f64::EPSILON));
        let (mut before, mut lumps_near_side) = (f64::INFINITY, false);
        for step in 0.. {
            let [near, far] = if other > origin { sides } else { [sides[1], sides[0]] };
            let (rest, own) = (1.0 + near.sum + far.sum, weight / x);
            let (f, size) = (rest - own, 1.0 + near.sum.abs() + far.sum.abs() + own.abs());
            if f.abs() <= 2.0 * f64::EPSILON * size {
                break;
            }
            *(if (f > 0.0) == (x > 0.0) { &mut most } else { &mut least }) = x.abs();

            // Two poles stand in for all, with the same sum and slope here. The poles behind the
            // origin can be lumped with either of them, and one choice or the other is quick.
            lumps_near_side ^= f.abs() > before / 10.0;
            before = f.abs();
            let (at_origin, at_other) = match lumps_near_side {
                true => (near.slope, far.slope),
                false => (0.0, near.slope + far.slope),
            };
            let constant = rest + at_origin * x - at_other * (gap - x);
            let weights = [weight + at_origin * x * x, at_other * (gap - x) * (gap - x)];
            let mut next = gap * two_pole_root(constant * gap, weights, is_last) * x.signum();
            if (next - x.abs()).abs() <= 2.0 * f64::EPSILON * x.abs() {
                break;
            }
            if !(least < next && next < most && step < MOST_INTERPOLATIONS) {
                // The offset may be many orders of magnitude below the gap.
                next = (least.max(most * 1e-3) * most).sqrt();
                if !(least < next && next < most) {
                    break;
                }
            }
            x = next.copysign(x);
            sides = self.sides(origin, x);
        }
        (values[origin], x)
    }

    #[inline(always)]
    fn sides(&self, origin: usize, offset: f64) -> [Terms; 2] {
        let (value, count) = (self.values[origin], self.values.len());
        [self.terms(0..origin, value, offset), self.terms(origin + 1..count, value, offset)]
    }

    #[inline(always)]
    fn terms(&self, poles: std::ops::Range<usize>, origin: f64, offset: f64) -> Terms {
        let (values, last_values) = self.values[poles.clone()].as_chunks::<LANES>();
        let (z, last_z) = self.z[poles].as_chunks::<LANES>();
        let (mut sums, mut slopes) = ([0.0; LANES], [0.0; LANES]);
        for (values, z) in values.iter().zip(z) {
            for lane in 0..LANES {
                let ratio = z[lane] / (self.kind.gap(values[lane], origin) - offset);
                sums[lane] += ratio * z[lane];
                slopes[lane] += ratio * ratio;
            }
        }
        let (mut sum, mut slope) = (total(sums), total(slopes));
        for (&value, z) in last_values.iter().zip(last_z) {
            let ratio = z / (self.kind.gap(value, origin) - offset);
            sum += ratio * z;
            slope += ratio * ratio;
        }
        Terms { sum, slope }
    }
}

/// The root of `c - p / t + q / (1 - t)` that lies between 0 and 1, or else the one below 0.
#[inline(always)]
fn two_pole_root(c: f64, [p, q]: [f64; 2], is_below: bool) -> f64 {
    let (b, radical) = (c + p + q, ((c - p + q).powi(2) + 4.0 * p * q).sqrt());
    let radical = if is_below { -radical } else { radical };
    // Of the two forms of the root, this takes the one in which nothing cancels.
    if (b > 0.0) != is_below { 2.0 * p / (b + radical) } else { (b - radical) / (2.0 * c) }
}
