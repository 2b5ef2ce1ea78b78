//! Products of complex matrices, each as one real product with as many multiplications.
//!
//! The larger factor is read where it lies, as real numbers. Only the other is rearranged.

mod dots;
mod forms;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Result};

/// A factor with this many times the other's elements decides the form.
const LARGER: usize = 2;

/// As `tandem_gemm::mmul`, for a complex `out`.
pub fn mmul(context: Context<'_>, a: &View<'_>, b: &View<'_>, out: &mut ViewMut<'_>) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let [mut left, mut right, mut result] =
        [a.layout(), b.layout(), out.layout()].map(Layout::clone);
    if right.rank() == 1 {
        (right, result) = (expanded(&right, 0), expanded(&result, 0));
    }
    if left.rank() == 1 {
        (left, result) = (expanded(&left, 1), expanded(&result, 1));
    }
    let (a, b, out) =
        (a.with_layout(left)?, b.with_layout(right)?, &mut out.with_layout_mut(result)?);
    match out.dtype() {
        DType::C64 => multiply::<f32>(context, &a, &b, out),
        _ => multiply::<f64>(context, &a, &b, out),
    }
}

/// For stacks of matrices.
fn multiply<T: dots::Part>(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let dtype = out.dtype();
    if dots::suit(a, b, dtype) {
        return dots::run::<T>(context, a, b, out);
    }
    let lies_by_columns = |x: &View<'_>, other: &View<'_>| {
        x.length() > LARGER * other.length()
            && !has_rows(x.layout())
            && has_rows(&transposed(x.layout()))
    };
    if !lies_by_columns(a, b) && !lies_by_columns(b, a) {
        return by_rows::<T>(context, a, b, out);
    }
    let (a, b) = (b.with_layout(transposed(b.layout()))?, a.with_layout(transposed(a.layout()))?);
    context.with_temporary(dtype, &transposed(out.layout()).shape, |turned| {
        by_rows::<T>(context, &a, &b, turned)?;
        tandem_copy::copy(context, &turned.with_layout(transposed(turned.layout()))?, out)
    })
}

fn by_rows<T: dots::Part>(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    if !a.dtype().is_complex() {
        forms::real_left(context, a, b, out)
    } else if b.length() > LARGER * a.length() && b.dtype().is_complex() {
        forms::split_left::<T>(context, a, b, out)
    } else {
        forms::expand_right::<T>(context, a, b, out)
    }
}

/// With a new axis of size 1, which has `after` axes after it.
fn expanded(layout: &Layout, after: usize) -> Layout {
    let (mut layout, axis) = (layout.clone(), layout.rank() - after);
    layout.shape.insert(axis, 1);
    layout.strides.insert(axis, 1);
    layout
}

fn transposed(layout: &Layout) -> Layout {
    let rank = layout.rank();
    layout.select((0..rank - 2).chain([rank - 1, rank - 2]))
}

fn sides(view: &View<'_>) -> [usize; 2] {
    *view.shape().last_chunk().expect("it is a stack of matrices")
}

/// Whether the elements of each row are adjacent.
fn has_rows(layout: &Layout) -> bool {
    layout.axes().next_back().is_some_and(|(size, stride)| size <= 1 || stride == 1)
}
