use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Element, Order};
use tandem_copy::{Panel, transfer};

use crate::Outline;
use crate::kernels::Ahead;

/// A matrix of any dtype and strides, all of it inside memory that is borrowed for `'a`.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    panel: Panel,
    rows: usize,
    columns: usize,
    memory: PhantomData<&'a [u8]>,
}

/// Equal for the same elements in the same arrangement.
pub(crate) type Identity = (Panel, usize, usize);

// SAFETY: it is a shared borrow of plain data, as a `View` is.
unsafe impl Send for Matrix<'_> {}
// SAFETY: it is a shared borrow of plain data, as a `View` is.
unsafe impl Sync for Matrix<'_> {}

impl<'a> Matrix<'a> {
    /// Adjacent rows at the start of `elements`.
    #[inline]
    pub fn dense<T: Element>(elements: &'a [T], rows: usize, columns: usize) -> Self {
        Self::at(elements.as_ptr().cast_mut(), elements.len(), rows, columns)
    }

    /// The last two axes of `view`, at index 0 of the others. A vector is one row.
    #[inline]
    pub fn of(view: &View<'a>) -> Self {
        let layout = view.layout();
        let mut axes = layout.axes().rev();
        let (columns, column_stride) = axes.next().unwrap_or((1, 0));
        let (rows, row_stride) = axes.next().unwrap_or((1, 0));
        assert!(axes.all(|(size, _)| size > 0), "an empty stack has no matrix");
        let outline = Outline::new(view.dtype(), [rows, columns], [row_stride, column_stride]);
        let [row_stride, column_stride] = outline.strides;
        let panel = Panel::of(view, layout.offset as isize, row_stride, column_stride);
        Self { panel, rows, columns, memory: PhantomData }
    }

    /// A matrix that is not empty and has no negative stride, at the start of `elements`.
    #[inline]
    pub(crate) fn strided<T: Element>(elements: &'a [T], outline: Outline) -> Self {
        let Outline { sizes: [rows, columns], strides: [row_stride, column_stride], .. } = outline;
        let reach = |size: usize, stride: isize| (size - 1) as u128 * stride as usize as u128;
        assert!(reach(rows, row_stride) + reach(columns, column_stride) < elements.len() as u128);
        let address = elements.as_ptr().cast_mut().cast();
        let panel = Panel { address, dtype: T::DTYPE, row_stride, column_stride };
        Self { panel, rows, columns, memory: PhantomData }
    }

    #[inline]
    fn at<T: Element>(start: *mut T, length: usize, rows: usize, columns: usize) -> Self {
        assert!(rows.checked_mul(columns).is_some_and(|needed| needed <= length));
        let panel = Panel::dense(start.cast(), T::DTYPE, columns);
        Self { panel, rows, columns, memory: PhantomData }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.panel.dtype
    }

    #[inline]
    pub fn transposed(self) -> Self {
        let Panel { row_stride, column_stride, .. } = self.panel;
        let panel = Panel { row_stride: column_stride, column_stride: row_stride, ..self.panel };
        Self { panel, rows: self.columns, columns: self.rows, ..self }
    }

