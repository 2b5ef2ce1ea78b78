//! Powers of two that keep an elimination within the range of float64. They are held as exponents,
//! since the product of a row's and a column's may be out of range itself.

use std::cmp::min_by_key;

use crate::block::BlockMut;
use crate::field::{Double, Field};

/// The exponent of each column's largest element, which leaves even subnormal ones normal.
const TOP: i32 = 256;

/// What each row and each column of a matrix and its right sides has been divided by.
pub struct Scales {
    rows: Vec<i32>,
    columns: Vec<i32>,
}

impl Scales {
    /// Evens out the largest elements of the rows and of the columns. A zero can mislead whichever
    /// come first, so it takes the order that leaves the smallest element larger.
    #[cold]
    pub fn apply<T: Field>(mut both: BlockMut<'_, T>) -> Self {
        let [n, count] = both.sizes();
        let at = |row: usize, column: usize| exponent(both[(row, column)]);
        let rows_after = |columns: &[i32]| greatest(n, |i, j| Some(at(i, j)? - columns[j]));
        let columns_after = |rows: &[i32]| greatest(n, |j, i| Some(at(i, j)? - rows[i]));
        let spread = |rows: &Vec<i32>| {
            let columns = columns_after(rows);
            greatest(n, |j, i| Some(rows[i] + columns[j] - at(i, j)?)).into_iter().max()
        };
        let none = vec![0; n];
        let rows = min_by_key(rows_after(&none), rows_after(&columns_after(&none)), spread);
        let columns = (0..count).map(|index| scale_column(both.column(index), &rows));
        Self { columns: columns.collect(), rows }
    }

    /// Turns the solutions of the scaled system into those of the given one.
    #[cold]
    pub fn undo<T: Field>(&self, mut x: BlockMut<'_, T>) {
        let (of_unknowns, of_sides) = self.columns.split_at(self.rows.len());
        for (index, own) in of_sides.iter().enumerate() {
            let elements = x.column(index).iter_mut().zip(of_unknowns);
            elements.for_each(|(x, of)| *x = shifted(x.wide(), own - of).to());
        }
    }

    /// What the determinant has been divided by, if there are no right sides.
    pub fn total(&self) -> i64 {
        self.rows.iter().chain(&self.columns).map(|&exponent| i64::from(exponent)).sum()
    }
}

/// For each line of a square, the greatest of `at(line, place)`.
fn greatest(n: usize, at: impl Fn(usize, usize) -> Option<i32>) -> Vec<i32> {
    (0..n).map(|line| (0..n).filter_map(|place| at(line, place)).max().unwrap_or(0)).collect()
}

/// Divides each element by its row's scale, and all by the column's, which it returns.
fn scale_column<T: Field>(column: &mut [T], rows: &[i32]) -> i32 {
    let exponents = column.iter().zip(rows).filter_map(|(x, row)| Some(exponent(*x)? - row));
    let own = exponents.max().unwrap_or(0) - TOP;
    column.iter_mut().zip(rows).for_each(|(x, row)| *x = shifted(x.wide(), -own - row).to());
    own
}

/// The product of `factors` and 2 to the power `shift`, whatever range the partial products need.
pub fn product<W: Double>(factors: impl Iterator<Item = W>, mut shift: i64) -> W {
    let mut reduced = |x: W| {
        let exponent = exponent(x).unwrap_or(0);
        shift += i64::from(exponent);
        shifted(x, -exponent)
    };
    let fraction = factors.fold(W::ONE, |so_far, factor| {
        let next = so_far * reduced(factor);
        reduced(next)
    });
    shifted(fraction, shift.clamp(-2000, 2000) as i32)
}

/// `x` times 2 to the power `shift`.
fn shifted<W: Double>(mut x: W, mut shift: i32) -> W {
    while shift != 0 {
        let step = shift.clamp(-1022, 1023);
        x = x.scaled(f64::from_bits(((1023 + step) as u64) << 52));
        shift -= step;
    }
    x
}

/// To within one. Zero, infinity and NaN have none.
fn exponent<T: Field>(x: T) -> Option<i32> {
    let is_finite = x.re().is_finite() && x.im().is_finite();
    (x != T::ZERO && is_finite).then(|| x.re().abs().max(x.im().abs()).log2() as i32)
}
