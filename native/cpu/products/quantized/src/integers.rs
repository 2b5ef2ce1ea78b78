//! The exact product of two matrices of signed bytes, in 32-bit sums that wrap.
//!
//! It is the product of `panel` without scales: the columns of the right side are spread into lanes.

use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_base::{Layout, Result};
use tandem_copy::pool::{self, Shared};

use crate::kernels::Set;
use crate::packed::GAP;
use crate::panel::{Lanes, TILE, splits};
use crate::vector::{Dot, Vector};

/// The terms whose products with nibbles fit 16-bit sums. Lines are filled up with zeros to a multiple.
pub const RUN: usize = 32;
/// The columns of a task.
pub const STRIP: usize = 16;
/// The rows of a task, which pay for spreading its columns.
const BAND: usize = 128;

/// Some rows of the left side and up to [`STRIP`] columns of the right, as adjacent lines.
pub struct Strip<'a> {
    pub rows: &'a [i8],
    /// The sum of each row.
    pub sums: &'a [i32],
    pub columns: &'a [i8],
    pub depth: usize,
    /// Where the first row's results go, and how far apart the rows are.
    pub out: (*mut i32, usize),
}

/// Whether [`multiply_bytes`] is quicker than widening the bytes, for stacks of these matrices.
pub fn suits_bytes(a: &View<'_>, b: &View<'_>) -> bool {
    let (&[.., m, k], &[.., _, n]) = (a.shape(), b.shape()) else { return false };
    // The right side may have to be transposed first.
    let least_rows = if b.layout().strides[b.shape().len() - 2] == 1 { 2 } else { 8 };
    m >= least_rows && k >= RUN && n >= 8 && m.saturating_mul(k).saturating_mul(n) >= 1 << 14
}

/// NumPy's `matmul` of stacks of int8 matrices that are not empty, into a dense int32 `out`.
pub fn multiply_bytes(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let batch = out.layout().select(0..out.shape().len() - 2).shape;
    let [left, right] = [a, b].map(|side| {
        let layout = side.layout();
        layout.select(0..layout.rank() - 2).broadcast_to(&batch)
    });
    let (m, n) = (a.shape()[a.shape().len() - 2], b.shape()[b.shape().len() - 1]);
    let results = out.as_mut_slice().expect("a dense output").chunks_mut(m * n);
    for ((first, second), out) in left?.offsets().zip(right?.offsets()).zip(results) {
        let mut spare = [None, None];
        let [rows, columns] = &mut spare;
        let (rows, columns) =
            (lines(context, a, first, [2, 1], rows)?, lines(context, b, second, [1, 2], columns)?);
        multiply(context, rows, columns, rows.len() / m, out)?;
    }
    Ok(())
}

/// The matrix at `offset`, with these axes from the end, as adjacent lines of whole runs.
fn lines<'a>(
    context: Context<'_>,
    side: &View<'a>,
    offset: isize,
    axes: [usize; 2],
    spare: &'a mut Option<Scratch<i8>>,
) -> Result<&'a [i8]> {
    let layout = side.layout().select(axes.map(|back| side.shape().len() - back));
    let matrix = side.with_layout(Layout { offset: offset as usize, ..layout })?;
    let (count, depth) = (matrix.shape()[0], matrix.shape()[1].next_multiple_of(RUN));
    if let Some(lines) = matrix.as_slice().filter(|lines| lines.len() == count * depth) {
        return Ok(lines);
    }
    let copy = spare.insert(context.scratch(count.saturating_mul(depth))?);
    copy.chunks_mut(depth).for_each(|line| line[depth - RUN..].fill(0));
    tandem_copy::copy_to_part(&matrix, &mut ViewMut::dense(copy, &[count, depth]), 1, 0)?;
    Ok(copy)
}

fn multiply(
    context: Context<'_>,
    rows: &[i8],
    columns: &[i8],
    depth: usize,
    out: &mut [i32],
) -> Result<()> {
    let (m, n, kernel) =
        (rows.len() / depth, columns.len() / depth, Set::for_bytes(context.helpers));
    let mut sums = context.scratch::<i32>(m)?;
    pool::run_chunks(&mut sums, (1usize << 16).div_ceil(depth), |first, sums| {
        for (sum, row) in sums.iter_mut().zip(rows[first * depth..].chunks(depth)) {
            *sum = row.iter().fold(0i32, |sum, &byte| sum.wrapping_add(byte.into()));
        }
    });
    let (band, strips) = (m.div_ceil(m.div_ceil(BAND)).next_multiple_of(TILE), n.div_ceil(STRIP));
    let (tasks, length) = (m.div_ceil(band) * strips, depth / 2);
    let threads = pool::threads().min(tasks).min(((m * n).saturating_mul(depth) >> 17).max(1));
    let mut panels = context.scratch::<Lanes>((GAP / 8 + length).saturating_mul(threads))?;
    let (panels, out) = (Shared::new(&mut panels), crate::linear::Results(out.as_mut_ptr()));
    pool::run_shared(threads, tasks, &|worker, task| {
        let (row, column) = (task / strips * band, task % strips * STRIP);
        let (end, last) = (m.min(row + band), n.min(column + STRIP));
        let (rows, columns) =
            (&rows[row * depth..end * depth], &columns[column * depth..last * depth]);
        let strip = Strip {
            rows,
            sums: &sums[row..end],
            columns,
            depth,
            out: (out.at(row * n + column), n),
        };
        // SAFETY: a worker's number belongs to one thread, and a block of the result to one task.
        unsafe { kernel(&strip, panels.part(worker * (GAP / 8 + length) + GAP / 8, length)) }
    });
    Ok(())
}

