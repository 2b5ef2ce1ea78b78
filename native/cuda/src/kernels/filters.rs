//! Filters with finite and with infinite responses.

use tandem_base::{DType, Result, error};
use tandem_copy::coalesce;
use tandem_ops::signal::Rates;

use super::job::{Arguments, Job, WARP};
use super::map;
use super::stacks::{clear, sliced, step, summed};
use super::tensor::{Tensor, wrapping};
use crate::launch::BLOCK;

/// The results of each thread in a tile of `fir.cu`.
const RUN: usize = 7;
/// The highest order whose state stays in a thread's registers.
const HIGHEST_ORDER: usize = 16;
/// The least samples in a piece of a line that a recursive filter is run on.
const SHORTEST_PIECE: usize = 128;

/// What a launch of `iir.cu` does.
#[derive(Clone, Copy)]
enum Phase {
    Probe,
    Carry,
    Pieces,
    Whole,
}

pub fn upfirdn(job: &Job<'_>, rates: Rates, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    if out.length() == 0 || inputs.iter().any(|input| input.length() == 0) {
        return clear(job, out);
    }
    let dtype = if out.dtype.is_float() { summed(out.dtype) } else { DType::I64 };
    let (signal, taps) = (map::cast(job, &inputs[0], dtype)?, map::cast(job, &inputs[1], dtype)?);
    let last = |tensor: &Tensor| tensor.layout.rank() - 1;
    let [length, tap_count, count] = [&signal, &taps, out].map(|x| x.layout.shape[last(x)]);
    let batch = &out.layout.shape[..last(out)];
    let starts = |tensor: &Tensor| tensor.layout.select(0..last(tensor)).broadcast_to(batch);
    let mut lines = [starts(&signal)?, starts(&taps)?];
    coalesce(&mut lines);

    let Rates { up, down, start } = rates;
    let is_tiled = up == 1 && down == 1 && count >= 2 * RUN * BLOCK;
    let is_long = (tap_count / up).min(length) >= 8 * WARP && out.length() < job.device.width();
    let (lanes, pieces) = match is_tiled {
        true => (BLOCK, count.div_ceil(RUN * BLOCK)),
        false => (if is_long { WARP } else { 1 }, count),
    };
    job.launch(
        template!("fir"),
        format_args!("typedef {} T; constexpr int RUN = {RUN};", wrapping(dtype)),
        (lines[0].length() * pieces).saturating_mul(lanes),
        Arguments::new(&[&lines])
            .operands([&signal, &taps, out])
            .words([length, step(&signal, last(&signal)), tap_count, step(&taps, last(&taps))])
            .words([count, down, start.cast_unsigned(), lanes])
            .divisor(up)
            .divisor(pieces),
    )
}

/// Runs one section after another, as the CPU's `cascade` describes them.
pub fn cascade(job: &Job<'_>, axis: usize, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let (out, rank) = (&outputs[0], outputs[0].layout.rank());
    let others = || (0..rank).filter(move |&other| other != axis);
    // The states of a line are adjacent in the kernels.
    let by_lines = |states: &Tensor| {
        let axes = [0].into_iter().chain(others().chain([axis]).map(|axis| axis + 1));
        states.with(states.layout.select(axes))
    };
    let shape = by_lines(&outputs[1]).layout.shape;
    let (first, last) = (job.temporary(DType::F64, &shape)?, job.temporary(DType::F64, &shape)?);
    match inputs.get(3) {
        Some(given) => map::copy(job, &by_lines(given), &first)?,
        None => clear(job, &first)?,
    }
    let wide = |dtype| if dtype == DType::F32 { dtype } else { DType::F64 };
    let mut signal = map::cast(job, &inputs[0], wide(inputs[0].dtype))?;
    let explain =
        |_, section| error!(Argument, "the denominator of section {section} starts with 0");
    job.check(explain, |status| {
        for index in 0..shape[0] {
            let result = match index + 1 == shape[0] && out.dtype == wide(out.dtype) {
                true => out.clone(),
                false => job.temporary(DType::F64, &out.layout.shape)?,
            };
            let own = |tensor| sliced(tensor, 0, &(index..index + 1));
            let [b, a, first, last] = [&inputs[1], &inputs[2], &first, &last].map(own);
            section(job, axis, [&signal, &result, &b, &a, &first, &last], index, status)?;
            signal = result;
        }
        if signal.dtype == out.dtype { Ok(()) } else { map::copy(job, &signal, out) }
    })?;
    map::copy(job, &last, &by_lines(&outputs[1]))
}

/// The tensors are the signal, the result, the section's coefficients, and its first and last states.
fn section(
    job: &Job<'_>,
    axis: usize,
    tensors: [&Tensor; 6],
    index: usize,
    status: usize,
) -> Result<()> {
    let [signal, result, b, a, first, _] = tensors;
    let (rank, length) = (signal.layout.rank(), signal.layout.shape[axis]);
    let mut lines = [signal, result].map(|x| x.layout.select((0..rank).filter(|&at| at != axis)));
    coalesce(&mut lines);
    let (count, order) = (lines[0].length(), first.layout.shape[rank]);
    let arguments = || {
        Arguments::new(&[&lines])
            .operands(tensors)
            .words([length, step(signal, axis), step(result, axis)])
            .words([b.layout.shape[1], step(b, 1), a.layout.shape[1], step(a, 1)])
            .words([order, index, status])
            .words([signal, result].map(|tensor| (tensor.dtype == DType::F32).into()))
    };
    // Even without a line, some thread checks the denominator.
    if order > HIGHEST_ORDER {
        let threads = count.max(1).saturating_mul(WARP);
        return job.launch(
            template!("iir_long", "iir_lines"),
            format_args!(""),
            threads,
            arguments(),
        );
    }
    // The carry goes through a line's pieces in turn, so there are about as many as each is long.
    let most = (job.device.width() / 8 / count.max(1)).min(length.isqrt());
    let piece = length.div_ceil(most.max(1)).max(SHORTEST_PIECE);
    let pieces =
        if count > 0 && order > 0 && length >= 4 * piece { length.div_ceil(piece) } else { 0 };
    let notes = job.temporary(DType::F64, &[(count * pieces + order) * order + count + 1])?;
    let launch = |phase: Phase, threads: usize| {
        job.launch(
            template!("iir", "iir_lines"),
            format_args!("constexpr int ROOM = {};", order.next_power_of_two().max(2)),
            threads,
            arguments().operands([&notes]).words([phase as usize, piece, pieces]),
        )
    };
    if pieces > 0 {
        launch(Phase::Probe, count * pieces + order)?;
        launch(Phase::Carry, count)?;
        launch(Phase::Pieces, count * pieces)?;
    }
    launch(Phase::Whole, count.max(1))
}
