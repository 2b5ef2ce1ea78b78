//! Runs code along long rows, a strip at a time.
//!
//! Each step's operands are found once for many strips, and inputs are read where they lie. While a
//! strip is computed on or stored nothing is being read from memory, so over arrays that are too
//! large for the caches the strips are so short that the reads never pause.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use tandem_base::view::{View, ViewMut};
use tandem_base::{DType, Layout};
use tandem_copy::{LINE, Panel, Streams, Walk, transfer};
use tandem_elementwise::Loop;

use crate::code::{Action, Code, Instruction};
use crate::is_flat;
use crate::registers::{Registers, block_lengths};

const STREAMED_BYTES: usize = 1 << 10;
const AHEAD_BYTES: usize = 2 * STREAMED_BYTES;
/// Shorter rows are quicker to copy together than to compute one by one.
const SHORTEST_ROW: usize = 512;
/// In a shorter row, too many of the lines that are streamed would be written in part.
const SHORTEST_STREAMED_BYTES: usize = 4 << 10;

/// Some rows of an operand, or with steps of 0 a register, which each strip uses anew.
#[derive(Clone, Copy)]
struct Place {
    /// Its elements, as the strip at the first row and column sees them.
    first: Panel,
    /// In bytes.
    steps: [isize; 2],
}

impl Place {
    fn of(first: Panel) -> Self {
        let size = first.dtype.size() as isize;
        Self { first, steps: [first.row_stride * size, first.column_stride * size] }
    }

    fn register(address: *mut u8, dtype: DType) -> Self {
        Self { first: Panel::dense(address, dtype, 0), steps: [0; 2] }
    }

    #[inline(always)]
    fn at(&self, [row, column]: [usize; 2]) -> *mut u8 {
        let bytes = row as isize * self.steps[0] + column as isize * self.steps[1];
        self.first.address.wrapping_offset(bytes)
    }

    #[inline(always)]
    fn panel(&self, at: [usize; 2]) -> Panel {
        Panel { address: self.at(at), ..self.first }
    }
}

#[derive(Clone, Copy)]
struct Step {
    /// Without one, it casts or gathers its first operand.
    run: Option<Loop>,
    operands: [Place; 3],
    out: Place,
}

impl Step {
    fn copy(from: Place, out: Place) -> Self {
        let nowhere = Place::register(std::ptr::null_mut(), DType::Bool);
        Self { run: None, operands: [from, nowhere, nowhere], out }
    }

    /// # Safety
    /// Its places hold `length` elements at `at`, as a [`Loop`] or [`transfer`] asks.
    #[inline(always)]
    unsafe fn run(&self, at: [usize; 2], length: usize) {
        let [a, b, c] = &self.operands;
        // SAFETY: the caller's promise.
        unsafe {
            match self.run {
                Some(run) => run(a.at(at), b.at(at), c.at(at), self.out.at(at), length),
                None => transfer(a.panel(at), self.out.panel(at), 1, length),
            }
        }
    }
}

/// Whether these layouts, whose axes are sorted and merged, have long rows that none runs across.
pub(crate) fn suits(code: &Code, layouts: &[Layout], is_streamed: bool) -> bool {
    let runs_along = |layout: &Layout| {
        let (last, others) = layout.strides.split_last().expect("it has an axis");
        others.iter().all(|stride| !(1..last.unsigned_abs()).contains(&stride.unsigned_abs()))
    };
    let shortest = if is_streamed { SHORTEST_STREAMED_BYTES / code.width } else { SHORTEST_ROW };
    layouts[0].shape.last().is_some_and(|&columns| columns >= shortest)
        && layouts.iter().all(runs_along)
        && suits_code(code)
}

fn suits_code(code: &Code) -> bool {
    block_lengths(code).0 * code.width >= STREAMED_BYTES
        && !code.instructions.iter().any(|step| matches!(step.action, Action::Exponent(_)))
}

