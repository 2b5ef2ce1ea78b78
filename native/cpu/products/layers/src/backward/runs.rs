//! Copies short runs of pixels.

use tandem_gemm::Number;

/// The same run of every `step`th element, in each of some channels and each of some
/// rows. Neither the length nor a count is 0.
pub struct Runs<'a, T> {
    pub from: &'a [T],
    pub to: &'a mut [T],
    pub step: usize,
    pub length: usize,
    /// Each of these is for the channels and for the rows.
    pub counts: [usize; 2],
    pub from_pitches: [usize; 2],
    pub to_pitches: [usize; 2],
}

impl<T: Number> Runs<'_, T> {
    /// The runs are too short to pay for a call of `memcpy`.
    #[inline(always)]
    pub fn copy(self) {
        // A chunk of stepped elements is read with the gap after its last one.
        let has_gap = self.from.len() >= self.last(self.from_pitches) + 2 * self.length;
        match (self.step, self.length) {
            (1, 16..) => self.in_chunks::<16, 1>(),
            (1, 8..) => self.in_chunks::<8, 1>(),
            (1, 4..) => self.in_chunks::<4, 1>(),
            (2, 16..) if has_gap => self.in_chunks::<16, 2>(),
            (2, 4..) if has_gap => self.in_chunks::<4, 2>(),
            _ => self.in_chunks::<1, 1>(),
        }
    }

    /// Where the last run starts.
    #[inline(always)]
    fn last(&self, pitches: [usize; 2]) -> usize {
        (self.counts[0] - 1) * pitches[0] + (self.counts[1] - 1) * pitches[1]
    }

    /// The last chunk steps back to fit, and copies some elements again.
    #[inline(always)]
    fn in_chunks<const CHUNK: usize, const STEP: usize>(self) {
        let Self { step, length, counts, from_pitches, to_pitches, .. } = self;
        let read = self.last(from_pitches) + (length - CHUNK) * step + CHUNK * STEP;
        let written = self.last(to_pitches) + length;
        let (from, to) = (self.from[..read].as_ptr(), self.to[..written].as_mut_ptr());
        for chunk in 0..length.div_ceil(CHUNK) {
            let at = (length - CHUNK).min(chunk * CHUNK);
            for row in 0..counts[1] {
                for channel in 0..counts[0] {
                    let start = |pitches: [usize; 2]| channel * pitches[0] + row * pitches[1];
                    // SAFETY: the slices above reach to the end of the last run's last chunk.
                    unsafe {
                        let from = from.add(start(from_pitches) + at * step);
                        let from = from.cast::<[[T; STEP]; CHUNK]>().read();
                        let values: [T; CHUNK] = std::array::from_fn(|i| from[i][0]);
                        to.add(start(to_pitches) + at).cast::<[T; CHUNK]>().write(values);
                    }
                }
            }
        }
    }
}
