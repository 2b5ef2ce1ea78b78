//! Small results that were closed untouched, kept whole for the next op of the same size. Taking a
//! buffer apart and building it again costs more than such an op.
//!
//! A spare is out of the live counters. Anything that looks at the caches flushes the spares first.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::fence;

use tandem_base::view::ViewMut;
use tandem_base::{DType, Layout, Result};
use tandem_slots::{Mark, ThreadLock};

use super::InteropDataBuffer;
use crate::{Block, Budget, Pool, Scratchpad, Space, counters, events};

const MOST_SPARES: usize = 32;
const LARGEST_SPARE: usize = 16 << 10;

/// One thread's spares, each under the key of its length and dtype, newest last.
#[derive(Default)]
pub struct Spares(Vec<(usize, Arc<InteropDataBuffer>)>);

#[inline]
fn key(length: usize, dtype: DType) -> usize {
    length << u8::BITS | usize::from(dtype.code())
}

/// A buffer on the host that one call has alone, and has yet to fill.
pub struct Blank(Arc<InteropDataBuffer>);

#[inline(always)]
fn may_be_spare(bytes: usize) -> bool {
    bytes <= LARGEST_SPARE && !events::is_reported(bytes) && !Pool::of(Space::Host).is_managed()
}

impl Blank {
    #[cold]
    pub fn new(budget: Option<&Arc<Budget>>, dtype: DType, length: usize) -> Result<Self> {
        let pad = Scratchpad { space: Space::Host, budget };
        let buffer = pad.buffer(pad.array(dtype, length)?);
        let cached = buffer.state.lock().blocks.iter().flatten().all(Block::is_cached);
        buffer.untouched.store(cached && budget.is_none() && may_be_spare(buffer.bytes()), Relaxed);
        Ok(Self(buffer))
    }

    /// One of the lock's spares, which count against no budget.
    #[inline(always)]
    pub fn spare(lock: &ThreadLock, dtype: DType, length: usize) -> Option<Self> {
        let bytes = length.min(LARGEST_SPARE + 1) * dtype.size();
        if !may_be_spare(bytes) {
            return None;
        }
        counters::take_spare(
            lock,
            bytes,
            #[inline(always)]
            |spares| {
                let is_wanted = |spare: &(usize, _)| spare.0 == key(length, dtype);
                let spare = match spares.0.pop_if(|last| is_wanted(last)) {
                    Some(last) => last,
                    None => spares.0.swap_remove(spares.0.iter().rposition(is_wanted)?),
                };
                Some(Self(spare.1))
            },
        )
    }

    /// The caller writes all of them.
    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the buffer is this call's alone, and its primary side is our memory.
        unsafe { std::slice::from_raw_parts_mut(self.0.primary.load(Relaxed), self.0.bytes()) }
    }

    #[inline]
    pub fn view_mut(&mut self, layout: Layout) -> Result<ViewMut<'_>> {
        let (length, dtype) = (self.0.length(), self.0.dtype);
        // SAFETY: as in `bytes_mut`, and a block is aligned.
        unsafe { ViewMut::new(NonNull::from(self.bytes_mut()).cast(), length, dtype, layout) }
    }

    /// The buffer, for the handle that has `mark`.
    #[inline(always)]
    pub fn finish(self, mark: Mark) -> Arc<InteropDataBuffer> {
        self.0.mark.store(mark.0, Relaxed);
        self.0
    }
}

impl InteropDataBuffer {
    /// Keeps the last reference to a buffer as a spare, if it can. The caller drops what comes
    /// back, once it has released its lock.
    #[inline(always)]
    pub fn retire(lock: &ThreadLock, buffer: Arc<Self>) -> Option<Arc<Self>> {
        if Arc::strong_count(&buffer) > 1 {
            return Some(buffer);
        }
        // Pairs with the drop of the other references, whose changes the flag must show.
        fence(Acquire);
        let bytes = buffer.bytes();
        if !buffer.untouched.load(Relaxed) || events::is_reported(bytes) {
            return Some(buffer);
        }
        let evicted = counters::put_spare(
            lock,
            bytes,
            #[inline(always)]
            |spares| {
                spares.0.push((key(buffer.length(), buffer.dtype), buffer));
                (spares.0.len() > MOST_SPARES).then(|| spares.0.remove(0).1)
            },
        );
        evicted.inspect(|spare| prepare_drop(spare))
    }
}

/// Sends the blocks of every thread's spares to their pool's cache.
pub fn flush() {
    let mut all = Vec::new();
    counters::visit_spares(|spares| all.extend(spares.0.drain(..).map(|spare| spare.1)));
    all.iter().for_each(|spare| prepare_drop(spare));
}

/// Its drop would take it off the counters, which it has left already.
#[cold]
fn prepare_drop(spare: &InteropDataBuffer) {
    let mut state = spare.state.lock();
    state.counted = false;
    state.blocks.iter_mut().flatten().for_each(Block::uncount);
}
