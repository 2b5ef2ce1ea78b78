//! Loops over columns. They get the widest instructions when they are inlined into [`vectorized`].

use tandem_factor::{Block, BlockMut, ReborrowMut};
use tandem_simd::dispatch;
use tandem_simd::pulp::{Simd, WithSimd};

/// The most float64 elements in a vector of any instruction set.
pub const LANES: usize = 8;
/// How many terms of a long sum are added up before they join the total.
pub const RUN: usize = 512;

/// Runs `work`, which has to be `#[inline(always)]`, with the current instruction set.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    struct Kernel<F>(F);

    impl<R, F: FnOnce() -> R> WithSimd for Kernel<F> {
        type Output = R;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> R {
            self.0()
        }
    }

    dispatch(Kernel(work))
}

#[inline(always)]
pub fn column(a: Block<'_>, index: usize) -> &[f64] {
    a.col(index).try_as_col_major().expect("a column's elements are adjacent").as_slice()
}

#[inline(always)]
pub fn column_mut(a: BlockMut<'_>, index: usize) -> &mut [f64] {
    a.col_mut(index)
        .try_as_col_major_mut()
        .expect("a column's elements are adjacent")
        .as_slice_mut()
}

/// Two different columns.
#[inline(always)]
pub fn column_pair<'a>(a: &'a mut BlockMut<'_>, i: usize, j: usize) -> [&'a mut [f64]; 2] {
    let (x, y) = a.rb_mut().two_cols_mut(i, j);
    [column_mut(x.as_mat_mut(), 0), column_mut(y.as_mat_mut(), 0)]
}

pub fn set_identity(mut a: BlockMut<'_>) {
    for index in 0..a.ncols() {
        let column = column_mut(a.rb_mut(), index);
        column.fill(0.0);
        if let Some(diagonal) = column.get_mut(index) {
            *diagonal = 1.0;
        }
    }
}

/// Moves `part` into `total`, and leaves in it what was rounded off, to go with the next part.
#[inline(always)]
pub fn carry(total: &mut f64, part: &mut f64) {
    let sum = *total + *part;
    *part = if sum.is_finite() { *part - (sum - *total) } else { 0.0 };
    *total = sum;
}

/// Its error does not grow with the length, even if all terms are rounded the same way.
#[inline(always)]
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    if x.len() <= RUN {
        return short_dot(x, y);
    }
    let (mut total, mut part) = (0.0, 0.0);
    for (x, y) in x.chunks(RUN).zip(y.chunks(RUN)) {
        part += short_dot(x, y);
        carry(&mut total, &mut part);
    }
    total
}

#[inline(always)]
pub fn short_dot(x: &[f64], y: &[f64]) -> f64 {
    let ((xs, x), (ys, y)) = (x.as_chunks::<{ 2 * LANES }>(), y.as_chunks::<{ 2 * LANES }>());
    let rest = x.iter().zip(y).fold(0.0, |sum, (x, y)| sum + x * y);
    if xs.is_empty() {
        return rest;
    }
    let mut sums = [0.0; 2 * LANES];
    for (x, y) in xs.iter().zip(ys) {
        for lane in 0..2 * LANES {
            sums[lane] += x[lane] * y[lane];
        }
    }
    rest + total(std::array::from_fn(|lane| sums[lane] + sums[lane + LANES]))
}

#[inline(always)]
pub fn total(lanes: [f64; LANES]) -> f64 {
    // Shown the whole tree, the compiler narrows the loop before it to match.
    let [a, b, c, d, e, f, g, h] = std::hint::black_box(lanes);
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// `y += factor × x`.
#[inline(always)]
pub fn add_multiple(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

#[inline(always)]
pub fn scale(elements: &mut [f64], factor: f64) {
    elements.iter_mut().for_each(|value| *value *= factor);
}

/// The greatest magnitude, or NaN if there is one.
#[inline(always)]
pub fn largest(elements: &[f64]) -> f64 {
    // Magnitudes, infinity and NaN have the order of their bits.
    f64::from_bits(elements.iter().fold(0, |most, value| value.abs().to_bits().max(most)))
}

/// The power of two at or below a magnitude, within the range where its reciprocal is normal.
#[inline(always)]
pub fn power_of_two(magnitude: f64) -> f64 {
    f64::from_bits((magnitude.to_bits() >> 52).clamp(1, 2045) << 52)
}

/// Below this, a sum of squares may have lost terms that matter to underflow.
pub const SAFE_SQUARE: f64 = 1e-200;
/// Beside a balanced matrix this is nothing, and numbers below it soon become subnormal.
pub const NEGLIGIBLE: f64 = 1e-290;

/// A plane rotation.
#[derive(Clone, Copy)]
pub struct Rotation {
    pub cos: f64,
    pub sin: f64,
}

impl Rotation {
    /// The rotation that turns `(x, y)` into `(length, 0)`, and that length.
    #[inline(always)]
    pub fn onto_first(x: f64, y: f64) -> (Self, f64) {
        let square = x * x + y * y;
        if square < SAFE_SQUARE {
            return Self::onto_tiny_first(x, y);
        }
        let length = square.sqrt();
        (Self { cos: x / length, sin: y / length }, length)
    }

    #[cold]
    fn onto_tiny_first(x: f64, y: f64) -> (Self, f64) {
        if y == 0.0 {
            return (Self { cos: 1.0, sin: 0.0 }, x);
        }
        let unit = power_of_two(largest(&[x, y]));
        let (rotation, length) = Self::onto_first(x / unit, y / unit);
        (rotation, length * unit)
    }

    #[inline(always)]
    pub fn of(self, x: f64, y: f64) -> (f64, f64) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }

    #[inline(always)]
    pub fn turn_columns(self, a: &mut BlockMut<'_>, i: usize, j: usize) {
        let [x, y] = column_pair(a, i, j);
        x.iter_mut().zip(y).for_each(|(x, y)| (*x, *y) = self.of(*x, *y));
    }
}

/// Sorts `values` so that `key` rises, and the columns of each of `sides` with them.
pub fn sort(values: &mut [f64], sides: &mut [BlockMut<'_>], key: impl Fn(f64) -> f64) {
    if sides.is_empty() {
        return values.sort_unstable_by(|&a, &b| key(a).total_cmp(&key(b)));
    }
    // Selection moves each column at most once.
    for place in 0..values.len() {
        let (mut next, mut least) = (place, key(values[place]));
        for (index, &value) in values.iter().enumerate().skip(place) {
            if key(value) < least {
                (next, least) = (index, key(value));
            }
        }
        swap(values, sides, place, next);
    }
}

/// Exchanges two values and their vectors.
pub fn swap(values: &mut [f64], sides: &mut [BlockMut<'_>], i: usize, j: usize) {
    if i != j {
        values.swap(i, j);
        for side in sides {
            let [x, y] = column_pair(side, i, j);
            x.swap_with_slice(y);
        }
    }
}
