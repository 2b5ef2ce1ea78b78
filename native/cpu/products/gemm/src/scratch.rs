//! Scratch space for kernels that are built on products.

use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_base::{Layout, Order, Result};

use crate::{Number, Target};

const GAP_BYTES: usize = 4 << 10;

/// Runs `task(scratch, index)` for each index below `tasks`, giving each thread `length` elements
/// of scratch space that start on a cache line.
pub fn run_with_scratch<T: Number>(
    context: Context<'_>,
    tasks: usize,
    length: usize,
    task: &(dyn Fn(&mut [T], usize) + Sync),
) -> Result<()> {
    let threads = if tasks > 1 { tandem_copy::pool::threads().min(tasks) } else { 1 };
    if length == 0 {
        tandem_copy::pool::run_on(threads, tasks, &|_, index| task(&mut [], index));
        return Ok(());
    }
    let [length] = in_lines([length]);
    // A prefetcher that ran on into the next share would take its lines from the core that writes them.
    let pitch = length + if threads > 1 { GAP_BYTES / size_of::<T>() } else { 0 };
    let mut scratch = context.scratch::<T>(pitch.saturating_mul(threads))?;
    let shares = Target::dense(&mut scratch, threads, pitch).block(0..threads, 0..length);
    tandem_copy::pool::run_on(threads, tasks, &|worker, index| {
        // SAFETY: a worker's number, and so its row, belongs to one thread for the whole call.
        task(unsafe { shares.row_mut(worker) }, index);
    });
    Ok(())
}

/// Rounds the lengths of parts of scratch space up to whole cache lines.
#[inline]
pub fn in_lines<const N: usize>(lengths: [usize; N]) -> [usize; N] {
    // The cap keeps their sum from overflowing, and is still too much to allocate.
    lengths.map(|length| length.min(1 << 56).next_multiple_of(16))
}

/// Cuts parts of the given lengths from the start of `scratch`.
#[inline]
pub fn carve<T, const N: usize>(mut scratch: &mut [T], lengths: [usize; N]) -> [&mut [T]; N] {
    lengths.map(|length| scratch.split_off_mut(..length).expect("the parts were counted"))
}

/// The elements of `view` as adjacent `T`s in C order, copied into `spare` if they have to be.
pub fn dense_elements<'a, T: Number>(
    context: Context<'_>,
    view: &View<'a>,
    spare: &'a mut Option<Scratch<T>>,
) -> Result<&'a [T]> {
    if let Some(elements) = (view.dtype() == T::DTYPE).then(|| view.as_slice()).flatten() {
        return Ok(elements);
    }
    let copy = spare.insert(context.scratch(view.length())?);
    tandem_copy::copy(
        context,
        view,
        &mut ViewMut::of(copy, Layout::dense(view.shape(), Order::C))?,
    )?;
    Ok(copy)
}
