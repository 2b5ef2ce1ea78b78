//! Padding and its like: a roll is a wrapping pad that keeps the size, and a triangle has a border of
//! zeros that moves with the row.

use std::iter::{empty, repeat};

use smallvec::SmallVec;
use tandem_base::{Layout, Order, Result, Scalar};
use tandem_ops::shaping::PadMode;

use super::job::{Arguments, Grid, Job, room_for};
use super::map;
use super::replay::WIDEST_PACK;
use super::tensor::{Tensor, stored};
use super::traversal::{TUNED_LENGTH, index_type};
use crate::launch::BLOCK;

#[derive(Clone, Copy)]
enum Rule {
    Pad(PadMode),
    Triangle { upper: bool, diagonal: i64 },
}

#[derive(Clone, Copy)]
struct Axis {
    /// Of the input.
    size: usize,
    stride: isize,
    /// The output's positions before the input's first, and in all.
    before: usize,
    padded: usize,
}

impl Axis {
    const SPARE: Self = Self { size: 1, stride: 0, before: 0, padded: 1 };

    fn is_unchanged(self) -> bool {
        self.before == 0 && self.padded == self.size
    }

    /// This axis and the next outer one as one, if that gives the same result.
    fn merged(self, outer: Self, mode: PadMode) -> Option<Self> {
        let keeps_order = outer.is_unchanged() || matches!(mode, PadMode::Constant | PadMode::Wrap);
        let follows = outer.stride == self.stride.wrapping_mul(self.size as isize);
        let [size, before, padded] =
            [outer.size, outer.before, outer.padded].map(|n| n * self.size);
        (self.is_unchanged() && keeps_order && follows).then_some(Self {
            size,
            before,
            padded,
            ..self
        })
    }
}

pub fn roll(job: &Job<'_>, shifts: &[i64], x: &Tensor, out: &Tensor) -> Result<()> {
    let wrapped = |(shift, &size): (&i64, &usize)| shift.rem_euclid(size.max(1) as i64) as usize;
    let before: SmallVec<[_; 4]> = shifts.iter().zip(&x.layout.shape).map(wrapped).collect();
    pad(job, PadMode::Wrap, &before, x, &Tensor::number(Scalar::Int(0)), out)
}

/// `border` is the value of a constant one.
pub fn pad(
    job: &Job<'_>,
    mode: PadMode,
    before: &[usize],
    x: &Tensor,
    border: &Tensor,
    out: &Tensor,
) -> Result<()> {
    if x.length() == 0 {
        return map::copy(job, border, out);
    }
    let mut order: SmallVec<[_; 4]> = (0..x.layout.rank()).collect();
    if out.layout.is_dense(Order::C) {
        order.reverse();
    }
    order.retain(|axis| out.layout.shape[*axis] > 1);
    let x = readable(job, x, order.first().copied(), out)?;
    let mut axes = SmallVec::<[Axis; 4]>::new();
    for axis in order {
        let (size, stride) = (x.layout.shape[axis], x.layout.strides[axis]);
        let outer = Axis { size, stride, before: before[axis], padded: out.layout.shape[axis] };
        match axes.last().and_then(|inner| inner.merged(outer, mode)) {
            Some(both) => *axes.last_mut().expect("it was merged with one") = both,
            None => axes.push(outer),
        }
    }
    if x.is_number() || axes.iter().all(|axis| axis.is_unchanged()) {
        return map::copy(job, &x, out);
    }
    // A number passes as the one word of its bits.
    let border = match border.is_number() && out.dtype.size() <= size_of::<u64>() {
        true => Tensor::number(Scalar::Int(border.number_as(out.dtype) as i64)),
        false => map::cast(job, border, out.dtype)?,
    };
    launch(job, Rule::Pad(mode), &axes, [&x.bits(), out, &border])
}

