//! Products of blocks, which are most of a factorisation's work.
//!
//! Unlike the general product it subtracts in place, needs neither a plan nor scratch space, and
//! can skip a triangle. A few rows of the left side are packed on the stack and stay in L1, while
//! the right side is read where it lies.

use std::mem::MaybeUninit;

use bytemuck::{cast, cast_slice};
use tandem_gemm::{blocks, fenced};
use tandem_simd::prefetch;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::block::{Block, BlockMut};
use crate::field::{Field, lanes};
use crate::parallel::{in_tiles, work};

/// The most terms that are summed before they join the result.
const DEPTH: usize = 128;

/// What is done with a product.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Replace,
    /// It takes half as many terms at a time, since equal terms are all rounded the same way.
    AddInRuns,
    Subtract,
    /// What lies above the diagonal may or may not change.
    SubtractLower,
}

/// Updates `c` with `a × b`. An element's terms are summed in one order, wherever it lies. Only
/// `a` may be an adjoint.
pub fn multiply<T: Field>(
    mut c: BlockMut<'_, T>,
    update: Update,
    a: Block<'_, T>,
    b: Block<'_, T>,
) {
    let ([m, n], [_, depth]) = (c.sizes(), a.sizes());
    assert!(a.sizes()[0] == m && b.sizes() == [depth, n] && !b.is_conjugate());
    if depth == 0 && update == Update::Replace {
        return c.fill(T::ZERO);
    }
    // Fewer columns take as long, since memory bounds them.
    in_tiles(c, work([m, depth, n.max(8)]), |[rows, columns], c| {
        let diagonal = columns.start as isize - rows.start as isize;
        on_this_thread(c, update, a.part(rows, ..), b.part(.., columns), diagonal);
    });
}

/// Three vectors of the widest kind for each term.
#[repr(C, align(64))]
struct Panel([u8; 3 * 64 * DEPTH]);

vectorized! {
    /// The diagonal starts in row `diagonal` of the first column.
    fn on_this_thread<T: Field>(
        simd, c: BlockMut<'a, T>, update: Update, a: Block<'a, T>, b: Block<'a, T>, diagonal: isize,
    ) {
        let ([m, n], [_, depth]) = (c.sizes(), a.sizes());
        let (height, width) = (most_vectors::<S>() * lanes::<T, S>(), most_columns::<T, S>());
        let run = if update == Update::AddInRuns { DEPTH / 2 } else { DEPTH };
        let mut panel = MaybeUninit::<Panel>::uninit();
        // What of the right side stays in L2.
        let strips = n.div_ceil(24 * T::LINE).max(1);
        let is_near = work([a.strides()[1], depth, size_of::<T>()]) <= 16 << 10;
        let is_large = work([m, depth, size_of::<T>()]) > 64 << 10;
        for columns in blocks(n, n.div_ceil(strips).next_multiple_of(width)) {
            for terms in blocks(depth, run) {
                for rows in blocks(m, height) {
                    tandem_copy::pool::cancel::progress(rows.len() * terms.len() * columns.len().max(8));
                    let mut end = columns.end;
                    if update == Update::SubtractLower {
                        let reached = (rows.end as isize - diagonal).max(0) as usize;
                        end = end.min(reached.next_multiple_of(width));
                    }
                    if end <= columns.start {
                        continue;
                    }
                    let mut left = a.part(rows.clone(), terms.clone());
                    let vectors = rows.len().div_ceil(lanes::<T, S>());
                    let is_whole = left.strides()[0] == 1 && !left.is_conjugate() && rows.len() % lanes::<T, S>() == 0;
                    let mut ahead = Ahead::NONE;
                    if !(is_whole && (is_near || end - columns.start <= width)) {
                        let sizes = [vectors * lanes::<T, S>(), terms.len()];
                        // SAFETY: the panel has room for any tile's rows, and `pack` fills them.
                        let mut packed = unsafe { BlockMut::at(panel.as_mut_ptr().cast(), sizes, sizes[0]) };
                        pack(simd, left, &mut packed);
                        left = packed.into_read();
                        if is_large {
                            let next = a.part(rows.end..m.min(rows.end + height), terms.clone());
                            ahead = Ahead::of(next, (end - columns.start).div_ceil(width));
                        }
                    }
                    let strip = Strip {
                        a: left,
                        b: b.part(terms.clone(), columns.start..end),
                        c: c.part(rows, columns.start..end),
                        keeps: update != Update::Replace || terms.start > 0,
                        subtracts: matches!(update, Update::Subtract | Update::SubtractLower),
                        ahead,
                    };
                    match vectors {
                        1 => Simd::vectorize(simd, Tiles::<T, 1>(strip)),
                        3 if const { most_vectors::<S>() == 3 } => Simd::vectorize(simd, Tiles::<T, 3>(strip)),
                        _ => Simd::vectorize(simd, Tiles::<T, 2>(strip)),
                    }
                }
            }
        }
    }
}

