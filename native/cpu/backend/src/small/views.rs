//! Any kernel, on views that are checked once and then moved to each run's memory.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use smallvec::SmallVec;
use tandem_base::view::{Context, ScratchBlock, View, ViewMut, Workspace};
use tandem_base::{DType, ErrorKind, Layout, Result, Scalar, error};
use tandem_ops::elementwise::{self, program};
use tandem_ops::{Args, Operand};

use super::{MOST_INPUTS, Refusal, Side, Written};

/// Up to this many elements, a reduction folds stored ones in the same order as computed ones.
const MOST_STORED: usize = 128;

pub struct Views {
    args: Args,
    helpers: bool,
    /// Between runs they point at nothing that may be read.
    inputs: SmallVec<[View<'static>; MOST_INPUTS]>,
    output: ViewMut<'static>,
    numbers: [Option<Scalar>; MOST_INPUTS],
    map: Option<tandem_map::Prepared>,
    /// What `map` writes in place of the output, for a reduction to read.
    stored: Option<Box<ViewMut<'static>>>,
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
        output: Written<'_>,
        helpers: bool,
    ) -> Result<Self> {
        let mut numbers = [None; MOST_INPUTS];
        numbers.iter_mut().zip(inputs).for_each(|(number, input)| *number = input.weak);
        let mut views = SmallVec::new();
        for input in inputs {
            views.push(View::clone(&*without_memory(input.dtype, input.layout.clone())?));
        }
        let output = without_memory(output.dtype, output.layout.clone())?;
        let mut stored = None;
        let map = match args {
            Args::Elementwise(elementwise::Args::Row { row, types }) => {
                tandem_map::Prepared::new(&program(row, types)?, &views, &output)?
            }
            Args::Fusion(schedule) if schedule.parts.is_empty() && schedule.closing.is_none() => {
                tandem_map::Prepared::new(schedule.last_pass(), &views, &output)?
            }
            Args::Fusion(schedule)
                if schedule.parts.is_empty()
                    && schedule.shape.iter().product::<usize>() <= MOST_STORED =>
            {
                let (program, layout) =
                    (schedule.last_pass(), Layout::dense(&schedule.shape, schedule.order));
                let elements = stored.insert(Box::new(without_memory(program.dtype(), layout)?));
                tandem_map::Prepared::new(program, &views, elements)?
            }
            _ => None,
        };
        Ok(Self { args: args.clone(), helpers, inputs: views, output, numbers, map, stored })
    }

    #[inline(never)]
    pub fn run(&mut self, sides: &[Side<'_>], out: &mut [u8]) -> Result<(), Refusal> {
        assert!(sides.len() >= self.inputs.len());
        if let (Args::Random(random), Some(last)) =
            (&mut self.args, self.inputs.len().checked_sub(1))
            && let Side::Number(draw) = sides[last]
        {
            (random.draw, self.numbers[last]) = (draw.bits(), Some(draw));
        }
        let (written, mut words) = (NonNull::from(out), [0u64; MOST_INPUTS]);
        let mut free_words = words.iter_mut();
        for (index, (view, &side)) in self.inputs.iter_mut().zip(sides).enumerate() {
            let memory = match side {
                Side::Elements(bytes) => NonNull::from(bytes),
                Side::Output => written,
                Side::Number(number)
                    if self.numbers[index].map(Scalar::bits) == Some(number.bits()) =>
                {
                    let word = free_words.next().expect("there is a word for each number");
                    *word = number.bits();
                    NonNull::from(bytemuck::bytes_of(&*word))
                }
                Side::Number(_) => return Err(Refusal::Numbers),
                Side::Absent => return Err(Refusal::Operands),
            };
            let base = fitting(memory, view);
            // SAFETY: the memory holds the view's span, and is borrowed until the kernel returns.
            unsafe { view.move_to(base) };
        }
        let base = fitting(written, &self.output);
        // SAFETY: as for the inputs, and this memory is writable.
        unsafe { self.output.move_to(base) };
        if let (Some(map), None) = (&self.map, &self.stored) {
            // SAFETY: it was made for these very views.
            unsafe { map.run(&self.inputs, &mut self.output) };
            return Ok(());
        }
        let context = Context { workspace: &NoScratch, helpers: self.helpers };
        let outcome = tandem_copy::pool::capped(1, || {
            if let (Some(map), Some(stored), Args::Fusion(schedule)) =
                (&self.map, &mut self.stored, &self.args)
                && let Some(closing) = &schedule.closing
            {
                let mut room = MaybeUninit::<[u64; MOST_STORED]>::uninit();
                assert!(stored.capacity() * stored.dtype().size() <= size_of_val(&room));
                // SAFETY: the room is aligned and large enough, and the map was made for these views.
                unsafe {
                    stored.move_to(NonNull::from(&mut room).cast());
                    map.run(&self.inputs, stored);
                }
                return crate::reduction::fold(
                    context,
                    &closing.args,
                    &***stored,
                    &mut self.output,
                );
            }
            crate::run(context, &self.args, &self.inputs, std::slice::from_mut(&mut self.output))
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
