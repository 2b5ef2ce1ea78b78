//! Medians and quantiles of moving windows.
//!
//! A segment of a few windows is sorted once. A window is then a set of ranks, which gains one and loses
//! one at each step, so that the rank that is wanted moves to a neighbour at most.

use bytemuck::cast_slice_mut;
use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_copy::pool::pieces;
use tandem_reduce::tasks::run_with_room;

use crate::ranks::Ranks;
use crate::tiles::{FIRST, Lines, OUT, TASK};
use crate::windows::Window;

/// The results of a segment, in windows. Each segment also sorts one window of its neighbours'.
const WINDOWS: usize = 4;
/// Fewer results do not pay for setting a sort up.
const FEWEST: usize = 96;

/// What to give where a quantile lies between two elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Between,
    Lower,
    Upper,
}

/// `out` has the input's shape, and `fraction` is from 0 to 1. NaN is left out.
pub fn rolling_quantile(
    context: Context<'_>,
    input: &View<'_>,
    window: Window,
    (fraction, pick): (f64, Pick),
    out: &ViewMut<'_>,
) -> Result<()> {
    let lines = Lines::new([input; 2], out, window.axis);
    let length = (WINDOWS * window.width()).max(FEWEST).min(lines.length);
    let span = (length + window.width() - 1).min(lines.length);
    let (segments, grain) = (pieces(lines.length, length), pieces(TASK / 4, length));
    let count = lines.count * segments;
    run_with_room(context, pieces(count, grain), 3 * span + Ranks::words(span), &|room, task| {
        for index in task * grain..count.min((task + 1) * grain) {
            // Lines that lie across memory share cache lines, so they take turns.
            let (offsets, first) =
                (lines.offsets(index % lines.count), index / lines.count * length);
            let end = lines.length.min(first + length);
            let from = first.saturating_sub(window.behind);
            let read = lines.length.min(end + window.ahead) - from;
            let (values, rest) = room.split_at_mut(read);
            let (sorted, rest) = rest.split_at_mut(read);
            let (ranks, words) = rest.split_at_mut(read);
            let (values, step) = (cast_slice_mut::<_, f64>(values), lines.steps[FIRST]);
            tandem_copy::load(input, offsets[FIRST] + from as isize * step, step, values);
            tandem_sort::order_of_doubles(values, cast_slice_mut(sorted));
            for (rank, slot) in sorted.iter_mut().enumerate() {
                ranks[*slot as usize] = rank as u64;
                *slot = values[*slot as usize].to_bits();
            }
            let (sorted, results) = (cast_slice_mut(sorted), &mut values[..end - first]);
            let segment = Segment { sorted, ranks, window, fraction, pick };
            tandem_simd::dispatch(tandem_simd::inlined(
                #[inline(always)]
                || segment.slide(first - from, Ranks::empty(words, read), results),
            ));
            let step = lines.steps[OUT];
            tandem_copy::store(results, out, offsets[OUT] + first as isize * step, step);
        }
    })
}

struct Segment<'a> {
    sorted: &'a [f64],
    /// Of each element.
    ranks: &'a [u64],
    window: Window,
    fraction: f64,
    pick: Pick,
}

impl Segment<'_> {
    /// Fills `results`, of which the first is for the element at `first`.
    #[inline(always)]
    fn slide(&self, first: usize, mut members: Ranks<'_>, results: &mut [f64]) {
        let Self { sorted, ranks, window, fraction, pick } = *self;
        let numbers = sorted.partition_point(|value| !value.is_nan());
        let number =
            |at: usize| ranks.get(at).map(|&rank| rank as usize).filter(|&rank| rank < numbers);
        // `below` of the `count` members are under `cursor`.
        let (mut count, mut cursor, mut below) = (0, 0, 0);
        for rank in (0..ranks.len().min(first + window.ahead)).filter_map(number) {
            members.insert(rank);
            count += 1;
        }
        let mut wanted = Wanted::among(1, fraction);
        for (at, result) in (first..).zip(results) {
            if let Some(rank) = number(at + window.ahead) {
                members.insert(rank);
                (count, below) = (count + 1, below + usize::from(rank < cursor));
            }
            if let Some(rank) = number(at.wrapping_sub(window.behind + 1)) {
                members.remove(rank);
                (count, below) = (count - 1, below - usize::from(rank < cursor));
            }
            if count < window.min_count.max(1) {
                *result = f64::NAN;
                continue;
            }
            if wanted.count != count {
                wanted = Wanted::among(count, fraction);
            }
            while below > wanted.below {
                (cursor, below) = (members.last_before(cursor), below - 1);
            }
            cursor = members.first_from(cursor);
            while below < wanted.below {
                (cursor, below) = (members.first_from(cursor + 1), below + 1);
            }
            *result = sorted[cursor];
            if wanted.rest > 0.0 && pick != Pick::Lower {
                let next = sorted[members.first_from(cursor + 1)];
                *result = match pick {
                    Pick::Upper => next,
                    _ if wanted.rest == 0.5 => result.midpoint(next),
                    _ => tandem_sort::between(*result, next, wanted.rest, wanted.doubt),
                };
            }
        }
    }
}

/// Where a quantile lies among `count` members.
struct Wanted {
    count: usize,
    below: usize,
    rest: f64,
    /// How far `rest` may be off.
    doubt: f64,
}

impl Wanted {
    fn among(count: usize, fraction: f64) -> Self {
        let place = (count - 1) as f64 * fraction;
        let below = place as usize;
        Self { count, below, rest: place - below as f64, doubt: place * f64::EPSILON }
    }
}
