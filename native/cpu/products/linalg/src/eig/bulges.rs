//! Francis's steps with two shifts, each of which chases a bulge down the diagonal.

use std::mem::MaybeUninit;
use std::ops::Range;

use tandem_gemm::blocks;
use tandem_simd::pulp::Simd;

use super::schur::Schur;
use crate::block::BlockMut;
use crate::complex::C128;
use crate::field::{Double, Field, lanes, load, store};
use crate::parallel::{in_columns, in_rows, work};
use crate::vectors::power_of_two;

/// The bulges that follow each other, three rows apart.
pub const CHAIN: usize = 8;
/// The steps that each takes before the rest of the matrix catches up.
const RUN: usize = 32;
/// The rows and columns that those steps change.
const WINDOW: usize = RUN + 3 * CHAIN;

/// `I - weight × v × vᴴ` for a `v` of 1 and then `tail`.
#[derive(Clone, Copy)]
pub struct Mirror<W> {
    tail: [W; 2],
    /// The first row of the reflection less that of the identity.
    change: [W; 3],
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the elements in registers")]
impl<W: Double> Mirror<W> {
    const NONE: Self = Self { tail: [W::ZERO; 2], change: [W::ZERO; 3] };

    /// The one whose adjoint zeroes all of `x` but its first element, and that element.
    #[inline(always)]
    pub fn of(mut x: [W; 3]) -> (Self, W) {
        if x[1] == W::ZERO && x[2] == W::ZERO {
            return (Self::NONE, x[0]);
        }
        let (mut squares, mut unit) = (x[0].square() + x[1].square() + x[2].square(), 1.0);
        if squares < W::SAFE_SQUARE {
            unit = power_of_two::<f64>(x[0].size() + x[1].size() + x[2].size());
            x = x.map(|x| x.scaled(unit.recip()));
            squares = x[0].square() + x[1].square() + x[2].square();
        }
        let head = -squares.sqrt().copysign(x[0].re());
        let lead = x[0] - W::of(head);
        let (share, first) = (lead.recip(), lead.scaled(head.recip()));
        let tail = [x[1] * share, x[2] * share];
        let change = [first, first * tail[0].conj(), first * tail[1].conj()];
        (Self { tail, change }, W::of(head * unit))
    }

    /// `rows = Mᴴ × rows`, for `N` rows.
    #[inline(always)]
    pub fn turn_rows<S: Simd, const N: usize>(&self, simd: S, mut rows: BlockMut<'_, W>) {
        let Self { tail: [t1, t2], change: [c0, c1, c2] } = *self;
        let (tail, change) = ([t1.conj(), t2.conj()], [c0.conj(), c1.conj(), c2.conj()]);
        assert!(rows.sizes()[0] == N);
        for index in 0..rows.sizes()[1] {
            let x = rows.column(index);
            let mut sum = x[0];
            for i in 1..N {
                sum = W::fused(simd, tail[i - 1], x[i], sum);
            }
            for i in 0..N {
                x[i] = W::fused(simd, change[i], sum, x[i]);
            }
        }
    }

    #[inline(always)]
    fn turned<S: Simd>(&self, simd: S, [x, y, z]: [W::Vector<S>; 3]) -> [W::Vector<S>; 3] {
        let Self { tail, change } = self;
        let sum = W::mul_add(simd, W::splat(simd, tail[1]), z, x);
        let sum = W::mul_add(simd, W::splat(simd, tail[0]), y, sum);
        [
            W::mul_add(simd, W::splat(simd, change[0]), sum, x),
            W::mul_add(simd, W::splat(simd, change[1]), sum, y),
            W::mul_add(simd, W::splat(simd, change[2]), sum, z),
        ]
    }

