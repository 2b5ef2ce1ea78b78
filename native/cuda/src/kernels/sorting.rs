//! The ops of the sorting family, and those of them that work on sorted vectors.

use tandem_base::{DType, Kind, Result, ensure, error};
use tandem_ops::sorting::Args;

use super::expression::Expression;
use super::job::{Arguments, Job};
use super::masks::{self, Passing};
use super::ranks::Ranking;
use super::sort::{self, Sorted};
use super::tensor::{Tensor, stored};
use super::vector::{Vector, absent, blocks, clear, contiguous, in_memory, position_type};
use super::{gather, histogram, map, top};
use crate::launch::BLOCK;

/// As in the template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Question {
    Left,
    Right,
    Found,
}

/// The searches of each thread for a long vector of values, as in the template.
const SEARCHES: usize = 4;

pub fn run(job: &Job<'_>, args: Args, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let (inputs, out) = (in_memory(job, inputs)?, &outputs[0]);
    let x = &inputs[0];
    match args {
        Args::Sort { axis, descending } => {
            let to = Sorted { values: Some(out), indices: None };
            sort::sort(job, x, axis, Ranking::of_sort(descending), to)
        }
        Args::ArgSort { axis, descending } => {
            let to = Sorted { values: None, indices: Some(out) };
            sort::sort(job, x, axis, Ranking::of_sort(descending), to)
        }
        Args::TopK { axis, .. } => top::select(job, x, axis, Ranking::of_sort(true), outputs),
        Args::Partition { axis, rank, gives_indices } => {
            partition(job, x, axis, rank, gives_indices, out)
        }
        Args::SearchSorted { right } => {
            search(job, x, &inputs[1], if right { Question::Right } else { Question::Left }, out)
        }
        Args::ContainsSorted => search(job, x, &inputs[1], Question::Found, out),
        Args::Interpolate { ends } => interpolate(job, x, [&inputs[1], &inputs[2]], ends, out),
        Args::CountRuns => masks::count(job, x, Passing::Changes, out),
        Args::Runs => runs(job, x, inputs.get(1), outputs),
        Args::Histogram => histogram::run(job, x, Some(&inputs[1]), inputs.get(2), out),
        Args::Bincount => histogram::run(job, x, None, inputs.get(1), out),
    }
}

/// A stable sort by each element's side of the one at `rank`, which gives the CPU's order.
fn partition(
    job: &Job<'_>,
    x: &Tensor,
    axis: usize,
    rank: usize,
    gives_indices: bool,
    out: &Tensor,
) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (whole, mut shape) = (&x.layout.shape, x.layout.shape.clone());
    shape[axis] = rank + 1;
    let least = [job.temporary(x.dtype, &shape)?, job.temporary(DType::I64, &shape)?];
    top::select(job, x, axis, Ranking::ASCENDING, &least)?;
    let [mut pivots, _] = least;
    pivots.advance(axis, rank);
    pivots.layout.shape[axis] = 1;
    let (dtype, sides) = (Comparison::of(x.dtype, x.dtype).dtype, job.temporary(DType::U8, whole)?);
    let side = "return x0 != x0 ? 1 + (x1 == x1) : x0 == x1 ? 1 : 2 * (x0 > x1);";
    map::run_expression(
        job,
        &Expression::written([(x.clone(), dtype), (pivots, dtype)], DType::U8, side),
        &sides,
    )?;
    let order = if gives_indices { out.clone() } else { job.temporary(DType::I64, whole)? };
    sort::sort(
        job,
        &sides,
        axis,
        Ranking::ASCENDING,
        Sorted { values: None, indices: Some(&order) },
    )?;
    if gives_indices { Ok(()) } else { gather::along_axis(job, x, axis, &order, out) }
}

/// How values are compared with sorted elements: exactly, if both are integers.
pub struct Comparison {
    /// What both are cast to.
    pub dtype: DType,
    /// No dtype holds both uint64 and a signed one, so the values take that of the elements.
    pub wraps: bool,
}

impl Comparison {
    pub fn of(sorted: DType, values: DType) -> Self {
        let common = sorted.promote(values);
        let wraps = common.is_float() && sorted.is_integer() && values.is_integer();
        let dtype = match common {
            _ if wraps && sorted.kind() == Kind::Signed => DType::I64,
            _ if wraps => DType::U64,
            _ if common.size() >= 4 => common,
            _ if common.is_float() => DType::F32,
            _ => DType::I32,
        };
        Self { dtype, wraps }
    }
}

fn search(
    job: &Job<'_>,
    sorted: &Tensor,
    values: &Tensor,
    question: Question,
    out: &Tensor,
) -> Result<()> {
    let Comparison { dtype, wraps } = Comparison::of(sorted.dtype, values.dtype);
    let (sorted, values) = (contiguous(job, sorted, dtype)?, Vector::of(job, values)?);
    let wrapped =
        if dtype == DType::U64 || question == Question::Found { 0 } else { sorted.length() };
    job.launch_grid(
        template!("search_sorted", "vector"),
        format_args!(
            "{} typedef {} I;",
            values.types(stored(dtype)),
            stored(position_type(sorted.length()))
        ),
        blocks(out.length().div_ceil(BLOCK * if values.is_long() { SEARCHES } else { 1 })),
        (values.add_to(Arguments::default()).operands([&sorted, out])).words([
            sorted.length(),
            question as usize,
            wraps.into(),
            wrapped,
        ]),
    )
}

fn interpolate(
    job: &Job<'_>,
    x: &Tensor,
    [places, values]: [&Tensor; 2],
    ends: Option<[f64; 2]>,
    out: &Tensor,
) -> Result<()> {
    let (places, values) =
        (contiguous(job, places, DType::F64)?, contiguous(job, values, DType::F64)?);
    let (x, [left, right]) = (Vector::of(job, x)?, ends.unwrap_or_default());
    job.launch_grid(
        template!("interpolate", "vector", "bisect"),
        format_args!("{} typedef {} I;", x.types("double"), stored(position_type(places.length()))),
        blocks(out.length().div_ceil(BLOCK)),
        (x.add_to(Arguments::default()).operands([&places, &values, out]))
            .words([places.length(), ends.is_some().into()])
            .float(left)
            .float(right),
    )
}

fn runs(job: &Job<'_>, x: &Tensor, order: Option<&Tensor>, outputs: &[Tensor]) -> Result<()> {
    let (length, runs, none) = (x.length(), outputs[0].length(), &absent());
    let order = order.map(|order| contiguous(job, order, DType::I64)).transpose()?;
    let [indices, inverse] = [2, 3].map(|i| outputs.get(i).unwrap_or(none));
    if order.is_some() {
        // An order that repeats an index leaves others unwritten.
        clear(job, inverse)?;
    }
    let starts = job.temporary(DType::I64, &[runs])?;
    let failure = job.watch_causes(|status| {
        masks::list(job, x, Passing::Changes, &[length], &starts, status)?;
        job.launch(
            template!("runs", "bisect"),
            format_args!(""),
            if order.is_some() { length } else { runs },
            (Arguments::default().operands([&x.bits(), order.as_ref().unwrap_or(none), &starts]))
                .operands([&outputs[0].bits(), &outputs[1], indices, inverse])
                .words([status, length, x.layout.strides[0] as usize, runs]),
        )
    })?;
    let Some((cause, value)) = failure else { return Ok(()) };
    ensure!(cause != 1, Argument, "there are {value} runs, not {runs}");
    Err(error!(Index, "index {value} is outside {length} elements"))
}
