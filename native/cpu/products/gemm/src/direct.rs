//! One step of [`Route::Direct`](crate::plan::Route::Direct), which reads the right side where it lies.

use tandem_base::view::StackBuffer;

use crate::kernels::{Addend, Operands, ROW_TERMS};
use crate::serial::Panels;
use crate::{Matrix, Number, Plan};

/// The most rows of a large right side that are read at once. The prefetcher follows each.
pub(crate) const STREAMS: usize = 16;
/// No left side on this route has more rows, if the right side is large.
const MOST_ROWS: usize = 16;

impl<T: Number> Plan<T> {
    /// The rows of both sides are slices of `T`.
    pub(crate) fn run_direct(
        &self,
        a: Matrix<'_>,
        b: Matrix<'_>,
        to: Operands<T>,
        packed: &mut [T],
    ) {
        let ((start, stride), n) = (b.row_parts(), b.columns());
        // The kernel loads whole vectors, so a ragged edge needs a padded copy.
        let whole = n & !(self.kernels.lanes - 1);
        let panels = Panels::new(start, stride, self.kernels.tile_columns(), whole);
        let adds = to.addend.start == to.c.cast_const() && to.addend.step == 1;
        if adds && (a.rows(), a.columns()) == (1, ROW_TERMS) {
            let operands = Operands { b: start, b_stride: stride, ..to.with_left(a) };
            // SAFETY: the table suits the CPU, and these vectors are inside the step.
            unsafe { (self.kernels.row)(&operands, whole / self.kernels.lanes) }
        } else {
            self.kernels.run_tiles(a, panels, to);
        }
        if whole < n {
            let edge = self.pack(b.block(0..b.rows(), whole..n), &mut [], packed);
            self.kernels.run_tiles(a, Panels { first_column: whole, ..edge }, to);
        }
    }

    /// The same for several chains. The rows of a chain lie far apart, so that each runs on into a row
    /// of the next chain, and the prefetcher need not start anew.
    ///
    /// The chains are short, so they are added up in `sums` before they join the result.
    #[inline(never)]
    pub(crate) fn run_streams(
        &self,
        a: Matrix<'_>,
        b: Matrix<'_>,
        to: Operands<T>,
        [sums, packed]: [&mut [T]; 2],
    ) {
        let (m, n, chains) = (a.rows(), b.columns(), b.rows().div_ceil(self.chain));
        let (mut room, pitch) =
            (StackBuffer::<T, { MOST_ROWS * STREAMS }>::new(), pitch_of_sums(n));
        let (terms, sums) = (room.filled(m * self.chain, T::default()), &mut sums[..m * pitch]);
        let mut own =
            Operands { c: sums.as_mut_ptr(), c_stride: pitch as isize, addend: Addend::NONE, ..to };
        for first in 0..chains {
            let a = a.transposed().every_row(first, chains).transposed().copied_to(terms);
            self.run_direct(a, b.every_row(first, chains), own, packed);
            own = own.added_to_itself();
        }
        for (row, sums) in sums.chunks_exact(pitch).enumerate() {
            for (column, &sum) in sums[..n].iter().enumerate() {
                // SAFETY: the result and the addend cover the step.
                unsafe { *to.c_at(row, column) = to.addend.added_to(sum, row, column) }
            }
        }
    }
}

/// An odd number of cache lines, or of pairs or fours of them, keeps the rows out of each other's sets.
pub(crate) fn pitch_of_sums(columns: usize) -> usize {
    (columns.div_ceil(16) | 1) * 16
}
