//! The few columns after the last whole vector, as of an image of 7 × 7 or 14 × 14 pixels.
//!
//! A tile for them is mostly empty, and yet takes two thirds of the time of a full one. Dot products
//! take a tenth for each column. They sum in another order, so only a caller that cuts its columns
//! at whole vectors gets the same bits from every cut.

use tandem_base::view::StackBuffer;

use crate::kernels::{Kernels, Operands};
use crate::serial::Panels;
use crate::{Matrix, Number, blocks};

/// The most elements in the columns of an edge.
const ROOM: usize = 1536;
/// The most terms that a lane adds up by itself, which bounds the error.
const MOST_STEPS: usize = 512;
/// For each column, fewer terms than this do not pay for the horizontal sums.
const LEAST_TERMS: usize = 48;
/// The rows that the tiles leave in the cache for the dot products: a multiple of any tile's.
const ROWS: usize = 24;

type Tiles<'a, T> = &'a mut dyn FnMut(Matrix<'_>, Panels<T>, Operands<T>);

impl<T: Number> Kernels<T> {
    /// How many of the last columns suit dot products.
    pub(crate) fn edge(&self, depth: usize, columns: usize) -> usize {
        let edge = columns % self.lanes;
        let is_narrow = edge <= (self.lanes / 2).min(self.dots.len());
        let fits = depth * edge <= ROOM && depth <= MOST_STEPS * self.lanes;
        if is_narrow && fits && depth >= LEAST_TERMS * edge { edge } else { 0 }
    }

    /// Computes `a × panels`, of which `tiles` gets all but the edge. The rows of `a` are slices of `T`.
    #[inline(never)]
    pub(crate) fn run_with_edge(
        &self,
        a: Matrix<'_>,
        panels: Panels<T>,
        to: Operands<T>,
        tiles: Tiles<'_, T>,
    ) {
        let (depth, width) = (a.columns(), self.tile_columns());
        let edge = self.edge(depth, panels.columns);
        if edge == 0 {
            return tiles(a, panels, to);
        }
        let (first, mut room) = (panels.columns - edge, StackBuffer::<T, ROOM>::new());
        let columns = room.filled(edge * depth, T::default());
        let start = panels.start.wrapping_add(first / width * panels.step + first % width);
        for (column, terms) in columns.chunks_exact_mut(depth).enumerate() {
            for (row, term) in terms.iter_mut().enumerate() {
                // SAFETY: the panels have this row and this column.
                *term = unsafe { *start.offset(panels.row_start(row)).add(column) };
            }
        }
        for rows in blocks(a.rows(), ROWS) {
            let (a, to) = (a.some_rows(rows.clone()), to.moved_to(rows.start, 0));
            tiles(a, Panels { columns: first, ..panels }, to);
            let to = to.moved_to(0, panels.first_column + first).with_left(a);
            let operands = Operands { b: columns.as_ptr(), b_stride: depth as isize, ..to };
            // SAFETY: the table suits the CPU, and these rows and columns are in the result.
            unsafe { self.dots[edge - 1](&operands, rows.len(), 0) }
        }
    }
}
