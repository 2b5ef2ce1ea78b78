//! Cross entropy and its gradient.

use tandem_base::{DType, Error, Kind, Result, Scalar, error};
use tandem_ops::lines::{CrossEntropyArgs, LossReduction};

use super::gradients::column_sums;
use super::job::{Arguments, Job};
use super::lines::{Lines, step};
use super::tensor::{Tensor, widened};

pub fn run(job: &Job<'_>, args: CrossEntropyArgs, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let CrossEntropyArgs { axis, reduction, ignored, smoothing, backward } = args;
    let (logits, classes, one) = (&inputs[0], &inputs[1], &Tensor::number(Scalar::Float(1.0)));
    let weights = inputs.get(2 + usize::from(backward)).unwrap_or(one);
    let count = classes.length();
    // It holds the lines' weights, and later their losses.
    let terms = job.temporary(DType::F64, &classes.layout.shape)?;
    weigh(job, args, logits.layout.shape[axis], [classes, weights], &terms)?;
    let mut divisor = one.clone();
    if reduction == LossReduction::Mean {
        divisor = job.temporary(DType::F64, &[])?;
        column_sums(job, &terms, count, one, &divisor)?;
    }

    let reduces = !backward && reduction != LossReduction::Each;
    let along = |lines: &Tensor| -> Result<Tensor> {
        Ok(lines.with(lines.layout.broadcast_to(&classes.layout.shape)?).expanded(axis))
    };
    let gradient = along(if backward { &inputs[2] } else { one })?;
    let target = if backward { out.clone() } else { along(if reduces { &terms } else { out })? };
    let operands = [logits, &along(classes)?, &gradient, &target];
    let Lines { starts, length, steps, lanes, .. } = Lines::of(operands, axis);
    job.launch(
        template!("cross_entropy"),
        format_args!("typedef {} T;", widened(out.dtype)),
        count * lanes,
        (Arguments::new(&[&starts]).operands(operands))
            .operands([weights, if backward { &divisor } else { one }])
            .words([length, steps[0], steps[3], step(weights), lanes])
            .words([ignored as usize, backward.into()])
            .float(smoothing),
    )?;
    if reduces { column_sums(job, &terms, count, &divisor, out) } else { Ok(()) }
}

/// Gives the weight of each line's class. It waits for the device, because a bad class must throw.
fn weigh(
    job: &Job<'_>,
    CrossEntropyArgs { axis, ignored, .. }: CrossEntropyArgs,
    length: usize,
    [classes, weights]: [&Tensor; 2],
    out: &Tensor,
) -> Result<()> {
    // A uint64 above 2^63 reads as a negative number, which is not the ignored class.
    let signed = classes.dtype.kind() == Kind::Signed;
    let mut walk = [classes.layout.clone()];
    tandem_copy::coalesce(&mut walk);
    let unknown = job.watch(|status| {
        let arguments = (Arguments::new(&[&walk]).operands([classes, weights]))
            .words([status, out.address(), length, step(weights)])
            .words([ignored as usize, (signed || ignored >= 0).into()]);
        job.launch(template!("class_weights"), format_args!(""), classes.length(), arguments)
    })?;
    let Some(class) = unknown else { return Ok(()) };
    Err(error!(Index, "class {}", Error::outside_axis(class, signed, axis, length)))
}
