//! Lists where a tensor is not zero.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Bool, Result, ensure};
use tandem_simd::pulp::{Simd, WithSimd};

/// The elements in one task. Their positions fit the L2 cache.
const BLOCK: usize = 1 << 15;

/// For each set of 8 truth values, where the true ones are.
static PLACES: [[u8; 8]; 256] = {
    let mut places = [[0; 8]; 256];
    let mut set = 0;
    while set < 256 {
        let (mut rest, mut found) = (set, 0);
        while rest != 0 {
            places[set][found] = rest.trailing_zeros() as u8;
            (rest, found) = (rest & (rest - 1), found + 1);
        }
        set += 1;
    }
    places
};

/// Writes the indices, in C order, to a dense int64 output with a row for each axis of `input`.
///
/// The output has a column for each element that is not zero, or this is an error.
pub fn nonzero(context: Context<'_>, input: &View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
    let list = |mask: &[u8]| {
        context.with_scratch(mask.len().div_ceil(BLOCK) + 1, |starts| {
            list_indices(mask, input.shape(), starts, output)
        })
    };
    if let Some(mask) = (input.dtype().size() == 1).then(|| input.as_slice::<u8>()).flatten() {
        return list(mask);
    }
    context.with_scratch::<Bool, _>(input.length(), |mask| {
        tandem_copy::load_all(input, mask)?;
        list(bytemuck::cast_slice(mask))
    })
}

/// `starts` has a place for each block of the mask, and one more.
fn list_indices(
    mask: &[u8],
    shape: &[usize],
    starts: &mut [usize],
    output: &ViewMut<'_>,
) -> Result<()> {
    let total = output.shape()[1];
    assert!(output.shape()[0] == shape.len() && output.as_slice::<i64>().is_some());
    starts[0] = 0;
    tandem_copy::pool::run_chunks(&mut starts[1..], 4, |first, counts| {
        for (count, block) in counts.iter_mut().zip(mask[first * BLOCK..].chunks(BLOCK)) {
            *count = tandem_simd::dispatch(Count(block));
        }
    });
    (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
    let found = starts[starts.len() - 1];
    ensure!(found == total, Argument, "{found} elements are not zero, but {total} were counted");
    if total == 0 {
        return Ok(());
    }
    tandem_copy::pool::run_ranges(mask.len(), BLOCK, |range| {
        let (start, end) = (starts[range.start / BLOCK], starts[range.start / BLOCK + 1]);
        let row = |axis: usize| {
            let offset = output.layout().offset + axis * total + start;
            // SAFETY: the columns are inside the dense output, and belong to this task alone.
            unsafe {
                let first = output.base_mut().cast::<i64>().add(offset);
                std::slice::from_raw_parts_mut(first, end - start)
            }
        };
        let flat = row(0);
        tandem_simd::dispatch(List { first: range.start as i64, mask: &mask[range], found: flat });
        for (axis, &size) in shape.iter().enumerate().skip(1).rev() {
            divide(flat, size as i64, row(axis));
        }
    });
    Ok(())
}

/// Leaves quotients in `ascending`. Neighbours mostly share one, so few divisions are needed.
fn divide(ascending: &mut [i64], divisor: i64, remainders: &mut [i64]) {
    let (mut quotient, mut multiple) = (0, 0);
    for (value, remainder) in ascending.iter_mut().zip(remainders) {
        if *value - multiple >= divisor {
            quotient = *value / divisor;
            multiple = quotient * divisor;
        }
        (*remainder, *value) = (*value - multiple, quotient);
    }
}

struct Count<'a>(&'a [u8]);

impl WithSimd for Count<'_> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> usize {
        // A block is short enough for 16 bits, which keeps many lanes in a vector.
        let mut count = 0u16;
        for &byte in self.0 {
            count += u16::from(byte != 0);
        }
        count.into()
    }
}

/// Fills all of `found`, even if another thread has changed the mask since it was counted.
struct List<'a> {
    first: i64,
    mask: &'a [u8],
    found: &'a mut [i64],
}

impl WithSimd for List<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { first, mask, found } = self;
        let (mut read, mut written) = (0, 0);
        for group in mask.as_chunks::<64>().0 {
            let Some(room) = found.get_mut(written..written + 64) else { break };
            let words = bytemuck::cast::<[u8; 64], [u64; 8]>(*group);
            if words.iter().fold(0, |any, word| any | word) != 0 {
                let mut used = 0;
                for (i, word) in words.into_iter().enumerate() {
                    let (set, base) = (set_of(word), first + (read + 8 * i) as i64);
                    let places = PLACES[usize::from(set)];
                    for (slot, place) in room[used..used + 8].iter_mut().zip(places) {
                        *slot = base + i64::from(place);
                    }
                    used += set.count_ones() as usize;
                }
                written += used;
            }
            read += 64;
        }
        let mut rest = (first + read as i64..).zip(&mask[read..]).filter(|(_, byte)| **byte != 0);
        found[written..].fill_with(|| rest.next().map_or(first, |(position, _)| position));
    }
}

/// One bit for each byte that is not zero.
#[inline(always)]
fn set_of(word: u64) -> u8 {
    const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    let word = u64::from_le(word);
    let tops = (((word & LOW) + LOW) | word) & !LOW;
    // The product has the top bit of byte `i` at bit `56 + i`.
    (tops.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
}
