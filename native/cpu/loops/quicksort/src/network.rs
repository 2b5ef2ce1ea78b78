//! Sorts up to 16 vectors in registers, with a bitonic network.
//!
//! Key `i` is kept in lane `i / R` of register `i % R`, so the frequent comparisons of near keys
//! are between whole registers and need no shuffle. One transposition at the end restores order.

use crate::Key;
use crate::vector::Vectors;

pub const REGISTERS: usize = 16;

/// A loop that the compiler cannot decline to unroll, which would put the registers in memory.
macro_rules! unrolled {
    ($i:ident < $limit:expr => $body:block) => {
        unrolled!([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], $i < $limit => $body)
    };
    ([$($value:literal),+], $i:ident < $limit:expr => $body:block) => {{
        $(if const { $value < $limit } {
            let $i: usize = $value;
            $body
        })+
    }};
}

#[inline(always)]
pub fn sort<K: Key, S: Vectors<K>>(simd: S, keys: &mut [K]) {
    assert!(keys.len() <= REGISTERS * S::LANES);
    match keys.len().div_ceil(S::LANES) {
        0..=2 => sort_in::<K, S, 2>(simd, keys),
        3..=4 => sort_in::<K, S, 4>(simd, keys),
        5..=8 => sort_in::<K, S, 8>(simd, keys),
        _ => sort_in::<K, S, REGISTERS>(simd, keys),
    }
}

#[inline(always)]
fn sort_in<K: Key, S: Vectors<K>, const R: usize>(simd: S, keys: &mut [K]) {
    let mut padded = [simd.splat(K::MAX); R];
    bytemuck::cast_slice_mut(&mut padded)[..keys.len()].copy_from_slice(keys);
    let mut network = Network::<K, S, R> { simd, registers: padded };
    unrolled!([2, 4, 8, 16], span < R + 1 => {
        network.order_registers(span - 1);
        network.clean_registers(span / 4);
    });
    unrolled!([2, 4, 8, 16], span < S::LANES + 1 => {
        network.merge_lanes(span);
        network.clean_registers(R / 2);
    });
    unrolled!([2, 4, 8, 16], _span < S::LANES + 1 => { network.unzip() });
    padded = network.registers;
    keys.copy_from_slice(&bytemuck::cast_slice(&padded)[..keys.len()]);
}

struct Network<K: Key, S: Vectors<K>, const R: usize> {
    simd: S,
    registers: [S::Vector; R],
}

impl<K: Key, S: Vectors<K>, const R: usize> Network<K, S, R> {
    /// Orders each register `i` with register `i ^ mask`.
    #[inline(always)]
    fn order_registers(&mut self, mask: usize) {
        let v = &mut self.registers;
        unrolled!(i < R => {
            if i < i ^ mask {
                (v[i], v[i ^ mask]) = self.simd.order(v[i], v[i ^ mask]);
            }
        });
    }

    /// Finishes a merge, from registers that are `distance` apart down to neighbours.
    #[inline(always)]
    fn clean_registers(&mut self, distance: usize) {
        unrolled!([8, 4, 2, 1], mask < R => {
            if mask <= distance {
                self.order_registers(mask);
            }
        });
    }

    /// The steps of merging two sorted halves of `span` lanes that cross lanes.
    #[inline(always)]
    fn merge_lanes(&mut self, span: usize) {
        let (simd, v) = (self.simd, &mut self.registers);
        unrolled!([0, 1, 2, 3, 4, 5, 6, 7], i < R / 2 => {
            let (low, high) = simd.order(v[i], simd.swap(v[R - 1 - i], span - 1));
            v[i] = simd.blend(low, high, span / 2);
            v[R - 1 - i] = simd.swap(simd.blend(high, low, span / 2), span - 1);
        });
        unrolled!([4, 2, 1], distance < S::LANES / 2 => {
            if distance < span / 2 {
                unrolled!(i < R => {
                    let (low, high) = simd.order(v[i], simd.swap(v[i], distance));
                    v[i] = simd.blend(low, high, distance);
                });
            }
        });
    }

    /// Rotates the bits of every key's position right by one.
    #[inline(always)]
    fn unzip(&mut self) {
        let (old, v) = (self.registers, &mut self.registers);
        unrolled!([0, 1, 2, 3, 4, 5, 6, 7], i < R / 2 => {
            (v[i], v[i + R / 2]) = self.simd.unzip(old[2 * i], old[2 * i + 1]);
        });
    }
}
