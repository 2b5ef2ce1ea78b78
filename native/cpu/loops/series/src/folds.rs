//! What a window's statistic keeps of a run of elements. Runs are only ever joined and nothing is
//! taken out again, so an element has no effect on a window that does not hold it.

use tandem_simd::pulp::Simd;

use crate::vector::Vector;
use crate::windows::Statistic;

/// A state is `N` numbers, of which the first counts the elements.
pub(crate) trait Fold<const N: usize>: Copy + Sync {
    const EMPTY: [f64; N] = [0.0; N];
    /// What changes no result.
    const PADDING: f64 = f64::NAN;

    fn push<S: Simd>(self, state: [Vector<S>; N], x: Vector<S>) -> [Vector<S>; N];
    fn join<S: Simd>(self, a: [Vector<S>; N], b: [Vector<S>; N]) -> [Vector<S>; N];
    fn finish<S: Simd>(self, state: [Vector<S>; N]) -> Vector<S>;

    /// The same run, in the form that loses least in further joins.
    #[inline(always)]
    fn settled<S: Simd>(self, state: [Vector<S>; N]) -> [Vector<S>; N] {
        state
    }
}

/// 1 for a number and 0 for NaN, and the number or 0.
#[inline(always)]
fn counted<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let (is_number, zero) = (x.is_number(), x.constant(0.0));
    (is_number.pick(x.constant(1.0), zero), is_number.pick(x, zero))
}

/// A count and a sum, for results that are narrower than float64.
#[derive(Clone, Copy)]
pub(crate) struct Sum(pub Statistic);

impl Fold<2> for Sum {
    #[inline(always)]
    fn push<S: Simd>(self, [count, sum]: [Vector<S>; 2], x: Vector<S>) -> [Vector<S>; 2] {
        let (one, x) = counted(x);
        [count + one, sum + x]
    }

    #[inline(always)]
    fn join<S: Simd>(self, a: [Vector<S>; 2], b: [Vector<S>; 2]) -> [Vector<S>; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn finish<S: Simd>(self, [count, sum]: [Vector<S>; 2]) -> Vector<S> {
        match self.0 {
            Statistic::Count => count,
            Statistic::Mean => sum / count,
            _ => sum,
        }
    }
}

/// A count, a sum, and what the sum's roundings lost. Unless it `SKIPS`, a NaN is a term too.
#[derive(Clone, Copy)]
pub(crate) struct CompensatedSum<const SKIPS: bool> {
    pub is_mean: bool,
}

/// Knuth's sum, and its rounding error.
#[inline(always)]
fn two_sum<S: Simd>(a: Vector<S>, b: Vector<S>) -> (Vector<S>, Vector<S>) {
    let sum = a + b;
    let part = sum - a;
    (sum, (a - (sum - part)) + (b - part))
}

impl<const SKIPS: bool> Fold<3> for CompensatedSum<SKIPS> {
    const PADDING: f64 = if SKIPS { f64::NAN } else { 0.0 };

    #[inline(always)]
    fn push<S: Simd>(self, [count, sum, lost]: [Vector<S>; 3], x: Vector<S>) -> [Vector<S>; 3] {
        let (one, x) = if SKIPS { counted(x) } else { (x.constant(1.0), x) };
        let (sum, error) = two_sum(sum, x);
        [count + one, sum, lost + error]
    }

    #[inline(always)]
    fn join<S: Simd>(self, a: [Vector<S>; 3], b: [Vector<S>; 3]) -> [Vector<S>; 3] {
        let (sum, error) = two_sum(a[1], b[1]);
        [a[0] + b[0], sum, a[2] + b[2] + error]
    }

