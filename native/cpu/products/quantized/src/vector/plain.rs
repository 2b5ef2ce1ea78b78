//! Vectors as arrays. They take the path of VNNI through the kernels, so every CPU tests that.

use std::array::from_fn;

use bytemuck::cast;

use super::{Dot, Vector};
use crate::unpack::widen;

#[derive(Clone, Copy)]
pub struct Plain([u32; 8]);

impl Plain {
    fn bytes(self) -> [u8; 32] {
        cast(self.0)
    }

    fn of_floats(lane: impl Fn(usize) -> f32) -> Self {
        Self(from_fn(|i| lane(i).to_bits()))
    }

    fn sums_of_four(terms: [i16; 32]) -> Self {
        Self(from_fn(|i| (0..4).map(|j| i32::from(terms[4 * i + j])).sum::<i32>() as u32))
    }
}

impl Vector for Plain {
    const DOT: Dot = Dot::Unsigned;

    fn from_lanes(lanes: [u32; 8]) -> Self {
        Self(lanes)
    }

    fn lanes(self) -> [u32; 8] {
        self.0
    }

    fn from_halves(low: [u8; 16], high: [u8; 16]) -> Self {
        Self(cast([low, high]))
    }

    #[inline(never)]
    fn from_float16(bits: [u16; 8]) -> Self {
        Self::of_floats(|i| widen(bits[i].to_le_bytes()))
    }

    fn and(self, mask: u32) -> Self {
        Self(self.0.map(|lane| lane & mask))
    }

    fn or(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] | other.0[i]))
    }

    fn add(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i].wrapping_add(other.0[i])))
    }

    fn max(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i].max(other.0[i])))
    }

    #[inline(never)]
    fn narrow(parts: [Self; 4]) -> Self {
        Self(cast::<[u8; 32], _>(from_fn(|i| parts[i / 4 % 4].0[i / 16 * 4 + i % 4] as u8)))
    }

    #[inline(never)]
    fn add_to_bytes(self, term: u8) -> Self {
        Self(cast(self.bytes().map(|byte| byte.wrapping_add(term))))
    }

    #[inline(never)]
    fn shift(self, counts: [i32; 2]) -> Self {
        Self(from_fn(|i| self.0[i] >> counts[i / 4].max(0) << (-counts[i / 4]).max(0)))
    }

    #[inline(never)]
    fn spread_bits(self, first: u8) -> Self {
        let bit = |i: usize| (self.0[i / 16 * 4] >> (8 * first) >> (i % 16) & 1) as u8;
        Self(cast::<[u8; 32], _>(from_fn(|i| 16 * bit(i))))
    }

    fn spread_lane<const LANE: i32>(self) -> Self {
        Self(from_fn(|i| self.0[i / 4 * 4 + LANE as usize]))
    }

    #[inline(never)]
    fn transpose(rows: [Self; 4]) -> [Self; 4] {
        from_fn(|column| Self(from_fn(|i| rows[i % 4].0[i / 4 * 4 + column])))
    }

    #[inline(never)]
    fn totals<const OF_DOTS: bool>(rows: [Self; 4]) -> Self {
        let [a, b, c, d] = Self::transpose(rows);
        a.add(b).add(c).add(d)
    }

    fn regroup(self, other: Self) -> [Self; 2] {
        let [a, b]: [[[u32; 4]; 2]; 2] = cast([self.0, other.0]);
        [Self(cast([a[0], b[0]])), Self(cast([a[1], b[1]]))]
    }

    fn to_float(self) -> Self {
        Self::of_floats(|i| self.0[i] as i32 as f32)
    }

    fn float_mul(self, other: Self) -> Self {
        Self::of_floats(|i| self.floats()[i] * other.floats()[i])
    }

    fn float_div(self, other: Self) -> Self {
        Self::of_floats(|i| self.floats()[i] / other.floats()[i])
    }

    fn float_add_product(self, a: Self, b: Self) -> Self {
        Self::of_floats(|i| self.floats()[i] + a.floats()[i] * b.floats()[i])
    }

    #[inline(never)]
    fn multiply_add(self, codes: Self, x: Self) -> Self {
        let (codes, x) = (codes.bytes(), x.bytes());
        self.add(Self::sums_of_four(from_fn(|i| i16::from(codes[i]) * i16::from(x[i] as i8))))
    }

    #[inline(never)]
    fn squares(self) -> Self {
        Self::sums_of_four(self.bytes().map(|byte| i16::from(byte as i8).pow(2)))
    }
}
