//! One call of a list, on memory that the run already holds.

use smallvec::SmallVec;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Order, Result, Scalar, shape};
use tandem_cpu::{MOST_INPUTS, Refusal, Side, SmallKernel, Written};
use tandem_cuda::Kernel;
use tandem_memory::{Checks, Device, Scratchpad};
use tandem_ops::{Operand, Writes};

use super::memory::{Memory, Part};
use super::program::{Kind, Place, Program};
use crate::cancellation::Watch;
use crate::on_gpu;
use crate::operands::{lie_alike, overlap};
use crate::prepared::{Argument, Prepared, defers_checks, writes_directly};
use crate::signature::number;
use crate::staging::{Staged, copy};

pub type Inputs<T> = SmallVec<[T; 8]>;
pub type Outputs<T> = SmallVec<[T; 3]>;

/// A look at the clock costs as much as a small step, so only one in so many has a checkpoint.
const SMALL_STEPS: usize = 64;

pub struct Step {
    small: Option<SmallKernel>,
    inputs: SmallVec<[Input; MOST_INPUTS]>,
    outputs: SmallVec<[Part; 1]>,
    pub call: Box<Prepared>,
    /// Whether it writes a tensor of the caller's.
    pub writes_outside: bool,
    /// Whether a cancelled run may end before it.
    pub is_checkpoint: bool,
}

#[derive(Clone, Copy)]
enum Input {
    Elements(Part),
    /// The very elements of the output.
    InPlace(Part),
    /// Elements that the kernel could overwrite before it has read them.
    Endangered(Part),
    Fixed(Scalar),
    /// The number of this slot.
    Given(usize),
}

/// What the steps of a run share.
pub struct Frame<'a> {
    pub memory: Memory<'a>,
    pub arguments: &'a [Argument],
    pub pad: Scratchpad<'a>,
    pub checks: Pending,
    pub watch: Watch,
}

/// On a GPU, the checks that anything computed so far may depend on, by the step that made them.
pub struct Pending(Vec<Checks>);

impl Pending {
    pub fn of(checks: Checks) -> Self {
        let mut pending = Self(Vec::new());
        pending.add(checks);
        pending
    }

    fn add(&mut self, checks: Checks) {
        self.0.extend((!checks.is_empty()).then_some(checks));
    }

    /// Gives the first failure. It hears of the later ones too, or the next read would throw them.
    pub fn wait(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        for checks in self.0.drain(..) {
            outcome = outcome.and(checks.wait());
        }
        outcome
    }

    pub fn joined(self) -> Checks {
        let mut all = Checks::default();
        self.0.into_iter().for_each(|checks| all.extend(checks));
        all
    }
}

impl Step {
    pub fn new(program: &Program, now: usize, mut call: Box<Prepared>) -> Self {
        call.unpinned = None;
        let signature = &call.signature;
        let (read, written) = program.steps[now].places.split_at(signature.inputs().len());
        let written: Vec<_> = written.iter().flatten().collect();
        let meet = |a: &Place, b: &Place| a.slot == b.slot && overlap(&a.span, &b.span);
        let input = |(place, operand): (&Option<Place>, &Operand)| {
            let Some(place) = place else {
                return Input::Fixed(operand.weak.expect("only a number has no place"));
            };
            let part = Part::of(program, place);
            match written.iter().position(|output| meet(place, output)) {
                _ if program.slots[place.slot].kind == Kind::Number => Input::Given(place.slot),
                None => Input::Elements(part),
                Some(0)
                    if signature.op.writes == Writes::Elementwise
                        && place.span == written[0].span
                        && lie_alike(operand, &signature.outputs()[0]) =>
                {
                    Input::InPlace(part)
                }
                Some(_) => Input::Endangered(part),
            }
        };
        let mut step = Self {
            small: None,
            inputs: read.iter().zip(signature.inputs()).map(input).collect(),
            outputs: written.iter().map(|place| Part::of(program, place)).collect(),
            writes_outside: written.iter().any(|place| place.slot < program.given),
            is_checkpoint: false,
            call,
        };
        let is_alone = |index: usize| written[..index].iter().all(|x| !meet(x, written[index]));
        let suits_small = program.arena.as_ref().is_some_and(|arena| {
            !matches!(arena.device, Device::Cuda(_)) && !arena.overwrites[now]
        });
        if suits_small && !step.needs_copies() {
            step.small = step.small_kernel().filter(|_| (0..written.len()).all(is_alone));
        }
        step.is_checkpoint = !step.writes_outside
            && !matches!(step.call.device, Device::Cuda(_))
            && (step.small.is_none() || (now + 1).is_multiple_of(SMALL_STEPS));
        step
    }