    #[inline(always)]
    fn finish<S: Simd>(self, [count, sum, lost]: [Vector<S>; 3]) -> Vector<S> {
        // Beside an infinity, what was lost is NaN.
        if !self.is_mean {
            return lost.is_number().pick(sum + lost, sum);
        }
        // One rounding for all, so that the mean of equal elements is that element.
        let inverse = count.constant(1.0) / count;
        let rough = sum * inverse;
        let rest = (count.constant(0.0) - rough).mul_add(count, sum) + lost;
        rest.is_finite().pick(rest.mul_add(inverse, rough), rough)
    }
}

/// A count, a pivot, and the sums of the distances from the pivot and of their squares.
///
/// The pivot is an element or the mean of the run, so a common offset costs no digits.
#[derive(Clone, Copy)]
pub(crate) struct Moments {
    pub correction: f64,
    pub is_root: bool,
}

/// What a run's two sums gain when its pivot moves down by `distance`.
#[inline(always)]
fn moved<S: Simd>(count: Vector<S>, sum: Vector<S>, distance: Vector<S>) -> [Vector<S>; 2] {
    let gain = count * distance;
    [gain, distance * (sum + sum + gain)]
}

impl Fold<4> for Moments {
    #[inline(always)]
    fn push<S: Simd>(self, state: [Vector<S>; 4], x: Vector<S>) -> [Vector<S>; 4] {
        let ([count, pivot, sum, squares], zero) = (state, x.constant(0.0));
        let (one, number) = counted(x);
        let pivot = count.equals(zero).pick(number, pivot);
        let distance = x.is_number().pick(x - pivot, zero);
        [count + one, pivot, sum + distance, distance.mul_add(distance, squares)]
    }

    /// The shorter run takes the other's pivot.
    #[inline(always)]
    fn join<S: Simd>(self, a: [Vector<S>; 4], b: [Vector<S>; 4]) -> [Vector<S>; 4] {
        let is_longer = a[0].exceeds(b[0]);
        let pivot = is_longer.pick(a[1], b[1]);
        let distance = is_longer.pick(b[1], a[1]) - pivot;
        let gains = moved(is_longer.pick(b[0], a[0]), is_longer.pick(b[2], a[2]), distance);
        [a[0] + b[0], pivot, a[2] + b[2] + gains[0], a[3] + b[3] + gains[1]]
    }

    #[inline(always)]
    fn settled<S: Simd>(self, [count, pivot, sum, squares]: [Vector<S>; 4]) -> [Vector<S>; 4] {
        let mean = count.equals(count.constant(0.0)).pick(pivot, pivot + sum / count);
        let gains = moved(count, sum, pivot - mean);
        [count, mean, sum + gains[0], squares + gains[1]]
    }

    #[inline(always)]
    fn finish<S: Simd>(self, [count, _, sum, squares]: [Vector<S>; 4]) -> Vector<S> {
        let (zero, nan) = (count.constant(0.0), count.constant(f64::NAN));
        let spread = (zero - sum).mul_add(sum, count * squares);
        let spread = zero.exceeds(spread).pick(zero, spread);
        // Squares that overflow give infinity, and an infinite element NaN.
        let spread = spread.is_finite().pick(spread, count.constant(f64::INFINITY));
        let divisor = count - count.constant(self.correction);
        let variance = spread / (count * divisor);
        let variance = sum.is_finite().pick(divisor.exceeds(zero).pick(variance, nan), nan);
        if self.is_root { variance.sqrt() } else { variance }
    }
}

/// A count, and the greatest of the elements times `sign`.
#[derive(Clone, Copy)]
pub(crate) struct Extreme {
    pub sign: f64,
}

impl Fold<2> for Extreme {
    const EMPTY: [f64; 2] = [0.0, f64::NEG_INFINITY];

    #[inline(always)]
    fn push<S: Simd>(self, state: [Vector<S>; 2], x: Vector<S>) -> [Vector<S>; 2] {
        self.join(state, [counted(x).0, x * x.constant(self.sign)])
    }

    #[inline(always)]
    fn join<S: Simd>(self, a: [Vector<S>; 2], b: [Vector<S>; 2]) -> [Vector<S>; 2] {
        [a[0] + b[0], b[1].exceeds(a[1]).pick(b[1], a[1])]
    }

    #[inline(always)]
    fn finish<S: Simd>(self, [count, best]: [Vector<S>; 2]) -> Vector<S> {
        count
            .equals(count.constant(0.0))
            .pick(count.constant(f64::NAN), best * best.constant(self.sign))
    }
}
