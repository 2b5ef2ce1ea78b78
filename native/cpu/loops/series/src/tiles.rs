//! Shows a kernel segments of lines side by side: a row of a tile has one element of each.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_copy::pool::pieces;
use tandem_copy::{Axes, Axis, Panel, transfer};
use tandem_reduce::tasks::run_with_room;
use tandem_simd::pulp::Simd;

use crate::vector::Vector;

/// A whole cache line of float32, for lines that lie across memory.
pub(crate) const LANES: usize = 16;
/// The rows that a tile aims for. Segments that start a power of two apart would share cache sets.
pub(crate) const ROWS: usize = 248;
/// Elements in a task: enough to pay for handing it to a worker.
pub(crate) const TASK: usize = 1 << 13;
/// The rows that a cast can stage at once, with all their lanes.
const STAGED_ROWS: usize = 64;

pub(crate) type Row = [f64; LANES];

/// The vector of that number in a row.
#[inline(always)]
pub(crate) fn get<S: Simd>(s: S, row: &Row, column: usize) -> Vector<S> {
    Vector(s, S::as_simd_f64s(row).0[column])
}

#[inline(always)]
pub(crate) fn set<S: Simd>(row: &mut Row, column: usize, value: Vector<S>) {
    S::as_mut_simd_f64s(row).0[column] = value.1;
}

/// Several numbers of each lane, such as the parts of a running total.
pub(crate) struct States<const N: usize>([Row; N]);

impl<const N: usize> States<N> {
    pub fn new(of_lane: impl Fn(usize) -> [f64; N]) -> Self {
        let mut rows = [[0.0; LANES]; N];
        for lane in 0..LANES {
            rows.iter_mut().zip(of_lane(lane)).for_each(|(row, value)| row[lane] = value);
        }
        Self(rows)
    }

    pub fn lane(&self, lane: usize) -> [f64; N] {
        from_fn(|i| self.0[i][lane])
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, s: S, column: usize) -> [Vector<S>; N] {
        let mut state = [Vector::of(s, 0.0); N];
        for (part, row) in state.iter_mut().zip(&self.0) {
            *part = get(s, row, column);
        }
        state
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, column: usize, state: [Vector<S>; N]) {
        for (row, part) in self.0.iter_mut().zip(state) {
            set(row, column, part);
        }
    }
}

/// The operands of [`Lines`].
pub(crate) const FIRST: usize = 0;
pub(crate) const SECOND: usize = 1;
pub(crate) const OUT: usize = 2;

/// Two inputs and an output of one shape that is not empty, as lines along an axis.
pub(crate) struct Lines<'a> {
    views: [&'a View<'a>; 3],
    /// Where each run of evenly spaced lines starts.
    starts: Axes<3>,
    run: Axis<3>,
    pub steps: [isize; 3],
    pub length: usize,
    pub count: usize,
}

impl<'a> Lines<'a> {
    pub fn new([first, second]: [&'a View<'a>; 2], out: &'a ViewMut<'a>, axis: usize) -> Self {
        let views = [first, second, &**out];
        assert!(out.length() > 0 && views.iter().all(|view| view.shape() == out.shape()));
        let strides = |axis: usize| views.map(|view| view.layout().strides[axis]);
        let mut starts = Axes::new(views.map(|view| view.layout().offset as isize));
        for (other, &size) in out.shape().iter().enumerate().filter(|&(other, _)| other != axis) {
            starts.push(size, strides(other));
        }
        starts.sort();
        starts.coalesce();
        let (count, length) = (starts.length(), out.shape()[axis]);
        let (run, steps) = (starts.pop(), if length > 1 { strides(axis) } else { [1; 3] });
        Self { views, starts, run, steps, length, count }
    }

    /// How many lines could share a tile.
    pub fn neighbours(&self) -> usize {
        self.run.size
    }

    /// Where a line starts in each operand.
    pub fn offsets(&self, line: usize) -> [isize; 3] {
        let (starts, along) = (self.starts.offsets_at(line / self.run.size), line % self.run.size);
        from_fn(|i| starts[i] + along as isize * self.run.strides[i])
    }

