//! Turns floats into blocks, whose layouts `unpack` describes.
//!
//! Q8_0, Q4_0 and Q5_0 round as GGUF's reference does, so their bytes are the same. A block with an
//! element that is not finite gets a scale that is not either.

use tandem_base::f16;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Format;
use crate::activations::ROUNDER;
use crate::fit::{Grid, fit, largest};

pub fn pack(format: Format, floats: &[f32], blocks: &mut [u8]) {
    tandem_simd::dispatch(Pack { format, floats, blocks });
}

struct Pack<'a> {
    format: Format,
    floats: &'a [f32],
    blocks: &'a mut [u8],
}

impl WithSimd for Pack<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let blocks = self.blocks.chunks_exact_mut(self.format.block().1);
        macro_rules! each {
            ($pack:expr) => {
                for (floats, block) in self.floats.as_chunks().0.iter().zip(blocks) {
                    $pack(floats, block);
                }
            };
        }
        match self.format {
            Format::Q8_0 => each!(q8_0),
            Format::Q4_0 | Format::Q5_0 => each!(centred),
            Format::Q4K | Format::Q5K => each!(affine),
            Format::Q6K => each!(q6_k),
        }
    }
}

/// Stores a block's scale, and gives what to multiply its elements by.
#[inline(always)]
fn store_scale(scale: f32, block: &mut [u8]) -> f32 {
    block[..2].copy_from_slice(&f16::from_f32_const(scale).to_le_bytes());
    if scale == 0.0 { 0.0 } else { 1.0 / scale }
}

/// The low byte of a whole number.
#[inline(always)]
fn low_byte(whole: f32) -> u8 {
    (whole + ROUNDER).to_bits() as u8
}

#[inline(always)]
fn q8_0(x: &[f32; 32], block: &mut [u8]) {
    let (factor, mut codes) = (store_scale(largest(x) / 127.0, block), [0; 32]);
    for i in 0..32 {
        codes[i] = low_byte((x[i] * factor).round());
    }
    block[2..].copy_from_slice(&codes);
}

#[inline(always)]
fn centred(x: &[f32; 32], block: &mut [u8]) {
    let (length, most) = (block.len(), largest(x));
    let centre = if length == 22 { 16.0 } else { 8.0 };
    // The first element of the largest size gets the lowest code.
    let mut places = 0u32;
    for i in 0..32 {
        places |= u32::from(x[i].abs().to_bits() == most.to_bits()) << i;
    }
    let factor = store_scale(x[places.trailing_zeros() as usize % 32] / -centre, block);
    let (mut codes, mut fifths) = ([0; 32], 0u32);
    for i in 0..32 {
        let code = (x[i] * factor + (centre + 0.5)).trunc();
        codes[i] = low_byte(code).min(2 * centre as u8 - 1);
        fifths |= u32::from(codes[i] >> 4) << i;
    }
    // Without fifth bits, the nibbles replace these.
    block[2..6].copy_from_slice(&fifths.to_le_bytes());
    for (i, byte) in block[length - 16..].iter_mut().enumerate() {
        *byte = codes[i] & 15 | codes[16 + i] << 4;
    }
}

#[inline(always)]
fn affine(x: &[f32; 256], block: &mut [u8]) {
    let length = block.len();
    let highest = if length == 176 { 31.0 } else { 15.0 };
    let fitted = fit::<8, 32, true>(x, Grid { codes: [0.0, highest], steps: [0.0, 63.0] });
    block.fill(0);
    for kind in 0..2 {
        block[2 * kind..][..2].copy_from_slice(&fitted.units[kind].to_le_bytes());
        for i in 0..4 {
            let (early, late) =
                (low_byte(fitted.steps[kind][i]), low_byte(fitted.steps[kind][4 + i]));
            block[4 + 4 * kind + i] = early | late >> 4 << 6;
            block[12 + i] |= (late & 15) << (4 * kind);
        }
    }
    for (i, codes) in fitted.codes.iter().enumerate() {
        for (group, &code) in codes.iter().enumerate() {
            let code = low_byte(code);
            block[length - 128 + group / 2 * 32 + i] |= (code & 15) << (group % 2 * 4);
            block[16 + i] |= code >> 4 << group;
        }
    }
}

#[inline(always)]
fn q6_k(x: &[f32; 256], block: &mut [u8]) {
    let fitted = fit::<16, 16, false>(x, Grid { codes: [-32.0, 31.0], steps: [-128.0, 127.0] });
    block.fill(0);
    block[208..].copy_from_slice(&fitted.units[0].to_le_bytes());
    for group in 0..16 {
        block[192 + group] = low_byte(fitted.steps[0][group]);
        let (half, quarter) = (group / 8, group % 8 / 2);
        for i in 0..16 {
            let code = low_byte(fitted.codes[i][group] + 32.0);
            block[64 * half + group % 4 * 16 + i] |= (code & 15) << (quarter / 2 * 4);
            block[128 + 32 * half + group % 2 * 16 + i] |= code >> 4 << (2 * quarter);
        }
    }
}
