//! Moves elements without changing their bits.

use std::mem::MaybeUninit;
use std::ops::RangeInclusive;

use tandem_simd::pulp::{Simd, WithSimd};

use crate::panel::{SHORT_ROW, STAGE_BYTES, Stage, in_parts};
use crate::transpose::{VECTOR_BYTES, transpose};
use crate::{LINE, Panel};

macro_rules! by_size {
    ($dtype:expr, $function:ident $arguments:tt) => {
        match $dtype.width() {
            tandem_base::Width::One => $function::<u8> $arguments,
            tandem_base::Width::Two => $function::<u16> $arguments,
            tandem_base::Width::Four => $function::<u32> $arguments,
            tandem_base::Width::Eight => $function::<u64> $arguments,
            tandem_base::Width::Sixteen => $function::<[u64; 2]> $arguments,
        }
    };
}

/// Up to this many elements are moved sooner than a vector loop is chosen.
pub(crate) const TINY: usize = 32;

/// # Safety
/// As [`crate::transfer`], for dtypes of one size.
#[inline]
pub(crate) unsafe fn copy_tiny(from: &Panel, to: &Panel, rows: usize, columns: usize) {
    // SAFETY: the caller's promise is passed on, with a type of the elements' size.
    unsafe { by_size!(to.dtype, copy_tiny_as(from, to, rows, columns)) }
}

/// # Safety
/// As [`copy_tiny`], and `T` has the elements' size.
#[inline(always)]
unsafe fn copy_tiny_as<T: Copy>(from: &Panel, to: &Panel, rows: usize, columns: usize) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        if rows == 1 && columns > 4 && from.column_stride == 1 && to.column_stride == 1 {
            from.address.cast::<T>().copy_to(to.address.cast(), columns);
        } else {
            map_tiny(from, to, rows, columns, |x: T| x);
        }
    }
}

/// # Safety
/// As [`crate::transfer`], for elements of `A` and of `B`.
#[inline(always)]
pub(crate) unsafe fn map_tiny<A: Copy, B>(
    from: &Panel,
    to: &Panel,
    rows: usize,
    columns: usize,
    cast: impl Fn(A) -> B,
) {
    let (mut source, mut target) = (from.address.cast::<A>(), to.address.cast::<B>());
    for _ in 0..rows {
        for i in 0..columns as isize {
            // SAFETY: the element lies in both panels. A volatile read keeps the loop a plain one.
            unsafe {
                let value = source.offset(i * from.column_stride).read_volatile();
                target.offset(i * to.column_stride).write(cast(value));
            }
        }
        source = source.wrapping_offset(from.row_stride);
        target = target.wrapping_offset(to.row_stride);
    }
}

/// # Safety
/// As [`crate::transfer`], for a block that is not empty and dtypes of one size.
pub(crate) unsafe fn copy(from: Panel, to: Panel, rows: usize, columns: usize) {
    if rows * columns <= TINY {
        // SAFETY: the caller's promise is passed on.
        return unsafe { copy_tiny(&from, &to, rows, columns) };
    }
    // SAFETY: the caller's promise is passed on, with a type of the elements' size.
    unsafe { by_size!(to.dtype, copy_as(from, to, rows, columns)) }
}

/// # Safety
/// As [`transpose`].
pub(crate) unsafe fn transpose_whole(from: Panel, to: Panel, rows: usize, columns: usize) {
    // SAFETY: the caller's promise is passed on, with a type of the elements' size.
    unsafe { by_size!(to.dtype, transpose(from, to, rows, columns)) }
}

/// # Safety
/// As [`copy`], and `T` has the elements' size.
unsafe fn copy_as<T: Copy>(from: Panel, to: Panel, rows: usize, columns: usize) {
    let is_one_run = |panel: Panel| panel.row_stride == panel.column_stride * columns as isize;
    let fills_vectors = rows.min(columns) * size_of::<T>() >= VECTOR_BYTES;
    let crosses = from.row_stride == 1 && from.column_stride.unsigned_abs() > 1;
    let rows = if rows > 1 && is_one_run(from) && is_one_run(to) {
        Rows { from, to, rows: 1, columns: rows * columns, element: [] as [T; 0] }
    } else if fills_vectors && crosses && to.column_stride == 1 {
        // SAFETY: the caller's promise is passed on.
        return unsafe { copy_across::<T>(from, to, rows, columns) };
    } else if columns < SHORT_ROW / 2 && rows > columns {
        // Each pass down a column then finds the lines of the one before in the cache.
        let room = STAGE_BYTES / size_of::<T>();
        return in_parts(from, to, [rows, columns], room, |from, to, columns, rows| {
            let (from, to) = (from.transposed(), to.transposed());
            tandem_simd::dispatch(Rows { from, to, rows, columns, element: [] as [T; 0] });
        });
    } else {
        Rows { from, to, rows, columns, element: [] }
    };
    tandem_simd::dispatch(rows);
}

