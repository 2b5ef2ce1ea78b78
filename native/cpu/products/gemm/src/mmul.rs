//! NumPy's `matmul`, and a linear layer, over views.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Complex, DType, Layout, Result};

use crate::{Epilogue, Matrices, Matrix, Number, Product, Target, dense_elements, multiply};

/// Multiplies stacks of matrices or vectors into a C-contiguous `out` of the shape that NumPy gives.
pub fn mmul(context: Context<'_>, a: &View<'_>, b: &View<'_>, out: &mut ViewMut<'_>) -> Result<()> {
    add_product(context, a, b, None, out, None)
}

/// `input × weightᵀ + bias`, for a matrix of weights with one row for each element of the bias.
pub fn linear(
    context: Context<'_>,
    input: &View<'_>,
    weight: &View<'_>,
    bias: Option<&View<'_>>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    add_product(
        context,
        input,
        &weight.with_layout(weight.layout().select([1, 0]))?,
        bias,
        out,
        None,
    )
}

/// As [`mmul`], with a bias for each column.
#[inline]
pub fn add_product(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    bias: Option<&View<'_>>,
    out: &ViewMut<'_>,
    epilogue: Epilogue<'_>,
) -> Result<()> {
    use DType::*;
    match out.dtype() {
        C64 => stacks::<Complex<f32>>(context, a, b, bias, out, epilogue),
        C128 => stacks::<Complex<f64>>(context, a, b, bias, out, epilogue),
        // A sum of zeros and ones may round, but never to zero.
        F32 | F16 | BF16 | Bool => stacks::<f32>(context, a, b, bias, out, epilogue),
        F64 => stacks::<f64>(context, a, b, bias, out, epilogue),
        // The low bits of a wrapping sum depend on neither the width nor the sign.
        I8 | U8 | I16 | U16 | I32 | U32 => stacks::<i32>(context, a, b, bias, out, epilogue),
        I64 | U64 => stacks::<i64>(context, a, b, bias, out, epilogue),
    }
}

fn stacks<T: Number>(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    bias: Option<&View<'_>>,
    out: &ViewMut<'_>,
    epilogue: Epilogue<'_>,
) -> Result<()> {
    let length = out.length();
    if length == 0 {
        return Ok(());
    }
    let (a_rank, b_rank) = (a.shape().len(), b.shape().len());
    let mut batch = &out.shape()[..a_rank.max(b_rank).saturating_sub(2)];
    let folded;
    let a = if a_rank > 2 && b_rank <= 2 {
        folded = a.with_layout(fold_rows(a.layout()))?;
        batch = &folded.shape()[..folded.shape().len() - 2];
        &folded
    } else {
        a
    };
    let (left, right) = (Matrices::of(a, batch), Matrices::of(b, batch));
    let right = if b_rank == 1 { right.transposed() } else { right };
    let (m, n, count) = (left.get(0).rows(), right.get(0).columns(), batch.iter().product());

    let mut converted = None;
    let bias = bias.map(|bias| dense_elements::<T>(context, bias, &mut converted)).transpose()?;
    let bias = bias.map(|bias| Matrix::dense(bias, 1, n).broadcast(m, n));
    let stacked = Target::of(out, count * m, n).with_epilogue(epilogue);
    multiply::<T>(
        context,
        count,
        #[inline(always)]
        |index| Product {
            a: left.get(index),
            b: right.get(index),
            bias,
            c: stacked.some_rows(index * m..(index + 1) * m),
        },
    )
}

/// Joins the matrices of a stack into fewer and taller ones, as far as their rows are evenly spaced.
fn fold_rows(layout: &Layout) -> Layout {
    let last = layout.rank() - 1;
    let mut folded = [layout.select(0..last)];
    tandem_copy::coalesce(&mut folded);
    let [mut folded] = folded;
    if folded.rank() == 0 {
        folded = Layout::vector(folded.offset, 1);
    }
    folded.shape.push(layout.shape[last]);
    folded.strides.push(layout.strides[last]);
    folded
}
