//! Where a reduction's elements come from.

use bytemuck::Pod;
use tandem_base::view::View;
use tandem_base::{DType, Layout};
use tandem_copy::{LINE, Panel, transfer};

/// A source of more elements is unlikely to be in a core's own caches.
const CACHED: usize = 1 << 20;

/// Some rows and columns of a source, in the offsets and strides of its layout.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub offset: isize,
    pub rows: usize,
    pub row_stride: isize,
    pub columns: usize,
    pub column_stride: isize,
}

/// Elements to reduce, which need not be in memory.
///
/// An expression gives a dense layout, and then an offset is a position in its result.
pub trait Source: Sync {
    fn dtype(&self) -> DType;

    fn layout(&self) -> &Layout;

    /// The memory that the layout's offsets index, if there is any.
    fn memory(&self) -> Option<&[u8]>;

    /// Fills `buffer` with the rows of `block`, cast to `dtype`. Pool threads call it at once, for
    /// a few thousand elements each time, and some reductions read every element more than once.
    fn load(&self, block: Block, dtype: DType, buffer: &mut [u64]);
}

impl Source for View<'_> {
    fn dtype(&self) -> DType {
        self.dtype()
    }

    fn layout(&self) -> &Layout {
        self.layout()
    }

    fn memory(&self) -> Option<&[u8]> {
        Some(self.bytes())
    }

    fn load(&self, block: Block, dtype: DType, buffer: &mut [u64]) {
        let Block { offset, rows, row_stride, columns, column_stride } = block;
        assert!(rows * columns * dtype.size() <= size_of_val(buffer));
        let from = Panel::checked(self, offset, (rows, row_stride), (columns, column_stride));
        let to = Panel::dense(buffer.as_mut_ptr().cast(), dtype, columns);
        // SAFETY: both sides were checked above, and the buffer is borrowed alone.
        unsafe { transfer(from, to, rows, columns) };
        // The next block arrives while this one is folded.
        if column_stride == 1 && self.capacity() > CACHED {
            let next = if rows > 1 { from.at(rows, 0) } else { from.at(0, columns) };
            for row in (0..rows).map(|row| next.at(row, 0).address) {
                let lines = (0..columns * self.dtype().size()).step_by(LINE);
                lines.for_each(|line| tandem_simd::prefetch(row.wrapping_add(line)));
            }
        }
    }
}

/// A block that a kernel can read: rows of adjacent elements.
#[derive(Clone, Copy)]
pub struct Rows<'a, T = u8> {
    memory: &'a [T],
    first: isize,
    stride: isize,
    pub count: usize,
    pub length: usize,
}

impl<'a> Rows<'a> {
    /// A block whose columns are adjacent in `memory`.
    #[inline]
    pub fn within(memory: &'a [u8], block: Block) -> Self {
        let Block { offset, rows, row_stride, columns, .. } = block;
        Self { memory, first: offset, stride: row_stride, count: rows, length: columns }
    }

    /// A block that [`Source::load`] has put in `buffer`.
    #[inline]
    pub fn loaded(buffer: &'a [u64], block: Block) -> Self {
        let dense = Block { offset: 0, row_stride: block.columns as isize, ..block };
        Self::within(bytemuck::cast_slice(buffer), dense)
    }

    #[inline(always)]
    pub fn of<T: Pod>(self) -> Rows<'a, T> {
        let Self { memory, first, stride, count, length } = self;
        Rows { memory: bytemuck::cast_slice(memory), first, stride, count, length }
    }
}

impl<'a, T> Rows<'a, T> {
    #[inline(always)]
    pub fn row(&self, index: usize) -> &'a [T] {
        &self.memory[(self.first + index as isize * self.stride) as usize..][..self.length]
    }
}
