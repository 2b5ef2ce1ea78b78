//! The comparison of vectors.

use tandem_base::Result;
use tandem_ops::product::Metric;

use super::job::{Arguments, Job, WARP};
use super::tensor::Tensor;
use super::top::{self, Ranking};
use super::{map, product};

/// Bounds the scores that exist at once, unless one query has more.
const SCORES: usize = 1 << 26;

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
    let corpus = &inputs[0];
    let ranking = Ranking { descending: metric != Metric::Euclidean, nans_last: true };
    let mut parts = [&inputs[1], &outputs[0], &outputs[1]].map(matrix);
    let (count, rows) = (parts[0].layout.shape[0], corpus.layout.shape[0]);
    let group = (SCORES / rows).max(1);
    for start in (0..count).step_by(group) {
        let size = group.min(count - start);
        parts.iter_mut().for_each(|part| part.layout.shape[0] = size);
        let scores = job.temporary(outputs[0].dtype, &[size, rows])?;
        pairwise(job, metric, &parts[0], corpus, &scores)?;
        top::select(job, &scores, 1, ranking, &parts[1..])?;
        parts.iter_mut().for_each(|part| part.advance(0, size));
    }
    Ok(())
}
