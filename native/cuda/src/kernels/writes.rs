//! The writes of a scatter whose positions have become keys, in an order that does not vary.

use tandem_base::{DType, Layout, Order, Result};

use super::job::{Arguments, Grid, Job, WARP};
use super::picks::{Words, pack_layouts, widest_pack};
use super::ranks::Ranking;
use super::replay::WIDEST_PACK;
use super::sort::{self, HUGE, SHORT, Sorted};
use super::tensor::{Tensor, stored};
use super::vector::{Chunks, LONG, absent, blocks, contiguous};
use crate::launch::BLOCK;

/// Keys are not sorted if their lines are at most this long: each thread reads its whole line.
const UNSORTED: usize = 32;
/// The values of one key are added in their order, as on the CPU, if they are at most this many.
const LONGEST_RUN: usize = 1024;
/// The most shared memory that a line of the table may take.
const SHORT_BYTES: usize = 40 << 10;
/// As in the template.
const FAN_BITS: usize = 7;
const OWN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Combine {
    Replace,
    Add,
    /// Adds to a table of zeros, and rounds each sum once.
    Total,
}

/// Tensors of one shape, in which two values can meet only along `axis`.
pub struct Writes {
    pub values: Tensor,
    /// Where a key of 0 writes.
    pub table: Tensor,
    /// Dense lines along the axis, which may be broadcast along others.
    pub keys: Tensor,
    pub axis: usize,
    /// The keys' bound, and what each step of one moves by in the table.
    pub size: usize,
    pub stride: isize,
    /// Whether some keys below the bound are of no element, or of another line's.
    pub has_gaps: bool,
}

impl Writes {
    /// It writes nothing if the `status` is set.
    pub fn run(self, job: &Job<'_>, combine: Combine, status: usize) -> Result<()> {
        match self.short_lines(job, combine) {
            Some(chunks) => self.in_shared_memory(job, combine, chunks, status),
            None => self.by_runs(job, combine, status),
        }
    }

    fn key_count(&self) -> usize {
        self.keys.layout.axes().filter(|&(_, stride)| stride != 0).map(|(size, _)| size).product()
    }

    /// How warps share the values out, if that is quicker than a sort.
    fn short_lines(&self, job: &Job<'_>, combine: Combine) -> Option<Chunks> {
        let (total, length) = (self.values.length(), self.keys.layout.shape[self.axis]);
        // Whole lines of the table are written back.
        let suits = !self.has_gaps
            && total >= LONG
            && length > UNSORTED
            && total <= 4 * self.key_count()
            && self.size <= (4 * length).min(SHORT_BYTES / sum_type(self.table.dtype).size());
        if !suits || self.is_moot(combine) {
            return None;
        }
        let lines = total / length;
        // Some key is then so frequent that the CPU's order is not kept anyway.
        if combine != Combine::Replace && length / LONGEST_RUN > self.size {
            return Some(Chunks::new(job, [lines, length], (4 * self.size).next_multiple_of(2048)));
        }
        // A warp takes about as long for a value as the whole device does to sort a hundred.
        (length <= 4096 || lines >= 100).then_some(Chunks {
            lines,
            length,
            splits: 1,
            chunk: length,
        })
    }

    /// If the values along the axis are all one, it does not matter which is last.
    fn is_moot(&self, combine: Combine) -> bool {
        combine == Combine::Replace && self.values.layout.strides[self.axis] == 0
    }

    fn in_shared_memory(
        &self,
        job: &Job<'_>,
        combine: Combine,
        chunks: Chunks,
        status: usize,
    ) -> Result<()> {
        let Self { values, table, keys, axis, size, stride, .. } = self;
        let adds = combine != Combine::Replace;
        let each = if adds { added(table).dtype } else { table.bits().dtype };
        let (sum, is_split) = (sum_type(each), chunks.splits > 1);
        let rounds_once = is_split || combine == Combine::Total;
        let others = || (0..keys.layout.rank()).filter(|other| other != axis);
        let mut starts = [values, table, keys].map(|tensor| tensor.layout.select(others()));
        tandem_copy::coalesce(&mut starts);
        let partials =
            job.temporary(sum, &[chunks.lines, chunks.splits, size * usize::from(is_split)])?;
        let launch = |blocks, shared_bytes, is_closing: bool| {
            let [s, a, i] = [each, sum, keys.dtype].map(stored);
            job.launch_grid(
                template!("scatter_short"),
                format_args!(
                    "typedef {s} S; typedef {a} A; typedef {i} I; constexpr bool ADDS = {adds};"
                ),
                Grid { blocks, threads: WARP, shared_bytes },
                (Arguments::new(&[&starts]).operands([values, table, keys, &partials]))
                    .words([status])
                    .words(chunks.words())
                    .words([values.layout.strides[*axis] as usize, *size, *stride as usize])
                    .words([rounds_once.into(), is_closing.into()]),
            )
        };
        launch(chunks.lines * chunks.splits, size * sum.size(), false)?;
        if is_split { launch(chunks.lines * size, 0, true) } else { Ok(()) }
    }

