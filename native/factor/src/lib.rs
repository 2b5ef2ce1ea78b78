//! Factorisations of dense, column-major float64 matrices on the calling thread.
//!
//! faer is generic and slow to compile. This crate holds its one instantiation and depends on no
//! other crate of ours, so an edit elsewhere never compiles it again.
//!
//! Each function has a partner that gives the bytes of scratch space it needs.

use std::mem::MaybeUninit;

use faer::diag::DiagMut;
use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::lu::partial_pivoting::factor as lu;
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::svd::ComputeSvdVectors;
use faer::linalg::{evd, householder, svd, triangular_solve};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{ColMut, Conj, MatMut, MatRef, Par};

/// faer's own threads would make the order of its sums depend on their number.
const SERIAL: Par = Par::Seq;

/// An iteration ran out of steps.
#[derive(Debug)]
pub struct NoConvergence;

/// `usize::MAX` if the request overflows.
fn bytes(request: StackReq) -> usize {
    request.unaligned_bytes_required()
}

fn stack(scratch: &mut [f64]) -> &mut MemStack {
    let (start, length) = (scratch.as_mut_ptr().cast::<MaybeUninit<u8>>(), size_of_val(scratch));
    // SAFETY: the bytes are those of the slice, and faer leaves only plain numbers in them.
    MemStack::new(unsafe { std::slice::from_raw_parts_mut(start, length) })
}

fn matrix(elements: &mut [f64], rows: usize, columns: usize) -> MatMut<'_, f64> {
    MatMut::from_column_major_slice_mut(&mut elements[..rows * columns], rows, columns)
}

fn diagonal(elements: &mut [f64], length: usize) -> DiagMut<'_, f64> {
    ColMut::from_slice_mut(&mut elements[..length]).as_diagonal_mut()
}

pub fn lu_bytes(n: usize) -> usize {
    bytes(lu::lu_in_place_scratch::<usize, f64>(n, n, SERIAL, Default::default()))
}

/// Replaces `a` with the factors L and U of its rows in another order. That order goes to the
/// first half of `order`, which has `2 * n` places. Returns whether it is an odd permutation.
pub fn lu(a: &mut [f64], n: usize, order: &mut [usize], scratch: &mut [f64]) -> bool {
    let (forward, inverse) = order[..2 * n].split_at_mut(n);
    let (a, stack) = (matrix(a, n, n), stack(scratch));
    let (info, _) = lu::lu_in_place(a, forward, inverse, SERIAL, stack, Default::default());
    info.transposition_count % 2 == 1
}

/// Replaces `b`, whose rows are already in the order that [`lu`] gave, with the solution.
pub fn lu_solve(factors: &[f64], n: usize, b: &mut [f64], columns: usize) {
    let factors = MatRef::from_column_major_slice(&factors[..n * n], n, n);
    let mut b = matrix(b, n, columns);
    triangular_solve::solve_unit_lower_triangular_in_place(factors, b.rb_mut(), SERIAL);
    triangular_solve::solve_upper_triangular_in_place(factors, b, SERIAL);
}

pub fn cholesky_bytes(n: usize) -> usize {
    bytes(llt::cholesky_in_place_scratch::<f64>(n, SERIAL, Default::default()))
}

/// Replaces the lower triangle of `a` with its factor. Returns whether it was positive definite.
pub fn cholesky(a: &mut [f64], n: usize, scratch: &mut [f64]) -> bool {
    let (a, stack) = (matrix(a, n, n), stack(scratch));
    llt::cholesky_in_place(a, Default::default(), SERIAL, stack, Default::default()).is_ok()
}

/// `columns` is the width of Q.
pub fn qr_bytes([m, n]: [usize; 2], columns: usize) -> usize {
    let block = qr::recommended_block_size::<f64>(m, n);
    let factor = qr::qr_in_place_scratch::<f64>(m, n, block, SERIAL, Default::default());
    let expand = householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<f64>(
        m, block, columns,
    );
    bytes(factor.or(expand)).saturating_add(block * m.min(n) * size_of::<f64>())
}

/// Leaves R in the upper triangle of `a`, and the first `columns` columns of Q in `q`.
pub fn qr(a: &mut [f64], [m, n]: [usize; 2], q: &mut [f64], columns: usize, scratch: &mut [f64]) {
    let (block, size) = (qr::recommended_block_size::<f64>(m, n), m.min(n));
    let (factors, scratch) = scratch.split_at_mut(block * size);
    let (mut a, mut q) = (matrix(a, m, n), matrix(q, m, columns));
    let (mut factors, stack) = (matrix(factors, block, size), stack(scratch));
    qr::qr_in_place(a.rb_mut(), factors.rb_mut(), SERIAL, stack, Default::default());
    q.fill(0.0);
    q.rb_mut().diagonal_mut().fill(1.0);
    householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
        a.rb().subcols(0, size),
        factors.rb(),
        Conj::No,
        q,
        SERIAL,
        stack,
    );
}

/// Which singular vectors to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vectors {
    None,
    Thin,
    Full,
}

impl Vectors {
    /// How many columns U and V have.
    pub fn counts(self, [m, n]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::None => [0, 0],
            Self::Thin => [m.min(n); 2],
            Self::Full => [m, n],
        }
    }
}

pub fn svd_bytes([m, n]: [usize; 2], vectors: Vectors) -> usize {
    let wanted = match vectors {
        Vectors::None => ComputeSvdVectors::No,
        Vectors::Thin => ComputeSvdVectors::Thin,
        Vectors::Full => ComputeSvdVectors::Full,
    };
    bytes(svd::svd_scratch::<f64>(m, n, wanted, wanted, SERIAL, Default::default()))
}

/// `a = u × diag(s) × vᵀ`, with the largest singular value first. `a` is finite.
pub fn svd(
    a: &[f64],
    [m, n]: [usize; 2],
    vectors: Vectors,
    [u, s, v]: [&mut [f64]; 3],
    scratch: &mut [f64],
) -> Result<(), NoConvergence> {
    let ([left, right], wanted) = (vectors.counts([m, n]), vectors != Vectors::None);
    let (u, v) = (wanted.then(|| matrix(u, m, left)), wanted.then(|| matrix(v, n, right)));
    let (a, s) = (MatRef::from_column_major_slice(&a[..m * n], m, n), diagonal(s, m.min(n)));
    svd::svd(a, s, u, v, SERIAL, stack(scratch), Default::default()).map_err(|_| NoConvergence)
}

pub fn eigh_bytes(n: usize, vectors: bool) -> usize {
    let wanted = if vectors { evd::ComputeEigenvectors::Yes } else { evd::ComputeEigenvectors::No };
    bytes(evd::self_adjoint_evd_scratch::<f64>(n, wanted, SERIAL, Default::default()))
}

/// The eigenvalues, smallest first, of the symmetric matrix whose lower triangle is in `a`.
pub fn eigh(
    a: &[f64],
    n: usize,
    values: &mut [f64],
    vectors: Option<&mut [f64]>,
    scratch: &mut [f64],
) -> Result<(), NoConvergence> {
    let (a, values) = (MatRef::from_column_major_slice(&a[..n * n], n, n), diagonal(values, n));
    let vectors = vectors.map(|vectors| matrix(vectors, n, n));
    evd::self_adjoint_evd(a, values, vectors, SERIAL, stack(scratch), Default::default())
        .map_err(|_| NoConvergence)
}
