//! Attention with a query in each lane. Keys and values are then both broadcast as they lie, and the
//! softmax needs no sum across a vector. A *panel* is a few vectors of queries.

mod fetch;
mod step;
mod terms;

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::Context;
use tandem_gemm::{Grid, Matrix, Target, blocks, carve, in_lines, run_with_scratch};

use self::fetch::Fetch;
use self::step::{Scale, Step};
use self::terms::Terms;
use super::rows::Rows;
use super::{Head, Heads};
use crate::sizes::{even_step, pitch_for};
use crate::vector::{Float, Kernel, Vector};

/// The most vectors in a panel.
const VECTORS: usize = 3;
/// The scores of this many keys stay in the L1 cache. Sequences of 128 take one block.
const KEYS: usize = 132;
/// The queries and sums that stay in the L2 cache while the keys go past.
const STATE_BYTES: usize = 192 << 10;

/// Whether there are enough queries to fill the lanes.
pub fn suit<T: Float>(head: &Head<'_, T>) -> bool {
    4 * head.query.rows() >= 3 * T::lanes().max(8)
}

pub fn run<T: Float>(context: Context<'_>, count: usize, head: Heads<'_, '_, T>) -> Result<()> {
    let (first, lanes) = (&head(0), T::lanes());
    let (depth, width, keys) = (first.key.columns(), first.value.columns(), first.key.rows());
    let vectors = first.query.rows().div_ceil(lanes);
    let widest = if T::has_many_registers() { VECTORS } else { 2 };
    let (panels, most) = (vectors.div_ceil(widest), widest * lanes);
    // Each end in turn, so that any range of causal panels has its share of the work.
    let queries = |index: usize| {
        let panel = if index.is_multiple_of(2) { index / 2 } else { panels - 1 - index / 2 };
        panel * vectors / panels * lanes
            ..((panel + 1) * vectors / panels * lanes).min(first.query.rows())
    };
    let state = in_lines([depth * most, width * most, most, most]);
    let (state_length, step) = (state.iter().sum::<usize>(), even_step(keys, KEYS, 12));
    let together = even_step(panels, STATE_BYTES / size_of::<T>() / state_length, 1);
    let (by_rows, pitches) = (
        Rows::new(true, &first.part(0..most.min(first.query.rows()), 0..keys)),
        [depth, width].map(pitch_for),
    );
    let room = in_lines([
        together * state_length,
        step * pitches[0],
        step * pitches[1],
        step * most,
        step * most,
        if first.hides() { by_rows.scratch_length() } else { 0 },
    ]);

    let scale = Scale::of(first);
    let each = first.score_cost() * (first.seen_by(first.query.rows() / 2) + 16) as f64;
    let grid =
        Grid { count, sizes: [panels, 1], units: [1 + usize::from(first.diagonal.is_some()), 1] };
    let partition = grid.partition(|panels, _| each * (panels * most as f64 + lanes as f64));
    run_with_scratch(context, partition.tasks(), room.iter().sum(), &|scratch, task| {
        let [states, key_copy, value_copy, scores, terms, spare] = carve(scratch, room);
        let (heads, [own, _]) = partition.task(task);
        let size = even_step(own.len(), together, 1);
        let mut pieces = heads
            .flat_map(|index| blocks(own.len(), size).map(move |some| (head(index), some)))
            .peekable();
        while let Some((head, some)) = pieces.next() {
            let all = || some.clone().map(|index| queries(own.start + index));
            macro_rules! panels {
                () => {
                    all().zip(states.chunks_mut(state_length)).map(|(queries, room)| {
                        let pitch = queries.len().next_multiple_of(lanes);
                        Panel { queries, pitch, state: carve(room, state) }
                    })
                };
            }
            panels!().for_each(|mut panel| panel.start(&head));
            let seen = all().map(|queries| head.seen_by(queries.end - 1)).max().unwrap_or(0);
            for keys in blocks(seen, step) {
                tandem_copy::pool::cancel::progress(tandem_gemm::TASK_WORK / 8);
                let is_reused = some.len() > 1;
                let key = in_rows(
                    head.key.some_rows(keys.clone()),
                    is_reused && head.key.row_distance() > pitches[0],
                    pitches[0],
                    key_copy,
                );
                let value = in_rows(
                    head.value.some_rows(keys.clone()),
                    is_reused && head.value.row_distance() > 64,
                    pitches[1],
                    value_copy,
                );
                let from =
                    |head: &Head<'_, T>, start: usize| start..head.key.rows().min(start + step);
                let (head, none) = (&head, head.out.block(0..0, 0..0));
                // What a whole head moves besides its keys and values matters only if it is short.
                let short = |matrix| if panels <= together { matrix } else { *none };
                let fetch = &mut Fetch::new(match pieces.peek() {
                    _ if keys.end < seen => [
                        head.key.some_rows(from(head, keys.end)),
                        head.value.some_rows(from(head, keys.end)),
                        if keys.start == 0 { short(*head.out) } else { *none },
                    ],
                    Some((next, _)) => [
                        next.key.some_rows(from(next, 0)),
                        next.value.some_rows(from(next, 0)),
                        short(next.query),
                    ],
                    None => [*none; 3],
                });
                let mut terms = Terms::new(terms, most);
                for panel in panels!() {
                    let count = head
                        .seen_by(panel.queries.end - 1)
                        .min(keys.end)
                        .saturating_sub(keys.start);
                    if count > 0 {
                        let terms =
                            terms.of(head, panel.queries.clone(), keys.start..keys.start + count);
                        let (key, value) = (key.some_rows(0..count), value.some_rows(0..count));
                        T::dispatch(Step { panel, key, value, terms, scale, scores, fetch });
                    }
                }
            }
            for panel in panels!() {
                let part = head.part(panel.queries.clone(), 0..keys);
                if !T::dispatch(Finish(panel, part.out)) && head.hides() {
                    by_rows.run(part, spare);
                }
            }
        }
    })
}

