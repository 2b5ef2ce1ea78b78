//! What a pass over the source leaves: one total for each result.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tandem_base::Result;
use tandem_base::view::{Context, Scratch};
use tandem_copy::pool::run_chunks;

use crate::tasks::GRAIN;

/// Words that are kept in place, so that a few results need no allocation.
const INLINE: usize = 16;

/// They are in the order of [`crate::plan::places`]. Passes fill them where they lie, because a
/// small reduction would spend much of its time on moving them.
#[derive(Default)]
pub(crate) struct Totals {
    inline: [u64; INLINE],
    spilled: Option<Scratch<u64>>,
    pub length: usize,
    /// Whether their order is that of the output.
    pub in_order: bool,
}

impl Totals {
    /// Replaces the memory by `bytes` bytes with unspecified contents.
    #[inline]
    pub fn reserve(&mut self, context: Context<'_>, bytes: usize) -> Result<&mut [u8]> {
        self.spilled = None;
        if bytes > size_of_val(&self.inline) {
            self.spilled = Some(context.scratch(bytes.div_ceil(8))?);
        }
        Ok(&mut cast_slice_mut(self.words_mut())[..bytes])
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        self.spilled.as_deref().unwrap_or(&self.inline)
    }

    #[inline]
    pub fn words_mut(&mut self) -> &mut [u64] {
        self.spilled.as_deref_mut().unwrap_or(&mut self.inline)
    }

    #[inline]
    pub fn of<T: Pod>(&self) -> &[T] {
        &cast_slice(self.words())[..self.length]
    }

    /// Changes each total, which is a float64.
    #[inline]
    pub fn map(&mut self, change: impl Fn(usize, f64) -> f64 + Sync) {
        let length = self.length;
        run_chunks(&mut cast_slice_mut(self.words_mut())[..length], GRAIN / 4, |start, totals| {
            (start..).zip(totals).for_each(|(i, total)| *total = change(i, *total));
        });
    }
}
