//! Writes or adds to picked elements, with the same bits on each run.

use tandem_base::{DType, Layout, Result, Scalar, Shape};
use tandem_ops::indexing::{Picking, Selection};

use super::job::Job;
use super::map;
use super::picks::Picks;
use super::sort::HUGE;
use super::tensor::Tensor;
use super::vector::{clear, position_type};
use super::writes::{Combine, Writes};

pub fn scatter(
    job: &Job<'_>,
    selection: &Selection,
    combine: Combine,
    values: &Tensor,
    indices: &[Tensor],
    table: &Tensor,
) -> Result<()> {
    if indices.iter().any(|index| index.length() == 0) {
        return Ok(());
    }
    write(job, &Picks::new(selection, table, indices)?, combine, values)
}

/// Writes zeros, and a 1 at each of the `classes` along the output's last axis.
pub fn one_hot(job: &Job<'_>, classes: &Tensor, out: &Tensor) -> Result<()> {
    if classes.length() == 0 {
        return Ok(());
    }
    clear(job, out)?;
    let axis = classes.layout.rank();
    let column = [classes.expanded(axis)];
    let shape = column[0].layout.shape.clone();
    let picks = Picks::new(&Selection { picking: Picking::AlongAxis, axis, shape }, out, &column)?;
    write(job, &picks.only_from_start(), Combine::Replace, &Tensor::number(Scalar::Int(1)))
}

pub fn embedding_gradient(
    job: &Job<'_>,
    gradient: &Tensor,
    ids: &Tensor,
    table: &Tensor,
) -> Result<()> {
    clear(job, table)?;
    let selection =
        Selection { picking: Picking::Ids, axis: 0, shape: gradient.layout.shape.clone() };
    scatter(job, &selection, Combine::Total, gradient, std::slice::from_ref(ids), table)
}

/// The dtype of keys up to `size`, in lines of `length`. Their order has it too.
pub fn key_type(size: usize, length: usize) -> DType {
    if length >= HUGE { DType::I64 } else { position_type(size) }
}

/// Adds dense `values` to a vector of zeros. A key that is not below its length adds nothing.
pub fn add_by_key(job: &Job<'_>, keys: &Tensor, values: &Tensor, sums: &Tensor) -> Result<()> {
    let line = |tensor: &Tensor, stride| {
        let mut layout = Layout::vector(tensor.layout.offset, keys.length());
        layout.strides[0] = stride;
        tensor.with(layout)
    };
    let (values, table, keys) = (line(values, 1), line(sums, 0), keys.clone());
    let writes =
        Writes { values, table, keys, axis: 0, size: sums.length(), stride: 1, has_gaps: false };
    if writes.keys.length() == 0 || writes.size == 0 {
        Ok(())
    } else {
        writes.run(job, Combine::Total, 0)
    }
}

fn write(job: &Job<'_>, picks: &Picks, combine: Combine, values: &Tensor) -> Result<()> {
    let Layout { shape, strides, .. } = &picks.table.layout;
    if picks.table.length() == 0 || picks.pickers.iter().any(|picker| picker.size == 0) {
        let axes = picks.varying_axes();
        return picks
            .checked(job, |status| picks.merged(job, &axes, position_type, status).map(drop));
    }
    // Two values can meet only along the `shared` axes, which become one.
    let all = || (0..shape.len()).filter(|&axis| shape[axis] > 1);
    let (shared, own): (Shape, Shape) = all().partition(|&axis| strides[axis] == 0);
    let (outer, inner): (Shape, Shape) = (own.into_iter())
        .partition(|&axis| picks.varies(axis) || shared.first().is_some_and(|&first| axis < first));
    let order = || outer.iter().chain(&shared).chain(&inner).copied();
    let length = shared.iter().map(|&axis| shape[axis]).product();
    let joined = |tensor: &Tensor| {
        let mut within = [tensor.layout.select(outer.len()..outer.len() + shared.len())];
        tandem_copy::coalesce(&mut within);
        let rank = tensor.layout.rank();
        let mut layout = tensor.layout.select((0..outer.len()).chain(rank - inner.len()..rank));
        layout.shape.insert(outer.len(), length);
        layout.strides.insert(outer.len(), within[0].strides.first().copied().unwrap_or(0));
        (within[0].rank() <= 1).then(|| tensor.with(layout))
    };
    let ordered = |tensor: &Tensor| tensor.with(tensor.layout.select(order()));
    let values = match values {
        _ if values.is_number() => map::dense(job, values, picks.table.dtype)?,
        _ => map::cast(job, values, picks.table.dtype)?,
    };
    let mut values = ordered(&values.with(values.layout.broadcast_to(shape)?));
    if joined(&values).is_none() {
        values = map::dense(job, &values, values.dtype)?;
    }
    let lines = outer.iter().filter(|&&axis| picks.varies(axis));
    let axes: Shape = lines.chain(&shared).copied().collect();
    picks.checked(job, |status| {
        let (table, keys) = picks.merged(job, &axes, |size| key_type(size, length), status)?;
        let (axis, size, stride) = (outer.len(), keys.size, keys.stride);
        let [values, table, keys] = [values, ordered(&table), ordered(&keys.index)]
            .map(|tensor| joined(&tensor).expect("it is dense or constant along those axes"));
        let has_gaps = size != picks.pickers.iter().map(|picker| picker.size).product();
        Writes { values, table, keys, axis, size, stride, has_gaps }.run(job, combine, status)
    })
}
