//! Quantiles of moving windows. Segments of two windows or more are sorted, and a wavelet matrix of their
//! ranks then gives any rank of any window in one step for each bit of a rank.

use tandem_base::{DType, Layout, Result};
use tandem_ops::series::Window;

use super::job::{Arguments, Job, WARP};
use super::ranks::Ranking;
use super::scan::Scan;
use super::series::Lines;
use super::sort::{self, HUGE, Sorted};
use super::tensor::{Tensor, stored};

/// As in the template.
#[derive(Clone, Copy)]
enum Phase {
    Cut,
    Rank,
    Mark,
    Move,
    Find,
}

pub fn run(job: &Job<'_>, window: Window, lines: Lines, x: &Tensor, out: &Tensor) -> Result<()> {
    let width = window.behind + window.ahead + 1;
    let span = (2 * width).min(lines.length + width - 1).next_power_of_two().max(WARP);
    let (results, levels) = (span + 1 - width, span.ilog2() as usize);
    let segments = lines.length.div_ceil(results);
    let shape = [lines.count() * segments, span];
    let index = if span < HUGE { DType::I32 } else { DType::I64 };
    let (values, sorted) = (job.temporary(x.dtype, &shape)?, job.temporary(x.dtype, &shape)?);
    let ranks = [job.temporary(index, &shape)?, job.temporary(index, &shape)?];
    // A last level marks the NaNs.
    let words = values.length() / WARP;
    let (marks, counts) =
        (job.temporary(DType::U32, &[levels + 1, words])?, job.temporary(DType::I64, &[words])?);
    let before = job.temporary(DType::I64, &[levels + 1, words + 1])?;

    let launch = |phase: Phase, level: usize, from: &Tensor, to: &Tensor| {
        job.launch(
            template!("rolling_quantile", "series", "fraction"),
            format_args!("typedef {} T; typedef {} I;", stored(x.dtype), stored(index)),
            to.length().max(from.length()),
            (Arguments::default().operands([from, to, &marks, &before]))
                .divisor(lines.inner)
                .divisor(lines.length)
                .divisor(segments)
                .divisor(results)
                .words([phase as usize, level, levels, words, out.length(), window.behind, width])
                .words([window.statistic as usize, window.min_count.max(1)])
                .float(window.parameter),
        )
    };
    let mark = |level: usize, from: &Tensor| {
        launch(Phase::Mark, level, from, &counts)?;
        let row = before.with(Layout::vector(level * (words + 1), words + 1));
        Scan { starts_empty: true, ..Scan::default() }.run(job, &counts, 0, &row)
    };
    launch(Phase::Cut, 0, x, &values)?;
    mark(levels, &values)?;
    sort::sort(job, &values, 1, Ranking::ASCENDING, Sorted::both(&sorted, &ranks[1]))?;
    launch(Phase::Rank, 0, &ranks[1], &ranks[0])?;
    for level in 0..levels {
        mark(level, &ranks[level % 2])?;
        if level + 1 < levels {
            launch(Phase::Move, level, &ranks[level % 2], &ranks[(level + 1) % 2])?;
        }
    }
    launch(Phase::Find, 0, &sorted, out)
}
