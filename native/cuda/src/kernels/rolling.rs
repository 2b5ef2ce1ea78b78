//! Folds of moving windows, by the method of the CPU's `windows.rs`. Chunks are short enough for a
//! thread's registers, so the middles of a long window are windows of totals, and so on.

use tandem_base::Result;
use tandem_ops::series::{Statistic, Window};

use super::job::Job;
use super::series::Lines;
use super::tensor::{Tensor, stored};
use super::vector::{absent, position_type};

/// As in the template.
const CHUNK: usize = 8;

/// The windows of one level.
#[derive(Clone, Copy)]
struct Level<'a> {
    /// The elements, or the states of the level below.
    from: &'a Tensor,
    length: usize,
    has_states: bool,
    width: usize,
    /// Where the first window ends.
    end: isize,
}

struct Rolling<'a, 'j> {
    job: &'a Job<'j>,
    window: Window,
    types: String,
    /// Of a state.
    words: usize,
}

pub fn run(job: &Job<'_>, window: Window, lines: Lines, x: &Tensor, out: &Tensor) -> Result<()> {
    let (state, numbers) = match window.statistic {
        Statistic::Variance | Statistic::Std => ("Moments", 3),
        Statistic::Min | Statistic::Max => ("Extreme", 1),
        _ => ("Total", 2),
    };
    let width = window.behind + window.ahead + 1;
    let counter = position_type(width);
    let types = format!(
        "typedef {} T; typedef {} I;\n#define STATE {state}",
        stored(x.dtype),
        stored(counter)
    );
    let words = 1 + (numbers * x.dtype.size()).div_ceil(8);
    let first = Level {
        from: x,
        length: lines.length,
        has_states: false,
        width,
        end: window.ahead as isize,
    };
    Rolling { job, window, types, words }.fold(first, lines, out)
}

impl Rolling<'_, '_> {
    /// Fills `out`, whose shape is `lines`: with results from elements, and with states from states.
    fn fold(&self, level: Level<'_>, lines: Lines, out: &Tensor) -> Result<()> {
        let chunk = level.width.min(CHUNK);
        let (chunks, middle) = (lines.of(lines.length.div_ceil(chunk)), level.width / chunk - 1);
        let mut middles = absent();
        if middle > 0 {
            // The chunks before the first result's tail that still have elements.
            let early = middle.min((level.end.max(0) as usize).div_ceil(CHUNK));
            let length = chunks.length + early;
            let totals = lines.of(length).states(self.job, self.words)?;
            let shifted = Level { end: level.end - (early * CHUNK) as isize, ..level };
            self.launch(shifted, lines.of(length * CHUNK), None, &totals)?;
            middles = chunks.states(self.job, self.words)?;
            let next = Level {
                from: &totals,
                length,
                has_states: true,
                width: middle,
                end: early as isize - 1,
            };
            self.fold(next, chunks, &middles)?;
        }
        self.launch(level, lines, Some(&middles), out)
    }

    /// Without `middles`, even absent ones, it gives each chunk's total.
    fn launch(
        &self,
        level: Level<'_>,
        lines: Lines,
        middles: Option<&Tensor>,
        out: &Tensor,
    ) -> Result<()> {
        let Window { statistic, min_count, parameter, .. } = self.window;
        let chunk = level.width.min(CHUNK);
        let (threads, arguments) = lines.chunks(chunk);
        self.job.launch(
            template!("rolling", "series"),
            format_args!("{}", self.types),
            threads,
            (arguments.operands([level.from, middles.unwrap_or(&absent()), out]))
                .words([
                    level.length,
                    lines.length,
                    chunk,
                    level.width,
                    level.width % chunk,
                    level.end as usize,
                ])
                .words([
                    level.has_states.into(),
                    middles.is_none().into(),
                    statistic as usize,
                    min_count,
                ])
                .float(parameter),
        )
    }
}
