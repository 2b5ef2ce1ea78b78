//! Matrices in scratch space, stored by columns, and their ways in and out.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tandem_base::DType;
use tandem_gemm::{Matrix, Target, blocks};

use crate::block::{Block, BlockMut};
use crate::complex::{C64, C128};
use crate::field::Field;
use crate::parallel::{PASS, in_tiles, work};
use crate::stack::Fault;
use crate::vectors::{largest, power_of_two, scale_all};

/// The side of the squares that a triangle is copied in.
const SQUARE: usize = 64;

/// The columns that [`Columns::finish_into`] takes at a time.
pub const STRIP: usize = 32;
/// The elements that a task copies.
const AREA: usize = 1 << 14;

pub struct Columns<'a, T> {
    elements: &'a mut [T],
    sizes: [usize; 2],
    stride: usize,
}

impl<'a, T: Field> Columns<'a, T> {
    /// All but short columns start on cache lines.
    fn stride(rows: usize) -> usize {
        if rows < T::LINE {
            return rows;
        }
        // Columns that lie a multiple of 512 bytes apart compete for the same cache sets.
        let lines = rows.div_ceil(T::LINE);
        (lines + usize::from(lines.is_multiple_of(8))) * T::LINE
    }

    pub fn room([rows, columns]: [usize; 2]) -> usize {
        Self::stride(rows).saturating_mul(columns)
    }

    /// With unspecified contents.
    pub fn new(room: &'a mut [T], sizes: [usize; 2]) -> Self {
        Self { elements: &mut room[..Self::room(sizes)], sizes, stride: Self::stride(sizes[0]) }
    }

    pub fn of(source: Matrix<'_>, room: &'a mut [T]) -> Self {
        let mut copy = Self::new(room, [source.rows(), source.columns()]);
        copy.load(source, 0);
        copy
    }

