//! Rounds a row of floats to signed bytes, in the order that the kernels read.
//!
//! Each pair of groups takes [`pair_words`]: 16 bytes of one group and of the other in turn, and then
//! four words for each, which the constants here name.

use tandem_simd::pulp::{Simd, WithSimd};

/// The float that the bytes are multiples of. It is not finite if an element is not.
pub const SCALE: i32 = 0;
/// Minus the sum of the rounded elements, as a float, for the weights' minimum.
pub const NEGATED_SUM: i32 = 1;
/// What a 32-bit sum of products starts at, to take the offset off the weights' codes.
pub const START: i32 = 2;
/// The same for two 16-bit sums, of the first and the last two of each four bytes.
pub const SHORT_STARTS: i32 = 3;

/// Adding it leaves the nearest integer in the low bits of a float.
pub const ROUNDER: f32 = 12_582_912.0;

pub const fn pair_words(group: usize) -> usize {
    group / 2 + 8
}

#[derive(Clone, Copy)]
pub struct Rounding {
    pub group: usize,
    /// For [`START`] and [`SHORT_STARTS`].
    pub offsets: [i32; 2],
}

impl Rounding {
    /// The words for a row.
    pub fn words(self, columns: usize) -> usize {
        columns.div_ceil(2 * self.group) * pair_words(self.group)
    }

    pub fn round(self, row: &[f32], words: &mut [u32]) {
        tandem_simd::dispatch(Round { rounding: self, row, words });
    }

    /// The sum of the squares of a rounded row.
    pub fn squared_length(self, words: &[u32]) -> f64 {
        let mut total = 0.0;
        for pair in words.chunks_exact(pair_words(self.group)) {
            let (bytes, facts) = pair.split_at(self.group / 2);
            for (index, part) in bytemuck::cast_slice::<_, [i8; 16]>(bytes).iter().enumerate() {
                let scale = f64::from(f32::from_bits(facts[index % 2 * 4 + SCALE as usize]));
                let squares: i32 = part.iter().map(|&byte| i32::from(byte).pow(2)).sum();
                total += scale * scale * f64::from(squares);
            }
        }
        total
    }
}

/// The largest size of an element, or NaN if there is one.
#[inline(always)]
pub fn largest<const N: usize>(elements: &[f32; N]) -> f32 {
    let mut bits = 0;
    for element in elements {
        bits = bits.max(element.abs().to_bits());
    }
    f32::from_bits(bits)
}

struct Round<'a> {
    rounding: Rounding,
    row: &'a [f32],
    words: &'a mut [u32],
}

impl WithSimd for Round<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        if self.rounding.group == 16 { self.run::<16>() } else { self.run::<32>() }
    }
}

impl Round<'_> {
    #[inline(always)]
    fn run<const GROUP: usize>(self) {
        let (groups, [offset, short_offset]) = (self.row.as_chunks().0, self.rounding.offsets);
        for (index, pair) in self.words.chunks_exact_mut(pair_words(GROUP)).enumerate() {
            let (bytes, facts) = pair.split_at_mut(GROUP / 2);
            for half in 0..2 {
                let group: &[f32; GROUP] = groups.get(2 * index + half).unwrap_or(&[0.0; GROUP]);
                let most = largest(group);
                // A reciprocal would overflow for tiny elements.
                let divisor = if most == 0.0 { 1.0 } else { most };
                let (mut codes, mut sums) = ([0u8; GROUP], [0i32; 4]);
                for i in 0..GROUP {
                    codes[i] = (group[i] / divisor * 127.0 + ROUNDER).to_bits() as u8;
                }
                for four in codes.as_chunks::<4>().0 {
                    for i in 0..4 {
                        sums[i] += i32::from(four[i] as i8);
                    }
                }
                for (part, codes) in codes.as_chunks::<16>().0.iter().enumerate() {
                    let words: [u32; 4] = bytemuck::cast(*codes);
                    bytes[8 * part + 4 * half..][..4].copy_from_slice(&words);
                }
                let (scale, first, last) = (most / 127.0, -sums[0] - sums[1], -sums[2] - sums[3]);
                facts[4 * half..][..4].copy_from_slice(&[
                    scale.to_bits(),
                    (scale * (first + last) as f32).to_bits(),
                    (offset * (first + last)) as u32,
                    (short_offset * first) as u32 & 0xffff | ((short_offset * last) as u32) << 16,
                ]);
            }
        }
    }
}
