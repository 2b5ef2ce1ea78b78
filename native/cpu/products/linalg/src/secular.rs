//! The secular equation `1 + Σ z[j]² / (pole[j] - λ) = 0`.
//!
//! Its roots are the eigenvalues of `diag(pole) + z × zᵀ`. One lies between each two poles, and one
//! above the last. A root is held as an offset from its nearest pole, because the vectors need its
//! distance from each pole to full relative accuracy.

use tandem_simd::pulp::Simd;

use crate::field::{Field, lanes, load};
use crate::vectors::dot;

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
#[derive(Clone, Copy)]
pub struct Secular<'a> {
    pub kind: Values,
    /// The last is repeated for a cache line beyond the end of `z`.
    pub values: &'a [f64],
    pub z: &'a [f64],
    /// The relative error of the equation that will do for a root.
    pub precision: f64,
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
    pub fn root<S: Simd>(&self, simd: S, index: usize) -> (f64, f64) {
        let (values, is_last) = (&self.values[..self.z.len()], index + 1 == self.z.len());
        if values.len() == 1 {
            return (values[0], self.z[0] * self.z[0]);
        }
        let (mut origin, mut other) = (index, if is_last { index - 1 } else { index + 1 });
        let mut gap = self.kind.gap(values[other], values[origin]);
        let mut x = if is_last { dot(self.z, self.z) } else { gap / 2.0 };
        // The terms of the poles below the origin, and of those above it.
        let mut sides = self.sides(simd, origin, x);
        if !is_last && 1.0 + sides[0].sum + sides[1].sum < self.z[origin].powi(2) / x {
            let passed = self.z[origin] / x;
            sides[0].sum -= passed * self.z[origin];
            sides[0].slope += passed * passed;
            sides[1] = self.terms(simd, other + 1..values.len(), values[origin], x);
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
            if f.abs() <= 2.0 * self.precision * size {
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
            sides = self.sides(simd, origin, x);
        }
        (values[origin], x)
    }

    #[inline(always)]
    fn sides<S: Simd>(&self, simd: S, origin: usize, offset: f64) -> [Terms; 2] {
        let (value, count) = (self.values[origin], self.z.len());
        tandem_copy::pool::cancel::progress(16 * count);
        [
            self.terms(simd, 0..origin, value, offset),
            self.terms(simd, origin + 1..count, value, offset),
        ]
    }

    #[inline(always)]
    fn terms<S: Simd>(
        &self,
        simd: S,
        poles: std::ops::Range<usize>,
        origin: f64,
        offset: f64,
    ) -> Terms {
        let (lanes, z, values) =
            (lanes::<f64, S>(), &self.z[poles.clone()], &self.values[poles.start..]);
        let [times, plus] = if self.kind == Values::Singular { [1.0, origin] } else { [0.0, 1.0] };
        let (times, plus) = (simd.splat_f64s(times), simd.splat_f64s(plus));
        let (origin, offset) = (simd.splat_f64s(origin), simd.splat_f64s(-offset));
        let [mut sums, mut slopes] = [simd.splat_f64s(0.0); 2];
        for at in (0..z.len()).step_by(lanes) {
            let z = if at + lanes <= z.len() {
                load(simd, z, at)
            } else {
                f64::load_part(simd, &z[at..])
            };
            let value = load(simd, values, at);
            let factor = simd.mul_add_e_f64s(value, times, plus);
            let ratio =
                simd.div_f64s(z, simd.mul_add_e_f64s(simd.sub_f64s(value, origin), factor, offset));
            sums = simd.mul_add_e_f64s(ratio, z, sums);
            slopes = simd.mul_add_e_f64s(ratio, ratio, slopes);
        }
        Terms { sum: simd.reduce_sum_f64s(sums), slope: simd.reduce_sum_f64s(slopes) }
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
