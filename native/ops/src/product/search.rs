//! The rules of searches and pairwise scores.

use tandem_base::{DType, Result, ensure, error};

use super::{Args, promoted};
use crate::{Operand, Output, Plan, Request};

argument_enum! {
    pub enum Metric as "metric" {
        Dot = 0,
        Cosine = 1,
        Euclidean = 2,
    }
}

/// The score of each query with each row of the corpus.
pub(super) fn scores(request: &Request<'_>, corpus: &Operand, queries: &Operand) -> Result<Output> {
    let (&[rows, depth], [leading @ .., length]) = (corpus.shape(), queries.shape()) else {
        return Err(error!(Shape, "{corpus} is not a matrix, or {queries} has no vector"));
    };
    ensure!(leading.len() <= 1, Shape, "{queries} is neither a vector nor a matrix");
    ensure!(depth == *length, Shape, "vectors of lengths {depth} and {length} cannot be compared");
    let mut output = Output::new(promoted(request.inputs).promote(DType::F32), leading);
    output.shape.push(rows);
    Ok(output)
}

pub(super) fn search(request: &Request<'_>) -> Result<Plan> {
    let metric = Metric::of(request, 0)?;
    let mut values = scores(request, &request.inputs[0], &request.inputs[1])?;
    let (k, rows) = (request.int(1, "k")?, request.inputs[0].shape()[0]);
    ensure!((0..=rows as i64).contains(&k), Argument, "k is {k}, but the corpus has {rows} rows");
    values.shape.pop();
    values.shape.push(k as usize);
    let indices = Output::new(DType::I64, &values.shape);
    let args = crate::Args::Product(Args::Search { metric, k: k as usize });
    Ok(Plan { outputs: [values, indices].into(), args })
}
