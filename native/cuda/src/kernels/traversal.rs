//! Chooses how `map.cu` goes through an expression's operands, and launches it.

use std::fmt::Write;
use std::iter::{empty, once, repeat};

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Order, Result, Scalar};

use super::expression::{Expression, value};
use super::job::{Arguments, Grid, Job, WARP, room_for};
use super::replay::WIDEST_PACK;
use super::tensor::{Tensor, stored};
use crate::launch::{BLOCK, MOST_WORDS};

/// Below this many elements, a kernel for these very dtypes and strides is not worth compiling.
pub const TUNED_LENGTH: usize = 1 << 15;
/// With more, a kernel for any dtypes takes too long to compile.
const MOST_UNTYPED: usize = 8;
/// The bytes that a thread loads before it uses any: enough to hide the latency of memory.
const WANTED_BYTES: usize = 64;
/// The bytes of operands that a thread has registers for.
const MOST_BYTES: usize = 256;
/// Bounds on a thread's copies of an expression times its cost: for unrolling, and for packs.
const UNROLLED_COST: usize = 288;
const PACKED_COST: usize = 768;
/// Shared memory has room for the tiles of this many operands.
const MOST_TURNED: usize = 4;

/// As in the template.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Course {
    Rows,
    Line,
    Tiles,
}

/// As in the template.
#[derive(Clone, Copy, Debug)]
enum Access {
    Any,
    Number,
    Counter,
    Splat,
    Aligned,
    Shifted,
    Reversed,
    Each,
    Joined,
}

/// How many operands one launch into `out` can take.
pub fn most_operands(out: &Tensor) -> usize {
    let room = room_for(out.layout.shape.iter().filter(|&&size| size > 1).count());
    ((MOST_WORDS - 3 * (room + 3)) / (room + 2) - 1).min(64)
}

/// An int64 operand that takes no memory: `first`, plus each index times its step. The output that
/// it is used with has no negative stride.
pub fn counter(first: i64, shape: &[usize], steps: &[isize]) -> (Tensor, DType) {
    let layout = Layout { shape: shape.into(), strides: steps.into(), offset: 0 };
    (Tensor::number(Scalar::Int(first)).with(layout), DType::I64)
}

/// The type of the indices of a kernel that has this many positions and reads these layouts.
pub fn index_type<'l>(count: usize, layouts: impl IntoIterator<Item = &'l Layout>) -> &'static str {
    // A block may run past the end by its own length.
    const BOUND: usize = (1 << 31) - (1 << 16);
    let reach = |layout: &Layout| -> usize {
        layout.axes().map(|(size, stride)| size.saturating_sub(1) * stride.unsigned_abs()).sum()
    };
    if layouts.into_iter().map(reach).fold(count, usize::max) < BOUND { "i32" } else { "i64" }
}

/// Queues the expression for each element of `out`. One that can fail reports to `status`.
pub fn run(job: &Job<'_>, expression: &Expression, out: &Tensor, status: usize) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let all = || once(out).chain(expression.operands.iter().map(|(operand, _)| operand));
    let broadcast = |operand: &Tensor| operand.layout.broadcast_to(&out.layout.shape);
    let mut layouts = all().map(broadcast).collect::<Result<SmallVec<[_; 4]>>>()?;
    tandem_copy::sort_axes(&mut layouts);
    tandem_copy::coalesce(&mut layouts);
    let innermost_first = |(operand, layout): (&Tensor, Layout)| match layout.rank() {
        0 => operand.with(Layout { strides: [0][..].into(), ..Layout::vector(layout.offset, 1) }),
        rank => operand.with(layout.select((0..rank).rev())),
    };
    let operands = all().zip(layouts).map(innermost_first).collect();
    let mut traversal = Traversal {
        operands,
        course: Course::Rows,
        is_typed: out.length() >= TUNED_LENGTH || expression.operands.len() > MOST_UNTYPED,
        lanes: 1,
        unroll: 1,
        threads: BLOCK,
        tile: [1, 1],
        turned: SmallVec::new(),
    };
    if out.length() >= TUNED_LENGTH {
        traversal.tune(expression.cost, job.device.width());
    }
    traversal.launch(job, expression, status)
}

struct Traversal {
    /// The output and then the operands, all of one shape, with the output's innermost axis first.
    operands: SmallVec<[Tensor; 4]>,
    course: Course,
    /// Whether the kernel is compiled for the operands' dtypes.
    is_typed: bool,
    lanes: usize,
    unroll: usize,
    threads: usize,
    /// Its sides along axes 0 and 1.
    tile: [usize; 2],
    /// The operands that go through shared memory.
    turned: SmallVec<[usize; MOST_TURNED]>,
}