    pub fn block(&mut self) -> BlockMut<'_, T> {
        BlockMut::dense(self.elements, self.stride, self.sizes[1]).into_part(..self.sizes[0], ..)
    }

    pub fn into_block(self) -> BlockMut<'a, T> {
        BlockMut::dense(self.elements, self.stride, self.sizes[1]).into_part(..self.sizes[0], ..)
    }

    fn target(&mut self) -> Target<'_> {
        let [m, n] = self.sizes;
        Target::dense(self.elements, n, self.stride).block(0..n, 0..m).transposed()
    }

    pub fn matrix(&self) -> Matrix<'_> {
        let [m, n] = self.sizes;
        Matrix::dense(self.elements, n, self.stride).block(0..n, 0..m).transposed()
    }

    /// Copies `source` to the first rows, from a column on.
    pub fn load(&mut self, source: Matrix<'_>, first: usize) {
        copy(self.target().block(0..source.rows(), first..first + source.columns()), source);
    }

    /// Copies the lower triangle of a square to the top left, and some of what lies above it.
    pub fn load_lower(&mut self, source: Matrix<'_>) {
        let (target, n) = (self.target(), source.rows());
        each_band(n, |rows| {
            let part = (rows.clone(), 0..rows.end);
            assign(target.block(part.0.clone(), part.1.clone()), source.block(part.0, part.1));
        });
    }

    /// Calls `last_step` with the index of each strip of columns and the strip, and writes that while
    /// it is in the cache.
    pub fn finish_into(
        self,
        target: Target<'_>,
        last_step: &(dyn Fn(usize, BlockMut<'_, T>) + Sync),
    ) {
        let Self { elements, sizes: [m, _], stride } = self;
        if elements.is_empty() {
            return;
        }
        let length = STRIP * stride;
        tandem_copy::pool::run_chunks(elements, AREA.next_multiple_of(length), |start, strips| {
            for (first, elements) in
                (start / stride..).step_by(STRIP).zip(strips.chunks_mut(length))
            {
                let width = elements.len() / stride;
                let mut strip = Columns { elements, sizes: [m, width], stride };
                last_step(first, strip.block());
                assign(target.block(0..m, first..first + width), strip.matrix());
            }
        });
    }

    /// Writes the lower or upper triangle of its transpose, and zeros in the rest. It spoils the other
    /// triangle.
    pub fn store_triangle(&mut self, target: Target<'_>, upper: bool) {
        let (n, mut a) = (self.sizes[0], self.block());
        // Each row is then a column of this.
        for index in 0..n {
            let (first, column) = (index / SQUARE * SQUARE, a.column(index));
            column[if upper { first..index } else { index + 1..n.min(first + SQUARE) }]
                .fill(T::ZERO);
        }
        let (source, zero) = (self.matrix().transposed(), [T::ZERO]);
        each_band(n, |rows| {
            let [kept, cleared] =
                if upper { [rows.start..n, 0..rows.start] } else { [0..rows.end, rows.end..n] };
            target.block(rows.clone(), kept.clone()).assign(source.block(rows.clone(), kept));
            let zeros = Matrix::dense(&zero, 1, 1).broadcast(rows.len(), cleared.len());
            target.block(rows, cleared).assign(zeros);
        });
    }
}

/// Calls `task` with each run of the rows of a square.
fn each_band(n: usize, task: impl Fn(Range<usize>) + Sync) {
    if n < 4 * SQUARE {
        return blocks(n, SQUARE).for_each(task);
    }
    tandem_copy::pool::run_ranges(n, SQUARE, task);
}

/// As [`Target::assign`], by [`BlockMut::assign`] where that is quicker.
#[inline]
fn assign(target: Target<'_>, source: Matrix<'_>) {
    fn as_blocks<T: Field>(target: Target<'_>, source: Matrix<'_>) -> Option<()> {
        let (target, source) = if target.is_row_major() {
            (target.transposed(), source.transposed())
        } else {
            (target, source)
        };
        let (to, from) = (Block::<T>::within(*target)?, Block::within(source)?);
        let [1, stride] = to.strides() else { return None };
        // SAFETY: a target is writable, and whoever assigns to one has it alone.
        unsafe { BlockMut::at(to.address(0, 0).cast_mut(), to.sizes(), stride) }.assign(from);
        Some(())
    }
    let done = match source.dtype() {
        _ if source.rows().min(source.columns()) < 8 => None,
        DType::F64 => as_blocks::<f64>(target, source),
        DType::C64 => as_blocks::<C64>(target, source),
        DType::C128 => as_blocks::<C128>(target, source),
        _ => None,
    };
    done.unwrap_or_else(|| target.assign(source));
}

/// As [`Target::assign`], on several threads if it is large.
pub fn copy(target: Target<'_>, source: Matrix<'_>) {
    let (m, n) = (source.rows(), source.columns());
    if m.saturating_mul(n) <= 2 * AREA {
        return assign(target, source);
    }
    let height = m.min(AREA / n.min(128));
    let (width, down) = (AREA / height, m.div_ceil(height));
    tandem_copy::pool::run(down * n.div_ceil(width), |index| {
        let (top, left) = (index % down * height, index / down * width);
        let (rows, columns) = (top..m.min(top + height), left..n.min(left + width));
        assign(target.block(rows.clone(), columns.clone()), source.block(rows, columns));
    });
}

/// Brings the largest element near 1, so that no square overflows, and returns the power of
/// two that undoes it. An iteration would never settle on a matrix that is not finite.
pub fn balance<T: Field>(mut a: BlockMut<'_, T>) -> Result<f64, Fault> {
    let ([m, n], most) = (a.sizes(), AtomicU64::new(0));
    in_tiles(a.all(), work([m, n, PASS]), |_, part| {
        most.fetch_max(largest(part.read()).abs().to_bits(), Relaxed);
    });
    let most = f64::from_bits(most.into_inner());
    if !most.is_finite() {
        return Err("holds NaN or infinity");
    }
    if most == 0.0 || (0.125..256.0).contains(&most) {
        return Ok(1.0);
    }
    let unit = power_of_two::<T>(most);
    scale_all(a, unit.recip());
    Ok(unit)
}