/// The sums, a column of the left side and a broadcast fill 15 of 16 registers, or 28 of 32.
const fn most_vectors<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 3 } else { 2 }
}

/// A complex element has two sums.
const fn most_columns<T: Field, S: Simd>() -> usize {
    (if S::REGISTER_COUNT >= 32 { 8 } else { 6 }) / T::PARTS
}

/// Copies `from` to a block of whole vectors, with zeros below.
#[inline(always)]
fn pack<T: Field, S: Simd>(simd: S, from: Block<'_, T>, to: &mut BlockMut<'_, T>) {
    let ([rows, terms], lanes) = (from.sizes(), lanes::<T, S>());
    let (whole, is_transposed) =
        (rows - rows % lanes, from.strides()[0] != 1 || from.is_conjugate());
    for term in 0..if is_transposed && whole == rows { 0 } else { terms } {
        let to = to.address(0, term).cast::<T::Vector<S>>();
        // SAFETY: these are vectors of that column of each.
        unsafe {
            for vector in 0..most_vectors::<S>() {
                if !is_transposed && vector < whole / lanes {
                    let from = from.address(vector * lanes, term).cast::<T::Vector<S>>();
                    to.add(vector).write(from.read_unaligned());
                }
            }
            if whole < rows {
                let rest = if is_transposed { &[] } else { &from.column(term)[whole..] };
                to.add(whole / lanes).write(T::load_part(simd, rest));
            }
        }
    }
    if is_transposed {
        to.part(..rows, ..).assign(from);
    }
}

/// The rows that are packed next, as runs of adjacent elements. Each tile fetches some.
#[derive(Clone, Copy)]
struct Ahead<T> {
    start: *const T,
    stride: usize,
    length: usize,
    runs: usize,
    per_tile: usize,
}

impl<T: Field> Ahead<T> {
    const NONE: Self = Self { start: std::ptr::null(), stride: 0, length: 0, runs: 0, per_tile: 0 };

    #[inline(always)]
    fn of(next: Block<'_, T>, tiles: usize) -> Self {
        let next = if next.strides()[0] == 1 { next } else { next.transposed() };
        let ([length, runs], [_, stride]) = (next.sizes(), next.strides());
        Self { start: next.address(0, 0), stride, length, runs, per_tile: runs.div_ceil(tiles) }
    }

    #[inline(always)]
    fn fetch_some(&mut self) {
        for _ in 0..self.per_tile.min(self.runs) {
            for line in 0..self.length.div_ceil(T::LINE) {
                prefetch(self.start.wrapping_add(line * T::LINE));
            }
            (self.start, self.runs) = (self.start.wrapping_add(self.stride), self.runs - 1);
        }
    }
}

/// A row of tiles. The columns of `a` are whole vectors, of which `c` may lack part of the last.
struct Strip<'a, T> {
    a: Block<'a, T>,
    b: Block<'a, T>,
    c: BlockMut<'a, T>,
    keeps: bool,
    subtracts: bool,
    ahead: Ahead<T>,
}

struct Tiles<'a, T, const VECTORS: usize>(Strip<'a, T>);

