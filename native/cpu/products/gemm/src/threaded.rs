//! Shares products among threads.

use tandem_base::Result;
use tandem_base::view::Context;
use tandem_copy::pool::run_ranges;

use crate::method::{Method, one_dot, tiny};
use crate::plan::{Route, even_step};
use crate::{Matrix, Number, Plan, Product, Target, blocks, run_with_scratch};

/// The multiply-adds in about 20 µs, which pay for waking a worker.
pub const TASK_WORK: usize = 1 << 20;
/// Results up to this size are cheap to add up from parts.
const SMALL_RESULT: usize = 1 << 14;

/// The cost of a product in multiply-adds. Moving an element takes as long as several.
pub fn work([m, k, n]: [usize; 3]) -> usize {
    let [m, k, n] = [m, k, n].map(|size| size as f64);
    (m * k * n + 6.0 * (m * k + k * n + m * n)) as usize
}

/// Computes `count` products that have the same sizes, strides and dtypes, accumulating in `T`.
#[inline]
pub fn multiply<'a, T: Number>(
    context: Context<'_>,
    count: usize,
    product: impl Fn(usize) -> Product<'a> + Sync,
) -> Result<()> {
    let first = product(0);
    match Method::<T>::choose(context.helpers, first.outlines()) {
        Method::OneDot => {
            let grain = TASK_WORK / work(first.sizes());
            run_ranges(count, grain, |range| range.for_each(|i| one_dot::<T>(&product(i))));
        }
        Method::Tiny if count == 1 => tiny::<T>(&first),
        Method::Tiny => run_ranges(count, 1024, |range| range.for_each(|i| tiny::<T>(&product(i)))),
        Method::Planned(plan) => multiply_planned(context, plan, count, &product)?,
    }
    Ok(())
}

pub(crate) fn multiply_planned<'a, T: Number>(
    context: Context<'_>,
    plan: Plan<T>,
    count: usize,
    product: &(dyn Fn(usize) -> Product<'a> + Sync),
) -> Result<()> {
    let first = product(0);
    let sizes @ [m, k, n] = first.sizes();
    if m * n == 0 {
        return Ok(());
    }
    let worth = work(sizes) / TASK_WORK;
    let parts = (k / 1024).min(worth).min(32);
    // Whole rows are the best pieces of a tall operand, and here they are terms of the sums.
    let by_terms = m.max(n) < 256 || (plan.route == Route::Direct && m * n <= SMALL_RESULT);
    if count == 1 && parts > 1 && by_terms {
        return multiply_in_parts(context, plan, first, 1 << parts.ilog2());
    }
    let threads = tandem_copy::pool::threads();
    // A few tasks a thread even out their speeds, and more would only repeat the packing.
    let each = if threads == 1 { 1 } else { 1 << (worth / (8 * threads)).clamp(1, 4).ilog2() };
    let wanted = (each * threads).div_ceil(count).min(worth);
    let [height, width] = block_size(&plan, [m, n], wanted);
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    let group = if down * across > 1 { 1 } else { TASK_WORK.div_ceil(work(sizes)) };
    let pieces = count * down * across;
    run_with_scratch(context, pieces.div_ceil(group), plan.scratch_length(), &|scratch, task| {
        for piece in task * group..pieces.min((task + 1) * group) {
            if down * across == 1 {
                plan.run(product(piece), scratch);
                continue;
            }
            let (row, column) = (piece % down * height, piece / down % across * width);
            let whole = product(piece / (down * across));
            plan.run(whole.block(row..m.min(row + height), column..n.min(column + width)), scratch);
        }
    })
}

/// Halves the longer side until there are `wanted` blocks, or both sides are a few tiles.
fn block_size<T>(plan: &Plan<T>, mut sizes: [usize; 2], wanted: usize) -> [usize; 2] {
    if plan.swapped {
        sizes.reverse();
    }
    let ([m, n], mut blocks) = (sizes, 1);
    let (tile_rows, tile_columns) = (plan.kernels.tile_rows(), plan.kernels.tile_columns());
    while blocks < wanted {
        let [height, width] = sizes;
        let prefers_columns = if plan.room[0] > 0 {
            // Each block converts its left side again, which takes longer than packing the right.
            width > 2 * height || height < 4 * tile_rows
        } else {
            // Splitting columns costs nothing until they are fewer than one step's.
            width >= 2 * plan.step[2] || 2 * width > height
        };
        if width >= 4 * tile_columns && prefers_columns {
            sizes[1] = even_step(width, width.div_ceil(2), tile_columns);
        } else if height >= 4 * tile_rows {
            sizes[0] = even_step(height, height.div_ceil(2), tile_rows);
        } else {
            break;
        }
        blocks = m.div_ceil(sizes[0]) * n.div_ceil(sizes[1]);
    }
    if plan.swapped {
        sizes.reverse();
    }
    sizes
}

/// Cuts every sum into `parts`, a number that does not depend on the threads, and adds them up.
fn multiply_in_parts<T: Number>(
    context: Context<'_>,
    plan: Plan<T>,
    product: Product<'_>,
    parts: usize,
) -> Result<()> {
    let [m, k, n] = product.sizes();
    let depth = k.div_ceil(parts);
    let mut partials = context.scratch::<T>(parts * m * n)?;
    let stacked = Target::dense(&mut partials, parts * m, n);
    run_with_scratch(context, parts, plan.scratch_length(), &|scratch, part| {
        let terms = product.terms(part * depth..k.min((part + 1) * depth));
        plan.run(Product { c: stacked.some_rows(part * m..(part + 1) * m), ..terms }, scratch);
    })?;
    let (total, others) = partials.split_at_mut(m * n);
    for part in blocks(others.len(), m * n) {
        total.iter_mut().zip(&others[part]).for_each(|(sum, &term)| *sum = sum.plus(term));
    }
    product.c.assign(Matrix::dense(total, m, n));
    Ok(())
}
