//! Runs a plan on one thread: cuts the product into steps, and feeds each step to the kernels.
//!
//! A few rows of the left side stay in L1 while a block of the right side streams past from L2.
//! The left side is therefore read where it lies, and the result is written along its rows.

use std::ops::Range;

use crate::kernels::{self, Addend, Kernels, Operands, Packing, Strip};
use crate::matrix::Identity;
use crate::plan::{MANY_PASSES, Route};
use crate::{Matrix, Number, Paneling, Plan, Product, Target, blocks, carve};

/// How many rows of a right side of another dtype are converted at a time, on their way to packing.
pub(crate) const CONVERTED_ROWS: usize = 8;

/// Columns of the right side as the tile kernel reads them: in panels of one tile's width that are
/// `step` apart, and whose rows are `stride` apart.
#[derive(Clone, Copy)]
pub(crate) struct Panels<T> {
    pub start: *const T,
    pub stride: isize,
    pub step: usize,
    pub first_column: usize,
    pub columns: usize,
}

/// Scratch space for the right side.
struct RightRoom<'a, T> {
    converted: &'a mut [T],
    packed: &'a mut [T],
    /// Which block was packed last, since the next step may need the same one.
    last: Option<(Identity, Panels<T>)>,
}

impl<T: Number> Plan<T> {
    /// Computes `product` on this thread.
    pub fn run(&self, product: Product<'_>, scratch: &mut [T]) {
        let product = if self.swapped { product.transposed() } else { product };
        let [m, _, n] = product.sizes();
        let [left, converted, packed, stage] = carve(scratch, self.room);
        let right = &mut RightRoom { converted, packed, last: None };
        if product.c.has_rows_of::<T>() {
            return self.convert_left(&product, left, right);
        }
        for columns in blocks(n, self.stage[1]) {
            for rows in blocks(m, self.stage[0]) {
                let block = product.block(rows, columns.clone());
                let staged = Target::dense(stage, block.c.rows(), block.c.columns());
                let bias = block.bias.map(|bias| {
                    if Addend::<T>::can_read(bias) {
                        return bias;
                    }
                    // A swap has turned the result so far into columns, as it has the result.
                    staged.assign(bias);
                    *staged
                });
                self.convert_left(&Product { c: staged, bias, ..block }, left, right);
                block.c.assign(*staged);
            }
        }
    }

    fn convert_left(&self, product: &Product<'_>, left: &mut [T], right: &mut RightRoom<'_, T>) {
        let [m, k, n] = product.sizes();
        if product.a.has_rows_of::<T>() && (left.is_empty() || n <= MANY_PASSES * self.step[2]) {
            return self.accumulate(product, right);
        }
        for rows in blocks(m, self.step[0]) {
            for depth in self.depths(k) {
                let mut block = product.block(rows.clone(), 0..n).terms(depth.clone());
                block.a = block.a.copied_to(left);
                block.bias = if depth.start > 0 { Some(*block.c) } else { block.bias };
                self.accumulate(&block, right);
            }
        }
    }

    /// Without any terms, one step still has to write the bias or zeros.
    fn depths(&self, k: usize) -> impl Iterator<Item = Range<usize>> {
        blocks(k.max(1), self.step[1]).map(move |depth| depth.start..depth.end.min(k))
    }

    fn accumulate(&self, product: &Product<'_>, right: &mut RightRoom<'_, T>) {
        let ([m, k, n], whole) = (product.sizes(), operands::<T>(product));
        for columns in blocks(n, self.step[2]) {
            for depth in self.depths(k) {
                let mut left = whole.moved_to(0, columns.start);
                (left.a, left.depth) = (left.a.wrapping_add(depth.start), depth.len());
                if depth.start > 0 {
                    left.addend = Addend { start: left.c, stride: left.c_stride, step: 1 };
                }
                self.run_step(left, m, product.b.block(depth, columns.clone()), right);
            }
        }
    }

    /// `left` covers `rows` rows, and as many terms and columns as `b` has.
    #[inline(always)]
    fn run_step(&self, left: Operands<T>, rows: usize, b: Matrix<'_>, room: &mut RightRoom<'_, T>) {
        let n = b.columns();
        match self.route {
            Route::Plain => {
                let (b, b_stride) = b.with_rows_of(room.converted).row_parts();
                // SAFETY: the operands cover the step.
                unsafe { kernels::plain(&Operands { b, b_stride, ..left }, rows, n) }
            }
            Route::Dots => self.dots(left, rows, b.transposed().with_rows_of(room.converted)),
            Route::Direct => {
                let b = b.with_rows_of(room.converted);
                let (start, stride) = b.row_parts();
                // The kernel loads whole vectors, so a ragged edge needs a padded copy.
                let (whole, step) = (n & !(self.kernels.lanes - 1), self.kernels.tile_columns());
                self.kernels.run_tiles(
                    left,
                    rows,
                    Panels { start, stride, step, first_column: 0, columns: whole },
                );
                if whole < n {
                    let edge = self.pack(b.block(0..b.rows(), whole..n), &mut [], room.packed);
                    self.kernels.run_tiles(left, rows, Panels { first_column: whole, ..edge });
                }
            }
            Route::Packed => {
                let panels = match room.last {
                    Some((last, panels)) if last == b.identity() => panels,
                    _ => self.pack(b, room.converted, room.packed),
                };
                room.last = Some((b.identity(), panels));
                self.kernels.run_tiles(left, rows, panels);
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
            Paneling { kernels: self.kernels, helpers: true }.pack(b, depth, packed);
        }
        Panels { start: packed.as_ptr(), ..panels }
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

impl<T: Number> Kernels<T> {
    pub(crate) fn run_tiles(&self, left: Operands<T>, rows: usize, panels: Panels<T>) {
        let (lanes, width) = (self.lanes, self.tile_columns());
        let (whole, rest) = (panels.columns / width, panels.columns % width);
        let vectors = rest.div_ceil(lanes);
        let run = |rows: &Range<usize>, first: usize, count, vectors: usize, last_lanes| {
            let operands = Operands {
                b: panels.start.wrapping_add(first * panels.step),
                b_stride: panels.stride,
                ..left.moved_to(rows.start, panels.first_column + first * width)
            };
            let strip = Strip { operands, count, b_step: panels.step, last_lanes };
            // SAFETY: the table suits the CPU, and the tiles are inside the step.
            unsafe { self.tiles[rows.len() - 1][vectors - 1](&strip) }
        };
        for rows in blocks(rows, self.tile_rows()) {
            if whole > 0 {
                run(&rows, 0, whole, self.tiles[0].len(), lanes);
            }
            if rest > 0 {
                run(&rows, whole, 1, vectors, rest - (vectors - 1) * lanes);
            }
        }
    }
}

/// Everything but the right side, which each route supplies.
#[inline(always)]
pub(crate) fn operands<T: Number>(product: &Product<'_>) -> Operands<T> {
    let ((a, a_stride), (c, c_stride)) = (product.a.row_parts(), product.c.row_parts());
    let (addend, depth) = (Addend::of(product.bias), product.a.columns());
    Operands { a, a_stride, b: std::ptr::null(), b_stride: 0, depth, addend, c, c_stride }
}
