//! Reads picked elements.

use tandem_base::{DType, Order, Result, ensure, error};
use tandem_ops::indexing::{Picking, Selection};
use tandem_ops::lines;

use super::job::{Arguments, Job};
use super::map;
use super::picks::{Picker, Picks, Words, pack_layouts, widest_pack};
use super::tensor::{Tensor, stored};
use super::vector::{blocks, clear, position_type};
use crate::launch::BLOCK;

/// The packs that a thread moves.
const ITEMS: usize = 4;
/// The places that a thread of `repeat` finds the sources of, as in its template.
const PLACES: usize = 8;

pub fn gather(
    job: &Job<'_>,
    selection: &Selection,
    table: &Tensor,
    indices: &[Tensor],
    out: &Tensor,
) -> Result<()> {
    if indices.iter().any(|index| index.length() == 0) {
        return Ok(());
    }
    let picks = Picks::new(selection, table, indices)?;
    picks.checked(job, |status| read(job, &picks, out, status))
}

/// As `takeAlongAxis`, for positions that a kernel made.
pub fn along_axis(
    job: &Job<'_>,
    table: &Tensor,
    axis: usize,
    index: &Tensor,
    out: &Tensor,
) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let selection =
        Selection { picking: Picking::AlongAxis, axis, shape: out.layout.shape.clone() };
    read(job, &Picks::new(&selection, table, std::slice::from_ref(index))?.unreported(), out, 0)
}

/// As `take`, for a vector of positions that a kernel made.
pub fn slices(job: &Job<'_>, table: &Tensor, axis: usize, at: &Tensor, out: &Tensor) -> Result<()> {
    let after = (axis + 1..table.layout.rank()).fold(at.clone(), |index, _| index.expanded(1));
    along_axis(job, table, axis, &after, out)
}

fn read(job: &Job<'_>, picks: &Picks, out: &Tensor, status: usize) -> Result<()> {
    if !out.layout.is_dense(Order::C) {
        let dense = job.temporary(out.dtype, &out.layout.shape)?;
        read(job, picks, &dense, status)?;
        return map::copy(job, &dense.bits(), &out.bits());
    }
    if let [only] = &picks.pickers[..]
        && matches!(only.index.dtype, DType::I32 | DType::I64 | DType::U64)
        && out.length() > 0
    {
        return launch(job, &picks.table, only, out, status);
    }
    let (table, keys) = picks.merged(job, &picks.varying_axes(), position_type, status)?;
    if out.length() == 0 || picks.pickers.iter().any(|picker| picker.size == 0) {
        return clear(job, out);
    }
    launch(job, &table, &keys, out, status)
}

fn launch(
    job: &Job<'_>,
    table: &Tensor,
    picker: &Picker,
    out: &Tensor,
    status: usize,
) -> Result<()> {
    let mut layouts = [out, table, &picker.index].map(|tensor| tensor.layout.clone());
    tandem_copy::coalesce(&mut layouts);
    let pack = widest_pack(&[out, table], &layouts, &[picker.stride]);
    pack_layouts(&mut layouts, pack);
    let words = Words::new(table.dtype, pack);
    layouts[1].strides.iter_mut().for_each(|stride| *stride = words.stride(*stride));
    job.launch_grid(
        template!("gather", "picker"),
        format_args!(
            "{} typedef i{} I; constexpr int ITEMS = {ITEMS};",
            words.types(),
            8 * picker.index.dtype.size()
        ),
        blocks(layouts[0].length().div_ceil(BLOCK * ITEMS)),
        (picker.add_to(Arguments::new(&[&layouts[1..]]), words.stride(picker.stride)))
            .operands([table, out])
            .words([status]),
    )
}

/// Repeats each position on `axis` as often as the vector `counts` says.
pub fn repeat(
    job: &Job<'_>,
    table: &Tensor,
    counts: &Tensor,
    axis: usize,
    out: &Tensor,
) -> Result<()> {
    let (length, total) = (counts.length(), out.layout.shape[axis]);
    ensure!(length > 0 || total == 0, Argument, "the counts add up to 0, not {total}");
    let ends = [job.temporary(DType::I64, &[length])?];
    let sums = lines::Args::Scan { axis: 0, product: false, skip_nans: false, starts_empty: false };
    super::lines::run(job, sums, &[map::cast(job, counts, DType::I64)?], &ends)?;
    let mut positions = job.temporary(position_type(length), &[total.next_multiple_of(PLACES)])?;
    positions.layout.shape[0] = total;
    let failure = job.watch_causes(|status| {
        job.launch(
            template!("repeat", "bisect"),
            format_args!("typedef {} I;", stored(positions.dtype)),
            length.max(total.div_ceil(PLACES)),
            (Arguments::default().operands([counts, &ends[0], &positions])).words([
                status,
                length,
                counts.layout.strides[0] as usize,
                total,
            ]),
        )?;
        slices(job, table, axis, &positions, out)
    })?;
    let Some((cause, sum)) = failure else { return Ok(()) };
    ensure!(cause != 1, Argument, "a count is negative");
    Err(error!(Argument, "the counts add up to {sum}, not {total}"))
}
