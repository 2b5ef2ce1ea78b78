//! Runs any call on any device: pin, sync, stage, run, tick, and hand back handles.

use smallvec::SmallVec;
use tandem_base::{Layout, Order, Result, Scalar, shape};
use tandem_memory::{Access, Array, Device, Scratchpad};
use tandem_ops::{Operand, Writes};
use tandem_view::Context;

use crate::buffers::{self, PinnedBuffer};
use crate::handles::BUFFERS;
use crate::operands::{Destination, Source, Target};
use crate::policy;
use crate::prepared::{Argument, Prepared, other_operands, writes_directly};

type Few<T> = SmallVec<[T; 3]>;

pub type Handles = Few<i64>;

/// An operand at its offset, and its buffer unless it is a number.
type Pin = (Operand, Option<PinnedBuffer>);

/// `arguments` are the inputs and then the given outputs. A run that fails leaves no result.
pub fn run(call: &mut Prepared, arguments: &[Argument], policy: i64) -> Result<Handles> {
    if arguments.len() != call.signature.operands.len() {
        return Err(other_operands());
    }
    let mut pins = Few::new();
    call.take_numbers(arguments)?;
    for (operand, &Argument(handle, offset)) in call.signature.operands.iter().zip(arguments) {
        let mut operand = operand.clone();
        let buffer = operand.weak.is_none().then(|| buffers::pin(handle)).transpose()?;
        if let Some(buffer) = &buffer {
            if buffer.dtype() != operand.dtype {
                return Err(other_operands());
            }
            operand.layout.offset = offset as usize;
            operand.layout.span(buffer.length())?;
        }
        pins.push((operand, buffer));
    }
    let mut handles = Handles::new();
    if let Err(error) = run_pinned(call, &pins, policy, &mut handles) {
        handles.into_iter().try_for_each(|handle| BUFFERS.close(handle))?;
        return Err(error);
    }
    Ok(handles)
}

fn run_pinned(call: &Prepared, pins: &[Pin], policy: i64, handles: &mut Handles) -> Result<()> {
    let (device, request) = (call.device, call.signature.request());
    if device != Device::Cpu {
        // A staged operand, and each one of an op that falls back, is claimed on the host.
        for (index, (_, buffer)) in pins.iter().enumerate() {
            let writes = index >= request.inputs.len();
            buffer.as_ref().map_or(Ok(()), |buffer| buffer.check_leases(device, writes))?;
        }
    }
    // An op that a GPU has no kernel for runs on the host, and the ticks move its data.
    let (mut computer, mut kernel) = (device, None);
    if let Device::Cuda(ordinal) = device {
        kernel = tandem_cuda::prepare(ordinal, &call.plan, request.inputs, request.destination)?;
        if kernel.is_none() {
            tandem_cuda::fall_back(ordinal)?;
            computer = Device::Cpu;
        }
    }
    policy::under(policy, computer.space(), |pad| {
        for array in compute(call, kernel.as_ref(), pins, pad)? {
            let buffer = pad.buffer(array);
            if computer != device {
                buffer.attach(device)?;
            }
            handles.push(buffers::register(buffer)?);
        }
        Ok(())
    })
}

/// Runs the kernel, and returns the results that the caller gave no tensor for.
fn compute(
    Prepared { signature, plan, .. }: &Prepared,
    kernel: Option<&tandem_cuda::Kernel>,
    pins: &[Pin],
    pad: Scratchpad<'_>,
) -> Result<Few<Array>> {
    let (inputs, outputs) = pins.split_at(signature.inputs().len());
    let mut sources = Few::new();
    for ((operand, buffer), &home) in inputs.iter().zip(&signature.devices) {
        sources.push(match (buffer, operand.weak) {
            (Some(buffer), _) => Source::of(buffer, operand, home, pad)?,
            (None, Some(Scalar::Int(value))) => Source::Number(value),
            (None, Some(Scalar::Float(value))) => Source::Float(value),
            (None, None) => unreachable!("an input is a tensor or a number"),
        });
    }
    let writes = signature.op.writes;
    let mut targets = Few::new();
    for (index, output) in plan.outputs.iter().enumerate() {
        let mut target = Target { fresh: None, given: None };
        let mut direct = false;
        if let Some((operand, Some(buffer))) = outputs.get(index) {
            let access = match writes {
                Writes::Update => Access::Update,
                _ => Access::Overwrite(operand.layout.length()),
            };
            let destination = Destination::of(buffer, operand, access, pad)?;
            direct = writes_directly(signature, index, output, operand);
            if direct {
                set_apart(&mut sources, inputs, &destination, writes, pad)?;
            }
            target.given = Some(destination);
        }
        if !direct {
            let array = pad.array(output.dtype, shape::length(&output.shape)?)?;
            let order = if target.given.is_some() { Order::C } else { output.order };
            target.fresh = Some((array, Layout::dense(&output.shape, order)));
        }
        targets.push(target);
    }

    let (mut read, mut written) = (Few::new(), Few::new());
    for (source, (operand, _)) in sources.iter().zip(inputs) {
        read.push(source.view(operand)?);
    }
    for target in &mut targets {
        written.push(target.view_mut()?);
    }
    let context = Context { workspace: &pad, helpers: signature.helpers };
    let outcome = match kernel.zip(pad.space.gpu()) {
        None => tandem_cpu::run(context, &plan.args, &read, &mut written),
        Some((kernel, gpu)) => kernel.run(gpu, context, &read, &mut written),
    };
    drop(written);
    // A file that lost pages explains whatever else the kernel found wrong.
    sources.iter().zip(inputs).try_for_each(|(source, (operand, _))| source.check(operand))?;
    targets.iter().try_for_each(Target::check)?;
    outcome?;

    let mut fresh = Few::new();
    for target in targets {
        fresh.extend(target.finish(pad, signature.reshapes)?);
    }
    Ok(fresh)
}

/// Copies each input that the kernel could overwrite before it has read it.
fn set_apart(
    sources: &mut [Source<'_>],
    inputs: &[Pin],
    destination: &Destination<'_>,
    writes: Writes,
    pad: Scratchpad<'_>,
) -> Result<()> {
    for (source, (operand, _)) in sources.iter_mut().zip(inputs) {
        if let Source::Buffer(claim) = source
            && destination.endangers(claim, operand, writes == Writes::Elementwise)?
        {
            *source = Source::copy_of(claim, operand, pad.space, pad)?;
        }
    }
    Ok(())
}
