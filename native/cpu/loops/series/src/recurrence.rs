//! Runs a recurrence along lines, and the linear one.
//!
//! A long line is cut into segments. One sweep finds what each segment does to a state, from which
//! follows the state that each starts in, and another sweep then gives the results.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_copy::pool::{Shared, pieces, run_chunks};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::tiles::{FIRST, LANES, Lines, ROWS, Row, SECOND, States, Tile, get, set};
use crate::vector::Vector;

/// So many lines keep the threads busy uncut, and need only one sweep.
const MANY_LINES: usize = 128;
/// A shorter segment does not pay for the second sweep.
const SHORTEST: usize = 64;
/// States in a task.
const STATES: usize = 1024;

/// A step on a state of `N` numbers.
pub(crate) trait Step<const N: usize>: Copy + Sync {
    const HAS_SECOND: bool = false;
    /// Whether the sweep writes results.
    const WRITES: bool;

    /// Takes an element of each input, and gives the next state and its result.
    fn next<S: Simd>(self, state: [Vector<S>; N], x: [Vector<S>; 2])
    -> ([Vector<S>; N], Vector<S>);
}

pub(crate) struct Segments<'a> {
    lines: Lines<'a>,
    /// Of a line.
    pub count: usize,
    length: usize,
}

impl<'a> Segments<'a> {
    pub fn new(lines: Lines<'a>) -> Self {
        let length = match lines.count >= MANY_LINES {
            true => lines.length,
            false => pieces(lines.length, LANES).clamp(SHORTEST, ROWS).min(lines.length),
        };
        Self { count: pieces(lines.length, length), length, lines }
    }

    /// Runs `work` on room for `N` numbers of each segment, line after line.
    pub fn with_states<const N: usize>(
        &self,
        context: Context<'_>,
        work: impl FnOnce(&mut [[f64; N]]) -> Result<()>,
    ) -> Result<()> {
        context.with_scratch(self.lines.count * self.count * N, |room| work(room.as_chunks_mut().0))
    }

    /// Runs each segment from `start(its number)`, and leaves its last state in `ends` unless it writes.
    pub fn sweep<R: Step<N>, const N: usize>(
        &self,
        context: Context<'_>,
        step: R,
        start: &(dyn Fn(usize) -> [f64; N] + Sync),
        ends: &mut [[f64; N]],
    ) -> Result<()> {
        let (ends, height) = (Shared::new(ends), self.length.min(ROWS));
        let room = height * (1 + usize::from(R::HAS_SECOND));
        self.lines.run(context, [self.count, self.length], room, &|tile, room| {
            let number = |lane| tile.place(lane).0 * self.count + tile.place(lane).1;
            let states = &mut States::new(|lane| start(number(lane)));
            let (rows, others) = room.split_at_mut(height);
            for first in (0..self.length).step_by(height) {
                let rows = &mut rows[..height.min(self.length - first)];
                tile.load(FIRST, first as isize, rows, f64::NAN);
                if R::HAS_SECOND {
                    tile.load(SECOND, first as isize, &mut others[..rows.len()], f64::NAN);
                }
                tandem_simd::dispatch(Sweep { step, tile, states, rows, others });
                if R::WRITES {
                    tile.store(first, rows);
                }
            }
            for lane in (0..tile.lanes).filter(|_| !R::WRITES) {
                // SAFETY: no other lane of any tile has this segment.
                unsafe { ends.part(number(lane), 1)[0] = states.lane(lane) };
            }
        })
    }

    /// Replaces what each segment does by the state that it starts in.
    pub fn carry<const N: usize>(
        &self,
        states: &mut [[f64; N]],
        first: [f64; N],
        then: impl Fn([f64; N], [f64; N]) -> [f64; N] + Sync,
    ) {
        run_chunks(states, STATES.next_multiple_of(self.count), |_, states| {
            for line in states.chunks_mut(self.count) {
                line.iter_mut()
                    .fold(first, |state, own| then(state, std::mem::replace(own, state)));
            }
        });
    }
}

struct Sweep<'a, R, const N: usize> {
    step: R,
    tile: &'a Tile<'a>,
    states: &'a mut States<N>,
    /// The first input, and then the results.
    rows: &'a mut [Row],
    others: &'a [Row],
}

impl<R: Step<N>, const N: usize> WithSimd for Sweep<'_, R, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, s: S) {
        let Self { step, tile, states, rows, others } = self;
        for column in tile.columns::<S>() {
            let mut state = states.get(s, column);
            for (i, row) in rows.iter_mut().enumerate() {
                let x = get(s, row, column);
                let other = if R::HAS_SECOND { get(s, &others[i], column) } else { x };
                let result;
                (state, result) = step.next(state, [x, other]);
                if R::WRITES {
                    set(row, column, result);
                }
            }
            states.set(column, state);
        }
    }
}

/// Its state is the product of the factors so far, and the last result.
#[derive(Clone, Copy)]
struct Linear<const WRITES: bool>;

impl<const WRITES: bool> Step<2> for Linear<WRITES> {
    const HAS_SECOND: bool = true;
    const WRITES: bool = WRITES;

    #[inline(always)]
    fn next<S: Simd>(
        self,
        [product, last]: [Vector<S>; 2],
        [factor, term]: [Vector<S>; 2],
    ) -> ([Vector<S>; 2], Vector<S>) {
        let result = factor.mul_add(last, term);
        ([if WRITES { product } else { product * factor }, result], result)
    }
}

/// Solves `out[i] = factors[i] * out[i - 1] + terms[i]` from a start of 0. All have one shape.
pub fn linear_scan(
    context: Context<'_>,
    [factors, terms]: [&View<'_>; 2],
    axis: usize,
    out: &ViewMut<'_>,
) -> Result<()> {
    const START: [f64; 2] = [1.0, 0.0];
    let segments = Segments::new(Lines::new([factors, terms], out, axis));
    if segments.count == 1 {
        return segments.sweep(context, Linear::<true>, &|_| START, &mut []);
    }
    segments.with_states(context, |states| {
        segments.sweep(context, Linear::<false>, &|_| START, states)?;
        segments.carry(states, START, |[_, last], [factor, term]| [1.0, factor * last + term]);
        segments.sweep(context, Linear::<true>, &|number| states[number], &mut [])
    })
}
