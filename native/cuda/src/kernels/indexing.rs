//! Gathers and scatters.

use tandem_base::{Error, Kind, Layout, Result, Shape};
use tandem_ops::Operand;
use tandem_ops::indexing::{self, Picking};

use super::job::{Arguments, Job, WARP, room_for};
use super::map;
use super::tensor::{Tensor, wrapping};
use crate::launch::MOST_WORDS;

/// As in the template.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Gather,
    Replace,
    Add,
}

/// The most writes that a scatter leaves to each of only a few threads.
const MOST_SERIAL: usize = 4096;

/// Which elements of a table are meant.
struct Selection {
    axis: usize,
    /// The table's own axes, with a stride of 0 on those that positions decide.
    strided: Layout,
    picking: Picking,
}

impl Selection {
    fn new(planned: &indexing::Selection, table: &Layout, indices: usize) -> Result<Self> {
        let &indexing::Selection { picking, axis, ref shape } = planned;
        let mut own = table.select((0..axis).chain(axis + indices..table.rank()));
        while own.rank() < shape.len() {
            own.shape.insert(axis, 1);
            own.strides.insert(axis, 0);
        }
        Ok(Self { axis, strided: own.broadcast_to(shape)?, picking })
    }

    /// The axes that threads share out, and those along which two writes may meet.
    fn axes(&self, writes: bool) -> (Shape, Shape) {
        (0..self.strided.rank()).partition(|&axis| !writes || self.strided.strides[axis] != 0)
    }
}

pub fn suits(
    planned: &indexing::Selection,
    table: &Operand,
    indices: usize,
    writes: bool,
) -> Result<bool> {
    let selection = Selection::new(planned, &table.layout, indices)?;
    let (parallel, serial) = selection.axes(writes);
    let [parallel, serial] = [parallel, serial].map(|axes| selection.strided.select(axes).length());
    let words = (2 * room_for(selection.strided.rank()) + 4) * (indices + 4);
    Ok(words <= MOST_WORDS && (parallel >= WARP || serial <= MOST_SERIAL))
}

pub fn gather(
    job: &Job<'_>,
    planned: &indexing::Selection,
    inputs: &[Tensor],
    out: &Tensor,
) -> Result<()> {
    let selection = Selection::new(planned, &inputs[0].layout, inputs.len() - 1)?;
    pick(job, &selection, Mode::Gather, [&out.bits(), &inputs[0].bits()], &inputs[1..])
}

pub fn scatter(
    job: &Job<'_>,
    planned: &indexing::Selection,
    adds: bool,
    inputs: &[Tensor],
    table: &Tensor,
) -> Result<()> {
    let selection = Selection::new(planned, &table.layout, inputs.len() - 1)?;
    let values = map::cast(job, &inputs[0], table.dtype)?;
    if adds {
        return pick(job, &selection, Mode::Add, [&values, table], &inputs[1..]);
    }
    // A number has no bits in memory.
    let values =
        if inputs[0].is_number() { map::dense(job, &values, table.dtype)? } else { values };
    pick(job, &selection, Mode::Replace, [&values.bits(), &table.bits()], &inputs[1..])
}

fn pick(
    job: &Job<'_>,
    selection: &Selection,
    mode: Mode,
    [values, table]: [&Tensor; 2],
    indices: &[Tensor],
) -> Result<()> {
    if indices.iter().any(|index| index.length() == 0) {
        return Ok(());
    }
    let (Selection { axis, strided, picking }, sizes) = (selection, &table.layout.shape);
    for (index, axis) in indices.iter().zip(*axis..) {
        check(job, index, axis, sizes[axis], *picking != Picking::Ids)?;
    }
    if strided.length() == 0 {
        return Ok(());
    }
    let mut layouts = vec![values.layout.broadcast_to(&strided.shape)?, strided.clone()];
    let after = if *picking == Picking::AlongAxis { 0 } else { sizes.len() - axis - indices.len() };
    for index in indices {
        let spread = (0..after).fold(index.clone(), |index, _| index.expanded(index.layout.rank()));
        layouts.push(spread.layout.broadcast_to(&strided.shape)?);
    }
    let (parallel, serial) = selection.axes(mode != Mode::Gather);
    let [parallel, serial] = [parallel, serial].map(|axes| {
        let mut part: Vec<_> = layouts.iter().map(|layout| layout.select(axes.clone())).collect();
        tandem_copy::coalesce(&mut part);
        part
    });
    let mut arguments = Arguments::new(&[&parallel, &serial]).operands([values, table]);
    for (index, (size, stride)) in indices.iter().zip(table.layout.axes().skip(*axis)) {
        arguments = arguments.operands([index]).words([size, stride as usize]);
    }
    job.launch(
        template!("pick"),
        format_args!("#define PICKERS {}\ntypedef {} A;", indices.len(), wrapping(table.dtype)),
        parallel[0].length(),
        arguments.words([mode as usize]),
    )
}

/// Waits for the device, because a bad position must throw before anything is written.
pub fn check(
    job: &Job<'_>,
    index: &Tensor,
    axis: usize,
    size: usize,
    from_end: bool,
) -> Result<()> {
    // A uint64 above 2^63 reads as a negative number, and must not count from the end.
    let signed = index.dtype.kind() == Kind::Signed;
    let lowest = if from_end && signed { size.wrapping_neg() } else { 0 };
    let mut walk = [index.layout.clone()];
    tandem_copy::coalesce(&mut walk);
    let outside = job.watch(|status| {
        let arguments = Arguments::new(&[&walk]).operands([index]).words([status, lowest, size]);
        job.launch(template!("bounds"), format_args!(""), index.length(), arguments)
    })?;
    let Some(position) = outside else { return Ok(()) };
    Err(Error::outside_axis(position, signed, axis, size))
}
