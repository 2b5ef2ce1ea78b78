//! The gradients of attention: five products for each block of queries, and one kernel between them.

use std::ops::Range;

use tandem_base::{DType, Result, Scalar};
use tandem_ops::product::AttentionArgs;

use super::job::{Arguments, Job, lanes_for};
use super::tensor::{Tensor, widened};
use super::{map, product};

/// A block has about this many scores, and a number of queries between these two.
const SCORES: usize = 1 << 24;
const QUERIES: [usize; 2] = [64, 512];

/// The inputs are the result's gradient, the query, the key, the value and perhaps a mask.
pub fn run(
    job: &Job<'_>,
    args: AttentionArgs,
    inputs: &[Tensor],
    outputs: &[Tensor],
) -> Result<()> {
    let batch = &inputs[0].layout.shape[..inputs[0].layout.rank() - 2];
    let (heads, [length, _], [keys, _]) =
        (batch.iter().product::<usize>(), inputs[1].sides(), inputs[2].sides());
    let zero = Tensor::number(Scalar::Float(0.0));
    if heads == 0 || length == 0 || keys == 0 {
        return outputs.iter().try_for_each(|out| map::copy(job, &zero, out));
    }
    let dtype = if outputs[0].dtype == DType::F64 { DType::F64 } else { DType::F32 };
    let stretched = |tensor: &Tensor, sides: [usize; 2]| -> Result<Tensor> {
        Ok(tensor.with(tensor.layout.broadcast_to(&[batch, &sides].concat())?))
    };
    // Evenly spaced matrices can go to cuBLAS.
    let dense =
        |index: usize| map::dense(job, &stretched(&inputs[index], inputs[index].sides())?, dtype);
    let (gradient, query, key, value) = (dense(0)?, dense(1)?, dense(2)?, dense(3)?);
    let mask = inputs.get(4).map(|mask| stretched(mask, [length, keys])).transpose()?;
    // A product multiplies a hidden key or query by 0, which gives NaN unless it is finite. One that
    // is seen has already made its slopes NaN.
    let finite = |factor: &Tensor| -> Result<Tensor> {
        if mask.is_none() && args.diagonal.is_none() {
            return Ok(factor.clone());
        }
        let shape = &factor.layout.shape;
        let (is_finite, copy) = (job.temporary(DType::Bool, shape)?, job.temporary(dtype, shape)?);
        map::apply(job, "isFinite", std::slice::from_ref(factor), dtype, &is_finite)?;
        map::apply(job, "where", &[is_finite, factor.clone(), zero.clone()], dtype, &copy)
            .map(|()| copy)
    };
    let (finite_query, finite_key) = (finite(&query)?, finite(&key)?);
    let times = |a: &Tensor, b: &Tensor| -> Result<Tensor> {
        let out = job.temporary(dtype, &[batch, &[a.sides()[0], b.sides()[1]]].concat())?;
        product::mmul(job, a, b, &out).map(|()| out)
    };
    let target = |index: usize| {
        let (out, last) = (&outputs[index], batch.len());
        if args.joins_heads {
            out.with(out.layout.select((0..last - 1).chain([last, last - 1, last + 1])))
        } else {
            out.clone()
        }
    };
    let scaled = |sums: Tensor, out: &Tensor| {
        map::apply(job, "mul", &[sums, Tensor::number(Scalar::Float(args.scale))], dtype, out)
    };

    // Of the key, the value, and a row of the mask that all queries share.
    let mut totals = [None, None, None];
    let mut add = |index: usize, part: Tensor| match &totals[index] {
        Some(total) => map::apply(job, "add", &[Tensor::clone(total), part], dtype, total),
        None => {
            totals[index] = Some(part);
            Ok(())
        }
    };
    let step = (SCORES / heads / keys).clamp(QUERIES[0], QUERIES[1]);
    for rows in (0..length).step_by(step).map(|first| first..length.min(first + step)) {
        let own = |tensor: &Tensor| some_rows(tensor, &rows);
        let weights = times(&own(&query), &key.transposed())?;
        let slopes = times(&own(&gradient), &value.transposed())?;
        let diagonal =
            args.diagonal.map_or(keys as isize, |diagonal| diagonal + rows.start as isize);
        soften(job, [&weights, &slopes], mask.as_ref().map(own), diagonal, args.scale)?;
        scaled(times(&slopes, &finite_key)?, &own(&target(0)))?;
        add(0, times(&slopes.transposed(), &own(&finite_query))?)?;
        add(1, times(&weights.transposed(), &own(&gradient))?)?;
        match outputs.get(3) {
            Some(out) if out.sides()[0] > 1 => map::copy(job, &slopes, &own(out))?,
            Some(_) => add(2, product::sum_of_rows(job, &slopes)?)?,
            None => {}
        }
    }
    let [key_sums, value_sums, mask_sums] = totals;
    key_sums.map_or(Ok(()), |sums| scaled(sums, &target(1)))?;
    value_sums.map_or(Ok(()), |sums| map::copy(job, &sums, &target(2)))?;
    mask_sums.map_or(Ok(()), |sums| map::copy(job, &sums, &outputs[3]))
}

fn some_rows(tensor: &Tensor, rows: &Range<usize>) -> Tensor {
    let (mut part, axis) = (tensor.clone(), tensor.layout.rank() - 2);
    part.advance(axis, rows.start);
    part.layout.shape[axis] = rows.len();
    part
}

/// Turns products into weights, and the weights' gradients into those of the scores.
fn soften(
    job: &Job<'_>,
    [weights, slopes]: [&Tensor; 2],
    mask: Option<Tensor>,
    diagonal: isize,
    scale: f64,
) -> Result<()> {
    let masking = mask.as_ref().map_or(0, |mask| 1 + usize::from(mask.dtype.is_float()));
    let (mask, [queries, keys]) = (mask.as_ref().unwrap_or(weights), weights.sides());
    let leading = mask.layout.rank() - 2;
    let (mut heads, steps) = ([mask.layout.select(0..leading)], &mask.layout.strides[leading..]);
    tandem_copy::coalesce(&mut heads);
    let lanes = lanes_for(&weights.layout.select(0..=leading), keys, 1);
    job.launch(
        template!("attention_slopes"),
        format_args!("typedef {} T;", widened(weights.dtype)),
        heads[0].length() * queries * lanes,
        (Arguments::new(&[&heads]).operands([mask]))
            .words([weights.address(), slopes.address(), queries, keys, masking])
            .words([steps[0], steps[1], diagonal].map(isize::cast_unsigned))
            .words([lanes])
            .float(scale),
    )
}
