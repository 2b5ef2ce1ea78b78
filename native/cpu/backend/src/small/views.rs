//! Any kernel, on views that are checked once and then moved to each run's memory.

use std::cell::Cell;
use std::ptr::NonNull;

use smallvec::SmallVec;
use tandem_base::view::{Context, ScratchBlock, View, ViewMut, Workspace};
use tandem_base::{DType, ErrorKind, Layout, Result, Scalar, error};
use tandem_ops::elementwise::{self, program};
use tandem_ops::fusion::MOST_ALWAYS_STORED;
use tandem_ops::{Args, Operand};

use super::epilogue::AfterProduct;
use super::{MOST_INPUTS, Refusal, Side, Written};

thread_local! {
    /// Holds an expression's result for its reduction. The stack is too small.
    static STORED: Cell<Vec<u128>> = const { Cell::new(Vec::new()) };
}

pub struct Views {
    args: Args,
    helpers: bool,
    /// Between runs they point at nothing that may be read.
    inputs: SmallVec<[View<'static>; MOST_INPUTS]>,
    outputs: SmallVec<[ViewMut<'static>; 1]>,
    /// For each input, the bits that it was planned for if it is a number.
    numbers: SmallVec<[u64; MOST_INPUTS]>,
    map: Option<tandem_map::Prepared>,
    /// What `map` writes in place of the output, for a reduction to read.
    stored: Option<Box<ViewMut<'static>>>,
    after: Option<Box<AfterProduct>>,
}

struct NoScratch;

impl Workspace for NoScratch {
    fn take(&self, _: usize) -> Result<Box<dyn ScratchBlock>> {
        Err(error!(Memory, "a small kernel takes no counted memory"))
    }
}

impl Views {
    pub fn new(
        args: &Args,
        inputs: &[Operand],
        written: &[Written<'_>],
        helpers: bool,
    ) -> Result<Box<Self>> {
        let numbers = inputs.iter().map(|input| input.weak.map_or(0, Scalar::bits)).collect();
        let mut views = SmallVec::new();
        for input in inputs {
            views.push(View::clone(&*without_memory(input.dtype, input.layout.clone())?));
        }
        let mut outputs = SmallVec::new();
        for output in written {
            outputs.push(without_memory(output.dtype, output.layout.clone())?);
        }
        let (output, mut stored): (&ViewMut<'_>, _) = (&outputs[0], None);
        let map = match args {
            Args::Elementwise(elementwise::Args::Row { row, types }) => {
                tandem_map::Prepared::new(&program(row, types)?, &views, output)?
            }
            Args::Elementwise(elementwise::Args::Copy { checks_range: false }) => {
                tandem_map::Prepared::copy(&views, output)?
            }
            Args::Fusion(schedule) if schedule.parts.is_empty() && schedule.closing.is_none() => {
                tandem_map::Prepared::new(schedule.last_pass(), &views, output)?
            }
            Args::Fusion(schedule)
                if schedule.parts.is_empty()
                    && schedule.shape.iter().product::<usize>() <= MOST_ALWAYS_STORED =>
            {
                let (program, layout) =
                    (schedule.last_pass(), Layout::dense(&schedule.shape, schedule.order));
                let elements = stored.insert(Box::new(without_memory(program.dtype(), layout)?));
                tandem_map::Prepared::new(program, &views, elements)?
            }
            _ => None,
        };
        let after = match args {
            Args::Epilogue(epilogue) if helpers => {
                AfterProduct::new(epilogue, inputs, &views, output)?
            }
            _ => None,
        };
        let args = args.clone();
        Ok(Box::new(Self { args, helpers, inputs: views, outputs, numbers, map, stored, after }))
    }

    #[inline(never)]
    pub fn run(&mut self, sides: &[Side<'_>], outs: &mut [&mut [u8]]) -> Result<(), Refusal> {
        assert!(sides.len() >= self.inputs.len() && outs.len() == self.outputs.len());
        if let (Args::Random(random), Some(last)) =
            (&mut self.args, self.inputs.len().checked_sub(1))
            && let Side::Number(draw) = sides[last]
        {
            (random.draw, self.numbers[last]) = (draw.bits(), draw.bits());
        }
        let mut outputs = outs.iter_mut().map(|out| NonNull::from(&mut **out));
        let written = outputs.next().expect("an op has an output");
        for (view, memory) in self.outputs.iter_mut().zip([written].into_iter().chain(outputs)) {
            let base = fitting(memory, view);
            // SAFETY: the memory holds the view's span, and is borrowed until the kernel returns.
            unsafe { view.move_to(base) };
        }
        for ((view, &side), planned) in self.inputs.iter_mut().zip(sides).zip(&self.numbers) {
            let memory = match side {
                Side::Elements(bytes) => NonNull::from(bytes),
                Side::Output => written,
                Side::Number(number) if number.bits() == *planned => {
                    NonNull::from(bytemuck::bytes_of(planned))
                }
                Side::Number(_) => return Err(Refusal::Numbers),
                Side::Absent => return Err(Refusal::Operands),
            };
            let base = fitting(memory, view);
            // SAFETY: as for the outputs.
            unsafe { view.move_to(base) };
        }
        if let Some(after) = &mut self.after {
            // SAFETY: it was made for these very views.
            return unsafe { after.run(sides, &self.inputs, &mut self.outputs[0]) };
        }
        if let (Some(map), None) = (&self.map, &self.stored) {
            // SAFETY: it was made for these very views.
            unsafe { map.run(&self.inputs, &mut self.outputs[0]) };
            return Ok(());
        }
        let context = Context { workspace: &NoScratch, helpers: self.helpers };
        let outcome = tandem_copy::pool::capped(1, || {
            if let (Some(map), Some(stored), Args::Fusion(schedule)) =
                (&self.map, &mut self.stored, &self.args)
                && let Some(closing) = &schedule.closing
            {
                let mut room = STORED.take();
                room.reserve_exact((stored.capacity() * stored.dtype().size()).div_ceil(16));
                // SAFETY: the room is aligned and large enough, and the map was made for these views.
                unsafe {
                    stored.move_to(NonNull::from(room.spare_capacity_mut()).cast());
                    map.run(&self.inputs, stored);
                }
                let outcome = crate::reduction::fold(
                    context,
                    &closing.args,
                    &***stored,
                    &mut self.outputs[0],
                );
                STORED.set(room);
                return outcome;
            }
            crate::run(context, &self.args, &self.inputs, &mut self.outputs)
        });
        outcome.map_err(|error| match error.kind() {
            ErrorKind::Memory => Refusal::Scratch,
            _ => Refusal::Operands,
        })
    }
}

fn without_memory(dtype: DType, layout: Layout) -> Result<ViewMut<'static>> {
    let capacity = layout.span(usize::MAX)?.end;
    // SAFETY: no element is touched before `run` has moved the view to real memory.
    unsafe { ViewMut::new(NonNull::<u64>::dangling().cast(), capacity, dtype, layout) }
}

#[inline(always)]
fn fitting(memory: NonNull<[u8]>, view: &View<'_>) -> NonNull<u8> {
    let size = view.dtype().size();
    assert!(
        view.capacity().checked_mul(size) == Some(memory.len())
            && memory.addr().get() & (size - 1) == 0
    );
    memory.cast()
}
