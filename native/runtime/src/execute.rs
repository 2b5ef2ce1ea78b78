//! The way of every op: pin, validate, sync, run, tick, and hand back handles.

use smallvec::SmallVec;
use tandem_base::{Error, Layout, Order, Result, Scalar, ensure, error, shape};
use tandem_memory::{Access, Array, Device, Scratchpad};
use tandem_ops::fusion::Explanation;
use tandem_ops::{Args, Operand, Output, Plan, Request, Writes};
use tandem_view::Context;

use crate::buffers::{self, PinnedBuffer};
use crate::frame::{Call, Input, Tensor};
use crate::handles::BUFFERS;
use crate::policy;
use crate::staging::{Footprint, Source, Target};

type Few<T> = SmallVec<[T; 2]>;

/// A device id, then for each new tensor: handle, flags, rank, shape.
pub type Results = SmallVec<[i64; 16]>;

const F_ORDER: i64 = 1;
const INTERMEDIATE: i64 = 2;

/// Operands, and the buffer and device of those that are tensors.
#[derive(Default)]
struct Pins {
    operands: Few<Operand>,
    buffers: Few<Option<(PinnedBuffer, Device)>>,
}

impl Pins {
    #[inline]
    fn add(&mut self, Tensor { device, handle, layout }: Tensor) -> Result<()> {
        let buffer = buffers::pin(handle)?;
        layout.span(buffer.length())?;
        self.operands.push(Operand { dtype: buffer.dtype(), layout, weak: None });
        self.buffers.push(Some((buffer, device)));
        Ok(())
    }

    fn devices(&self) -> impl Iterator<Item = Device> {
        self.buffers.iter().flatten().map(|(_, device)| *device)
    }

    fn check_leases(&self, device: Device, writes: bool) -> Result<()> {
        let mut buffers = self.buffers.iter().flatten();
        buffers.try_for_each(|(buffer, _)| buffer.check_leases(device, writes))
    }
}

/// Runs the call in `frame`. `deliver` takes the results to Java; if it fails they are freed.
pub fn execute<R>(frame: &[i64], deliver: impl FnOnce(&[i64]) -> Result<R>) -> Result<R> {
    let mut call = Call::parse(frame)?;
    let (mut inputs, mut outputs) = (Pins::default(), Pins::default());
    let mut handles = Few::new();
    let outcome = pin_all(&mut call, &mut inputs, &mut outputs)
        .and_then(|()| run(&call, &inputs, &outputs, &mut handles))
        .map_err(|error| describe(error, &call, &inputs.operands))
        .and_then(|results| deliver(&results));
    if outcome.is_err() {
        handles.into_iter().try_for_each(|handle| BUFFERS.close(handle))?;
    }
    outcome
}

