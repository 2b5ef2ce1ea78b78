//! An operand as a matrix whose rows are its lines, in the C order of the other axes.

use std::ops::Range;

use tandem_base::view::{Context, View};
use tandem_base::{Element, Result};
use tandem_copy::pool::run_chunks;
use tandem_copy::{Axes, Axis, Panel, transfer};
use tandem_reduce::tasks::GRAIN;

use crate::passes::segments::{self, LONG};

pub(crate) struct Matrix<'a> {
    view: &'a View<'a>,
    /// Where each run of evenly spaced lines starts.
    starts: Axes<1>,
    run: Axis<1>,
    pub lines: usize,
    pub length: usize,
    stride: isize,
}

impl<'a> Matrix<'a> {
    /// Without an axis, each element is a line.
    #[inline(always)]
    pub fn new(view: &'a View<'a>, axis: Option<usize>) -> Self {
        let layout = view.layout();
        let mut starts = Axes::new([layout.offset as isize]);
        let (mut length, mut stride) = (1, 1);
        for (index, (size, step)) in layout.axes().enumerate() {
            match Some(index) == axis {
                true => (length, stride) = (size, if size > 1 { step } else { 1 }),
                false => starts.push(size, [step]),
            }
        }
        starts.coalesce();
        let (lines, run) = (starts.length(), starts.pop());
        Self { view, starts, run, lines, length, stride }
    }

    /// Whether neighbouring lines lie closer together than the elements of one.
    #[inline]
    pub fn is_interleaved(&self) -> bool {
        (1..self.stride.unsigned_abs()).contains(&self.run.strides[0].unsigned_abs())
    }

    /// Where its first element is, if all of them are adjacent and of type `T`.
    #[inline]
    pub fn dense_offset<T: Element>(&self) -> Option<usize> {
        let adjacent = self.run.size == 1 || self.run.strides[0] == self.length as isize;
        let is_dense = adjacent && self.stride == 1 && self.starts.is_empty();
        // Nothing has checked the offset of an empty view.
        let is_usable = self.view.dtype() == T::DTYPE && self.lines > 0 && self.length > 0;
        (is_dense && is_usable).then_some(self.starts.offsets[0] as usize)
    }

    /// The elements of a buffer that one line takes.
    #[inline]
    pub fn room<T: Element>(&self) -> usize {
        if self.dense_offset::<T>().is_some() { 0 } else { self.length }
    }

    /// Some lines, one after another. `buffer` has the [`Self::room`] for each.
    #[inline]
    pub fn read<'b, T: Element>(&self, lines: Range<usize>, buffer: &'b mut [T]) -> &'b [T]
    where
        'a: 'b,
    {
        let count = lines.len() * self.length;
        if let Some(offset) = self.dense_offset::<T>() {
            return &self.view.memory()[offset + lines.start * self.length..][..count];
        }
        let buffer = &mut buffer[..count];
        let dense = Panel::dense(buffer.as_mut_ptr().cast(), T::DTYPE, self.length);
        self.runs(lines, |stored, done, count| {
            // SAFETY: the run is in the view, and the buffer was cut to hold every line.
            unsafe { move_lines(stored, dense.at(done, 0), count, self.length) }
        });
        buffer
    }

    /// # Safety
    /// The view is writable, and no other thread uses these lines.
    pub unsafe fn write<T: Element>(&self, lines: Range<usize>, values: &[T]) {
        assert_eq!(values.len(), lines.len() * self.length);
        let dense = Panel::dense(values.as_ptr().cast_mut().cast(), T::DTYPE, self.length);
        self.runs(lines, |to, done, count| {
            // SAFETY: the run is in the view, which is the caller's to write, and in `values`.
            unsafe { move_lines(dense.at(done, 0), to, count, self.length) }
        });
    }

    /// Calls `work(panel, lines before it, its lines)` on each evenly spaced part of `lines`.
    fn runs(&self, lines: Range<usize>, mut work: impl FnMut(Panel, usize, usize)) {
        assert!(lines.end <= self.lines);
        let mut line = lines.start;
        while line < lines.end && self.length > 0 {
            let ([start], first) =
                (self.starts.offsets_at(line / self.run.size), line % self.run.size);
            let count = (self.run.size - first).min(lines.end - line);
            let panel = Panel::of(self.view, start, self.run.strides[0], self.stride);
            work(panel.at(first, 0), line - lines.start, count);
            line += count;
        }
    }
}

/// Copies `count` lines into or out of a buffer, on several threads if they are long.
///
/// # Safety
/// As [`transfer`].
#[inline]
pub(crate) unsafe fn move_lines(from: Panel, to: Panel, count: usize, length: usize) {
    struct Sides(Panel, Panel);
    // SAFETY: it only says where elements are, and threads take other segments of them.
    unsafe impl Sync for Sides {}
    let sides = &Sides(from, to);
    let work = move |range: Range<usize>| {
        let Sides(from, to) = sides;
        let (from, to) = (from.at(0, range.start), to.at(0, range.start));
        // SAFETY: the caller's promise, for some columns.
        unsafe {
            // A transposition is tiled only if the destination's columns are adjacent.
            match to.row_stride == 1 && count > 1 {
                true => transfer(from.transposed(), to.transposed(), range.len(), count),
                false => transfer(from, to, count, range.len()),
            }
        }
    };
    if length <= LONG { work(0..length) } else { segments::for_each(length, &work) }
}

/// Runs `work` on `length` adjacent elements: those of `vector`, or else copies of `default`.
#[inline]
pub(crate) fn with_vector<T: Element, R>(
    context: Context<'_>,
    vector: Option<&View<'_>>,
    length: usize,
    default: T,
    work: impl FnOnce(&[T]) -> Result<R>,
) -> Result<R> {
    let vector = vector.filter(|_| length > 0);
    if let Some(values) = vector.filter(|v| v.dtype() == T::DTYPE).and_then(View::as_slice) {
        return work(values);
    }
    context.with_scratch(length, |values| {
        match vector {
            Some(vector) => tandem_copy::load_all(vector, values)?,
            None => run_chunks(values, GRAIN, |_, values| values.fill(default)),
        }
        work(values)
    })
}
