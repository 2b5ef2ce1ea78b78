//! The gradients of softmax and normalisation.

use tandem_base::{DType, Layout, Result, Scalar};

use super::job::{Arguments, Job, lanes_for};
use super::lines::{Lines, step};
use super::tensor::{Tensor, widened};

pub fn softmax(
    job: &Job<'_>,
    axis: usize,
    logarithm: bool,
    inputs: &[Tensor],
    out: &Tensor,
) -> Result<()> {
    let operands = [&inputs[0], &inputs[1], out];
    let Lines { starts, count, length, steps, lanes } = Lines::of(operands, axis);
    job.launch(
        template!("softmax_backward"),
        format_args!("typedef {} T;", widened(out.dtype)),
        count * lanes,
        (Arguments::new(&[&starts]).operands(operands))
            .words([length])
            .words(steps)
            .words([lanes, logarithm.into()]),
    )
}

pub fn normalize(
    job: &Job<'_>,
    centered: bool,
    epsilon: f64,
    inputs: &[Tensor],
    outputs: &[Tensor],
) -> Result<()> {
    let (x, gradient, out, parameters) = (&inputs[0], &inputs[1], &outputs[0], &outputs[1..]);
    let Lines { starts, count, length, steps, lanes } =
        Lines::of([x, gradient, out], x.layout.rank() - 1);
    let (float, one) = (out.dtype.promote(DType::F32), &Tensor::number(Scalar::Float(1.0)));
    let weight = inputs.get(2).unwrap_or(one);
    let standards = job.temporary(float, &[if parameters.is_empty() { 0 } else { count }, 3])?;
    let table = if parameters.is_empty() { 0 } else { standards.address() };
    job.launch(
        template!("normalize_backward", "standard"),
        format_args!("typedef {} T;", widened(float)),
        count * lanes,
        (Arguments::new(&[&starts]).operands([x, gradient, out, weight]))
            .words([length])
            .words(steps)
            .words([lanes, step(weight), centered.into(), table])
            .float(epsilon),
    )?;
    if parameters.is_empty() {
        return Ok(());
    }
    let teams = job.teams(length, count, 1);
    let mut sums = job.temporary(DType::F64, &[2, teams.splits, length])?;
    job.launch(
        template!("normalize_parameters", "standard"),
        format_args!("typedef {} T;", widened(float)),
        teams.splits * length,
        (Arguments::new(&[&starts]).operands([x, gradient]))
            .words([table, sums.address(), length, steps[0], steps[1]])
            .words([teams.splits, teams.chunk]),
    )?;
    parameters.iter().try_for_each(|parameter| {
        column_sums(job, &sums, teams.splits, one, parameter)?;
        sums.advance(0, 1);
        Ok(())
    })
}

/// Adds up `rows` dense rows of float64 `terms`, each as long as `out`, and divides by `divisor`.
pub fn column_sums(
    job: &Job<'_>,
    terms: &Tensor,
    rows: usize,
    divisor: &Tensor,
    out: &Tensor,
) -> Result<()> {
    let columns = out.length();
    let lanes = lanes_for(&Layout::default(), rows, 1);
    job.launch(
        template!("column_sums"),
        format_args!(""),
        columns * lanes,
        Arguments::new(&[]).operands([out, divisor]).words([terms.address(), rows, columns, lanes]),
    )
}
