//! Householder reflections, and the QR decomposition that is made of them.
//!
//! A reflection is `I - v × vᵀ / half`, where `half` is `vᵀ × v / 2`. Its vector is stored whole,
//! with a leading 1 and zeros above that, and is all zeros if there is nothing to reflect. The
//! product of a block of them is `I - V × G⁻¹ × Vᵀ`, where G is the upper triangle of the Gram matrix
//! `Vᵀ × V` with its diagonal halved.

use tandem_factor::{self as factor, Block, BlockMut, IntoConst, Reborrow, ReborrowMut, block};
use tandem_gemm::{blocks, carve};

use crate::vectors::{
    NEGLIGIBLE, RUN, SAFE_SQUARE, add_multiple, carry, column, column_mut, dot, largest,
    power_of_two, scale, set_identity, short_dot, vectorized,
};

/// Up to this many reflections, loops over columns beat matrix products.
const NARROW: usize = 4;
/// A matrix product adds its terms one by one, and equal terms are all rounded the same way. So
/// it gets only this many at a time.
const PRODUCT_RUN: usize = 64;

/// What [`reflect`] found.
pub struct Reflection {
    /// The first element of the reflected column, whose others are zero.
    pub head: f64,
    pub half: f64,
}

/// Replaces `x` with the vector of the reflection that zeroes all of it but its first element.
#[inline(always)]
pub fn reflect(x: &mut [f64]) -> Reflection {
    let (given, mut unit) = (x[0], 1.0);
    let mut squares = dot(&x[1..], &x[1..]);
    if squares < SAFE_SQUARE && largest(&x[1..]) > NEGLIGIBLE {
        unit = power_of_two(largest(x));
        scale(x, unit.recip());
        squares = dot(&x[1..], &x[1..]);
    }
    if squares == 0.0 {
        x.fill(0.0);
        return Reflection { head: given, half: 1.0 };
    }
    let head = -(x[0] * x[0] + squares).sqrt().copysign(x[0]);
    let lead = x[0] - head;
    scale(x, lead.recip());
    x[0] = 1.0;
    Reflection { head: head * unit, half: -head / lead }
}

/// How many reflections of a matrix of these sizes are applied together.
fn block_width([m, n]: [usize; 2]) -> usize {
    match m.min(n) {
        size if size <= NARROW || m.saturating_mul(n) <= 32 * 32 => 1,
        size @ ..96 => size.min(16),
        96..384 => 32,
        _ => 64,
    }
}

/// A sequence of reflections, whose product is Q.
pub struct Reflections<'a> {
    vectors: Block<'a>,
    /// G of each block, side by side.
    grams: Block<'a>,
}

impl<'a> Reflections<'a> {
    /// The elements that it keeps for a matrix of these sizes, and the scratch space that it needs
    /// to be made and applied to `columns` columns.
    pub fn room(sizes @ [m, n]: [usize; 2], columns: usize) -> [usize; 2] {
        let width = block_width(sizes);
        [width * m.min(n), (2 * width).saturating_mul(n.max(columns))]
    }

    /// Of vectors that are known already.
    pub fn new(vectors: Block<'a>, room: &'a mut [f64], scratch: &mut [f64]) -> Self {
        let (m, n) = vectors.shape();
        let mut grams = block(room, block_width([m, n]), n);
        for part in blocks(n, grams.nrows()) {
            let v = vectors.get(part.start.., part.clone());
            let mut gram = grams.rb_mut().get_mut(..part.len(), part.clone());
            inner_products(gram.rb_mut(), v, v, scratch);
            for index in 0..part.len() {
                let square = &mut gram[(index, index)];
                *square = if *square == 0.0 { 1.0 } else { *square / 2.0 };
            }
        }
        Self { vectors, grams: grams.into_const() }
    }

    /// Factors `a`, which is overwritten with the vectors. `r` has `min(m, n)` rows, and only its
    /// upper triangle is written.
    pub fn qr(
        mut a: BlockMut<'a>,
        mut r: BlockMut<'_>,
        room: &'a mut [f64],
        scratch: &mut [f64],
    ) -> Self {
        let ((m, n), size) = (a.shape(), r.nrows());
        let mut grams = block(room, block_width([m, n]), size);
        if grams.nrows() == 1 {
            factor_columns(a.rb_mut(), r, |index, half| grams[(0, index)] = half);
        } else {
            for part in blocks(size, grams.nrows()) {
                let (at, gram) = (part.start, grams.rb_mut().get_mut(..part.len(), part));
                let (a, r) = (a.rb_mut().get_mut(at.., at..), r.rb_mut().get_mut(at.., at..));
                factor_first(a, r, gram, scratch);
            }
        }
        Self { vectors: a.into_const().subcols(0, size), grams: grams.into_const() }
    }

    /// `c = Q × c`.
    pub fn apply(&self, c: BlockMut<'_>, scratch: &mut [f64]) {
        self.apply_from(c, |_| 0, scratch);
    }

    /// Fills `q` with the first columns of Q, of which it has at least one for each reflection.
    pub fn expand(&self, mut q: BlockMut<'_>, scratch: &mut [f64]) {
        set_identity(q.rb_mut());
        // The columns before a block are still zero in the rows that it changes.
        self.apply_from(q, |start| start, scratch);
    }

