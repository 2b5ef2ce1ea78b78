//! Runs a plan on one thread: cuts the product into steps, and feeds each step to the kernels.
//!
//! A few rows of the left side stay in L1 while a block of the right side streams past from L2.
//! The left side is therefore read where it lies, and the result is written along its rows.

use std::ops::Range;

use crate::kernels::{self, Addend, Ahead, Kernels, Operands, Strip};
use crate::matrix::Identity;
use crate::plan::{Left, MANY_PASSES, Route};
use crate::{Matrix, Number, Paneling, Plan, Product, Target, blocks, carve};

/// The most rows between two checkpoints: a multiple of the rows of every tile.
const WATCHED_ROWS: usize = 1536;
/// An epilogue gets about this much of the result at once, which is then still in the L2 cache.
const FINISHED_BYTES: usize = 64 << 10;

/// Columns of the right side as the tile kernel reads them: in panels of one tile's width that are
/// `step` apart, and whose rows are `stride` apart.
#[derive(Clone, Copy)]
pub(crate) struct Panels<T> {
    pub start: *const T,
    pub stride: isize,
    pub step: usize,
    pub first_column: usize,
    pub columns: usize,
    /// Where each row starts, or null if `stride` says so.
    pub terms: *const usize,
}

impl<T> Panels<T> {
    pub fn new(start: *const T, stride: isize, step: usize, columns: usize) -> Self {
        Self { start, stride, step, first_column: 0, columns, terms: std::ptr::null() }
    }

    /// # Safety
    /// The panels have this row.
    #[inline(always)]
    pub unsafe fn row_start(&self, row: usize) -> isize {
        match self.terms.is_null() {
            true => row as isize * self.stride,
            // SAFETY: the table has an entry for each row.
            false => unsafe { *self.terms.add(row) as isize },
        }
    }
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
                block.c.finish();
            }
        }
    }

    fn convert_left(&self, product: &Product<'_>, left: &mut [T], right: &mut RightRoom<'_, T>) {
        let [m, k, n] = product.sizes();
        if self.left != Left::Blocks {
            return self.accumulate(product, left, right);
        }
        if product.a.has_rows_of::<T>() && n <= MANY_PASSES * self.step[2] {
            return self.accumulate(product, &mut [], right);
        }
        for rows in blocks(m, self.step[0]) {
            for depth in self.depths(k) {
                let mut block = product.block(rows.clone(), 0..n).terms(depth.clone());
                block.a = block.a.copied_to(left);
                block.bias = if depth.start > 0 { Some(*block.c) } else { block.bias };
                self.accumulate(&block, &mut [], right);
            }
        }
    }

    /// Without any terms, one step still has to write the bias or zeros.
    fn depths(&self, k: usize) -> impl Iterator<Item = Range<usize>> {
        blocks(k.max(1), self.step[1]).map(move |depth| depth.start..depth.end.min(k))
    }

    fn accumulate(&self, product: &Product<'_>, strip: &mut [T], right: &mut RightRoom<'_, T>) {
        let ([m, k, n], whole) = (product.sizes(), results::<T>(product));
        for columns in blocks(n, self.step[2]) {
            for depth in self.depths(k) {
                let mut to = whole.moved_to(0, columns.start);
                if depth.start > 0 {
                    to = to.added_to_itself();
                }
                let a = product.a.block(0..m, depth.clone());
                let finishes = depth.end == k && product.c.has_epilogue();
                let b = product.b.block(depth, columns.clone());
                let height = match finishes {
                    true => (FINISHED_BYTES / size_of::<T>() / columns.len())
                        .max(1)
                        .next_multiple_of(self.kernels.tile_rows()),
                    false => WATCHED_ROWS,
                };
                for rows in blocks(m, height) {
                    let to = to.moved_to(rows.start, 0);
                    tandem_copy::pool::cancel::progress(
                        rows.len() * a.columns() * b.columns().max(8),
                    );
                    self.run_step(a.some_rows(rows.clone()), b, to, strip, right);
                    if finishes {
                        product.c.block(rows, columns.clone()).finish();
                    }
                }
            }
        }
    }

    /// `to` has the result and the addend of `a × b`.
    #[inline(always)]
    fn run_step(
        &self,
        a: Matrix<'_>,
        b: Matrix<'_>,
        to: Operands<T>,
        strip: &mut [T],
        room: &mut RightRoom<'_, T>,
    ) {
        let (n, width) = (b.columns(), self.kernels.tile_columns());
        match self.route {
            Route::Plain => {
                let (b, b_stride) = b.with_rows_of(room.converted).row_parts();
                // SAFETY: the operands cover the step.
                unsafe { kernels::plain(&Operands { b, b_stride, ..to.with_left(a) }, a.rows(), n) }
            }
            Route::Dots => {
                self.run_dots(a, b.transposed().with_rows_of(room.converted), to, room.packed)
            }
            Route::Direct if a.columns() > self.chain => {
                self.run_streams(a, b, to, [room.converted, room.packed])
            }
            Route::Direct => self.run_direct(a, b.with_rows_of(room.converted), to, room.packed),
            Route::Packed => {
                let panels = match room.last {
                    Some((last, panels)) if last == b.identity() => panels,
                    _ => self.pack(b, room.converted, room.packed),
                };
                room.last = Some((b.identity(), panels));
                self.run_panels(a, panels, to, strip);
            }
            Route::Shared => {
                let (start, stride, pitch) = b.parts();
                self.run_panels(
                    a,
                    Panels::new(start, stride, pitch as usize * width, n),
                    to,
                    strip,
                );
            }
        }
    }

    fn run_panels(&self, a: Matrix<'_>, panels: Panels<T>, to: Operands<T>, strip: &mut [T]) {
        if !self.has_edge {
            return self.run_chains(a, panels, to, strip);
        }
        self.kernels.run_with_edge(a, panels, to, &mut |a, panels, to| {
            self.run_chains(a, panels, to, strip)
        });
    }

    /// Takes each strip through all the chains of a step, so that it reads on along its rows.
    fn run_chains(&self, a: Matrix<'_>, panels: Panels<T>, to: Operands<T>, strip: &mut [T]) {
        if strip.is_empty() && a.columns() <= self.chain || a.columns() == 0 {
            let a = if a.columns() == 0 { a.copied_to(strip) } else { a };
            return self.kernels.run_tiles(a, panels, to);
        }
        for rows in self.kernels.strips(a.rows()) {
            let mut to = to.moved_to(rows.start, 0);
            for depth in blocks(a.columns(), self.chain) {
                let is_last = depth.end == a.columns();
                let ahead =
                    if is_last { a.ahead(rows.end, 0) } else { a.ahead(rows.start, depth.end) };
                let start = panels.start.wrapping_offset(depth.start as isize * panels.stride);
                let left = a.block(rows.clone(), depth);
                let left = if strip.is_empty() { left } else { left.copied_to(strip) };
                self.kernels.run_strip(
                    to.with_left(left),
                    rows.len(),
                    Panels { start, ..panels },
                    ahead,
                );
                to = to.added_to_itself();
            }
        }
    }

    pub(crate) fn pack(&self, b: Matrix<'_>, spare: &mut [T], packed: &mut [T]) -> Panels<T> {
        let width = self.kernels.tile_columns();
        Paneling { kernels: self.kernels, ..Paneling::new(true) }.pack_through(
            b,
            spare,
            b.rows(),
            packed,
        );
        Panels::new(packed.as_ptr(), width as isize, b.rows() * width, b.columns())
    }
}

