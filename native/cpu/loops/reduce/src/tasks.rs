//! Hands the pool's tasks memory of their own.

use bytemuck::Pod;
use tandem_base::Result;
use tandem_base::view::Context;

/// Elements in one task of a cheap loop: enough to pay for waking a worker.
pub const GRAIN: usize = 1 << 16;

/// Runs `task(room, index)` for each index below `tasks`. Each thread has `words` of room.
#[inline]
pub fn run_with_room(
    context: Context<'_>,
    tasks: usize,
    words: usize,
    task: &(dyn Fn(&mut [u64], usize) + Sync),
) -> Result<()> {
    if words == 0 {
        tandem_copy::pool::run_shared(usize::MAX, tasks, &|_, index| task(&mut [], index));
        return Ok(());
    }
    if tasks == 1 {
        return context.with_scratch(words, |room| {
            task(room, 0);
            Ok(())
        });
    }
    let threads = tandem_copy::pool::threads().min(tasks);
    // Whole cache lines, so that threads share none.
    let words = words.saturating_add(7) & !7;
    let mut memory = context.scratch::<u64>(words.saturating_mul(threads))?;
    let rooms = Shared::new(&mut memory);
    tandem_copy::pool::run_shared(threads, tasks, &|worker, index| {
        // SAFETY: a worker's number belongs to one thread, which runs one task at a time.
        task(unsafe { rooms.part(worker * words, words) }, index);
    });
    Ok(())
}

/// Runs `task(start, chunk)` on each `grain` elements of `values`.
#[inline]
pub fn run_chunks<T: Pod>(values: &mut [T], grain: usize, task: impl Fn(usize, &mut [T]) + Sync) {
    if values.len() <= grain {
        return task(0, values);
    }
    let (length, values) = (values.len(), Shared::new(values));
    tandem_copy::pool::run_ranges(length, grain, |range| {
        // SAFETY: the ranges do not overlap.
        task(range.start, unsafe { values.part(range.start, range.len()) });
    });
}

/// A slice whose parts are written by different threads.
pub(crate) struct Shared<'a, T> {
    start: *mut T,
    length: usize,
    borrow: std::marker::PhantomData<&'a mut [T]>,
}

// SAFETY: the elements are plain data, and callers of `part` keep apart.
unsafe impl<T: Pod> Sync for Shared<'_, T> {}

impl<'a, T> Shared<'a, T> {
    pub fn new(values: &'a mut [T]) -> Self {
        Self { start: values.as_mut_ptr(), length: values.len(), borrow: std::marker::PhantomData }
    }

    /// # Safety
    /// No other part in use overlaps this one.
    pub unsafe fn part(&self, start: usize, length: usize) -> &'a mut [T] {
        assert!(start + length <= self.length);
        // SAFETY: the part is inside the slice, and the caller has it alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(start), length) }
    }
}