impl Traversal {
    fn out(&self) -> &Layout {
        &self.operands[0].layout
    }

    /// `busy` threads fill the device.
    fn tune(&mut self, cost: usize, busy: usize) {
        let sizes = || self.operands.iter().filter(|x| !x.is_number()).map(|x| x.dtype.size());
        let (read, width) = (sizes().skip(1).sum::<usize>().max(1), self.out().shape[0]);
        let most = (WIDEST_PACK / sizes().fold(1, usize::max)).min(MOST_BYTES / read);
        self.lanes = power_below(most.min(PACKED_COST / cost));
        if self.out().strides[0] != 1 {
            self.lanes = 1;
        }
        let is_turned = self.find_turned();
        if !is_turned && !width.is_multiple_of(self.lanes) && width < 8 * self.lanes {
            if self.out().is_dense(Order::F) {
                self.course = Course::Line;
            } else if width < 2 * self.lanes {
                self.lanes = 1 << width.trailing_zeros();
            }
        }
        let longest = if self.lanes == 1 { 8 } else { 4 };
        let most = longest.min(UNROLLED_COST / (self.lanes * cost));
        if is_turned {
            self.shape_tile(power_below(most.min(longest / self.turned.len())));
        } else if self.out().length() / self.lanes > busy {
            self.unroll = power_below(most.min(WANTED_BYTES / (self.lanes * read)));
        }
    }

    /// Looks for an axis along which operands lie closer than along axis 0, and makes it axis 1.
    fn find_turned(&mut self) -> bool {
        const SECTOR: usize = 32;
        let gains = |x: &Tensor, axis: usize| {
            let [own, other] = [0, axis].map(|axis| x.layout.strides[axis].unsigned_abs());
            !x.is_number() && (1..own).contains(&other) && other * x.dtype.size() < SECTOR
        };
        let shape = &self.out().shape;
        // Where a tile would be smaller than this, a warp's loads meet in the cache anyway.
        let axes =
            || (1..shape.len()).filter(|&axis| shape[0] >= 16 && shape[0] * shape[axis] >= 256);
        let closest = |x: &Tensor| {
            let axes = axes().filter(|&axis| gains(x, axis));
            axes.min_by_key(|&axis| x.layout.strides[axis].unsigned_abs())
        };
        let Some(axis) = self.operands.iter().find_map(closest) else { return false };
        let turned = (1..self.operands.len()).filter(|&slot| gains(&self.operands[slot], axis));
        self.turned = turned.take(MOST_TURNED).collect();
        for Tensor { layout, .. } in &mut self.operands {
            layout.shape[1..=axis].rotate_right(1);
            layout.strides[1..=axis].rotate_right(1);
        }
        true
    }

    /// As square as the sizes allow, for a block whose threads have `unroll` packs.
    fn shape_tile(&mut self, unroll: usize) {
        let (area, shape) = (BLOCK * self.lanes * unroll, &self.out().shape);
        let [width, height] = [shape[0] + self.lead(), shape[1]].map(usize::next_power_of_two);
        let wide = width.min(area / height.min(1 << (area.ilog2() / 2)));
        let high = if self.is_joined() { shape[1] } else { height.min(area / wide) };
        let packs = wide / self.lanes * high;
        self.threads = power_below(packs / unroll.min(2)).clamp(WARP, BLOCK);
        (self.course, self.tile) = (Course::Tiles, [wide, high]);
        self.unroll = packs.div_ceil(self.threads);
    }

    /// Whether axis 1 is so short that the turned operands' packs run on into their next columns.
    fn is_joined(&self) -> bool {
        let height = self.out().shape[1];
        let is_dense =
            |&slot: &usize| self.operands[slot].layout.strides[..2] == [height as isize, 1];
        height <= 8 && self.lanes > 2 && self.turned.iter().all(is_dense)
    }

    /// The most lanes that come before a row of the output in its first pack.
    fn lead(&self) -> usize {
        let rows_agree = self.out().strides[1..].iter().all(|&stride| self.is_whole(stride));
        match rows_agree || self.course == Course::Line {
            true => self.operands[0].phase(self.lanes),
            false => self.lanes - 1,
        }
    }

    fn is_whole(&self, stride: isize) -> bool {
        stride % self.lanes as isize == 0
    }

