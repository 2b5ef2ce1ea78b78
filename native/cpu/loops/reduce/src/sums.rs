//! Sums, products and counts. Floats of every width are totalled in float64.

use std::marker::PhantomData;
use std::ops::AddAssign;

use bytemuck::Pod;
use tandem_base::view::StackBuffer;
use tandem_simd::math::{Real, exp};
use tandem_simd::pulp::Simd;

use crate::fold::{PAGE, prefetch};
use crate::{Fold, Rows, line};

macro_rules! float_sums {
    ($($(#[$doc:meta])* $Name:ident($pivoted:literal): |$x:ident, $pivot:pat_param| $term:expr;)+) => {$(
        $(#[$doc])*
        pub struct $Name<T>(PhantomData<T>);

        impl<T: Real + Pod> Fold for $Name<T> {
            type Item = T;
            type Total = f64;
            const START: f64 = 0.0;
            const PIVOTED: bool = $pivoted;
            const PAIRWISE: bool = size_of::<T>() == 8;
            const TAKES_PAIRS: bool = true;

            #[inline(always)]
            fn lift<S: Simd>(_: S, $x: T, $pivot: f64) -> f64 {
                $term
            }

            #[inline(always)]
            fn merge(a: f64, b: f64) -> f64 {
                a + b
            }
        }
    )+};
}

float_sums! {
    Sum(false): |x, _| x.to_f64();
    AbsSum(false): |x, _| x.to_f64().abs();
    SquareSum(false): |x, _| x.to_f64() * x.to_f64();
    /// The squared distances from the pivot.
    Squares(true): |x, mean| (x.to_f64() - mean) * (x.to_f64() - mean);
    /// How many are not NaN.
    Numbers(false): |x, _| if x.is_nan() { 0.0 } else { 1.0 };
}

/// The sum of the bits of bfloat16s, which are widened in registers.
pub(crate) struct Bfloat16Sum;

impl Fold for Bfloat16Sum {
    type Item = u16;
    type Total = f64;
    const START: f64 = 0.0;

    #[inline(always)]
    fn lift<S: Simd>(_: S, bits: u16, _: f64) -> f64 {
        f32::from_bits(u32::from(bits) << 16).into()
    }

    #[inline(always)]
    fn merge(a: f64, b: f64) -> f64 {
        a + b
    }

    /// Adds eight at a time in float32, which keeps within the bound, unless that overflows.
    #[inline(always)]
    fn row<S: Simd>(simd: S, total: f64, items: &[u16], _: f64) -> f64 {
        const LANES: usize = 16;
        let (rounds, rest) = items.as_chunks::<{ 8 * LANES }>();
        let mut lanes = [0.0; LANES];
        for round in rounds {
            prefetch(round, PAGE);
            let pairs: [[u32; LANES]; 4] = bytemuck::cast(*round);
            let sum = |pair: u32| f32::from_bits(pair << 16) + f32::from_bits(pair & 0xffff_0000);
            for (i, lane) in lanes.iter_mut().enumerate() {
                let first = sum(pairs[0][i]) + sum(pairs[1][i]);
                *lane += f64::from(first + (sum(pairs[2][i]) + sum(pairs[3][i])));
            }
        }
        match line::<Sum<f64>, S>(simd, &lanes[..LANES.min(LANES * rounds.len())], 0.0) {
            sum if sum.is_finite() => total + sum + line::<Self, S>(simd, rest, 0.0),
            _ => total + line::<Self, S>(simd, items, 0.0),
        }
    }

    /// Likewise for eight rows at a time, which are taken from as many parts of the block.
    #[inline(always)]
    fn columns<S: Simd>(simd: S, rows: Rows<'_, u16>, totals: &mut [f64], _: &[f64]) {
        const STRIP: usize = 256;
        let (groups, totals) = (rows.count / 8, &mut totals[..rows.length]);
        let mut room = StackBuffer::<f32, STRIP>::new();
        let sums = room.filled(if groups > 0 { rows.length } else { 0 }, 0.0);
        for group in 0..groups {
            for (strip, totals) in totals.chunks_mut(STRIP).enumerate() {
                let (width, mut own) = (totals.len(), [&[][..]; 8]);
                for (r, own) in own.iter_mut().enumerate() {
                    *own = &rows.row(group + r * groups)[strip * STRIP..][..width];
                }
                let (sums, mut unusual) = (&mut sums[..width], 0u32);
                for (i, sum) in sums.iter_mut().enumerate() {
                    let x = |r: usize| {
                        // SAFETY: each row was cut to the width.
                        f32::from_bits(u32::from(unsafe { *own[r].get_unchecked(i) }) << 16)
                    };
                    *sum = ((x(0) + x(1)) + (x(2) + x(3))) + ((x(4) + x(5)) + (x(6) + x(7)));
                    unusual += u32::from(!sum.is_finite());
                }
                if unusual == 0 {
                    totals
                        .iter_mut()
                        .zip(&*sums)
                        .for_each(|(total, &sum)| *total += f64::from(sum));
                    continue;
                }
                for (i, (total, &sum)) in totals.iter_mut().zip(&*sums).enumerate() {
                    let exact = || own.iter().map(|row| Self::lift(simd, row[i], 0.0)).sum::<f64>();
                    *total += if sum.is_finite() { f64::from(sum) } else { exact() };
                }
            }
        }
        for row in (8 * groups..rows.count).map(|r| rows.row(r)) {
            totals
                .iter_mut()
                .zip(row)
                .for_each(|(total, &bits)| *total += Self::lift(simd, bits, 0.0));
        }
    }
}

/// The exponentials of the distances from the pivot.
pub(crate) struct ExpSum<T>(PhantomData<T>);

impl<T: Real + Pod> Fold for ExpSum<T> {
    type Item = T;
    type Total = f64;
    const START: f64 = 0.0;
    const PIVOTED: bool = true;
    const GROUPS_ROWS: bool = false;

    #[inline(always)]
    fn lift<S: Simd>(simd: S, x: T, shift: f64) -> f64 {
        exp(simd, x - T::of(shift)).to_f64()
    }

    #[inline(always)]
    fn merge(a: f64, b: f64) -> f64 {
        a + b
    }

    /// Two loops, because the registers cannot hold both the lanes and the constants.
    #[inline(always)]
    fn row<S: Simd>(simd: S, mut total: f64, items: &[T], shift: f64) -> f64 {
        let mut powers = [T::ZERO; 256];
        for items in items.chunks(powers.len()) {
            for (power, &x) in powers.iter_mut().zip(items) {
                *power = exp(simd, x - T::of(shift));
            }
            total += line::<Sum<T>, S>(simd, &powers[..items.len()], 0.0);
        }
        total
    }
}

/// A float fold that leaves out NaNs.
pub(crate) struct SkipNans<F>(PhantomData<F>);

impl<F: Fold<Item: Real>> Fold for SkipNans<F> {
    type Item = F::Item;
    type Total = F::Total;
    const START: F::Total = F::START;
    const IN_ORDER: bool = F::IN_ORDER;
    const PIVOTED: bool = F::PIVOTED;
    const PAIRWISE: bool = F::PAIRWISE;
    const TAKES_PAIRS: bool = F::TAKES_PAIRS;

    #[inline(always)]
    fn lift<S: Simd>(simd: S, item: F::Item, pivot: f64) -> F::Total {
        let lifted = F::lift(simd, item, pivot);
        if item.is_nan() { F::START } else { lifted }
    }

    #[inline(always)]
    fn merge(a: F::Total, b: F::Total) -> F::Total {
        F::merge(a, b)
    }
}

pub(crate) struct Product<T, const IN_ORDER: bool>(PhantomData<T>);

impl<T: Real + Pod, const IN_ORDER: bool> Fold for Product<T, IN_ORDER> {
    type Item = T;
    type Total = f64;
    const START: f64 = 1.0;
    const IN_ORDER: bool = IN_ORDER;

    #[inline(always)]
    fn lift<S: Simd>(_: S, item: T, _: f64) -> f64 {
        item.to_f64()
    }

    #[inline(always)]
    fn merge(a: f64, b: f64) -> f64 {
        a * b
    }
}

macro_rules! integer_folds {
    ($($Name:ident: $Item:ty => $Total:ty, $start:expr, $lift:expr, $merge:expr, $settled:expr;)+) => {$(
        pub(crate) struct $Name;

        impl Fold for $Name {
            type Item = $Item;
            type Total = $Total;
            const START: $Total = $start;
            const IN_ORDER: bool = true;
            const IS_EXACT: bool = true;

            #[inline(always)]
            fn lift<S: Simd>(_: S, item: $Item, _: f64) -> $Total {
                $lift(item)
            }

            #[inline(always)]
            fn merge(a: $Total, b: $Total) -> $Total {
                $merge(a, b)
            }

            fn is_settled(total: $Total) -> bool {
                $settled(total)
            }
        }
    )+};
}

// Wrapping arithmetic gives the same bits for signed and unsigned integers.
integer_folds! {
    IntegerSum: i64 => i64, 0, i64::from, i64::wrapping_add, |_| false;
    Int32Sum: i32 => i64, 0, i64::from, i64::wrapping_add, |_| false;
    ByteSum: u8 => i64, 0, i64::from, i64::wrapping_add, |_| false;
    IntegerProduct: i64 => i64, 1, i64::from, i64::wrapping_mul, |total| total == 0;
    Any: u8 => u8, 0, u8::from, u8::max, |total| total != 0;
    All: u8 => u8, 1, u8::from, u8::min, |total| total == 0;
}

/// How many integers are not 0.
pub(crate) struct Count<T>(PhantomData<T>);

impl<T: Pod + PartialEq + From<bool> + AddAssign + Into<i64>> Fold for Count<T> {
    type Item = T;
    type Total = i64;
    const START: i64 = 0;

    #[inline(always)]
    fn lift<S: Simd>(_: S, item: T, _: f64) -> i64 {
        (item != T::zeroed()).into()
    }

    #[inline(always)]
    fn merge(a: i64, b: i64) -> i64 {
        a + b
    }

    /// Counts in lanes as narrow as the items, for as long as those cannot overflow.
    #[inline(always)]
    fn row<S: Simd>(_: S, mut total: i64, items: &[T], _: f64) -> i64 {
        for items in items.chunks(if size_of::<T>() == 1 { 128 } else { 1 << 30 }) {
            let mut count = T::zeroed();
            for &item in items {
                count += T::from(item != T::zeroed());
            }
            total += count.into();
        }
        total
    }
}
