//! A packed matrix and rounded activations, and their product on one thread.

use std::marker::PhantomData;
use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_copy::pool;

use crate::Format;
use crate::convert::Lines;
use crate::kernels::Kernels;
use crate::layouts::Rows;
use crate::panel::{Lanes, Tiles};

/// From this many rows of activations on, spreading the weights pays.
const PANEL_FROM: usize = 3;
/// The weights that stay in the L1 cache while fewer rows take turns with them.
const TURN_BYTES: usize = 4 << 10;
/// The unused floats before a panel. Another core that reads what lies there would prefetch past its
/// end, and take the panel's lines again and again.
pub const GAP: usize = 4096;
/// The activations that one task rounds.
const ROUNDING_GRAIN: usize = 8 << 10;

#[derive(Clone, Copy)]
pub struct Packed<'a> {
    kernels: &'static Kernels,
    first: *const u8,
    stride: isize,
    rows: usize,
    columns: usize,
    memory: PhantomData<&'a [u8]>,
}

// SAFETY: it is a shared borrow of plain data.
unsafe impl Sync for Packed<'_> {}

/// Rows of activations, rounded for one [`Packed`].
#[derive(Clone, Copy)]
pub struct Rounded<'a> {
    kernels: &'static Kernels,
    words: &'a [u32],
    rows: usize,
    /// The words of a row.
    length: usize,
}

impl<'a> Rounded<'a> {
    pub(crate) fn over(packed: &Packed<'_>, words: &'a [u32], rows: usize) -> Self {
        let (kernels, length) = (packed.kernels, packed.kernels.rounding.words(packed.columns));
        Self { kernels, words: &words[..rows * length], rows, length }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn row_bytes(&self) -> usize {
        4 * self.length
    }

    pub fn some_rows(self, rows: Range<usize>) -> Self {
        let words = &self.words[rows.start * self.length..rows.end * self.length];
        Self { words, rows: rows.len(), ..self }
    }

    pub fn squared_length(&self, row: usize) -> f64 {
        self.kernels.rounding.squared_length(self.some_rows(row..row + 1).words)
    }
}

impl<'a> Packed<'a> {
    /// The matrix of bytes `blocks`, whose rows are whole blocks. It is copied into `spare` only if
    /// the bytes of a row are not adjacent.
    pub fn of(
        context: Context<'_>,
        format: Format,
        blocks: &View<'a>,
        spare: &'a mut Option<Scratch<u8>>,
    ) -> Result<Self> {
        let (kernels, layout) = (Kernels::of(format, context.helpers), blocks.layout());
        let (&[rows, length], (elements, bytes)) = (blocks.shape(), format.block()) else {
            unreachable!("the rule asks for a matrix");
        };
        assert!(length % bytes == 0 && blocks.dtype().size() == 1);
        let columns = length / bytes * elements;
        if layout.strides[1] == 1 || blocks.length() == 0 {
            let (first, stride) = (blocks.base().wrapping_add(layout.offset), layout.strides[0]);
            return Ok(Self { kernels, first, stride, rows, columns, memory: PhantomData });
        }
        let copy = spare.insert(context.scratch(blocks.length())?);
        tandem_copy::copy(context, blocks, &mut ViewMut::dense(copy, blocks.shape()))?;
        Ok(Self::over(kernels, copy, rows, columns))
    }

