//! The best few of each line.

use tandem_base::{DType, Result};

use super::job::{Arguments, Grid, Job, WARP};
pub use super::ranks::Ranking;
use super::sort::{self, SHORT, Sorted, starts_and_steps};
use super::tensor::Tensor;
use super::vector::{Chunks, LONG, absent, along, contiguous, lines_of, pack_of};
use super::{gather, ranks, selection};
use crate::launch::BLOCK;

/// Fills values and int64 indices, which have the same strides, with the first of each line.
pub fn select(
    job: &Job<'_>,
    input: &Tensor,
    axis: usize,
    ranking: Ranking,
    outputs: &[Tensor],
) -> Result<()> {
    let [x, values, indices] = [input, &outputs[0], &outputs[1]].map(|all| along(all, axis));
    let (length, k) = (lines_of(&x)[1], lines_of(&values)[1]);
    if values.length() == 0 {
        return Ok(());
    }
    if k <= BLOCK && k <= length / 16 && length > 4 * WARP {
        by_tiles(job, x, ranking, [&values, &indices])
    } else if length > SHORT && k <= length / 4 {
        by_bar(job, &x, ranking, [&values, &indices])
    } else {
        sort::sort(job, input, axis, ranking, Sorted::both(&outputs[0], &outputs[1]))
    }
}

/// Reads each element once.
fn by_tiles(job: &Job<'_>, mut x: Tensor, ranking: Ranking, outputs: [&Tensor; 2]) -> Result<()> {
    let (k, mut from) = (lines_of(outputs[0])[1], absent());
    let items = if x.dtype.size() == 8 { 16 } else { 32 };
    loop {
        let [lines, length] = lines_of(&x);
        // The first guess is close only if the threads are more than k.
        let threads = length.div_ceil(items).max(2 * k).next_power_of_two().clamp(WARP, BLOCK);
        let splits = length.div_ceil(threads * items);
        let [values, indices] = if splits == 1 {
            outputs.map(Tensor::clone)
        } else {
            let mut shape = x.layout.shape.clone();
            shape[x.layout.rank() - 1] =
                (splits - 1) * k + k.min(length - (splits - 1) * threads * items);
            [job.temporary(x.dtype, &shape)?, job.temporary(DType::I64, &shape)?]
        };
        let pack = if x.length() < LONG { 1 } else { pack_of(&x) };
        let (starts, steps) = starts_and_steps(&x, &values);
        job.launch_grid(
            template!("top", "ranks"),
            format_args!(
                "{} constexpr int N = {pack}, PACKS = {};",
                ranks::types(x.dtype),
                items / pack
            ),
            Grid { blocks: lines * splits, threads, shared_bytes: 0 },
            (Arguments::new(&[&starts]).operands([&x, &from, &values, &indices]))
                .words(ranking.words(x.dtype))
                .words([length, steps[0], steps[1], splits, k]),
        )?;
        if splits == 1 {
            return Ok(());
        }
        (x, from) = (values, indices);
    }
}

/// Finds the last that is wanted, and sorts only those up to it.
fn by_bar(job: &Job<'_>, x: &Tensor, ranking: Ranking, outputs: [&Tensor; 2]) -> Result<()> {
    let (x, shape) = (contiguous(job, x, x.dtype)?, &outputs[0].layout.shape);
    let (last, k) = (shape.len() - 1, lines_of(outputs[0])[1]);
    let found = selection::at(job, &x, ranking, k - 1)?;
    let (values, indices) = (job.temporary(x.dtype, shape)?, job.temporary(DType::I64, shape)?);
    let chunks = Chunks::new(job, lines_of(&x), 8 * BLOCK);
    chunks.compact(job, 2, |arguments| {
        job.launch_grid(
            template!("admit", "ranks", "prefix", "compact"),
            format_args!("{}", ranks::types(x.dtype)),
            chunks.grid(),
            (arguments.operands([&x, &found, &values, &indices]))
                .words(ranking.words(x.dtype))
                .words([k]),
        )
    })?;
    let order = job.temporary(DType::I64, shape)?;
    sort::sort(job, &values, last, ranking, Sorted { values: None, indices: Some(&order) })?;
    gather::along_axis(job, &values, last, &order, outputs[0])?;
    gather::along_axis(job, &indices, last, &order, outputs[1])
}
