//! The Cholesky factor.

use tandem_gemm::blocks;

use crate::block::BlockMut;
use crate::field::Field;
use crate::parallel::{in_rows, work};
use crate::product::{Update, multiply};
use crate::triangular::{SMALL, Triangle, half, solve_transposed};
use crate::vectors::{combine, scale};

/// Replaces the lower triangle of `a` with its factor, and the upper one with the adjoint of that,
/// which the products need. Returns whether it was positive definite.
pub fn factor<T: Field>(a: BlockMut<'_, T>) -> bool {
    let [n, _] = a.sizes();
    if n <= SMALL {
        return factor_columns(a);
    }
    let at = half(n, SMALL);
    let [mut first, mut below, beside, mut second] = a.quarters(at, at);
    if !factor(first.all()) {
        return false;
    }
    in_rows(below.all(), work([n - at, at, at / 2]), |rows, mut part| {
        // So many rows stay in L2 through all the steps.
        for own in blocks(rows.len(), 24 * T::LINE) {
            let columns = rows.start + own.start..rows.start + own.end;
            let mut part = part.part(own, ..);
            solve_transposed(first.read().transposed(), Triangle::Lower, part.all());
            // SAFETY: each task has rows of its own, and these are the columns of those numbers.
            unsafe { beside.shared_part(.., columns) }.assign(part.read().adjoint());
        }
    });
    multiply(second.all(), Update::SubtractLower, below.read(), beside.read());
    factor(second)
}

vectorized! {
    fn factor_columns<T: Field>(simd, a: BlockMut<'a, T>) -> bool {
        let (n, mut weights) = (a.sizes()[0], [T::ZERO; SMALL]);
        for step in 0..n {
            let [done, rest] = a.all().split_columns(step);
            let (done, (top, below)) = (done.read(), rest.into_column(0).split_at_mut(step));
            for (j, top) in top.iter_mut().enumerate() {
                (*top, weights[j]) = (done[(step, j)].conj(), -done[(step, j)].conj());
            }
            below[0] = T::of(below[0].re());
            combine(simd, below, T::ONE, done.part(step.., ..), &weights[..step]);
            let root = below[0].re().sqrt();
            if !(root > 0.0 && root.is_finite()) {
                return false;
            }
            scale(simd, below, root.recip());
            below[0] = T::of(root);
        }
        true
    }
}
