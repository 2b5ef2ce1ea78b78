//! The rules of searches and pairwise scores.

use tandem_base::{DType, Result, Shape, ensure, error};

use super::{Args, promoted};
use crate::{Operand, Output, Outputs, Plan, Request};

argument_enum! {
    pub enum Metric as "metric" {
        Dot = 0,
        Cosine = 1,
        Euclidean = 2,
    }
}

/// The shape of the score of each query with each row of a corpus.
pub(crate) fn scores_shape(corpus: &[usize], queries: &Operand) -> Result<Shape> {
    let (&[rows, depth], [leading @ .., length]) = (corpus, queries.shape()) else {
        return Err(error!(Shape, "{corpus:?} is not a matrix, or {queries} has no vector"));
    };
    ensure!(leading.len() <= 1, Shape, "{queries} is neither a vector nor a matrix");
    ensure!(depth == *length, Shape, "vectors of lengths {depth} and {length} cannot be compared");
    Ok(leading.iter().copied().chain([rows]).collect())
}

/// The score of each query with each row of the corpus.
pub(super) fn scores(request: &Request<'_>, corpus: &Operand, queries: &Operand) -> Result<Output> {
    let dtype = promoted(&request.inputs[..2]).promote(DType::F32);
    Ok(Output::new(dtype, &scores_shape(corpus.shape(), queries)?))
}

/// The best of those scores, and their rows. The third input is a mask, and the second integer is k.
pub(crate) fn nearest(request: &Request<'_>, mut scores: Output) -> Result<Outputs> {
    let (k, last) = (request.int(1, "k")?, scores.shape.len() - 1);
    let rows = scores.shape[last];
    ensure!((0..=rows as i64).contains(&k), Argument, "k is {k}, but the corpus has {rows} rows");
    if let Some(mask) = request.inputs.get(2) {
        ensure!(
            mask.dtype == DType::Bool,
            DType,
            "the allowed rows must be bool, not {}",
            mask.dtype
        );
        ensure!(
            mask.shape() == [rows] || mask.shape() == &scores.shape[..],
            Shape,
            "the allowed rows need shape [{rows}], or such a row for each query, not {:?}",
            mask.shape()
        );
    }
    scores.shape[last] = k as usize;
    let indices = Output::new(DType::I64, &scores.shape);
    Ok([scores, indices].into())
}

pub(super) fn search(request: &Request<'_>) -> Result<Plan> {
    let metric = Metric::of(request, 0)?;
    let outputs = nearest(request, scores(request, &request.inputs[0], &request.inputs[1])?)?;
    let args = crate::Args::Product(Args::Search { metric, k: request.ints[1] as usize });
    Ok(Plan { outputs, args })
}
