//! Moves one block, choosing a loop by how its two sides lie in memory.

use std::mem::MaybeUninit;

use tandem_base::view::View;
use tandem_base::{DType, Order};

use crate::{cast, strided};

/// Half of the smallest L1 cache in use, and little enough for a Java thread's stack.
pub(crate) const STAGE_BYTES: usize = 16 << 10;

/// Shorter rows do not pay for a call each.
pub(crate) const SHORT_ROW: usize = 16;

/// Room on the stack for a block on its way.
#[repr(C, align(64))]
pub(crate) struct Stage<const BYTES: usize = STAGE_BYTES>([u8; BYTES]);

/// Where the rows and columns of a block lie. Strides count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Panel {
    pub address: *mut u8,
    pub dtype: DType,
    pub row_stride: isize,
    pub column_stride: isize,
}

impl Panel {
    /// Adjacent rows of `columns` adjacent elements.
    #[inline]
    pub fn dense(address: *mut u8, dtype: DType, columns: usize) -> Self {
        Self { address, dtype, row_stride: columns as isize, column_stride: 1 }
    }

    /// Elements of `view` from `offset` on.
    #[inline]
    pub fn of(view: &View<'_>, offset: isize, row_stride: isize, column_stride: isize) -> Self {
        let (address, dtype) = (view.base().cast_mut(), view.dtype());
        Self { address, dtype, row_stride, column_stride }.moved(offset)
    }

    /// As [`Self::of`], for rows and columns given as `(count, stride)`.
    ///
    /// It panics if one of their elements is outside the view's memory.
    #[inline]
    pub fn checked(
        view: &View<'_>,
        offset: isize,
        rows: (usize, isize),
        columns: (usize, isize),
    ) -> Self {
        let [down, across] =
            [rows, columns].map(|(count, step)| (count as i128 - 1) * step as i128);
        let low = (offset as i128).saturating_add(down.min(0)).saturating_add(across.min(0));
        let high = (offset as i128).saturating_add(down.max(0)).saturating_add(across.max(0));
        let inside = low >= 0 && high < view.capacity() as i128;
        assert!(inside || rows.0 == 0 || columns.0 == 0, "a run leaves its buffer");
        Self::of(view, offset, rows.1, columns.1)
    }

    /// All the elements of `view` as one row, if they are adjacent in C order.
    #[inline]
    pub fn whole(view: &View<'_>) -> Option<Self> {
        view.layout().is_dense(Order::C).then(|| Self::first(view))
    }

    /// A row of adjacent elements from the first of `view` on.
    #[inline]
    pub fn first(view: &View<'_>) -> Self {
        Self::of(view, view.layout().offset as isize, 0, 1)
    }

    /// The element at the start of `words`, at every row and column.
    #[inline]
    pub fn repeating(words: &mut [u64; 2], dtype: DType) -> Self {
        Self { address: words.as_mut_ptr().cast(), dtype, row_stride: 0, column_stride: 0 }
    }

    /// Whether a block of this size is one run of adjacent elements.
    #[inline]
    pub fn is_dense(&self, rows: usize, columns: usize) -> bool {
        (self.column_stride == 1 || columns == 1)
            && (rows == 1 || self.row_stride == columns as isize)
    }

    /// The panel that starts at another row and column.
    #[inline]
    pub fn at(self, row: usize, column: usize) -> Self {
        self.moved(row as isize * self.row_stride + column as isize * self.column_stride)
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self { row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }

    /// The panel that starts this many elements further on in memory.
    #[inline]
    pub fn moved(self, elements: isize) -> Self {
        let bytes = elements.wrapping_mul(self.dtype.size() as isize);
        Self { address: self.address.wrapping_offset(bytes), ..self }
    }
}

/// Copies `rows` × `columns` elements on this thread, with the values of NumPy's `astype`.
///
/// # Safety
/// Both panels are aligned and hold that many elements, and those of `to` are writable. The two
/// are apart, or are the very same elements.
#[inline]
pub unsafe fn transfer(from: Panel, to: Panel, rows: usize, columns: usize) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        if rows * columns > strided::TINY || !transfer_tiny(&from, &to, rows, columns) {
            transfer_any(&from, &to, rows, columns);
        }
    }
}