    /// Cuts each line into `segments` of a `length`, and runs `work` on each tile with `rows` of room.
    pub fn run(
        &self,
        context: Context<'_>,
        [segments, length]: [usize; 2],
        rows: usize,
        work: &(dyn Fn(&Tile<'_>, &mut [Row]) + Sync),
    ) -> Result<()> {
        let neighbours = self.run.size;
        let counts = [pieces(neighbours, LANES) * segments, pieces(segments, LANES) * neighbours];
        // Lines that lie across memory need no transposition, which is worth some idle lanes.
        let is_interleaved =
            self.run.strides[FIRST].unsigned_abs() < self.steps[FIRST].unsigned_abs();
        let has_lines = counts[0] <= counts[1] * if is_interleaved { 2 } else { 1 };
        let per_run = counts[usize::from(!has_lines)];
        let (tiles, grain) = (self.starts.length() * per_run, pieces(TASK, LANES * length));
        run_with_room(context, pieces(tiles, grain), rows * LANES, &|room, task| {
            let room = cast_slice_mut(&mut room[..rows * LANES]);
            for index in task * grain..tiles.min((task + 1) * grain) {
                let (first_line, index) = (index / per_run * neighbours, index % per_run);
                let (line, segment, left) = if has_lines {
                    let groups = per_run / segments;
                    let line = index % groups * LANES;
                    (line, index / groups, neighbours - line)
                } else {
                    let groups = per_run / neighbours;
                    let segment = index % groups * LANES;
                    (index / groups, segment, segments - segment)
                };
                let (line, lanes) = (first_line + line, left.min(LANES));
                let offsets = self.offsets(line);
                work(&Tile { lines: self, offsets, line, segment, length, lanes, has_lines }, room);
            }
        })
    }
}

/// One segment of neighbouring lines, or neighbouring segments of one line.
pub(crate) struct Tile<'a> {
    lines: &'a Lines<'a>,
    offsets: [isize; 3],
    line: usize,
    segment: usize,
    length: usize,
    pub lanes: usize,
    has_lines: bool,
}

impl Tile<'_> {
    /// The numbers of a lane's line and segment. An idle lane repeats the last one.
    pub fn place(&self, lane: usize) -> (usize, usize) {
        let lane = lane.min(self.lanes - 1);
        if self.has_lines {
            (self.line + lane, self.segment)
        } else {
            (self.line, self.segment + lane)
        }
    }

    /// The vectors of a row that have a lane in use.
    #[inline(always)]
    pub fn columns<S: Simd>(&self) -> Range<usize> {
        0..self.lanes.div_ceil(S::F64_LANES)
    }

    /// Fills `rows` with the elements from `start` on, counted from each segment's own start. What
    /// is outside a line reads as `padding`.
    pub fn load(&self, operand: usize, start: isize, rows: &mut [Row], padding: f64) {
        let count = rows.len();
        if self.lanes < LANES
            || [0, LANES - 1].iter().any(|&lane| self.inside(lane, start, count).len() < count)
        {
            rows.fill([padding; LANES]);
        }
        self.visit(operand, start, count, |stored, inside, lanes| {
            let own = &mut cast_slice_mut::<_, f64>(rows)[inside.start * LANES + lanes.start..];
            let own = Panel::dense(own.as_mut_ptr().cast(), DType::F64, LANES);
            // SAFETY: `visit` checked the stored elements, and the others are inside `rows`.
            unsafe { transfer(stored, own, inside.len(), lanes.len()) }
        });
    }

    /// Writes the output from `start` on. The rows end within the segment, or past the line's end.
    pub fn store(&self, start: usize, rows: &[Row]) {
        assert!(start + rows.len() <= self.length);
        let is_cast = self.lines.views[OUT].dtype() != DType::F64;
        let most = if is_cast { STAGED_ROWS } else { usize::MAX };
        for (index, rows) in rows.chunks(most).enumerate() {
            self.visit(
                OUT,
                (start + index * most) as isize,
                rows.len(),
                |stored, inside, lanes| {
                    let own = &cast_slice::<_, f64>(rows)[inside.start * LANES + lanes.start..];
                    let own = Panel::dense(own.as_ptr().cast_mut().cast(), DType::F64, LANES);
                    // SAFETY: as in `load`. The view is writable, and no other tile has these segments.
                    unsafe {
                        // A transposition is tiled only if the destination's columns are adjacent.
                        match stored.row_stride == 1 {
                            true => transfer(
                                own.transposed(),
                                stored.transposed(),
                                lanes.len(),
                                inside.len(),
                            ),
                            false => transfer(own, stored, inside.len(), lanes.len()),
                        }
                    }
                },
            );
        }
    }

    fn position(&self, lane: usize, start: isize) -> isize {
        (self.place(lane).1 * self.length) as isize + start
    }

    /// Which of `count` rows from `start` on are inside a lane's line.
    fn inside(&self, lane: usize, start: isize, count: usize) -> Range<usize> {
        let row = |at: isize| (at - self.position(lane, start)).clamp(0, count as isize) as usize;
        row(0)..row(self.lines.length as isize)
    }

    /// Calls `work(elements, rows, lanes)` for each run of lanes that have the same rows inside.
    fn visit(
        &self,
        operand: usize,
        start: isize,
        count: usize,
        mut work: impl FnMut(Panel, Range<usize>, Range<usize>),
    ) {
        let (step, line_stride) = (self.lines.steps[operand], self.lines.run.strides[operand]);
        let mut first = 0;
        while first < self.lanes {
            let rows = self.inside(first, start, count);
            let is_like = |lane: &usize| self.inside(*lane, start, count) == rows;
            let last = (first..self.lanes).rfind(is_like).unwrap_or(first);
            // Empty ranges at the two ends of a line differ, so the lanes between two like ones are alike.
            if !rows.is_empty() {
                let (across, stride) = match self.has_lines {
                    true => (first as isize * line_stride, line_stride),
                    false => (0, step.wrapping_mul(self.length as isize)),
                };
                let along = (self.position(first, start) + rows.start as isize) * step;
                let (view, offset) =
                    (self.lines.views[operand], self.offsets[operand] + across + along);
                let stored =
                    Panel::checked(view, offset, (rows.len(), step), (last + 1 - first, stride));
                work(stored, rows, first..last + 1);
            }
            first = last + 1;
        }
    }
}
