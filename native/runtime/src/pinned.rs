//! Runs any call on any device: pin, sync, stage, run, tick, and hand back handles.

use smallvec::SmallVec;
use tandem_base::view::Context;
use tandem_base::{Result, Scalar, shape};
use tandem_memory::{Access, Checks, Device, Scratchpad};
use tandem_ops::{Operand, Writes};

use crate::buffers::{self, PinnedBuffer};
use crate::cancellation::Watch;
use crate::on_gpu::Run;
use crate::operands::{Destination, Extents, Source, Target};
use crate::policy;
use crate::prepared::{Argument, Prepared, defers_checks, other_operands, writes_directly};

type Inputs<T> = SmallVec<[T; 8]>;
type Outputs<T> = SmallVec<[T; 3]>;

/// With more outputs, it pays to sort the inputs by address.
const MOST_COMPARED: usize = 16;

pub type Handles = Outputs<i64>;

/// An operand's buffer, unless it is a number.
type Pin = Option<PinnedBuffer>;

/// `arguments` are the inputs and then the given outputs, and the call is planned for their numbers.
/// It adds the new results to `handles`, and may have added some if it fails.
pub fn run(
    call: &mut Prepared,
    arguments: &[Argument],
    policy: i64,
    handles: &mut Handles,
) -> Result<()> {
    let mut planned = Inputs::new();
    for (operand, &Argument(_, offset)) in call.signature.operands.iter_mut().zip(arguments) {
        planned.push(operand.layout.offset);
        if operand.weak.is_none() {
            operand.layout.offset = offset as usize;
        }
    }
    let outcome = run_placed(call, arguments, policy, handles);
    for (operand, &offset) in call.signature.operands.iter_mut().zip(&planned) {
        operand.layout.offset = offset;
    }
    outcome
}

/// The call's operands are at the offsets of this run.
fn run_placed(
    call: &mut Prepared,
    arguments: &[Argument],
    policy: i64,
    handles: &mut Handles,
) -> Result<()> {
    let mut pins = Inputs::new();
    for (operand, &Argument(handle, _)) in call.signature.operands.iter().zip(arguments) {
        let buffer = operand.weak.is_none().then(|| buffers::pin(handle)).transpose()?;
        if let Some(buffer) = &buffer {
            if buffer.dtype().part() != operand.dtype.part() {
                return Err(other_operands());
            }
            operand.layout.span(buffer.length_as(operand.dtype))?;
        }
        pins.push(buffer);
    }
    let (device, request) = (call.device, call.signature.request());
    if device != Device::Cpu {
        // A staged operand, and each one of an op that falls back, is claimed on the host.
        for (index, buffer) in pins.iter().enumerate() {
            let writes = index >= request.inputs.len();
            buffer.as_ref().map_or(Ok(()), |buffer| buffer.check_leases(device, writes))?;
        }
    }
    // An op that a GPU has no kernel for runs on the host, and the ticks move its data.
    let mut computer = device;
    if let Device::Cuda(ordinal) = device
        && !call.has_gpu_kernel()?
    {
        tandem_cuda::fall_back(ordinal)?;
        computer = Device::Cpu;
    }
    policy::under(policy, computer.space(), |pad| compute(call, &pins, pad, handles))
}

