//! Folds every window of a line at a cost that does not grow with the window, after van Herk.
//!
//! The results are cut into chunks that are no longer than the window. The windows of one chunk then
//! share a middle. Each also has a head, which a backward pass gives for all of them, and a tail, which
//! a forward pass gives. The middles are whole chunks, and come from the chunks' totals in the same way.

use bytemuck::cast_slice_mut;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::{Shared, pieces, run_ranges};
use tandem_simd::pulp::{Scalar, Simd, WithSimd};

use crate::folds::{CompensatedSum, Extreme, Fold, Moments, Sum};
use crate::tiles::{FIRST, LANES, Lines, ROWS, Row, States, Tile, get, set};
use crate::vector::{Vector, lifted, lowered};

/// The most float64 lanes of any instruction set.
const WIDEST: usize = 8;
/// Middles in a task.
const MIDDLES: usize = 256;

/// The elements around each position of an axis that its result is of.
#[derive(Clone, Copy)]
pub struct Window {
    pub axis: usize,
    /// Each is under the length of the axis.
    pub behind: usize,
    pub ahead: usize,
    /// With fewer numbers than this, the result is NaN.
    pub min_count: usize,
}

impl Window {
    pub(crate) fn width(self) -> usize {
        self.behind + self.ahead + 1
    }
}

/// Each leaves NaN out, but for `PlainSum`.
#[derive(Clone, Copy)]
pub enum Statistic {
    Count,
    Sum,
    PlainSum,
    Mean,
    Variance { correction: f64, is_root: bool },
    Min,
    Max,
}

/// `out` has the input's shape.
pub fn rolling(
    context: Context<'_>,
    input: &View<'_>,
    window: Window,
    statistic: Statistic,
    out: &ViewMut<'_>,
) -> Result<()> {
    let job = Job::new(Lines::new([input; 2], out, window.axis), window);
    match statistic {
        Statistic::Sum | Statistic::Mean if out.dtype() == DType::F64 => job
            .run(context, CompensatedSum::<true> { is_mean: matches!(statistic, Statistic::Mean) }),
        Statistic::Count | Statistic::Sum | Statistic::Mean => job.run(context, Sum(statistic)),
        Statistic::PlainSum => job.run(context, CompensatedSum::<false> { is_mean: false }),
        Statistic::Variance { correction, is_root } => {
            job.run(context, Moments { correction, is_root })
        }
        Statistic::Min => job.run(context, Extreme { sign: -1.0 }),
        Statistic::Max => job.run(context, Extreme { sign: 1.0 }),
    }
}

struct Job<'a> {
    lines: Lines<'a>,
    window: Window,
    /// The results in a chunk, and the chunks of a line.
    chunk: usize,
    chunks: usize,
    /// The whole chunks in a middle.
    middle: usize,
    /// The elements in the head of a chunk's first window.
    head: usize,
}

impl<'a> Job<'a> {
    fn new(lines: Lines<'a>, window: Window) -> Self {
        let width = window.width();
        let chunk = width / pieces(width, ROWS);
        let (chunks, middle) = (pieces(lines.length, chunk), width / chunk - 1);
        Self { lines, window, chunk, chunks, middle, head: chunk - 1 + width % chunk }
    }

    fn run<F: Fold<N>, const N: usize>(&self, context: Context<'_>, fold: F) -> Result<()> {
        if self.middle == 0 {
            return self.finish(context, fold, &[]);
        }
        // The chunks before the first result's tail that still have elements.
        let early = self.middle.min(pieces(self.window.ahead, self.chunk));
        let (count, chunks) = (self.lines.count, self.chunks);
        context.with_scratch::<f64, _>(count * (2 * chunks + early) * N, |room| {
            let (middles, totals) = room.as_chunks_mut().0.split_at_mut(count * chunks);
            self.total(context, fold, early, totals)?;
            self.join_middles(fold, early, totals, middles);
            self.finish(context, fold, middles)
        })
    }

    /// Folds each chunk of tails.
    fn total<F: Fold<N>, const N: usize>(
        &self,
        context: Context<'_>,
        fold: F,
        early: usize,
        totals: &mut [[f64; N]],
    ) -> Result<()> {
        let (each, totals) = (self.chunks + early, Shared::new(totals));
        let start = self.window.ahead as isize - (early * self.chunk) as isize;
        self.lines.run(context, [each, self.chunk], self.chunk, &|tile, rows| {
            tile.load(FIRST, start, rows, F::PADDING);
            let states = tandem_simd::dispatch(Totals { fold, tile, rows });
            for lane in 0..tile.lanes {
                let (line, chunk) = tile.place(lane);
                // SAFETY: no other lane of any tile has this chunk.
                unsafe { totals.part(line * each + chunk, 1)[0] = states.lane(lane) };
            }
        })
    }