    fn small_kernel(&self) -> Option<SmallKernel> {
        let Prepared { signature, plan, .. } = &*self.call;
        let layouts: Vec<_> = (0..self.outputs.len()).map(|index| self.output(index)).collect();
        let written: Vec<_> =
            layouts.iter().map(|(dtype, layout)| Written { dtype: *dtype, layout }).collect();
        if self.is_simple() {
            tandem_cpu::prepare(plan, signature.inputs(), written[0], signature.helpers)
        } else {
            tandem_cpu::prepare_many(plan, signature.inputs(), &written, signature.helpers)
        }
    }

    #[inline(always)]
    fn is_simple(&self) -> bool {
        self.inputs.len() <= MOST_INPUTS && self.outputs.len() == 1
    }

    fn output(&self, index: usize) -> (DType, Layout) {
        match (self.call.signature.outputs().get(index), &self.call.plan.outputs[index]) {
            (Some(given), _) => (given.dtype, given.layout.clone()),
            (None, new) => (new.dtype, Layout::dense(&new.shape, new.order)),
        }
    }

    /// Whether the kernel can write output number `index` where it belongs.
    fn is_direct(&self, index: usize) -> bool {
        let Prepared { signature, plan, on_gpu, .. } = &*self.call;
        let defers = defers_checks(plan, on_gpu.as_ref().and_then(Option::as_deref));
        signature.outputs().get(index).is_none_or(|given| {
            writes_directly(signature, index, &plan.outputs[index], given) && !defers
        })
    }

