//! Partitions around the element of some rank. The lesser elements, those that tie with it and the
//! greater ones each keep their order, so the result does not depend on how it was selected.

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::{Shared, pieces, run_chunks, run_ranges};
use tandem_lines::{Line, Lines};
use tandem_reduce::tasks::GRAIN;
use tandem_simd::dispatch;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::key::{Sortable, sortable, with_sortable};
use crate::sort::encode;

/// `rank` is under the length of the axis.
pub fn partition(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    rank: usize,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (dtype, spare) = (sortable(input.dtype()), spare(input, axis));
    let lines = Lines { context, axis, input: (input, dtype), outputs: &[(out, dtype)], spare };
    lines.run(&|line| with_sortable!(dtype, T => of_line::<T, T>(line, rank, |_, value| value)))
}

/// The indices that [`partition`] takes its elements from.
pub fn arg_partition(
    context: Context<'_>,
    input: &View<'_>,
    axis: usize,
    rank: usize,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (dtype, spare) = (sortable(input.dtype()), spare(input, axis));
    let lines =
        Lines { context, axis, input: (input, dtype), outputs: &[(out, DType::I64)], spare };
    lines.run(&|line| with_sortable!(dtype, T => of_line::<T, i64>(line, rank, |at, _| at as i64)))
}

/// Two counts for each task of a line. Its keys lie in the output meanwhile.
fn spare(input: &View<'_>, axis: usize) -> usize {
    2 * pieces(input.shape()[axis], GRAIN)
}

fn of_line<T: Sortable, Out: bytemuck::Pod + Send>(
    Line { input, outputs: [out, ..], spare, .. }: Line<'_>,
    rank: usize,
    result: impl Fn(usize, T) -> Out + Sync,
) {
    let values = cast_slice::<_, T>(input);
    let keys = &mut cast_slice_mut::<_, T::Key>(out)[..values.len()];
    encode(values, T::Key::default(), keys);
    tandem_quicksort::select(keys, &[rank]);
    let pivot = keys[rank];

    let counts = cast_slice_mut::<_, [u64; 2]>(spare);
    run_chunks(counts, 1, |task, counts| {
        let own = &values[task * GRAIN..values.len().min((task + 1) * GRAIN)];
        counts[0] = dispatch(tandem_simd::inlined(
            #[inline(always)]
            || {
                let (mut less, mut ties) = (0u32, 0u32);
                for value in own {
                    (less, ties) = (
                        less + u32::from(value.key() < pivot),
                        ties + u32::from(value.key() == pivot),
                    );
                }
                [less.into(), ties.into()]
            },
        ));
    });
    let add = |sums: [u64; 2], own: &mut [u64; 2]| {
        let own = std::mem::replace(own, sums);
        [sums[0] + own[0], sums[1] + own[1]]
    };
    let totals = counts.iter_mut().fold([0; 2], add).map(|total| total as usize);

    let out = Shared::new(cast_slice_mut::<_, Out>(out));
    run_ranges(values.len(), GRAIN, |range| {
        let [less, ties] = counts[range.start / GRAIN].map(|count| count as usize);
        let greater = range.start.saturating_sub(less + ties);
        let mut next = [less, totals[0] + ties, totals[0] + totals[1] + greater];
        let mut sides = Sides::new();
        for (start, chunk) in range.clone().step_by(CHUNK).zip(values[range].chunks(CHUNK)) {
            dispatch(Listing(&mut sides, chunk, pivot));
            for (side, next) in next.iter_mut().enumerate() {
                let places = sides.of(side);
                let first = (*next).min(values.len() - places.len());
                // SAFETY: the counts give each task places of its own. If another thread changes the
                // input, two may write one place of the line, which leaves some value there.
                let slots = unsafe { out.part(first, places.len()) };
                for (slot, &at) in slots.iter_mut().zip(places) {
                    // SAFETY: only places in the chunk were listed.
                    let value = unsafe { *chunk.get_unchecked(usize::from(at)) };
                    *slot = result(start + usize::from(at), value);
                }
                *next += places.len();
            }
        }
    });
}

/// A byte holds a place among this many elements.
const CHUNK: usize = 256;

/// For each byte, the numbers of its set bits, in the bytes of a word from the lowest on.
static SET_BITS: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 1usize);
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// The places in a chunk of the lesser elements, of those that tie, and of the greater ones.
struct Sides {
    places: [[u8; CHUNK + 8]; 3],
    counts: [usize; 3],
}

struct Listing<'a, T: Sortable>(&'a mut Sides, &'a [T], T::Key);

impl<T: Sortable> WithSimd for Listing<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        self.0.list(self.1, self.2);
    }
}

impl Sides {
    fn new() -> Self {
        Self { places: [[0; CHUNK + 8]; 3], counts: [0; 3] }
    }

    /// Lists eight at a time, with no branch on an element.
    #[inline(always)]
    fn list<T: Sortable>(&mut self, chunk: &[T], pivot: T::Key) {
        const ONES: u64 = u64::MAX / 0xff;
        /// It gathers the low bits of a word's bytes in its top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        // Each has the bit of its element's side.
        let (mut flags, mut any) = ([0u8; CHUNK], 0);
        for (flag, value) in flags.iter_mut().zip(chunk) {
            *flag = 2 - u8::from(value.key() < pivot) + 2 * u8::from(value.key() > pivot);
        }
        flags.iter().for_each(|flag| any |= flag);
        let words = &flags.as_chunks::<8>().0[..chunk.len().div_ceil(8)];
        for (side, places) in self.places.iter_mut().enumerate() {
            let (mut count, mut first) = (0, 0);
            for &word in if any >> side & 1 == 1 { words } else { &[] } {
                let set =
                    ((u64::from_le_bytes(word) >> side & ONES).wrapping_mul(GATHER) >> 56) as u8;
                let listed = SET_BITS[usize::from(set)] + first;
                places[count % CHUNK..][..8].copy_from_slice(&listed.to_le_bytes());
                (count, first) =
                    (count + set.count_ones() as usize, u64::wrapping_add(first, 8 * ONES));
            }
            self.counts[side] = count;
        }
    }

    #[inline]
    fn of(&self, side: usize) -> &[u8] {
        &self.places[side][..self.counts[side]]
    }
}
