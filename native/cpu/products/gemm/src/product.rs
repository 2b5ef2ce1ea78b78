use std::ops::Range;

use crate::{Matrix, Outline, Target};

/// `c = a × b + bias`. The operands and the result may have any dtype and strides.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    pub a: Matrix<'a>,
    pub b: Matrix<'a>,
    /// Of the accumulating type and the result's size: dense, or a broadcast dense row or column.
    pub bias: Option<Matrix<'a>>,
    pub c: Target<'a>,
}

impl<'a> Product<'a> {
    #[inline]
    pub fn new(a: Matrix<'a>, b: Matrix<'a>, c: Target<'a>) -> Self {
        Self { a, b, bias: None, c }
    }

    #[inline]
    pub fn outlines(&self) -> [Outline; 3] {
        [self.a.outline(), self.b.outline(), self.c.outline()]
    }

    /// Rows, depth and columns.
    #[inline]
    pub(crate) fn sizes(&self) -> [usize; 3] {
        let (m, k, n) = (self.a.rows(), self.a.columns(), self.b.columns());
        assert!(self.b.rows() == k && (self.c.rows(), self.c.columns()) == (m, n));
        assert!(self.bias.is_none_or(|bias| (bias.rows(), bias.columns()) == (m, n)));
        [m, k, n]
    }

    pub(crate) fn transposed(self) -> Self {
        let (a, b, c) = (self.b.transposed(), self.a.transposed(), self.c.transposed());
        Self { a, b, bias: self.bias.map(Matrix::transposed), c }
    }

    /// The product that gives one block of the result.
    pub(crate) fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self {
            a: self.a.some_rows(rows.clone()),
            b: self.b.block(0..self.b.rows(), columns.clone()),
            bias: self.bias.map(|bias| bias.block(rows.clone(), columns.clone())),
            c: self.c.block(rows, columns),
        }
    }

    /// The terms of every sum that `depth` selects. The bias goes with the first term, and the
    /// epilogue with the last.
    pub(crate) fn terms(self, depth: Range<usize>) -> Self {
        Self {
            c: if depth.end == self.a.columns() { self.c } else { self.c.with_epilogue(None) },
            bias: self.bias.filter(|_| depth.start == 0),
            a: self.a.block(0..self.a.rows(), depth.clone()),
            b: self.b.some_rows(depth),
        }
    }
}
