//! The kernel: the scores of one block of keys, their weights, and the weighted sums of values.

#![allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]

use std::f64::consts::LOG2_E;

use tandem_base::DType;
use tandem_gemm::{Matrix, fenced};

use super::fetch::Fetch;
use super::{Panel, VECTORS};
use crate::attention::Head;
use crate::vector::{Float, Kernel, Vector};

/// When a head's scale is applied.
#[derive(Clone, Copy)]
pub enum Scale<T> {
    /// To each score, before the masks' terms are added.
    Early(T),
    /// To the gaps between scores, where the exponential has a multiplication to spare.
    Late(T),
}

impl<T: Float> Scale<T> {
    /// A late scale must keep the order of the scores, and the terms must be zeros or infinite.
    pub fn of(head: &Head<'_, T>) -> Self {
        let is_usual = (1e-6..1e6).contains(&head.scale.to_f64());
        match is_usual && head.mask.is_none_or(|mask| mask.dtype() == DType::Bool) {
            true => Self::Late(head.scale),
            false => Self::Early(head.scale),
        }
    }
}

/// Adds one block of keys to a panel.
pub struct Step<'a, 'b, T> {
    pub fetch: &'a mut Fetch<'b>,
    pub panel: Panel<'a, T>,
    pub key: Matrix<'a>,
    pub value: Matrix<'a>,
    pub terms: Option<Matrix<'a>>,
    pub scale: Scale<T>,
    pub scores: &'a mut [T],
}

impl<T: Float> Kernel<T> for Step<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<T>>(self) {
        // The sums, a row of the panel and a broadcast fill 15 of 16 registers, or 28 of 32.
        match (self.panel.pitch / V::LANES, V::MANY_REGISTERS) {
            (3, true) => self.add::<V, 8, 3>(),
            (2, true) => self.add::<V, 8, 2>(),
            (2, false) => self.add::<V, 6, 2>(),
            _ => self.add::<V, 8, 1>(),
        }
    }
}

impl<T: Float> Step<'_, '_, T> {
    /// In tiles of `ROWS` keys or features by `N` vectors.
    #[inline(always)]
    fn add<V: Vector<T>, const ROWS: usize, const N: usize>(self) {
        let Self {
            panel: Panel { pitch, state: [queries, sums, peaks, totals], .. },
            key,
            value,
            terms,
            scale,
            scores,
            fetch,
        } = self;
        let (count, depth, width) = (key.rows(), key.columns(), value.columns());
        assert!(
            pitch == N * V::LANES && depth * pitch <= queries.len() && width * pitch <= sums.len()
        );
        assert!(
            count * pitch <= scores.len()
                && value.rows() == count
                && pitch <= peaks.len().min(totals.len())
        );
        assert!(terms.is_none_or(|terms| terms.rows() == count && pitch <= terms.columns()));
        let ((key, key_stride), (value, value_stride)) =
            (key.row_parts::<T>(), value.row_parts::<T>());
        let (terms, zero) = (terms.map(|terms| terms.row_parts::<T>()), V::splat(T::ZERO));
        let [early, late] = match scale {
            Scale::Early(scale) => [scale, T::ONE],
            Scale::Late(scale) => [T::ONE, scale],
        };
        let [queries, sums, peaks, totals, scores] =
            [queries, sums, peaks, totals, scores].map(|part| part.as_mut_ptr());
        /// Runs `body` on tiles of `ROWS`, then of four rows, and then on single rows.
        macro_rules! for_rows {
            ($length:expr, |$first:ident, $rows:ident| $body:block) => {
                let mut $first = 0;
                // Two tiles of four are quicker than one of six and two single rows.
                while $first + ROWS <= $length && (ROWS == 8 || $length - $first != 8) {
                    macro_rules! $rows { () => { ROWS }; }
                    if !fetch.is_done() {
                        fetch.some_rows();
                    }
                    $body
                    $first += ROWS;
                }
                while $first + 4 <= $length {
                    macro_rules! $rows { () => { 4 }; }
                    $body
                    $first += 4;
                }
                while $first < $length {
                    macro_rules! $rows { () => { 1 }; }
                    $body
                    $first += 1;
                }
            };
        }
        // SAFETY: the assertions give each part the rows that are used here.
        unsafe {
            let mut before = [zero; N];
            for v in 0..N {
                before[v] = V::load(peaks.add(v * V::LANES));
            }
            for_rows!(count, |first, rows| {
                let from = key.offset(first as isize * key_stride);
                let mut tile =
                    multiply::<T, V, { rows!() }, N>(from, [key_stride, 1], queries, depth);
                if let Some((terms, stride)) = terms {
                    for row in 0..rows!() {
                        for v in 0..N {
                            let term = V::load(
                                terms.offset((first + row) as isize * stride).add(v * V::LANES),
                            );
                            tile[row][v] = tile[row][v].mul_add(V::splat(early), term);
                        }
                    }
                } else if early != T::ONE {
                    for row in 0..rows!() {
                        for v in 0..N {
                            tile[row][v] = tile[row][v] * V::splat(early);
                        }
                    }
                }
                for v in 0..N {
                    let mut peak = V::load(peaks.add(v * V::LANES));
                    for row in 0..rows!() {
                        tile[row][v].store(scores.add((first + row) * pitch + v * V::LANES));
                        peak = peak.at_least(tile[row][v]);
                    }
                    peak.store(peaks.add(v * V::LANES));
                }
            });

            let (mut shifts, mut added, mut fades) =
                ([zero; N], [zero; N], [T::ZERO; VECTORS * crate::vector::MOST_LANES]);
            for v in 0..N {
                // While every key is hidden, the weights have to be zeros and not NaNs.
                let least = T::with_bits((-T::INFINITY).bits() - T::word(1));
                shifts[v] = V::load(peaks.add(v * V::LANES)).at_least(V::splat(least));
            }
            for key in 0..count {
                for v in 0..N {
                    let at = scores.add(key * pitch + v * V::LANES);
                    let weight = weights(V::load(at) - shifts[v], late);
                    weight.store(at);
                    added[v] = added[v] + weight;
                }
            }
            for v in 0..N {
                let (fade, total) =
                    (weights(before[v] - shifts[v], late), totals.add(v * V::LANES));
                V::load(total).mul_add(fade, added[v]).store(total);
                fade.store(fades.as_mut_ptr().add(v * V::LANES));
            }

            let fades = fenced(fades.as_ptr());
            for_rows!(width, |first, rows| {
                let tile = multiply::<T, V, { rows!() }, N>(
                    value.add(first),
                    [1, value_stride],
                    scores,
                    count,
                );
                for v in 0..N {
                    let fade = V::load(fades.add(v * V::LANES));
                    for row in 0..rows!() {
                        let sum = sums.add((first + row) * pitch + v * V::LANES);
                        V::load(sum).mul_add(fade, tile[row][v]).store(sum);
                    }
                }
            });
        }
    }
}

