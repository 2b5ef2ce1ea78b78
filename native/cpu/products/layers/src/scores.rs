//! What attention and its gradient do to a row of scores.

use std::ops::Range;

use tandem_base::DType;
use tandem_gemm::{Matrix, Number, Target};
use tandem_simd::math::{Real, exp_nonpositive};
use tandem_simd::pulp::Simd;

const LANES: usize = 16;

/// Scales one row's scores of `keys`, and masks them. `terms` keeps the mask's row from one call to
/// the next, since all rows are often the same.
#[inline(always)]
pub fn scale_and_mask<T: Number + Real>(
    scale: T,
    mask: Option<Matrix<'_>>,
    row: usize,
    keys: Range<usize>,
    scores: &mut [T],
    terms: &mut [T],
) {
    let Some(mask) = mask else {
        return scores.iter_mut().for_each(|score| *score = *score * scale);
    };
    let terms = &mut terms[..keys.len()];
    if row == 0 || mask.row_distance() != 0 {
        Target::dense(terms, 1, keys.len()).assign(mask.block(row..row + 1, keys));
        mask_terms(mask, terms);
    }
    for (score, &term) in scores.iter_mut().zip(&*terms) {
        *score = if term == -T::INFINITY { term } else { *score * scale + term };
    }
}

/// Turns elements that were cast from `mask` into what they add to a score.
#[inline(always)]
pub fn mask_terms<T: Real>(mask: Matrix<'_>, terms: &mut [T]) {
    if mask.dtype() == DType::Bool {
        for term in terms {
            *term = if *term == T::ZERO { -T::INFINITY } else { T::ZERO };
        }
    }
}

/// The weight of a score that is `gap` above the largest. One that would be subnormal is 0, since
/// computing it is slow, and every hidden key would pay for that.
#[inline(always)]
pub fn weight<S: Simd, T: Real>(simd: S, gap: T) -> T {
    let least = T::of(T::pick(-87.0, -708.0));
    let power = exp_nonpositive(simd, gap.at_least(least));
    power * if gap < least { T::ZERO } else { T::ONE }
}

/// Combines `values` in vector lanes, each of which begins at `start`.
#[inline(always)]
pub fn fold<T: Real>(values: &[T], start: T, combine: impl Fn(T, T) -> T) -> T {
    let (runs, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for run in runs {
        for (lane, &value) in lanes.iter_mut().zip(run) {
            *lane = combine(*lane, value);
        }
    }
    // Kept opaque, or the compiler narrows the loop above to suit the steps below.
    let lanes = std::hint::black_box(lanes);
    let [a, b, c, d] = std::array::from_fn(|i| {
        combine(combine(lanes[i], lanes[i + 8]), combine(lanes[i + 4], lanes[i + 12]))
    });
    rest.iter().fold(combine(combine(a, c), combine(b, d)), |all, &value| combine(all, value))
}
