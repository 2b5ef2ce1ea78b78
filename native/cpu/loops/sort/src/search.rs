//! Binary searches, many at once so that their cache misses overlap.

use std::hint::select_unpredictable;
use std::ops::Range;

use tandem_base::view::{Context, Scratch, StackBuffer, View, ViewMut};
use tandem_base::{DType, Element, Kind, Result};

use crate::blocks::{BLOCK, Blocks, with_slice};
use crate::key::{Sortable, with_sortable};

/// Searches that advance together.
pub(crate) const TEAM: usize = 8;
/// Fewer values are found sooner than their bounds are.
const FEWEST_NEIGHBOURS: usize = 64;
/// Searches in a task: enough to pay for waking a worker.
const TASK: usize = 8192;

/// What to say of each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// How many elements come before it.
    Left,
    /// How many elements come before it or tie with it.
    Right,
    /// Whether an element equals it.
    Found,
}

/// Looks `values` up in an ascending vector. `out` has their shape.
pub fn search(
    context: Context<'_>,
    sorted: &View<'_>,
    values: &View<'_>,
    question: Search,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let comparison = Comparison::of(sorted.dtype(), values.dtype());
    with_sortable!(comparison.dtype, T => {
        with_slice::<T, _>(context, sorted, |sorted| {
            let table = match question {
                Search::Found => Table::new(context, sorted, values.length())?,
                Search::Left | Search::Right => None,
            };
            let numbers = sorted.partition_point(|element| !element.is_nan());
            let above_all = if question == Search::Found { 0 } else { sorted.len() as i64 };
            answer_blocks::<T, i64>(values, out, &|values, answers| {
                match &table {
                    Some(table) => table.look_up(values, answers),
                    None => bisect(sorted, numbers, values, question, answers),
                }
                comparison.answer_wrapped(values, answers, [0, above_all]);
            });
            Ok(())
        })
    })
}

/// How values are compared with sorted elements: exactly, if both are integers.
#[derive(Clone, Copy)]
pub(crate) struct Comparison {
    /// What both are cast to.
    pub dtype: DType,
    /// No dtype holds both uint64 and a signed one, so the values take that of the elements.
    wraps: bool,
}

impl Comparison {
    pub fn of(sorted: DType, values: DType) -> Self {
        let common = sorted.promote(values);
        let wraps = common.is_float() && sorted.is_integer() && values.is_integer();
        let own = if sorted.kind() == Kind::Signed { DType::I64 } else { DType::U64 };
        Self { dtype: if wraps { own } else { common }, wraps }
    }

    /// Replaces the answers for the values that the cast wrapped around, which lie below or above
    /// every element.
    pub fn answer_wrapped<T: Sortable>(
        self,
        values: &[T],
        answers: &mut [i64],
        [below, above]: [i64; 2],
    ) {
        if self.wraps {
            let wrapped = if self.dtype == DType::U64 { below } else { above };
            for (answer, &bits) in answers.iter_mut().zip(bytemuck::cast_slice::<T, i64>(values)) {
                *answer = if bits < 0 { wrapped } else { *answer };
            }
        }
    }
}

/// Fills the answers to the values at the start of a buffer, which is padded to whole teams.
type Answer<'a, T, A> = dyn Fn(&[T], &mut [A]) + Sync + 'a;

pub(crate) fn answer_blocks<T: Sortable, A: Element>(
    values: &View<'_>,
    out: &ViewMut<'_>,
    answer: &Answer<'_, T, A>,
) {
    let blocks = Blocks::new(out, Some(values));
    let longest = blocks.block_length();
    tandem_copy::pool::run_ranges(blocks.count(), TASK / longest, |range| {
        let mut buffer = StackBuffer::<T, BLOCK>::new();
        let mut answers = StackBuffer::<A, BLOCK>::new();
        let buffer = buffer.filled(longest.next_multiple_of(TEAM), T::default());
        let answers = answers.filled(longest, A::default());
        blocks.visit(range, |block| {
            let answers = &mut answers[..block.length()];
            block.read(1, buffer);
            answer(buffer, answers);
            block.write(answers, out);
        });
    });
}

/// A flag for each key in a set's range, and a last one for all other keys.
struct Table {
    least: i64,
    flags: Scratch<u8>,
}

