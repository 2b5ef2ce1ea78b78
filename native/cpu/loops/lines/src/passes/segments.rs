//! Cuts one long line among threads, in a way that does not depend on their number.

use std::ops::Range;

use tandem_base::view::StackBuffer;
use tandem_copy::pool::run_chunks;

/// A line up to this long is left whole.
pub(crate) const LONG: usize = 1 << 15;
const SHORTEST: usize = 1 << 13;
const MOST: usize = 256;

/// Room for a value of each segment.
pub(crate) type PerSegment<T> = StackBuffer<T, MOST>;

/// The elements in each segment of a line but its last.
pub(crate) fn size(length: usize) -> usize {
    length.div_ceil(MOST).next_multiple_of(64).max(SHORTEST)
}

/// What `work` gives for each segment of a line.
pub(crate) fn collect<'a, T: bytemuck::Pod + Send>(
    length: usize,
    room: &'a mut PerSegment<T>,
    work: &(dyn Fn(Range<usize>) -> T + Sync),
) -> &'a mut [T] {
    let size = size(length);
    let results = room.filled(length.div_ceil(size), T::zeroed());
    run_chunks(results, 1, |i, result| result[0] = work(i * size..length.min((i + 1) * size)));
    results
}

/// Calls `work` on each segment of a line, or on all of it if it is not long.
#[inline(never)]
pub(crate) fn for_each(length: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    if length <= LONG {
        return work(0..length);
    }
    tandem_copy::pool::run_ranges(length, size(length), work);
}