/// Moves one element at a time if there is no cast, or one of the usual ones, and says if it did.
///
/// # Safety
/// As [`transfer`].
unsafe fn transfer_tiny(from: &Panel, to: &Panel, rows: usize, columns: usize) -> bool {
    use DType::{F32, F64, I32, I64};
    // SAFETY: the caller's promise is passed on, with the types of the two dtypes.
    unsafe {
        match (from.dtype, to.dtype) {
            (a, b) if a == b => strided::copy_tiny(from, to, rows, columns),
            (F64, F32) => strided::map_tiny(from, to, rows, columns, |x: f64| x as f32),
            (F32, F64) => strided::map_tiny(from, to, rows, columns, |x: f32| f64::from(x)),
            (I32, I64) => strided::map_tiny(from, to, rows, columns, |x: i32| i64::from(x)),
            _ => return false,
        }
    }
    true
}

/// # Safety
/// As [`transfer`].
unsafe fn transfer_any(&from: &Panel, &to: &Panel, rows: usize, columns: usize) {
    if rows == 0 || columns == 0 {
        return;
    }
    let apart = from.address != to.address;
    // SAFETY: each branch is given the caller's elements, or rows of them.
    unsafe {
        if cast::keeps_bits(from.dtype, to.dtype) {
            strided::copy(from, to, rows, columns);
        } else if apart && from.is_dense(rows, columns) && to.is_dense(rows, columns) {
            cast::run(from, to, rows * columns);
        } else if apart && from.column_stride == 1 && to.column_stride == 1 && columns >= SHORT_ROW
        {
            (0..rows).for_each(|row| cast::run(from.at(row, 0), to.at(row, 0), columns));
        } else {
            cast_in_stages(from, to, rows, columns);
        }
    }
}

/// Casts the element at the start of a word. For a complex128 the word is the real part, and the
/// imaginary one is 0.
#[inline]
pub fn cast_word(mut word: u64, from: DType, to: DType) -> u64 {
    // Java's numbers with the usual floats, for which choosing a loop would take most of an op's time.
    match (from, to) {
        (DType::F64, DType::F32) => return (f64::from_bits(word) as f32).to_bits().into(),
        (DType::F64, DType::F64) => return word,
        _ => {}
    }
    let [from, to] = [from, to].map(|dtype| if dtype == DType::C128 { DType::F64 } else { dtype });
    let mut cast = 0u64;
    let panel = |word: *mut u64, dtype| Panel::dense(word.cast(), dtype, 1);
    // SAFETY: a word holds one element of any other dtype.
    unsafe { transfer(panel(&raw mut word, from), panel(&raw mut cast, to), 1, 1) };
    cast
}

/// Gathers, casts and scatters, a part at a time.
///
/// # Safety
/// As [`transfer`].
#[inline(never)]
unsafe fn cast_in_stages(from: Panel, to: Panel, rows: usize, columns: usize) {
    const BYTES: usize = STAGE_BYTES / 2;
    let mut stages = [const { MaybeUninit::<Stage<BYTES>>::uninit() }; 2];
    let [before, after] = stages.each_mut().map(|stage| stage.as_mut_ptr().cast());
    let room = BYTES / from.dtype.size().max(to.dtype.size());
    in_parts(from, to, [rows, columns], room, |from, to, rows, columns| {
        let gathered = Panel::dense(before, from.dtype, columns);
        let direct = to.is_dense(rows, columns);
        let result = if direct { to } else { Panel::dense(after, to.dtype, columns) };
        // SAFETY: a part fits either stage, and lies in the caller's panels.
        unsafe {
            strided::copy(from, gathered, rows, columns);
            cast::run(gathered, result, rows * columns);
            if !direct {
                strided::copy(result, to, rows, columns);
            }
        }
    });
}

/// Calls `work` on parts of a block that have at most `room` elements.
#[inline]
pub(crate) fn in_parts(
    from: Panel,
    to: Panel,
    [rows, columns]: [usize; 2],
    room: usize,
    mut work: impl FnMut(Panel, Panel, usize, usize),
) {
    if rows * columns <= room {
        return work(from, to, rows, columns);
    }
    let width = columns.min(room);
    let height = room / width;
    for row in (0..rows).step_by(height) {
        for column in (0..columns).step_by(width) {
            let (from, to) = (from.at(row, column), to.at(row, column));
            work(from, to, height.min(rows - row), width.min(columns - column));
        }
    }
}