    pub(crate) fn over(
        kernels: &'static Kernels,
        bytes: &'a [u8],
        rows: usize,
        columns: usize,
    ) -> Self {
        let packed =
            Self { kernels, first: bytes.as_ptr(), stride: 0, rows, columns, memory: PhantomData };
        assert!(bytes.len() == rows * packed.row_bytes());
        Self { stride: packed.row_bytes() as isize, ..packed }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn row_bytes(&self) -> usize {
        let (elements, bytes) = self.kernels.format.block();
        self.columns / elements * bytes
    }

    /// Runs `work` on the `count` lines of `x` along its last axis, rounded.
    pub fn with_rounded<R>(
        &self,
        context: Context<'_>,
        x: &View<'_>,
        count: usize,
        work: impl FnOnce(Rounded<'_>) -> Result<R>,
    ) -> Result<R> {
        let (rounding, columns) = (self.kernels.rounding, self.columns);
        let (length, lines) = (rounding.words(columns), Lines::of(x));
        assert!(x.length() == count * columns);
        context.with_scratch(count.saturating_mul(length), |words| {
            if length > 0 {
                let grain = ROUNDING_GRAIN.div_ceil(columns) * length;
                pool::run_chunks(words, grain, |start, words| {
                    let first = start / length * columns;
                    let mut done = 0;
                    lines.visit(
                        first..first + words.len() / length * columns,
                        |piece: &[f32]| {
                            let size = rounding.words(piece.len());
                            rounding.round(piece, &mut words[done..done + size]);
                            done += size;
                        },
                    );
                });
            }
            work(Rounded::over(self, words, count))
        })
    }

    /// The floats of scratch space that a product with at most `count` rows needs.
    pub fn scratch_length(&self, count: usize) -> usize {
        if count < PANEL_FROM { 0 } else { 2 * self.pairs() * self.kernels.group_vectors * 8 + GAP }
    }

    /// For each row of `x`, writes its dot products with the given rows.
    pub fn scores(&self, rows: Range<usize>, x: Rounded<'_>, out: &mut [f32], scratch: &mut [f32]) {
        assert!(out.len() == x.rows * rows.len());
        // SAFETY: the slice has a row of that length for each row of `x`.
        unsafe { self.multiply(rows.clone(), x, None, out.as_mut_ptr(), rows.len(), scratch) }
    }

    /// As [`Self::scores`] for the first row of `x`, and also writes the rows' squared lengths.
    pub fn scores_and_squares(
        &self,
        rows: Range<usize>,
        x: Rounded<'_>,
        out: &mut [f32],
        squares: &mut [f32],
    ) {
        assert!(
            self.suits(x) && x.rows > 0 && out.len() == rows.len() && squares.len() == rows.len()
        );
        let (out, squares) = (out.as_mut_ptr(), squares.as_mut_ptr());
        // SAFETY: the sizes were checked, and the kernels suit the CPU.
        unsafe { self.kernels.dots[1](self.some_rows(rows), x.words.as_ptr(), out, squares) }
    }

    /// As [`Self::scores`], plus a bias that has an element for every row of the matrix.
    ///
    /// # Safety
    /// For each row of `x`, `stride` apart from `out` on, `rows.len()` floats are this call's to write.
    pub(crate) unsafe fn multiply(
        &self,
        rows: Range<usize>,
        x: Rounded<'_>,
        bias: Option<&[f32]>,
        out: *mut f32,
        stride: usize,
        scratch: &mut [f32],
    ) {
        assert!(self.suits(x) && scratch.len() >= self.scratch_length(x.rows));
        let (kernels, panel) =
            (self.kernels, scratch.as_mut_ptr().wrapping_add(GAP).cast::<Lanes>().cast_const());
        let step = match x.rows {
            ..=1 => rows.len().max(1),
            PANEL_FROM.. => kernels.panel_rows,
            _ => (TURN_BYTES / self.row_bytes().max(1) + 1).next_multiple_of(4),
        };
        let (elements, bytes) = kernels.format.block();
        let share = kernels.panel_rows / 2 * bytes * kernels.rounding.group / elements;
        for start in rows.clone().step_by(step) {
            let some = start..rows.end.min(start + step);
            let (weights, bias) = (self.some_rows(some.clone()), bias.map(|bias| &bias[some]));
            let (width, out) = (weights.count, out.wrapping_add(start - rows.start));
            if x.rows >= PANEL_FROM {
                let mut starts = [0.0; 16];
                bias.inspect(|bias| starts[..width].copy_from_slice(bias));
                let (pairs, count, x) = (self.pairs(), x.rows, x.words.as_ptr());
                let ahead =
                    (weights.first.wrapping_offset(3 * step as isize / 2 * weights.stride), share);
                let tiles = Tiles {
                    panel,
                    pairs,
                    width,
                    x,
                    count,
                    bias: starts,
                    out,
                    out_stride: stride,
                    ahead,
                };
                // SAFETY: the sizes were checked, and the kernels suit the CPU.
                unsafe {
                    (kernels.spread)(weights, panel.cast_mut());
                    (kernels.multiply)(&tiles);
                }
                continue;
            }
            for row in 0..x.rows {
                // SAFETY: as above, and the caller's promise.
                let out = unsafe {
                    let out = out.add(row * stride);
                    kernels.dots[0](weights, x.words[row * x.length..].as_ptr(), out, out);
                    std::slice::from_raw_parts_mut(out, width)
                };
                out.iter_mut().zip(bias.unwrap_or(&[])).for_each(|(out, bias)| *out += bias);
            }
        }
    }

    fn pairs(&self) -> usize {
        self.columns.div_ceil(2 * self.kernels.rounding.group)
    }

    fn suits(&self, x: Rounded<'_>) -> bool {
        std::ptr::eq(self.kernels, x.kernels)
            && x.length == self.kernels.rounding.words(self.columns)
    }

    fn some_rows(&self, rows: Range<usize>) -> Rows {
        assert!(rows.start < rows.end && rows.end <= self.rows);
        let first = self.first.wrapping_offset(self.stride.wrapping_mul(rows.start as isize));
        // Rows without elements may have any stride.
        let stride = if self.columns == 0 || self.rows == 1 { 0 } else { self.stride };
        Rows {
            first,
            stride,
            count: rows.len(),
            blocks: self.columns / self.kernels.format.block().0,
        }
    }
}
