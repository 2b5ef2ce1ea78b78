//! One step of [`Route::Dots`](crate::plan::Route::Dots), for a right side with few columns.

use crate::kernels::{Operands, Runs};
use crate::{Matrix, Number, Plan, blocks};

/// How far ahead dot products fetch each long row of the left side.
const FETCH_BYTES: usize = 512;
/// A multiple of the rows that any dot kernel takes at once.
const DOT_ROWS: usize = 12;

impl<T: Number> Plan<T> {
    /// `columns` has a row for each column of the right side.
    pub(crate) fn run_dots(
        &self,
        a: Matrix<'_>,
        columns: Matrix<'_>,
        to: Operands<T>,
        packed: &mut [T],
    ) {
        if let Some(runs) = self.runs {
            return runs.run(a, columns, to, packed);
        }
        let kernels = self.kernels.dots_for(a.dtype()).expect("the plan converts other dtypes");
        let (count, depth, (_, a_stride)) =
            (columns.rows(), a.columns(), a.stored_row_parts::<T>());
        let passes = count.div_ceil(kernels.len());
        // If the left side takes two passes, the second should find it in the cache.
        let (height, ahead) = match passes {
            2.. => (DOT_ROWS, DOT_ROWS as isize * a_stride),
            _ if a.row_distance() > depth && depth * a.dtype().size() < 4 * FETCH_BYTES => {
                (a.rows(), 2 * a_stride)
            }
            _ => (a.rows(), (FETCH_BYTES / a.dtype().size()) as isize),
        };
        for rows in blocks(a.rows(), height) {
            for group in blocks(count, count.div_ceil(passes)) {
                let (b, b_stride) = columns.some_rows(group.clone()).row_parts();
                let ((a, _), to) = (
                    a.some_rows(rows.clone()).stored_row_parts(),
                    to.moved_to(rows.start, group.start),
                );
                let operands = Operands { a, a_stride, b, b_stride, depth, ..to };
                // SAFETY: the table suits the CPU and the left side's dtype, and the rows and
                // columns are inside the step.
                unsafe { kernels[group.len() - 1](&operands, rows.len(), ahead) }
            }
        }
    }
}

impl<T: Number> Runs<T> {
    fn run(&self, a: Matrix<'_>, columns: Matrix<'_>, to: Operands<T>, packed: &mut [T]) {
        let (count, depth) = (columns.rows(), a.columns());
        assert!(a.dtype() == self.dtype && columns.columns() == depth);
        let length = depth.next_multiple_of(self.terms) * self.columns;
        for (pass, some) in blocks(count, self.columns).enumerate() {
            (self.pack)(columns.some_rows(some), &mut packed[pass * length..][..length]);
        }
        let ((a_start, a_stride), b, b_stride) =
            (a.stored_row_parts(), packed.as_ptr(), length as isize);
        let operands = Operands { a: a_start, a_stride, b, b_stride, depth, ..to };
        // SAFETY: the table suits the CPU and the left side's dtype, and every pass was packed.
        unsafe { (self.multiply)(&operands, [a.rows(), count]) }
    }
}
