//! Decides which singular values are zero.
//!
//! The usual cut, `max(m, n)` epsilons of the largest, loses real directions of a matrix whose rows
//! or columns have different scales, or that is tall. So by default a value below it still counts
//! if the rounding of the elements is too small to explain it.

use std::ops::Range;

use tandem_base::DType;
use tandem_gemm::{Matrix, blocks, carve, in_lines};

use crate::block::{Block, BlockMut};
use crate::columns::Columns;
use crate::field::{Double, Field};
use crate::product::{Update, multiply};
use crate::stack::is_narrow;
use crate::svd::Svd;
use crate::vectors::{dot, swap};

/// How many epsilons of itself an element is taken to be wrong by. Products and sums leave a few.
const ROUNDINGS: f64 = 16.0;
/// How many rows of the matrix are multiplied at a time.
const ROWS: usize = 256;

#[derive(Clone, Copy)]
pub struct RankRule {
    sizes: [usize; 2],
    /// Values up to this share of the largest are zero.
    floor: f64,
    /// Values above this share of the largest count.
    ceiling: f64,
    /// The relative error of an element.
    error: f64,
}

impl RankRule {
    /// The rule of a `tolerance` that the caller gave, or else the default.
    pub fn new(sizes @ [m, n]: [usize; 2], dtype: DType, tolerance: Option<f64>) -> Self {
        let epsilon = if is_narrow(dtype) { f32::EPSILON.into() } else { f64::EPSILON };
        let [floor, ceiling] =
            [f64::EPSILON, epsilon].map(|epsilon| tolerance.unwrap_or(m.max(n) as f64 * epsilon));
        Self { sizes, floor, ceiling, error: ROUNDINGS * epsilon }
    }

    /// NumPy's `pinv` keeps smaller values than its `lstsq` and `matrix_rank`.
    pub fn of_pinv(sizes: [usize; 2], dtype: DType, tolerance: Option<f64>) -> Self {
        let rule = Self::new(sizes, dtype, tolerance);
        Self { floor: tolerance.unwrap_or(rule.floor.min(1e-15)), ..rule }
    }

    pub fn may_need_vectors(&self) -> bool {
        self.floor < self.ceiling
    }

    /// The scratch space of [`Self::keep`].
    pub fn room<W: Double>(&self) -> usize {
        let ([m, n], wanted) = (self.sizes, self.may_need_vectors());
        if wanted { Self::parts::<W>([m.max(n), m.min(n)]).iter().sum() } else { 0 }
    }

    fn parts<W: Double>([m, n]: [usize; 2]) -> [usize; 4] {
        let rows = Columns::<W>::room([ROWS.min(m), n]);
        in_lines([n, n * n, rows, rows])
    }

    /// The values that only their vectors can decide. Those before them count.
    pub fn doubtful(&self, s: &[f64]) -> Range<usize> {
        let Some(&first) = s.first() else { return 0..0 };
        let above = |bound: f64| s.partition_point(|&value| value > bound);
        above(self.sure_bound(s))..above(self.floor * first)
    }

    /// Values above this count, whatever their vectors.
    fn sure_bound(&self, s: &[f64]) -> f64 {
        // No error of the elements can move a value further than its own norm.
        let noise = (self.error * dot(s, s).sqrt()).max(self.floor * s[0]);
        noise.min(self.ceiling * s[0])
    }

    /// Whether all values count, by more than the error of a decomposition in `T`.
    pub fn keeps_all<T: Field>(&self, s: &[f64]) -> bool {
        let (Some(&first), Some(&last)) = (s.first(), s.last()) else { return false };
        last > 1024.0 * T::EPSILON * first && 0.875 * last > self.sure_bound(s)
    }

    /// Moves the values that count to the front with their vectors, and returns their number.
    pub fn keep<W: Double>(&self, a: Matrix<'_>, svd: &mut Svd<'_, W>, scratch: &mut [W]) -> usize {
        let mut doubtful = self.doubtful(svd.s);
        if doubtful.is_empty() {
            return doubtful.end;
        }
        let mut sides = [svd.u.block(), svd.v.block()];
        // Errors of the elements move a value by at most their share of `|u|ᵀ × |a| × |v|`. And for a
        // value that is only the error of the decomposition, `uᴴ × a × v` falls far short of it.
        for in_magnitudes in [true, false] {
            let vectors = sides.each_ref().map(|side| side.read().part(.., doubtful.clone()));
            let sums = bilinear_forms(a, svd.unit, vectors, in_magnitudes, scratch);
            let mut end = doubtful.start;
            for (index, sum) in doubtful.clone().zip(sums) {
                let (value, sum) = (svd.s[index], sum.re());
                let counts =
                    if in_magnitudes { value > self.error * sum } else { sum > value / 2.0 };
                if counts {
                    svd.s.swap(end, index);
                    sides.iter_mut().for_each(|side| swap(side, end, index));
                    end += 1;
                }
            }
            doubtful.end = end;
            if doubtful.is_empty() {
                break;
            }
        }
        doubtful.end
    }
}

/// `uᴴ × a × v / unit` for each pair of columns or its conjugate, or the same of all their magnitudes.
fn bilinear_forms<'a, W: Double>(
    a: Matrix<'_>,
    unit: f64,
    [u, v]: [Block<'_, W>; 2],
    in_magnitudes: bool,
    scratch: &'a mut [W],
) -> &'a [W] {
    let is_wide = a.rows() < a.columns();
    let (a, u, v) = if is_wide { (a.transposed(), v, u) } else { (a, u, v) };
    let (m, n, count) = (a.rows(), a.columns(), u.sizes()[1]);
    let [sums, right, room, products] = carve(scratch, RankRule::parts::<W>([m, n]));
    let (sums, mut right) = (&mut sums[..count], BlockMut::dense(right, n, count));
    let take = |value: W| if in_magnitudes { W::of(value.magnitude()) } else { value };
    let copy = |to: &mut [W], from: &[W]| {
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = take(from));
    };
    sums.fill(W::ZERO);
    (0..count).for_each(|index| copy(right.column(index), v.column(index)));
    for rows in blocks(m, ROWS) {
        let (mut elements, share) =
            (Columns::<W>::of(a.some_rows(rows.clone()), room).into_block(), unit.recip());
        if is_wide {
            elements.conjugate();
        }
        for index in 0..n {
            elements
                .column(index)
                .iter_mut()
                .for_each(|element| *element = take(*element).scaled(share));
        }
        let mut products = Columns::new(products, [rows.len(), count]).into_block();
        multiply(products.all(), Update::Replace, elements.read(), right.read());
        for (index, sum) in sums.iter_mut().enumerate() {
            let left = &mut room[..rows.len()];
            copy(left, &u.column(index)[rows.clone()]);
            *sum = *sum + dot(left, products.column(index));
        }
    }
    sums
}
