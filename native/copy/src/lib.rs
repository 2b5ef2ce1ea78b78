//! Copies and casts between any two layouts, and the pieces that other kernels walk memory with.

mod axes;
mod cast;
mod halves;
mod large;
mod panel;
mod range;
mod stream;
mod strided;
mod transpose;
mod walk;

pub use axes::{coalesce, sort_axes};
pub use panel::{Panel, cast_word, transfer};
pub use range::check_range;
use smallvec::smallvec;
pub use stream::{LINE, Streams};
use tandem_base::{Element, Result};
use tandem_view::{Context, View, ViewMut};
pub use walk::{Block, Layouts, Walk};

/// The bytes in one task: enough to pay for waking a worker.
const TASK_BYTES: usize = 256 << 10;

/// Copies `source`, broadcast to the shape of `destination`, with the values of NumPy's `astype`.
///
/// The two are apart, or are the very same elements.
pub fn copy(_: Context<'_>, source: &View<'_>, destination: &mut ViewMut<'_>) -> Result<()> {
    let size = source.dtype().size().max(destination.dtype().size());
    if let Some((from, to)) = Panel::whole(source).zip(Panel::whole(destination))
        && source.shape() == destination.shape()
        && source.length() <= TASK_BYTES / size
    {
        // SAFETY: each panel is all the elements of its view.
        unsafe { transfer(from, to, 1, source.length()) };
        return Ok(());
    }
    let from = source.layout().broadcast_to(destination.shape())?;
    if large::transpose(source, &from, destination) {
        return Ok(());
    }
    let layouts = smallvec![destination.layout().clone(), from];
    let walk = Walk::new(layouts, TASK_BYTES / size, panel::STAGE_BYTES / size);
    let destination: &View<'_> = destination;
    tandem_pool::run_ranges(walk.blocks(), TASK_BYTES / size / walk.block_length(), |blocks| {
        walk.visit(blocks, |block| {
            let (to, from) = (block.panel(0, destination), block.panel(1, source));
            // SAFETY: blocks lie inside the views, and no two share an index of the destination.
            unsafe { transfer(from, to, block.rows, block.columns) }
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

fn run(view: &View<'_>, offset: isize, stride: isize, length: usize) -> Panel {
    let capacity = tandem_base::with_element!(view.dtype(), T => view.memory::<T>().len());
    let inside = |offset: i128| (0..capacity as i128).contains(&offset);
    let last = offset as i128 + (length as i128 - 1) * stride as i128;
    assert!(length == 0 || (inside(offset as i128) && inside(last)), "a run leaves its buffer");
    Panel::of(view, offset, 0, stride)
}