/// `ROWS` rows of `a`, which has these strides, times `depth` rows of `N` vectors.
///
/// # Safety
/// Both sides have those elements.
#[inline(always)]
unsafe fn multiply<T: Float, V: Vector<T>, const ROWS: usize, const N: usize>(
    a: *const T,
    [stride, step]: [isize; 2],
    mut b: *const T,
    mut depth: usize,
) -> [[V; N]; ROWS] {
    let mut sums = [[V::splat(T::ZERO); N]; ROWS];
    // One pointer and the stride reach three rows without any arithmetic.
    let mut thirds = [a, a.wrapping_offset(3 * stride), a.wrapping_offset(6 * stride)];
    macro_rules! step {
        () => {
            let mut right = [sums[0][0]; N];
            for v in 0..N {
                // SAFETY: this is one of the `depth` rows of the right side.
                right[v] = unsafe { V::load(b.add(v * V::LANES)) };
            }
            for row in 0..ROWS {
                // SAFETY: this is one of the `depth` columns of the left side.
                let left = V::splat(unsafe { *thirds[row / 3].offset(row as isize % 3 * stride) });
                for v in 0..N {
                    sums[row][v] = left.mul_add(right[v], sums[row][v]);
                }
            }
            for third in 0..ROWS.div_ceil(3) {
                thirds[third] = fenced(thirds[third].wrapping_offset(step));
            }
            b = b.wrapping_add(N * V::LANES);
        };
    }
    while ROWS > 1 && depth >= 2 {
        step!();
        step!();
        depth -= 2;
    }
    for _ in 0..depth {
        step!();
    }
    sums
}

/// e to the power of `scale` times each gap below the largest score, within 2 epsilons of the largest
/// weight. One that would be subnormal is 0, since every hidden key would pay for computing it.
#[inline(always)]
fn weights<T: Float, V: Vector<T>>(gaps: V, scale: T) -> V {
    /// (2ʳ − 1) / r, for |r| up to a half.
    #[allow(clippy::approx_constant, reason = "the best fit starts near ln 2, and not at it")]
    const SINGLE: &[f64] = &[0.693147, 0.24022242, 0.055507336, 0.009671513, 0.001326473];
    #[rustfmt::skip]
    const DOUBLE: &[f64] = &[
        std::f64::consts::LN_2, 0.24022650695910097, 0.0555041086648216, 0.009618129107606888,
        0.0013333558146416936, 0.0001540353044173605, 1.525273382983615e-5, 1.321544258792168e-6,
        1.0178062445829852e-7, 7.07258594927111e-9, 4.4549606010172113e-10,
    ];
    macro_rules! splat {
        ($value:expr) => {
            V::splat(T::of($value))
        };
    }
    // At the least gap, the biased exponent is 0. Adding the rounder leaves it in the low bits.
    let gaps = gaps.at_least(splat!(T::pick(-88.0, -709.0) / scale.to_f64()));
    let factor = splat!(LOG2_E * scale.to_f64());
    let rounder = splat!(((3u64 << (T::FRACTION - 1)) + T::BIAS) as f64);
    let exponent = gaps.mul_add(factor, rounder);
    let (rest, terms) = (gaps.mul_add(factor, rounder - exponent), T::pick(SINGLE, DOUBLE));
    let mut sum = splat!(terms[terms.len() - 1]);
    for index in (0..terms.len() - 1).rev() {
        sum = sum.mul_add(rest, splat!(terms[index]));
    }
    sum.mul_add(rest, splat!(1.0)) * exponent.low_bits_as_exponent()
}
