//! Several sums over several lines in one pass, in the same order for every instruction set.

use std::array::from_fn;
use std::hint::black_box;

use tandem_reduce::{PAGE, prefetch};
use tandem_simd::math::Real;

/// A lane adds up this many terms before they join the float64 sums.
const TERMS: usize = 32;

/// Folds the elements of equally long `lines` into `M` sums, which run in `LANES` lanes of type `A`.
///
/// `add` must be marked `#[inline(always)]`. It also fetches ahead in the first `streams` lines.
#[inline(always)]
pub(crate) fn sums<T: Copy, A: Real, const LANES: usize, const N: usize, const M: usize>(
    lines: [&[T]; N],
    streams: usize,
    add: impl Fn([A; M], [T; N]) -> [A; M],
) -> [f64; M] {
    let length = lines[0].len();
    let (rounds, mut totals) = (length / LANES, [0.0; M]);
    let chunks = lines.map(|line| &line.as_chunks::<LANES>().0[..rounds]);
    for first in (0..rounds).step_by(TERMS) {
        let mut lanes = [[A::ZERO; LANES]; M];
        for round in first..rounds.min(first + TERMS) {
            chunks[..streams].iter().for_each(|line| prefetch(&line[round], PAGE));
            for i in 0..LANES {
                let next = add(from_fn(|m| lanes[m][i]), from_fn(|n| chunks[n][round][i]));
                (0..M).for_each(|m| lanes[m][i] = next[m]);
            }
        }
        // Seen from here, these sums would make the compiler choose narrow vectors above.
        for (sum, lanes) in totals.iter_mut().zip(black_box(lanes)) {
            *sum += total(lanes).to_f64();
        }
    }
    let rest = lines.map(|line| &line[rounds * LANES..length]);
    let last = (0..length % LANES).fold([A::ZERO; M], |sums, i| add(sums, from_fn(|n| rest[n][i])));
    from_fn(|m| totals[m] + last[m].to_f64())
}

/// The sum of a power of two of lanes, by halves.
#[inline(always)]
pub(crate) fn total<A: Real, const LANES: usize>(mut lanes: [A; LANES]) -> A {
    let mut half = LANES / 2;
    while half > 0 {
        (0..half).for_each(|i| lanes[i] = lanes[i] + lanes[i + half]);
        half /= 2;
    }
    lanes[0]
}
