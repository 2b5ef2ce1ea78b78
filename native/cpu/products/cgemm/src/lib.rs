//! Products of complex matrices. This has the kinds that `tandem_gemm` would be slow at: single dot
//! products, stacks of tiny matrices, and those with a real factor, which need half the work.

mod dots;
mod mixed;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Layout, Result};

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
        (&a.with_layout(left)?, &b.with_layout(right)?, &mut out.with_layout_mut(result)?);
    match out.dtype() {
        DType::C64 if dots::suit(a, b, DType::C64) => dots::run::<f32>(context, a, b, out),
        DType::C128 if dots::suit(a, b, DType::C128) => dots::run::<f64>(context, a, b, out),
        _ if !a.dtype().is_complex() && mixed::suits_left(a, b) => {
            mixed::real_left(context, a, b, out)
        }
        _ if !b.dtype().is_complex() && mixed::pays_to_turn(a, b) => {
            mixed::real_right(context, a, b, out)
        }
        _ => tandem_gemm::mmul(context, a, b, out),
    }
}

/// With a new axis of size 1, which has `after` axes after it.
fn expanded(layout: &Layout, after: usize) -> Layout {
    let (mut layout, axis) = (layout.clone(), layout.rank() - after);
    layout.shape.insert(axis, 1);
    layout.strides.insert(axis, 1);
    layout
}

fn sides(view: &View<'_>) -> [usize; 2] {
    *view.shape().last_chunk().expect("it is a stack of matrices")
}
