//! LU and Cholesky factors, products and triangular solves of float64 matrices, on one thread.
//!
//! faer is generic and slow to compile. This crate holds its one instantiation and depends on no
//! other crate of ours, so an edit elsewhere never compiles it again.
//!
//! Its orthogonal decompositions are not used, because those of 0.24.4 are wrong for some matrices:
//! its QR drops what is left of a nearly dependent column, and its SVD fails when singular values
//! repeat or are zero.
//!
//! A function that takes scratch space has a partner that gives the bytes it needs.

use std::mem::MaybeUninit;

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::lu::partial_pivoting::factor as lu;
use faer::linalg::{matmul, triangular_solve};
pub use faer::reborrow::{IntoConst, Reborrow, ReborrowMut};
use faer::{Accum, Par};

/// Part of a matrix to read.
pub type Block<'a> = faer::MatRef<'a, f64>;
/// Part of a matrix to write.
pub type BlockMut<'a> = faer::MatMut<'a, f64>;

/// faer's own threads would make the order of its sums depend on their number.
const SERIAL: Par = Par::Seq;

/// `usize::MAX` if the request overflows.
fn bytes(request: StackReq) -> usize {
    request.unaligned_bytes_required()
}

fn stack(scratch: &mut [f64]) -> &mut MemStack {
    let (start, length) = (scratch.as_mut_ptr().cast::<MaybeUninit<u8>>(), size_of_val(scratch));
    // SAFETY: the bytes are those of the slice, and faer leaves only plain numbers in them.
    MemStack::new(unsafe { std::slice::from_raw_parts_mut(start, length) })
}

/// Adjacent columns at the start of `elements`.
#[inline]
pub fn block(elements: &mut [f64], rows: usize, columns: usize) -> BlockMut<'_> {
    BlockMut::from_column_major_slice_mut(&mut elements[..rows * columns], rows, columns)
}

/// `c = a × b`.
pub fn multiply(c: BlockMut<'_>, a: Block<'_>, b: Block<'_>) {
    matmul::matmul(c, Accum::Replace, a, b, 1.0, SERIAL);
}

/// `c += factor × a × b`.
pub fn add_product(c: BlockMut<'_>, factor: f64, a: Block<'_>, b: Block<'_>) {
    matmul::matmul(c, Accum::Add, a, b, factor, SERIAL);
}

/// Replaces `b` with the solution for the lower triangle of `a`.
pub fn solve_lower(a: Block<'_>, b: BlockMut<'_>) {
    triangular_solve::solve_lower_triangular_in_place(a, b, SERIAL);
}

/// Replaces `b` with the solution for the upper triangle of `a`.
pub fn solve_upper(a: Block<'_>, b: BlockMut<'_>) {
    triangular_solve::solve_upper_triangular_in_place(a, b, SERIAL);
}

pub fn lu_bytes(n: usize) -> usize {
    bytes(lu::lu_in_place_scratch::<usize, f64>(n, n, SERIAL, Default::default()))
}

/// Replaces `a` with the factors L and U of its rows in another order. That order goes to the
/// first half of `order`, which has `2 * n` places. Returns whether it is an odd permutation.
pub fn lu(a: &mut [f64], n: usize, order: &mut [usize], scratch: &mut [f64]) -> bool {
    let (forward, inverse) = order[..2 * n].split_at_mut(n);
    let (a, stack) = (block(a, n, n), stack(scratch));
    let (info, _) = lu::lu_in_place(a, forward, inverse, SERIAL, stack, Default::default());
    info.transposition_count % 2 == 1
}

/// Replaces `b`, whose rows are already in the order that [`lu`] gave, with the solution.
pub fn lu_solve(factors: &[f64], n: usize, b: &mut [f64], columns: usize) {
    let factors = Block::from_column_major_slice(&factors[..n * n], n, n);
    let mut b = block(b, n, columns);
    triangular_solve::solve_unit_lower_triangular_in_place(factors, b.rb_mut(), SERIAL);
    solve_upper(factors, b);
}

pub fn cholesky_bytes(n: usize) -> usize {
    bytes(llt::cholesky_in_place_scratch::<f64>(n, SERIAL, Default::default()))
}

/// Replaces the lower triangle of `a` with its factor. Returns whether it was positive definite.
pub fn cholesky(a: &mut [f64], n: usize, scratch: &mut [f64]) -> bool {
    let (a, stack) = (block(a, n, n), stack(scratch));
    llt::cholesky_in_place(a, Default::default(), SERIAL, stack, Default::default()).is_ok()
}
