//! The best few of each line.

use tandem_base::{DType, Layout, Result};

use super::job::{Arguments, Job, lanes_for};
use super::lines::Lines;
use super::tensor::{Tensor, widened};

/// The largest k. Each place costs a team one round, so beyond it the host's sort is better.
pub const MOST: usize = 256;
/// A team's share of a line, which stays in the cache while it is read again.
const CHUNK: usize = 8192;

/// Which values come first. Of those that tie, the lower index does.
#[derive(Clone, Copy)]
pub struct Ranking {
    pub descending: bool,
    /// Whether NaN comes after every number, or else before.
    pub nans_last: bool,
}

/// Fills values and int64 indices, which have the same strides, with the first of each line.
pub fn select(
    job: &Job<'_>,
    input: &Tensor,
    axis: usize,
    ranking: Ranking,
    outputs: &[Tensor],
) -> Result<()> {
    let (values, indices) = (&outputs[0], &outputs[1]);
    if values.length() == 0 {
        return Ok(());
    }
    let Lines { starts, count, mut length, steps, .. } = Lines::new(input, values, axis);
    let compared = if input.dtype.is_float() { "f64" } else { widened(input.dtype) };
    let (k, mut from) = (values.layout.shape[axis], None::<Tensor>);
    loop {
        let (splits, lanes) = (length.div_ceil(CHUNK), lanes_for(&Layout::default(), length, 1));
        let to = job.temporary(DType::I64, &[count, if splits > 1 { splits * k } else { 0 }])?;
        job.launch(
            template!("top"),
            format_args!("typedef {compared} T;"),
            count * splits * lanes,
            (Arguments::new(&[&starts]).operands([input, &input.bits(), &values.bits(), indices]))
                .words([from.as_ref().map_or(0, Tensor::address), to.address()])
                .words([length, steps[0], steps[1], lanes, splits, CHUNK, k])
                .words([(!ranking.descending).into(), ranking.nans_last.into()]),
        )?;
        if splits == 1 {
            return Ok(());
        }
        (length, from) = (splits * k, Some(to));
    }
}