/// Keeps what is on and above `diagonal`, or on and below it.
pub fn triangle(job: &Job<'_>, upper: bool, diagonal: i64, x: &Tensor, out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (leading, [rows, columns]) = (x.layout.rank() - 2, x.sides());
    let x = readable(job, x, (columns > 1).then_some(leading + 1), out)?;
    let mut matrices = [x.layout.select(0..leading)];
    tandem_copy::coalesce(&mut matrices);
    let whole = |(size, stride)| Axis { size, stride, before: 0, padded: size };
    let axes: SmallVec<[_; 4]> =
        matrices[0].axes().chain(x.layout.axes().skip(leading)).rev().map(whole).collect();
    let diagonal = diagonal.clamp(-(rows as i64), columns as i64);
    let zero = Tensor::number(Scalar::Int(0));
    launch(job, Rule::Triangle { upper, diagonal }, &axes, [&x.bits(), out, &zero])
}

/// `x`, or a copy in the order of `out` if its elements along the innermost axis are far apart.
/// Two passes that use whole sectors take less time than one that does not.
fn readable(job: &Job<'_>, x: &Tensor, innermost: Option<usize>, out: &Tensor) -> Result<Tensor> {
    let step = innermost.map_or(0, |axis| x.layout.strides[axis].unsigned_abs());
    if x.length() < TUNED_LENGTH || step <= 4 {
        return Ok(x.clone());
    }
    let order = if out.layout.is_dense(Order::C) { Order::C } else { Order::F };
    let mut dense = job.temporary(x.dtype, &x.layout.shape)?;
    dense.layout = Layout::dense(&x.layout.shape, order);
    map::copy(job, x, &dense).map(|()| dense)
}

fn launch(job: &Job<'_>, rule: Rule, axes: &[Axis], operands: [&Tensor; 3]) -> Result<()> {
    let ([x, out, _], inner) = (operands, axes[0]);
    let (width, widest) = (inner.padded, WIDEST_PACK / x.dtype.size());
    let is_tuned = out.length() >= TUNED_LENGTH;
    let lanes = match () {
        () if !is_tuned => 1,
        () if width >= 2 * widest => widest,
        () => widest.min(1 << width.trailing_zeros()),
    };
    let runs = lanes > 2 && inner.stride == 1 && inner.size >= lanes;
    let lead = if width.is_multiple_of(lanes) { out.phase(lanes) } else { lanes - 1 };
    let count = (width + lead).div_ceil(lanes);
    let (packs, unroll) = (out.length() / width * count, if lanes > 2 { 2 } else { 4 });
    let room = if is_tuned && axes.len() < 4 { axes.len() } else { room_for(axes.len()) };
    let (mode, name, diagonal) = match rule {
        Rule::Pad(mode) => (mode, format!("{mode:?}"), 0),
        Rule::Triangle { upper, diagonal } => {
            (PadMode::Constant, if upper { "Upper" } else { "Lower" }.into(), diagonal)
        }
    };
    let mut arguments = Arguments::with_room(room, empty());
    for (index, axis) in axes.iter().copied().chain(repeat(Axis::SPARE)).take(room).enumerate() {
        let Axis { size, stride, before, padded } = axis;
        let period = match mode {
            PadMode::Constant | PadMode::Edge => None,
            PadMode::Reflect => Some((2 * size - 2).max(1)),
            PadMode::Symmetric => Some(2 * size),
            PadMode::Wrap => Some(size),
        };
        let shift = period.map_or(before.wrapping_neg(), |period| period - before % period);
        arguments = (arguments.divisor(if index == 0 { count } else { padded }))
            .divisor(period.unwrap_or(1))
            .words([size, stride as usize, shift]);
    }
    // A shifted position is less than a size and a period.
    let farthest =
        axes.iter().map(|axis| 3 * axis.padded).fold(out.length().max(packs), usize::max);
    job.launch_grid(
        template!("pad", "packs"),
        format_args!(
            "typedef {} I; typedef {} S; constexpr int N = {lanes}, UNROLL = {unroll};\n\
             constexpr bool RUNS = {runs};\n#define MODE {name}",
            index_type(farthest, [&x.layout]),
            stored(x.dtype)
        ),
        Grid { blocks: packs.div_ceil(unroll * BLOCK), threads: BLOCK, shared_bytes: 0 },
        arguments.operands(operands).words([width, packs, diagonal as usize]),
    )
}
