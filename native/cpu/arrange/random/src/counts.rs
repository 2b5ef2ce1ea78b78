//! Poisson and binomial variates: by a search of the running sums for a small mean, and otherwise by
//! Hörmann's transformed rejection.

use tandem_simd::pulp::{Simd, WithSimd};

use crate::batch::{BATCH, Batch, Pair, is_shared, map};
use crate::math::{choose, exp, inside, least, ln, ln_complement, poisson_mass};

/// The least mean that the constants of the rejection hold for.
const LARGE: f64 = 10.0;
/// The parts of the stream before this are the gamma variate's, in a mixture.
const PART: u64 = 2;

/// The parameters are the mean, and any number.
pub(crate) fn poisson(batch: Batch, out: &mut [f64], parameters: &[Pair]) {
    if parameters.iter().any(|own| own[0] < LARGE) {
        search(batch, out, parameters, inlined!(|[mean, _]: Pair| [exp(-mean), mean, 0.0]));
    }
    let squeeze = inlined!(|[mean, _]: Pair, bits| {
        let (b, k, _) = poisson_point(mean, bits);
        choose(is_squeezed(0.9277 - 3.6224 / (b - 2.0), bits), k, f64::NAN)
    });
    let attempt = inlined!(|[mean, _]: Pair, bits| {
        let (b, k, height) = poisson_point(mean, bits);
        let (factor, exponent) = poisson_mass(k.abs(), mean);
        let is_below = ln(height * (1.1239 + 1.1328 / (b - 3.4)) / factor) <= exponent;
        choose((k >= 0.0) & (factor < 1e200) & is_below, k, f64::NAN)
    });
    batch.until_accepted(PART, out, parameters, |[mean, _]| mean >= LARGE, squeeze, attempt);
}

/// The width of the hat, and a point under it.
#[inline(always)]
fn poisson_point(mean: f64, bits: [u64; 2]) -> (f64, f64, f64) {
    let b = 0.931 + 2.53 * mean.sqrt();
    let (k, height) = under_hat(-0.059 + 0.02483 * b, b, mean, 0.43, bits);
    (b, k, height)
}

/// The parameters are the number of trials and the probability. It counts the rarer outcome.
pub(crate) fn binomial(batch: Batch, out: &mut [f64], given: &[Pair]) {
    let mut parameters = [[0.0; 2]; BATCH];
    let parameters = &mut parameters[..given.len()];
    parameters.iter_mut().zip(given).for_each(|(own, &[n, p])| *own = [n, least(p, 1.0 - p)]);
    if parameters.iter().any(|[n, p]| n * p < LARGE) {
        let terms = inlined!(|[n, p]: Pair| {
            let odds = p / (1.0 - p);
            [exp(n * ln_complement(p)), (n + 1.0) * odds, odds]
        });
        search(batch, out, parameters, terms);
    }
    let squeeze = inlined!(|[n, p]: Pair, bits| {
        let (b, k, _) = binomial_point(n * p, p, bits);
        choose(is_squeezed(0.92 - 4.2 / b, bits), k, f64::NAN)
    });
    let attempt = inlined!(|[n, p]: Pair, bits| {
        let (mean, mode) = (n * p, ((n + 1.0) * p).floor());
        let (deviation, (b, k, height)) =
            ((mean * (1.0 - p)).sqrt(), binomial_point(mean, p, bits));
        let (factor, exponent) = binomial_mass(least(k.abs(), n), n, mean);
        let (top_factor, top_exponent) = binomial_mass(mode, n, mean);
        let height = height * ((2.83 + 5.1 / b) * deviation * top_factor);
        let is_below = ln(height / factor) <= exponent - top_exponent;
        choose((k >= 0.0) & (k <= n) & is_below, k, f64::NAN)
    });
    batch.until_accepted(PART, out, parameters, |[n, p]| n * p >= LARGE, squeeze, attempt);
    for (k, &[n, p]) in out.iter_mut().zip(given) {
        *k = choose(p > 0.5, n - least(*k, n), least(*k, n));
    }
}

