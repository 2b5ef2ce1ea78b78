use tandem_base::{DType, Element};

/// What a plan needs to know of a matrix, which need not exist yet.
#[derive(Clone, Copy, Debug)]
pub struct Outline {
    pub(crate) dtype: DType,
    pub(crate) sizes: [usize; 2],
    pub(crate) strides: [isize; 2],
}

impl Outline {
    /// A stride that leads to no second element counts as 0, since nothing has checked it.
    #[inline]
    pub(crate) fn new(dtype: DType, sizes: [usize; 2], strides: [isize; 2]) -> Self {
        let is_used = |axis: usize| sizes[axis] > 1 && sizes[1 - axis] > 0;
        Self {
            dtype,
            sizes,
            strides: [0, 1].map(|axis| if is_used(axis) { strides[axis] } else { 0 }),
        }
    }

    /// Adjacent rows of adjacent `T`s.
    #[inline]
    pub fn dense<T: Element>(rows: usize, columns: usize) -> Self {
        Self { dtype: T::DTYPE, sizes: [rows, columns], strides: [columns as isize, 1] }
    }

    #[inline]
    pub fn transposed(mut self) -> Self {
        self.sizes.reverse();
        self.strides.reverse();
        self
    }

    #[inline]
    pub(crate) fn is_row_major(self) -> bool {
        self.strides[1] == 1 || self.sizes[1] <= 1
    }

    /// Whether the elements of each column are adjacent, and those of each row are not.
    #[inline]
    pub(crate) fn is_column_major(self) -> bool {
        !self.is_row_major() && self.transposed().is_row_major()
    }

    #[inline]
    pub(crate) fn has_rows_of<T: Element>(self) -> bool {
        self.dtype == T::DTYPE && self.is_row_major()
    }
}
