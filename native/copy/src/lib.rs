//! Copies and casts between any two layouts, and the pieces that other kernels walk memory with.

mod axes;
mod cast;
mod halves;
mod joint;
mod large;
mod panel;
pub mod pool;
mod range;
mod stacks;
mod stream;
mod strided;
mod transpose;
mod walk;

pub use axes::{coalesce, sort_axes};
pub use joint::{Axes, Axis, broadcast_strides};
pub use panel::{Panel, cast_word, transfer};
pub use range::check_range;
use smallvec::smallvec;
pub use stream::{LINE, Streams};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Element, Layout, Result};
pub use walk::{Block, Layouts, Walk};

/// The bytes in one task: enough to pay for handing it to a worker.
const TASK_BYTES: usize = 64 << 10;

/// Up to this many elements are in the L1 cache in any order, so they need no blocks.
pub const FEW: usize = 256;

/// Copies `source`, broadcast to the shape of `destination`, with the values of NumPy's `astype`.
///
/// The two are apart, or are the very same elements.
pub fn copy(_: Context<'_>, source: &View<'_>, destination: &mut ViewMut<'_>) -> Result<()> {
    if copy_run(source, destination) {
        return Ok(());
    }
    if !(1..=FEW).contains(&destination.length()) {
        return copy_in_blocks(source, destination);
    }
    let (to, from) = (destination.layout(), source.layout());
    let step = broadcast_strides(from, &to.shape)?;
    let mut axes = Axes::new([to.offset as isize, from.offset as isize]);
    for (axis, (size, stride)) in to.axes().enumerate() {
        axes.push(size, [stride, step(axis)]);
    }
    // SAFETY: the axes reach the elements of the two views.
    unsafe { transfer_axes(source, destination.base_mut(), destination.dtype(), &mut axes) };
    Ok(())
}

/// Copies `source` into the positions of `axis` from `start` on. Their other axes are equal.
pub fn copy_to_part(
    source: &View<'_>,
    destination: &mut ViewMut<'_>,
    axis: usize,
    start: usize,
) -> Result<()> {
    let (to, from) = (destination.layout(), source.layout());
    let offset = to.offset.wrapping_add_signed(to.strides[axis].wrapping_mul(start as isize));
    if !(1..=FEW).contains(&from.length()) {
        let mut part = Layout { offset, ..to.clone() };
        part.shape[axis] = from.shape[axis];
        return copy_in_blocks(source, &mut destination.with_layout_mut(part)?);
    }
    assert_eq!(to.rank(), from.rank());
    let mut axes = Axes::new([offset as isize, from.offset as isize]);
    for (i, ((room, stride), (size, step))) in to.axes().zip(from.axes()).enumerate() {
        assert!(if i == axis { room.saturating_sub(start) >= size } else { room == size });
        axes.push(size, [stride, step]);
    }
    // SAFETY: the axes reach the source's elements, and were checked against the destination's.
    unsafe { transfer_axes(source, destination.base_mut(), destination.dtype(), &mut axes) };
    Ok(())
}

/// Fills `values`, which are as many, with the elements of `source` in C order, cast to `T`.
#[inline]
pub fn load_all<T: Element>(source: &View<'_>, values: &mut [T]) -> Result<()> {
    assert_eq!(source.length(), values.len());
    if !(1..=FEW).contains(&values.len()) {
        return copy_in_blocks(source, &mut ViewMut::dense(values, source.shape()));
    }
    let mut axes = Axes::new([0, source.layout().offset as isize]);
    source.layout().axes().for_each(|(size, step)| axes.push(size, [0, step]));
    axes.make_dense(0);
    // SAFETY: the axes reach the elements of the view and of the slice.
    unsafe { transfer_axes(source, values.as_mut_ptr().cast(), T::DTYPE, &mut axes) };
    Ok(())
}

/// # Safety
/// The first operand of `axes` reaches writable elements of `dtype` from `base`, and the second
/// elements of `source`. The two are as [`transfer`] asks.
#[inline(always)]
unsafe fn transfer_axes(source: &View<'_>, base: *mut u8, dtype: DType, axes: &mut Axes<2>) {
    axes.sort();
    axes.coalesce();
    axes.visit_planes(|[to, from], rows, columns| {
        let (row_stride, column_stride) = (rows.strides[0], columns.strides[0]);
        let to = Panel { address: base, dtype, row_stride, column_stride }.moved(to);
        let from = Panel::of(source, from, rows.strides[1], columns.strides[1]);
        // SAFETY: the caller's promise, for one plane.
        unsafe { transfer(from, to, rows.size, columns.size) }
    });
}