impl<T: Number> Kernels<T> {
    /// Cuts rows into strips of tiles. A very short last one would have too few sums to hide the
    /// latency of a multiply-add, so it is evened out with the one before.
    #[inline(always)]
    fn strips(&self, rows: usize) -> impl Iterator<Item = Range<usize>> {
        let (most, mut start) = (self.tile_rows(), 0);
        std::iter::from_fn(move || {
            let left = rows - start;
            let height =
                if left > most && left <= most + 2 { left.div_ceil(2) } else { left.min(most) };
            start += height;
            (height > 0).then_some(start - height..start)
        })
    }

    /// `to` has the result and the addend of `a × panels`.
    pub(crate) fn run_tiles(&self, a: Matrix<'_>, panels: Panels<T>, to: Operands<T>) {
        let (operands, mut ahead) = (to.with_left(a), a.ahead(0, 0));
        for rows in self.strips(a.rows()) {
            ahead.start = ahead.start.wrapping_offset(rows.len() as isize * ahead.stride);
            self.run_strip(operands.moved_to(rows.start, 0), rows.len(), panels, ahead);
        }
    }

    #[inline(always)]
    pub(crate) fn run_strip(
        &self,
        left: Operands<T>,
        rows: usize,
        panels: Panels<T>,
        ahead: Ahead,
    ) {
        let (lanes, width) = (self.lanes, self.tile_columns());
        let (whole, rest) = (panels.columns / width, panels.columns % width);
        let run = |first: usize, count, vectors: usize, last_lanes| {
            let operands = Operands {
                b: panels.start.wrapping_add(first * panels.step),
                b_stride: panels.stride,
                ..left.moved_to(0, panels.first_column + first * width)
            };
            let (b_step, terms) = (panels.step, panels.terms);
            let strip = Strip { operands, count, b_step, last_lanes, terms, ahead };
            // SAFETY: the table suits the CPU, and the tiles are inside the step.
            unsafe { self.tiles[rows - 1][vectors - 1](&strip) }
        };
        if whole > 0 {
            run(0, whole, self.tiles[0].len(), lanes);
        }
        if rest > 0 {
            let vectors = rest.div_ceil(lanes);
            run(whole, 1, vectors, rest - (vectors - 1) * lanes);
        }
    }
}

/// The result and the addend, without either side.
#[inline(always)]
pub(crate) fn results<T: Number>(product: &Product<'_>) -> Operands<T> {
    let ((c, c_stride), addend, none) =
        (product.c.row_parts(), Addend::of(product.bias), std::ptr::null());
    Operands { a: none, a_stride: 0, b: none, b_stride: 0, depth: 0, addend, c, c_stride }
}
