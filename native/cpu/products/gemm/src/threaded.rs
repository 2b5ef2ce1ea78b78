//! Shares products among threads.

use tandem_base::Result;
use tandem_base::view::Context;
use tandem_copy::pool::run_ranges;

use crate::method::{Method, one_dot, tiny};
use crate::plan::{Left, Route};
use crate::{Grid, Matrix, Number, Partition, Plan, Product, Target, run_with_scratch, shared};

/// The multiply-adds in about 20 µs, which pay for waking a worker.
pub const TASK_WORK: usize = 1 << 20;
/// Results up to this size are cheap to add up from parts.
const SMALL_RESULT: usize = 1 << 14;
/// The most elements in all the parts of a result.
const PARTS_LENGTH: usize = 1 << 21;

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

/// Gives each of several products that have the same strides and dtypes. None is larger than the first.
pub(crate) type Products<'a, 'b> = &'b (dyn Fn(usize) -> Product<'a> + Sync + 'b);

pub(crate) fn multiply_planned<T: Number>(
    context: Context<'_>,
    plan: Plan<T>,
    count: usize,
    product: Products<'_, '_>,
) -> Result<()> {
    let first = product(0);
    let sizes @ [m, k, n] = first.sizes();
    if m * n == 0 {
        return Ok(());
    }
    // Whole rows are the best pieces of a tall operand, and here they are terms of the sums.
    let parts = match plan.route {
        Route::Direct if m * n <= SMALL_RESULT => k / 256,
        _ if m.max(n) < 256 || m.max(n) <= k / 16 => k / 1024,
        _ => 1,
    };
    let parts = parts.min(work(sizes) / TASK_WORK).min(PARTS_LENGTH / (m * n)).min(128);
    if count == 1 && parts > 1 {
        return multiply_in_parts(context, plan, first, 1 << parts.ilog2());
    }
    share_out(context, plan, count, product)
}

fn share_out<T: Number>(
    context: Context<'_>,
    plan: Plan<T>,
    count: usize,
    product: Products<'_, '_>,
) -> Result<()> {
    // From here on, the products are those that the plan describes.
    let turned = |index| product(index).transposed();
    let product: Products<'_, '_> = if plan.swapped { &turned } else { product };
    let (plan, first) = (Plan { swapped: false, ..plan }, product(0));
    let alone = partition(&plan, count, &first);
    match shared::Sharing::if_quicker(&plan, count, &first, &alone) {
        Some(sharing) => sharing.run(context, count, product),
        None => run_blocks(context, &plan, alone, product),
    }
}

/// What it takes to bring one element of the left and of the right side to a task's tiles, in
/// multiply-adds. The figures are rough, and only steer the shape of the blocks.
pub(crate) fn fetch_costs<T: Number>(
    plan: &Plan<T>,
    Product { a, b, .. }: &Product<'_>,
) -> [f64; 2] {
    let left = match plan.left {
        Left::InPlace if plan.route == Route::Dots => 2.0,
        Left::InPlace => 0.3,
        Left::Blocks if a.has_rows_of::<T>() => 0.3,
        Left::Strips => 0.5,
        Left::Blocks => 2.5,
    };
    let right = match plan.route {
        Route::Shared => 0.7,
        _ if b.is_row_major() => 1.5,
        _ => 3.0,
    };
    [left, right].map(|cost| cost * plan.kernels.lanes as f64)
}

pub(crate) fn partition<T: Number>(plan: &Plan<T>, count: usize, first: &Product<'_>) -> Partition {
    let ([m, k, n], [left, right]) = (first.sizes(), fetch_costs(plan, first));
    // Short pieces of rows are slow to read and to write.
    const SHORT: f64 = 32.0;
    let units = match plan.route {
        Route::Dots => [12, n],
        Route::Direct if m <= 2 * plan.kernels.tile_rows() => [m, plan.kernels.tile_columns()],
        _ => [plan.kernels.tile_rows(), plan.kernels.tile_columns()],
    };
    // So are short streams from memory, whose start takes as long as some more rows or columns.
    let (more_rows, more_columns) = match plan.route {
        Route::Dots => (64.0, SHORT),
        Route::Direct if plan.step[1] > plan.chain => (0.0, (2048 / size_of::<T>()) as f64),
        _ => (0.0, SHORT),
    };
    let (depth, store) = (k as f64, plan.kernels.lanes as f64);
    // The costs below flatter threads where the matrices themselves are short.
    let is_worth_threads =
        work([m, k, n]).saturating_mul(count.saturating_mul(T::COST)) >= TASK_WORK / 2;
    let threads = if is_worth_threads { tandem_copy::pool::threads() } else { 1 };
    Grid { count, sizes: [m, n], units }.partition_for(threads, &|rows, columns| {
        let sums =
            depth * (rows * columns + left * (rows + more_rows) + right * (columns + more_columns));
        T::COST as f64 * (sums + store * rows * (columns + SHORT))
    })
}

pub(crate) fn run_blocks<T: Number>(
    context: Context<'_>,
    plan: &Plan<T>,
    partition: Partition,
    product: Products<'_, '_>,
) -> Result<()> {
    run_with_scratch(context, partition.tasks(), plan.scratch_length(), &|scratch, task| {
        let (indices, [rows, columns]) = partition.task(task);
        for whole in indices.map(product) {
            tandem_copy::pool::cancel::progress(TASK_WORK / 64);
            let block = if partition.is_whole() {
                whole
            } else {
                whole.block(rows.clone(), columns.clone())
            };
            plan.run(block, scratch);
        }
    })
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
    share_out(context, plan, parts, &|part| {
        let terms = product.terms(part * depth..k.min((part + 1) * depth));
        Product { c: stacked.some_rows(part * m..(part + 1) * m), ..terms }
    })?;
    const RUN: usize = 1024;
    let (across, height) = (n.div_ceil(RUN), (RUN / n).max(1));
    run_ranges(m.div_ceil(height) * across, 32usize.div_ceil(parts), |pieces| {
        let mut sums = [T::default(); RUN];
        for (row, column) in pieces.map(|piece| (piece / across * height, piece % across * RUN)) {
            let to = product.c.block(row..m.min(row + height), column..n.min(column + RUN));
            let sums = &mut sums[..to.rows() * to.columns()];
            let mut parts = partials
                .chunks(m * n)
                .map(|part| &part[row * n + column..][..to.rows() * to.columns()]);
            sums.copy_from_slice(parts.next().expect("there are several parts"));
            for part in parts {
                sums.iter_mut().zip(part).for_each(|(sum, &term)| *sum = sum.plus(term));
            }
            to.assign(Matrix::dense(sums, to.rows(), to.columns()));
            to.finish();
        }
    });
    Ok(())
}