impl<T: Field, const VECTORS: usize> WithSimd for Tiles<'_, T, VECTORS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (mut column, columns) = (0, self.0.c.sizes()[1]);
        assert!(self.0.a.sizes() == [VECTORS * lanes::<T, S>(), self.0.b.sizes()[0]]);
        while column < columns {
            self.0.ahead.fetch_some();
            column += match columns - column {
                8.. if const { most_columns::<T, S>() == 8 } => self.tile::<S, 8>(simd, column),
                // Two tiles of four are quicker than six and two.
                6 | 7 | 9.. if const { most_columns::<T, S>() == 6 } => {
                    self.tile::<S, 6>(simd, column)
                }
                3.. if const { most_columns::<T, S>() == 3 } => self.tile::<S, 3>(simd, column),
                4.. if const { most_columns::<T, S>() > 3 } => self.tile::<S, 4>(simd, column),
                2.. => self.tile::<S, 2>(simd, column),
                _ => self.tile::<S, 1>(simd, column),
            };
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
impl<T: Field, const VECTORS: usize> Tiles<'_, T, VECTORS> {
    /// Updates `COLUMNS` columns from `first` on, and returns that number.
    #[inline(always)]
    fn tile<S: Simd, const COLUMNS: usize>(&mut self, simd: S, first: usize) -> usize {
        let (Strip { a, b, c, keeps, subtracts, .. }, lanes) = (&mut self.0, lanes::<T, S>());
        let (zero, last_lanes) = (T::splat(simd, T::ZERO), c.sizes()[0] - (VECTORS - 1) * lanes);
        let (to, c_stride) = (c.address(0, first), c.stride());
        for j in 0..COLUMNS {
            for line in 0..(VECTORS * lanes).div_ceil(T::LINE) {
                prefetch(to.wrapping_add(j * c_stride + line * T::LINE));
            }
        }

        let (mut left, a_step) = (a.address(0, 0), a.strides()[1]);
        let [b_step, b_stride] = b.strides();
        // One pointer and the stride reach three columns without any arithmetic.
        let mut thirds = [b.address(0, first), b.address(0, first + 3), b.address(0, first + 6)];
        // The real and the imaginary parts of `b` have sums of their own, which need no shuffles.
        let is_split = T::IS_COMPLEX && crate::field::lanes::<T::Part, S>() > 1;
        let (mut sums, mut crossed) = ([[zero; VECTORS]; COLUMNS], [[zero; VECTORS]; COLUMNS]);
        for _ in 0..b.sizes()[0] {
            let mut column = [zero; VECTORS];
            for v in 0..VECTORS {
                // SAFETY: `a` has this many whole vectors in each of as many columns as `b` has rows.
                column[v] = unsafe { left.add(v * lanes).cast::<T::Vector<S>>().read_unaligned() };
            }
            for j in 0..COLUMNS {
                // SAFETY: `b` has as many columns as `c`, which has these.
                let right = unsafe { &*thirds[j / 3].add(j % 3 * b_stride) };
                // One part at a time, since there is a register for only one.
                for v in 0..VECTORS {
                    sums[j][v] = match is_split {
                        true => with_part(simd, column[v], right, 0, sums[j][v]),
                        false => T::mul_add(simd, column[v], T::splat(simd, *right), sums[j][v]),
                    };
                }
                for v in 0..if is_split { VECTORS } else { 0 } {
                    crossed[j][v] = with_part(simd, column[v], right, 1, crossed[j][v]);
                }
            }
            left = left.wrapping_add(a_step);
            // Left free, the compiler derives a pointer for each column, and runs out of registers.
            for third in 0..COLUMNS.div_ceil(3) {
                thirds[third] = fenced(thirds[third].wrapping_add(b_step));
            }
        }

        for j in 0..if is_split { COLUMNS } else { 0 } {
            for v in 0..VECTORS {
                let i = T::splat(simd, T::of_parts(0.0, 1.0));
                sums[j][v] = T::mul_add(simd, i, crossed[j][v], sums[j][v]);
            }
        }
        let sign = if *subtracts { -T::ONE } else { T::ONE };
        macro_rules! joined {
            ($sum:expr, $old:expr) => {
                match is_split {
                    true => with_part(simd, $sum, &sign, 0, $old),
                    false => T::mul_add(simd, $sum, T::splat(simd, sign), $old),
                }
            };
        }
        for j in 0..COLUMNS {
            for v in 0..VECTORS {
                // SAFETY: these are elements of `c`.
                unsafe {
                    let to = to.add(j * c_stride + v * lanes);
                    if v + 1 < VECTORS || last_lanes == lanes {
                        let to = to.cast::<T::Vector<S>>();
                        let old = if *keeps { to.read_unaligned() } else { zero };
                        to.write_unaligned(joined!(sums[j][v], old));
                    } else {
                        let to = std::slice::from_raw_parts_mut(to, last_lanes);
                        let old = if *keeps { T::load_part(simd, to) } else { zero };
                        T::store_part(simd, to, joined!(sums[j][v], old));
                    }
                }
            }
        }
        COLUMNS
    }
}

/// `sum` plus `a` times one part of `b`.
#[inline(always)]
fn with_part<T: Field, S: Simd>(
    simd: S,
    a: T::Vector<S>,
    b: &T,
    part: usize,
    sum: T::Vector<S>,
) -> T::Vector<S> {
    let part = T::Part::splat(simd, cast_slice(std::slice::from_ref(b))[part]);
    cast(T::Part::mul_add(simd, cast(a), part, cast(sum)))
}