    /// How an operand is read, and the lanes of its packs along axis 1 if it is turned.
    fn access(&self, slot: usize) -> (Access, usize) {
        let (x, out) = (&self.operands[slot], &self.operands[0]);
        let (strides, size) = (&x.layout.strides, x.dtype.size());
        let is_still = strides.iter().all(|&stride| stride == 0);
        let by_step = |step: isize, lanes: usize, is_aligned: bool| match step {
            _ if lanes == 1 => Access::Each,
            0 => Access::Splat,
            1 if is_aligned => Access::Aligned,
            // Two lanes take no more loads by themselves.
            1 if lanes > 2 => Access::Shifted,
            -1 if lanes > 2 => Access::Reversed,
            _ => Access::Each,
        };
        if self.turned.contains(&slot) {
            if self.is_joined() {
                return (Access::Joined, self.lanes);
            }
            let lanes = self.tile[1].min(WIDEST_PACK / size);
            let mut others = once(&strides[0]).chain(&strides[2..]);
            let is_aligned = x.phase(lanes) == 0 && others.all(|&s| s % lanes as isize == 0);
            return (by_step(strides[1], lanes, is_aligned), lanes);
        }
        let mut gaps = strides.iter().zip(&out.layout.strides).map(|(own, other)| own - other);
        let in_phase = || x.phase(self.lanes) == out.phase(self.lanes);
        let access = match () {
            () if x.is_number() && !is_still => Access::Counter,
            () if !self.is_typed => Access::Any,
            () if x.is_number() => Access::Number,
            () if self.course == Course::Line && !is_still && gaps.clone().any(|gap| gap != 0) => {
                Access::Each
            }
            () => by_step(strides[0], self.lanes, in_phase() && gaps.all(|gap| self.is_whole(gap))),
        };
        (access, 0)
    }

    fn launch(&self, job: &Job<'_>, expression: &Expression, status: usize) -> Result<()> {
        let &Self { course, lanes, unroll, threads, tile: [wide, high], .. } = self;
        let (shape, length, lead) = (&self.out().shape, self.out().length(), self.lead());
        let width = if course == Course::Line { length } else { shape[0] };
        let (counts, packs, blocks) = if course == Course::Tiles {
            let counts = [(width + lead).div_ceil(wide), shape[1].div_ceil(high)];
            (counts, 0, counts[0] * counts[1] * (length / width / shape[1]))
        } else {
            let count = (width + lead).div_ceil(lanes);
            let packs = length / width * count;
            ([count, 1], packs, packs.div_ceil(threads * unroll))
        };
        let room =
            if self.is_typed && shape.len() < 4 { shape.len() } else { room_for(shape.len()) };
        let (mut arguments, mut terms) = (Arguments::with_room(room, empty()), String::new());
        let dtypes = once(expression.dtype).chain(expression.operands.iter().map(|term| term.1));
        for (slot, (x, dtype)) in self.operands.iter().zip(dtypes).enumerate() {
            let (access, turned) = self.access(slot);
            let (kept, operand) = match access {
                Access::Any | Access::Counter => (value(dtype), None),
                Access::Number => (value(dtype), Some(x.number_as(dtype))),
                _ => (stored(x.dtype), None),
            };
            let comma = if slot == 0 { "" } else { ", " };
            // Writing to a string cannot fail.
            let _ = write!(
                terms,
                "{comma}Term<{slot}, {kept}, {}, {access:?}, {turned}>",
                value(dtype)
            );
            arguments = match operand {
                Some(bits) => arguments.words([bits as usize, 0]),
                None => arguments.operands([x]),
            };
            let strides = x.layout.strides.iter().copied().chain(repeat(0)).take(room);
            arguments = strides.fold(arguments, |all, stride| all.words([stride as usize]));
        }
        let sizes = shape.iter().copied().chain(repeat(1)).take(room).chain(counts);
        let index = index_type(packs.max(length), self.operands.iter().map(|x| &x.layout));
        let halo = if lead > 0 { lanes } else { 0 };
        job.launch_grid(
            template!("map", "math", "complex", "packs"),
            format_args!(
                "typedef {index} I;\nconstexpr int N = {lanes}, UNROLL = {unroll}, WIDE = {wide}, \
                 HIGH = {high}, HALO = {halo}, OPERANDS = {};\nconstexpr bool CAN_FAIL = {};\n\
                 #define COURSE {course:?}\n#define TERMS {terms}\n#define EXPRESSION {}",
                self.operands.len(),
                expression.can_fail,
                expression.source
            ),
            Grid { blocks, threads, shared_bytes: 0 },
            sizes.fold(arguments, Arguments::divisor).words([packs, length, status]),
        )
    }
}

/// The greatest power of two up to `bound`, or 1.
fn power_below(bound: usize) -> usize {
    1 << bound.max(1).ilog2()
}