/// Runs the kernel, and adds to `handles` the results that the caller gave no tensor for.
fn compute(
    Prepared { signature, plan, on_gpu, device, .. }: &mut Prepared,
    pins: &[Pin],
    pad: Scratchpad<'_>,
    handles: &mut Handles,
) -> Result<()> {
    let (inputs, outputs) = (signature.inputs(), signature.outputs());
    let mut checks = Checks::default();
    if pad.space.gpu().is_some() {
        checks = inherited_checks(pins.split_at(inputs.len()))?;
    }
    let mut sources = Inputs::new();
    for ((operand, buffer), &home) in inputs.iter().zip(pins).zip(&signature.devices) {
        sources.push(match (buffer, operand.weak) {
            (Some(buffer), _) => Source::of(buffer, operand, home, pad)?,
            (None, Some(Scalar::Int(value))) => Source::Number(value),
            (None, Some(Scalar::Float(value))) => Source::Float(value),
            (None, None) => unreachable!("an input is a tensor or a number"),
        });
    }
    let writes = signature.op.writes;
    let kernel = on_gpu.as_mut().and_then(Option::as_mut).filter(|_| pad.space.gpu().is_some());
    let defers = defers_checks(plan, kernel.as_deref().map(Box::as_ref));
    // Comparing each of a model's parameters with each gradient would take quadratic time.
    let extents = (outputs.len() > MOST_COMPARED).then(|| Extents::of(&sources));
    let mut targets = Outputs::with_capacity(plan.outputs.len());
    for (index, output) in plan.outputs.iter().enumerate() {
        let array = || pad.array(output.dtype, shape::length(&output.shape)?);
        targets.push(match (outputs.get(index), pins.get(inputs.len() + index)) {
            (Some(operand), Some(Some(buffer))) => {
                let access = match writes {
                    Writes::Update => Access::Update,
                    _ => Access::Overwrite(operand.layout.length()),
                };
                let destination = Destination::of(buffer, operand, access, pad)?;
                if !defers && writes_directly(signature, index, output, operand) {
                    if extents.as_ref().is_none_or(|extents| destination.may_meet(extents)) {
                        set_apart(&mut sources, inputs, &destination, writes, pad)?;
                    }
                    Target::Given(destination, None)
                } else {
                    Target::Given(destination, Some(Box::new(array()?)))
                }
            }
            _ if *device == Device::Cpu => Target::blank(output, pad)?,
            _ => Target::Array(array()?),
        });
    }

    let outcome = {
        let mut read = Inputs::with_capacity(inputs.len());
        let mut written = Outputs::with_capacity(targets.len());
        for (source, operand) in sources.iter().zip(inputs) {
            read.push(source.view(operand)?);
        }
        for (target, output) in targets.iter_mut().zip(&plan.outputs) {
            written.push(target.view_mut(output)?);
        }
        let context = Context { workspace: &pad, helpers: signature.helpers };
        match kernel {
            None => Watch::new().run(&plan.args, !outputs.is_empty(), || {
                tandem_cpu::run(context, &plan.args, &read, &mut written)
            }),
            Some(kernel) => {
                let own = Run { signature, plan, pad, inputs: &read }.queue(kernel, &mut written);
                match outputs {
                    [] => own.map(|own| checks.extend(own)),
                    _ => own.and_then(|own| own.wait()),
                }
            }
        }
    };
    // A file that lost pages explains whatever else the kernel found wrong.
    sources.iter().zip(inputs).try_for_each(|(source, operand)| source.check(operand))?;
    targets.iter().try_for_each(Target::check)?;
    outcome?;

    for (target, output) in targets.drain(..).zip(&plan.outputs) {
        if let Some(handle) = target.finish(output, *device, pad, signature.reshapes, &checks)? {
            handles.push(handle);
        }
    }
    Ok(())
}

/// The checks that the inputs depend on. It waits for any that a given output does not depend on
/// yet, since nothing may be written there if one fails.
fn inherited_checks((inputs, outputs): (&[Pin], &[Pin])) -> Result<Checks> {
    let mut checks = Checks::default();
    inputs.iter().flatten().for_each(|input| input.add_checks_to(&mut checks));
    for output in outputs.iter().flatten().filter(|_| !checks.is_empty()) {
        let mut known = Checks::default();
        output.add_checks_to(&mut known);
        checks.wait_beyond(&known)?;
    }
    Ok(checks)
}

/// Copies each input that the kernel could overwrite before it has read it.
fn set_apart(
    sources: &mut [Source<'_>],
    inputs: &[Operand],
    destination: &Destination<'_>,
    writes: Writes,
    pad: Scratchpad<'_>,
) -> Result<()> {
    for (source, operand) in sources.iter_mut().zip(inputs) {
        if let Source::Buffer(claim) = source
            && destination.endangers(claim, operand, writes == Writes::Elementwise)?
        {
            *source = Source::copy_of(claim, operand, pad.space, pad)?;
        }
    }
    Ok(())
}
