//! Matrix products, on cuBLAS where it can take them.

use tandem_base::{DType, Layout, Result, Scalar, Shape, shape};

use super::job::{Arguments, Job};
use super::map;
use super::tensor::{Tensor, wrapping};
use crate::blas::{Gemm, Matrices};
use crate::launch::BLOCK;

/// The side of a block's tile, as in the template.
const TILE: usize = 64;

/// NumPy's `matmul`, into a dense output.
pub fn mmul(job: &Job<'_>, a: &Tensor, b: &Tensor, out: &Tensor) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let a = if a.layout.rank() == 1 { a.expanded(0) } else { a.clone() };
    let b = if b.layout.rank() == 1 { b.expanded(1) } else { b.clone() };
    if job.context.helpers && a.length() > 0 && job.device.has_blas_for(out.dtype) {
        let suited = |factor: &Tensor| {
            let suits = factor.dtype == out.dtype && leading(factor).is_some();
            if suits { Ok(factor.clone()) } else { map::dense(job, factor, out.dtype) }
        };
        let (a, b) = (suited(&a)?, suited(&b)?);
        if let Some(gemm) = for_blas(&a, &b, out)? {
            // SAFETY: it describes the layouts of these tensors, and the output is apart.
            return unsafe { job.device.gemm(&gemm) };
        }
    }
    let (batch, b) = (batches(&a, &b)?, b.transposed());
    let ([(rows, _), (terms, _)], [(columns, _), _]) = (sides(&a), sides(&b));
    let mut arguments = Arguments::new(&[&batch]);
    for factor in [&a, &b] {
        let [(lines, line_step), (_, term_step)] = sides(factor);
        arguments =
            arguments.operands([factor]).words([lines, line_step as usize, term_step as usize]);
    }
    job.launch(
        template!("product"),
        format_args!("typedef {} A;", wrapping(out.dtype)),
        batch[0].length() * rows.div_ceil(TILE) * columns.div_ceil(TILE) * BLOCK,
        arguments.operands([out]).words([terms]),
    )
}

/// The inputs are the features, the weight and perhaps a bias.
pub fn linear(job: &Job<'_>, inputs: &[Tensor], out: &Tensor) -> Result<()> {
    let weight = inputs[1].transposed();
    let Some(bias) = inputs.get(2) else { return mmul(job, &inputs[0], &weight, out) };
    // A half is rounded once, after the bias is added.
    let is_half = matches!(out.dtype, DType::F16 | DType::BF16);
    let product = if is_half { job.temporary(DType::F32, &out.layout.shape)? } else { out.clone() };
    mmul(job, &inputs[0], &weight, &product)?;
    map::apply(job, "add", &[product.clone(), bias.clone()], product.dtype, out)
}

/// The sum of the rows of each matrix, as a matrix of one row.
pub fn sum_of_rows(job: &Job<'_>, matrices: &Tensor) -> Result<Tensor> {
    let (mut shape, axis) = (matrices.layout.shape.clone(), matrices.layout.rank() - 2);
    let ones = job.temporary(matrices.dtype, &[1, shape[axis]])?;
    map::copy(job, &Tensor::number(Scalar::Int(1)), &ones)?;
    shape[axis] = 1;
    let sums = job.temporary(matrices.dtype, &shape)?;
    mmul(job, &ones, matrices, &sums).map(|()| sums)
}

/// The size and stride of the last two axes.
fn sides(factor: &Tensor) -> [(usize, isize); 2] {
    let Layout { shape, strides, .. } = &factor.layout;
    [2, 1].map(|back| (shape[shape.len() - back], strides[shape.len() - back]))
}

/// Where each pair of matrices starts.
fn batches(a: &Tensor, b: &Tensor) -> Result<[Layout; 2]> {
    let [a, b] = [a, b].map(|factor| factor.layout.select(0..factor.layout.rank() - 2));
    let common: Shape = shape::broadcast(&a.shape, &b.shape)?;
    let mut both = [a.broadcast_to(&common)?, b.broadcast_to(&common)?];
    tandem_copy::coalesce(&mut both);
    Ok(both)
}

/// Whether columns rather than rows are adjacent elements, and the stride between them.
fn leading(factor: &Tensor) -> Option<(bool, i32)> {
    let [rows, columns] = sides(factor);
    let stride = |(lines, between): (usize, isize), (length, within): (usize, isize)| {
        let between = if lines == 1 { length as isize } else { between };
        let adjacent = (length == 1 || within == 1) && between >= length as isize;
        i32::try_from(between).ok().filter(|_| adjacent)
    };
    let by_rows = stride(rows, columns).map(|leading| (false, leading));
    by_rows.or_else(|| stride(columns, rows).map(|leading| (true, leading)))
}

/// `None` if a size is past 32 bits, or the matrices are not evenly spaced.
fn for_blas(a: &Tensor, b: &Tensor, out: &Tensor) -> Result<Option<Gemm>> {
    let batch = batches(a, b)?;
    let matrices = |factor: &Tensor, batch: &Layout| {
        let (transposed, leading) = leading(factor)?;
        let step = batch.strides.first().map_or(0, |&step| step as i64);
        let address = factor.address();
        (batch.rank() <= 1 && step >= 0).then_some(Matrices { address, transposed, leading, step })
    };
    let ([(rows, _), (terms, _)], [_, (columns, _)]) = (sides(a), sides(b));
    let sizes = [batch[0].length(), rows, columns, terms];
    let fit = sizes.iter().all(|&size| size <= i32::MAX as usize);
    let factors = matrices(a, &batch[0]).zip(matrices(b, &batch[1])).filter(|_| fit);
    let (dtype, out, sizes) = (out.dtype, out.address(), sizes.map(|size| size as i32));
    Ok(factors.map(|(a, b)| Gemm { dtype, a, b, out, sizes }))
}
