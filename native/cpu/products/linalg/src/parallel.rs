//! Shares the parts of one matrix among threads.
//!
//! The parts depend on the number of threads, so an element's arithmetic must not depend on its
//! part. Work is counted in multiply-adds of a product, or in what takes as long.

use std::ops::Range;

use parking_lot::Mutex;
use tandem_copy::pool;

use crate::block::BlockMut;
use crate::field::Field;

/// The least that is worth handing to another thread, for elements of 8 bytes: about 10 µs.
const TASK_WORK: usize = 200_000;
/// The work of one element in a pass that memory bounds.
pub const PASS: usize = 16;
/// So many columns fill the tiles of every instruction set.
const COLUMNS: usize = 24;

pub fn work<const N: usize>(factors: [usize; N]) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}

/// How many tasks to make of this much work. Spare ones even out the threads' shares.
#[inline]
fn tasks_for<T: Field>(work: usize) -> usize {
    pool::cancel::progress(work);
    match work / (TASK_WORK * 8 / size_of::<T>() / T::PARTS) {
        0 | 1 => 1,
        _ if pool::threads() == 1 => 1,
        most => most.min(3 * pool::threads()),
    }
}

/// Calls `task` with the rows and columns of each of some rectangles that cover `whole`.
#[inline]
pub fn in_tiles<T: Field>(
    whole: BlockMut<'_, T>,
    work: usize,
    task: impl Fn([Range<usize>; 2], BlockMut<'_, T>) + Sync,
) {
    let ([m, n], tasks) = (whole.sizes(), tasks_for::<T>(work));
    if tasks == 1 {
        return task([0..m, 0..n], whole);
    }
    let mut parts = [1, 1];
    while parts[0] * parts[1] < tasks {
        parts[usize::from(m / parts[0] < n / parts[1])] += 1;
    }
    in_grid(whole, parts, &task);
}

/// As [`in_tiles`], with whole rows.
#[inline]
pub fn in_rows<T: Field>(
    whole: BlockMut<'_, T>,
    work: usize,
    task: impl Fn(Range<usize>, BlockMut<'_, T>) + Sync,
) {
    match tasks_for::<T>(work) {
        1 => task(0..whole.sizes()[0], whole),
        tasks => in_grid(whole, [tasks, 1], &|[rows, _], part| task(rows, part)),
    }
}

/// As [`in_tiles`], with whole columns.
#[inline]
pub fn in_columns<T: Field>(
    whole: BlockMut<'_, T>,
    work: usize,
    task: impl Fn(Range<usize>, BlockMut<'_, T>) + Sync,
) {
    match tasks_for::<T>(work) {
        1 => task(0..whole.sizes()[1], whole),
        tasks => in_grid(whole, [1, tasks], &|[_, columns], part| task(columns, part)),
    }
}

type TileTask<'a, T> = &'a (dyn Fn([Range<usize>; 2], BlockMut<'_, T>) + Sync);

fn in_grid<T: Field>(whole: BlockMut<'_, T>, parts: [usize; 2], task: TileTask<'_, T>) {
    let [m, n] = whole.sizes();
    let height = m.div_ceil(parts[0]).max(1).next_multiple_of(3 * T::LINE);
    let width = n.div_ceil(parts[1]).max(1).next_multiple_of(COLUMNS);
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    pool::run(down * across, |index| {
        let (top, left) = (index % down * height, index / down * width);
        let (rows, columns) = (top..m.min(top + height), left..n.min(left + width));
        // SAFETY: each index has a rectangle of its own.
        task([rows.clone(), columns.clone()], unsafe { whole.shared_part(rows, columns) });
    });
}

/// Calls `task` on bands of whole rows that stay in L2 through many steps. They may be as low as a
/// cache line, where [`in_rows`] would leave threads idle.
pub fn in_bands<T: Field>(
    whole: BlockMut<'_, T>,
    work: usize,
    task: &(dyn Fn(BlockMut<'_, T>) + Sync),
) {
    let ([m, _], tasks) = (whole.sizes(), tasks_for::<T>(work).min(pool::threads()));
    let bands = m.div_ceil(24 * T::LINE).max(1).next_multiple_of(tasks);
    let height = m.div_ceil(bands).max(1).next_multiple_of(T::LINE);
    let run = |index: usize| {
        // SAFETY: each index has rows of its own.
        task(unsafe { whole.shared_part(index * height..m.min((index + 1) * height), ..) });
    };
    let bands = m.div_ceil(height);
    if tasks == 1 { (0..bands).for_each(run) } else { pool::run(bands, run) }
}

type StripTask<'a, T> = &'a (dyn Fn(Range<usize>, BlockMut<'_, T>, &mut [T]) + Sync);

/// Calls `task` on strips of whole columns that are narrow enough for a product to keep in the
/// cache. Each gets `per_column` elements of `scratch` for each of its columns.
///
/// `first` starts before them all. It is the next step's serial part, which the strips then hide.
pub fn in_strips<T: Field>(
    whole: BlockMut<'_, T>,
    (scratch, per_column): (&mut [T], usize),
    work: usize,
    first: Option<&mut (dyn FnMut() + Send)>,
    task: StripTask<'_, T>,
) {
    let (n, tasks) = (whole.sizes()[1], tasks_for::<T>(work));
    let (skipped, mut strips) =
        (usize::from(first.is_some()), n.div_ceil(COLUMNS * T::LINE).max(1));
    if tasks > 1 {
        // Each strip packs the other factor of its products again, so they are as few as can be even.
        strips = strips.next_multiple_of((pool::threads() - skipped).clamp(2, tasks));
        // The thread that is done with `first` needs some left, if they are large enough to pay.
        if work >= 80 * TASK_WORK {
            strips = strips.max(4 * skipped);
        }
    }
    let width = n.div_ceil(strips).max(COLUMNS).next_multiple_of(COLUMNS / 2);
    let strips = n.div_ceil(width);
    let (first, scratch) = (Mutex::new(first), BlockMut::of_column(scratch));
    let run = |index: usize| {
        let Some(index) = index.checked_sub(skipped) else {
            let first = first.lock().take();
            return first.into_iter().for_each(|first| first());
        };
        // Where their work differs, the last have the most.
        let columns = (strips - 1 - index) * width..n.min((strips - index) * width);
        let own = columns.start * per_column..columns.end * per_column;
        // SAFETY: each index has columns of its own, and so scratch space of its own.
        let (strip, own) =
            unsafe { (whole.shared_part(.., columns.clone()), scratch.shared_part(own, ..)) };
        task(columns, strip, own.into_column(0));
    };
    if tasks == 1 { (0..skipped + strips).for_each(run) } else { pool::run(skipped + strips, run) }
}

/// Runs both, at the same time if they have enough work.
pub fn join<R: Send>(
    work: usize,
    a: impl FnOnce() -> R + Send,
    b: impl FnOnce() -> R + Send,
) -> [R; 2] {
    if tasks_for::<f64>(work) == 1 {
        return [a(), b()];
    }
    let (a, b, results) = (Mutex::new(Some(a)), Mutex::new(Some(b)), [None, None].map(Mutex::new));
    pool::run(2, |index| {
        let (a, b) = if index == 0 { (a.lock().take(), None) } else { (None, b.lock().take()) };
        let result = a.map(|a| a()).or_else(|| b.map(|b| b()));
        *results[index].lock() = result;
    });
    results.map(|result| result.into_inner().expect("the pool runs each task once"))
}

/// Calls `task` with each index and that column of `whole`, on several threads.
pub fn each_column<T: Field>(whole: BlockMut<'_, T>, task: &(dyn Fn(usize, &mut [T]) + Sync)) {
    pool::run_ranges(whole.sizes()[1], 1, |index| {
        // SAFETY: each index has a column of its own.
        task(index.start, unsafe { whole.shared_part(.., index) }.into_column(0));
    });
}
