//! Exponentially weighted statistics and linear recurrences, by the sweeps of the CPU's `weighted.rs`.

use tandem_base::Result;
use tandem_ops::series::{Decay, Statistic};

use super::job::Job;
use super::series::Lines;
use super::tensor::{Tensor, stored};
use super::vector::absent;

/// As in the template.
const CHUNK: usize = 16;

/// As in the template.
#[derive(Clone, Copy)]
enum Phase {
    SumWeights,
    SumRuns,
    Weigh,
    SumLinear,
    Solve,
    GatherChanges,
    SpreadChanges,
    GatherRuns,
    SpreadRuns,
}

/// A state's words, and the phases that join such states and hand the totals back.
type Kind = (usize, Phase, Phase);
const CHANGE: Kind = (3, Phase::GatherChanges, Phase::SpreadChanges);
const RUN: Kind = (6, Phase::GatherRuns, Phase::SpreadRuns);

struct Sweeps<'a, 'j> {
    job: &'a Job<'j>,
    decay: Decay,
    inputs: [&'a Tensor; 2],
}

pub fn run(job: &Job<'_>, decay: Decay, lines: Lines, x: &Tensor, out: &Tensor) -> Result<()> {
    let sweeps = Sweeps { job, decay, inputs: [x; 2] };
    let weights = sweeps.starts(Phase::SumWeights, CHANGE, lines, &absent())?;
    let runs = sweeps.starts(Phase::SumRuns, RUN, lines, &weights)?;
    sweeps.launch(Phase::Weigh, lines, [&weights, &runs, out])
}

pub fn linear_scan(job: &Job<'_>, lines: Lines, inputs: [&Tensor; 2], out: &Tensor) -> Result<()> {
    let unused = Decay {
        axis: 0,
        statistic: Statistic::Mean,
        min_count: 0,
        adjusts: false,
        ignores_missing: false,
        is_biased: false,
        alpha: 1.0,
    };
    let sweeps = Sweeps { job, decay: unused, inputs };
    let changes = sweeps.starts(Phase::SumLinear, CHANGE, lines, &absent())?;
    sweeps.launch(Phase::Solve, lines, [&changes, &absent(), out])
}

impl Sweeps<'_, '_> {
    /// The state before each chunk of the lines, from the chunks' totals that `phase` gives of `from`.
    /// It is absent if a line is one chunk.
    fn starts(&self, phase: Phase, kind: Kind, lines: Lines, from: &Tensor) -> Result<Tensor> {
        let (words, gather, spread) = kind;
        if lines.length <= CHUNK {
            return Ok(absent());
        }
        let chunks = lines.of(lines.length.div_ceil(CHUNK));
        let totals = chunks.states(self.job, words)?;
        self.launch(phase, lines, [from, &absent(), &totals])?;
        let above = self.starts(gather, kind, chunks, &totals)?;
        self.launch(spread, chunks, [&above, &absent(), &totals]).map(|()| totals)
    }

    fn launch(&self, phase: Phase, lines: Lines, operands: [&Tensor; 3]) -> Result<()> {
        let Decay { statistic, min_count, adjusts, ignores_missing, is_biased, alpha, .. } =
            self.decay;
        let (threads, arguments) = lines.chunks(CHUNK);
        self.job.launch(
            template!("ewm", "series"),
            format_args!("typedef {} T;", stored(self.inputs[0].dtype)),
            threads,
            (arguments.operands(self.inputs).operands(operands))
                .words([lines.length, phase as usize, statistic as usize, min_count.max(1)])
                .words([adjusts, ignores_missing, is_biased].map(usize::from))
                .float(alpha),
        )
    }
}
