use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::{Result, Shape, ensure, error, shape};

pub type Strides = SmallVec<[isize; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    C,
    F,
}

/// Where a tensor's elements lie in a buffer. Strides and offset count elements.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    pub shape: Shape,
    pub strides: Strides,
    pub offset: usize,
}

impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self { shape: copied(&self.shape), strides: copied(&self.strides), offset: self.offset }
    }
}

/// `SmallVec`'s own copies push one element at a time, or call `memcpy`.
#[inline(always)]
fn copied<T: Copy + Default>(values: &[T]) -> SmallVec<[T; 4]> {
    if values.len() > 4 {
        return SmallVec::from_slice(values);
    }
    let inline = std::array::from_fn(|i| values.get(i).copied().unwrap_or_default());
    SmallVec::from_buf_and_len(inline, values.len())
}

#[inline(always)]
fn zeros<T: Copy + Default>(length: usize) -> SmallVec<[T; 4]> {
    match length {
        ..=4 => SmallVec::from_buf_and_len([T::default(); 4], length),
        _ => smallvec![T::default(); length],
    }
}

impl Layout {
    /// A dense layout at offset 0, for a shape that [`shape::length`] accepts.
    #[inline]
    pub fn dense(shape: &[usize], order: Order) -> Self {
        let rank = shape.len();
        let mut strides: Strides = zeros(rank);
        let mut step = 1;
        for i in 0..rank {
            let axis = if order == Order::C { rank - 1 - i } else { i };
            strides[axis] = step as isize;
            step *= shape[axis].max(1);
        }
        Self { shape: copied(shape), strides, offset: 0 }
    }

    /// `length` adjacent elements from `offset` on.
    #[inline]
    pub fn vector(offset: usize, length: usize) -> Self {
        Self { shape: copied(&[length]), strides: copied(&[1]), offset }
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.shape.iter().product()
    }

    /// Each axis as `(size, stride)`.
    #[inline]
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements are adjacent in `order`. As in NumPy, an axis of size 1 has no say.
    #[inline]
    pub fn is_dense(&self, order: Order) -> bool {
        let mut step = 1;
        let follows = |(size, stride): (usize, isize)| {
            let adjacent = size == 1 || stride == step as isize;
            step *= size;
            adjacent
        };
        self.shape.contains(&0)
            || match order {
                Order::C => self.axes().rev().all(follows),
                Order::F => self.axes().all(follows),
            }
    }

    /// Whether no two indices reach one element. It may say no of an interleaved layout.
    pub fn is_injective(&self) -> bool {
        let mut axes: SmallVec<[(usize, usize); 4]> = (self.axes())
            .filter(|&(size, _)| size > 1)
            .map(|(size, stride)| (stride.unsigned_abs(), size))
            .collect();
        axes.sort_unstable();
        let mut reach = 0;
        self.length() == 0
            || axes.into_iter().all(|(stride, size)| {
                let clears = stride > reach;
                reach += stride * (size - 1);
                clears
            })
    }

    /// Checks that the layout stays inside `capacity` elements, and returns the range it spans.
    pub fn span(&self, capacity: usize) -> Result<Range<usize>> {
        ensure!(self.strides.len() == self.rank(), Shape, "{self:?} needs one stride an axis");
        if shape::length(&self.shape)? == 0 {
            return Ok(0..0);
        }
        // The product of the sizes fits 63 bits, so these sums fit 127.
        let (mut low, mut high) = (self.offset as i128, self.offset as i128);
        for (size, stride) in self.axes() {
            let reach = (size as i128 - 1) * stride as i128;
            *(if reach < 0 { &mut low } else { &mut high }) += reach;
        }
        let Self { shape, strides, offset } = self;
        ensure!(
            low >= 0 && high < capacity as i128,
            Index,
            "shape {shape:?} with strides {strides:?} at offset {} reaches outside a buffer of \
             {capacity} elements",
            *offset as isize
        );
        Ok(low as usize..high as usize + 1)
    }

