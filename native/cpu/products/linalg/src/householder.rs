//! Householder reflections, and the QR decomposition that is made of them.
//!
//! A reflection is `I - v × vᴴ / half`. Its vector is stored whole, and is all zeros if there is
//! nothing to reflect. The first element has the real part 1, and `half` is its conjugate times
//! `vᴴ × v / 2`. So the vector alone gives a complex reflection, which leaves a real number, as
//! LAPACK's does. The product of a block of them is `I - V × G⁻¹ × Vᴴ`, where V has zeros above its
//! diagonal, and G is the upper triangle of the Gram matrix `Vᴴ × V` with the halves on its diagonal.

use std::ops::Range;

use tandem_gemm::blocks;

use crate::block::{Block, BlockMut};
use crate::field::Field;
use crate::inner::{self, LONG, inner_products, sum_of_squares};
use crate::parallel::{PASS, in_columns, in_strips, work};
use crate::product::{Update, multiply};
use crate::triangular::{self, Triangle, half};
use crate::vectors::{add_multiple, dots, largest, power_of_two, scale, scale_all, set_identity};

/// Up to this many reflections, loops over columns beat matrix products.
const NARROW: usize = 4;

/// What [`reflect`] found.
pub struct Reflection<T: Field> {
    /// The first element of the reflected column, whose others are zero.
    pub head: f64,
    pub half: T::Wide,
}

vectorized! {
    /// Replaces `x` with the vector of the reflection whose adjoint zeroes all of it but its first element.
    pub fn reflect<T: Field>(simd, x: &'a mut [T]) -> Reflection<T> {
        /// All that has to become zero.
        fn rest<T: Field>(x: &[T]) -> &[T::Part] {
            &bytemuck::cast_slice(x)[1..]
        }
        let (given, mut unit) = (x[0].re(), 1.0);
        let mut squares = sum_of_squares(rest(x));
        if squares < T::SAFE_SQUARE && largest(Block::of_column(rest(x))) > T::NEGLIGIBLE {
            unit = power_of_two::<T>(largest(Block::of_column(x)));
            scale_all(BlockMut::of_column(x), unit.recip());
            squares = sum_of_squares(rest(x));
        }
        if squares == 0.0 {
            x.fill(T::ZERO);
            return Reflection { head: given, half: Field::ONE };
        }
        let first = x[0].re();
        let head = -(first * first + squares).sqrt().copysign(first);
        let lead = first - head;
        if x.len() < LONG {
            scale(simd, x, lead.recip());
        } else {
            scale_all(BlockMut::of_column(x), lead.recip());
        }
        x[0] = T::of_parts(1.0, x[0].im());
        Reflection { head: head * unit, half: x[0].conj().wide().scaled(-head / lead) }
    }
}

/// How many reflections of a matrix of these sizes are applied together.
fn block_width([m, n]: [usize; 2]) -> usize {
    match m.min(n) {
        size if size <= NARROW || m.saturating_mul(n) <= 32 * 32 => 1,
        // Memory bounds a tall matrix, and wide blocks pass over it less often.
        size if m / 32 >= size => size.min(64),
        size @ ..128 => size.min(16),
        128..768 => 32,
        _ => 64,
    }
}

/// The scratch space for each column that a block of reflections is applied to.
pub fn per_column(rows: usize, width: usize) -> usize {
    width * (1 + inner::room(rows))
}

/// How Q is applied, and to what. Known zeros save work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Applied {
    Plain,
    Adjoint,
    /// To a matrix that has zeros below its first square, whose side is the number of reflections.
    Corner,
    Identity,
}

/// A sequence of reflections, whose product is Q.
pub struct Reflections<'a, T> {
    /// Only the rows from each block's first on are read.
    vectors: Block<'a, T>,
    /// G of each block, side by side.
    grams: Block<'a, T>,
}

impl<'a, T: Field> Reflections<'a, T> {
    /// The elements that it keeps for a matrix of these sizes, and the scratch space that it needs
    /// to be made and applied to `columns` columns.
    pub fn room(sizes @ [m, n]: [usize; 2], columns: usize) -> [usize; 2] {
        let width = block_width(sizes);
        [width * m.min(n), per_column(m, width).saturating_mul(n.max(columns))]
    }

