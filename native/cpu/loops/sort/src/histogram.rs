//! Counts, or sums weights, by bin.

use std::ops::AddAssign;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_base::view::{Context, StackBuffer, View, ViewMut};
use tandem_base::{DType, Element, Result, ensure};
use tandem_copy::pool::run_chunks;
use tandem_copy::{FEW, load_all};
use tandem_reduce::tasks::GRAIN;

use crate::blocks::{BLOCK, Block, Blocks, with_slice};
use crate::key::Sortable;
use crate::search::{Comparison, TEAM, count_before};

/// Each part has bins of its own. For sums, their number follows from the sizes alone.
const MOST_PARTS: usize = 32;

/// From here on, a float64 stands for more than one integer.
const INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Writes the bin of each value in a block. A number that is no bin leaves the value out.
type Classify<'a> = dyn Fn(&Block<'_>, &mut [i64]) + Sync + 'a;

/// A bin holds its lower edge, and the last bin its upper edge too. Other values are left out.
pub fn histogram(
    context: Context<'_>,
    values: &View<'_>,
    edges: &View<'_>,
    weights: Option<&View<'_>>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (stored, comparison) = (edges, Comparison::of(edges.dtype(), values.dtype()));
    with_slice::<f64, _>(context, edges, |edges| {
        check_order(edges)?;
        let bins = edges.len() - 1;
        let (low, high) = (edges[0], edges[bins]);
        match comparison.dtype {
            _ if low.abs().max(high.abs()) < INEXACT => {}
            DType::I64 => return of_integers::<i64>(context, values, stored, weights, out),
            DType::U64 => return of_integers::<u64>(context, values, stored, weights, out),
            _ => {}
        }
        let scale = bins as f64 / (high - low);
        let near = |(i, edge): (usize, &f64)| ((edge - low) * scale - i as f64).abs() < 0.25;
        let even = edges.iter().enumerate().all(near);
        let classify: &Classify<'_> = &|block, found| {
            let mut buffer = StackBuffer::new();
            let buffer = read_padded::<f64>(block, &mut buffer);
            if even {
                // Scaling finds the nearest edge, and one comparison the side of it.
                for (found, &x) in found.iter_mut().zip(buffer) {
                    let edge = (((x - low) * scale + 0.5) as i64).clamp(0, bins as i64);
                    *found = edge + i64::from(edges[edge as usize] <= x);
                }
            } else {
                count_before(edges, buffer, true, found);
            }
            name_bins(edges, buffer, found);
        };
        tally(context, values, weights, out, Some(classify)).map(drop)
    })
}

/// As [`histogram`], where float64 cannot tell an edge from its neighbours.
fn of_integers<T: Sortable>(
    context: Context<'_>,
    values: &View<'_>,
    edges: &View<'_>,
    weights: Option<&View<'_>>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let comparison = Comparison::of(edges.dtype(), values.dtype());
    with_slice::<T, _>(context, edges, |edges| {
        check_order(edges)?;
        let classify: &Classify<'_> = &|block, found| {
            let mut buffer = StackBuffer::new();
            let buffer = read_padded::<T>(block, &mut buffer);
            count_before(edges, buffer, true, found);
            name_bins(edges, buffer, found);
            comparison.answer_wrapped(buffer, found, [-1; 2]);
        };
        tally(context, values, weights, out, Some(classify)).map(drop)
    })
}

/// The values of a block, padded for [`count_before`].
#[inline]
fn read_padded<'a, T: Element>(
    block: &Block<'_>,
    buffer: &'a mut StackBuffer<T, BLOCK>,
) -> &'a [T] {
    let values = buffer.filled(block.length().next_multiple_of(TEAM), T::default());
    block.read(0, values);
    values
}

fn check_order<T: PartialOrd>(edges: &[T]) -> Result<()> {
    ensure!(edges.is_sorted(), Argument, "the edges decrease, or one is NaN");
    Ok(())
}

/// Turns each value's count of the edges that are not above it into its bin.
#[inline]
fn name_bins<T: Sortable>(edges: &[T], values: &[T], found: &mut [i64]) {
    let (bins, high) = (edges.len() - 1, edges[edges.len() - 1]);
    for (found, &x) in found.iter_mut().zip(values) {
        *found = if x == high { bins as i64 } else { *found } - 1;
    }
}

