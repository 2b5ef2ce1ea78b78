//! Tells the products that need a plan from those that would be done before it was made.

use crate::kernels::{self, Addend, Operands};
use crate::{Number, Outline, Plan, Product, serial};

/// Up to this many multiply-adds, making a plan takes longer than the textbook loop.
const TINY_WORK: usize = 512;
/// Longer sums are quicker in vectors.
const TINY_DEPTH: usize = 32;

pub(crate) enum Method<T: 'static> {
    /// The product of two vectors.
    OneDot,
    /// The textbook loop.
    Tiny,
    Planned(Plan<T>),
}

impl<T: Number> Method<T> {
    #[inline]
    pub fn choose(helpers: bool, product @ [a, b, c]: [Outline; 3]) -> Self {
        let sizes @ [m, k, n] = [a.sizes[0], a.sizes[1], b.sizes[1]];
        let is_plain = a.dtype == T::DTYPE && b.dtype == T::DTYPE && c.has_rows_of::<T>();
        let has_vectors = a.is_row_major() && b.transposed().is_row_major();
        if helpers && is_plain && has_vectors && matches!(sizes, [1, 16..=4096, 1]) {
            Self::OneDot
        } else if is_plain
            && m.max(n) <= TINY_WORK
            && k <= TINY_DEPTH
            && m * k.max(1) * n <= TINY_WORK
        {
            Self::Tiny
        } else {
            Self::Planned(Plan::new(helpers, product).with_edge(product))
        }
    }
}

#[inline(always)]
pub(crate) fn one_dot<T: Number>(product: &Product<'_>) {
    assert!(matches!(product.sizes(), [1, _, 1]));
    let (b, b_stride) = product.b.transposed().row_parts();
    // SAFETY: the table suits the CPU, and both sides are one row of the same length.
    unsafe {
        T::kernels().dots[0](
            &Operands { b, b_stride, ..serial::results(product).with_left(product.a) },
            1,
            0,
        )
    }
}

#[inline(always)]
pub(crate) fn tiny<T: Number>(product: &Product<'_>) {
    let [m, depth, n] = product.sizes();
    let ((a, a_stride, a_step), (b, b_stride, b_step)) = (product.a.parts(), product.b.parts());
    let ((c, c_stride), addend) = (product.c.row_parts(), Addend::of(product.bias));
    let operands = Operands::<T> { a, a_stride, b, b_stride, depth, addend, c, c_stride };
    // SAFETY: `sizes` checked that the operands fit together.
    unsafe {
        match b_step {
            1 => kernels::stepped(&operands, [a_step, 1], m, n),
            _ => kernels::stepped(&operands, [a_step, b_step], m, n),
        }
    }
}
