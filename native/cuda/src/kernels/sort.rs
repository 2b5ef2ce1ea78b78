//! Stable sorts: merges within a block for short lines, and passes over digits for long ones.

use tandem_base::{DType, Layout, Order, Result};

use super::job::{Arguments, Grid, Job};
use super::map;
use super::ranks::{self, Ranking};
use super::tensor::Tensor;
use super::vector::{Chunks, absent, along, blocks, contiguous, lines_of, zeros};
use crate::launch::BLOCK;

/// The elements that a thread merges.
const MERGED: usize = 9;
/// The longest line that a block sorts.
pub const SHORT: usize = 2 * BLOCK * MERGED;
/// From this length on, a radix sort counts in 64 bits, and its indices must be int64.
pub const HUGE: usize = 1 << 27;
const DIGITS: usize = 256;

/// What a sort gives. If there are both, they have the same strides.
#[derive(Clone, Copy)]
pub struct Sorted<'a> {
    pub values: Option<&'a Tensor>,
    /// Of int32 or int64.
    pub indices: Option<&'a Tensor>,
}

impl<'a> Sorted<'a> {
    pub fn both(values: &'a Tensor, indices: &'a Tensor) -> Self {
        Self { values: Some(values), indices: Some(indices) }
    }

    fn either(self) -> &'a Tensor {
        self.values.or(self.indices).expect("a sort has a result")
    }
}

/// Results that are shorter along `axis` get the start of each sorted line.
pub fn sort(
    job: &Job<'_>,
    x: &Tensor,
    axis: usize,
    ranking: Ranking,
    to: Sorted<'_>,
) -> Result<()> {
    if to.either().length() == 0 {
        return Ok(());
    }
    let x = along(x, axis);
    let [values, indices] = [to.values, to.indices].map(|out| out.map(|out| along(out, axis)));
    let to = Sorted { values: values.as_ref(), indices: indices.as_ref() };
    if lines_of(&x)[1] <= SHORT {
        return merge(job, &x, ranking, to);
    }
    let x = contiguous(job, &x, x.dtype)?;
    let is_direct = to.either().length() == x.length() && to.either().layout.is_dense(Order::C);
    let whole = |out: Option<&Tensor>| {
        let staged = |out: &Tensor| job.temporary(out.dtype, &x.layout.shape);
        out.map(|out| if is_direct { Ok(out.clone()) } else { staged(out) }).transpose()
    };
    let (values, indices) = (whole(to.values)?, whole(to.indices)?);
    let wholes = Sorted { values: values.as_ref(), indices: indices.as_ref() };
    radix(job, &x, ranking, x.dtype.size(), None, wholes)?;
    for (whole, out) in [(values, to.values), (indices, to.indices)] {
        if let (Some(mut start), Some(out), false) = (whole, out, is_direct) {
            start.layout.shape.clone_from(&out.layout.shape);
            map::copy(job, &start.bits(), &out.bits())?;
        }
    }
    Ok(())
}

/// Where the lines along the last axis start in `x` and in `out`, and the strides along them.
pub fn starts_and_steps(x: &Tensor, out: &Tensor) -> ([Layout; 2], [usize; 2]) {
    let last = x.layout.rank() - 1;
    let mut starts = [x, out].map(|tensor| tensor.layout.select(0..last));
    tandem_copy::coalesce(&mut starts);
    (starts, [x, out].map(|tensor| tensor.layout.strides[last] as usize))
}

fn merge(job: &Job<'_>, x: &Tensor, ranking: Ranking, to: Sorted<'_>) -> Result<()> {
    let ([lines, length], (starts, steps)) = (lines_of(x), starts_and_steps(x, to.either()));
    let lanes = length.div_ceil(MERGED);
    let threads = lanes.next_multiple_of(BLOCK);
    let step = (steps[0] as isize).unsigned_abs();
    let across = starts[0].strides.last().is_some_and(|stride| stride.unsigned_abs() < step);
    let wide_indices = to.indices.is_some_and(|indices| indices.dtype == DType::I64);
    let none = &absent();
    job.launch_grid(
        template!("merge_sort", "ranks"),
        format_args!("{} constexpr int ITEMS = {MERGED};", ranks::types(x.dtype)),
        Grid { blocks: lines.div_ceil(threads / lanes), threads, shared_bytes: 0 },
        (Arguments::new(&[&starts]))
            .operands([x, to.values.unwrap_or(none), to.indices.unwrap_or(none)])
            .words(ranking.words(x.dtype))
            .words([length, lines_of(to.either())[1]])
            .words(steps)
            .words([lanes, across.into(), wide_indices.into()]),
    )
}

/// Sorts dense lines into dense results, by the lowest `passes` bytes of their ranks.
///
/// With a dense `load`, its elements take the place of the indices. They have 8 bytes, or 4 if
/// lines are not [`HUGE`].
pub fn radix(
    job: &Job<'_>,
    x: &Tensor,
    ranking: Ranking,
    passes: usize,
    load: Option<&Tensor>,
    to: Sorted<'_>,
) -> Result<()> {
    let [lines, length] = lines_of(x);
    let is_wide = length >= HUGE || load.is_some_and(|load| load.dtype.size() == 8);
    let (word, name) = if is_wide { (DType::U64, "u64") } else { (DType::U32, "u32") };
    let types = format!("{} typedef {name} P;", ranks::types(x.dtype));
    // A tile must fit in 48 KB of shared memory, and its keys in the registers of three blocks.
    let items = match (x.dtype.size() == 8, is_wide) {
        (false, false) => 16,
        (true, true) => 8,
        _ => 12,
    };
    let tiles = length.div_ceil(BLOCK * items);
    let progress = zeros(job, word, (1 + lines * (passes + tiles)) * DIGITS)?;
    let arguments = || Arguments::default().operands([&progress]).words([lines, passes]);
    let chunks = Chunks::new(job, [lines, length], 16 * BLOCK);
    job.launch_grid(
        template!("radix_count", "ranks", "radix"),
        format_args!("{types}"),
        chunks.grid(),
        arguments().operands([x]).words(ranking.words(x.dtype)).words(chunks.words()),
    )?;

    let spare = |dtype, is_used| job.temporary(dtype, &[if is_used { x.length() } else { 0 }]);
    let last_keys = to.values.map_or_else(|| spare(x.dtype, passes > 2), |out| Ok(out.clone()))?;
    let (other_keys, none) = (spare(x.dtype, passes > 1)?, &absent());
    let other_words = spare(word, passes > 1 && to.indices.is_some())?;
    let widens = to.indices.is_some_and(|indices| indices.dtype.size() > word.size());
    let carries = to.indices.is_some();
    (0..passes).try_for_each(|pass| {
        job.launch_grid(
            template!("radix_place", "ranks", "prefix", "radix"),
            format_args!("{types} constexpr int ITEMS = {items}, CARRIES = {carries};"),
            blocks(lines * tiles),
            (arguments().operands([x, load.unwrap_or(none), &last_keys, &other_keys]))
                .operands([to.indices.unwrap_or(none), &other_words])
                .words(ranking.words(x.dtype))
                .words([length, tiles, pass, to.values.is_some().into(), widens.into()]),
        )
    })
}
