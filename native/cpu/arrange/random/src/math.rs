//! Functions of float64 that have no branches, and give the same bits on every machine.

use std::f64::consts::{LOG2_E, TAU};

pub(crate) use crate::normal::double::{ln, turn};

/// A uniform number that is above 0 and below 1.
#[inline(always)]
pub(crate) fn inside(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 12) - (1.0 - f64::EPSILON / 2.0)
}

#[inline(always)]
pub(crate) fn choose(condition: bool, yes: f64, no: f64) -> f64 {
    if condition { yes } else { no }
}

#[inline(always)]
pub(crate) fn least(a: f64, b: f64) -> f64 {
    choose(a < b, a, b)
}

#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    /// A sum with this is a whole number, which its lowest bits hold.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    /// Whole multiples of the first are exact.
    const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
    const TERMS: [f64; 14] = {
        let (mut terms, mut k, mut factorial) = ([1.0; 14], 1, 1.0);
        while k < terms.len() {
            factorial *= k as f64;
            terms[k] = 1.0 / factorial;
            k += 1;
        }
        terms
    };
    let x = least(choose(x > -750.0, x, -750.0), 710.0);
    let n = (x * LOG2_E + ROUNDER) - ROUNDER;
    let rest = (x - n * LN_2[0]) - n * LN_2[1];
    let mut sum = 0.0;
    for k in (0..TERMS.len()).rev() {
        sum = sum * rest + TERMS[k];
    }
    // In two factors, since the whole power may be out of range.
    let half = (n * 0.5 + ROUNDER) - ROUNDER;
    let power = |n: f64| f64::from_bits((n + ROUNDER).to_bits().wrapping_add(1023) << 52);
    sum * power(half) * power(n - half)
}

/// `ln(1 - p)` for `p` from 0 to 1. At 1 it is below -700.
#[inline(always)]
pub(crate) fn ln_complement(p: f64) -> f64 {
    let q = 1.0 - p;
    choose(q == 1.0, -p, ln(q) * (p / (1.0 - q)))
}

/// `exp(x) - 1` for a positive `x`.
#[inline(always)]
pub(crate) fn exp_m1(x: f64) -> f64 {
    let y = exp(x);
    choose(y == 1.0, x, (y - 1.0) * choose(x < 1.0, x / ln(y), 1.0))
}

/// A standard normal number other than 0, of the first word and the upper half of the second.
#[inline(always)]
pub(crate) fn normal([radial, angular]: [u64; 2]) -> f64 {
    (-2.0 * ln(inside(radial))).sqrt() * turn(angular >> 32 << 32 | 1 << 31)[0]
}

/// The chance of the count `k` under a Poisson law whose mean is at least 1, as a factor and the
/// logarithm of the rest.
///
/// This is Loader's saddle-point form, in which nothing large cancels. It is taken eight counts
/// further on, where Stirling's series is accurate whatever `k` is.
#[inline(always)]
pub(crate) fn poisson_mass(k: f64, mean: f64) -> (f64, f64) {
    let (x, share, mut factor) = (k + 8.0, 1.0 / mean, 1.0);
    for step in 1..=8 {
        factor *= (k + f64::from(step)) * share;
    }
    let (r, s) = (1.0 / x, (x - mean) / (x + mean));
    let (rr, ss) = (r * r, s * s);
    let tail = 1.0 / 1260.0 - rr * (1.0 / 1680.0 - rr * (1.0 / 1188.0));
    let stirling = r * (1.0 / 12.0 - rr * (1.0 / 360.0 - rr * tail));
    let near = s * ((x - mean) + 2.0 * x * ss * (1.0 / 3.0 + ss * (0.2 + ss * (1.0 / 7.0))));
    let deviance = choose(ss < 1e-4, near, x * ln(x * share) - (x - mean));
    (factor * (r * (1.0 / TAU)).sqrt(), -stirling - deviance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follow_the_standard_library() {
        let near = |got: f64, wanted: f64| {
            assert!(got == wanted || (got - wanted).abs() <= 1e-15 * wanted.abs() + 5e-324);
        };
        (-7600..7200).map(|i| f64::from(i) * 0.1003).for_each(|x| near(exp(x), x.exp()));
        for x in (1..2000).map(|i| 0.71f64.powi(i)) {
            near(ln_complement(x), (-x).ln_1p());
            near(exp_m1(30.0 * x), (30.0 * x).exp_m1());
        }
    }

    #[test]
    fn poisson_masses_follow_their_recurrence() {
        for mean in [10.0, 33.3, 600.0] {
            let mut wanted = f64::exp(-mean);
            for k in 0..2 * mean as i32 {
                let (factor, exponent) = poisson_mass(k.into(), mean);
                assert!((factor * exponent.exp() / wanted - 1.0).abs() < 1e-11, "{k} of {mean}");
                wanted *= mean / f64::from(k + 1);
            }
        }
    }
}