    /// The same method once more, on totals, with blocks as long as a middle.
    fn join_middles<F: Fold<N>, const N: usize>(
        &self,
        fold: F,
        early: usize,
        totals: &[[f64; N]],
        middles: &mut [[f64; N]],
    ) {
        let Self { chunks, middle, .. } = *self;
        let (blocks, middles) = (pieces(chunks, middle), Shared::new(middles));
        let join = |a: [Vector<Scalar>; N], b| fold.settled(fold.join(a, lifted(b)));
        run_ranges(self.lines.count * blocks, MIDDLES / middle, |range| {
            for index in range {
                let (line, first) = (index / blocks, index % blocks * middle);
                let totals = &totals[line * (chunks + early)..][..chunks + early];
                // SAFETY: the blocks do not overlap.
                let own =
                    unsafe { middles.part(line * chunks + first, middle.min(chunks - first)) };
                let mut head = lifted(F::EMPTY);
                for i in (0..middle).rev() {
                    if let Some(at) = (first + early + i).checked_sub(middle) {
                        head = join(head, totals[at]);
                    }
                    if let Some(state) = own.get_mut(i) {
                        *state = lowered(head);
                    }
                }
                let mut tail = lifted(F::EMPTY);
                for (state, &total) in own[1..].iter_mut().zip(&totals[first + early..]) {
                    tail = join(tail, total);
                    *state = lowered(fold.join(tail, lifted(*state)));
                }
            }
        });
    }

    fn finish<F: Fold<N>, const N: usize>(
        &self,
        context: Context<'_>,
        fold: F,
        middles: &[[f64; N]],
    ) -> Result<()> {
        let Self { window, chunk, chunks, head, .. } = *self;
        // Few lines fill the lanes only with their segments.
        let wanted =
            if self.lines.neighbours() < LANES / 2 { pieces(chunks, LANES) } else { chunks };
        let per_segment = if self.middle > 0 { 1 } else { (ROWS / chunk).min(wanted) };
        let length = per_segment * chunk;
        // A line that is shorter than a chunk has no use for the chunk's last tails.
        let results = length.min(self.lines.length);
        let (read, kept) = (head + length, pieces(chunk * N * WIDEST, LANES));
        let segments = [pieces(chunks, per_segment), length];
        self.lines.run(context, segments, read + results + kept, &|tile, room| {
            let (rows, room) = room.split_at_mut(read);
            let (out, kept) = room.split_at_mut(results);
            let behind = -(window.behind as isize);
            if self.middle == 0 {
                tile.load(FIRST, behind, rows, F::PADDING);
            } else {
                tile.load(FIRST, behind, &mut rows[..head], F::PADDING);
                tile.load(FIRST, window.ahead as isize, &mut rows[head..], F::PADDING);
            }
            let middles = States::new(|lane| {
                let (line, chunk) = tile.place(lane);
                middles.get(line * chunks + chunk).copied().unwrap_or(F::EMPTY)
            });
            tandem_simd::dispatch(Windows { job: self, fold, tile, middles, rows, kept, out });
            tile.store(0, out);
        })
    }
}

#[inline(always)]
fn empty<S: Simd, F: Fold<N>, const N: usize>(s: S) -> [Vector<S>; N] {
    let mut state = [Vector::of(s, 0.0); N];
    for (part, value) in state.iter_mut().zip(F::EMPTY) {
        *part = Vector::of(s, value);
    }
    state
}

struct Totals<'a, F, const N: usize> {
    fold: F,
    tile: &'a Tile<'a>,
    rows: &'a [Row],
}

impl<F: Fold<N>, const N: usize> WithSimd for Totals<'_, F, N> {
    type Output = States<N>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, s: S) -> States<N> {
        let mut states = States::new(|_| F::EMPTY);
        for column in self.tile.columns::<S>() {
            let mut state = empty::<S, F, N>(s);
            for row in self.rows {
                state = self.fold.push(state, get(s, row, column));
            }
            states.set(column, self.fold.settled(state));
        }
        states
    }
}

struct Windows<'a, F, const N: usize> {
    job: &'a Job<'a>,
    fold: F,
    tile: &'a Tile<'a>,
    middles: States<N>,
    /// The elements of the first chunk's heads, and then those of every tail.
    rows: &'a [Row],
    /// Room for the heads of one chunk and vector.
    kept: &'a mut [Row],
    out: &'a mut [Row],
}

impl<F: Fold<N>, const N: usize> WithSimd for Windows<'_, F, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, s: S) {
        let Self { job: &Job { window, chunk, head, .. }, fold, tile, middles, rows, kept, out } =
            self;
        let heads = &mut cast_slice_mut::<_, S::f64s>(kept).as_chunks_mut::<N>().0[..chunk];
        let [least, nan] = [Vector::of(s, window.min_count as f64), Vector::of(s, f64::NAN)];
        for column in tile.columns::<S>() {
            let middle = middles.get(s, column);
            for (index, out) in out.chunks_mut(chunk).enumerate() {
                let (before, tails) = rows[index * chunk..].split_at(head);
                let mut state = empty::<S, F, N>(s);
                for row in before[chunk - 1..].iter().rev() {
                    state = fold.push(state, get(s, row, column));
                }
                keep(&mut heads[chunk - 1], state);
                for (kept, row) in heads[..chunk - 1].iter_mut().zip(&before[..chunk - 1]).rev() {
                    state = fold.push(state, get(s, row, column));
                    keep(kept, state);
                }
                let mut tail = middle;
                for ((out, row), kept) in out.iter_mut().zip(tails).zip(&*heads) {
                    tail = fold.push(tail, get(s, row, column));
                    for (part, &lanes) in state.iter_mut().zip(kept) {
                        part.1 = lanes;
                    }
                    let whole = fold.join(state, tail);
                    set(out, column, least.exceeds(whole[0]).pick(nan, fold.finish(whole)));
                }
            }
        }
    }
}

#[inline(always)]
fn keep<S: Simd, const N: usize>(place: &mut [S::f64s; N], state: [Vector<S>; N]) {
    for (lanes, part) in place.iter_mut().zip(state) {
        *lanes = part.1;
    }
}