/// Computes `code` into `output`. The walk is of layouts that it [`suits`].
pub(crate) fn run(
    code: &Code,
    inputs: &[View<'_>],
    output: &ViewMut<'_>,
    (walk, grain): (&Walk, usize),
    is_streamed: bool,
) {
    tandem_copy::pool::run_ranges(walk.blocks(), grain, |blocks| {
        let mut task = Task::new(code, is_streamed);
        walk.visit(blocks, |block| {
            let input = |load: usize| block.panel(1 + load, &inputs[code.inputs[load]]);
            // SAFETY: the block lies inside the views, and no other has its elements of the output.
            unsafe { task.run(&input, block.panel(0, output), block.rows, block.columns) };
        });
    });
}

/// As [`run`] if each input is one element or lies as the output does, without gaps. That takes no
/// walk, which would cost a mid-sized call as much as fusion saves. It says whether they suited.
pub(crate) fn run_flat(
    code: &Code,
    inputs: &[View<'_>],
    output: &ViewMut<'_>,
    grain: usize,
    is_streamed: bool,
) -> bool {
    let is_alike = |&input: &usize| is_flat(&inputs[input], output) || inputs[input].length() == 1;
    let suits = output.length() >= SHORTEST_ROW
        && is_flat(output, output)
        && code.inputs.iter().all(is_alike)
        && suits_code(code);
    let work = |range: Range<usize>| {
        let part = |view: &View<'_>| {
            Panel { column_stride: isize::from(view.length() > 1), ..Panel::first(view) }
                .at(0, range.start)
        };
        let input = |load: usize| part(&inputs[code.inputs[load]]);
        // SAFETY: the range lies inside the views, and no other has its elements of the output.
        unsafe { Task::new(code, is_streamed).run(&input, part(output), 1, range.len()) };
    };
    if suits {
        tandem_copy::pool::run_ranges(output.length(), grain, work);
    }
    suits
}

/// What a thread keeps from one block to the next.
struct Task<'a> {
    code: &'a Code,
    strip: usize,
    registers: Registers,
    streams: Option<Streams>,
}

impl<'a> Task<'a> {
    fn new(code: &'a Code, is_streamed: bool) -> Self {
        let strip = match is_streamed {
            // Many inputs are fetched in bursts, which have to stay short.
            true => STREAMED_BYTES / code.width / if code.inputs.len() > 2 { 2 } else { 1 },
            false => block_lengths(code).0,
        };
        let (registers, streams) =
            (Registers::new(code, strip), is_streamed.then(Streams::default));
        Self { code, strip, registers, streams }
    }

    /// # Safety
    /// The panels hold the block, and the target is this thread's alone.
    unsafe fn run(
        &mut self,
        input: &dyn Fn(usize) -> Panel,
        target: Panel,
        rows: usize,
        columns: usize,
    ) {
        let mut plan = Plan::new(target, self.strip.min(columns));
        // SAFETY: the caller's promise, and each register holds a strip.
        unsafe {
            plan.resolve(self.code, input, &mut self.registers, self.streams.is_some());
            plan.run(rows, columns, self.streams.as_ref());
        }
    }
}

/// The steps of one block.
struct Plan {
    /// They fill a register with an input's one element for the row.
    each_row: SmallVec<[Step; 2]>,
    each_strip: SmallVec<[Step; 8]>,
    target: Place,
    /// The register that is streamed to the target, if one is.
    streamed: Option<Place>,
    strip: usize,
}

impl Plan {
    #[inline(always)]
    fn new(target: Panel, strip: usize) -> Self {
        let (each_row, each_strip) = (SmallVec::new(), SmallVec::new());
        Self { each_row, each_strip, target: Place::of(target), streamed: None, strip }
    }

