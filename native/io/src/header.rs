use tandem_base::{DType, Layout, Order, Result, ensure, shape};

use crate::fault::in_file;
use crate::{Mapping, Source};

/// What a file says of an array. The layout stays inside `elements`, whose bytes fit an `isize`.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub dtype: DType,
    pub layout: Layout,
    pub order: Order,
    /// How many elements are stored.
    pub elements: usize,
    pub big_endian: bool,
}

/// Writes every byte of a new buffer.
pub type Fill<'a> = &'a mut dyn FnMut(&mut [u8]) -> Result<()>;

/// Receives the array that a reader makes.
pub trait Target {
    /// Allocates `header.elements` aligned elements, and has `fill` write them.
    fn allocate(&mut self, header: &Header, fill: Fill<'_>) -> Result<()>;

    /// Takes mapped elements.
    fn adopt(&mut self, header: &Header, mapping: Mapping) -> Result<()>;
}

impl Header {
    /// A little-endian array without gaps.
    pub fn dense(dtype: DType, shape: &[usize], order: Order) -> Result<Self> {
        let elements = shape::length(shape).map_err(in_file)?;
        dtype.bytes(elements).map_err(in_file)?;
        Ok(Self { dtype, layout: Layout::dense(shape, order), order, elements, big_endian: false })
    }

    pub fn bytes(&self) -> usize {
        self.elements * self.dtype.size()
    }

    pub(crate) fn needs_swap(&self) -> bool {
        self.big_endian && self.dtype.size() > 1
    }

    /// Whether the elements can be used where they lie, at `position` in a file.
    pub(crate) fn maps_at(&self, position: u64) -> bool {
        !self.needs_swap() && position.is_multiple_of(self.dtype.size() as u64)
    }

    /// Checks that `source` holds the elements, if it knows its length.
    pub(crate) fn check_fits(&self, source: &dyn Source) -> Result<()> {
        source.remaining().map_or(Ok(()), |available| self.check_available(available))
    }

    pub(crate) fn check_available(&self, available: u64) -> Result<()> {
        ensure!(
            self.bytes() as u64 <= available,
            Format,
            "the data is truncated: {} of shape {:?} needs {} bytes, but {available} follow the \
             header",
            self.dtype,
            self.layout.shape,
            self.bytes()
        );
        Ok(())
    }
}