    /// The same elements repeated to fill `shape`.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        let mismatch = || error!(Shape, "shape {:?} does not broadcast to {shape:?}", self.shape);
        let added = shape.len().checked_sub(self.rank()).ok_or_else(mismatch)?;
        let mut strides: Strides = zeros(shape.len());
        for (axis, (size, stride)) in self.axes().enumerate() {
            if size == shape[added + axis] {
                strides[added + axis] = stride;
            } else if size != 1 {
                return Err(mismatch());
            }
        }
        Ok(Self { shape: copied(shape), strides, offset: self.offset })
    }

    /// The given axes alone, in the given order, with every other index at 0.
    pub fn select(&self, axes: impl IntoIterator<Item = usize>) -> Self {
        let (mut shape, mut strides) = (Shape::new(), Strides::new());
        for axis in axes {
            shape.push(self.shape[axis]);
            strides.push(self.strides[axis]);
        }
        Self { shape, strides, offset: self.offset }
    }

    /// The offset of every element, in C order.
    #[inline]
    pub fn offsets(&self) -> Offsets<'_> {
        self.offsets_in(0..self.length())
    }

    /// The offsets of the elements whose C-order positions are in `range`.
    #[inline]
    pub fn offsets_in(&self, range: Range<usize>) -> Offsets<'_> {
        let mut index: Shape = zeros(self.rank());
        let mut next = self.offset as isize;
        if range.start > 0 && !range.is_empty() {
            let mut rest = range.start;
            for (i, (size, stride)) in index.iter_mut().zip(self.axes()).rev() {
                (*i, rest) = (rest % size, rest / size);
                next = next.wrapping_add(stride.wrapping_mul(*i as isize));
            }
        }
        Offsets { layout: self, index, next, left: range.len() }
    }
}

/// An odometer over a layout's elements.
pub struct Offsets<'a> {
    layout: &'a Layout,
    index: Shape,
    next: isize,
    left: usize,
}

impl Iterator for Offsets<'_> {
    type Item = isize;

    #[inline]
    fn next(&mut self) -> Option<isize> {
        self.left = self.left.checked_sub(1)?;
        let current = self.next;
        for (i, (size, stride)) in self.index.iter_mut().zip(self.layout.axes()).rev() {
            if *i + 1 < size {
                *i += 1;
                self.next = self.next.wrapping_add(stride);
                break;
            }
            self.next = self.next.wrapping_sub(stride.wrapping_mul(*i as isize));
            *i = 0;
        }
        Some(current)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Offsets<'_> {}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(shape: &[usize], strides: &[isize], offset: usize) -> Layout {
        Layout { shape: shape.into(), strides: strides.into(), offset }
    }

    #[test]
    fn spans_reversed_axes_and_refuses_escapes() {
        assert_eq!(layout(&[2, 3], &[-3, 1], 3).span(6), Ok(0..6));
        assert!(layout(&[2, 3], &[-3, 1], 2).span(6).is_err());
        assert!(layout(&[2, 3], &[3, 1], 1).span(6).is_err());
        assert!(layout(&[5], &[1 << 62], 0).span(6).is_err());
        assert!(layout(&[], &[], usize::MAX).span(6).is_err());
    }

    #[test]
    fn tells_dense_and_overlapping_layouts() {
        assert!(layout(&[2, 1, 3], &[3, 99, 1], 7).is_dense(Order::C));
        assert!(layout(&[2, 3], &[1, 2], 0).is_dense(Order::F));
        assert!(!layout(&[2, 3], &[1, 2], 0).is_dense(Order::C));
        assert!(layout(&[2, 3], &[-6, 2], 6).is_injective());
        assert!(!layout(&[4, 3], &[1, 1], 0).is_injective());
    }

    #[test]
    fn walks_offsets_from_any_position() {
        let transposed = layout(&[3, 2], &[1, 3], 10);
        assert_eq!(transposed.offsets().collect::<Vec<_>>(), [10, 13, 11, 14, 12, 15]);
        assert_eq!(transposed.offsets_in(3..5).collect::<Vec<_>>(), [14, 12]);
    }
}
