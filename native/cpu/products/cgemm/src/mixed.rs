//! A real factor acts on both parts of a complex one alike, so their product is one real product.
//! Each function takes stacks of matrices, and a dense output.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Layout, Result};

use crate::sides;

/// A real factor with this many rows and columns saves more than two transpositions cost.
const LARGE: usize = 96;

/// Whether [`real_left`] beats taking `a` as complex. A large `b` is not worth a copy.
pub fn suits_left(a: &View<'_>, b: &View<'_>) -> bool {
    has_rows(b.layout()) || b.length() <= 2 * a.length()
}

pub fn real_left(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (dtype, sums) = (out.dtype(), doubled(out.layout()));
    let mut multiply = |b: &View<'_>| {
        let b = b.as_real(doubled(b.layout()))?;
        tandem_gemm::mmul(context, a, &b, &mut out.as_real_mut(sums.clone())?)
    };
    if b.dtype().is_complex() && has_rows(b.layout()) {
        return multiply(b);
    }
    context.with_temporary(dtype, b.shape(), |dense| {
        tandem_copy::copy(context, b, dense)?;
        multiply(dense)
    })
}

/// Whether [`real_right`] beats taking `b` as complex. A large `a` is not worth a copy.
pub fn pays_to_turn(a: &View<'_>, b: &View<'_>) -> bool {
    sides(b).into_iter().all(|side| side >= LARGE) && a.length() <= 2 * b.length()
}

/// Computes `bᵀ × aᵀ`, and transposes that.
pub fn real_right(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (a, b) = (b.with_layout(transposed(b.layout()))?, a.with_layout(transposed(a.layout()))?);
    context.with_temporary(out.dtype(), &transposed(out.layout()).shape, |turned| {
        real_left(context, &a, &b, turned)?;
        tandem_copy::copy(context, &turned.with_layout(transposed(turned.layout()))?, out)
    })
}

/// Rows of adjacent complex elements, as rows of twice as many real ones.
fn doubled(layout: &Layout) -> Layout {
    let (mut real, last) = (layout.of_part(0), layout.rank() - 1);
    (real.shape[last], real.strides[last]) = (2 * real.shape[last], 1);
    real
}

fn transposed(layout: &Layout) -> Layout {
    let rank = layout.rank();
    layout.select((0..rank - 2).chain([rank - 1, rank - 2]))
}

/// Whether the elements of each row are adjacent.
fn has_rows(layout: &Layout) -> bool {
    layout.axes().next_back().is_some_and(|(size, stride)| size <= 1 || stride == 1)
}
