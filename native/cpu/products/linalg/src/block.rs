//! Borrowed parts of matrices that are stored by columns.

use std::marker::PhantomData;
use std::ops::{Bound, Index, IndexMut, Range, RangeBounds};

use tandem_copy::{Panel, transfer};
use tandem_gemm::Matrix;

use crate::field::Field;

/// Part of a matrix to read, or the transpose or adjoint of one.
#[derive(Clone, Copy)]
pub struct Block<'a, T> {
    start: *const T,
    sizes: [usize; 2],
    /// Between rows and between columns. One of them is 1.
    strides: [usize; 2],
    /// Whether it reads as the conjugates of what is stored, which only [`Self::get`] and a copy heed.
    is_conjugate: bool,
    elements: PhantomData<&'a T>,
}

/// Part of a matrix to write. The elements of a column are adjacent.
pub struct BlockMut<'a, T>(Block<'a, T>, PhantomData<&'a mut T>);

// SAFETY: it is a borrow of plain numbers, and is written only through a `BlockMut`, which is unique.
unsafe impl<T: Sync> Sync for Block<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Send + Sync> Send for Block<'_, T> {}

#[inline(always)]
fn within(range: impl RangeBounds<usize>, size: usize) -> Range<usize> {
    let start = if let Bound::Included(&start) = range.start_bound() { start } else { 0 };
    let end = match range.end_bound() {
        Bound::Included(&last) => last + 1,
        Bound::Excluded(&end) => end,
        Bound::Unbounded => size,
    };
    assert!(start <= end && end <= size);
    start..end
}

impl<'a, T: Field> Block<'a, T> {
    #[inline(always)]
    pub fn of_column(elements: &'a [T]) -> Self {
        let (start, length) = (elements.as_ptr(), elements.len());
        Self {
            start,
            sizes: [length, 1],
            strides: [1, length],
            is_conjugate: false,
            elements: PhantomData,
        }
    }

    /// The elements where they lie, if they have this type and are adjacent in rows or in columns.
    pub fn within(matrix: Matrix<'a>) -> Option<Self> {
        let by_columns = |turned: Matrix<'a>| {
            let (start, stride) = turned.has_rows_of::<T>().then(|| turned.row_parts::<T>())?;
            let (sizes, strides) =
                ([turned.columns(), turned.rows()], [1, stride.try_into().ok()?]);
            Some(Self { start, sizes, strides, is_conjugate: false, elements: PhantomData })
        };
        by_columns(matrix.transposed()).or_else(|| by_columns(matrix).map(Self::transposed))
    }

    #[inline(always)]
    pub fn sizes(self) -> [usize; 2] {
        self.sizes
    }

    #[inline(always)]
    pub fn strides(self) -> [usize; 2] {
        self.strides
    }

    /// That of an element, or of where one would be.
    #[inline(always)]
    pub fn address(self, row: usize, column: usize) -> *const T {
        self.start.wrapping_add(row * self.strides[0] + column * self.strides[1])
    }

    #[inline(always)]
    pub fn part(self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Self {
        let (rows, columns) = (within(rows, self.sizes[0]), within(columns, self.sizes[1]));
        let start = self.address(rows.start, columns.start);
        Self { start, sizes: [rows.len(), columns.len()], ..self }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.sizes, self.strides);
        Self { sizes: [columns, rows], strides: [across, down], ..self }
    }

    #[inline(always)]
    pub fn adjoint(self) -> Self {
        Self { is_conjugate: T::IS_COMPLEX && !self.is_conjugate, ..self.transposed() }
    }

    #[inline(always)]
    pub fn is_conjugate(self) -> bool {
        T::IS_COMPLEX && self.is_conjugate
    }

    #[inline(always)]
    pub fn get(self, row: usize, column: usize) -> T {
        if self.is_conjugate() { self[(row, column)].conj() } else { self[(row, column)] }
    }

    /// It is not a transpose.
    #[inline(always)]
    pub fn column(self, index: usize) -> &'a [T] {
        assert!(self.strides[0] == 1 && index < self.sizes[1]);
        // SAFETY: the column is part of what it borrows.
        unsafe { std::slice::from_raw_parts(self.address(0, index), self.sizes[0]) }
    }

    /// As the copy crate takes it, which runs along what it calls rows.
    fn panel(self) -> Panel {
        let [column_stride, row_stride] = self.strides.map(|stride| stride as isize);
        Panel { address: self.start.cast_mut().cast(), dtype: T::DTYPE, row_stride, column_stride }
    }
}

impl<'a, T: Field> BlockMut<'a, T> {
    /// Adjacent columns at the start of `elements`.
    #[inline(always)]
    pub fn dense(elements: &'a mut [T], rows: usize, columns: usize) -> Self {
        assert!(rows.checked_mul(columns).is_some_and(|needed| needed <= elements.len()));
        // SAFETY: the slice holds them.
        unsafe { Self::at(elements.as_mut_ptr(), [rows, columns], rows) }
    }

    #[inline(always)]
    pub fn of_column(elements: &'a mut [T]) -> Self {
        Self::dense(elements, elements.len(), 1)
    }

    /// # Safety
    /// Nothing else uses these elements during `'a`, and none is read before it has a value.
    #[inline(always)]
    pub unsafe fn at(start: *mut T, sizes: [usize; 2], stride: usize) -> Self {
        Self(
            Block {
                start,
                sizes,
                strides: [1, stride],
                is_conjugate: false,
                elements: PhantomData,
            },
            PhantomData,
        )
    }