/// Copies from adjacent rows to adjacent columns.
///
/// Rows a power of two apart share a cache set, so they are written whole, from a stage.
///
/// # Safety
/// As [`copy_as`].
#[inline(never)]
unsafe fn copy_across<T: Copy>(from: Panel, to: Panel, rows: usize, columns: usize) {
    let pitch = columns * size_of::<T>();
    let is_crowded = pitch.is_multiple_of(1024) && rows * pitch > STAGE_BYTES;
    if to.is_dense(rows, columns) && !is_crowded {
        // SAFETY: the caller's promise is passed on.
        return unsafe { transpose::<T>(from, to, rows, columns) };
    }
    let mut stage = MaybeUninit::<Stage>::uninit();
    let room = STAGE_BYTES / size_of::<T>();
    // A part has rows enough to use whole cache lines of the source.
    let width = room / rows.min(LINE / size_of::<T>());
    for first in (0..columns).step_by(width) {
        let (from, to) = (from.at(0, first), to.at(0, first));
        in_parts(from, to, [rows, width.min(columns - first)], room, |from, to, rows, columns| {
            let staged = Panel::dense(stage.as_mut_ptr().cast(), to.dtype, columns);
            // SAFETY: a part fits the stage, and lies in the caller's panels.
            unsafe { transpose::<T>(from, staged, rows, columns) };
            tandem_simd::dispatch(Rows { from: staged, to, rows, columns, element: [] as [T; 0] });
        });
    }
}

/// Evenly spaced matrices of one dtype, whose columns are adjacent in the destination.
pub(crate) struct Stack {
    pub to: Panel,
    pub from: Panel,
    /// From one matrix to the next, on those two sides.
    pub steps: [isize; 2],
    /// The matrices, their rows and their columns.
    pub sizes: [usize; 3],
}

/// # Safety
/// As [`crate::transfer`] for each matrix. The source's rows are adjacent, or else its columns are
/// and make one of the [`SHORT_RUNS`].
pub(crate) unsafe fn copy_stack(Stack { to, from, steps, sizes }: Stack) {
    let [count, rows, columns] = sizes;
    let matrices = (0..count as isize).map(|i| (from.moved(i * steps[1]), to.moved(i * steps[0])));
    if from.column_stride != 1 {
        // SAFETY: the caller's promise is passed on.
        return matrices.for_each(|(from, to)| unsafe { transpose_whole(from, to, rows, columns) });
    }
    let size = to.dtype.size();
    let [down, pitch, next] = [from.row_stride, to.row_stride, steps[1]].map(|s| s * size as isize);
    tandem_simd::dispatch(tandem_simd::inlined(
        #[inline(always)]
        || {
            for (from, to) in matrices {
                for row in 0..rows as isize {
                    // SAFETY: the row lies in both panels, and is a short run.
                    unsafe {
                        let source = from.address.offset(row * down);
                        let target = to.address.offset(row * pitch);
                        short_run(source, source.wrapping_offset(2 * next), target, columns * size);
                    }
                }
            }
        },
    ));
}

/// A copy row by row. Whoever makes one promises what [`copy_as`] asks.
struct Rows<T> {
    from: Panel,
    to: Panel,
    rows: usize,
    columns: usize,
    element: [T; 0],
}

impl<T: Copy> WithSimd for Rows<T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { from, to, rows, columns, element: [] } = self;
        for row in 0..rows as isize {
            // SAFETY: the row lies in both panels.
            unsafe {
                let source = from.address.cast::<T>().offset(row * from.row_stride);
                let target = to.address.cast::<T>().offset(row * to.row_stride);
                // Constant strides let the compiler use broadcasts and shuffles.
                match (from.column_stride, to.column_stride) {
                    (1, 1) if SHORT_RUNS.contains(&(columns * size_of::<T>())) => {
                        // The CPU does not foresee rows that lie pages apart.
                        let ahead = source.wrapping_offset(8 * from.row_stride);
                        short_run(
                            source.cast(),
                            ahead.cast(),
                            target.cast(),
                            columns * size_of::<T>(),
                        )
                    }
                    (1, 1) if trails_in_page(source, target) => run(source, 1, target, 1, columns),
                    (1, 1) => source.copy_to(target, columns),
                    (0, 1) => {
                        let value = MaybeUninit::new(source.read());
                        std::slice::from_raw_parts_mut(target.cast(), columns).fill(value);
                    }
                    (-1, 1) => run(source, -1, target, 1, columns),
                    (2, 1) => run(source, 2, target, 1, columns),
                    (3, 1) => run(source, 3, target, 1, columns),
                    (step, stride) => run(source, step, target, stride, columns),
                }
            }
        }
    }
}

/// In bytes: those for which a call of `memcpy` takes longer than the copy.
pub(crate) const SHORT_RUNS: RangeInclusive<usize> = size_of::<Step>()..=8 * LINE;
type Step = MaybeUninit<[u8; 32]>;

/// Starts to fetch as many bytes from `ahead`.
///
/// # Safety
/// `bytes` is in [`SHORT_RUNS`], and that many can be read and written, apart or in one place.
#[inline(always)]
unsafe fn short_run(source: *const u8, ahead: *const u8, target: *mut u8, bytes: usize) {
    let step = |at: usize| {
        tandem_simd::prefetch(ahead.wrapping_add(at));
        // SAFETY: the last step ends with the run, and a step needs no alignment.
        unsafe { target.add(at).cast::<Step>().write(source.add(at).cast::<Step>().read()) }
    };
    let (last, mut at) = (bytes - size_of::<Step>(), 0);
    while at < last {
        step(at);
        at += size_of::<Step>();
    }
    step(last);
}

/// On AMD Zen, `memcpy` is nine times slower to a place just past the source's within a page.
#[inline(always)]
fn trails_in_page<T>(source: *const T, target: *mut T) -> bool {
    (1..32).contains(&(target.addr().wrapping_sub(source.addr()) % 4096))
}

/// # Safety
/// `length` elements at these strides can be read and written.
#[inline(always)]
unsafe fn run<T: Copy>(
    source: *const T,
    step: isize,
    target: *mut T,
    stride: isize,
    length: usize,
) {
    for i in 0..length as isize {
        // SAFETY: `i` is below the length.
        unsafe { target.offset(i * stride).write(source.offset(i * step).read()) }
    }
}
