//! Finds what a sort would put at a position of dense lines, without sorting them.

use tandem_base::{DType, Result};

use super::job::{Arguments, Job};
use super::ranks::{self, Ranking};
use super::tensor::Tensor;
use super::vector::{Chunks, absent, lines_of, pack_of, zeros};

/// As in the templates.
pub const FRACTIONS: usize = 16;
const BITS: usize = 11;
const TOTALS: usize = (1 << BITS) + 3;
/// A block reads at least this many elements, so that its bins cost little beside them.
const LEAST_CHUNK: usize = 1 << 15;

/// For each line, the rank at `position` and the count of its ties that come before.
pub fn at(job: &Job<'_>, x: &Tensor, ranking: Ranking, position: usize) -> Result<Tensor> {
    run(job, x, ranking, position, &[0.0], [&absent(), &absent()])
}

/// Each line's count of numbers, and for each line and fraction the two elements around it.
pub fn around(job: &Job<'_>, x: &Tensor, fractions: &[f64]) -> Result<[Tensor; 2]> {
    let lines = lines_of(x)[0];
    let numbers = job.temporary(DType::I64, &[lines])?;
    let pairs = job.temporary(x.dtype, &[lines, fractions.len(), 2])?;
    run(job, x, Ranking::ASCENDING, 0, fractions, [&numbers, &pairs])?;
    Ok([numbers, pairs])
}

/// Adds up to [`FRACTIONS`] of them, as the templates take them.
pub fn with_fractions(arguments: Arguments, fractions: &[f64]) -> Arguments {
    let padded = (0..FRACTIONS).map(|i| fractions.get(i).copied().unwrap_or(0.0));
    padded.fold(arguments, Arguments::float)
}

fn run(
    job: &Job<'_>,
    x: &Tensor,
    ranking: Ranking,
    position: usize,
    fractions: &[f64],
    results: [&Tensor; 2],
) -> Result<Tensor> {
    let [lines, length] = lines_of(x);
    let chunks = Chunks::new(job, [lines * fractions.len(), length], LEAST_CHUNK);
    let (passes, is_split) = ((8 * x.dtype.size()).div_ceil(BITS), chunks.splits > 1);
    let found = job.temporary(DType::U64, &[chunks.lines, 2])?;
    let totals = if is_split { zeros(job, DType::U64, chunks.lines * TOTALS)? } else { absent() };
    let together = if is_split { 1 } else { passes };
    for first in (0..passes).step_by(together) {
        let arguments = (Arguments::default().operands([x, &found, &totals]).operands(results))
            .words(ranking.words(x.dtype))
            .words(chunks.words())
            .words([first, first + together, fractions.len(), position, x.dtype.is_float().into()]);
        job.launch_grid(
            template!("selection", "ranks", "prefix", "fraction"),
            format_args!("{} constexpr int N = {};", ranks::types(x.dtype), pack_of(x)),
            chunks.grid(),
            with_fractions(arguments, fractions),
        )?;
    }
    Ok(found)
}
