//! The tiles themselves, for kernels that lay out a right side on their own.

use crate::kernels::{self, Kernels, Operands, Packing};
use crate::serial::{Panels, results};
use crate::{Matrix, Number, Product, Target, blocks};

/// How many rows of a right side of another dtype are converted at a time, on their way to packing.
pub(crate) const CONVERTED_ROWS: usize = 8;

/// Where the rows of a right side start. Each is followed by enough to fill its last vector.
#[derive(Clone, Copy)]
pub struct Starts<'a> {
    table: Option<&'a [usize]>,
    /// Between rows, or the greatest in the table.
    distance: usize,
}

impl<'a> Starts<'a> {
    pub fn every(distance: usize) -> Self {
        Self { table: None, distance }
    }

    pub fn at(table: &'a [usize]) -> Self {
        Self { table: Some(table), distance: table.iter().copied().max().unwrap_or(0) }
    }

    /// The table or null, and the stride, for so many rows and columns. They have to lie in `b`.
    fn checked<T>(self, b: &[T], [rows, columns]: [usize; 2]) -> (*const usize, isize) {
        let Self { table, distance } = self;
        let last = if table.is_some() {
            distance
        } else {
            rows.saturating_sub(1).saturating_mul(distance)
        };
        assert!(rows == 0 || columns <= b[last..].len());
        (table.map_or(std::ptr::null(), |table| table[..rows].as_ptr()), distance as isize)
    }
}

/// How to lay out a right side: in panels of `width` columns, one after another and each dense.
#[derive(Clone, Copy)]
pub struct Paneling<T: 'static> {
    pub(crate) kernels: &'static Kernels<T>,
    pub(crate) helpers: bool,
    pub(crate) has_edge: bool,
}

impl<T: Number> Paneling<T> {
    /// Without `helpers`, it multiplies by the textbook loop.
    pub fn new(helpers: bool) -> Self {
        Self { kernels: T::kernels(), helpers, has_edge: false }
    }

    /// Lets dot products take a few columns after the last whole vector. They sum in another order.
    pub fn with_edge(self, has_edge: bool) -> Self {
        Self { has_edge, ..self }
    }

    /// How many of the last columns of a right side they would take.
    pub fn edge(self, rows: usize, columns: usize) -> usize {
        if self.has_edge && self.helpers { self.kernels.edge(rows, columns) } else { 0 }
    }

    pub fn width(self) -> usize {
        self.kernels.tile_columns()
    }

    /// The rows of a tile.
    pub fn height(self) -> usize {
        self.kernels.tile_rows()
    }

    /// The elements of a vector.
    pub fn lanes(self) -> usize {
        self.kernels.lanes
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
        self.pack_through(b, &mut [], rows, panels);
    }

    /// Copies some rows and columns into panels that have room for just those rows.
    pub fn pack_rows(
        self,
        (b, starts): (&[T], Starts<'_>),
        [rows, columns]: [usize; 2],
        panels: &mut [T],
    ) {
        let ((terms, stride), step) = (starts.checked(b, [rows, columns]), rows * self.width());
        let to = panels[..self.length(rows, columns)].as_mut_ptr();
        // SAFETY: both sides were checked.
        unsafe {
            (self.kernels.pack)(Packing {
                from: b.as_ptr(),
                stride,
                terms,
                rows,
                columns,
                to,
                step,
            })
        }
    }

    pub(crate) fn pack_through(
        self,
        b: Matrix<'_>,
        spare: &mut [T],
        rows: usize,
        panels: &mut [T],
    ) {
        let (count, width) = (b.columns().div_ceil(self.width()), self.width());
        let panels = Target::dense(panels, count, rows * width);
        self.pack_into(b, spare, panels.block(0..count, 0..b.rows() * width));
    }

    /// Fills each row of `panels` with a panel. `spare` is empty, or holds [`CONVERTED_ROWS`] rows
    /// of `b`.
    pub(crate) fn pack_into(self, b: Matrix<'_>, spare: &mut [T], panels: Target<'_>) {
        let (depth, columns, width) = (b.rows(), b.columns(), self.width());
        assert!((panels.rows(), panels.columns()) == (columns.div_ceil(width), depth * width));
        if b.has_rows_of::<T>() || (b.is_row_major() && !spare.is_empty()) {
            let (first, step) = (panels.row_parts::<T>().0, panels.row_distance());
            for rows in blocks(depth, if b.has_rows_of::<T>() { depth } else { CONVERTED_ROWS }) {
                let (from, stride) = b.some_rows(rows.clone()).with_rows_of(spare).row_parts();
                let to = first.wrapping_add(rows.start * width);
                let packing = Packing {
                    from,
                    stride,
                    terms: std::ptr::null(),
                    rows: rows.len(),
                    columns,
                    to,
                    step,
                };
                // SAFETY: the rows are in `b`, and the assertion gives them room in each panel.
                unsafe { (self.kernels.pack)(packing) }
            }
            return;
        }
        for (index, part) in blocks(columns, width).enumerate() {
            // SAFETY: these elements are this call's to write, and it makes one slice at a time.
            let panel = unsafe { panels.row_mut::<T>(index) };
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
        let (width, step) = (self.width(), a.columns() * self.width());
        let start = panels[..c.columns().div_ceil(width) * step].as_ptr();
        self.run(a, Panels::new(start, width as isize, step, c.columns()), bias, c);
    }

    /// As [`Self::multiply`], for a right side that is not in panels.
    pub fn multiply_rows(
        self,
        a: Matrix<'_>,
        (b, starts): (&[T], Starts<'_>),
        bias: Option<Matrix<'_>>,
        c: Target<'_>,
    ) {
        let (terms, stride) =
            starts.checked(b, [a.columns(), c.columns().next_multiple_of(self.lanes())]);
        let panels = Panels::new(b.as_ptr(), stride, self.width(), c.columns());
        self.run(a, Panels { terms, ..panels }, bias, c);
    }

    /// `panels` has a row for each column of `a`, and a column for each of `c`.
    fn run(self, a: Matrix<'_>, panels: Panels<T>, bias: Option<Matrix<'_>>, c: Target<'_>) {
        // Of the right side, only its size is used.
        let any = [T::default()];
        let product = Product {
            a,
            b: Matrix::dense(&any, 1, 1).broadcast(a.columns(), c.columns()),
            bias,
            c,
        };
        let ([rows, _, columns], to) = (product.sizes(), results::<T>(&product));
        tandem_copy::pool::cancel::progress(rows * a.columns() * columns);
        if self.edge(a.columns(), columns) > 0 {
            return self.kernels.run_with_edge(a, panels, to, &mut |a, panels, to| {
                self.kernels.run_tiles(a, panels, to)
            });
        }
        if self.helpers {
            return self.kernels.run_tiles(a, panels, to);
        }
        // SAFETY: the loop below asks only for the rows of the panels.
        let start = |term: usize| unsafe { panels.row_start(term) };
        for (panel, part) in blocks(columns, self.width()).enumerate() {
            let b = panels.start.wrapping_add(panel * panels.step);
            let operands = Operands { b, ..to.with_left(a).moved_to(0, part.start) };
            // SAFETY: `sizes` checked the left side and the result, and the caller the right side.
            unsafe { kernels::by_terms(&operands, [1, 1], start, rows, part.len()) }
        }
    }
}
