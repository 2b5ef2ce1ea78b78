//! Lists where a mask is set, and reads and writes under a mask of a table's leading axes.

use tandem_base::{DType, Result, ensure, error};
use tandem_elementwise::{Builder, Type};

use super::job::{Arguments, Job, room_for};
use super::tensor::Tensor;
use super::vector::{Chunks, Vector, absent, clear, joined, position_type};
use super::{gather, map};
use crate::launch::BLOCK;

/// Which elements are meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Nonzero,
    /// Those that start a run of ties.
    Changes,
}

struct Test {
    x: Vector,
    passing: Passing,
    chunks: Chunks,
}

impl Test {
    fn new(job: &Job<'_>, x: &Tensor, passing: Passing) -> Result<Self> {
        let chunks = Chunks::new(job, [1, x.length()], 8 * BLOCK);
        let x = &if x.dtype.is_complex() { map::cast(job, x, DType::Bool)? } else { x.clone() };
        // An integer's sign does not matter.
        let x = Vector::of(job, &if x.dtype.is_integer() { x.bits() } else { x.clone() })?;
        Ok(Self { x, passing, chunks })
    }

    fn launch(
        &self,
        job: &Job<'_>,
        chunks: Arguments,
        [list, total]: [&Tensor; 2],
        sizes: &[usize],
        status: usize,
    ) -> Result<()> {
        let dtype = self.x.0.dtype;
        let compared = match (dtype.is_float(), self.x.is_long() && dtype.size() <= 4) {
            (true, true) => "f32",
            (true, false) => "f64",
            (false, true) => "u32",
            (false, false) => "u64",
        };
        let room = list.layout.shape.last().copied().unwrap_or(0);
        let is_wide = list.dtype == DType::I64;
        let arguments = (self.x.add_to(chunks).operands([list, total])).words([
            status,
            room,
            is_wide.into(),
            sizes.len(),
        ]);
        let (axes, changes) = (room_for(sizes.len()), self.passing == Passing::Changes);
        job.launch_grid(
            template!("positions", "vector", "prefix", "compact"),
            format_args!(
                "{} constexpr int AXES = {axes}, CHANGES = {changes};",
                self.x.types(compared)
            ),
            self.chunks.grid(),
            (0..axes)
                .map(|axis| *sizes.get(axis).unwrap_or(&1))
                .fold(arguments, Arguments::divisor),
        )
    }
}

/// Writes how many elements pass to one int64.
pub fn count(job: &Job<'_>, x: &Tensor, passing: Passing, out: &Tensor) -> Result<()> {
    let (test, none) = (Test::new(job, x, passing)?, &absent());
    clear(job, out)?;
    test.launch(job, test.chunks.arguments(none, true), [none, out], &[], 0)
}

/// Writes the indices of the elements that pass, in C order, with a dense row for each of `sizes`.
/// If the rows are not as long as they are many, it reports their count.
pub fn list(
    job: &Job<'_>,
    x: &Tensor,
    passing: Passing,
    sizes: &[usize],
    out: &Tensor,
    status: usize,
) -> Result<()> {
    let test = Test::new(job, x, passing)?;
    test.chunks.compact(job, 1, |chunks| test.launch(job, chunks, [out, &absent()], sizes, status))
}

pub fn nonzero(job: &Job<'_>, x: &Tensor, out: &Tensor) -> Result<()> {
    let total = out.layout.shape[1];
    job.check(
        move |_, found| error!(Argument, "{found} elements are not zero, but {total} were counted"),
        |status| list(job, x, Passing::Nonzero, &x.layout.shape, out, status),
    )
}

pub fn take(job: &Job<'_>, table: &Tensor, mask: &Tensor, out: &Tensor) -> Result<()> {
    let total = out.length();
    if table.length() == 0 {
        ensure!(total == 0, Argument, "0 elements are picked, but {total} were counted");
        return Ok(());
    }
    let positions = job.temporary(position_type(mask.length()), &out.layout.shape[..1])?;
    let rows = joined(job, table, mask.layout.rank())?;
    let row = (table.length() / mask.length()) as i64;
    let explain = move |_, rows: i64| {
        error!(Argument, "{} elements are picked, but {total} were counted", rows * row)
    };
    job.check(explain, |status| {
        list(job, mask, Passing::Nonzero, &[mask.length()], &positions, status)?;
        gather::slices(job, &rows, 0, &positions, out)
    })
}

pub fn fill(job: &Job<'_>, value: &Tensor, mask: &Tensor, table: &Tensor) -> Result<()> {
    let mask = (mask.layout.rank()..table.layout.rank())
        .fold(mask.clone(), |mask, axis| mask.expanded(axis));
    let operands = [mask, value.clone(), table.clone()];
    let choice =
        tandem_elementwise::rows().find(|row| row.name == "where").expect("it is in the table");
    let mut builder = Builder::default();
    let terms = [0, 1, 2].map(|index| builder.operand(index, Type::Strong(operands[index].dtype)));
    let chosen = builder.apply(choice, &terms)?;
    map::run(job, &builder.finish(chosen), &operands, table)
}
