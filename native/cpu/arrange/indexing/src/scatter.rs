//! Writes or adds to picked elements.
//!
//! Each element meets its values in their C order. Threads share out an axis of the table that is
//! not picked from, or else the positions, so no two reach one element and the result never depends
//! on their number.

use std::num::Wrapping;
use std::ops::Add;
use std::ptr::NonNull;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Bool, Complex, DType, Layout, Order, Result, bf16, f16};
use tandem_copy::Axes;

use crate::pairs::{LONG_ROW, PairLoop, Pairs, Part, by_size};
use crate::selection::{POSITIONS, Selection, TABLE};
use crate::{Subscript, TASK_LENGTH};

/// Threads that write closer together than this fight over cache lines.
const SHARE_BYTES: usize = 512;
/// Shorter pieces of rows do not stream well.
const SHORTEST_CUT_BYTES: usize = 16 << 10;
/// Most picks from a table of this size miss a core's own caches.
const UNCACHED_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Replace,
    Add,
}

/// Combines `values`, cast and broadcast, into the elements of `table` under `subscript`.
pub fn scatter(
    context: Context<'_>,
    values: &View<'_>,
    subscript: Subscript<'_>,
    combine: Combine,
    table: &mut ViewMut<'_>,
) -> Result<()> {
    if values.dtype() != table.dtype() {
        return context.with_temporary(table.dtype(), values.shape(), |cast| {
            tandem_copy::copy(context, values, cast)?;
            scatter(context, cast, subscript, combine, table)
        });
    }
    let write = pair_loop(combine, table.dtype());
    let work = |selection: &Selection<'_>, axes: &mut Axes<3>| {
        apply(selection, axes, subscript.axis, write)
    };
    // Saving the table, to undo the work after a bad position, costs less than checking them all
    // first if it is smaller than they are.
    let bytes = |view: &View<'_>| view.length().saturating_mul(view.dtype().size());
    let pays = subscript.can_go_unchecked(table)
        && subscript.indices[0].length() >= TASK_LENGTH
        && bytes(table) <= bytes(&subscript.indices[0]) / 2;
    // Without room for it, they are checked.
    let room = pays.then(|| context.scratch::<u64>(bytes(table).div_ceil(8)).ok()).flatten();
    if let Some(mut room) = room {
        let (address, layout) =
            (NonNull::from(&mut *room).cast(), Layout::dense(table.shape(), Order::C));
        // SAFETY: the room is aligned, holds the table's elements, and outlives the view.
        let mut saved = unsafe { ViewMut::new(address, table.length(), table.dtype(), layout) }?;
        tandem_copy::copy(context, table, &mut saved)?;
        if subscript.resolve_unchecked(table, values, &work).is_ok() {
            return Ok(());
        }
        tandem_copy::copy(context, &saved, table)?;
    }
    subscript.resolve(context, table, values, &work)
}

/// The selection's table is writable.
fn apply(selection: &Selection<'_>, axes: &mut Axes<3>, picked_axis: usize, write: PairLoop) {
    let table = selection.views[TABLE];
    // The axes that positions decide share one width, so they stay in the order that settles
    // which of two values comes last.
    let picked = table.layout().strides[picked_axis];
    axes.sort_by_width(|axis| match axis.strides[TABLE] {
        0 => picked.unsigned_abs(),
        stride => stride.unsigned_abs(),
    });
    axes.coalesce();
    let shared = share_out(axes, table.dtype());
    if let Some(count) = shared.and_then(|(axis, share)| parts(axes, axis, share, table)) {
        let axes = &*axes;
        return tandem_copy::pool::run_ranges(count, 1, |part| {
            // SAFETY: the axes are the selection's, the table is writable, and no two parts reach
            // one element of it.
            unsafe { selection.run_planes((write, Part { index: part.start, count }), axes) }
        });
    }
    let write = (write, Part::WHOLE);
    let Some((axis, share)) = shared else {
        // SAFETY: the axes are the selection's, and the table is writable.
        return unsafe { selection.run_planes(write, axes) };
    };
    tandem_copy::pool::run_ranges(axes[axis].size, share, |range| {
        // SAFETY: as above, and no two ranges reach one element of the table.
        unsafe { selection.run_planes(write, &axes.narrowed(axis, range)) }
    });
}

