//! Turns blocks into floats.

use tandem_simd::pulp::{Simd, WithSimd};

use crate::Format;

/// A little-endian float16.
#[inline(always)]
pub fn widen(bytes: [u8; 2]) -> f32 {
    tandem_base::f16::from_le_bytes(bytes).to_f32_const()
}

pub fn unpack(format: Format, blocks: &[u8], floats: &mut [f32]) {
    tandem_simd::dispatch(Unpack { format, blocks, floats });
}

struct Unpack<'a> {
    format: Format,
    blocks: &'a [u8],
    floats: &'a mut [f32],
}

impl WithSimd for Unpack<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        macro_rules! each {
            ($unpack:expr) => {
                for (block, out) in
                    self.blocks.as_chunks().0.iter().zip(self.floats.as_chunks_mut().0)
                {
                    // A copy cannot overlap the floats, so the loops are vectorised.
                    $unpack(&{ *block }, out);
                }
            };
        }
        match self.format {
            Format::Q8_0 => each!(q8_0),
            Format::Q4_0 => each!(centred::<18>),
            Format::Q5_0 => each!(centred::<22>),
            Format::Q4K => each!(affine::<144>),
            Format::Q5K => each!(affine::<176>),
            Format::Q6K => each!(q6_k),
        }
    }
}

/// A scale, and 32 signed bytes.
#[inline(always)]
fn q8_0(block: &[u8; 34], out: &mut [f32; 32]) {
    let scale = widen([block[0], block[1]]);
    for i in 0..32 {
        out[i] = scale * f32::from(block[2 + i] as i8);
    }
}

/// A scale, in Q5_0 a word of fifth bits, and 16 bytes whose low nibbles come first.
#[inline(always)]
fn centred<const BYTES: usize>(block: &[u8; BYTES], out: &mut [f32; 32]) {
    let (scale, nibbles) = (widen([block[0], block[1]]), &block[BYTES - 16..]);
    let word = u32::from_le_bytes([block[2], block[3], block[4], block[5]]);
    let (fifths, centre) = if BYTES == 22 { (word, 16) } else { (0, 8) };
    for part in 0..2 {
        for i in 0..16 {
            let fifth = if fifths & 1 << (16 * part + i) == 0 { 0 } else { 16 };
            let code = i32::from(nibbles[i]) >> (4 * part) & 15 | fifth;
            out[16 * part + i] = scale * (code - centre) as f32;
        }
    }
}

/// The units of the scales and of the minimums, eight of each in six bits, in Q5_K 32 bytes of fifth
/// bits, and 32 bytes for each two groups.
#[inline(always)]
fn affine<const BYTES: usize>(block: &[u8; BYTES], out: &mut [f32; 256]) {
    let units = [widen([block[0], block[1]]), widen([block[2], block[3]])];
    for (group, out) in out.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        let factor = |kind: usize| {
            let (early, late) = (block[4 + 4 * kind + group % 4], block[12 + group % 4]);
            let steps =
                if group < 4 { early & 63 } else { late >> (4 * kind) & 15 | early >> 6 << 4 };
            units[kind] * f32::from(steps)
        };
        let (scale, minimum) = (factor(0), factor(1));
        let nibbles = &block[BYTES - 128 + group / 2 * 32..][..32];
        for i in 0..32 {
            let fifth = if BYTES == 176 { i32::from(block[16 + i]) >> group & 1 } else { 0 };
            let code = i32::from(nibbles[i]) >> (group % 2 * 4) & 15 | fifth << 4;
            out[i] = scale * code as f32 - minimum;
        }
    }
}

/// 128 bytes of low nibbles, 64 of high pairs of bits, 16 signed scales, and their unit.
#[inline(always)]
fn q6_k(block: &[u8; 210], out: &mut [f32; 256]) {
    let unit = widen([block[208], block[209]]);
    for (group, out) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        let scale = unit * f32::from(block[192 + group] as i8);
        let (half, quarter) = (group / 8, group % 8 / 2);
        let low = &block[64 * half + group % 4 * 16..][..16];
        let high = &block[128 + 32 * half + group % 2 * 16..][..16];
        for i in 0..16 {
            let (low, high) = (i32::from(low[i]), i32::from(high[i]));
            let code = low >> (quarter / 2 * 4) & 15 | (high >> (2 * quarter) & 3) << 4;
            out[i] = scale * (code - 32) as f32;
        }
    }
}