    /// Of vectors that are known already.
    pub fn new(vectors: Block<'a, T>, room: &'a mut [T], scratch: &mut [T]) -> Self {
        let [m, n] = vectors.sizes();
        let mut grams = BlockMut::dense(room, block_width([m, n]), n);
        for part in blocks(n, grams.sizes()[0]) {
            let v = vectors.part(part.start.., part.clone());
            let mut gram = grams.part(..part.len(), part.clone());
            inner_products(gram.all(), v, v, scratch);
            for index in 0..part.len() {
                let square = &mut gram[(index, index)];
                *square = if *square == T::ZERO {
                    T::ONE
                } else {
                    v[(index, index)].conj().scaled(0.5 * square.re())
                };
            }
        }
        Self { vectors, grams: grams.into_read() }
    }

    /// Factors `a`, which is overwritten with the vectors. `r` has at least `min(m, n)` rows.
    pub fn qr(
        mut a: BlockMut<'a, T>,
        mut r: BlockMut<'_, T>,
        room: &'a mut [T],
        scratch: &mut [T],
    ) -> Self {
        let [m, n] = a.sizes();
        let (size, width) = (m.min(n), block_width([m, n]));
        let mut grams = BlockMut::dense(room, width, size);
        if width == 1 {
            factor_columns(a.all(), r.part(..size, ..), scratch, |index, half| {
                grams[(0, index)] = half
            });
        } else {
            factor_blocks(a.all(), r.all(), grams.all(), scratch);
        }
        let a = a.into_read();
        in_columns(r, work([size, n, PASS]), |columns, mut r| {
            for (index, column) in columns.enumerate() {
                // The blocks on the diagonal are there already.
                let above = if column < size { column - column % width } else { size };
                let (above, r) = (if width == 1 { 0 } else { above }, r.column(index));
                r[..above].copy_from_slice(&a.column(column)[..above]);
                r[size.min(column + 1)..].fill(T::ZERO);
            }
        });
        Self { vectors: a.part(.., ..size), grams: grams.into_read() }
    }

    /// `c = Q × c`, or `Qᴴ × c`.
    pub fn apply(&self, c: BlockMut<'_, T>, to: Applied, scratch: &mut [T]) {
        let ([width, count], [m, n]) = (self.grams.sizes(), c.sizes());
        let (is_identity, is_adjoint) = (to == Applied::Identity, to == Applied::Adjoint);
        let apply_all = |columns: Range<usize>, mut strip: BlockMut<'_, T>, scratch: &mut [T]| {
            // The columns of the identity before a block are still zero in the rows that it changes.
            let blocks = if is_identity { count.min(columns.end) } else { count }.div_ceil(width);
            for step in 0..blocks {
                let start = width * if is_adjoint { step } else { blocks - 1 - step };
                let part = start..count.min(start + width);
                let [first, end] = [start, part.end]
                    .map(|at| at.clamp(columns.start, columns.end) - columns.start);
                let first = if is_identity { first } else { 0 };
                let has_zeros = is_identity || (to == Applied::Corner && step == 0);
                let (v, gram) =
                    (self.vectors.part(start.., part.clone()), self.grams.part(..part.len(), part));
                let shallow = if has_zeros { end - first } else { 0 };
                apply_block(v, gram, is_adjoint, (strip.part(start.., first..), shallow), scratch);
            }
        };
        in_strips(c, (scratch, per_column(m, width)), work([m, count, n]), None, &apply_all);
    }

    /// Fills `q` with the first columns of Q, of which it has at least one for each reflection.
    pub fn expand(&self, mut q: BlockMut<'_, T>, scratch: &mut [T]) {
        set_identity(q.all());
        self.apply(q, Applied::Identity, scratch);
    }
}

/// Leaves R in `a`, except for its blocks on the diagonal.
fn factor_blocks<T: Field>(
    mut a: BlockMut<'_, T>,
    mut r: BlockMut<'_, T>,
    mut grams: BlockMut<'_, T>,
    scratch: &mut [T],
) {
    let ([width, _], [m, _]) = (grams.sizes(), a.sizes());
    let each = per_column(m, width);
    let (own_scratch, scratch) = scratch.split_at_mut(width * each);
    factor_panel(
        a.part(.., ..width),
        r.part(..width, ..width),
        grams.part(.., ..width),
        own_scratch,
    );
    while grams.sizes()[1] > 0 {
        let ([m, n], own) = (a.sizes(), width.min(grams.sizes()[1]));
        let ([v, mut rest], [gram, mut later]) = (a.split_columns(own), grams.split_columns(own));
        let (v, gram, next) = (v.read(), gram.read().part(..own, ..), width.min(later.sizes()[1]));
        r = r.into_part(own.., own..);
        let [mut panel, others] = rest.all().split_columns(next);
        apply_block(v, gram, true, (panel.all(), 0), own_scratch);
        let mut factor_next = || {
            let (r, gram) = (r.part(..next, ..next), later.part(..next, ..next));
            factor_panel(panel.part(own.., ..), r, gram, own_scratch);
        };
        // The panel of a tall matrix is better shared among the threads than hidden.
        let mut first: Option<&mut (dyn FnMut() + Send)> = Some(&mut factor_next);
        if let Some(first) = first.take_if(|_| m >= 2 * LONG) {
            first();
        }
        in_strips(others, (scratch, each), work([m, 2 * own, n]), first, &|_, strip, scratch| {
            apply_block(v, gram, true, (strip, 0), scratch);
        });
        (a, grams) = (rest.into_part(own.., ..), later);
    }
}