/// As [`poisson_point`].
#[inline(always)]
fn binomial_point(mean: f64, p: f64, bits: [u64; 2]) -> (f64, f64, f64) {
    let b = 1.15 + 2.53 * (mean * (1.0 - p)).sqrt();
    let (k, height) = under_hat(-0.0873 + 0.0248 * b + 0.01 * p, b, mean, 0.5, bits);
    (b, k, height)
}

/// Whether a point lies in the rectangle, of this share of the hat's height, that is always accepted.
#[inline(always)]
fn is_squeezed(top: f64, [across, up]: [u64; 2]) -> bool {
    ((inside(across) - 0.5).abs() <= 0.43) & (inside(up) <= top)
}

/// As [`poisson_mass`], but for a factor that does not depend on `k`: two Poisson counts whose sum is
/// known are binomial.
#[inline(always)]
fn binomial_mass(k: f64, n: f64, mean: f64) -> (f64, f64) {
    let (successes, failures) = (poisson_mass(k, mean), poisson_mass(n - k, n - mean));
    (successes.0 * failures.0, successes.1 + failures.1)
}

/// A count, and a uniform height under the hat there, in units of the hat's area.
#[inline(always)]
fn under_hat(a: f64, b: f64, mean: f64, shift: f64, [across, up]: [u64; 2]) -> (f64, f64) {
    let u = inside(across) - 0.5;
    let steepness = 1.0 / (0.5 - u.abs());
    // The whole part of a large mean would swallow the fractions.
    let k = mean.floor() + ((2.0 * a * steepness + b) * u + (mean - mean.floor() + shift)).floor();
    (k, inside(up) / (a * steepness * steepness + b))
}

/// Counts the chances, from that of 0 on, that a uniform number covers. `terms` gives the chance of
/// 0, and the `a` and `b` for which that of `k` is `a / k - b` times the one before.
#[inline]
fn search(batch: Batch, out: &mut [f64], parameters: &[Pair], terms: impl Fn(Pair) -> [f64; 3]) {
    let mut all = [[0.0; 3]; BATCH];
    if is_shared(parameters) {
        all.fill(terms(parameters[0]));
    } else {
        map(&mut all[..out.len()], parameters, parameters, inlined!(|own, _| terms(own)));
    }
    tandem_simd::dispatch(Search { values: &batch.values(out.len()), terms: &all, out });
}

struct Search<'a> {
    values: &'a [u64; BATCH],
    terms: &'a [[f64; 3]; BATCH],
    out: &'a mut [f64],
}

impl WithSimd for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        const LANES: usize = 32;
        /// Only rounding leads to a chance as small as this. It also ends the search of a large mean.
        const NOTHING: f64 = 1e-18;
        let inputs = self.values.as_chunks::<LANES>().0.iter().zip(self.terms.chunks(LANES));
        for (out, (values, terms)) in self.out.chunks_mut(LANES).zip(inputs) {
            let [mut left, mut chance, mut a, mut b, mut counts] = [[0.0; LANES]; 5];
            for (i, terms) in terms.iter().enumerate() {
                (left[i], [chance[i], a[i], b[i]]) = (inside(values[i]), *terms);
            }
            for k in 1.. {
                let (share, mut busy) = (1.0 / f64::from(k), 0u64);
                for i in 0..LANES {
                    let goes_on = (left[i] > chance[i]) & (chance[i] > NOTHING);
                    busy |= u64::from(goes_on);
                    counts[i] += choose(goes_on, 1.0, 0.0);
                    left[i] -= chance[i];
                    chance[i] = choose(goes_on, chance[i] * (a[i] * share - b[i]), 0.0);
                }
                if busy == 0 {
                    break;
                }
            }
            out.copy_from_slice(&counts[..out.len()]);
        }
    }
}
