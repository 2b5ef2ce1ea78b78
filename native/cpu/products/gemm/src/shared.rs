//! Packs the right side, and transposes the left, once for all threads. Otherwise each block of the
//! result does so for itself, and that work grows with the number of threads.

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::Context;

use crate::panels::CONVERTED_ROWS;
use crate::plan::{Left, Route, even_step};
use crate::threaded::{Products, fetch_costs, partition, run_blocks};
use crate::{Matrix, Number, Paneling, Partition, Plan, Product, TASK_WORK, Target};
use crate::{blocks, run_with_scratch};

/// The most bytes of either copy, for each thread.
const BYTES: usize = 1 << 20;
/// What it costs that all threads wait for the copies, in multiply-adds.
const WAIT: f64 = (TASK_WORK / 4) as f64;
/// The most terms, and about the most rows or columns, that one task copies.
const PIECE: [usize; 2] = [128, 192];

#[derive(Clone, Copy)]
pub(crate) struct Sharing<T: 'static> {
    /// For the products of the copies. It sums in the same order as the plan that it comes from.
    plan: Plan<T>,
    /// Whether the left and the right side are copied.
    copies: [bool; 2],
    /// The most products, rows and columns whose copies are made at once.
    round: [usize; 3],
}

impl<T: Number> Sharing<T> {
    /// For a plan that packs. The columns of a round are whole panels.
    pub fn new(plan: &Plan<T>, copies: [bool; 2], round: [usize; 3]) -> Self {
        let mut plan = *plan;
        if copies[0] {
            (plan.left, plan.room[0]) = (Left::InPlace, 0);
        }
        if copies[1] {
            (plan.route, plan.room[1], plan.room[2]) = (Route::Shared, 0, 0);
        }
        Self { plan, copies, round }
    }

    /// The quickest way to share, if it beats the blocks of `alone`.
    pub fn if_quicker(
        plan: &Plan<T>,
        count: usize,
        first: &Product<'_>,
        alone: &Partition,
    ) -> Option<Self> {
        if plan.route != Route::Packed || alone.is_whole() || alone.time < 8.0 * WAIT {
            return None;
        }
        let ([m, k, n], threads) = (first.sizes(), tandem_copy::pool::threads());
        let (costs, units) =
            (fetch_costs(plan, first), [plan.kernels.tile_rows(), plan.kernels.tile_columns()]);
        let fitting = threads * BYTES / size_of::<T>() / k.max(1);
        let mut best = (alone.time, None);
        for copies in [[false, true], [true, false], [true, true]] {
            if copies[0] && plan.left != Left::Blocks || fitting < 8 * units[1] {
                continue;
            }
            let copied = [0, 1].map(|side| if copies[side] { [m, n][side] } else { 0 });
            let [rows, columns] = [0, 1].map(|side| {
                even_step(
                    [m, n][side],
                    if copies[side] { fitting } else { usize::MAX },
                    units[side],
                )
            });
            let group = even_step(count, fitting / copied[0].max(copied[1]), 1);
            let sharing = Self::new(plan, copies, [group, rows, columns]);
            let block = first.block(0..rows.min(m), 0..columns.min(n));
            let copying = |side: usize| {
                (group * k * copied[side].min([rows, columns][side])) as f64
                    * costs[side]
                    * T::COST as f64
            };
            let round = WAIT
                + (copying(0) + copying(1)) / threads as f64
                + partition(&sharing.plan, group, &block).time;
            let time =
                round * (count.div_ceil(group) * m.div_ceil(rows) * n.div_ceil(columns)) as f64;
            if time < best.0 {
                best = (time, Some(sharing));
            }
        }
        best.1
    }

    pub fn run(&self, context: Context<'_>, count: usize, product: Products<'_, '_>) -> Result<()> {
        let ([m, k, n], [group, rows, columns]) = (product(0).sizes(), self.round);
        let width = self.plan.kernels.tile_columns();
        // Odd multiples spread the rows, and the panels of a step, over the sets of the caches.
        let left_pitch = (k.div_ceil(16) | 1) * 16;
        let step = self.plan.step[1];
        let panel_length = width * if k <= step { k } else { (k.div_ceil(step) | 1) * step };
        let rows_copied = if self.copies[0] { rows } else { 0 };
        let panels = if self.copies[1] { columns / width } else { 0 };
        let mut left = context.scratch::<T>(group * rows_copied * left_pitch)?;
        let mut right = context.scratch::<T>(group * panels * panel_length)?;
        let left = Target::dense(&mut left, group * rows_copied, left_pitch);
        let right = Target::dense(&mut right, group * panels, panel_length);
        for indices in blocks(count, group) {
            for (rows, columns) in blocks(m, rows)
                .flat_map(|rows| blocks(n, columns).map(move |columns| (rows.clone(), columns)))
            {
                let source = |index: usize| {
                    product(indices.start + index).block(rows.clone(), columns.clone())
                };
                let copies = |index: usize| {
                    let own = |count: usize| index * count..(index + 1) * count;
                    [left.some_rows(own(rows_copied)), right.some_rows(own(panels))]
                };
                // Each side is kept from the last round if it is the same.
                let is_new = [columns.start == 0, rows.start == 0 || columns.len() < n];
                let sides = [0, 1].map(|side| self.copies[side] && is_new[side]);
                self.copy(context, indices.len(), sides, &source, &copies)?;
                let of_copies = |index: usize| {
                    let (mut product, [left, right]) = (source(index), copies(index));
                    let [m, k, n] = product.sizes();
                    if self.copies[0] {
                        product.a = *left.block(0..m, 0..k);
                    }
                    if self.copies[1] {
                        product.b = Matrix::in_panels(*right, width, [k, n]);
                    }
                    product
                };
                run_blocks(
                    context,
                    &self.plan,
                    partition(&self.plan, indices.len(), &source(0)),
                    &of_copies,
                )?;
            }
        }
        Ok(())
    }

    /// Fills the `copies` of those `sides` of `count` products. The right one has a row for each panel.
    fn copy<'a>(
        &self,
        context: Context<'_>,
        count: usize,
        sides: [bool; 2],
        source: Products<'_, '_>,
        copies: &(dyn Fn(usize) -> [Target<'a>; 2] + Sync),
    ) -> Result<()> {
        let ([m, k, n], width) = (source(0).sizes(), self.plan.kernels.tile_columns());
        let paneling = Paneling { kernels: self.plan.kernels, ..Paneling::new(true) };
        let (depth, length) = (PIECE[0], PIECE[1].next_multiple_of(width));
        let [down, across] =
            [0, 1].map(|side| usize::from(sides[side]) * [m, n][side].div_ceil(length));
        let deep = k.div_ceil(depth);
        let tasks = count * deep * (down + across);
        run_with_scratch(context, tasks, CONVERTED_ROWS * length, &|spare, task| {
            let (piece, rest) = (task % (down + across), task / (down + across));
            let (product, [left, right]) = (source(rest / deep), copies(rest / deep));
            let cut = |at: usize, step: usize, end: usize| -> Range<usize> {
                end.min(at * step)..end.min((at + 1) * step)
            };
            let terms = cut(rest % deep, depth, product.a.columns());
            if piece < down {
                let rows = cut(piece, length, m);
                return left
                    .block(rows.clone(), terms.clone())
                    .assign(product.a.block(rows, terms));
            }
            let columns = cut(piece - down, length, n);
            let panels = columns.start / width..columns.end.div_ceil(width);
            let to = right.block(panels, terms.start * width..terms.end * width);
            paneling.pack_into(product.b.block(terms, columns), spare, to);
        })
    }
}
