//! The best few of each line, and the comparison of vectors.

use tandem_base::{DType, Layout, Result};
use tandem_ops::product::Metric;

use super::job::{Arguments, Job, WARP, lanes_for};
use super::lines::Lines;
use super::tensor::{Tensor, widened};
use super::{map, product};

/// The largest k. Each place costs a team one round, so beyond it the host's sort is better.
pub const MOST: usize = 256;
/// A team's share of a line, which stays in the cache while it is read again.
const CHUNK: usize = 8192;
/// Bounds the scores that exist at once, unless one query has more.
const SCORES: usize = 1 << 26;

pub fn top_k(job: &Job<'_>, axis: usize, input: &Tensor, outputs: &[Tensor]) -> Result<()> {
    select(job, input, axis, [false, false], outputs)
}

/// Fills values and indices, which have the same strides. The flags are: whether the least is the
/// best, and whether NaN is the worst.
fn select(
    job: &Job<'_>,
    input: &Tensor,
    axis: usize,
    flags: [bool; 2],
    outputs: &[Tensor],
) -> Result<()> {
    let (values, indices) = (&outputs[0], &outputs[1]);
    if values.length() == 0 {
        return Ok(());
    }
    let Lines { starts, count, mut length, steps, .. } = Lines::new(input, values, axis);
    let compared = if input.dtype.is_float() { "f64" } else { widened(input.dtype) };
    let (k, mut from) = (values.layout.shape[axis], None::<Tensor>);
    loop {
        let (splits, lanes) = (length.div_ceil(CHUNK), lanes_for(&Layout::default(), length, 1));
        let to = job.temporary(DType::I64, &[count, if splits > 1 { splits * k } else { 0 }])?;
        job.launch(
            template!("top"),
            format_args!("typedef {compared} T;"),
            count * splits * lanes,
            (Arguments::new(&[&starts]).operands([input, &input.bits(), &values.bits(), indices]))
                .words([from.as_ref().map_or(0, Tensor::address), to.address()])
                .words([length, steps[0], steps[1], lanes, splits, CHUNK, k])
                .words(flags.map(usize::from)),
        )?;
        if splits == 1 {
            return Ok(());
        }
        (length, from) = (splits * k, Some(to));
    }
}

/// A vector as a matrix of one row.
fn matrix(tensor: &Tensor) -> Tensor {
    if tensor.layout.rank() == 1 { tensor.expanded(0) } else { tensor.clone() }
}

/// Fills a dense row of scores for each query.
pub fn pairwise(
    job: &Job<'_>,
    metric: Metric,
    queries: &Tensor,
    corpus: &Tensor,
    out: &Tensor,
) -> Result<()> {
    if metric == Metric::Dot {
        return product::mmul(job, queries, &corpus.transposed(), out);
    }
    // An integer is rounded to the result's dtype first, as on the CPU.
    let rounded =
        |x: &Tensor| map::cast(job, x, if x.dtype.is_float() { x.dtype } else { out.dtype });
    let (queries, corpus) = (matrix(&rounded(queries)?), rounded(corpus)?);
    let [q, c] =
        [&queries, &corpus].map(|tensor| [0, 1].map(|axis| tensor.layout.strides[axis] as usize));
    let (count, rows, length) =
        (queries.layout.shape[0], corpus.layout.shape[0], corpus.layout.shape[1]);
    // A warp's sums cost more than a short vector's terms.
    let lanes = if length < 4 * WARP { 1 } else { WARP };
    job.launch(
        template!("scores"),
        format_args!(""),
        out.length() * lanes,
        (Arguments::new(&[]).operands([&queries, &corpus, out])).words([
            count,
            rows,
            length,
            q[0],
            q[1],
            c[0],
            c[1],
            lanes,
            (metric == Metric::Cosine).into(),
        ]),
    )
}

pub fn search(job: &Job<'_>, metric: Metric, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    if outputs[0].length() == 0 {
        return Ok(());
    }
    let (corpus, ascending) = (&inputs[0], metric == Metric::Euclidean);
    let mut parts = [&inputs[1], &outputs[0], &outputs[1]].map(matrix);
    let (count, rows) = (parts[0].layout.shape[0], corpus.layout.shape[0]);
    let group = (SCORES / rows).max(1);
    for start in (0..count).step_by(group) {
        let size = group.min(count - start);
        parts.iter_mut().for_each(|part| part.layout.shape[0] = size);
        let scores = job.temporary(outputs[0].dtype, &[size, rows])?;
        pairwise(job, metric, &parts[0], corpus, &scores)?;
        select(job, &scores, 1, [ascending, true], &parts[1..])?;
        parts.iter_mut().for_each(|part| part.advance(0, size));
    }
    Ok(())
}
