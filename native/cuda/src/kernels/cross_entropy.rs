//! Cross entropy and its gradient.

use tandem_base::{DType, Error, Kind, Layout, Result, Shape, error};
use tandem_ops::lines::{CrossEntropyArgs, LossReduction};

use super::geometry::Pass;
use super::job::Job;
use super::shares::{Tiling, absent};
use super::softmax::Precision;
use super::tensor::Tensor;

pub fn run(job: &Job<'_>, args: CrossEntropyArgs, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let CrossEntropyArgs { axis, reduction, ignored, smoothing, backward } = args;
    let (logits, classes, one) = (&inputs[0], &inputs[1], &absent(1.0));
    let (shape, weights) = (&logits.layout.shape, inputs.get(2 + usize::from(backward)));
    let along = |lines: &Tensor| -> Result<Tensor> {
        Ok(lines.with(lines.layout.broadcast_to(&classes.layout.shape)?).expanded(axis))
    };
    let each_line = |out: &Tensor, gradient: &Tensor, denominator: &Tensor| {
        let spread =
            |weights: &Tensor| (axis + 1..shape.len()).fold(weights.clone(), |x, _| x.expanded(1));
        let operands = [
            ("Out", out),
            ("X", logits),
            ("Class", &along(classes)?),
            ("Gradient", gradient),
            ("Denominator", denominator),
            ("Weight", &weights.map_or(one.clone(), spread)),
        ];
        let pass =
            if backward { Pass::Rewrite { lean: false } } else { Pass::Reduce { lean: false } };
        Tiling::new(job, pass, shape, &[axis], &operands)?.total(
            template!("cross_entropy", "shares", "totals"),
            format_args!(
                "{} constexpr bool SMOOTH = {}, BACKWARD = {backward};",
                Precision(logits.dtype),
                smoothing > 0.0
            ),
            |arguments| arguments.words([ignored as usize]).float(smoothing),
        )
    };
    let over_lines = |results| weigh(job, args, shape[axis], classes, weights, results);
    if backward {
        let is_mean = reduction == LossReduction::Mean;
        let denominator = if is_mean { job.temporary(DType::F64, &[])? } else { one.clone() };
        over_lines([one, one, &denominator])?;
        each_line(out, &along(&inputs[2])?, &denominator)
    } else if reduction == LossReduction::Each {
        over_lines([one, one, one])?;
        each_line(&along(out)?, one, one)
    } else {
        let losses = job.temporary(DType::F64, &classes.layout.shape)?;
        each_line(&along(&losses)?, one, one)?;
        over_lines([&losses, out, one])
    }
}

/// Checks the classes, and gives the reduced loss and the sum of their weights, where those are no
/// numbers.
fn weigh(
    job: &Job<'_>,
    CrossEntropyArgs { axis, ignored, reduction, .. }: CrossEntropyArgs,
    length: usize,
    classes: &Tensor,
    weights: Option<&Tensor>,
    [losses, out, denominator]: [&Tensor; 3],
) -> Result<()> {
    // A uint64 above 2^63 reads as a negative number, which is not the ignored class.
    let signed = classes.dtype.kind() == Kind::Signed;
    let Layout { shape, .. } = &classes.layout;
    let operands =
        [("Class", classes), ("Loss", losses), ("Out", out), ("Denominator", denominator)];
    let tiling = Tiling::new(
        job,
        Pass::Reduce { lean: false },
        shape,
        &Shape::from_iter(0..shape.len()),
        &operands,
    )?;
    let explain =
        move |_, class| error!(Index, "class {}", Error::outside_axis(class, signed, axis, length));
    job.check(explain, |status| {
        tiling.total(
            template!("class_weights", "shares", "totals"),
            format_args!("constexpr bool WEIGHTED = {};", weights.is_some()),
            |arguments| {
                let step = weights.map_or(0, |weights| weights.layout.strides[0] as usize);
                (arguments.operands([weights.unwrap_or(classes)]))
                    .words([status, length, step, ignored as usize])
                    .words(
                        [signed || ignored >= 0, reduction == LossReduction::Mean].map(usize::from),
                    )
            },
        )
    })
}
