//! Sorting, searching, sets and histograms.

use smallvec::smallvec;
use tandem_base::{DType, Result, ensure};

use crate::lines::axis;
use crate::{Kernel, Op, Operand, Output, Outputs, Plan, Request, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sorting {
    /// Takes the axis, and whether to descend, as does `ArgSort`.
    Sort,
    ArgSort,
    /// Takes the axis and k. Gives values and indices.
    TopK,
    /// Takes the axis and a rank, which may count from the end, as does `ArgPartition`.
    Partition,
    ArgPartition,
    /// Takes an ascending vector and values, and whether to go right of ties.
    SearchSorted,
    /// Takes an ascending vector and values.
    ContainsSorted,
    /// Takes x, then the ascending places of some points and their values. Two floats may give the
    /// results before the first point and after the last.
    Interpolate,
    /// Counts the runs of tying values in a vector.
    CountRuns,
    /// Takes a vector and its count of runs, and gives their values and lengths. With the order that
    /// sorted the vector as a second input, it also gives their first indices and the inverse.
    Runs,
    /// Takes values, edges and optional weights.
    Histogram,
    /// Takes values and optional weights, and the number of bins.
    Bincount,
}

#[derive(Clone, Copy)]
pub enum Args {
    Sort {
        axis: usize,
        descending: bool,
    },
    ArgSort {
        axis: usize,
        descending: bool,
    },
    TopK {
        axis: usize,
        k: usize,
    },
    Partition {
        axis: usize,
        rank: usize,
        gives_indices: bool,
    },
    /// Whether to go right of ties.
    SearchSorted {
        right: bool,
    },
    ContainsSorted,
    Interpolate {
        ends: Option<[f64; 2]>,
    },
    CountRuns,
    Runs,
    Histogram,
    Bincount,
}

use Sorting::*;

pub(crate) fn rows() -> Vec<Op> {
    let row = |name, inputs, member| Op {
        name,
        inputs,
        writes: Writes::Dense,
        kernel: Kernel::Sorting(member),
    };
    vec![
        row("sort", 1..=1, Sort),
        row("argSort", 1..=1, ArgSort),
        row("topK", 1..=1, TopK),
        row("partition", 1..=1, Partition),
        row("argPartition", 1..=1, ArgPartition),
        row("searchSorted", 2..=2, SearchSorted),
        row("containsSorted", 2..=2, ContainsSorted),
        row("interp", 3..=3, Interpolate),
        row("countRuns", 1..=1, CountRuns),
        row("runs", 1..=2, Runs),
        row("histogram", 2..=3, Histogram),
        row("bincount", 1..=2, Bincount),
    ]
}

impl Sorting {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let (input, second) = (&request.inputs[0], request.inputs.get(1));
        let indices = |shape: &[usize]| Output::new(DType::I64, shape);
        let (outputs, args) = match self {
            Sort => {
                let args = Args::Sort { axis: axis(request)?, descending: request.flag(1) };
                (Output::new(input.dtype, input.shape()).alone(), args)
            }
            ArgSort => {
                let args = Args::ArgSort { axis: axis(request)?, descending: request.flag(1) };
                (indices(input.shape()).alone(), args)
            }
            TopK => {
                let (axis, mut shape) = (axis(request)?, input.layout.shape.clone());
                let k = count(request, 1, "k", shape[axis])?;
                shape[axis] = k;
                ([Output::new(input.dtype, &shape), indices(&shape)].into(), Args::TopK { axis, k })
            }
            Partition | ArgPartition => {
                let (axis, kth) = (axis(request)?, request.int(1, "kth")?);
                let length = input.shape()[axis] as i64;
                ensure!(
                    (-length..length).contains(&kth),
                    Index,
                    "kth is {kth}, outside an axis of {length}"
                );
                let (rank, gives_indices) = (kth.rem_euclid(length) as usize, self == ArgPartition);
                let dtype = if gives_indices { DType::I64 } else { input.dtype };
                (
                    Output::new(dtype, input.shape()).alone(),
                    Args::Partition { axis, rank, gives_indices },
                )
            }
            SearchSorted | ContainsSorted => {
                vector_length(input, "the sorted tensor")?;
                let (dtype, args) = match self {
                    SearchSorted => (DType::I64, Args::SearchSorted { right: request.flag(0) }),
                    _ => (DType::Bool, Args::ContainsSorted),
                };
                (Output::new(dtype, request.inputs[1].shape()).alone(), args)
            }
            Interpolate => {
                let (xp, fp) = (request.inputs[1].shape(), request.inputs[2].shape());
                ensure!(
                    xp.len() == 1 && xp[0] > 0 && xp == fp,
                    Shape,
                    "xp and fp must be vectors of one length above 0"
                );
                let ends = match request.floats {
                    [] => None,
                    &[left, ..] => Some([left, request.float(1, "right")?]),
                };
                (Output::new(DType::F64, input.shape()).alone(), Args::Interpolate { ends })
            }
            CountRuns => {
                vector_length(input, "the input")?;
                (indices(&[]).alone(), Args::CountRuns)
            }
            Runs => {
                let length = vector_length(input, "the input")?;
                let runs = [count(request, 0, "the count of runs", length)?];
                let mut outputs: Outputs =
                    smallvec![Output::new(input.dtype, &runs), indices(&runs)];
                if let Some(order) = second {
                    ensure!(order.dtype.is_integer(), DType, "the order must have integers");
                    ensure!(
                        order.layout.length() == length,
                        Shape,
                        "the order must have {length} indices"
                    );
                    outputs.extend([indices(&runs), indices(order.shape())]);
                }
                (outputs, Args::Runs)
            }
            Histogram => {
                let edges = vector_length(&request.inputs[1], "the edges")?;
                ensure!(edges >= 2, Shape, "a bin needs 2 edges");
                (bins(edges - 1, input, request.inputs.get(2))?.alone(), Args::Histogram)
            }
            Bincount => {
                vector_length(input, "the input")?;
                ensure!(!input.dtype.is_float(), DType, "the values must be integers");
                let count = count(request, 0, "the count of bins", isize::MAX as usize)?;
                (bins(count, input, second)?.alone(), Args::Bincount)
            }
        };
        Ok(Plan { outputs, args: crate::Args::Sorting(args) })
    }
}

fn vector_length(operand: &Operand, name: &str) -> Result<usize> {
    ensure!(operand.rank() == 1, Shape, "{name} must have rank 1");
    Ok(operand.shape()[0])
}

/// An integer argument from 0 to `most`.
fn count(request: &Request<'_>, index: usize, name: &str, most: usize) -> Result<usize> {
    let count = request.int(index, name)?;
    ensure!((0..=most as i64).contains(&count), Argument, "{name} is {count}, outside 0 to {most}");
    Ok(count as usize)
}

fn bins(count: usize, values: &Operand, weights: Option<&Operand>) -> Result<Output> {
    let Some(weights) = weights else { return Ok(Output::new(DType::I64, &[count])) };
    ensure!(weights.shape() == values.shape(), Shape, "the weights must have the values' shape");
    Ok(Output::new(DType::F64, &[count]))
}
