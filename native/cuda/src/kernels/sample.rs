//! Draws positions from a population, with the CPU's values.

use tandem_base::{DType, Result, error};
use tandem_ops::random::{Args, Distribution};

use super::job::{Arguments, Grid, Job, WARP};
use super::ranks::Ranking;
use super::stacks::{step, summed};
use super::tensor::{Tensor, stored};
use super::top;
use super::vector::zeros;
use crate::launch::BLOCK;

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
    matches!(
        args.distribution,
        Permutation { .. } | Choice { .. } | Categorical { .. } | Variates(_)
    )
}

pub fn run(job: &Job<'_>, args: &Args, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let stream = [args.seed as usize, args.draw as usize];
    match args.distribution {
        Distribution::Permutation { population } => permutation(job, stream, population, out),
        Distribution::Choice { replace } => choice(job, stream, &inputs[0], replace, out),
        Distribution::Variates(law) => super::laws::run(job, args, law, inputs, out),
        Distribution::Categorical { rate, top_k, top_p } => {
            let (rate, top_p) = (rate.map_or(0, f32::to_bits), top_p.unwrap_or(u64::MAX));
            categorical(job, stream, [rate as usize, top_k, top_p as usize], &inputs[0], out)
        }
        _ => unreachable!("its values do not depend on each other"),
    }
}

/// `settings` are those of the template.
fn categorical(
    job: &Job<'_>,
    stream: [usize; 2],
    settings: [usize; 3],
    logits: &Tensor,
    out: &Tensor,
) -> Result<()> {
    let last = logits.layout.rank() - 1;
    let (classes, mut rows) = (logits.layout.shape[last], [logits.layout.select(0..last)]);
    tandem_copy::coalesce(&mut rows);
    let lanes = match classes {
        _ if classes <= WARP => 1,
        ..=2048 => WARP,
        _ => BLOCK,
    };
    let explain = |_, row| error!(Argument, "row {row} has NaN or +infinity, or no finite logit");
    job.check(explain, |status| {
        job.launch(
            template!("categorical", "philox", "draws"),
            format_args!("typedef {} W;", stored(summed(logits.dtype))),
            out.length() * lanes,
            (Arguments::new(&[&rows]).operands([logits, out]).words([status]).words(stream))
                .words(settings)
                .words([classes, step(logits, last), lanes]),
        )
    })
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
