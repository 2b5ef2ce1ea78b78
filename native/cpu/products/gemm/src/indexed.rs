//! Products whose left side is found through tables, so that patches of an image or a transposed
//! matrix are read where they lie.

use crate::kernels::{IndexedRows, Kernels};
use crate::{Number, blocks};

/// This many rows of a panel stay in the L1 cache, and are summed apart from the others.
const TERMS: usize = 256;
/// This many rows of the left side stay in the L2 cache from one panel to the next.
const ROWS: usize = 192;

/// `c[to + column] = Σ a[from + terms[k]] × b[k, column]`, for each `[from, to]` of `rows`.
pub struct IndexedProduct<'a, T> {
    pub a: &'a [T],
    pub rows: &'a [[usize; 2]],
    pub terms: &'a [usize],
    /// In the panels of a [`crate::Paneling`], which are `step` apart.
    pub b: &'a [T],
    pub step: usize,
    pub columns: usize,
    /// Whole vectors are written, so each row has room for a multiple of 16 columns.
    pub c: &'a mut [T],
    /// Whether the sums are added to `c`.
    pub adds: bool,
}

impl<T: Number> IndexedProduct<'_, T> {
    /// Computes it on this thread.
    pub fn run(self) {
        self.run_on(T::kernels());
    }

    pub(crate) fn run_on(self, kernels: &Kernels<T>) {
        let Self { a, rows, terms, b, step, columns, c, adds } = self;
        let (lanes, width) = (kernels.lanes, kernels.tile_columns());
        let limits = [
            terms.iter().max().map_or(usize::MAX, |&last| a.len().saturating_sub(last)),
            (c.len() + 1).saturating_sub(columns.next_multiple_of(lanes)),
        ];
        // Without any terms, one step still has to write zeros.
        for some in
            blocks(terms.len().max(1), terms.len().div_ceil(terms.len().div_ceil(TERMS).max(1)))
        {
            let (first, terms) = (some.start, &terms[some.start..some.end.min(terms.len())]);
            for rows in rows.chunks(ROWS) {
                tandem_copy::pool::cancel::progress(rows.len() * terms.len() * columns.max(width));
                for (panel, part) in blocks(columns, width).enumerate() {
                    let b = b[panel * step + first * width..][..terms.len() * width].as_ptr();
                    let (a, c) = (a.as_ptr(), c.as_mut_ptr().wrapping_add(part.start));
                    let adds = adds || first > 0;
                    let of = IndexedRows { a, rows, limits, terms, b, b_stride: width, c, adds };
                    // SAFETY: the table suits the CPU, `b` was sliced, and the limits leave room
                    // for the furthest term and the last vector.
                    unsafe { kernels.indexed[part.len().div_ceil(lanes) - 1](&of) }
                }
            }
        }
    }
}
