//! Fourier transforms by cuFFT, which gets dense tensors with the transformed axes last.

use tandem_base::{DType, Order, Result, Scalar, Shape};
use tandem_ops::signal::{Fourier, Spectrum};

use super::job::Job;
use super::map;
use super::replay::WIDEST_PACK;
use super::stacks::{clear, contiguous, permuted, sliced};
use super::tensor::Tensor;
use crate::fft::{MOST_AXES, Problem};

pub fn run(job: &Job<'_>, args: &Fourier, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let Fourier { spectrum, inverse, scale, length, ref axes } = *args;
    let input = &inputs[0];
    if input.length() == 0 || out.length() == 0 {
        return clear(job, &parts(out));
    }
    let last = axes.len() - 1;
    if spectrum == Spectrum::HalfIn {
        let complex = out.dtype.complex();
        let halves = fitted(job, &moved_last(input, &axes[last..]), complex, length / 2 + 1, None)?;
        // cuFFT's result is undefined unless its input has a real signal's symmetry, and only
        // along one axis is that easy to give it.
        let others: Shape = axes[..last].iter().map(|&a| a - usize::from(a > axes[last])).collect();
        in_place(job, &halves, &others, inverse)?;
        if !inverse {
            conjugate(job, &halves)?;
        }
        let (imaginary, axis) = (halves.part(1), halves.layout.rank() - 1);
        for bin in [0, length / 2].into_iter().take(2 - length % 2) {
            clear(job, &sliced(&imaginary, axis, &(bin..bin + 1)))?;
        }
        transform(job, &halves, &moved_last(out, &axes[last..]), 1, length, true)?;
    } else {
        let (others, first) = axes.split_at(axes.len().saturating_sub(MOST_AXES));
        let dtype = if spectrum == Spectrum::Whole { out.dtype } else { out.dtype.part() };
        let lines = moved_last(input, first);
        let source = match inputs.get(1) {
            None if input.layout.shape[axes[last]] == length => contiguous(job, &lines, dtype)?,
            window => fitted(job, &lines, dtype, length, window)?,
        };
        // cuFFT gives a real signal's transform only the negative exponent.
        let is_whole = spectrum == Spectrum::Whole;
        transform(job, &source, &moved_last(out, first), first.len(), length, inverse && is_whole)?;
        if inverse && !is_whole {
            conjugate(job, out)?;
        }
        in_place(job, out, others, inverse)?;
    }
    if scale == 1.0 { Ok(()) } else { multiply(job, &parts(out), scale) }
}

/// With these axes at the end, in this order.
fn moved_last(tensor: &Tensor, axes: &[usize]) -> Tensor {
    let others = (0..tensor.layout.rank()).filter(|axis| !axes.contains(axis));
    permuted(tensor, &others.chain(axes.iter().copied()).collect::<Shape>())
}

/// A dense copy whose last axis is cut to `length`, or filled up with zeros.
fn fitted(
    job: &Job<'_>,
    lines: &Tensor,
    dtype: DType,
    length: usize,
    window: Option<&Tensor>,
) -> Result<Tensor> {
    let (mut shape, axis) = (lines.layout.shape.clone(), lines.layout.rank() - 1);
    let used = 0..std::mem::replace(&mut shape[axis], length).min(length);
    let copy = job.temporary(dtype, &shape)?;
    let [from, to] = [lines, &copy].map(|tensor| sliced(tensor, axis, &used));
    match window {
        Some(window) => map::apply(job, "mul", &[from, sliced(window, 0, &used)], dtype, &to)?,
        None => map::copy(job, &from, &to)?,
    }
    clear(job, &parts(&sliced(&copy, axis, &(used.end..length))))?;
    Ok(copy)
}

fn in_place(job: &Job<'_>, tensor: &Tensor, axes: &[usize], inverse: bool) -> Result<()> {
    axes.chunks(MOST_AXES).try_for_each(|axes| {
        let lines = moved_last(tensor, axes);
        let length = tensor.layout.shape[axes[axes.len() - 1]];
        transform(job, &contiguous(job, &lines, lines.dtype)?, &lines, axes.len(), length, inverse)
    })
}

/// Transforms the last `rank` axes of a dense and aligned tensor, into any layout.
fn transform(
    job: &Job<'_>,
    from: &Tensor,
    to: &Tensor,
    rank: usize,
    length: usize,
    inverse: bool,
) -> Result<()> {
    if !to.layout.is_dense(Order::C) || !to.is_aligned_to(WIDEST_PACK) {
        let dense = job.temporary(to.dtype, &to.layout.shape)?;
        transform(job, from, &dense, rank, length, inverse)?;
        return map::copy(job, &dense, to);
    }
    let (batch, sizes) = to.layout.shape.split_at(to.layout.rank() - rank);
    let sizes = sizes[..rank - 1].iter().copied().chain([length]).collect();
    let problem = Problem { dtypes: [from.dtype, to.dtype], sizes, batch: batch.iter().product() };
    let plan = job.device.fft_plan(problem)?;
    let work = job.temporary(DType::U8, &[plan.work_bytes.max(1)])?;
    // SAFETY: both are dense and aligned, with the problem's shapes. They overlap only in place.
    unsafe { plan.run([from, to, &work].map(Tensor::address), inverse) }
}

/// The real numbers that a tensor is made of.
fn parts(tensor: &Tensor) -> Tensor {
    if tensor.dtype.is_complex() { tensor.parts() } else { tensor.clone() }
}

fn conjugate(job: &Job<'_>, tensor: &Tensor) -> Result<()> {
    multiply(job, &tensor.part(1), -1.0)
}

fn multiply(job: &Job<'_>, tensor: &Tensor, factor: f64) -> Result<()> {
    let operands = [tensor.clone(), Tensor::number(Scalar::Float(factor))];
    map::apply(job, "mul", &operands, tensor.dtype, tensor)
}
