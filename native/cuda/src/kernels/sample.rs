//! Draws positions from a population, with the CPU's values.

use tandem_base::{DType, Result, error};
use tandem_ops::random::{Args, Distribution};

use super::job::{Arguments, Grid, Job};
use super::ranks::Ranking;
use super::tensor::{Tensor, stored};
use super::top;
use super::vector::zeros;

/// In a population this many times the sample, places share their lists of steps.
const SPARSE: usize = 4;
/// The threads of the running sums, and the terms of each.
const SUMMING: usize = 512;
const TERMS: usize = 8;

/// As in the template.
#[derive(Clone, Copy)]
enum Stage {
    Check,
    Scale,
    Time,
    Draw,
}

pub fn includes(args: &Args) -> bool {
    use Distribution::*;
    matches!(args.distribution, Permutation { .. } | Choice { .. } | Variates(_))
}

pub fn run(job: &Job<'_>, args: &Args, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let stream = [args.seed as usize, args.draw as usize];
    match args.distribution {
        Distribution::Permutation { population } => permutation(job, stream, population, out),
        Distribution::Choice { replace } => choice(job, stream, &inputs[0], replace, out),
        Distribution::Variates(law) => super::laws::run(job, args, law, inputs, out),
        _ => unreachable!("its values do not depend on each other"),
    }
}

fn permutation(job: &Job<'_>, stream: [usize; 2], population: usize, out: &Tensor) -> Result<()> {
    let count = out.length();
    if count == 0 {
        return Ok(());
    }
    let step = if count < u32::MAX as usize { DType::U32 } else { DType::U64 };
    let shared = (population / SPARSE > count).then(|| (2 * count).next_power_of_two());
    let heads = zeros(job, step, shared.unwrap_or(population))?;
    let (links, mask) = (job.temporary(step, &[count])?, shared.unwrap_or(0).wrapping_sub(1));
    [true, false].into_iter().try_for_each(|is_listing| {
        job.launch(
            template!("permutation", "philox", "draws"),
            format_args!("typedef {} P;", stored(step)),
            count,
            (Arguments::default().operands([&heads, &links, out]).words(stream)).words([
                population,
                count,
                mask,
                is_listing.into(),
            ]),
        )
    })
}

fn choice(
    job: &Job<'_>,
    stream: [usize; 2],
    weights: &Tensor,
    replace: bool,
    out: &Tensor,
) -> Result<()> {
    let (length, count) = (weights.length(), out.length());
    let room = length.next_multiple_of(if replace { TERMS } else { 1 });
    let (facts, scaled) = (zeros(job, DType::U64, 2)?, job.temporary(DType::U64, &[room])?);
    let failure = job.watch_causes(|status| {
        let launch = |stage: Stage, threads: usize| {
            job.launch(
                template!("choice", "philox", "draws", "bisect"),
                format_args!(""),
                threads,
                (Arguments::default().operands([weights, &facts, &scaled, out]))
                    .words([status, stream[0], stream[1], length])
                    .words([weights.layout.strides[0] as usize, room, count])
                    .words([replace.into(), stage as usize]),
            )
        };
        launch(Stage::Check, room)?;
        if replace {
            launch(Stage::Scale, room)?;
            job.launch_grid(
                template!("ordered_sums"),
                format_args!("constexpr int ITEMS = {TERMS};"),
                Grid { blocks: 1, threads: SUMMING, shared_bytes: 0 },
                Arguments::default().operands([&scaled]).words([room]),
            )?;
            return launch(Stage::Draw, count.max(1));
        }
        // Each position waits an exponential time with its weight as the rate, and the earliest win.
        launch(Stage::Time, room)?;
        let earliest = [job.temporary(DType::U64, &[count])?, out.clone()];
        top::select(job, &scaled, 0, Ranking::ASCENDING, &earliest)?;
        launch(Stage::Draw, 1)
    })?;
    // The causes are those of the template.
    Err(match failure {
        None => return Ok(()),
        Some((1, _)) => error!(Argument, "no weight is above 0"),
        Some((2, found)) => error!(Argument, "cannot draw {count} from {found} weights above 0"),
        Some((cause, bits)) => {
            let (i, weight) = (cause - 3, f64::from_bits(bits as u64));
            error!(Argument, "weight {i} is {weight}, but must be finite and not negative")
        }
    })
}
