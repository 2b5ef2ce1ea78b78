//! Hands the pool's tasks memory of their own.

use tandem_base::Result;
use tandem_base::view::Context;
use tandem_copy::pool::Shared;

/// Elements in one task of a cheap loop: enough to pay for handing it to a worker.
pub const GRAIN: usize = 1 << 15;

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