/// Replaces `v`, which is not wide, with its vectors, and fills the upper triangles of the others.
fn factor_panel<T: Field>(
    mut v: BlockMut<'_, T>,
    r: BlockMut<'_, T>,
    mut gram: BlockMut<'_, T>,
    scratch: &mut [T],
) {
    let [_, width] = v.sizes();
    if width <= NARROW {
        let mut halves = [T::ZERO; NARROW];
        factor_columns(v.all(), r, scratch, |index, half| halves[index] = half);
        inner_products(gram.all(), v.read(), v.read(), scratch);
        return (0..width).for_each(|index| gram[(index, index)] = halves[index]);
    }
    let at = half(width, NARROW);
    let [mut left, mut right] = v.split_columns(at);
    let ([first_r, _, mut beside, second_r], [mut first, _, between, second]) =
        (r.quarters(at, at), gram.quarters(at, at));
    factor_panel(left.all(), first_r, first.all(), scratch);
    apply_block(left.read(), first.read(), true, (right.all(), 0), scratch);
    let [mut finished, mut right] = right.split_rows(at);
    beside.assign(finished.read());
    finished.fill(T::ZERO);
    factor_panel(right.all(), second_r, second, scratch);
    inner_products(between, left.read().part(at.., ..), right.read(), scratch);
}

/// Factors `a` one column at a time, for each row of `r`.
fn factor_columns<T: Field>(
    mut a: BlockMut<'_, T>,
    mut r: BlockMut<'_, T>,
    scratch: &mut [T],
    mut found: impl FnMut(usize, T),
) {
    for index in 0..r.sizes()[0] {
        tandem_copy::pool::cancel::progress(4 * a.sizes()[0] * a.sizes()[1]);
        let [mut v, mut rest] = a.part(index.., index..).split_columns(1);
        let Reflection { head, half } = reflect(v.column(0));
        r[(index, index)] = T::of(head);
        found(index, half.to());
        apply_block(v.read(), Block::of_column(&[half.to()]), true, (rest.all(), 0), scratch);
        for other in 0..rest.sizes()[1] {
            r[(index, index + 1 + other)] = std::mem::take(&mut rest[(0, other)]);
        }
    }
}

/// Multiplies `c` by the product of a block of reflections, or by its adjoint. Its first `shallow`
/// columns are zero below as many rows as there are reflections.
pub fn apply_block<T: Field>(
    v: Block<'_, T>,
    gram: Block<'_, T>,
    is_adjoint: bool,
    (c, shallow): (BlockMut<'_, T>, usize),
    scratch: &mut [T],
) {
    let ([rows, width], [_, columns]) = (v.sizes(), c.sizes());
    if columns == 0 {
        return;
    }
    if width == 1 && rows < LONG {
        let half = if is_adjoint { gram[(0, 0)].conj() } else { gram[(0, 0)] };
        return apply_one(v.column(0), half.wide(), c);
    }
    let (weights, scratch) = scratch.split_at_mut(width * columns);
    let mut weights = BlockMut::dense(weights, width, columns);
    let [first, others] = weights.all().split_columns(shallow);
    inner_products(first, v.part(..width, ..), c.read().part(..width, ..shallow), scratch);
    inner_products(others, v, c.read().part(.., shallow..), scratch);
    if is_adjoint {
        triangular::solve(gram.adjoint(), Triangle::Lower, weights.all());
    } else {
        triangular::solve(gram, Triangle::Upper, weights.all());
    }
    multiply(c, Update::Subtract, v, weights.read());
}

vectorized! {
    /// Multiplies `c` by one reflection.
    pub fn apply_one<T: Field>(simd, v: &'a [T], half: T::Wide, c: BlockMut<'a, T>) {
        let (share, [_, columns]) = (-half.recip(), c.sizes());
        for part in blocks(columns, 4) {
            let [weights] = dots(simd, inner::four(c.read(), part.start), [v]);
            for (index, weight) in part.zip(weights) {
                add_multiple(simd, c.column(index), weight.conj().wide() * share, v);
            }
        }
    }
}
