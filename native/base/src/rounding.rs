//! Rounds to float16 and bfloat16 once, though the way there leads through float32.
//!
//! Each step but the last rounds to odd: it keeps a trace of the lost bits in the last bit that
//! stays, so that it never makes a tie. The `half` crate's own `from_f64` drops such bits.

use half::{bf16, f16};

/// A float32 that rounds to the same float16, and the same bfloat16, as `x` does.
#[inline(always)]
pub fn for_half(x: f64) -> f32 {
    // 13 bits are two more than float16 has, and float32 holds them down to bfloat16's least.
    f64::from_bits(to_odd(x.to_bits(), f64::MANTISSA_DIGITS - 13)) as f32
}

/// As [`for_half`].
#[inline(always)]
pub fn signed_for_half(x: i64) -> f32 {
    for_half(if x.unsigned_abs() < EXACT { x } else { to_odd(x as u64, SPARE) as i64 } as f64)
}

/// As [`for_half`].
#[inline(always)]
pub fn unsigned_for_half(x: u64) -> f32 {
    for_half(if x < EXACT { x } else { to_odd(x, SPARE) } as f64)
}

pub fn nearest_f16(x: f64) -> f16 {
    f16::from_f32(for_half(x))
}

pub fn nearest_bf16(x: f64) -> bf16 {
    bf16::from_f32(for_half(x))
}

/// A float64 holds the integers below this,
const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
/// and any other without this many low bits.
const SPARE: u32 = u64::BITS - f64::MANTISSA_DIGITS;

#[inline(always)]
fn to_odd(bits: u64, dropped: u32) -> u64 {
    let lost = (1 << dropped) - 1;
    (bits | ((bits & lost) + lost)) & !lost
}
