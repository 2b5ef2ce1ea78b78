//! A call that has been checked, and can run on any operands that have its signature.

use tandem_base::{Order, Result, Scalar, ensure, error, shape};
use tandem_memory::Device;
use tandem_ops::frame::{DOUBLE_TAG, LONG_TAG, LONGEST_CACHED_SIGNATURE, LONGEST_CACHED_UPDATE};
use tandem_ops::{Args, Operand, Output, Plan, Writes, indexing};

use crate::many::Many;
use crate::signature::{Signature, number};
use crate::unpinned::Unpinned;

/// One operand of a run: a buffer's handle and an offset, or a number's tag and its bits.
#[derive(Clone, Copy)]
pub struct Argument(pub i64, pub i64);

impl Argument {
    /// The number that an operand was planned for. It means nothing for a tensor.
    pub(crate) fn of_number(operand: &Operand) -> Self {
        let tag = if operand.dtype.is_float() { DOUBLE_TAG } else { LONG_TAG };
        Self(tag, operand.weak.map_or(0, Scalar::bits) as i64)
    }
}

pub struct Prepared {
    /// A small call on the CPU has one of these two.
    pub unpinned: Option<Unpinned>,
    pub many: Option<Box<Many>>,
    /// After a run on a GPU, its kernel there if it has one.
    pub on_gpu: Option<Option<Box<tandem_cuda::Kernel>>>,
    pub signature: Signature,
    pub plan: Plan,
    pub device: Device,
    /// Whether its signature is short enough for the cache.
    pub is_kept: bool,
}

impl Prepared {
    pub fn new(words: &[i64]) -> Result<Box<Self>> {
        let signature = Signature::parse(words)?;
        let (device, plan) = check(&signature).map_err(|error| signature.describe(error))?;
        let is_update = signature.outputs().len() > 1;
        let is_kept =
            words.len() <= if is_update { LONGEST_CACHED_UPDATE } else { LONGEST_CACHED_SIGNATURE };
        let may_be_small =
            is_kept && signature.devices.iter().chain([&device]).all(|&each| each == Device::Cpu);
        let unpinned = if may_be_small { Unpinned::new(&signature, &plan) } else { None };
        let many = if may_be_small { Many::new(&signature, &plan) } else { None };
        Ok(Box::new(Self { unpinned, many, on_gpu: None, signature, plan, device, is_kept }))
    }

    /// The results that the caller gives no tensor for.
    #[inline]
    pub fn results(&self) -> &[Output] {
        &self.plan.outputs[self.signature.outputs().len()..]
    }

    /// Whether it is a call on a GPU that has a kernel there, which this prepares once.
    pub fn has_gpu_kernel(&mut self) -> Result<bool> {
        if let (Device::Cuda(ordinal), None) = (self.device, &self.on_gpu) {
            let (name, inputs) = (self.signature.op.name, self.signature.inputs());
            let kernel = tandem_cuda::prepare(ordinal, name, &self.plan, inputs)?;
            self.on_gpu = Some(kernel.map(Box::new));
        }
        Ok(matches!(self.on_gpu, Some(Some(_))))
    }

    /// Plans again if the numbers among `arguments` are not those that it was planned for.
    pub fn take_numbers(&mut self, arguments: &[Argument]) -> Result<()> {
        let mut differs = false;
        for (operand, &Argument(tag, bits)) in self.signature.operands.iter_mut().zip(arguments) {
            let Some(old) = operand.weak else { continue };
            let new = number(tag, bits).filter(|new| new.dtype() == old.dtype());
            let new = new.ok_or_else(other_operands)?;
            differs |= new.bits() != old.bits();
            operand.weak = Some(new);
        }
        if differs {
            // A plan that is refused would not match the numbers above.
            let was_kept = std::mem::take(&mut self.is_kept);
            let plan = self.signature.op.plan(&self.signature.request())?;
            ensure!(plan.outputs == self.plan.outputs, Internal, "a number changed the outputs");
            self.unpinned =
                self.unpinned.take().and_then(|_| Unpinned::new(&self.signature, &plan));
            self.many = self.many.take().and_then(|_| Many::new(&self.signature, &plan));
            (self.on_gpu, self.plan, self.is_kept) = (None, plan, was_kept);
        }
        Ok(())
    }
}

#[cold]
pub fn other_operands() -> tandem_base::Error {
    error!(Argument, "the operands are not those that the call was prepared for")
}

fn check(signature: &Signature) -> Result<(Device, Plan)> {
    // Rules may then multiply a stride by its size.
    for operand in &signature.operands {
        operand.layout.span(isize::MAX as usize / operand.dtype.size())?;
    }
    let device = choose_device(signature)?;
    let plan = signature.op.plan(&signature.request())?;
    check_outputs(signature, &plan.outputs)?;
    Ok((device, plan))
}

fn choose_device(signature: &Signature) -> Result<Device> {
    let (inputs, outputs) = signature.devices.split_at(signature.inputs().len());
    let mut accelerators = outputs.iter().chain(inputs).copied().filter(|&d| d != Device::Cpu);
    let first = accelerators.next();
    if let Some((first, other)) = first.zip(accelerators.find(|&device| Some(device) != first)) {
        return Err(error!(
            Device,
            "operands are on {first} and {other}; dup(Device) copies one over"
        ));
    }
    Ok(outputs.first().copied().or(first).unwrap_or(signature.default_device))
}

fn check_outputs(signature: &Signature, planned: &[Output]) -> Result<()> {
    let (given, writes) = (signature.outputs(), signature.op.writes);
    let most = planned.iter().filter(|output| !output.intermediate).count();
    ensure!(given.len() <= most, Argument, "gives {most} outputs, but got {}", given.len());
    let is_one_element = given.is_empty()
        && matches!(planned, [only] if only.shape.is_empty() && !only.dtype.is_complex());
    ensure!(is_one_element || !signature.by_value, Argument, "gives no single value");
    ensure!(writes != Writes::Update || !given.is_empty(), Argument, "needs an output to update");
    for output in &planned[given.len()..] {
        shape::length(&output.shape)?;
    }
    for (Output { dtype, shape, .. }, out) in planned.iter().zip(given) {
        ensure!(
            out.layout.is_injective(),
            ReadOnly,
            "output {out} is read-only, because its elements overlap as in a broadcast"
        );
        let (fits, casts_itself) = match writes {
            Writes::Update => continue,
            _ if signature.reshapes => (shape::length(shape)? == out.layout.length(), false),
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

/// Whether the kernel writes before it knows that its indices are good.
#[inline]
pub fn defers_checks(plan: &Plan, on_gpu: Option<&tandem_cuda::Kernel>) -> bool {
    matches!(plan.args, Args::Indexing(indexing::Args::Gather(_)))
        || on_gpu.is_some_and(|kernel| kernel.defers())
}

/// Whether the kernel can write its result number `index` straight into the caller's tensor.
#[inline]
pub fn writes_directly(signature: &Signature, index: usize, output: &Output, to: &Operand) -> bool {
    !signature.reshapes
        && (signature.op.writes != Writes::Dense
            || (index == 0 && to.dtype == output.dtype && to.layout.is_dense(Order::C)))
}