    fn needs_copies(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input, Input::Endangered(_)))
            || !(0..self.outputs.len()).all(|index| self.is_direct(index))
    }

    /// Its kernel on a GPU, if each run launches the same and does nothing else.
    pub fn steady_kernel(&self) -> Option<&Kernel> {
        let varies = self.inputs.iter().any(|input| matches!(input, Input::Given(_)));
        self.call.on_gpu.as_ref()?.as_deref().filter(|_| !varies && !self.needs_copies())
    }

    /// The operands of a [steady](Self::steady_kernel) step, inputs first.
    pub fn views<'a>(&'a self, frame: &Frame<'a>) -> Result<Inputs<View<'a>>> {
        let mut views = Inputs::new();
        for (&input, operand) in self.inputs.iter().zip(self.call.signature.inputs()) {
            views.push(input.view(operand, &frame.memory)?);
        }
        for (index, &part) in self.outputs.iter().enumerate() {
            let (dtype, layout) = self.output(index);
            views.push(View::clone(&*frame.memory.view_mut(part, dtype, layout)?));
        }
        Ok(views)
    }

    #[inline(always)]
    pub fn run(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        if self.is_checkpoint {
            frame.watch.check()?;
        }
        let is_simple = self.is_simple();
        if let Some(kernel) = &mut self.small {
            let outcome = if is_simple {
                let side = |index| self.inputs.get(index).map_or(Side::Absent, |x| side(x, frame));
                kernel.run([side(0), side(1), side(2)], frame.memory.bytes_mut(self.outputs[0]))
            } else {
                run_many(kernel, &self.inputs, &self.outputs, frame)
            };
            match outcome {
                Ok(()) => return Ok(()),
                Err(Refusal::Scratch) => self.small = None,
                Err(Refusal::Numbers | Refusal::Operands) => {}
            }
        }
        self.run_on_views(frame).map_err(|error| self.call.signature.describe(error))
    }

    #[inline(never)]
    fn run_on_views(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.take_numbers(frame.arguments)?;
        let (pad, memory) = (frame.pad, &frame.memory);
        if let Device::Cuda(_) = self.call.device {
            self.call.has_gpu_kernel()?;
            if self.writes_outside {
                frame.checks.wait()?;
            }
        }
        let mut arrays = Vec::new();
        let mut written = Outputs::new();
        for (index, &part) in self.outputs.iter().enumerate() {
            let ((dtype, layout), planned) = (self.output(index), &self.call.plan.outputs[index]);
            written.push(memory.view_mut(part, dtype, layout)?);
            if !self.is_direct(index) {
                arrays.push((index, pad.array(planned.dtype, shape::length(&planned.shape)?)?));
            }
        }
        let Prepared { signature, plan, on_gpu, .. } = &mut *self.call;
        let mut copies = Vec::new();
        for (index, (&input, operand)) in self.inputs.iter().zip(signature.inputs()).enumerate() {
            if let Input::Endangered(_) = input {
                let view = input.view(operand, memory)?;
                copies.push((index, Staged::copy_of(&view, pad.space, pad)?));
            }
        }
        let mut read = Inputs::new();
        for (&input, operand) in self.inputs.iter().zip(signature.inputs()) {
            read.push(input.view(operand, memory)?);
        }
        for (index, staged) in &copies {
            read[*index] = staged.view()?;
        }
        let mut targets = Vec::<(usize, ViewMut<'_>)>::new();
        for (index, array) in &mut arrays {
            let first = array.view_mut(Layout::dense(&plan.outputs[*index].shape, Order::C))?;
            targets.push((*index, std::mem::replace(&mut written[*index], first)));
        }
        if let Some(Some(kernel)) = on_gpu {
            let run = on_gpu::Run { signature, plan, pad, inputs: &read };
            let checks = run.queue(kernel, &mut written)?;
            if targets.is_empty() { frame.checks.add(checks) } else { checks.wait()? }
        } else {
            let context = Context { workspace: &pad, helpers: signature.helpers };
            frame.watch.run(&plan.args, self.writes_outside, || {
                tandem_cpu::run(context, &plan.args, &read, &mut written)
            })?;
        }
        for (index, mut target) in targets {
            let first = &written[index];
            let shape = if signature.reshapes { target.shape() } else { first.shape() };
            copy(pad, &first.with_layout(Layout::dense(shape, Order::C))?, &mut target)?;
        }
        Ok(())
    }

    fn take_numbers(&mut self, given: &[Argument]) -> Result<()> {
        if !self.inputs.iter().any(|input| matches!(input, Input::Given(_))) {
            return Ok(());
        }
        let argument = |(input, operand): (&Input, _)| match *input {
            Input::Given(slot) => given[slot],
            _ => Argument::of_number(operand),
        };
        let arguments: Inputs<_> =
            self.inputs.iter().zip(self.call.signature.inputs()).map(argument).collect();
        self.call.take_numbers(&arguments)
    }
}

impl Input {
    fn view<'a>(self, operand: &'a Operand, memory: &Memory<'a>) -> Result<View<'a>> {
        match (self, &operand.weak) {
            (Self::Elements(part) | Self::InPlace(part) | Self::Endangered(part), _) => {
                memory.view(part, operand.dtype, operand.layout.clone())
            }
            (_, Some(Scalar::Int(x))) => View::of(std::slice::from_ref(x), Layout::default()),
            (_, Some(Scalar::Float(x))) => View::of(std::slice::from_ref(x), Layout::default()),
            (_, None) => unreachable!("an input is a tensor or a number"),
        }
    }
}

#[inline(always)]
fn side<'a>(input: &Input, frame: &Frame<'a>) -> Side<'a> {
    match *input {
        Input::Elements(part) => Side::Elements(frame.memory.bytes(part)),
        Input::InPlace(_) => Side::Output,
        Input::Fixed(number) => Side::Number(number),
        Input::Given(slot) => {
            let Argument(tag, bits) = frame.arguments[slot];
            number(tag, bits).map_or(Side::Absent, Side::Number)
        }
        Input::Endangered(_) => Side::Absent,
    }
}

#[inline(never)]
fn run_many(
    kernel: &mut SmallKernel,
    inputs: &[Input],
    outputs: &[Part],
    frame: &Frame<'_>,
) -> Result<(), Refusal> {
    let (mut sides, mut written) = (Inputs::new(), Outputs::new());
    inputs.iter().for_each(|input| sides.push(side(input, frame)));
    outputs.iter().for_each(|&part| written.push(frame.memory.bytes_mut(part)));
    kernel.run_many(&sides, &mut written)
}
