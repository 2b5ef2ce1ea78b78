//! Computes chosen elements of a program's result on demand, for a reduction to fold.

use std::sync::OnceLock;

use tandem_base::view::View;
use tandem_base::{DType, Layout, Order, Result, Shape};
use tandem_copy::{Layouts, Panel, coalesce, sort_axes};
use tandem_elementwise::Program;

use crate::code::Code;
use crate::machine::Machine;
use crate::registers::{self, FEW_REGISTERS};
use crate::routine::Routine;

/// A result that is never stored.
pub struct Sampler<'a> {
    code: Code,
    inputs: &'a [View<'a>],
    layout: Layout,
    /// The positions in the result, then each input that the code reads, with axes merged.
    merged: Layouts,
    /// The most elements that are computed at once.
    room: usize,
    /// For the first block that was computed. Nearly all are like it.
    usual: OnceLock<(Form, Routine)>,
}

/// All that a block's routine depends on: its sides, and the dtype and strides of its target.
type Form = ([(usize, usize); 2], DType, [isize; 2]);

/// A machine, and the form of the block that it last computed.
struct Worker<'a> {
    machine: Machine<'a>,
    latest: Option<Form>,
    /// For that form, unless it is the usual one.
    routine: Option<Box<Routine>>,
}

/// A block of a result, as offsets in [`Sampler::layout`]. Each side follows one of its axes, or
/// several that are adjacent in memory.
#[derive(Clone, Copy)]
pub struct Positions {
    pub first: usize,
    /// The count and the stride of the rows, and of the columns.
    pub sides: [(usize, usize); 2],
}

