//! The score of every pair of rows, and the lengths of rows.

use tandem_base::{DType, Result};
use tandem_ops::product::Metric;

use super::job::{Arguments, Job};
use super::product::Product;
use super::stacks::{has_runs, lanes_of, step, summed};
use super::tensor::{Tensor, stored};

/// Below this many elements, a kernel for this very dtype is not worth compiling.
const PACKED_LENGTH: usize = 1 << 12;

/// A vector as a matrix of one row.
pub fn matrix(tensor: &Tensor) -> Tensor {
    if tensor.layout.rank() == 1 { tensor.expanded(0) } else { tensor.clone() }
}

/// What every template on `vectors.cu` takes.
pub fn float_code() -> String {
    format!("constexpr i64 FLOAT32 = {};", DType::F32.code())
}

/// Adds a matrix as the `Vectors` of the templates.
pub fn with_vectors(arguments: Arguments, rows: &Tensor) -> Arguments {
    arguments.operands([rows]).words([rows.sides()[0], step(rows, 0), step(rows, 1)])
}

/// The elements of a load, if the rows are worth reading as vectors.
pub fn run_of(rows: &Tensor) -> Option<usize> {
    let run = lanes_of(rows.dtype).min(8);
    (rows.length() >= PACKED_LENGTH && has_runs(rows, run)).then_some(run)
}

/// Writes each row's length or its square, and perhaps the row over its length in float16.
pub fn measure(
    job: &Job<'_>,
    rows: &Tensor,
    lengths: &Tensor,
    squared: bool,
    units: Option<&Tensor>,
) -> Result<()> {
    let [count, length] = rows.sides();
    let sum = stored(if rows.dtype == DType::F64 { rows.dtype } else { summed(lengths.dtype) });
    let (each, run) = run_of(rows).map_or(("u8", 1), |run| (stored(rows.dtype), run));
    job.launch(
        template!("vector_lengths", "vectors"),
        format_args!(
            "{} typedef {sum} W; typedef {each} S; constexpr int V = {run};",
            float_code()
        ),
        8 * count,
        (with_vectors(Arguments::default(), rows).operands([lengths, units.unwrap_or(lengths)]))
            .words([length, units.map_or(0, |units| step(units, 0))])
            .words([units.is_some(), squared].map(usize::from)),
    )
}

/// Fills a dense row of scores for each query.
pub fn run(
    job: &Job<'_>,
    metric: Metric,
    queries: &Tensor,
    corpus: &Tensor,
    out: &Tensor,
) -> Result<()> {
    let (queries, out) = (matrix(queries), matrix(out));
    Product::exact(&queries, &corpus.transposed()).write(job, &out)?;
    if metric == Metric::Dot || out.length() == 0 {
        return Ok(());
    }
    let lengths_of = |rows: &Tensor| -> Result<Tensor> {
        let lengths = job.temporary(out.dtype, &[rows.sides()[0]])?;
        measure(job, rows, &lengths, metric == Metric::Euclidean, None).map(|()| lengths)
    };
    let lengths = [lengths_of(&queries)?, lengths_of(corpus)?];
    let run = Some(lanes_of(out.dtype)).filter(|&run| has_runs(&out, run)).unwrap_or(1);
    job.launch(
        template!("pairwise", "vectors"),
        format_args!("{} typedef {} W; constexpr int V = {run};", float_code(), stored(out.dtype)),
        out.length() / run,
        (with_vectors(with_vectors(Arguments::default(), &queries), corpus))
            .operands([&lengths[0], &lengths[1], &out])
            .words([corpus.sides()[1], metric as usize])
            .divisor(corpus.sides()[0] / run),
    )
}
