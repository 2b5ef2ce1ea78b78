//! Attention with a query in each lane. Keys and values are then both broadcast as they lie, and the
//! softmax needs no sum across a vector. A *panel* is a few vectors of queries.

#![allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]

use std::f64::consts::LOG2_E;
use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::Context;
use tandem_gemm::{Grid, Matrix, Target, blocks, carve, fenced, in_lines, run_with_scratch};

use super::rows::Rows;
use super::{Head, Heads};
use crate::scores::mask_terms;
use crate::sizes::{even_step, pitch_for};
use crate::vector::{Float, Kernel, Vector};

/// The most vectors in a panel.
const VECTORS: usize = 3;
/// The scores of this many keys stay in the L1 cache.
const KEYS: usize = 64;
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
    let (state_length, step) = (state.iter().sum::<usize>(), even_step(keys, KEYS, 4));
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
                let mut terms = Terms { room: terms, pitch: most, kept: None };
                for panel in panels!() {
                    let count = head
                        .seen_by(panel.queries.end - 1)
                        .min(keys.end)
                        .saturating_sub(keys.start);
                    if count > 0 {
                        let terms =
                            terms.of(head, panel.queries.clone(), keys.start..keys.start + count);
                        let (key, value) = (key.some_rows(0..count), value.some_rows(0..count));
                        T::dispatch(Step {
                            panel,
                            key,
                            value,
                            terms,
                            scale: head.scale,
                            scores,
                            fetch,
                        });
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

/// Rows that are needed soon, and arrive from memory while the tiles are busy.
struct Fetch<'a> {
    matrices: [Matrix<'a>; 3],
    /// The next matrix and row.
    next: [usize; 2],
}

impl<'a> Fetch<'a> {
    fn new(matrices: [Matrix<'a>; 3]) -> Self {
        Self { matrices, next: [0, 0] }
    }

    #[inline(always)]
    fn is_done(&self) -> bool {
        self.next[0] == self.matrices.len()
    }

    #[inline(never)]
    fn some_rows(&mut self) {
        let (matrix, first) = (&self.matrices[self.next[0]], self.next[1]);
        let end = matrix.rows().min(first + 3);
        (first..end).for_each(|row| matrix.prefetch_row(row));
        self.next = if end < matrix.rows() { [self.next[0], end] } else { [self.next[0] + 1, 0] };
    }
}

/// What the masks add to the scaled scores of one block of keys, with a row for each key.
struct Terms<'a, T> {
    room: &'a mut [T],
    pitch: usize,
    /// How many keys of a mask that all queries share are in the room, and whether it adds anything.
    kept: Option<(usize, bool)>,
}

impl<T: Float> Terms<'_, T> {
    /// Gives nothing if all terms are 0.
    fn of(
        &mut self,
        head: &Head<'_, T>,
        queries: Range<usize>,
        keys: Range<usize>,
    ) -> Option<Matrix<'_>> {
        let (pitch, count) = (self.pitch, keys.len());
        let room = &mut self.room[..count * pitch];
        let adds = match (head.mask, self.kept) {
            (None, _) => false,
            (Some(_), Some((kept, adds))) if count <= kept => adds,
            (Some(mask), _) if mask.row_distance() == 0 => {
                Target::dense(room, 1, count).assign(mask.block(0..1, keys.clone()));
                mask_terms(mask, &mut room[..count]);
                let adds = room[..count].iter().fold(false, |any, &term| any | (term != T::ZERO));
                for key in (0..if adds { count } else { 0 }).rev() {
                    let term = room[key];
                    room[key * pitch..][..pitch].fill(term);
                }
                self.kept = Some((count, adds));
                adds
            }
            (Some(mask), _) => {
                room.fill(T::ZERO);
                let to = Target::dense(room, count, pitch).block(0..count, 0..queries.len());
                to.assign(mask.block(queries.clone(), keys.clone()).transposed());
                mask_terms(mask, room);
                true
            }
        };
        let seen = head.seen_by(queries.start);
        if let Some(diagonal) = head.diagonal.filter(|_| seen < keys.end) {
            if !adds {
                room.fill(T::ZERO);
            }
            for key in seen.max(keys.start)..keys.end {
                let blind = (key as isize - diagonal) as usize - queries.start;
                room[(key - keys.start) * pitch..][..blind.min(pitch)].fill(-T::INFINITY);
            }
            self.kept = None;
        } else if !adds {
            return None;
        }
        Some(Matrix::dense(room, count, pitch))
    }
}

struct Panel<'a, T> {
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

/// Adds one block of keys to a panel.
struct Step<'a, 'b, T> {
    fetch: &'a mut Fetch<'b>,
    panel: Panel<'a, T>,
    key: Matrix<'a>,
    value: Matrix<'a>,
    terms: Option<Matrix<'a>>,
    scale: T,
    scores: &'a mut [T],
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
        let (terms, scale, zero) =
            (terms.map(|terms| terms.row_parts::<T>()), V::splat(scale), V::splat(T::ZERO));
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
                            tile[row][v] = tile[row][v].mul_add(scale, term);
                        }
                    }
                } else {
                    for row in 0..rows!() {
                        for v in 0..N {
                            tile[row][v] = tile[row][v] * scale;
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
                    let weight = weights(V::load(at) - shifts[v]);
                    weight.store(at);
                    added[v] = added[v] + weight;
                }
            }
            for v in 0..N {
                let (fade, total) = (weights(before[v] - shifts[v]), totals.add(v * V::LANES));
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

/// e to the power of each gap below the largest score, within 2 epsilons of the largest weight. One
/// that would be subnormal is 0, since every hidden key would pay for computing it.
#[inline(always)]
fn weights<T: Float, V: Vector<T>>(gaps: V) -> V {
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
    let gaps = gaps.at_least(splat!(T::pick(-88.0, -709.0)));
    let rounder = splat!(((3u64 << (T::FRACTION - 1)) + T::BIAS) as f64);
    let exponent = gaps.mul_add(splat!(LOG2_E), rounder);
    let (rest, terms) = (gaps.mul_add(splat!(LOG2_E), rounder - exponent), T::pick(SINGLE, DOUBLE));
    let mut sum = splat!(terms[terms.len() - 1]);
    for index in (0..terms.len() - 1).rev() {
        sum = sum.mul_add(rest, splat!(terms[index]));
    }
    sum.mul_add(rest, splat!(1.0)) * exponent.low_bits_as_exponent()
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
