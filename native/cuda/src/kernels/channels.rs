//! Batch and group normalisation, and their gradients.

use tandem_base::{DType, Layout, Result, Scalar};
use tandem_ops::lines::ChannelArgs;

use super::gradients::column_sums;
use super::job::{Arguments, Job, Teams, lanes_for};
use super::lines::step;
use super::map;
use super::tensor::{Tensor, widened};

/// As in the template.
#[derive(Clone, Copy)]
enum Stage {
    Sums,
    Finish,
    Apply,
}

pub fn run(job: &Job<'_>, args: ChannelArgs, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let ChannelArgs { batch, epsilon, backward } = args;
    let (x, out) = (&inputs[0], &outputs[0]);
    let [zero, one, nan] = &[0.0, 1.0, f64::NAN].map(|value| Tensor::number(Scalar::Float(value)));
    if x.length() == 0 {
        // No elements have no mean, and give no gradient.
        return outputs[1..]
            .iter()
            .try_for_each(|to| map::copy(job, if backward { zero } else { nan }, to));
    }
    // A number stands for an operand that is not there, and drops a store.
    let input = |index: usize| inputs.get(index).unwrap_or(zero);
    let statistic = |index: usize| outputs.get(index).filter(|_| !backward).unwrap_or(zero);
    let [gradient, weight, bias] =
        if backward { [input(1), input(2), zero] } else { [zero, input(1), input(2)] };
    let (samples, groups, channels) = (x.layout.shape[0], x.layout.shape[1], weight.length());
    let (pixels, given) = (x.length() / samples / channels, inputs.len() == 5);
    let rows = if batch { 1 } else { samples };
    let (slots, sets) = (rows * channels, rows * groups);
    let size = x.length() / slots;
    let lanes = if pixels == 1 { 1 } else { lanes_for(&Layout::default(), size, 1) };
    let Teams { lanes, splits, chunk } = job.teams(slots, size, lanes);
    let splits = if given { 0 } else { splits };
    let sums = job.temporary(DType::F64, &[splits, slots, 4])?;
    let means = job.temporary(DType::F64, &[sets])?;
    let affines = job.temporary(x.dtype.promote(DType::F32), &[slots, 4])?;
    let mut parameters = job.temporary(DType::F64, &[2, if backward { slots } else { 0 }])?;

    let launch = |stage: Stage, threads: usize, refines: usize| {
        let mut arguments = Arguments::new(&[]);
        for tensor in [x, gradient] {
            let strides =
                [0, 1, 2].map(|axis| tensor.layout.strides.get(axis).map_or(0, |&s| s as usize));
            arguments = arguments.operands([tensor]).words(strides);
        }
        for vector in [weight, bias, input(3), input(4)] {
            arguments = arguments.operands([vector]).words([step(vector)]);
        }
        let arguments = (arguments.operands([out, statistic(1), statistic(2)]))
            .words([&sums, &means, &affines, &parameters].map(Tensor::address))
            .words([samples, groups, channels, pixels])
            .words([batch, backward, given].map(usize::from))
            .words([lanes, splits, chunk, stage as usize, refines])
            .float(epsilon);
        let float = widened(x.dtype);
        job.launch(template!("channels"), format_args!("typedef {float} T;"), threads, arguments)
    };
    // A float64 result cannot spare the bits that sums from a first element cancel.
    for refines in 0..1 + usize::from(x.dtype == DType::F64 && !given) {
        launch(Stage::Sums, splits * slots * lanes, refines)?;
        launch(Stage::Finish, sets, refines)?;
    }
    launch(Stage::Apply, x.length(), 0)?;
    outputs[1..].iter().filter(|_| backward).try_for_each(|parameter| {
        column_sums(job, &parameters, rows, one, parameter)?;
        parameters.advance(0, 1);
        Ok(())
    })
}