    /// `columns = columns × M`, for `N` columns.
    #[inline(always)]
    pub fn turn_columns<S: Simd, const N: usize>(&self, simd: S, mut columns: BlockMut<'_, W>) {
        let ([rows, count], lanes, stride) = (columns.sizes(), lanes::<W, S>(), columns.stride());
        assert!(count == N);
        let (start, mut x) = (columns.address(0, 0), [W::splat(simd, W::ZERO); 3]);
        let whole = rows - rows % lanes;
        for top in (0..whole).step_by(lanes) {
            let at = |j: usize| start.wrapping_add(top + j * stride).cast::<W::Vector<S>>();
            // SAFETY: these are whole vectors of the columns.
            unsafe {
                for j in 0..N {
                    x[j] = at(j).read_unaligned();
                }
                let found = self.turned(simd, x);
                for j in 0..N {
                    at(j).write_unaligned(found[j]);
                }
            }
        }
        // They are rounded as in a vector, so the values do not depend on how many rows are turned.
        for row in whole..rows {
            let at = |j: usize| start.wrapping_add(row + j * stride);
            // SAFETY: these are elements of the columns.
            unsafe {
                for j in 0..N {
                    x[j] = W::splat(simd, *at(j));
                }
                let found = self.turned(simd, x);
                for j in 0..N {
                    *at(j) = bytemuck::cast_slice(&found[j..=j])[0];
                }
            }
        }
    }
}

vectorized! {
    /// Takes some steps of one bulge in the unreduced block `active`. They change only the rows from
    /// `reach.start` on and the columns before `reach.end`, and `z`. `taken` gets as many as it holds.
    #[allow(clippy::too_many_arguments)]
    pub fn chase<W: Double>(
        simd, h: BlockMut<'a, W>, z: BlockMut<'a, W>, active: Range<usize>, reach: Range<usize>,
        shifts: [C128; 2], steps: Range<usize>, taken: &'a mut [Mirror<W>],
    ) {
        tandem_copy::pool::cancel::progress(16 * steps.len() * reach.len());
        for k in steps.clone() {
            let mirror = if k == active.start {
                Mirror::of(first_column(&h, k, shifts)).0
            } else {
                let x = &mut h.column(k - 1)[k..active.end];
                let (mirror, head) = Mirror::of([x[0], x[1], x.get(2).copied().unwrap_or(W::ZERO)]);
                (x[0], x[1]) = (head, W::ZERO);
                x.get_mut(2).into_iter().for_each(|x| *x = W::ZERO);
                mirror
            };
            let rows = reach.start..active.end.min(k + 4);
            if k + 2 == active.end {
                mirror.turn_rows::<S, 2>(simd, h.part(k..k + 2, k..reach.end));
                mirror.turn_columns::<S, 2>(simd, h.part(rows, k..k + 2));
                mirror.turn_columns::<S, 2>(simd, z.part(.., k..k + 2));
            } else {
                mirror.turn_rows::<S, 3>(simd, h.part(k..k + 3, k..reach.end));
                mirror.turn_columns::<S, 3>(simd, h.part(rows, k..k + 3));
                mirror.turn_columns::<S, 3>(simd, z.part(.., k..k + 3));
            }
            if let Some(place) = taken.get_mut(k - steps.start) {
                *place = mirror;
            }
        }
    }
}

/// A multiple of that of the product of the two shifted matrices, from row `k` on.
#[inline(always)]
fn first_column<W: Double>(h: &BlockMut<'_, W>, k: usize, [a, b]: [C128; 2]) -> [W; 3] {
    let (first, second) = (h[(k, k)].to::<C128>() - a, h[(k, k)].to::<C128>() - b);
    let share = power_of_two::<f64>(second.size() + h[(k + 1, k)].size()).recip();
    let (below, trace) =
        (h[(k + 1, k)].scaled(share), first + (h[(k + 1, k + 1)].to::<C128>() - b));
    let top = (first * second.scaled(share)).to::<W>() + h[(k, k + 1)] * below;
    [top, below * trace.to(), below * h[(k + 2, k + 1)]]
}

/// The steps that each bulge of a chain took in one window.
struct Runs<W> {
    mirrors: [[Mirror<W>; RUN]; CHAIN],
    /// Counted from the start of the window.
    steps: [Range<usize>; CHAIN],
}

/// Chases a bulge for each pair of shifts through the block `active`. Near the diagonal it takes one
/// step at a time, and the rest of the matrix takes many in one pass.
pub fn sweep<W: Double>(schur: &mut Schur<'_, W>, active: Range<usize>, shifts: &[[C128; 2]]) {
    let (reach, last) = (schur.reach(&active), active.end - 1);
    let mut runs = Runs { mirrors: [[Mirror::NONE; RUN]; CHAIN], steps: Default::default() };
    let Schur { h, z, .. } = schur;
    for lead in (active.start..last + 3 * (shifts.len() - 1)).step_by(RUN) {
        let steps_of = |bulge: usize| {
            let [start, end] = [lead, lead + RUN].map(|at| at.saturating_sub(3 * bulge));
            start.clamp(active.start, last)..end.clamp(active.start, last)
        };
        let window = steps_of(shifts.len() - 1).start..active.end.min(steps_of(0).end + 2);
        for (bulge, &pair) in shifts.iter().enumerate() {
            let (steps, taken) = (steps_of(bulge), &mut runs.mirrors[bulge]);
            runs.steps[bulge] = steps.start - window.start..steps.end - window.start;
            chase(h.all(), z.part(..0, ..), active.clone(), window.clone(), pair, steps, taken);
        }
        let each = 8 * runs.steps.iter().map(Range::len).sum::<usize>();
        for part in [h.part(reach.start..window.start, window.clone()), z.part(.., window.clone())]
        {
            let work = work([part.sizes()[0], each]);
            in_rows(part, work, |_, rows| catch_up(&runs, rows, false));
        }
        let beside = h.part(window.clone(), window.end..reach.end);
        in_columns(beside, work([reach.end - window.end, each]), |_, part| {
            catch_up(&runs, part, true)
        });
    }
}

vectorized! {
    /// Multiplies `a` by the reflections from the right, or by their adjoints `from_left`.
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the columns in registers")]
    fn catch_up<W: Double>(simd, runs: &'a Runs<W>, a: BlockMut<'a, W>, from_left: bool) {
        /// So many vectors hide the latency of a step.
        const N: usize = 4;
        #[repr(C, align(64))]
        struct Strip([u8; N * 64 * (WINDOW + 1)]);
        let ([m, n], lanes) = (a.sizes(), lanes::<W, S>());
        let ([length, width], mut room) = (if from_left { [n, m] } else { [m, n] }, MaybeUninit::<Strip>::uninit());
        assert!(width <= WINDOW);
        // SAFETY: it has room for them, and they are filled before they are read. The last step of a
        // bulge has no third column, so there is one of zeros.
        let mut strip = unsafe { BlockMut::<W>::at(room.as_mut_ptr().cast(), [N * lanes, width + 1], N * lanes) };
        for part in blocks(length, N * lanes) {
            strip.part(.., if part.len() < N * lanes { 0 } else { width }..).fill(W::ZERO);
            let given = a.read();
            let given = if from_left { given.part(.., part.clone()).adjoint() } else { given.part(part.clone(), ..) };
            strip.part(..part.len(), ..width).assign(given);
            for (mirrors, steps) in runs.mirrors.iter().zip(&runs.steps).filter(|(_, steps)| !steps.is_empty()) {
                let mut held = [[W::splat(simd, W::ZERO); N]; 2];
                for (j, held) in held.iter_mut().enumerate() {
                    for (v, held) in held.iter_mut().enumerate() {
                        *held = load(simd, strip.column(steps.start + j), v * lanes);
                    }
                }
                for (k, mirror) in steps.clone().zip(mirrors) {
                    let [done, next] = strip.pair(k, k + 2);
                    for v in 0..N {
                        let [x, y, z] = mirror.turned(simd, [held[0][v], held[1][v], load(simd, next, v * lanes)]);
                        store(simd, done, v * lanes, x);
                        (held[0][v], held[1][v]) = (y, z);
                    }
                }
                for (j, held) in held.iter().enumerate() {
                    for (v, &held) in held.iter().enumerate() {
                        store(simd, strip.column(steps.end + j), v * lanes, held);
                    }
                }
            }
            let found = strip.read().part(..part.len(), ..width);
            if from_left { a.part(.., part).assign(found.adjoint()) } else { a.part(part, ..).assign(found) }
        }
    }
}