/// Copies if each side is one run that a single task takes, and says if it did.
#[inline(always)]
fn copy_run(source: &View<'_>, destination: &mut ViewMut<'_>) -> bool {
    let size = source.dtype().size().max(destination.dtype().size());
    let Some(from) = Panel::whole(source) else { return false };
    let Some(to) = Panel::whole(destination) else { return false };
    let length = source.length();
    let suits = source.shape().iter().eq(destination.shape()) && length <= TASK_BYTES / size;
    if suits {
        // SAFETY: each panel is all the elements of its view.
        unsafe { transfer(from, to, 1, length) };
    }
    suits
}

/// As [`copy_run`] for several tasks, which are spared the cost of a walk.
fn copy_long_run(source: &View<'_>, destination: &View<'_>) -> bool {
    let size = source.dtype().size().max(destination.dtype().size());
    let suits = source.shape() == destination.shape()
        && [source, destination].into_iter().all(|view| Panel::whole(view).is_some())
        && !is_streamed(destination, size);
    if suits {
        pool::run_ranges(source.length(), TASK_BYTES / size, |range| {
            let [from, to] =
                [source, destination].map(|view| Panel::first(view).at(0, range.start));
            // SAFETY: the range lies inside both views, and no other has its elements.
            unsafe { transfer(from, to, 1, range.len()) };
        });
    }
    suits
}

/// Whether to write past the caches, in a copy whose wider elements have `size` bytes.
fn is_streamed(destination: &View<'_>, size: usize) -> bool {
    // The parts of a concatenation push each other out of the caches as one large copy would.
    let whole = destination.capacity().min(destination.length().saturating_mul(4));
    Streams::pay_for(whole.saturating_mul(size) / 2)
}

#[inline(never)]
fn copy_in_blocks(source: &View<'_>, destination: &mut ViewMut<'_>) -> Result<()> {
    let size = source.dtype().size().max(destination.dtype().size());
    if copy_run(source, destination) {
        return Ok(());
    }
    if copy_long_run(source, destination) {
        return Ok(());
    }
    let from = source.layout().broadcast_to(destination.shape())?;
    if stacks::copy(source, &from, destination) || large::transpose(source, &from, destination) {
        return Ok(());
    }
    let layouts = smallvec![destination.layout().clone(), from];
    let walk = Walk::new(layouts, TASK_BYTES / size, panel::STAGE_BYTES / size);
    let destination: &View<'_> = destination;
    let is_streamed = is_streamed(destination, size);
    crate::pool::run_ranges(walk.blocks(), TASK_BYTES / size / walk.block_length(), |blocks| {
        let streams = is_streamed.then(Streams::default);
        walk.visit(blocks, |block| {
            let (to, from) = (block.panel(0, destination), block.panel(1, source));
            // SAFETY: blocks lie inside the views, and no two share an index of the destination.
            unsafe {
                match &streams {
                    Some(streams) => streams.transfer(from, to, block.rows, block.columns),
                    None => transfer(from, to, block.rows, block.columns),
                }
            }
        });
    });
    Ok(())
}

/// Fills `values` with the elements at `offset`, `offset + stride` and so on, cast to `T`.
///
/// Offsets count from [`View::base`]. It panics if one is outside the view's memory.
#[inline]
pub fn load<T: Element>(source: &View<'_>, offset: isize, stride: isize, values: &mut [T]) {
    let from = run(source, offset, stride, values.len());
    let to = Panel::dense(values.as_mut_ptr().cast(), T::DTYPE, values.len());
    // SAFETY: `run` checked the source, and the slice is writable.
    unsafe { transfer(from, to, 1, values.len()) }
}

/// Casts `values` into the elements at `offset`, `offset + stride` and so on.
///
/// It panics as [`load`] does. Threads can share the view, and write different elements.
#[inline]
pub fn store<T: Element>(values: &[T], destination: &ViewMut<'_>, offset: isize, stride: isize) {
    let from = Panel::dense(values.as_ptr().cast_mut().cast(), T::DTYPE, values.len());
    // SAFETY: `run` checks the destination, which a `ViewMut` promises is writable.
    unsafe { transfer(from, run(destination, offset, stride, values.len()), 1, values.len()) }
}

#[inline]
fn run(view: &View<'_>, offset: isize, stride: isize, length: usize) -> Panel {
    Panel::checked(view, offset, (1, 0), (length, stride))
}
