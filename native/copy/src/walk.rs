//! Cuts layouts of one shape into rectangular blocks that suit the cache.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use tandem_base::Layout;
use tandem_base::view::View;

use crate::axes::swap_axes;
use crate::{Panel, coalesce, sort_axes};

pub type Layouts = SmallVec<[Layout; 4]>;

/// A block with fewer elements costs more to find than to work on.
const SMALL_BLOCK: usize = 64;

/// The blocks of several layouts, in the memory order of the first.
pub struct Walk {
    /// Of rank 2 or more. A block spans part of the last two axes.
    layouts: Layouts,
    rows: usize,
    columns: usize,
    blocks: usize,
}

/// The same indices of each layout.
pub struct Block<'a> {
    pub rows: usize,
    pub columns: usize,
    layouts: &'a [Layout],
    offsets: &'a [isize],
}

impl Walk {
    /// Blocks have at most `length` elements, or `tile` where a layout runs across the first.
    pub fn new(mut layouts: Layouts, length: usize, tile: usize) -> Self {
        sort_axes(&mut layouts);
        coalesce(&mut layouts);
        for layout in &mut layouts {
            while layout.rank() < 2 {
                layout.shape.insert(0, 1);
                layout.strides.insert(0, isize::from(layout.strides.is_empty()));
            }
        }
        let (row, column) = (layouts[0].rank() - 2, layouts[0].rank() - 1);
        let crossing = layouts.iter().find_map(crossing_axis);
        swap_axes(&mut layouts, crossing.unwrap_or(row), row);
        let shape = &layouts[0].shape;
        if shape[row] * shape[column] < SMALL_BLOCK {
            let longest = (0..column).max_by_key(|&axis| shape[axis]).unwrap_or(row);
            swap_axes(&mut layouts, longest, row);
        }
        let shape = &layouts[0].shape;
        let (height, width) = (shape[row].max(1), shape[column].max(1));
        let (length, columns) = match crossing {
            Some(_) => (tile, (1 << tile.ilog2().div_ceil(2)).max(tile / height)),
            None => (length, length),
        };
        let columns = columns.min(width);
        let rows = (length / columns).min(height);
        let planes: usize = shape[..row].iter().product();
        let blocks = planes * shape[row].div_ceil(rows) * shape[column].div_ceil(columns);
        Self { layouts, rows, columns, blocks }
    }

    #[inline]
    pub fn blocks(&self) -> usize {
        self.blocks
    }

    /// The elements in the largest block. It is never 0.
    #[inline]
    pub fn block_length(&self) -> usize {
        self.rows * self.columns
    }

    /// Calls `work` on each of `blocks`, which end at [`Self::blocks`] or before.
    #[inline]
    pub fn visit(&self, blocks: Range<usize>, mut work: impl FnMut(&Block<'_>)) {
        let mut offsets: SmallVec<[isize; 8]> = smallvec![0; self.layouts.len()];
        let last = self.layouts[0].rank() - 1;
        let (mut rows, mut left) = (0, 0);
        for index in blocks {
            if left == 0 {
                [rows, left] = self.locate(index, &mut offsets);
            } else {
                for (at, layout) in offsets.iter_mut().zip(&self.layouts) {
                    *at += self.columns as isize * layout.strides[last];
                }
            }
            let columns = self.columns.min(left);
            left -= columns;
            work(&Block { rows, columns, layouts: &self.layouts, offsets: &offsets });
        }
    }

    /// Finds where a block starts in each layout, and returns its rows and the columns from it on.
    fn locate(&self, mut index: usize, offsets: &mut [isize]) -> [usize; 2] {
        assert!(index < self.blocks);
        offsets.iter_mut().zip(&self.layouts).for_each(|(at, l)| *at = l.offset as isize);
        let row = self.layouts[0].rank() - 2;
        let mut left = [self.layouts[0].shape[row], self.layouts[0].shape[row + 1]];
        for (axis, &size) in self.layouts[0].shape.iter().enumerate().rev() {
            if index == 0 {
                break;
            }
            let step = axis.checked_sub(row).map_or(1, |side| [self.rows, self.columns][side]);
            let count = size.div_ceil(step);
            let start = index % count * step;
            index /= count;
            if let Some(side) = axis.checked_sub(row) {
                left[side] -= start;
            }
            for (at, layout) in offsets.iter_mut().zip(&self.layouts) {
                *at += start as isize * layout.strides[axis];
            }
        }
        [self.rows.min(left[0]), left[1]]
    }
}

impl Block<'_> {
    /// The block's elements in `view`, whose layout was given to the walk at `operand`.
    #[inline]
    pub fn panel(&self, operand: usize, view: &View<'_>) -> Panel {
        let [.., row, column] = self.layouts[operand].strides[..] else { unreachable!() };
        Panel::of(view, self.offsets[operand], row, column)
    }
}

/// The axis that `layout` is densest along, if that is not the last.
fn crossing_axis(layout: &Layout) -> Option<usize> {
    let (last, others) = layout.strides.split_last()?;
    let steps = others.iter().map(|stride| stride.unsigned_abs()).zip(0..);
    steps.filter(|(step, _)| (1..last.unsigned_abs()).contains(step)).min().map(|(_, axis)| axis)
}