/// Each value is the number of its bin.
pub fn bincount(
    context: Context<'_>,
    values: &View<'_>,
    weights: Option<&View<'_>>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let bins = out.length();
    if weights.is_none() && count_few(values, out)? {
        return Ok(());
    }
    let has_all = tally(context, values, weights, out, None)?;
    ensure!(has_all, Argument, "a value is negative, or not below the {bins} bins");
    Ok(())
}

/// Counts straight into the output, if the values are few and each has a bin. It says if it did.
fn count_few(values: &View<'_>, out: &mut ViewMut<'_>) -> Result<bool> {
    let Some(counts) = out.as_mut_slice::<i64>().filter(|_| values.length() <= FEW) else {
        return Ok(false);
    };
    let mut found = StackBuffer::<i64, FEW>::new();
    let found = found.filled(values.length(), 0);
    load_all(values, found)?;
    if found.iter().any(|&bin| bin as usize >= counts.len()) {
        return Ok(false);
    }
    counts.fill(0);
    found.iter().for_each(|&bin| counts[bin as usize] += 1);
    Ok(true)
}

/// Without `classify`, each value is the number of its bin. It says whether every value had a bin.
fn tally(
    context: Context<'_>,
    values: &View<'_>,
    weights: Option<&View<'_>>,
    out: &mut ViewMut<'_>,
    classify: Option<&Classify<'_>>,
) -> Result<bool> {
    debug_assert_eq!(out.dtype(), if weights.is_some() { DType::F64 } else { DType::I64 });
    match weights {
        Some(_) => tally_in(context, values, weights, 0.0, out, classify),
        None => tally_in(context, values, None, 1i64, out, classify),
    }
}

/// Each value adds its weight, or `unit` if there is none.
fn tally_in<T: Element + AddAssign>(
    context: Context<'_>,
    values: &View<'_>,
    weights: Option<&View<'_>>,
    unit: T,
    out: &mut ViewMut<'_>,
    classify: Option<&Classify<'_>>,
) -> Result<bool> {
    let (blocks, bins) = (Blocks::new(values, weights), out.length());
    // A cache line between parts, so that threads share none.
    let pitch = bins + 8;
    // Counts are exact in any order, so their parts may follow the threads.
    let most = if weights.is_some() { MOST_PARTS } else { 2 * tandem_copy::pool::threads() };
    let parts = (values.length() / GRAIN.max(pitch.saturating_mul(4))).clamp(1, most);
    let has_all = AtomicBool::new(true);
    let (count, mut totals) = (blocks.count(), context.scratch::<T>(parts * pitch)?);
    run_chunks(&mut totals, pitch, |start, totals| {
        let totals = &mut totals[..bins];
        totals.fill(T::default());
        let mut found = StackBuffer::<i64, BLOCK>::new();
        let mut shares = StackBuffer::<T, BLOCK>::new();
        let (found, shares) =
            (found.filled(blocks.block_length(), 0), shares.filled(blocks.block_length(), unit));
        let first = |part: usize| count.min(part * tandem_copy::pool::pieces(count, parts));
        let mut missed = false;
        blocks.visit(first(start / pitch)..first(start / pitch + 1), |block| {
            let found = &mut found[..block.length()];
            let found = match classify {
                Some(classify) => {
                    classify(block, found);
                    found
                }
                None => block.first_as(found),
            };
            if weights.is_some() {
                block.read(1, shares);
            }
            for (&bin, &weight) in found.iter().zip(&*shares) {
                match totals.get_mut(bin as usize) {
                    Some(total) => *total += weight,
                    None => missed = true,
                }
            }
        });
        if missed {
            has_all.store(false, Relaxed);
        }
    });
    let (sums, later) = totals.split_at_mut(pitch);
    for later in later.chunks(pitch) {
        sums.iter_mut().zip(&later[..bins]).for_each(|(sum, &total)| *sum += total);
    }
    tandem_copy::copy(context, &ViewMut::dense(sums, &[bins]), out)?;
    Ok(has_all.into_inner())
}