    #[inline]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let panel = self.panel.at(rows.start, columns.start);
        Self { panel, rows: rows.len(), columns: columns.len(), ..self }
    }

    #[inline]
    pub fn some_rows(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.columns)
    }

    /// The rows that are a multiple of `step` after `first`.
    #[inline]
    pub(crate) fn every_row(self, first: usize, step: usize) -> Self {
        assert!(first < self.rows);
        let row_stride = self.panel.row_stride.wrapping_mul(step as isize);
        let panel = Panel { row_stride, ..self.panel.at(first, 0) };
        Self { panel, rows: (self.rows - first).div_ceil(step), ..self }
    }

    /// Repeats a single row or column to fill the given size.
    #[inline]
    pub fn broadcast(mut self, rows: usize, columns: usize) -> Self {
        assert!([1, rows].contains(&self.rows) && [1, columns].contains(&self.columns));
        self.panel.row_stride *= isize::from(self.rows > 1);
        self.panel.column_stride *= isize::from(self.columns > 1);
        Self { rows, columns, ..self }
    }

    /// Whether the elements of each row are adjacent.
    #[inline]
    pub fn is_row_major(&self) -> bool {
        self.outline().is_row_major()
    }

    /// Whether each row is a slice of `T`.
    #[inline]
    pub fn has_rows_of<T: Element>(&self) -> bool {
        self.outline().has_rows_of::<T>()
    }

    #[inline]
    pub fn row<T: Element>(&self, row: usize) -> &'a [T] {
        assert!(self.has_rows_of::<T>() && row < self.rows);
        if self.columns == 0 {
            return &[];
        }
        // SAFETY: the row is in the matrix, and its elements are adjacent `T`s.
        unsafe { std::slice::from_raw_parts(self.panel.at(row, 0).address.cast(), self.columns) }
    }

    /// This matrix if its rows are slices of `T`, or else a dense copy of it in `spare`.
    #[inline]
    pub fn with_rows_of<T: Element>(self, spare: &'a mut [T]) -> Self {
        if self.has_rows_of::<T>() { self } else { self.copied_to(spare) }
    }

    #[inline]
    pub(crate) fn copied_to<T: Element>(self, spare: &'a mut [T]) -> Self {
        let copy = Target::dense(spare, self.rows, self.columns);
        copy.assign(self);
        *copy
    }

    #[inline]
    pub fn outline(&self) -> Outline {
        let Panel { dtype, row_stride, column_stride, .. } = self.panel;
        let strides = [row_stride, column_stride];
        Outline { dtype, sizes: [self.rows, self.columns], strides }
    }

    #[inline]
    pub(crate) fn identity(&self) -> Identity {
        (self.panel, self.rows, self.columns)
    }

    /// The first element, and the strides between rows and between columns.
    #[inline]
    pub(crate) fn parts<T: Element>(&self) -> (*mut T, isize, isize) {
        assert!(self.dtype() == T::DTYPE);
        (self.panel.address.cast(), self.panel.row_stride, self.panel.column_stride)
    }

    /// The first element and the stride between rows, which are slices of `T`.
    #[inline]
    pub fn row_parts<T: Element>(&self) -> (*mut T, isize) {
        assert!(self.has_rows_of::<T>());
        (self.panel.address.cast(), self.panel.row_stride)
    }

    /// As [`Self::row_parts`], for a kernel that knows the dtype and takes it under the name of `T`.
    #[inline]
    pub(crate) fn stored_row_parts<T>(&self) -> (*const T, isize) {
        assert!(self.is_row_major());
        (self.panel.address.cast(), self.panel.row_stride)
    }

    /// Asks for a row's cache lines, if its elements are adjacent.
    #[inline]
    pub fn prefetch_row(&self, row: usize) {
        let bytes = if self.is_row_major() { self.columns * self.dtype().size() } else { 0 };
        let start = self.panel.at(row, 0).address;
        (0..bytes).step_by(64).for_each(|at| tandem_simd::prefetch(start.wrapping_add(at)));
    }

    /// What to prefetch from a row and a column on, which need not be in the matrix.
    #[inline]
    pub(crate) fn ahead(&self, row: usize, column: usize) -> Ahead {
        let (size, start) = (self.dtype().size(), self.panel.at(row, column).address);
        Ahead { start, stride: self.panel.row_stride * size as isize, size }
    }

    /// Stands for a matrix that is in panels of `width` columns and `pitch` rows. Only an element
    /// in the first column of a panel is where the strides say, so it is for [`Route::Shared`] alone.
    ///
    /// [`Route::Shared`]: crate::plan::Route::Shared
    pub(crate) fn in_panels(panels: Matrix<'a>, width: usize, [rows, columns]: [usize; 2]) -> Self {
        let pitch = panels.columns / width;
        assert!(rows <= pitch && columns <= panels.rows * width);
        let (row_stride, column_stride) = (width as isize, pitch as isize);
        Self { panel: Panel { row_stride, column_stride, ..panels.panel }, rows, columns, ..panels }
    }

    /// How many elements apart the rows are.
    #[inline]
    pub fn row_distance(&self) -> usize {
        self.panel.row_stride.unsigned_abs()
    }
}

/// The matrices of a view whose leading axes are broadcast to a batch.
#[derive(Clone, Copy)]
pub struct Matrices<'a> {
    first: Matrix<'a>,
    shape: &'a [usize],
    strides: &'a [isize],
    batch: &'a [usize],
}

impl<'a> Matrices<'a> {
    #[inline]
    pub fn of(view: &'a View<'_>, batch: &'a [usize]) -> Self {
        let (layout, rank) = (view.layout(), view.shape().len().saturating_sub(2));
        let (shape, strides) = (&layout.shape[..rank], &layout.strides[..rank]);
        Self { first: Matrix::of(view), shape, strides, batch }
    }

    /// Transposes each matrix.
    #[inline]
    pub fn transposed(self) -> Self {
        Self { first: self.first.transposed(), ..self }
    }

