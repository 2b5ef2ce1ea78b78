//! The generator of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".

use tandem_simd::pulp::{Simd, WithSimd};

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u64; 2] = [0x9e37_79b9, 0xbb67_ae85];
const ROUNDS: usize = 10;
const LOW: u64 = 0xffff_ffff;

/// Counters in flight. One vector of them would wait on its own multiplications.
const LANES: usize = 16;
/// Up to this many counters are quicker one by one than as part of a whole group.
const SINGLY: usize = 3;

/// A retry reads the same place of the stream this many draws on.
const RETRY_STEP: u64 = 1 << 56;

/// The endless sequence of 64-bit values that one call of a generator draws from.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// Philox's key.
    pub seed: u64,
    /// The upper half of Philox's counter. The lower half numbers the pairs of values.
    pub draw: u64,
}

impl Stream {
    /// Fills `values` from the even position `start` on.
    pub(crate) fn fill(self, start: usize, values: &mut [u64]) {
        let (pairs, odd) = values.as_chunks_mut();
        if let [last] = odd {
            *last = self.value(start + 2 * pairs.len());
        }
        self.fill_pairs(start as u64 / 2, pairs);
    }

    /// Fills `pairs` from the one numbered `first` on.
    pub(crate) fn fill_pairs(self, first: u64, pairs: &mut [[u64; 2]]) {
        tandem_simd::dispatch(Fill { stream: self, first, pairs });
    }

    /// Replaces each pair with the one that its first value numbers. They are a multiple of 8.
    pub(crate) fn replace_numbers(self, pairs: &mut [[u64; 2]]) {
        tandem_simd::dispatch(Replace { stream: self, pairs });
    }

    /// Turns `value`, which is the one at `position`, into an unbiased number below `bound`.
    ///
    /// This is Lemire's method: the upper half of a product, unless its lower half is one of the
    /// few that would favour some results.
    #[inline(always)]
    pub(crate) fn below(self, bound: u64, position: usize, value: u64) -> u64 {
        let product = u128::from(value) * u128::from(bound);
        if (product as u64) < bound && (product as u64) < bound.wrapping_neg() % bound {
            return self.retry(bound, position);
        }
        (product >> 64) as u64
    }

    #[cold]
    fn retry(self, bound: u64, position: usize) -> u64 {
        let next = self.for_retry();
        next.below(bound, position, next.value(position))
    }

    pub(crate) fn for_retry(self) -> Self {
        Self { draw: self.draw.wrapping_add(RETRY_STEP), ..self }
    }

    pub(crate) fn value(self, position: usize) -> u64 {
        self.pair(position as u64 / 2)[position % 2]
    }

    fn pair(self, number: u64) -> [u64; 2] {
        let mut pair = [[0; 2]];
        self.pairs(number, &mut pair);
        pair[0]
    }

    #[inline(always)]
    fn pairs<const N: usize>(self, first: u64, pairs: &mut [[u64; 2]; N]) {
        self.numbered(pairs, inlined!(|i, _| first + i as u64));
    }

    /// `number` takes a pair's index and its first value. Each 32-bit word is kept in 64 bits, where
    /// vectors multiply without shuffles.
    #[inline(always)]
    fn numbered<const N: usize>(
        self,
        pairs: &mut [[u64; 2]; N],
        number: impl Fn(usize, u64) -> u64,
    ) {
        let (mut w0, mut w1, mut w2, mut w3) =
            ([0; N], [0; N], [self.draw; N], [self.draw >> 32; N]);
        for i in 0..N {
            w0[i] = number(i, pairs[i][0]);
            w1[i] = w0[i] >> 32;
        }
        let mut key = [self.seed & LOW, self.seed >> 32];
        for _ in 0..ROUNDS {
            for i in 0..N {
                let (a, b) = ((w0[i] & LOW) * MULTIPLIERS[0], (w2[i] & LOW) * MULTIPLIERS[1]);
                (w0[i], w2[i]) = ((b >> 32) ^ w1[i] ^ key[0], (a >> 32) ^ w3[i] ^ key[1]);
                (w1[i], w3[i]) = (b, a);
            }
            key = [key[0] + KEY_STEPS[0], key[1] + KEY_STEPS[1]];
        }
        for i in 0..N {
            pairs[i] = [w0[i] & LOW | w1[i] << 32, w2[i] & LOW | w3[i] << 32];
        }
    }
}

struct Fill<'a> {
    stream: Stream,
    first: u64,
    pairs: &'a mut [[u64; 2]],
}

impl WithSimd for Fill<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { stream, mut first, pairs } = self;
        let (groups, rest) = pairs.as_chunks_mut::<LANES>();
        for group in groups {
            stream.pairs(first, group);
            first += LANES as u64;
        }
        if rest.len() > SINGLY {
            let mut group = [[0; 2]; LANES];
            stream.pairs(first, &mut group);
            return rest.copy_from_slice(&group[..rest.len()]);
        }
        rest.iter_mut().zip(first..).for_each(|(pair, number)| *pair = stream.pair(number));
    }
}

struct Replace<'a> {
    stream: Stream,
    pairs: &'a mut [[u64; 2]],
}

impl WithSimd for Replace<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (groups, rest) = self.pairs.as_chunks_mut::<LANES>();
        for group in groups {
            self.stream.numbered(group, inlined!(|_, number| number));
        }
        if let Some(group) = rest.first_chunk_mut::<{ LANES / 2 }>() {
            self.stream.numbered(group, inlined!(|_, number| number));
        }
    }
}

#[cfg(test)]
mod tests {
    use tandem_simd::Isa;

    use super::*;

    /// The philox4x32 lines with 10 rounds of Random123's `kat_vectors`: counter, key, result.
    #[test]
    fn gives_the_published_answers() {
        let known: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
            ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
            ([!0; 4], [!0; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
            (
                [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
                [0xa4093822, 0x299f31d0],
                [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
            ),
        ];
        for (counter, key, result) in known {
            let [number, draw] = bytemuck::cast(counter);
            let pair = Stream { seed: bytemuck::cast(key), draw }.pair(number);
            assert_eq!(bytemuck::cast::<_, [u32; 4]>(pair), result);
        }
    }

    #[test]
    fn vectors_agree_with_single_values_across_a_carry() {
        let (stream, start) = (Stream { seed: 1 << 40 | 7, draw: 1 << 33 | 5 }, (1 << 33) - 50);
        for isa in Isa::available() {
            isa.select();
            let wanted: [u64; 101] = std::array::from_fn(|i| stream.value(start + i));
            for length in 0..=wanted.len() {
                let mut values = vec![0; length];
                stream.fill(start, &mut values);
                assert_eq!(values, wanted[..length], "{isa:?}");
            }
        }
    }
}