    /// Sorts each line of keys. It gives their order, unless it has sorted the values with them.
    fn sort(&mut self, job: &Job<'_>) -> Result<Tensor> {
        let length = self.keys.layout.shape[self.axis];
        let count = self.key_count();
        let keys = self.keys.with(Layout::dense(&[count / length, length], Order::C));
        let sorted = job.temporary(keys.dtype, &keys.layout.shape)?;
        self.keys = sorted.with(self.keys.layout.clone());
        // Values that move with their keys are not read at random afterwards.
        let (dtype, is_single) = (self.values.dtype, count == self.values.length());
        let moves = length > SHORT
            && is_single
            && !dtype.is_complex()
            && dtype.size() >= if length < HUGE { 4 } else { 8 };
        let order = job.temporary(if moves { dtype } else { keys.dtype }, &keys.layout.shape)?;
        let to = Sorted::both(&sorted, &order);
        if length <= SHORT {
            return sort::sort(job, &keys, 1, Ranking::ASCENDING, to).map(|()| order);
        }
        let passes = (self.size.max(1).ilog2() / 8 + 1) as usize;
        let load = moves.then(|| contiguous(job, &self.values, dtype)).transpose()?;
        sort::radix(job, &keys, Ranking::ASCENDING, passes, load.as_ref(), to)?;
        if !moves {
            return Ok(order);
        }
        self.values = order.with(self.keys.layout.clone());
        Ok(absent())
    }

    fn by_runs(mut self, job: &Job<'_>, combine: Combine, status: usize) -> Result<()> {
        let (axis, dtype) = (self.axis, self.table.dtype);
        let length = self.keys.layout.shape[axis];
        let is_moot = self.is_moot(combine);
        let is_sorted = length > UNSORTED && !is_moot;
        let order = if is_sorted { self.sort(job)? } else { absent() };

        let Self { values, table, keys, size, stride, .. } = &self;
        let mut steps = [values.layout.strides[axis], *stride];
        // As in the template, but for the last.
        let mut layouts: Vec<_> = [values, table, keys, keys].map(|x| x.layout.clone()).into();
        layouts[OWN].strides.fill(0);
        for (number, layout) in layouts.iter_mut().enumerate() {
            layout.strides[axis] = (number == OWN).into();
        }
        tandem_copy::coalesce(&mut layouts);
        let mut pack = widest_pack(&[values, table], &layouts, &steps);
        let is_widest = pack * dtype.size() == WIDEST_PACK;
        if combine != Combine::Replace
            && !(is_widest && dtype.is_float() && values.length() >= LONG)
        {
            pack = 1;
        }
        pack_layouts(&mut layouts, pack);
        let types = if combine == Combine::Replace {
            let words = Words::new(dtype, pack);
            let strides = layouts[..2].iter_mut().flat_map(|layout| &mut layout.strides);
            strides.chain(&mut steps).for_each(|stride| *stride = words.stride(*stride));
            format!("{} typedef S A; constexpr bool ADDS = false;", words.types())
        } else {
            let (each, sum) = (stored(added(table).dtype), stored(sum_type(added(table).dtype)));
            format!("typedef {each} S; typedef {sum} A; constexpr int N = {pack}, ADDS = true;")
        };

        // Lines of values are numbered, so that each has its own pieces.
        let along = layouts[OWN].strides.iter().position(|&stride| stride != 0);
        let mut shape = layouts[OWN].shape.clone();
        along.iter().for_each(|&axis| shape[axis] = 1);
        let numbers = Layout::dense(&shape, Order::C);
        layouts.push(numbers.broadcast_to(&layouts[OWN].shape)?);
        let count_at = |level: usize| length >> (level * FAN_BITS);
        let is_long =
            |&level: &usize| combine != Combine::Replace && count_at(level) >= LONGEST_RUN;
        let levels = (0..).take_while(is_long).count();
        let all_pieces = (1..=levels).map(count_at).sum();
        let pieces = job.temporary(sum_type(dtype), &[all_pieces, numbers.length(), pack])?;
        (1..=levels).chain([0]).try_for_each(|level| {
            if let Some(axis) = along {
                layouts.iter_mut().for_each(|layout| layout.shape[axis] = count_at(level));
            }
            job.launch_grid(
                template!("scatter"),
                format_args!("{types} typedef {} I;", stored(keys.dtype)),
                blocks(layouts[0].length().div_ceil(BLOCK)),
                (Arguments::new(&[&layouts]).operands([values, table, keys, &order, &pieces]))
                    .words([status, length, steps[0] as usize, *size, steps[1] as usize])
                    .words([(combine == Combine::Total).into(), is_sorted.into()])
                    .words([if is_moot { 0 } else { length }, LONGEST_RUN])
                    .words([numbers.length(), level, levels]),
            )
        })
    }
}

/// Integers wrap around, so their sign does not matter.
fn added(table: &Tensor) -> Tensor {
    if table.dtype.is_integer() { table.bits() } else { table.clone() }
}

/// What values of a dtype are added in.
fn sum_type(dtype: DType) -> DType {
    match dtype {
        DType::Bool => DType::U64,
        DType::F16 | DType::BF16 => DType::F32,
        _ => dtype,
    }
}