    fn apply_from(
        &self,
        mut c: BlockMut<'_>,
        first_column: impl Fn(usize) -> usize,
        scratch: &mut [f64],
    ) {
        let (width, count) = self.grams.shape();
        for start in (0..count).step_by(width).rev() {
            let part = start..count.min(start + width);
            let v = self.vectors.get(start.., part.clone());
            let c = c.rb_mut().get_mut(start.., first_column(start)..);
            apply_block(v, self.grams.get(..part.len(), part), false, c, scratch);
        }
    }
}

/// Factors as many columns of `a` as `gram` has, and reflects the others.
fn factor_first(a: BlockMut<'_>, r: BlockMut<'_>, mut gram: BlockMut<'_>, scratch: &mut [f64]) {
    let width = gram.ncols();
    let (mut v, mut rest) = a.split_at_col_mut(width);
    let (mut triangle, mut beside) = r.subrows_mut(0, width).split_at_col_mut(width);
    if width <= NARROW {
        let mut halves = [0.0; NARROW];
        factor_columns(v.rb_mut(), triangle, |index, half| halves[index] = half);
        inner_products(gram.rb_mut(), v.rb(), v.rb(), scratch);
        (0..width).for_each(|index| gram[(index, index)] = halves[index]);
    } else {
        let at = (width / 2).next_multiple_of(NARROW);
        let (first, between, _, second) = gram.rb_mut().split_at_mut(at, at);
        factor_first(v.rb_mut(), triangle.rb_mut(), first, scratch);
        factor_first(v.rb_mut().get_mut(at.., at..), triangle.get_mut(at.., at..), second, scratch);
        inner_products(between, v.rb().get(at.., ..at), v.rb().get(at.., at..), scratch);
    }
    apply_block(v.rb(), gram.rb(), true, rest.rb_mut(), scratch);
    let mut finished = rest.subrows_mut(0, width);
    beside.copy_from(finished.rb());
    finished.fill(0.0);
}

/// Factors `a` one column at a time.
fn factor_columns(mut a: BlockMut<'_>, mut r: BlockMut<'_>, mut found: impl FnMut(usize, f64)) {
    vectorized(
        #[inline(always)]
        || {
            for index in 0..r.nrows() {
                let (v, mut rest) = a.rb_mut().get_mut(index.., index..).split_at_col_mut(1);
                let v = column_mut(v, 0);
                let Reflection { head, half } = reflect(v);
                r[(index, index)] = head;
                found(index, half);
                for other in 0..rest.ncols() {
                    let x = column_mut(rest.rb_mut(), other);
                    add_multiple(x, -dot(v, x) / half, v);
                    r[(index, index + 1 + other)] = std::mem::take(&mut x[0]);
                }
            }
        },
    );
}

/// Multiplies `c` by the product of a block of reflections, or by its transpose.
fn apply_block(
    v: Block<'_>,
    gram: Block<'_>,
    transposed: bool,
    mut c: BlockMut<'_>,
    scratch: &mut [f64],
) {
    let (width, columns) = (v.ncols(), c.ncols());
    if width == 1 || columns == 0 {
        let (v, half) = (column(v, 0), gram[(0, 0)]);
        return vectorized(
            #[inline(always)]
            || {
                for index in 0..columns {
                    let x = column_mut(c.rb_mut(), index);
                    add_multiple(x, -dot(v, x) / half, v);
                }
            },
        );
    }
    let [weights, scratch] = carve(scratch, [width * columns; 2]);
    let mut weights = block(weights, width, columns);
    inner_products(weights.rb_mut(), v, c.rb(), scratch);
    if transposed {
        factor::solve_lower(gram.transpose(), weights.rb_mut());
    } else {
        factor::solve_upper(gram, weights.rb_mut());
    }
    factor::add_product(c, -1.0, v, weights.rb());
}

/// `totals = aᵀ × b`, with an error that does not grow with the number of rows. It needs as much
/// scratch space as `totals` has elements.
pub fn inner_products(mut totals: BlockMut<'_>, a: Block<'_>, b: Block<'_>, scratch: &mut [f64]) {
    let (rows, columns) = totals.shape();
    let is_narrow = rows.min(columns) <= NARROW;
    if a.nrows() <= PRODUCT_RUN && !is_narrow {
        return factor::multiply(totals, a.transpose(), b);
    }
    let mut parts = block(scratch, rows, columns);
    parts.fill(0.0);
    totals.fill(0.0);
    vectorized(
        #[inline(always)]
        || {
            for run in blocks(a.nrows(), RUN) {
                let (a, b) = (a.get(run.clone(), ..), b.get(run, ..));
                if !is_narrow {
                    for run in blocks(a.nrows(), PRODUCT_RUN) {
                        let (a, b) = (a.get(run.clone(), ..), b.get(run, ..));
                        factor::add_product(parts.rb_mut(), 1.0, a.transpose(), b);
                    }
                }
                for j in 0..columns {
                    let parts = column_mut(parts.rb_mut(), j);
                    if is_narrow {
                        for (i, part) in parts.iter_mut().enumerate() {
                            *part += short_dot(column(a, i), column(b, j));
                        }
                    }
                    for (total, part) in column_mut(totals.rb_mut(), j).iter_mut().zip(parts) {
                        carry(total, part);
                    }
                }
            }
        },
    );
}