    /// # Safety
    /// Each register holds a strip.
    unsafe fn resolve(
        &mut self,
        code: &Code,
        input: impl Fn(usize) -> Panel,
        registers: &mut Registers,
        streams: bool,
    ) {
        let nowhere = Place::register(std::ptr::null_mut(), DType::Bool);
        let (mut places, mut result): (SmallVec<[Place; 12]>, _) =
            (smallvec![nowhere; code.registers], nowhere);
        for &Instruction { ref action, dtype, register, resident } in &code.instructions {
            result = Place::register(registers.address(register), dtype);
            let place = |register: usize| places.get(register).copied().unwrap_or(nowhere);
            let step = match *action {
                Action::Load(load) => Step::copy(Place::of(input(load)), result),
                Action::Fill(ref words) => {
                    let address = std::ptr::from_ref(words).cast_mut().cast();
                    Step::copy(
                        Place::of(Panel { address, dtype, row_stride: 0, column_stride: 0 }),
                        result,
                    )
                }
                Action::Cast(from) | Action::Exponent(from) => Step::copy(place(from), result),
                Action::Apply(run, operands) => {
                    Step { run: Some(run), operands: operands.map(place), out: result }
                }
            };
            let from = step.operands[0];
            match (action, from.first.column_stride) {
                (Action::Load(_), 1) if from.first.dtype == dtype => result = from,
                // SAFETY: it reads one element, and the caller's promise covers the register.
                (_, 0) if resident && from.steps[0] == 0 => unsafe { step.run([0; 2], self.strip) },
                (_, 0) if resident => self.each_row.push(step),
                _ => self.each_strip.push(step),
            }
            places[register] = result;
        }
        let target = self.target.first;
        let fits = (target.dtype, target.column_stride) == (result.first.dtype, 1);
        let last = self.each_strip.last_mut().filter(|last| fits && last.out.first == result.first);
        let is_target = |place: &Place| place.first.address == target.address;
        match last {
            Some(_) if streams => self.streamed = Some(result),
            // Of a loop's operands, only the first may be its output.
            Some(last) if !last.operands[1..].iter().any(is_target) => last.out = self.target,
            _ => self.each_strip.push(Step::copy(result, self.target)),
        }
    }

    /// # Safety
    /// The panels that it was resolved for hold this block, and the target is this thread's alone.
    unsafe fn run(&self, rows: usize, columns: usize, streams: Option<&Streams>) {
        let uses_registers = self.each_strip.len() > 1
            || self.each_strip[0]
                .operands
                .iter()
                .any(|place| place.steps[1] == 0 && !place.first.address.is_null());
        let strip = if uses_registers { self.strip } else { columns };
        for row in 0..rows {
            // SAFETY: the caller's promise. No strip is longer than a register that it uses, and no
            // step's register is one of its operands.
            unsafe {
                self.each_row.iter().for_each(|step| step.run([row, 0], self.strip));
                if let (Some(result), Some(streams)) = (&self.streamed, streams) {
                    self.stream(row, columns, result, streams);
                    continue;
                }
                let mut column = 0;
                while column < columns {
                    let length = strip.min(columns - column);
                    self.each_strip.iter().for_each(|step| step.run([row, column], length));
                    column += length;
                }
            }
        }
    }

    /// # Safety
    /// As [`Self::run`], for one row.
    unsafe fn stream(&self, row: usize, columns: usize, result: &Place, streams: &Streams) {
        // The first step's inputs are fetched while the last one's result is stored, and any others
        // just before their step.
        let [first, second, _] = &self.each_strip[0].operands;
        let (size, mut column) = (self.target.steps[1] as usize, 0);
        let is_wider = |place: &Place| place.steps[1] as usize > size;
        let early = [first, second].map(|place| if is_wider(place) { result } else { place });
        while column < columns {
            let at = [row, column];
            // After the first strip, each begins on a line of the output.
            let misaligned = (self.target.at(at).addr() % LINE) >> size.trailing_zeros();
            let length = (self.strip - misaligned.min(self.strip - 1)).min(columns - column);
            for step in &self.each_strip {
                for input in step.operands.iter().filter(|input| input.steps[1] > 0) {
                    if input.first.column_stride == 1
                        && early.iter().all(|place| place.first.address != input.first.address)
                    {
                        let ahead = input.at(at).wrapping_add(AHEAD_BYTES);
                        for line in (0..length * input.steps[1] as usize).step_by(LINE) {
                            tandem_simd::prefetch(ahead.wrapping_add(line));
                        }
                    }
                }
                // SAFETY: the caller's promise.
                unsafe { step.run(at, length) };
            }
            let ahead = early.map(|input| input.at(at).wrapping_add(AHEAD_BYTES));
            // SAFETY: the strip is inside the target, and the register holds it.
            unsafe {
                streams.write(result.first.address, self.target.at(at), length * size, ahead)
            };
            column += length;
        }
    }
}
