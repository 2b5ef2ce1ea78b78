//! Fills tensors with independent values.

use bytemuck::Pod;
use tandem_base::rounding::{nearest_bf16, nearest_f16};
use tandem_base::view::{StackBuffer, ViewMut};
use tandem_base::{Bool, DType, Element, bf16, f16};
use tandem_shaping::{CHUNK, generate};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::normal::{double, single};
use crate::{GRAIN, Stream};

/// Up to this range a 32-bit word is rejected less than once in 256 times.
const SHORT_RANGE: u64 = 1 << 24;

/// Draws floats from `low` up to but not including `high`, once both are rounded to the dtype.
pub fn uniform(stream: Stream, low: f64, high: f64, output: &mut ViewMut<'_>) {
    // Rounding may carry a value up to `high`, so `top` is the number of the dtype just below it.
    let (digits, [low_single, high_single, top]) = match output.dtype() {
        DType::F64 => {
            let top = high.next_down().max(low);
            return draw(stream, output, move |[bits]: [u64; 1]| {
                [at_most(low + unit(bits) * (high - low), top)]
            });
        }
        DType::F16 => {
            let [low, high] = [low, high].map(nearest_f16);
            let top = f16::from_bits(half_below(high.to_bits()));
            (f16::MANTISSA_DIGITS, [low, high, top].map(f16::to_f32))
        }
        DType::BF16 => {
            let [low, high] = [low, high].map(nearest_bf16);
            let top = bf16::from_bits(half_below(high.to_bits()));
            (bf16::MANTISSA_DIGITS, [low, high, top].map(bf16::to_f32))
        }
        _ => (f32::MANTISSA_DIGITS, [low as f32, high as f32, (high as f32).next_down()]),
    };
    let (low, high, top) = (low_single, high_single, top.max(low_single));
    let scale = 1.0 / (1 << digits) as f32;
    draw(stream, output, move |[bits]: [u32; 1]| {
        [at_most(low + (bits >> (32 - digits)) as i32 as f32 * scale * (high - low), top)]
    });
}

/// Draws floats from a normal distribution. The half types get float32's values, rounded.
pub fn normal(stream: Stream, mean: f64, deviation: f64, output: &mut ViewMut<'_>) {
    if output.dtype() == DType::F64 {
        return draw(
            stream,
            output,
            #[inline(always)]
            move |bits| {
                let [a, b] = double::pair(bits);
                [mean + deviation * a, mean + deviation * b]
            },
        );
    }
    let (mean, deviation) = (mean as f32, deviation as f32);
    draw(
        stream,
        output,
        #[inline(always)]
        move |bits| {
            let [a, b] = single::pair(bits);
            [mean + deviation * a, mean + deviation * b]
        },
    );
}

/// Draws truth values, each true with `probability`.
pub fn bernoulli(stream: Stream, probability: f64, output: &mut ViewMut<'_>) {
    // The same test as `unit(bits) < probability`, without a conversion for each element.
    let threshold = (probability * (1u64 << 53) as f64).ceil() as i64;
    draw(stream, output, move |[bits]: [u64; 1]| [Bool::new(((bits >> 11) as i64) < threshold)]);
}

/// Draws integers from `low` up to but not including `high`, which is greater.
pub fn integers(stream: Stream, low: i64, high: i64, output: &mut ViewMut<'_>) {
    let bound = high.abs_diff(low);
    if bound <= SHORT_RANGE {
        return short_integers(stream, low, bound as u32, output);
    }
    generate(output, GRAIN, |start, values: &mut [i64]| {
        stream.fill(start, bytemuck::cast_slice_mut(values));
        for (value, position) in values.iter_mut().zip(start..) {
            *value = low.wrapping_add_unsigned(stream.below(bound, position, *value as u64));
        }
    });
}

/// As [`Stream::below`], from one 32-bit word an element.
fn short_integers(stream: Stream, low: i64, bound: u32, output: &mut ViewMut<'_>) {
    let threshold = bound.wrapping_neg() % bound;
    let is_biased = move |word: u32| word.wrapping_mul(bound) < threshold;
    generate(output, GRAIN, |start, values: &mut [i64]| {
        let mut buffer = StackBuffer::<u64, { CHUNK / 2 }>::new();
        let bits = buffer.filled(values.len().div_ceil(2), 0);
        stream.fill(start / 2, bits);
        let words: &mut [u32] = &mut bytemuck::cast_slice_mut(bits)[..values.len()];
        if tandem_simd::dispatch(Any(words, is_biased)) {
            for (word, position) in words.iter_mut().zip(start..) {
                let mut retry = stream;
                while is_biased(*word) {
                    retry = retry.for_retry();
                    *word = (retry.value(position / 2) >> (position % 2 * 32)) as u32;
                }
            }
        }
        let make = move |word: u32| low + ((u64::from(word) * u64::from(bound)) >> 32) as i64;
        tandem_simd::dispatch(Transform { words, groups: values, make });
    });
}

/// A multiple of `2^-53` that is at least 0 and below 1.
#[inline(always)]
pub(crate) fn unit(bits: u64) -> f64 {
    // Two exact halves, because vectors before AVX-512 cannot convert 64-bit integers.
    let upper = f64::from_bits(1f64.to_bits() | bits >> 12) - 1.0;
    upper + if bits & 1 << 11 == 0 { 0.0 } else { f64::EPSILON / 2.0 }
}

#[inline(always)]
fn at_most<F: PartialOrd>(value: F, top: F) -> F {
    if value < top { value } else { top }
}

/// The bits of the next lower number, in either half type.
fn half_below(bits: u16) -> u16 {
    match bits {
        0 => 0x8001,
        1..0x8000 => bits - 1,
        _ => bits.saturating_add(1),
    }
}

/// Makes each `N` elements from the `N` words of the stream at their positions.
fn draw<Word: Pod, T: Element, const N: usize>(
    stream: Stream,
    output: &mut ViewMut<'_>,
    make: impl Fn([Word; N]) -> [T; N] + Copy + Sync,
) {
    let words_a_value = size_of::<u64>() / size_of::<Word>();
    generate(output, GRAIN, |start, values| {
        let mut buffer = StackBuffer::<u64, CHUNK>::new();
        let bits = buffer.filled(values.len().next_multiple_of(N).div_ceil(words_a_value), 0);
        stream.fill(start / words_a_value, bits);
        let words = bytemuck::cast_slice(bits).as_chunks().0;
        let (groups, rest) = values.as_chunks_mut();
        if !rest.is_empty() {
            rest.copy_from_slice(&make(words[groups.len()])[..rest.len()]);
        }
        tandem_simd::dispatch(Transform { words, groups, make });
    });
}

struct Transform<'a, W, G, F> {
    words: &'a [W],
    groups: &'a mut [G],
    make: F,
}

impl<W: Copy, G, F: Fn(W) -> G> WithSimd for Transform<'_, W, G, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (group, &words) in self.groups.iter_mut().zip(self.words) {
            *group = (self.make)(words);
        }
    }
}

struct Any<'a, F>(&'a [u32], F);

impl<F: Fn(u32) -> bool> WithSimd for Any<'_, F> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        let mut found = 0;
        for &word in self.0 {
            found |= -i32::from((self.1)(word));
        }
        found != 0
    }
}