/// Shows `read` how the fused call in `frame` would run, without running it.
pub fn inspect<R>(frame: &[i64], read: impl FnOnce(&Explanation<'_>) -> R) -> Result<R> {
    let mut call = Call::parse(frame)?;
    let (mut inputs, mut outputs) = (Pins::default(), Pins::default());
    let outcome = pin_all(&mut call, &mut inputs, &mut outputs).and_then(|()| {
        let Call { ints, floats, .. } = call;
        let request = Request { inputs: &inputs.operands, ints, floats, ..Request::default() };
        let Args::Fusion(schedule) = call.op.plan(&request)?.args else {
            return Err(error!(Argument, "is not a fused op"));
        };
        Ok(read(&Explanation { inputs: &inputs.operands, schedule: &schedule }))
    });
    outcome.map_err(|error| describe(error, &call, &inputs.operands))
}

fn pin_all(call: &mut Call<'_>, inputs: &mut Pins, outputs: &mut Pins) -> Result<()> {
    for input in call.inputs.drain(..) {
        match input {
            Input::Tensor(tensor) => inputs.add(tensor)?,
            Input::Number(number) => {
                let layout = Layout::default();
                inputs.operands.push(Operand { dtype: number.dtype(), layout, weak: Some(number) });
                inputs.buffers.push(None);
            }
        }
    }
    call.outputs.drain(..).try_for_each(|tensor| outputs.add(tensor))
}

#[cold]
fn describe(error: Error, call: &Call<'_>, operands: &[Operand]) -> Error {
    const SHOWN: usize = 6;
    let mut shown: Vec<_> = operands.iter().take(SHOWN).map(Operand::to_string).collect();
    shown.extend((operands.len() > SHOWN).then(|| "...".to_owned()));
    error.within(format_args!("{}({})", call.op.name, shown.join(", ")))
}

fn run(call: &Call<'_>, inputs: &Pins, outputs: &Pins, handles: &mut Few<i64>) -> Result<Results> {
    let device = choose_device(inputs, outputs)?;
    let request = Request {
        inputs: &inputs.operands,
        destination: outputs.operands.first().filter(|_| !reshapes(call)),
        ints: call.ints,
        floats: call.floats,
        training: call.training,
    };
    let plan = call.op.plan(&request)?;
    check_outputs(call, &plan.outputs, &outputs.operands)?;
    if device != Device::Cpu {
        // A staged operand, and each one of an op that falls back, is claimed on the host.
        inputs.check_leases(device, false)?;
        outputs.check_leases(device, true)?;
    }
    // An op that a GPU has no kernel for runs on the host, and the ticks move its data.
    let (mut computer, mut kernel) = (device, None);
    if let Device::Cuda(ordinal) = device {
        kernel = tandem_cuda::prepare(ordinal, &plan, request.inputs, request.destination)?;
        if kernel.is_none() {
            tandem_cuda::fall_back(ordinal)?;
            computer = Device::Cpu;
        }
    }
    policy::under(call.policy, computer.space(), |pad| {
        let mut results = Results::new();
        results.push(device.id().into());
        for (array, output) in compute(call, &plan, kernel.as_ref(), inputs, outputs, pad)? {
            let buffer = pad.buffer(array);
            if computer != device {
                buffer.attach(device)?;
            }
            let handle = buffers::register(buffer)?;
            handles.push(handle);
            let order = if output.order == Order::F { F_ORDER } else { 0 };
            let flags = order | if output.intermediate { INTERMEDIATE } else { 0 };
            results.extend([handle, flags, output.shape.len() as i64]);
            results.extend(output.shape.iter().map(|&size| size as i64));
        }
        Ok(results)
    })
}

/// Whether results are computed apart, and then poured in C order into outputs of other shapes.
fn reshapes(call: &Call<'_>) -> bool {
    call.any_output_shape && call.op.writes != Writes::Update
}

fn choose_device(inputs: &Pins, outputs: &Pins) -> Result<Device> {
    let mut accelerators = outputs.devices().chain(inputs.devices()).filter(|&d| d != Device::Cpu);
    let first = accelerators.next();
    if let Some((first, other)) = first.zip(accelerators.find(|&device| Some(device) != first)) {
        return Err(error!(
            Device,
            "operands are on {first} and {other}; dup(Device) copies one over"
        ));
    }
    Ok(outputs.devices().next().or(first).unwrap_or(Device::Cpu))
}

fn check_outputs(call: &Call<'_>, planned: &[Output], given: &[Operand]) -> Result<()> {
    let most = planned.iter().filter(|output| !output.intermediate).count();
    ensure!(given.len() <= most, Argument, "gives {most} outputs, but got {}", given.len());
    ensure!(
        call.op.writes != Writes::Update || !given.is_empty(),
        Argument,
        "needs an output to update"
    );
    for (Output { dtype, shape, .. }, out) in planned.iter().zip(given) {
        ensure!(
            out.layout.is_injective(),
            ReadOnly,
            "output {out} is read-only, because its elements overlap as in a broadcast"
        );
        let (fits, casts_itself) = match call.op.writes {
            Writes::Update => continue,
            _ if reshapes(call) => (shape::length(shape)? == out.layout.length(), false),
            Writes::Elementwise => {
                (shape::broadcast(shape, out.shape()).is_ok_and(|s| *s == *out.shape()), true)
            }
            Writes::Dense => (**shape == *out.shape(), false),
        };
        ensure!(fits, Shape, "a result of shape {shape:?} does not fit output {out}");
        let casts = casts_itself || dtype.casts_in_kind_to(out.dtype);
        ensure!(casts, DType, "a result of {dtype} cannot be stored in output {out}");
    }
    Ok(())
}

/// Runs the kernel, and returns the results that the caller gave no tensor for.
fn compute<'a>(
    call: &Call<'_>,
    Plan { outputs: planned, args }: &'a Plan,
    kernel: Option<&tandem_cuda::Kernel>,
    inputs: &Pins,
    outputs: &Pins,
    pad: Scratchpad<'_>,
) -> Result<Few<(Array, &'a Output)>> {
    let mut sources = Few::new();
    for (operand, buffer) in inputs.operands.iter().zip(&inputs.buffers) {
        sources.push(match (buffer, operand.weak) {
            (Some((buffer, home)), _) => Source::of(buffer, operand, *home, pad)?,
            (None, Some(Scalar::Int(value))) => Source::Number(value),
            (None, Some(Scalar::Float(value))) => Source::Float(value),
            (None, None) => unreachable!("an input is a tensor or a number"),
        });
    }
    let mut given = outputs.buffers.iter().flatten().zip(&outputs.operands);
    let mut targets = Few::new();
    for output in planned {
        let mut target = Target { fresh: None, given: None };
        let mut direct = false;
        if let Some(((buffer, _), operand)) = given.next() {
            let updates = call.op.writes == Writes::Update;
            let access =
                if updates { Access::Update } else { Access::Overwrite(operand.layout.length()) };
            let claim = buffer.claim(pad.space.device(), access)?;
            direct = !reshapes(call)
                && (call.op.writes != Writes::Dense
                    || (targets.is_empty()
                        && operand.dtype == output.dtype
                        && operand.layout.is_dense(Order::C)));
            if direct {
                let written = Footprint::of(&claim, operand)?;
                set_apart(&mut sources, &inputs.operands, &written, call.op.writes, pad)?;
            }
            target.given = Some((claim, operand));
        }
        if !direct {
            let array = pad.array(output.dtype, shape::length(&output.shape)?)?;
            let order = if target.given.is_some() { Order::C } else { output.order };
            target.fresh = Some((array, Layout::dense(&output.shape, order)));
        }
        targets.push(target);
    }

    let (mut reads, mut writes) = (Few::new(), Few::new());
    for (source, operand) in sources.iter().zip(&inputs.operands) {
        reads.push(source.view(operand)?);
    }
    for target in &mut targets {
        writes.push(target.view_mut()?);
    }
    let context = Context { workspace: &pad, helpers: call.helpers };
    match kernel.zip(pad.space.gpu()) {
        None => tandem_cpu::run(context, args, &reads, &mut writes)?,
        Some((kernel, gpu)) => kernel.run(gpu, context, &reads, &mut writes)?,
    }
    drop(writes);

    let mut fresh = Few::new();
    for (target, output) in targets.into_iter().zip(planned) {
        fresh.extend(target.finish(pad, reshapes(call))?.map(|array| (array, output)));
    }
    Ok(fresh)
}

/// Copies each input that the kernel could overwrite before it has read it.
fn set_apart(
    sources: &mut [Source<'_>],
    operands: &[Operand],
    written: &Footprint<'_>,
    writes: Writes,
    pad: Scratchpad<'_>,
) -> Result<()> {
    for (source, operand) in sources.iter_mut().zip(operands) {
        if let Source::Buffer(claim) = source {
            let read = Footprint::of(claim, operand)?;
            if read.may_overlap(written)
                && !(writes == Writes::Elementwise && read.coincides(written))
            {
                *source = Source::copy_of(claim, operand, pad, pad)?;
            }
        }
    }
    Ok(())
}
