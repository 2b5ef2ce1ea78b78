//! Views and copies of stacks of matrices, for the ops that are built on products.

use std::ops::Range;

use tandem_base::{DType, Layout, Result, Scalar, Shape};

use super::job::Job;
use super::map;
use super::replay::WIDEST_PACK;
use super::tensor::Tensor;

pub fn is_half(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16)
}

/// The dtype that floats are summed in.
pub fn summed(dtype: DType) -> DType {
    if dtype == DType::F64 { dtype } else { DType::F32 }
}

/// The elements of a vector load.
pub fn lanes_of(dtype: DType) -> usize {
    WIDEST_PACK / dtype.size()
}

/// Where each matrix starts.
pub fn batch(stack: &Tensor) -> Layout {
    stack.layout.select(0..stack.layout.rank() - 2)
}

/// The size and stride of the last two axes.
pub fn sides(stack: &Tensor) -> [(usize, isize); 2] {
    let Layout { shape, strides, .. } = &stack.layout;
    [2, 1].map(|back| (shape[shape.len() - back], strides[shape.len() - back]))
}

/// The stride of an axis, as an argument of a kernel.
pub fn step(tensor: &Tensor, axis: usize) -> usize {
    tensor.layout.strides[axis].cast_unsigned()
}

/// The count of its elements and the step between them, if they are evenly spaced.
pub fn even(layout: &Layout) -> Option<(usize, isize)> {
    let mut axes = layout.axes().rev().filter(|&(size, _)| size != 1);
    let first = axes.next().unwrap_or((1, 0));
    axes.try_fold(first, |(count, step), (size, stride)| {
        (stride == step.wrapping_mul(count as isize)).then_some((count * size, step))
    })
}

/// With some axes as one, if their strides allow.
pub fn merged(tensor: &Tensor, axes: Range<usize>) -> Option<Tensor> {
    let (size, stride) = even(&tensor.layout.select(axes.clone()))?;
    let mut layout = tensor.layout.select((0..axes.start).chain(axes.end..tensor.layout.rank()));
    layout.shape.insert(axes.start, size);
    layout.strides.insert(axes.start, stride);
    Some(tensor.with(layout))
}

/// With an axis as two, of these sizes.
pub fn split(tensor: &Tensor, axis: usize, [outer, inner]: [usize; 2]) -> Tensor {
    let mut layout = tensor.layout.clone();
    layout.shape[axis] = inner;
    layout.shape.insert(axis, outer);
    layout.strides.insert(axis, layout.strides[axis].wrapping_mul(inner as isize));
    tensor.with(layout)
}

pub fn permuted(tensor: &Tensor, axes: &[usize]) -> Tensor {
    tensor.with(tensor.layout.select(axes.iter().copied()))
}

pub fn sliced(tensor: &Tensor, axis: usize, range: &Range<usize>) -> Tensor {
    let mut part = tensor.clone();
    part.advance(axis, range.start);
    part.layout.shape[axis] = range.len();
    part
}

/// Cuts `0..length` into ranges of at most `most`.
pub fn blocks(length: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(most.max(1)).map(move |first| first..length.min(first + most.max(1)))
}

/// Broadcast to a stack of matrices with these sides.
pub fn stretched(tensor: &Tensor, stack: &[usize], sides: [usize; 2]) -> Result<Tensor> {
    let shape: Shape = stack.iter().copied().chain(sides).collect();
    Ok(tensor.with(tensor.layout.broadcast_to(&shape)?))
}

pub fn clear(job: &Job<'_>, tensor: &Tensor) -> Result<()> {
    map::copy(job, &Tensor::number(Scalar::Int(0)), tensor)
}

/// A temporary whose rows each start at a multiple of `run` elements.
pub fn pitched(job: &Job<'_>, dtype: DType, shape: &[usize], run: usize) -> Result<Tensor> {
    let (mut padded, last) = (Shape::from(shape), shape.len() - 1);
    padded[last] = shape[last].next_multiple_of(run);
    Ok(sliced(&job.temporary(dtype, &padded)?, last, &(0..shape[last])))
}

/// Whether its rows are made of aligned runs of this many adjacent elements.
pub fn has_runs(tensor: &Tensor, run: usize) -> bool {
    let mut axes = tensor.layout.axes().rev();
    !tensor.is_number()
        && tensor.is_aligned_to(run * tensor.dtype.size())
        && axes.next().is_some_and(|(size, stride)| size % run == 0 && (size <= 1 || stride == 1))
        && axes.all(|(size, stride)| size <= 1 || stride % run as isize == 0)
}

/// `tensor` if it has `dtype` and [such runs](has_runs), or else a copy whose rows are filled up with
/// zeros. What is broadcast is copied once.
pub fn in_runs(job: &Job<'_>, tensor: &Tensor, dtype: DType, run: usize) -> Result<Tensor> {
    if tensor.dtype == dtype && has_runs(tensor, run) {
        return Ok(tensor.clone());
    }
    let (mut distinct, last) = (tensor.clone(), tensor.layout.rank() - 1);
    for axis in (0..last).filter(|&axis| tensor.layout.strides[axis] == 0) {
        distinct.layout.shape[axis] = distinct.layout.shape[axis].min(1);
    }
    let copy = pitched(job, dtype, &distinct.layout.shape, run)?;
    let columns = copy.layout.shape[last];
    map::copy(job, &distinct, &copy)?;
    clear(job, &sliced(&copy, last, &(columns..columns.next_multiple_of(run))))?;
    Ok(copy.with(copy.layout.broadcast_to(&tensor.layout.shape)?))
}

/// `tensor` if it is dense, aligned and of `dtype`, or else such a copy.
pub fn contiguous(job: &Job<'_>, tensor: &Tensor, dtype: DType) -> Result<Tensor> {
    let is_dense = even(&tensor.layout).is_some_and(|(count, step)| count <= 1 || step == 1);
    if is_dense && tensor.dtype == dtype && tensor.is_aligned_to(WIDEST_PACK) {
        return Ok(tensor.clone());
    }
    map::dense(job, tensor, dtype)
}
