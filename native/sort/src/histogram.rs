//! Counts, or sums weights, by bin.

use std::ops::AddAssign;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_base::{DType, Element, Layout, Result, ensure};
use tandem_copy::Block;
use tandem_reduce::tasks::{GRAIN, run_chunks};
use tandem_view::{Context, View, ViewMut};

use crate::blocks::{BLOCK, Blocks, with_slice};
use crate::key::Sortable;
use crate::search::{Comparison, count_before};

/// Each part has bins of its own. Their number follows from the sizes, not from the threads.
const MOST_PARTS: usize = 32;

/// From here on, a float64 stands for more than one integer.
const INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Writes the bin of each value in a block. A number that is no bin leaves the value out.
type Classify<'a> = dyn Fn(&Blocks<'_>, &Block<'_>, &mut [i64]) + Sync + 'a;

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
        tally(context, values, weights, out, &|blocks, block, found| {
            let mut buffer = [0.0; BLOCK];
            blocks.read(block, 0, &mut buffer);
            if even {
                // Scaling finds the nearest edge, and one comparison the side of it.
                for (found, &x) in found.iter_mut().zip(&buffer) {
                    let edge = (((x - low) * scale + 0.5) as i64).clamp(0, bins as i64);
                    *found = edge + i64::from(edges[edge as usize] <= x);
                }
            } else {
                count_before(edges, &buffer, true, found);
            }
            name_bins(edges, &buffer, found);
        })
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
        tally(context, values, weights, out, &|blocks, block, found| {
            let mut buffer = [T::default(); BLOCK];
            blocks.read(block, 0, &mut buffer);
            count_before(edges, &buffer, true, found);
            name_bins(edges, &buffer, found);
            comparison.answer_wrapped(&buffer, found, [-1; 2]);
        })
    })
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
    let (bins, outside) = (out.length(), AtomicBool::new(false));
    tally(context, values, weights, out, &|blocks, block, found| {
        let found = blocks.read(block, 0, found);
        // The sign bit is set by a value below 0, or above the last bin.
        if found.iter().fold(0, |bits, &bin| bits | bin | (bins as i64 - 1).wrapping_sub(bin)) < 0 {
            outside.store(true, Relaxed);
        }
    })?;
    ensure!(!outside.into_inner(), Argument, "a value is negative, or not below the {bins} bins");
    Ok(())
}

fn tally(
    context: Context<'_>,
    values: &View<'_>,
    weights: Option<&View<'_>>,
    out: &mut ViewMut<'_>,
    classify: &Classify<'_>,
) -> Result<()> {
    debug_assert_eq!(out.dtype(), if weights.is_some() { DType::F64 } else { DType::I64 });
    match weights {
        Some(weights) => tally_in(context, &[values, weights], 0.0, out, classify),
        None => tally_in(context, &[values], 1i64, out, classify),
    }
}

/// Each value adds its weight from the second view, or `unit` if there is none.
fn tally_in<T: Element + AddAssign>(
    context: Context<'_>,
    views: &[&View<'_>],
    unit: T,
    out: &mut ViewMut<'_>,
    classify: &Classify<'_>,
) -> Result<()> {
    let (blocks, bins) = (Blocks::new(views), out.length());
    // A cache line between parts, so that threads share none.
    let pitch = bins + 8;
    let parts = (views[0].length() / GRAIN.max(pitch.saturating_mul(4))).clamp(1, MOST_PARTS);
    let (count, mut totals) = (blocks.walk.blocks(), context.scratch::<T>(parts * pitch)?);
    run_chunks(&mut totals, pitch, |start, totals| {
        let totals = &mut totals[..bins];
        totals.fill(T::default());
        let (mut found, mut weights) = ([0; BLOCK], [unit; BLOCK]);
        let first = |part: usize| count.min(part * count.div_ceil(parts));
        blocks.walk.visit(first(start / pitch)..first(start / pitch + 1), |block| {
            let found = &mut found[..block.rows * block.columns];
            classify(&blocks, block, found);
            if views.len() > 1 {
                blocks.read(block, 1, &mut weights);
            }
            for (&bin, &weight) in found.iter().zip(&weights) {
                if let Some(total) = totals.get_mut(bin as usize) {
                    *total += weight;
                }
            }
        });
    });
    let (sums, later) = totals.split_at_mut(pitch);
    for later in later.chunks(pitch) {
        sums.iter_mut().zip(&later[..bins]).for_each(|(sum, &total)| *sum += total);
    }
    tandem_copy::copy(context, &View::of(sums, Layout::vector(0, bins))?, out)
}
