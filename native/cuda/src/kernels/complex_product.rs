//! Products of complex matrices, each as one real product.

use tandem_base::{Layout, Result};

use super::expression::{Expression, value};
use super::job::Job;
use super::map;
use super::product::Product;
use super::tensor::Tensor;

/// For stacks of matrices, and a dense output.
pub fn write(job: &Job<'_>, a: &Tensor, b: &Tensor, out: &Tensor, tf32: bool) -> Result<()> {
    let dtype = out.dtype;
    let product = |a: &Tensor, b: &Tensor, out: &Tensor| {
        Product { tf32, ..Product::exact(a, b) }.write(job, out)
    };
    let as_rows = |factor: &Tensor| -> Result<Tensor> {
        let has_rows = factor.sides()[1] <= 1 || factor.layout.strides.last() == Some(&1);
        let suits = has_rows && factor.dtype.is_complex();
        Ok(if suits { doubled(factor) } else { doubled(&map::dense(job, factor, dtype)?) })
    };
    if out.length() == 0 {
        return Ok(());
    }
    if !a.dtype.is_complex() {
        return product(a, &as_rows(b)?, &doubled(out));
    }
    if b.length() <= 2 * a.length() || !b.dtype.is_complex() {
        // Each row of `b` is followed by i times itself.
        let blocks = job.temporary(dtype, &with_rows_twice(b))?;
        map::copy(job, b, &every_other_row(&blocks, 0))?;
        let turned = Expression::written([(b.clone(), dtype)], dtype, "return {-x0.im, x0.re};");
        map::run_expression(job, &turned, &every_other_row(&blocks, 1))?;
        return product(&as_rows(a)?, &doubled(&blocks), &doubled(out));
    }
    // Each part of `a` multiplies `b`, which is too large to expand.
    let split = job.temporary(dtype.part(), &with_rows_twice(a))?;
    (0..2).try_for_each(|which| map::copy(job, &a.part(which), &every_other_row(&split, which)))?;
    let both = job.temporary(dtype, &with_rows_twice(out))?;
    product(&split, &as_rows(b)?, &doubled(&both))?;
    let halves = [0, 1].map(|which| (every_other_row(&both, which), dtype));
    let body = format!("return {}(x0.re - x1.im, x0.im + x1.re);", value(dtype));
    map::run_expression(job, &Expression::written(halves, dtype, &body), out)
}

/// Rows of adjacent complex elements, as rows of twice as many real ones.
fn doubled(stack: &Tensor) -> Tensor {
    let (mut real, last) = (stack.part(0), stack.layout.rank() - 1);
    (real.layout.shape[last], real.layout.strides[last]) = (2 * real.layout.shape[last], 1);
    real
}

fn with_rows_twice(stack: &Tensor) -> tandem_base::Shape {
    let mut shape = stack.layout.shape.clone();
    shape[stack.layout.rank() - 2] *= 2;
    shape
}

fn every_other_row(stack: &Tensor, first: usize) -> Tensor {
    let (mut rows, axis) = (stack.clone(), stack.layout.rank() - 2);
    rows.advance(axis, first);
    let Layout { shape, strides, .. } = &mut rows.layout;
    (shape[axis], strides[axis]) = (shape[axis] / 2, 2 * strides[axis]);
    rows
}
