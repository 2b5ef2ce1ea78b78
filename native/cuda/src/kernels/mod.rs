//! Runs a validated op on a GPU. Each file fills the arguments of the templates beside it.

/// The template in `NAME.cu`, after any files that it calls into.
macro_rules! template {
    ($name:literal $(, $used:literal)*) => {
        crate::launch::Template {
            name: $name,
            source: concat!($(include_str!(concat!($used, ".cu")),)* include_str!(concat!($name, ".cu"))),
        }
    };
}

mod attention;
mod indexing;
mod job;
mod lines;
mod map;
mod product;
mod random;
mod reduction;
mod search;
mod tensor;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use job::Job;
use smallvec::SmallVec;
use tandem_base::{Result, error, shape};
use tandem_memory::Device;
use tandem_ops::creation::Creation;
use tandem_ops::elementwise::{self, Elementwise};
use tandem_ops::fusion::{Fusion, Plan};
use tandem_ops::indexing::Indexing;
use tandem_ops::product::Product;
use tandem_ops::random::Random;
use tandem_ops::shaping::Shaping;
use tandem_ops::sorting::Sorting;
use tandem_ops::{Kernel, Op, Request};
use tandem_view::{Context, View, ViewMut};
use tensor::Tensor;

use crate::System;

static HOST_FALLBACKS: AtomicUsize = AtomicUsize::new(0);

/// How many of the GPUs' ops have run on the host.
pub fn host_fallbacks() -> usize {
    HOST_FALLBACKS.load(Relaxed)
}

/// Where an accepted call on a GPU computes: there, or for want of a kernel on the host.
pub fn placement(ordinal: u8, op: &Op, request: &Request<'_>) -> Result<Device> {
    let device = System::device(ordinal.into())?;
    device.ensure_alive()?;
    if device.ensure_kernels().is_ok() && has_kernel(op, request)? {
        return Ok(Device::Cuda(ordinal));
    }
    HOST_FALLBACKS.fetch_add(1, Relaxed);
    Ok(Device::Cpu)
}

fn has_kernel(op: &Op, request: &Request<'_>) -> Result<bool> {
    Ok(match op.kernel {
        Kernel::Elementwise(member) => !member.checks_range(request),
        Kernel::Line(_)
        | Kernel::Creation(Creation::Full)
        | Kernel::Shaping(Shaping::Concat)
        | Kernel::Product(Product::Mmul | Product::Linear | Product::Pairwise)
        | Kernel::Random(Random::Uniform | Random::Normal | Random::Integers | Random::Bernoulli) => {
            true
        }
        Kernel::Fusion(member) => {
            let plan = member.decode(request)?;
            let shape = request
                .destination
                .filter(|_| member == Fusion::Map)
                .map_or(&plan.shape[..], |out| out.shape());
            map::fits(&plan.program, shape)
                && plan.closing.is_none_or(|closing| reduction::is_fold(closing.reduction))
        }
        Kernel::Reduction(member) => reduction::is_fold(member) && request.inputs[0].weak.is_none(),
        Kernel::Product(Product::Attention) => attention::suits(request),
        Kernel::Indexing(member) => indexing::suits(member, request)?,
        Kernel::Sorting(Sorting::TopK) | Kernel::Product(Product::Search) => {
            request.ints[1] <= search::MOST
        }
        _ => false,
    })
}

/// Queues an op that [`placement`] left on the GPU. The views and the workspace are in its memory,
/// except for the views of numbers.
pub fn run(
    ordinal: u8,
    context: Context<'_>,
    op: &Op,
    request: &Request<'_>,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let job = &Job { device: System::device(ordinal.into())?, context };
    let input = |(view, operand): (_, &tandem_ops::Operand)| {
        operand.weak.map_or_else(|| Tensor::of(view), Tensor::number)
    };
    let inputs: &SmallVec<[_; 3]> = &inputs.iter().zip(request.inputs).map(input).collect();
    let outputs: &SmallVec<[_; 2]> = &outputs.iter().map(|view| Tensor::of(view)).collect();
    let out = &outputs[0];
    match op.kernel {
        Kernel::Elementwise(Elementwise::Row(row)) => {
            map::run(job, &elementwise::program(row, request)?, inputs, out)
        }
        Kernel::Elementwise(Elementwise::Copy) | Kernel::Creation(Creation::Full) => {
            map::copy(job, &inputs[0], out)
        }
        Kernel::Fusion(member) => {
            let Plan { program, shape, closing, .. } = member.decode(request)?;
            let Some(closing) = closing else { return map::run(job, &program, inputs, out) };
            let stored = job.temporary(program.dtype(), &shape)?;
            map::run(job, &program, inputs, &stored)?;
            reduction::run(job, closing.reduction, &closing.request, &stored, out)
        }
        Kernel::Shaping(Shaping::Concat) => {
            let (axis, mut place) = (shape::axis(request.ints[0], out.layout.rank())?, out.clone());
            inputs.iter().try_for_each(|part| {
                place.layout.shape[axis] = part.layout.shape[axis];
                map::copy(job, part, &place)?;
                place.advance(axis, part.layout.shape[axis]);
                Ok(())
            })
        }
        Kernel::Reduction(member) => reduction::run(job, member, request, &inputs[0], out),
        Kernel::Line(member) => lines::run(job, member, request, inputs, outputs),
        Kernel::Indexing(Indexing::Gather(picking)) => {
            indexing::gather(job, picking, request, inputs, out)
        }
        Kernel::Indexing(Indexing::Scatter { picking, adds }) => {
            indexing::scatter(job, picking, adds, request, inputs, out)
        }
        Kernel::Product(Product::Mmul) => product::mmul(job, &inputs[0], &inputs[1], out),
        Kernel::Product(Product::Linear) => product::linear(job, inputs, out),
        Kernel::Product(Product::Attention) => attention::run(job, request, inputs, out),
        Kernel::Product(Product::Pairwise) => {
            search::pairwise(job, request, &inputs[0], &inputs[1], out)
        }
        Kernel::Product(Product::Search) => search::search(job, request, inputs, outputs),
        Kernel::Sorting(Sorting::TopK) => search::top_k(job, request, &inputs[0], outputs),
        Kernel::Random(member) => random::run(job, member, request, out),
        _ => Err(error!(Internal, "has no kernel for a GPU")),
    }
}

/// Queues a strided copy and cast within a GPU's memory.
pub fn copy(
    ordinal: u8,
    context: Context<'_>,
    from: &View<'_>,
    to: &mut ViewMut<'_>,
) -> Result<()> {
    let job = Job { device: System::device(ordinal.into())?, context };
    map::copy(&job, &Tensor::of(from), &Tensor::of(to))
}