    /// The matrix at a position in the batch's C order.
    #[inline(always)]
    pub fn get(&self, mut index: usize) -> Matrix<'a> {
        let mut offset = 0isize;
        let axes = self.shape.iter().zip(self.strides).rev();
        for ((&size, &stride), &wide) in axes.zip(self.batch.iter().rev()) {
            // A division takes as long as a tiny product.
            let (rest, at) = if index < wide { (0, index) } else { (index / wide, index % wide) };
            if size == wide {
                offset = offset.wrapping_add(stride.wrapping_mul(at as isize));
            }
            index = rest;
        }
        let mut matrix = self.first;
        let bytes = offset.wrapping_mul(matrix.dtype().size() as isize);
        matrix.panel.address = matrix.panel.address.wrapping_offset(bytes);
        matrix
    }
}

/// Is given each block of a result once it is final, on the thread that has it in its cache, as a
/// panel of adjacent columns with its rows and columns. A kernel gives it every block, or none.
pub type Epilogue<'a> = Option<&'a (dyn Fn(Panel, [usize; 2]) + Sync)>;

/// A matrix to write. Threads may share it, and write different blocks.
#[derive(Clone, Copy)]
pub struct Target<'a>(Matrix<'a>, Epilogue<'a>);

impl fmt::Debug for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'a> Target<'a> {
    /// As [`Matrix::dense`].
    #[inline]
    pub fn dense<T: Element>(elements: &'a mut [T], rows: usize, columns: usize) -> Self {
        Self(Matrix::at(elements.as_mut_ptr(), elements.len(), rows, columns), None)
    }

    /// All the elements of a C-contiguous view, as a matrix of any shape that holds them.
    #[inline]
    pub fn of(view: &'a ViewMut<'_>, rows: usize, columns: usize) -> Self {
        let layout = view.layout();
        assert!(layout.is_dense(Order::C) && rows.checked_mul(columns) == Some(layout.length()));
        let panel = Panel::of(view, layout.offset as isize, columns as isize, 1);
        Self(Matrix { panel, rows, columns, memory: PhantomData }, None)
    }

    #[inline]
    pub fn with_epilogue(self, epilogue: Epilogue<'a>) -> Self {
        Self(self.0, epilogue)
    }

    #[inline]
    pub fn has_epilogue(&self) -> bool {
        self.1.is_some()
    }

    /// Hands this block to the epilogue, if there is one. Its sums are complete.
    #[inline]
    pub fn finish(self) {
        if let Some(epilogue) = self.1 {
            let block = if self.panel.column_stride == 1 { self.0 } else { self.0.transposed() };
            epilogue(block.panel, [block.rows, block.columns]);
        }
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self(self.0.transposed(), self.1)
    }

    #[inline]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self(self.0.block(rows, columns), self.1)
    }

    #[inline]
    pub fn some_rows(self, rows: Range<usize>) -> Self {
        Self(self.0.some_rows(rows), self.1)
    }

    /// Cuts a single row of adjacent elements into `rows` equal ones.
    #[inline]
    pub fn folded(self, rows: usize) -> Self {
        assert!(self.rows == 1 && self.is_row_major() && self.columns.is_multiple_of(rows));
        let columns = self.columns / rows;
        let panel = Panel { row_stride: columns as isize, column_stride: 1, ..self.panel };
        Self(Matrix { panel, rows, columns, ..self.0 }, self.1)
    }

    /// One row, which is a slice of `T`.
    ///
    /// # Safety
    /// Nothing else uses that row while the slice lives.
    #[inline]
    pub unsafe fn row_mut<T: Element>(self, row: usize) -> &'a mut [T] {
        if self.columns == 0 {
            return &mut [];
        }
        let (start, _) = self.some_rows(row..row + 1).row_parts();
        // SAFETY: the row is in the matrix, which is writable, and the caller has it alone.
        unsafe { std::slice::from_raw_parts_mut(start, self.columns) }
    }

    /// Copies `source`, which lies elsewhere, with the values of NumPy's `astype`.
    #[inline]
    pub fn assign(self, source: Matrix<'_>) {
        assert!((source.rows, source.columns) == (self.rows, self.columns));
        // Runs are copied along the rows of the destination.
        let turns = self.columns == 1 || self.outline().is_column_major();
        let (to, from) =
            if turns { (self.0.transposed(), source.transposed()) } else { (self.0, source) };
        // SAFETY: both matrices have this size and lie in their memory, and this one is writable.
        unsafe { transfer(from.panel, to.panel, to.rows, to.columns) }
    }
}

impl<'a> Deref for Target<'a> {
    type Target = Matrix<'a>;

    #[inline]
    fn deref(&self) -> &Matrix<'a> {
        &self.0
    }
}
