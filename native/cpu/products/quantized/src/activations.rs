//! Rounds a row of floats to signed bytes, in the order that the kernels read.
//!
//! Each pair of groups takes [`pair_words`]: 16 bytes of one group and of the other in turn, and then
//! four words for each, which the constants here name.

use crate::vector::Vector;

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

/// The bits of 2⁻¹²⁰. Over anything much less, 127 would overflow.
const LEAST_DIVISOR: u32 = 7 << 23;

pub const fn pair_words(group: usize) -> usize {
    group / 2 + 8
}

#[derive(Clone, Copy)]
pub struct Rounding {
    pub group: usize,
    /// For [`START`] and [`SHORT_STARTS`].
    pub offsets: [i32; 2],
    /// [`round`], for some instruction set.
    pub kernel: unsafe fn([i32; 2], &[f32], &mut [u32]),
}

impl Rounding {
    /// The words for a row.
    pub fn words(self, columns: usize) -> usize {
        columns.div_ceil(2 * self.group) * pair_words(self.group)
    }

    pub fn round(self, row: &[f32], words: &mut [u32]) {
        // SAFETY: only kernels that suit the CPU are handed out.
        unsafe { (self.kernel)(self.offsets, row, words) }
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

/// Rounds a row of whole groups. A last group that has no partner gets one of zeros.
#[inline(always)]
pub fn round<V: Vector, const GROUP: usize>(offsets: [i32; 2], row: &[f32], words: &mut [u32]) {
    let groups = row.as_chunks::<GROUP>().0;
    for (pair, words) in groups.chunks(2).zip(words.chunks_exact_mut(pair_words(GROUP))) {
        let (low, high) = (pair[0].as_ptr(), pair.get(1).unwrap_or(&[0.0; GROUP]).as_ptr());
        let (mut x, mut most) = ([V::splat(0); 8], V::splat(0));
        unrolled!(i < GROUP / 4 => {
            // SAFETY: both groups have these four elements.
            x[i] = unsafe { V::load_halves(low.add(4 * i).cast(), high.add(4 * i).cast()) };
            // As an integer, the size of a NaN is the largest.
            most = most.max(x[i].and(!0 >> 1));
        });
        let [a, b, c, d] = V::transpose([most; 4]);
        let most = a.max(b).max(c.max(d));
        let divisor = most.max(V::splat(LEAST_DIVISOR));
        let factor = V::splat(127f32.to_bits()).float_div(divisor);
        let (rounder, mut sums) = (ROUNDER.to_bits(), V::splat(0));
        unrolled!(i < GROUP / 4 => {
            x[i] = V::splat(rounder).float_add_product(x[i], factor).add(V::splat(rounder.wrapping_neg()));
            sums = sums.add(x[i]);
        });
        for part in 0..GROUP / 16 {
            words[8 * part..][..8].copy_from_slice(&V::narrow(four!(i => x[4 * part + i])).lanes());
        }
        let (most, divisors, sums) = (most.lanes(), divisor.floats(), sums.lanes());
        for half in 0..2 {
            let negated = |at: usize| (sums[at].wrapping_add(sums[at + 1]) as i16).wrapping_neg();
            let (first, last) = (i32::from(negated(4 * half)), i32::from(negated(4 * half + 2)));
            // A subnormal scale would slow some CPUs.
            let scale = if most[4 * half] == 0 { 0.0 } else { divisors[4 * half] / 127.0 };
            words[GROUP / 2 + 4 * half..][..4].copy_from_slice(&[
                scale.to_bits(),
                (scale * (first + last) as f32).to_bits(),
                (offsets[0] * (first + last)) as u32,
                (offsets[1] * first) as u32 & 0xffff | ((offsets[1] * last) as u32) << 16,
            ]);
        }
    }
}