/// The axis to cut into tasks and how much of it each takes, if there is work for several.
#[inline]
fn share_out(axes: &Axes<3>, dtype: DType) -> Option<(usize, usize)> {
    let worth = Some(axes.length() / TASK_LENGTH).filter(|&tasks| tasks > 1)?;
    let reach = |&axis: &usize| axes[axis].strides[TABLE].unsigned_abs() * (axes[axis].size - 1);
    let axis = (0..axes.len()).max_by_key(reach)?;
    let most = (reach(&axis) + 1) * dtype.size() / SHARE_BYTES;
    Some((axis, axes[axis].size.div_ceil(most.min(worth).clamp(1, tandem_copy::pool::threads()))))
}

/// Into how many parts to deal the positions, if that beats cutting `axis` into shares. Each part
/// reads all the positions, so it pays only where one stands for a long row or a cache miss.
fn parts(axes: &Axes<3>, axis: usize, share: usize, table: &View<'_>) -> Option<usize> {
    let (inner, size) = (axes.innermost(), table.dtype().size());
    let most = if inner.strides == [1, 1, 0] {
        let cuts_rows = axis + 1 == axes.len() && share * size < SHORTEST_CUT_BYTES;
        if cuts_rows && inner.size * size >= LONG_ROW { inner.size * size / 32 } else { 1 }
    } else {
        let is_uncut = share >= axes[axis].size && inner.strides[POSITIONS] != 0;
        if is_uncut && table.length() * size >= UNCACHED_BYTES { 16 } else { 1 }
    };
    let count = most.min(axes.length() / TASK_LENGTH).min(table.length() * size / (16 << 10));
    Some(count.min(tandem_copy::pool::threads())).filter(|&count| count > 1)
}

fn pair_loop(combine: Combine, dtype: DType) -> PairLoop {
    match (combine, dtype) {
        (Combine::Replace, _) => by_size!(dtype.width(), replace),
        (Combine::Add, DType::Bool) => add_truth,
        #[cfg(target_arch = "x86_64")]
        (Combine::Add, DType::F16) if is_x86_feature_detected!("f16c") => add_with_f16c,
        (Combine::Add, DType::F16) => add::<f16>,
        (Combine::Add, DType::BF16) => add::<bf16>,
        (Combine::Add, DType::F32) => add::<f32>,
        (Combine::Add, DType::F64) => add::<f64>,
        (Combine::Add, DType::C64) => add::<Complex<f32>>,
        (Combine::Add, DType::C128) => add::<Complex<f64>>,
        (Combine::Add, DType::I8 | DType::U8) => add_wrapping::<u8>,
        (Combine::Add, DType::I16 | DType::U16) => add_wrapping::<u16>,
        (Combine::Add, DType::I32 | DType::U32) => add_wrapping::<u32>,
        (Combine::Add, DType::I64 | DType::U64) => add_wrapping::<u64>,
    }
}

/// # Safety
/// As [`Pairs::visit`], and the table is writable.
unsafe fn replace<T: Copy>(pairs: &Pairs<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe { pairs.copy::<T>(|picked, value| (value, picked)) }
}

/// # Safety
/// As [`replace`].
unsafe fn add<T: Copy + Add<Output = T>>(pairs: &Pairs<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe { pairs.visit::<T>(|picked, value| *picked = *picked + *value) }
}

/// `f16`'s own sum makes a call for each of its three conversions.
///
/// # Safety
/// As [`replace`], and the CPU has F16C.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "f16c")]
unsafe fn add_with_f16c(pairs: &Pairs<'_>) {
    use std::arch::x86_64::*;
    let widen = |bits: u16| _mm_cvtph_ps(_mm_cvtsi32_si128(bits.into()));
    let narrow = |x| _mm_cvtsi128_si32(_mm_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(x)) as u16;
    // SAFETY: the caller's promise is passed on.
    unsafe {
        pairs.visit(|picked, value| *picked = narrow(_mm_add_ss(widen(*picked), widen(*value))))
    }
}

/// # Safety
/// As [`replace`].
unsafe fn add_wrapping<T: Copy>(pairs: &Pairs<'_>)
where
    Wrapping<T>: Add<Output = Wrapping<T>>,
{
    // SAFETY: the caller's promise is passed on, and `Wrapping` is transparent.
    unsafe { add::<Wrapping<T>>(pairs) }
}

/// # Safety
/// As [`replace`].
unsafe fn add_truth(pairs: &Pairs<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        pairs.visit::<Bool>(|picked, value| *picked = Bool::new((*picked).0 | (*value).0 != 0))
    }
}