/// `matrix` where it lies, or a copy with rows of `T` that are `pitch` apart.
fn in_rows<'a, T: Float>(
    matrix: Matrix<'a>,
    copies: bool,
    pitch: usize,
    spare: &'a mut [T],
) -> Matrix<'a> {
    if matrix.has_rows_of::<T>() && !copies {
        return matrix;
    }
    let copy =
        Target::dense(spare, matrix.rows(), pitch).block(0..matrix.rows(), 0..matrix.columns());
    copy.assign(matrix);
    *copy
}

pub struct Panel<'a, T> {
    queries: Range<usize>,
    /// The lanes of its vectors, which is the length of each row below.
    pitch: usize,
    /// The queries and their weighted sums of values, with a row for each feature. Then a row of the
    /// largest scores so far, and one of the totals of the weights.
    state: [&'a mut [T]; 4],
}

impl<T: Float> Panel<'_, T> {
    fn start(&mut self, head: &Head<'_, T>) {
        let ([queries, sums, peaks, totals], query) =
            (&mut self.state, head.query.some_rows(self.queries.clone()));
        if query.rows() < self.pitch {
            queries.fill(T::ZERO);
        }
        let to = Target::dense(queries, query.columns(), self.pitch);
        to.block(0..query.columns(), 0..query.rows()).assign(query.transposed());
        sums.fill(T::ZERO);
        peaks.fill(-T::INFINITY);
        totals.fill(T::ZERO);
    }
}

/// Divides a panel's sums by their totals and writes them. Says if they are finite.
struct Finish<'a, T>(Panel<'a, T>, Target<'a>);

impl<T: Float> Kernel<T> for Finish<'_, T> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Vector<T>>(self) -> bool {
        let Self(Panel { pitch, state: [_, sums, _, totals], .. }, out) = self;
        let (sums, zero) = (&mut sums[..out.columns() * pitch], V::splat(T::ZERO));
        for total in &mut totals[..pitch] {
            *total = if *total == T::ZERO { T::ZERO } else { T::ONE / *total };
        }
        let mut spoilt = zero;
        for at in (0..pitch).step_by(V::LANES) {
            let factor = V::load_within(&totals[at..]);
            for row in sums.chunks_exact_mut(pitch) {
                let lanes = &mut row[at..][..V::LANES];
                let result = V::load_within(lanes) * factor;
                // SAFETY: the slice holds a vector.
                unsafe { result.store(lanes.as_mut_ptr()) };
                spoilt = result * zero + spoilt;
            }
        }
        out.assign(
            Matrix::dense(sums, out.columns(), pitch)
                .block(0..out.columns(), 0..out.rows())
                .transposed(),
        );
        !spoilt.sum().is_nan()
    }
}
