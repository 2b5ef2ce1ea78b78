//! Draws for a run of elements at once, so that even a method that rejects runs in vectors.

use tandem_simd::pulp::{Simd, WithSimd};

use crate::Stream;

pub(crate) const BATCH: usize = 128;

/// A law's parameters, or a value and what goes with it.
pub(crate) type Pair = [f64; 2];

/// Each part of a method has blocks of its own, this far from those of the one before.
const PART_STEP: u64 = 1 << 60;

#[derive(Clone, Copy)]
pub(crate) struct Batch {
    pub stream: Stream,
    /// The position of its first element.
    pub start: usize,
}

impl Batch {
    /// The value of the stream at each position, to the end of a pair.
    pub fn values(self, count: usize) -> [u64; BATCH] {
        let mut values = [0; BATCH];
        self.stream.fill(self.start, &mut values[..count.next_multiple_of(2)]);
        values
    }

    /// A block for each element.
    pub fn blocks(self, part: u64, count: usize) -> [[u64; 2]; BATCH] {
        let mut blocks = [[0; 2]; BATCH];
        self.stream.fill_pairs(self.start as u64 + part * PART_STEP, &mut blocks[..count]);
        blocks
    }

    /// Sets each element that is `wanted` to the first of its attempts that is not NaN. Each attempt
    /// has a block of bits, from the same place of another draw. `squeeze` is a quick test that
    /// accepts most of what `attempt` would.
    #[inline]
    pub fn until_accepted(
        self,
        part: u64,
        out: &mut [f64],
        parameters: &[Pair],
        wanted: impl Fn(Pair) -> bool,
        squeeze: impl Fn(Pair, [u64; 2]) -> f64 + Copy,
        attempt: impl Fn(Pair, [u64; 2]) -> f64 + Copy,
    ) {
        let mut pending = Pending { places: [0; BATCH], blocks: [[0; 2]; BATCH], count: 0 };
        for (place, &own) in parameters.iter().enumerate() {
            pending.places[pending.count] = place as u8;
            pending.count += usize::from(wanted(own));
        }
        let (mut stream, first) = (self.stream, self.start as u64 + part * PART_STEP);
        let is_shared = is_shared(parameters);
        while pending.count > 0 {
            for (block, &place) in pending.blocks.iter_mut().zip(&pending.places[..pending.count]) {
                block[0] = first + u64::from(place);
            }
            stream.replace_numbers(&mut pending.blocks[..pending.count.next_multiple_of(8)]);
            pending.settle(out, parameters, is_shared, squeeze);
            pending.settle(out, parameters, is_shared, attempt);
            stream = stream.for_retry();
        }
    }
}

/// The elements of a batch that have no value yet, and the bits of their attempts.
struct Pending {
    places: [u8; BATCH],
    blocks: [[u64; 2]; BATCH],
    count: usize,
}

impl Pending {
    /// Keeps those for which `test` gives NaN.
    #[inline]
    fn settle(
        &mut self,
        out: &mut [f64],
        parameters: &[Pair],
        is_shared: bool,
        test: impl Fn(Pair, [u64; 2]) -> f64 + Copy,
    ) {
        let (Self { places, blocks, count }, mut found) = (self, [0.0; BATCH]);
        // Spare tests cost less than the end of a loop, which has no vectors.
        let found = &mut found[..count.next_multiple_of(tandem_simd::dispatch(Width))];
        if is_shared {
            // What depends on the parameters alone then leaves the loop.
            let shared = parameters[0];
            map(found, blocks, blocks, inlined!(|bits, _| test(shared, bits)));
        } else {
            let mut own = [[0.0; 2]; BATCH];
            for (own, &place) in own.iter_mut().zip(&places[..found.len()]) {
                *own = parameters[usize::from(place)];
            }
            map(found, &own, blocks, test);
        }
        let mut kept = 0;
        for (index, &value) in found[..*count].iter().enumerate() {
            out[usize::from(places[index])] = value;
            (places[kept], blocks[kept]) = (places[index], blocks[index]);
            kept += usize::from(value.is_nan());
        }
        *count = kept;
    }
}

/// Gives the lanes of a vector.
struct Width;

impl WithSimd for Width {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> usize {
        size_of::<S::f64s>() / size_of::<f64>()
    }
}

pub(crate) fn is_shared(parameters: &[Pair]) -> bool {
    let [a, b] = parameters[0];
    parameters.iter().fold(true, |all, own| all & (own[0] == a) & (own[1] == b))
}

/// Sets each of `out` to `make` of the elements of `a` and `b` there, which are no shorter.
#[inline]
pub(crate) fn map<T, A: Copy, B: Copy>(out: &mut [T], a: &[A], b: &[B], make: impl Fn(A, B) -> T) {
    struct Map<'a, T, A, B, F>(&'a mut [T], &'a [A], &'a [B], F);

    impl<T, A: Copy, B: Copy, F: Fn(A, B) -> T> WithSimd for Map<'_, T, A, B, F> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) {
            let Self(out, a, b, make) = self;
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *out = make(a, b);
            }
        }
    }
    assert!(a.len() >= out.len() && b.len() >= out.len());
    tandem_simd::dispatch(Map(out, a, b, make));
}