impl Table {
    /// Makes one if the set is of integers, and filling it costs less than the lookups would.
    fn new<T: Sortable>(
        context: Context<'_>,
        sorted: &[T],
        lookups: usize,
    ) -> Result<Option<Self>> {
        let Some((first, last)) = sorted.first().zip(sorted.last()) else { return Ok(None) };
        let least = first.key().into();
        let range = least.abs_diff(last.key().into());
        if T::DTYPE.is_float() || range / 4 >= lookups as u64 || sorted.len() / 4 > lookups {
            return Ok(None);
        }
        let mut table = Self { least, flags: context.scratch(range as usize + 2)? };
        table.flags.fill(0);
        for &member in sorted {
            let place = table.place(member);
            table.flags[place] = u8::from(place as u64 <= range);
        }
        Ok(Some(table))
    }

    #[inline]
    fn place<T: Sortable>(&self, value: T) -> usize {
        (value.key().into().wrapping_sub(self.least) as usize).min(self.flags.len() - 1)
    }

    fn look_up<T: Sortable>(&self, values: &[T], answers: &mut [i64]) {
        for (answer, &value) in answers.iter_mut().zip(values) {
            *answer = self.flags[self.place(value)].into();
        }
    }
}

/// The first `numbers` elements of `sorted` are not NaN.
fn bisect<T: Sortable>(
    sorted: &[T],
    numbers: usize,
    values: &[T],
    question: Search,
    answers: &mut [i64],
) {
    count_before(sorted, values, question == Search::Right, answers);
    for (answer, value) in answers.iter_mut().zip(values) {
        *answer = match question {
            Search::Found => (sorted.get(*answer as usize) == Some(value)).into(),
            Search::Left if value.is_nan() => numbers as i64,
            Search::Right if value.is_nan() => sorted.len() as i64,
            _ => *answer,
        };
    }
}

/// Counts the elements below each value or, if `ties`, not above it.
///
/// The values are padded to whole teams.
pub(crate) fn count_before<T: Sortable>(
    sorted: &[T],
    values: &[T],
    ties: bool,
    counts: &mut [i64],
) {
    let near = neighbourhood(sorted, &values[..counts.len()], ties);
    let (before, sorted) = (near.start, &sorted[near]);
    if sorted.is_empty() {
        return counts.fill(before as i64);
    }
    for (values, counts) in values.as_chunks().0.iter().zip(counts.chunks_mut(TEAM)) {
        let found = match ties {
            true => descend(sorted, values, |element, value| element <= value),
            false => descend(sorted, values, |element, value| element < value),
        };
        counts.iter_mut().zip(found).for_each(|(count, found)| *count = (before + found) as i64);
    }
}

/// The part of `sorted` that decides the counts. Values that are in order need only a short one.
fn neighbourhood<T: Sortable>(sorted: &[T], values: &[T], ties: bool) -> Range<usize> {
    let all = 0..sorted.len();
    if values.len() < FEWEST_NEIGHBOURS {
        return all;
    }
    let (first, last) = (values[0], values[values.len() - 1]);
    let (low, high) = if first <= last { (first, last) } else { (last, first) };
    let is_between = move |&value: &T| (low <= value) & (value <= high);
    let are_between = || {
        tandem_simd::dispatch(tandem_simd::inlined(
            #[inline(always)]
            || values.iter().map(|value| u32::from(!is_between(value))).sum::<u32>() == 0,
        ))
    };
    // A few of them rule most blocks out.
    if !values[..TEAM].iter().all(is_between) || !are_between() {
        return all;
    }
    let count = |value| sorted.partition_point(|&e| if ties { e <= value } else { e < value });
    let start = count(low);
    start..count(high).max(start)
}

#[inline(always)]
fn descend<T: Copy>(
    sorted: &[T],
    values: &[T; TEAM],
    before: impl Fn(T, T) -> bool,
) -> [usize; TEAM] {
    let (mut starts, mut span) = ([0; TEAM], sorted.len());
    while span > 0 {
        let step = span.div_ceil(2);
        for (start, &value) in starts.iter_mut().zip(values) {
            // SAFETY: `start + span` never exceeds the length, whatever the comparisons say.
            let element = unsafe { *sorted.get_unchecked(*start + step - 1) };
            *start = select_unpredictable(before(element, value), *start + step, *start);
        }
        span -= step;
    }
    starts
}