/// # Safety
/// The results are this call's to write.
#[inline(always)]
pub unsafe fn strip<V: Vector>(strip: &Strip<'_>, panel: &mut [Lanes]) {
    let (depth, count, is_split) = (strip.depth, strip.sums.len(), splits(true, V::DOT));
    assert!(depth % RUN == 0 && panel.len() == depth / 2 && strip.rows.len() == count * depth);
    let (width, each) = (strip.columns.len() / depth, if is_split { 8 } else { 16 });
    for first in (0..width).step_by(each) {
        for side in 0..each / 8 {
            let line = |r: usize| {
                strip.columns[(first + 8 * side + r).min(width - 1) * depth..][..depth].as_ptr()
            };
            let (upper, lower) = (four!(r => line(r)), four!(r => line(4 + r)));
            for (run, to) in panel.as_chunks_mut::<{ RUN / 2 }>().0.iter_mut().enumerate() {
                // SAFETY: each line has this run.
                let (upper, lower) = unsafe {
                    (
                        four!(r => V::load(upper[r].add(run * RUN))),
                        four!(r => V::load(lower[r].add(run * RUN))),
                    )
                };
                let (upper, lower) = (V::transpose(upper), V::transpose(lower));
                unrolled!(step < 8 => {
                    let codes = upper[step % 4].regroup(lower[step % 4])[step / 4].add_to_bytes(offset::<V>());
                    if is_split {
                        to[2 * step] = codes.shift([4; 2]).and(0x0f0f_0f0f).lanes();
                        to[2 * step + 1] = codes.and(0x0f0f_0f0f).lanes();
                    } else {
                        to[2 * step + side] = codes.lanes();
                    }
                });
            }
        }
        for top in (0..count).step_by(TILE) {
            // The last row stands in for any that are missing.
            let totals = tile::<V>(strip, four!(t => (top + t).min(count - 1)), panel);
            for (row, totals) in (top..count).zip(totals) {
                let (values, (out, stride)) = ([totals[0].lanes(), totals[1].lanes()], strip.out);
                // SAFETY: the caller's promise.
                unsafe {
                    let out = out.add(row * stride + first);
                    out.copy_from_nonoverlapping(values.as_ptr().cast(), each.min(width - first));
                }
            }
        }
    }
}

/// What makes the right side's bytes unsigned, where they have to be.
const fn offset<V: Vector>() -> u8 {
    if matches!(V::DOT, Dot::Signed) { 0 } else { 128 }
}

#[inline(always)]
fn tile<V: Vector>(strip: &Strip<'_>, rows: [usize; TILE], panel: &[Lanes]) -> [[V; 2]; TILE] {
    let (is_split, depth) = (splits(true, V::DOT), strip.depth);
    let x = four!(t => strip.rows[rows[t] * depth..][..depth].as_ptr());
    let mut totals = four!(t => [V::splat(strip.sums[rows[t]].wrapping_mul(-i32::from(offset::<V>())) as u32); 2]);
    for (run, codes) in panel.as_chunks::<{ RUN / 2 }>().0.iter().enumerate() {
        let mut sums = if is_split { [[V::splat(0); 2]; TILE] } else { totals };
        unrolled!(step < 8 => {
            let codes = [V::from_lanes(codes[2 * step]), V::from_lanes(codes[2 * step + 1])];
            for t in 0..TILE {
                // SAFETY: a row has as many runs as the panel.
                let four = V::splat(unsafe { crate::vector::read(x[t].add(run * RUN + 4 * step)) });
                sums[t][0] = sums[t][0].multiply_add(codes[0], four).pinned();
                sums[t][1] = sums[t][1].multiply_add(codes[1], four).pinned();
            }
        });
        for t in 0..TILE {
            totals[t] = match is_split {
                true => [totals[t][0].add(sums[t][0].widen(16)).add(sums[t][1].widen(1)); 2],
                false => sums[t],
            };
        }
    }
    totals
}
