//! Products whose right side is made a block at a time, straight into the tiles' own layout.

use crate::kernels::{self, Kernels, Operands};
use crate::serial::{Panels, operands};
use crate::{Matrix, Number, Product, Target, blocks};

/// How to lay out a right side: in panels of `width` columns, one after another and each dense.
#[derive(Clone, Copy)]
pub struct Paneling<T: 'static> {
    pub(crate) kernels: &'static Kernels<T>,
    pub(crate) helpers: bool,
}

impl<T: Number> Paneling<T> {
    /// Without `helpers`, it multiplies by the textbook loop.
    pub fn new(helpers: bool) -> Self {
        Self { kernels: T::kernels(), helpers }
    }

    pub fn width(self) -> usize {
        self.kernels.tile_columns()
    }

    /// How many elements to make at once, so that they stay in the L2 cache.
    pub fn block_length(self) -> usize {
        self.kernels.block_bytes / 2 / size_of::<T>()
    }

    /// The elements in the panels of a right side.
    pub fn length(self, rows: usize, columns: usize) -> usize {
        rows.saturating_mul(columns.next_multiple_of(self.width()))
    }

    /// Copies `b` into panels that have room for `rows` rows.
    pub fn pack(self, b: Matrix<'_>, rows: usize, panels: &mut [T]) {
        let (depth, width) = (b.rows(), self.width());
        for (index, part) in blocks(b.columns(), width).enumerate() {
            let panel = &mut panels[index * rows * width..][..depth * width];
            if part.len() < width {
                // Stale values could be subnormal, which is slow on some CPUs.
                panel.fill(T::default());
            }
            let panel = Target::dense(panel, depth, width).block(0..depth, 0..part.len());
            panel.assign(b.block(0..depth, part));
        }
    }

    /// Computes `c = a × panels + bias` on this thread. The rows of `a` and `c` are slices of `T`.
    pub fn multiply(self, a: Matrix<'_>, panels: &[T], bias: Option<Matrix<'_>>, c: Target<'_>) {
        let (width, depth, columns) = (self.width(), a.columns(), c.columns());
        let step = depth * width;
        let start = panels[..columns.div_ceil(width) * step].as_ptr();
        // Of the right side, only its size is used.
        let b = Matrix::dense(panels, depth, 1).broadcast(depth, columns);
        let product = Product { a, b, bias, c };
        let ([rows, ..], left) = (product.sizes(), operands::<T>(&product));
        if self.helpers {
            let stride = width as isize;
            return self.kernels.run_tiles(
                left,
                rows,
                Panels { start, stride, step, first_column: 0, columns },
            );
        }
        for (panel, part) in blocks(columns, width).enumerate() {
            let (b, b_stride) = (start.wrapping_add(panel * step), width as isize);
            let operands = Operands { b, b_stride, ..left.moved_to(0, part.start) };
            // SAFETY: `sizes` checked the left side and the result, and the panel is in the slice.
            unsafe { kernels::plain(&operands, rows, part.len()) }
        }
    }
}
