//! Launches the kernels that are built on `shares.cu`, which work on the lines of their operands.

use std::cmp::Reverse;
use std::fmt::{self, Write};

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Result, Scalar, Shape};

use super::geometry::{Geometry, MOST_SPLIT_GROUPS, Pass, Problem};
use super::job::{Arguments, Grid, Job};
use super::map;
use super::replay::WIDEST_PACK;
use super::tensor::{Tensor, stored};
use crate::launch::Template;

/// With fewer elements a launch takes longer than its work, so all shapes share one kernel.
const LARGE: usize = 1 << 16;
/// The bytes of the largest `Total` of `totals.cu`.
const TOTAL_SIZE: usize = 48;
/// Positions and offsets below this have 32 bits, with room for a tile past the end.
const NARROW_REACH: usize = (1 << 31) - (1 << 20);

type Layouts = SmallVec<[Layout; 6]>;

/// As in the template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Access {
    Run,
    Splat,
    Each,
    Fixed,
    Staged,
    Number,
}

/// Stands for an operand that is left out. A kernel reads the value, and stores nothing.
pub fn absent(value: f64) -> Tensor {
    Tensor::number(Scalar::Float(value))
}

/// Operands that are cut into lines, and how threads share those.
pub struct Tiling<'a> {
    job: &'a Job<'a>,
    /// With their names in the kernel. The first has the most elements, and decides the order.
    operands: SmallVec<[(&'a str, Tensor); 6]>,
    /// Each operand's axes along a line, and between lines. Neither has rank 0.
    depth: Layouts,
    kept: Layouts,
    problem: Problem,
    geometry: Geometry,
    stages: bool,
    /// How many groups of lines a block takes, one after another.
    rounds: usize,
}

impl<'a> Tiling<'a> {
    /// Lines run along `axes` of `shape`, to which the operands broadcast. If the pass writes lines,
    /// the first operand is the one that it writes.
    pub fn new(
        job: &'a Job<'a>,
        pass: Pass,
        shape: &[usize],
        axes: &[usize],
        named: &[(&'a str, &Tensor)],
    ) -> Result<Self> {
        let mut operands = SmallVec::<[_; 6]>::new();
        for &(name, tensor) in named {
            operands.push((name, tensor.with(tensor.layout.broadcast_to(shape)?)));
        }
        let total = operands[0].1.length();
        let writes = !matches!(pass, Pass::Reduce { .. });
        if writes && total >= LARGE {
            // Threads cannot follow two orders at once, and a copy transposes well.
            let wanted = innermost(&operands[0].1.layout);
            for (_, input) in &mut operands[1..] {
                if distinct(&input.layout) == total && innermost(&input.layout) != wanted {
                    *input = map::dense(job, input, input.dtype)?;
                }
            }
        }
        let weight = |x: &Tensor| (x.is_number(), Reverse(distinct(&x.layout)));
        let lead = (0..operands.len()).min_by_key(|&i| weight(&operands[i].1));
        operands.swap(0, lead.expect("a kernel has operands"));

        let select = |along: bool| {
            let mut chosen: Shape =
                (0..shape.len()).filter(|a| axes.contains(a) == along).collect();
            chosen.sort_by_key(|&axis| Reverse(distance(operands[0].1.layout.strides[axis])));
            let mut layouts: Layouts =
                operands.iter().map(|(_, x)| x.layout.select(chosen.iter().copied())).collect();
            tandem_copy::coalesce(&mut layouts);
            for layout in layouts.iter_mut().filter(|layout| layout.rank() == 0) {
                layout.shape.push(1);
                layout.strides.push(0);
            }
            layouts
        };
        let (depth, kept) = (select(true), select(false));
        let problem = Problem {
            pass,
            count: kept[0].length(),
            length: depth[0].length(),
            neighbours: neighbours(&depth[0], &kept[0], operands[0].1.dtype),
            pack: 1,
            size: operands[0].1.dtype.size(),
            streams: 1,
            ragged: false,
            processors: job.device.processors,
        };
        let geometry = Problem { count: problem.count.max(1), ..problem }.small();
        let mut tiling =
            Self { job, operands, depth, kept, problem, geometry, stages: false, rounds: 1 };
        if tiling.is_large() {
            tiling.specialize(writes);
        }
        Ok(tiling)
    }

    /// Whether its kernel is compiled for these very dtypes and this geometry.
    pub fn is_large(&self) -> bool {
        self.problem.count * self.problem.length >= LARGE
    }

    fn specialize(&mut self, writes: bool) {
        let elements = |i: usize| distinct(&self.operands[i].1.layout);
        let streams: SmallVec<[_; 6]> = (0..self.operands.len())
            .filter(|&i| elements(i) == elements(0) && !self.operands[i].1.is_number())
            .collect();
        let mut problem = self.problem;
        problem.streams = streams.len().saturating_sub(writes.into()).max(1);
        problem.size = streams.iter().map(|&i| self.operands[i].1.dtype.size()).max().unwrap_or(1);
        self.stages = problem.neighbours.is_none() && problem.suits_staging() && self.is_dense(0);
        if self.stages {
            (self.problem, self.geometry) = (problem, problem.staged());
            return;
        }

        // A thread keeps a total for each line of a pack that lies across them.
        let widest = match problem.neighbours {
            Some(_) if problem.pass == (Pass::Reduce { lean: true }) => {
                (WIDEST_PACK / problem.size).min(8)
            }
            Some(_) => (WIDEST_PACK / problem.size).min(4),
            None => WIDEST_PACK / problem.size,
        };
        let across = problem.neighbours.is_some();
        let all_run = |pack, ragged| streams.iter().all(|&i| self.runs(i, across, pack, ragged));
        let mut packs = std::iter::successors(Some(widest), |pack| Some(pack / 2));
        problem.pack = packs.find(|&pack| pack == 1 || all_run(pack, false)).unwrap_or(1);
        let is_long = !across && self.depth[0].rank() == 1 && problem.length >= 32 * widest;
        if problem.pack < widest && is_long && all_run(widest, true) {
            (problem.pack, problem.ragged) = (widest, true);
        }
        (self.problem, self.geometry) = (problem, problem.large());
    }

    /// Whether an operand's lines follow each other with no gaps, from an aligned start.
    fn is_dense(&self, operand: usize) -> bool {
        self.depth[operand].strides[..] == [1]
            && self.kept[operand].strides[..] == [self.problem.length as isize]
            && self.operands[operand].1.is_aligned_to(WIDEST_PACK)
    }

    /// Whether an operand moves in aligned packs: from each line's start or, if `ragged`, from where
    /// those of the first operand do.
    fn runs(&self, operand: usize, across: bool, pack: usize, ragged: bool) -> bool {
        let (inner, outer) =
            if across { (&self.kept, &self.depth) } else { (&self.depth, &self.kept) };
        let steps = |i: usize| {
            let start = self.operands[i].1.phase(pack) as isize;
            let strides = inner[i].strides.iter().rev().skip(1).chain(&outer[i].strides);
            strides.copied().chain([start]).map(move |step| step.rem_euclid(pack as isize))
        };
        let is_aligned = || match ragged {
            true => steps(operand).eq(steps(0)),
            false => steps(operand).all(|step| step == 0) && last(&inner[0]).0.is_multiple_of(pack),
        };
        let fits = pack * self.operands[operand].1.dtype.size() <= WIDEST_PACK;
        last(&inner[operand]).1 == 1 && fits && is_aligned()
    }

    fn access(&self, operand: usize) -> Access {
        let Problem { pack, ragged, .. } = self.problem;
        let across = self.problem.packs_across();
        let inner = if across { &self.kept } else { &self.depth };
        match () {
            () if self.operands[operand].1.is_number() => Access::Number,
            () if !self.is_large() => Access::Each,
            () if self.stages && self.is_dense(operand) => Access::Staged,
            () if self.runs(operand, across, pack, ragged) => Access::Run,
            () if !across && distinct(&self.depth[operand]) == 1 => Access::Fixed,
            () if last(&inner[operand]).1 == 0 => Access::Splat,
            () => Access::Each,
        }
    }

    /// Whether its kernel is compiled for these ranks. The commonest small calls have that too, since
    /// their time is that of one thread's instructions.
    fn has_own_ranks(&self) -> bool {
        let is_plain = self.depth[0].rank() == 1 && self.kept[0].rank() == 1;
        self.is_large() || (is_plain && self.operands[0].1.dtype == DType::F32)
    }

    /// The axes that the kernel has room for.
    fn room(&self) -> usize {
        let rank = self.depth[0].rank() + self.kept[0].rank();
        if self.has_own_ranks() { rank } else { rank.max(6) }
    }

    /// All that `shares.cu` and `totals.cu` take.
    fn definitions(&self) -> String {
        let (problem, large) = (&self.problem, self.is_large());
        let Geometry { lanes, spread, packs, lines, .. } = self.geometry;
        let (mut parts, mut staged_size) = (String::new(), 0);
        for (index, (name, tensor)) in self.operands.iter().enumerate() {
            let access = self.access(index);
            let is_typed = large || tensor.dtype.is_float() || tensor.dtype == DType::U64;
            let each = match access {
                Access::Number => "f64",
                _ if is_typed => stored(tensor.dtype),
                _ => "Any",
            };
            if access == Access::Staged {
                staged_size = tensor.dtype.size().max(staged_size);
            }
            let lead = if index == 0 { ", Lead" } else { "" };
            // Writing to a string cannot fail.
            let _ = write!(parts, " typedef Part<{index}, {each}, {access:?}> {name}{lead};");
        }
        let reach = |layout: &Layout| -> usize {
            layout.axes().map(|(size, stride)| size.saturating_sub(1) * stride.unsigned_abs()).sum()
        };
        let is_narrow = self.has_own_ranks()
            && (problem.count * problem.length) < NARROW_REACH
            && self.operands.iter().all(|(_, tensor)| reach(&tensor.layout) < NARROW_REACH);
        let [lanes_known, spread] = if large { [lanes, spread] } else { [0, 0] };
        let ranks = [self.depth[0].rank(), self.kept[0].rank()];
        let [depth, kept] = if self.has_own_ranks() { ranks } else { [0, 0] };
        format!(
            "#define PARTS{parts}\ntypedef {index} Index;\n\
             constexpr int OPERANDS = {operands}, AXES = {axes}, DEPTH = {depth}, KEPT = {kept}, \
             LANES = {lanes_known}, SPREAD = {spread}, N = {pack}, PACKS = {packs}, LINES = {lines}, \
             STAGED_SIZE = {staged_size}, TOTAL_SIZE = {TOTAL_SIZE}, MOST_SPLIT_GROUPS = {MOST_SPLIT_GROUPS};\n\
             constexpr bool ACROSS = {across}, RAGGED = {ragged}, WHOLE = {whole}, ONE_TILE = {one_tile}, \
             MAY_SPLIT = {may_split};\n",
            index = if is_narrow { "i32" } else { "i64" },
            operands = self.operands.len(),
            axes = self.room(),
            pack = problem.pack,
            across = problem.packs_across(),
            ragged = problem.ragged,
            whole = large && !problem.ragged && problem.packs().is_multiple_of(lanes * packs),
            may_split = !self.has_own_ranks() || self.geometry.splits > 1,
            one_tile = large && problem.tiles(&self.geometry) == 1,
        )
    }

    /// The template's `Lines`.
    fn arguments(&self) -> Arguments {
        let mut arguments = Arguments::default().operands(self.operands.iter().map(|(_, x)| x));
        let mut room = self.room();
        for layouts in [&self.depth, &self.kept] {
            for axis in (0..layouts[0].rank()).rev() {
                arguments = arguments.divisor(layouts[0].shape[axis]);
                for layout in layouts {
                    arguments = arguments.words([layout.strides[axis] as usize]);
                }
                room -= 1;
            }
        }
        for _ in 0..room {
            arguments = self.operands.iter().fold(arguments.divisor(1), |all, _| all.words([0]));
        }
        let Problem { count, length, .. } = self.problem;
        let Geometry { lanes, spread, splits, chunk, .. } = self.geometry;
        (arguments.divisor(self.problem.groups(&self.geometry)))
            .words([self.depth[0].rank(), self.kept[0].rank()])
            .words([count, length, lanes, spread, splits, chunk])
            .float(1.0 / length as f64)
    }

    /// The tiles of all lines if those are split among blocks, and else 0.
    pub fn split_tiles(&self) -> usize {
        if self.geometry.splits > 1 { self.geometry.splits * self.problem.count } else { 0 }
    }

    /// Has each block take several groups of lines, if there are enough and each is one plain tile.
    /// Gives the lines that the blocks take first.
    pub fn take_rounds(&mut self) -> Option<usize> {
        let (problem, Geometry { threads, lanes, lines, .. }) = (&self.problem, self.geometry);
        let is_plain = self.is_large() && !problem.ragged && problem.neighbours.is_none();
        // A multiprocessor has registers for 512 such threads, and a longer sum would round too much.
        let rounds = (problem.groups(&self.geometry) * threads).div_ceil(512 * problem.processors);
        let suits = is_plain && problem.tiles(&self.geometry) == 1 && threads <= 512 && rounds >= 4;
        suits.then(|| {
            self.rounds = rounds.div_ceil(rounds.div_ceil(64));
            self.blocks() * threads / lanes * lines
        })
    }

    fn blocks(&self) -> usize {
        self.problem.groups(&self.geometry).div_ceil(self.rounds) * self.geometry.splits
    }

    /// Queues a kernel whose arguments are `Lines` and what `rest` adds.
    pub fn launch(
        &self,
        template: Template,
        definitions: fmt::Arguments<'_>,
        rest: impl FnOnce(Arguments) -> Arguments,
    ) -> Result<()> {
        self.job.launch_grid(
            template,
            format_args!("{}{definitions}", self.definitions()),
            Grid { blocks: self.blocks(), threads: self.geometry.threads, shared_bytes: 0 },
            rest(self.arguments()),
        )
    }

    /// Runs a kernel that totals lines, whose arguments have `Partials` after `Lines`.
    pub fn total(
        &self,
        template: Template,
        definitions: fmt::Arguments<'_>,
        rest: impl Fn(Arguments) -> Arguments,
    ) -> Result<()> {
        let (mut partials, mut launches) = (absent(0.0), 1);
        if self.geometry.splits > 1 {
            let totals = self.split_tiles() + self.problem.count;
            partials = self.job.temporary(DType::U8, &[totals, TOTAL_SIZE])?;
            launches += usize::from(matches!(self.problem.pass, Pass::Rewrite { .. }));
        }
        (0..launches).try_for_each(|resumes| {
            self.launch(template, definitions, |all| {
                rest(all.operands([&partials]).words([resumes]))
            })
        })
    }
}

/// The size and stride of the last axis.
fn last(layout: &Layout) -> (usize, isize) {
    layout.axes().next_back().expect("lines have an axis")
}

/// How far apart a stride puts elements. Repeats of one element come last in any order of memory.
fn distance(stride: isize) -> usize {
    if stride == 0 { usize::MAX } else { stride.unsigned_abs() }
}

/// The elements, without those that a broadcast repeats.
fn distinct(layout: &Layout) -> usize {
    layout.axes().filter(|&(_, stride)| stride != 0).map(|(size, _)| size).product()
}

/// The axis along which elements are nearest.
fn innermost(layout: &Layout) -> Option<usize> {
    let long = (0..layout.rank()).rev().filter(|&axis| layout.shape[axis] > 1);
    long.min_by_key(|&axis| distance(layout.strides[axis]))
}

/// The lines that lie side by side, if neighbouring threads should take neighbouring lines.
fn neighbours(depth: &Layout, kept: &Layout, dtype: DType) -> Option<usize> {
    let ((run, along), (width, between)) = (last(depth), last(kept));
    // A few adjacent elements of a line share their sectors with those of the next line.
    let is_brief = depth.rank() > 1 && run * dtype.size() < 64 && distance(between) <= run;
    (distance(between) < distance(along) || is_brief).then_some(width)
}