impl<'a> Sampler<'a> {
    /// `order` is that in which the inputs are quickest to read.
    pub fn new(
        program: &Program,
        inputs: &'a [View<'a>],
        shape: &[usize],
        order: Order,
    ) -> Result<Self> {
        let code = Code::new(program, inputs, DType::Bool);
        let layout = Layout::dense(shape, order);
        // A reduction may stop early, so it cannot be left to meet the failure.
        if program.can_fail() {
            crate::pass(&code, inputs, &layout, None)?;
        }
        let mut merged = code.layouts(inputs, &layout)?;
        sort_axes(&mut merged);
        coalesce(&mut merged);
        let (length, tile) = registers::block_lengths(&code);
        let room = if code.registers <= FEW_REGISTERS { tile.min(2 * length) } else { length };
        Ok(Self { code, inputs, layout, merged, room, usual: OnceLock::new() })
    }

    #[inline]
    fn worker(&self) -> Worker<'_> {
        Worker { machine: Machine::new(&self.code, self.room), latest: None, routine: None }
    }

    /// Dense, at offset 0.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Fills `buffer` with the rows of `block`, cast to `dtype`.
    pub fn sample(&self, block: Positions, dtype: DType, buffer: &mut [u64]) {
        let [(rows, row_stride), (columns, column_stride)] = block.sides;
        if rows == 0 || columns == 0 {
            return;
        }
        let last = block.first + (rows - 1) * row_stride + (columns - 1) * column_stride;
        assert!(
            last < self.layout.length() && rows * columns * dtype.size() <= size_of_val(buffer)
        );
        let to = Panel::dense(buffer.as_mut_ptr().cast(), dtype, columns);
        self.fill(&mut self.worker(), block, to);
    }

    /// Computes a block in its own place, where the result is stored from `start` on.
    ///
    /// # Safety
    /// `start` is the first of the result's elements, which are writable and dense in its order. No
    /// other thread uses those of `block`. An input is apart from them, or is that very result.
    pub unsafe fn store(&self, block: Positions, start: Panel) {
        let [(rows, row_stride), (columns, column_stride)] = block.sides;
        if rows == 0 || columns == 0 {
            return;
        }
        let last = block.first + (rows - 1) * row_stride + (columns - 1) * column_stride;
        assert!(last < self.layout.length());
        let (row_stride, column_stride) = (row_stride as isize, column_stride as isize);
        let to = Panel { row_stride, column_stride, ..start.moved(block.first as isize) };
        self.fill(&mut self.worker(), block, to);
    }

    /// Cuts the block until every input has one stride along each side, and the registers hold it.
    fn fill(&self, worker: &mut Worker<'_>, mut block: Positions, mut to: Panel) {
        let room = self.room;
        loop {
            let [(rows, row_stride), (columns, column_stride)] = block.sides;
            let width = self.unbroken(block.first, columns, column_stride).min(room);
            let corner = block.first + (width - 1) * column_stride;
            let height = (self.unbroken(block.first, rows, row_stride))
                .min(self.unbroken(corner, rows, row_stride))
                .min(room / width);
            let line = (rows == 1).then(|| self.line(block.first, column_stride)).flatten();
            if let Some(line) = line.filter(|&line| columns >= 2 * line) {
                // One long row over many short lines is those lines as rows.
                let whole = columns / line * line;
                let sides = [(columns / line, line * column_stride), (line, column_stride)];
                self.fill(
                    worker,
                    Positions { sides, ..block },
                    Panel { row_stride: line as isize * to.column_stride, ..to },
                );
                block.first += whole * column_stride;
                (block.sides[1].0, to) = (columns - whole, to.at(0, whole));
            } else if width == columns {
                self.compute(
                    worker,
                    Positions { sides: [(height, row_stride), block.sides[1]], ..block },
                    to,
                );
                block.first += height * row_stride;
                (block.sides[0].0, to) = (rows - height, to.at(height, 0));
            } else if rows > 1 {
                self.fill(worker, Positions { sides: [(1, 0), block.sides[1]], ..block }, to);
                block.first += row_stride;
                (block.sides[0].0, to) = (rows - 1, to.at(1, 0));
            } else {
                self.compute(
                    worker,
                    Positions { sides: [(1, 0), (width, column_stride)], ..block },
                    to,
                );
                block.first += width * column_stride;
                (block.sides[1].0, to) = (columns - width, to.at(0, width));
            }
            if block.sides.iter().any(|&(count, _)| count == 0) {
                return;
            }
        }
    }

    /// The size and stride of the merged axis that `stride` steps along.
    fn axis_of(&self, stride: usize) -> Option<(usize, usize)> {
        let mut axes = self.merged[0].axes().map(|(size, unit)| (size, unit as usize));
        axes.find(|&(_, unit)| unit <= stride).filter(|(_, unit)| stride.is_multiple_of(*unit))
    }

    /// How many of `count` steps from `first` stay on one line of a merged axis.
    fn unbroken(&self, first: usize, count: usize, stride: usize) -> usize {
        // A block never leaves the result, and divisions would take as long as a short step.
        if count == 1 || self.merged[0].rank() == 1 {
            return count;
        }
        let Some((size, unit)) = self.axis_of(stride) else { return 1 };
        count.min((size - first / unit % size).div_ceil(stride / unit))
    }

    /// The steps in a whole line, if `first` starts one.
    fn line(&self, first: usize, stride: usize) -> Option<usize> {
        let span = self.axis_of(stride).map(|(size, unit)| size * unit)?;
        (span.is_multiple_of(stride) && first % span < stride).then(|| span / stride)
    }

    fn compute(&self, worker: &mut Worker<'_>, block: Positions, to: Panel) {
        let [(rows, row_stride), (columns, column_stride)] = block.sides;
        let (first, layouts) = (self.index_of(block.first), &self.merged[1..]);
        let reach = |load: usize, index: &Shape| {
            let steps = index.iter().zip(&layouts[load].strides);
            steps.fold(0isize, |sum, (&at, &stride)| {
                sum.wrapping_add(stride.wrapping_mul(at as isize))
            })
        };
        let start = |load: usize| {
            let offset = layouts[load].offset as isize + reach(load, &first);
            Panel::of(&self.inputs[self.code.inputs[load]], offset, 0, 0)
        };
        let Worker { machine, latest, routine } = worker;
        let make = || {
            let steps = [row_stride, column_stride].map(|stride| self.index_of(stride));
            let input = |load: usize| {
                let [row_stride, column_stride] = steps.each_ref().map(|step| reach(load, step));
                Panel { row_stride, column_stride, ..start(load) }
            };
            machine.routine(&input, Some(to), [rows, columns])
        };
        let form = (block.sides, to.dtype, [to.row_stride, to.column_stride]);
        let is_new = latest.replace(form) != Some(form);
        let routine = match self.usual.get_or_init(|| (form, make())) {
            (usual, routine) if *usual == form => routine,
            _ if is_new => routine.insert(Box::new(make())),
            _ => &**routine.as_ref().expect("it was made for the last block"),
        };
        // SAFETY: neither side leaves a line of its axis, so the panels stay inside the views, and
        // the callers checked the target.
        unsafe {
            if is_new {
                machine.begin(routine);
            }
            machine.run(routine, |load| start(load).address, to.address);
        }
    }

    /// A position in the result, along each merged axis.
    fn index_of(&self, mut position: usize) -> Shape {
        let mut index = Shape::new();
        for &unit in &self.merged[0].strides {
            index.push(if unit == 1 { position } else { position / unit as usize });
            position -= index[index.len() - 1] * unit as usize;
        }
        index
    }
}
