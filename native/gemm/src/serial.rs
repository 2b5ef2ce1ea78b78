//! Runs a plan on one thread: cuts the product into steps, and feeds each step to the kernels.
//!
//! A few rows of the left side stay in L1 while a block of the right side streams past from L2.
//! The left side is therefore read where it lies, and the result is written along its rows.

use crate::kernels::{self, Addend, Operands, Packing, Strip};
use crate::plan::Route;
use crate::{Matrix, Number, Plan, Product, Target, blocks};

/// How many rows of a right side of another dtype are converted at a time, on their way to packing.
pub(crate) const CONVERTED_ROWS: usize = 8;

/// Columns of the right side as the tile kernel reads them: `step` apart, in panels of one tile's
/// width whose rows are `stride` apart.
#[derive(Clone, Copy)]
struct Panels<T> {
    start: *const T,
    stride: isize,
    step: usize,
    first_column: usize,
    columns: usize,
}

impl<T: Number> Plan<T> {
    /// Computes `product` on this thread.
    pub fn run(&self, product: Product<'_>, scratch: &mut [T]) {
        let product = if self.swapped { product.transposed() } else { product };
        let [m, _, n] = product.sizes();
        if product.c.has_rows_of::<T>() {
            return self.accumulate(product, scratch);
        }
        let (stage, scratch) = scratch.split_at_mut(self.room[3]);
        for columns in blocks(n, self.stage[1]) {
            for rows in blocks(m, self.stage[0]) {
                let block = product.block(rows, columns.clone());
                let staged = Target::dense(stage, block.c.rows(), block.c.columns());
                self.accumulate(Product { c: staged, ..block }, scratch);
                block.c.assign(*staged);
            }
        }
    }

    fn accumulate(&self, product: Product<'_>, scratch: &mut [T]) {
        let [m, k, n] = product.sizes();
        let (left_room, scratch) = scratch.split_at_mut(self.room[0]);
        let (right_room, packed_room) = scratch.split_at_mut(self.room[1]);
        for columns in blocks(n, self.step[2]) {
            let block = product.block(0..m, columns);
            // Without any terms, one step still has to write the bias or zeros.
            for depth in blocks(k, self.step[1]).chain((k == 0).then_some(0..0)) {
                let mut step = block.terms(depth.clone());
                if depth.start > 0 {
                    step.bias = Some(*step.c);
                }
                self.run_step(step, left_room, right_room, packed_room);
            }
        }
    }

    fn run_step(
        &self,
        step: Product<'_>,
        left_room: &mut [T],
        right_room: &mut [T],
        packed_room: &mut [T],
    ) {
        let [m, _, n] = step.sizes();
        let mut each_block = |kernel: &dyn Fn(Operands<T>, usize)| {
            for rows in blocks(m, self.step[0]) {
                let block = step.block(rows.clone(), 0..n);
                let a = block.a.with_rows_of(left_room);
                kernel(operands(&Product { a, ..block }), rows.len());
            }
        };
        match self.route {
            Route::Plain => {
                let (b, b_stride) = step.b.with_rows_of(right_room).row_parts();
                // SAFETY: `sizes` checked that the operands fit together.
                each_block(&|left, rows| unsafe {
                    kernels::plain(&Operands { b, b_stride, ..left }, rows, n)
                });
            }
            Route::Dots => {
                let columns = step.b.transposed().with_rows_of(right_room);
                each_block(&|left, rows| self.dots(left, rows, columns));
            }
            Route::Direct => {
                let b = step.b.with_rows_of(right_room);
                let (start, stride) = b.row_parts();
                // The kernel loads whole vectors, so a ragged edge needs a padded copy.
                let (whole, step) = (n - n % self.kernels.lanes, self.kernels.tile_columns());
                let direct = Panels { start, stride, step, first_column: 0, columns: whole };
                let edge = self.pack(b.block(0..b.rows(), whole..n), &mut [], packed_room);
                let edge = Panels { first_column: whole, ..edge };
                each_block(&|left, rows| self.tiles(left, rows, &[direct, edge]));
            }
            Route::Packed => {
                let packed = self.pack(step.b, right_room, packed_room);
                each_block(&|left, rows| self.tiles(left, rows, &[packed]));
            }
        }
    }

