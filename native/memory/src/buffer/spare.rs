//! Small results that were closed untouched, kept whole for the next op of the same size. Taking a
//! buffer apart and building it again costs more than such an op.
//!
//! A spare is out of the live counters. Anything that looks at the caches flushes the spares first.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::fence;

use tandem_base::{DType, Result};

use super::InteropDataBuffer;
use crate::{Pool, Scratchpad, Space, counters, events};

const MOST_SPARES: usize = 32;
pub const LARGEST_SPARE: usize = 8 << 10;

/// One thread's spares, each under the key of its length and dtype, newest last.
#[derive(Default)]
pub struct Spares(Vec<(usize, Arc<InteropDataBuffer>)>);

#[inline]
fn key(length: usize, dtype: DType) -> usize {
    length << u8::BITS | usize::from(dtype.code())
}

impl InteropDataBuffer {
    /// A buffer on the host, whose every byte `fill` writes.
    #[inline]
    pub fn small(
        pad: Scratchpad<'_>,
        dtype: DType,
        length: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<Arc<Self>> {
        let bytes = dtype.bytes(length)?;
        let plain = pad.space == Space::Host
            && pad.budget.is_none()
            && bytes <= LARGEST_SPARE
            && !events::is_reported(bytes)
            && !Pool::of(Space::Host).is_managed();
        let take = |spares: &mut Spares| {
            let found = spares.0.iter().rposition(|spare| spare.0 == key(length, dtype))?;
            Some(spares.0.swap_remove(found).1)
        };
        let buffer = match if plain { counters::revive(bytes, take) } else { None } {
            Some(spare) => spare,
            None => Self::unfilled(pad, dtype, length, plain)?,
        };
        // SAFETY: the buffer is this call's alone, and its primary side is `bytes` of our memory.
        fill(unsafe { std::slice::from_raw_parts_mut(buffer.primary.load(Relaxed), bytes) });
        Ok(buffer)
    }

    #[cold]
    fn unfilled(
        pad: Scratchpad<'_>,
        dtype: DType,
        length: usize,
        plain: bool,
    ) -> Result<Arc<Self>> {
        assert!(pad.space == Space::Host);
        let buffer = pad.buffer(pad.array(dtype, length)?);
        let cached = buffer.state.lock().blocks.iter().flatten().all(|block| block.is_cached());
        buffer.untouched.store(plain && cached, Relaxed);
        Ok(buffer)
    }

    /// Drops the last reference to a buffer, or keeps the buffer as a spare.
    #[inline]
    pub fn retire(buffer: Arc<Self>) {
        if Arc::strong_count(&buffer) > 1 {
            return;
        }
        // Pairs with the drop of the other references, whose changes the flag must show.
        fence(Acquire);
        let bytes = buffer.bytes();
        if buffer.untouched.load(Relaxed) && !events::is_reported(bytes) {
            let evicted = counters::bury(bytes, |spares| {
                spares.0.push((key(buffer.length(), buffer.dtype), buffer));
                (spares.0.len() > MOST_SPARES).then(|| spares.0.remove(0).1)
            });
            evicted.into_iter().for_each(take_apart);
        }
    }
}

/// Sends the blocks of this thread's spares, or of all, to their pool's cache.
pub fn flush(all_threads: bool) {
    let mut all = Vec::new();
    counters::visit_spares(all_threads, |spares| {
        all.extend(spares.0.drain(..).map(|spare| spare.1))
    });
    all.into_iter().for_each(take_apart);
}

#[cold]
fn take_apart(spare: Arc<InteropDataBuffer>) {
    let mut state = spare.state.lock();
    state.blocks.iter_mut().flatten().for_each(crate::Block::uncount);
    // Its drop takes it off the count of buffers, which it has left already.
    counters::add_buffers(1);
}
