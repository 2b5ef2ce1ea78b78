//! QR iteration on a large Hessenberg matrix, with the early deflation of Braman, Byers and Mathias.
//!
//! The last rows of a block are iterated by themselves. That spreads the one element that joins them
//! to the rest over a column, the spike. A value whose part of the spike is negligible is found, and
//! the others are the shifts of the next sweeps.

use std::ops::Range;

use tandem_gemm::{carve, in_lines};

use super::bulges::{CHAIN, sweep};
use super::hessenberg::reduce_columns;
use super::schur::{PATIENCE, Schur, check_progress};
use crate::block::{Block, BlockMut};
use crate::columns::Columns;
use crate::complex::C128;
use crate::field::{Double, Field};
use crate::product::{Update, multiply};
use crate::stack::Fault;
use crate::vectors::set_identity;

/// Up to this size, a block is quicker with one pair of shifts at a time.
const SMALL: usize = 60;
const MOST_WINDOW: usize = 128;

/// The rows that are iterated by themselves, in a matrix of `n`.
fn window_size(n: usize) -> usize {
    (2 * n.isqrt()).min(MOST_WINDOW)
}

fn parts<W: Double>(n: usize) -> [usize; 4] {
    let size = window_size(n) + 1;
    let square = Columns::<W>::room([size; 2]);
    in_lines([
        square,
        square,
        square,
        Columns::<W>::room([n, size]).max(Columns::<W>::room([size, n])),
    ])
}

pub fn room<W: Double>(n: usize) -> usize {
    if n <= SMALL { 0 } else { parts::<W>(n).iter().sum() }
}

pub fn solve<W: Double>(schur: &mut Schur<'_, W>, scratch: &mut [W]) -> Result<(), Fault> {
    let [n, _] = schur.h.sizes();
    let (mut end, mut rounds) = (n, 0);
    while end > 0 {
        let active = schur.last_block(0..end, rounds);
        if active.len() <= SMALL {
            (end, rounds) = (schur.iterate(active, &|_, _| true)?, 0);
            continue;
        }
        rounds += 1;
        check_progress(rounds)?;
        let size = window_size(n).min(active.len() / 2);
        let mut shifts = [[C128::ZERO; 2]; MOST_WINDOW / 2];
        let (found, mut pairs) = deflate(schur, active.clone(), size, &mut shifts, scratch)?;
        if found > 0 {
            (end, rounds) = (end - found, 0);
        } else if rounds.is_multiple_of(PATIENCE / 2) {
            pairs = CHAIN;
            (0..pairs).for_each(|pair| shifts[pair] = schur.arbitrary_shifts(end - 1 - 2 * pair));
        }
        shifts[..pairs].chunks(CHAIN).for_each(|chain| sweep(schur, active.start..end, chain));
    }
    Ok(())
}

/// Returns how many values it found among the last `size` rows, and how many pairs of shifts it has.
fn deflate<W: Double>(
    schur: &mut Schur<'_, W>,
    active: Range<usize>,
    size: usize,
    shifts: &mut [[C128; 2]],
    scratch: &mut [W],
) -> Result<(usize, usize), Fault> {
    let [bordered, v, copy, scratch] = carve(scratch, parts::<W>(schur.h.sizes()[0]));
    let (window, reach) = (active.end - size..active.end, schur.reach(&active));
    // The spike is its first column, and its first row is not used.
    let mut bordered = Columns::new(bordered, [size + 1; 2]).into_block();
    bordered
        .assign(schur.h.read().part(window.start - 1..window.end, window.start - 1..window.end));
    let (joint, mut v) = (bordered[(1, 0)], Columns::new(v, [size; 2]).into_block());
    set_identity(v.all());
    let values = &mut schur.values[window.clone()];
    let kept = Schur { h: bordered.part(1.., 1..), z: v.all(), values }.iterate(
        0..size,
        &|own, rows| {
            let value = own.values[rows.start].size();
            let bound =
                W::NEGLIGIBLE.max(W::EPSILON * if value > 0.0 { value } else { joint.size() });
            rows.into_iter().all(|row| joint.size() * own.z[(0, row)].size() <= bound)
        },
    )?;

    // After many new values, more are likely to come without a sweep.
    let mut pairs = 0;
    if 5 * (size - kept) < size {
        let mut copy = Columns::new(copy, [kept; 2]).into_block();
        copy.assign(bordered.read().part(1..=kept, 1..=kept));
        let (wanted, z) = ((2 * size / 3).min(kept), BlockMut::dense(&mut [], 0, kept));
        let first =
            Schur { h: copy, z, values }.iterate(0..kept, &|_, rows| rows.end + wanted > kept)?;
        pairs = pair_up::<W>(&values[first..kept], shifts);
    }
    if kept == size {
        return Ok((0, pairs));
    }

    for row in 0..size {
        bordered[(row + 1, 0)] = if row < kept { joint * v[(0, row)].conj() } else { W::ZERO };
    }
    reduce_columns(bordered.all(), kept + 1, v.part(.., ..kept), scratch);
    let Schur { h, z, .. } = schur;
    h.part(window.clone(), window.start - 1..window.end).assign(bordered.read().part(1.., ..));
    let v = v.read();
    turn(h.part(reach.start..window.start, window.clone()), v, false, scratch);
    turn(z.part(.., window.clone()), v, false, scratch);
    turn(h.part(window.clone(), window.end..reach.end), v, true, scratch);
    Ok((size - kept, pairs))
}

/// Pairs the values from the last on, each with its conjugate if the matrix is real.
fn pair_up<W: Double>(values: &[C128], shifts: &mut [[C128; 2]]) -> usize {
    let (mut pairs, mut single) = (0, None);
    for &value in values.iter().rev() {
        let partner = match value.im {
            _ if W::IS_COMPLEX || value.im == 0.0 => {
                single.take().or_else(|| single.replace(value))
            }
            im => (im > 0.0).then_some(value.conj()),
        };
        if let Some(partner) = partner {
            shifts[pairs] = [value, partner];
            pairs += 1;
        }
    }
    pairs
}

/// `a = a × v`, or `vᴴ × a`.
fn turn<W: Double>(mut a: BlockMut<'_, W>, v: Block<'_, W>, from_left: bool, scratch: &mut [W]) {
    let mut copy = Columns::new(scratch, a.sizes()).into_block();
    copy.assign(a.read());
    let (left, right) = if from_left { (v.adjoint(), copy.read()) } else { (copy.read(), v) };
    multiply(a.all(), Update::Replace, left, right);
}