    fn pack(&self, b: Matrix<'_>, spare: &mut [T], packed: &mut [T]) -> Panels<T> {
        let (depth, columns, width) = (b.rows(), b.columns(), self.kernels.tile_columns());
        let step = depth * width;
        let packed = &mut packed[..columns.div_ceil(width) * step];
        let start = packed.as_ptr();
        let panels = Panels { start, stride: width as isize, step, first_column: 0, columns };
        if packed.is_empty() {
            return panels;
        }
        if b.has_rows_of::<T>() || (b.is_row_major() && !spare.is_empty()) {
            for rows in blocks(depth, if b.has_rows_of::<T>() { depth } else { CONVERTED_ROWS }) {
                let (from, stride) = b.some_rows(rows.clone()).with_rows_of(spare).row_parts();
                let to = packed[rows.start * width..].as_mut_ptr();
                let packing = Packing { from, stride, rows: rows.len(), columns, to, step };
                // SAFETY: the rows are in `b`, and `packed` holds their panels.
                unsafe { (self.kernels.pack)(packing) }
            }
        } else {
            for (part, panel) in blocks(columns, width).zip(packed.chunks_exact_mut(step)) {
                if part.len() < width {
                    // Stale values could be subnormal, which is slow on some CPUs.
                    panel.fill(T::default());
                }
                let panel = Target::dense(panel, depth, width).block(0..depth, 0..part.len());
                panel.assign(b.block(0..depth, part));
            }
        }
        Panels { start: packed.as_ptr(), ..panels }
    }

    fn tiles(&self, left: Operands<T>, rows: usize, right: &[Panels<T>]) {
        let (lanes, width) = (self.kernels.lanes, self.kernels.tile_columns());
        for rows in blocks(rows, self.kernels.tile_rows()) {
            let kernels = self.kernels.tiles[rows.len() - 1];
            for panels in right {
                let run = |first: usize, count: usize, columns: usize| {
                    let operands = Operands {
                        b: panels.start.wrapping_add(first * panels.step),
                        b_stride: panels.stride,
                        ..left.moved_to(rows.start, panels.first_column + first * width)
                    };
                    let vectors = columns.div_ceil(lanes);
                    let last_lanes = columns - (vectors - 1) * lanes;
                    let strip = Strip { operands, count, b_step: panels.step, last_lanes };
                    // SAFETY: the table suits the CPU, and the tiles are inside the step.
                    unsafe { kernels[vectors - 1](&strip) }
                };
                let (whole, rest) = (panels.columns / width, panels.columns % width);
                if whole > 0 {
                    run(0, whole, width);
                }
                if rest > 0 {
                    run(whole, 1, rest);
                }
            }
        }
    }

    fn dots(&self, left: Operands<T>, rows: usize, columns: Matrix<'_>) {
        let (count, most) = (columns.rows(), self.kernels.dots.len());
        // If the left side takes two passes, the second should find it in the cache.
        for rows in blocks(rows, if count > most { 32 } else { rows }) {
            for group in blocks(count, count.div_ceil(count.div_ceil(most))) {
                let (b, b_stride) = columns.some_rows(group.clone()).row_parts();
                let operands = Operands { b, b_stride, ..left.moved_to(rows.start, group.start) };
                // SAFETY: the table suits the CPU, and the rows and columns are inside the step.
                unsafe { self.kernels.dots[group.len() - 1](&operands, rows.len()) }
            }
        }
    }
}

/// Everything but the right side, which each route supplies.
#[inline]
pub(crate) fn operands<T: Number>(product: &Product<'_>) -> Operands<T> {
    let ((a, a_stride), (c, c_stride)) = (product.a.row_parts(), product.c.row_parts());
    let addend = product.bias.map_or(Addend::NONE, |bias| {
        let (start, stride, step) = bias.parts();
        assert!(step == 0 || bias.is_row_major(), "a bias is dense or broadcast");
        Addend { start, stride, step: usize::from(step == 1) }
    });
    let depth = product.a.columns();
    Operands { a, a_stride, b: std::ptr::null(), b_stride: 0, depth, addend, c, c_stride }
}
