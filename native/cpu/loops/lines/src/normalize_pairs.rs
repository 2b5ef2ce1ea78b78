//! Normalises dense lines of bfloat16s where they lie. Two of them pass for one float32, and each is
//! the top of a float32 of its own, so they part and join in registers.

use bytemuck::{cast, try_cast_slice, try_cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::run_chunks;
use tandem_simd::math::mul_add;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Normalization;
use crate::driver::TASK;
use crate::matrix::with_vector;
use crate::normalize::{Measure, Standard};
use crate::passes::{BLOCK, Float, Passes, PerLine, SHORT, lines_in_block};

/// Fewer lines do not repay sorting the weights into even and odd ones.
const FEWEST_LINES: usize = 4;

/// The two values of a pair. `T` is float32.
#[inline(always)]
pub(crate) fn parted<T: Float>(pair: T) -> [f32; 2] {
    let bits: u32 = cast(pair);
    [f32::from_bits(bits << 16), f32::from_bits(bits & 0xffff_0000)]
}

/// A NaN made of bfloat16s has 16 low bits of 0, so rounding it as a number leaves it a NaN.
#[inline(always)]
fn joined(values: [f32; 2]) -> f32 {
    let rounded = |x: f32| x.to_bits().wrapping_add(0x7fff + (x.to_bits() >> 16 & 1));
    f32::from_bits(rounded(values[0]) >> 16 | rounded(values[1]) & 0xffff_0000)
}

impl Normalization<'_> {
    /// Gives the result and returns true, if the operands suit.
    pub(crate) fn run_in_pairs(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        out: &mut ViewMut<'_>,
    ) -> Result<bool> {
        let operands = [Some(input), Some(&**out), self.weight, self.bias];
        let length = input.shape()[input.shape().len() - 1];
        let suits = operands.into_iter().flatten().all(|view| view.dtype() == DType::BF16)
            && length.is_multiple_of(2)
            && length > 2 * SHORT
            && input.length() >= FEWEST_LINES * length;
        if !suits {
            return Ok(false);
        }
        let input = input.as_slice::<u16>().and_then(|bits| try_cast_slice::<_, f32>(bits).ok());
        let out = out.as_mut_slice::<u16>().and_then(|bits| try_cast_slice_mut(bits).ok());
        let (Some(input), Some(out), pairs) = (input, out, length / 2) else { return Ok(false) };
        let mut table = context.scratch::<f32>(2 * length)?;
        // Adding -0 changes nothing, not even the sign of a zero.
        for (halves, (vector, absent)) in
            table.chunks_mut(length).zip([(self.weight, 1.0), (self.bias, -0.0)])
        {
            with_vector(context, vector, length, absent, |values| {
                let (even, odd) = halves.split_at_mut(pairs);
                for ((even, odd), &pair) in even.iter_mut().zip(odd).zip(values.as_chunks().0) {
                    [*even, *odd] = pair;
                }
                Ok(())
            })?;
        }
        let (table, block) = (&*table, lines_in_block(pairs, BLOCK) * pairs);
        run_chunks(out, TASK.next_multiple_of(block), |start, out| {
            for (input, out) in input[start..].chunks(block).zip(out.chunks_mut(block)) {
                let (lines, mut means, mut deviations) =
                    (out.len() / pairs, PerLine::new(), PerLine::new());
                let (means, deviations) = (means.filled(lines, 0.0), deviations.filled(lines, 0.0));
                let (rule, ahead, length) = (self, &*out, pairs);
                tandem_simd::dispatch(Measure::<_, true> {
                    rule,
                    input,
                    ahead,
                    length,
                    means,
                    deviations,
                });
                tandem_simd::dispatch(Normalize { input, table, found: [means, deviations], out });
            }
        });
        Ok(true)
    }
}

struct Normalize<'a> {
    input: &'a [f32],
    /// The even weights and the odd ones, and then those biases.
    table: &'a [f32],
    found: [&'a [f64]; 2],
    out: &'a mut [f32],
}

impl WithSimd for Normalize<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { input, table, found, out } = self;
        let (length, mut room) = (table.len() / 4, PerLine::new());
        let standards = Standard::<f32>::of_each(found, &mut room);
        let row = |i: usize| &table[i * length..][..length];
        Passes { simd, lines: standards.len(), length }.map_long(
            [out],
            [input, row(0), row(1), row(2), row(3)],
            |line| standards[line],
            #[inline(always)]
            move |standard, _, [pair, even_weight, odd_weight, even_bias, odd_bias]| {
                let [even, odd] = parted(pair);
                [joined([
                    mul_add(simd, standard.of(simd, even), even_weight, even_bias),
                    mul_add(simd, standard.of(simd, odd), odd_weight, odd_bias),
                ])]
            },
        );
    }
}