    #[inline(always)]
    pub fn sizes(&self) -> [usize; 2] {
        self.0.sizes
    }

    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.0.strides[1]
    }

    #[inline(always)]
    pub fn address(&mut self, row: usize, column: usize) -> *mut T {
        self.0.address(row, column).cast_mut()
    }

    #[inline(always)]
    pub fn read(&self) -> Block<'_, T> {
        self.0
    }

    #[inline(always)]
    pub fn into_read(self) -> Block<'a, T> {
        self.0
    }

    /// The same elements, for a shorter time.
    #[inline(always)]
    pub fn all(&mut self) -> BlockMut<'_, T> {
        BlockMut(self.0, PhantomData)
    }

    #[inline(always)]
    pub fn into_part(
        self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Self {
        Self(self.0.part(rows, columns), PhantomData)
    }

    #[inline(always)]
    pub fn part(
        &mut self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> BlockMut<'_, T> {
        self.all().into_part(rows, columns)
    }

    /// A part for one of several threads.
    ///
    /// # Safety
    /// While it lives, its elements are used only through it.
    #[inline(always)]
    pub unsafe fn shared_part(
        &self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> BlockMut<'_, T> {
        BlockMut(self.0.part(rows, columns), PhantomData)
    }

    #[inline(always)]
    pub fn split_rows(self, at: usize) -> [Self; 2] {
        [Self(self.0.part(..at, ..), PhantomData), Self(self.0.part(at.., ..), PhantomData)]
    }

    #[inline(always)]
    pub fn split_columns(self, at: usize) -> [Self; 2] {
        [Self(self.0.part(.., ..at), PhantomData), Self(self.0.part(.., at..), PhantomData)]
    }

    /// The top left, bottom left, top right and bottom right.
    #[inline(always)]
    pub fn quarters(self, row: usize, column: usize) -> [Self; 4] {
        let [left, right] = self.split_columns(column);
        let ([a, b], [c, d]) = (left.split_rows(row), right.split_rows(row));
        [a, b, c, d]
    }

    #[inline(always)]
    pub fn into_column(mut self, index: usize) -> &'a mut [T] {
        assert!(index < self.0.sizes[1]);
        // SAFETY: the column is part of what it borrows.
        unsafe { std::slice::from_raw_parts_mut(self.address(0, index), self.0.sizes[0]) }
    }

    #[inline(always)]
    pub fn column(&mut self, index: usize) -> &mut [T] {
        self.all().into_column(index)
    }

    /// Two different columns.
    #[inline(always)]
    pub fn pair(&mut self, i: usize, j: usize) -> [&mut [T]; 2] {
        assert!(i != j);
        [Self(self.0, PhantomData).into_column(i), Self(self.0, PhantomData).into_column(j)]
    }

    #[inline]
    pub fn fill(&mut self, value: T) {
        (0..self.sizes()[1]).for_each(|index| self.column(index).fill(value));
    }

    #[inline]
    pub fn assign(&mut self, source: Block<'_, T>) {
        let [rows, columns] = source.sizes;
        assert!(self.sizes() == source.sizes);
        let mut done = 0;
        if size_of::<T>() >= 8 && source.strides[0] != 1 {
            done = self.turn_bands::<8>(source, done);
            done = self.turn_bands::<4>(source, done);
        }
        if done < rows {
            let [from, to] = [source, self.0].map(|block| block.part(done.., ..).panel());
            // SAFETY: both have these sizes, and no other borrow has this one's elements.
            unsafe { transfer(from, to, columns, rows - done) };
        }
        if source.is_conjugate() {
            self.conjugate();
        }
    }

    /// Copies bands of `ROWS` rows from `first` on, and says where they end. Elements of 8 bytes or
    /// more gain little from shuffles, and much from reading a few rows from end to end.
    #[inline]
    fn turn_bands<const ROWS: usize>(&mut self, source: Block<'_, T>, mut first: usize) -> usize {
        let [rows, columns] = source.sizes;
        while first + ROWS <= rows {
            for column in 0..columns {
                // SAFETY: both have these elements, and no other borrow has this one's.
                unsafe {
                    let band: [T; ROWS] =
                        std::array::from_fn(|row| *source.address(first + row, column));
                    self.address(first, column).cast::<[T; ROWS]>().write(band);
                }
            }
            first += ROWS;
        }
        first
    }

    #[inline]
    pub fn conjugate(&mut self) {
        for index in 0..if T::IS_COMPLEX { self.sizes()[1] } else { 0 } {
            self.column(index).iter_mut().for_each(|element| *element = element.conj());
        }
    }

    /// Real numbers of the same sizes, at the start of each column's memory.
    pub fn as_real(&mut self) -> BlockMut<'_, T::Part> {
        // SAFETY: each of its columns lies in one of this block's.
        unsafe { BlockMut::at(self.address(0, 0).cast(), self.sizes(), T::PARTS * self.stride()) }
    }

    /// Gives each element the value that it has in [`Self::as_real`].
    pub fn widen_real(&mut self) {
        for index in 0..if T::IS_COMPLEX { self.sizes()[1] } else { 0 } {
            let parts: &mut [T::Part] = bytemuck::cast_slice_mut(self.column(index));
            for row in (0..parts.len() / 2).rev() {
                (parts[2 * row], parts[2 * row + 1]) = (parts[row], Field::ZERO);
            }
        }
    }
}

impl<T: Field> Index<(usize, usize)> for Block<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &T {
        assert!(row < self.sizes[0] && column < self.sizes[1]);
        // SAFETY: the element is part of what it borrows.
        unsafe { &*self.address(row, column) }
    }
}

impl<T: Field> Index<(usize, usize)> for BlockMut<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.read().column(column)[row]
    }
}

impl<T: Field> IndexMut<(usize, usize)> for BlockMut<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.column(column)[row]
    }
}
