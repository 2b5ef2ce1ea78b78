//! The ways to see a complex product as a real one. Each takes stacks of matrices, and a dense output.

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Complex, Layout, Result, Shape};
use tandem_copy::pool::run_chunks;

use crate::dots::Part;
use crate::{has_rows, sides, transposed};

/// The elements in a task that only moves them.
const GRAIN: usize = 8 << 10;

/// Rows of adjacent complex elements, as rows of twice as many real ones.
fn doubled(layout: &Layout) -> Layout {
    let (mut real, last) = (layout.of_part(0), layout.rank() - 1);
    (real.shape[last], real.strides[last]) = (2 * real.shape[last], 1);
    real
}

/// Runs `work` on the doubled rows of a factor, or of a copy in `out`'s dtype if it has none.
fn with_doubled(
    context: Context<'_>,
    factor: &View<'_>,
    out: &mut ViewMut<'_>,
    work: impl FnOnce(&View<'_>, &mut ViewMut<'_>) -> Result<()>,
) -> Result<()> {
    if factor.dtype().is_complex() && has_rows(factor.layout()) {
        return work(&factor.as_real(doubled(factor.layout()))?, out);
    }
    context.with_temporary(out.dtype(), factor.shape(), |dense| {
        tandem_copy::copy(context, factor, dense)?;
        work(&dense.as_real(doubled(dense.layout()))?, out)
    })
}

/// A real product whose result's rows are those of the complex `out`.
fn real_product(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    tandem_gemm::mmul(context, a, b, &mut out.as_real_mut(doubled(out.layout()))?)
}

/// A real `a` acts on both parts of `b` alike.
pub fn real_left(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    with_doubled(context, b, out, |b, out| real_product(context, a, b, out))
}

/// The shape of a stack, with each row twice.
fn with_rows_twice(stack: &Layout) -> Shape {
    let mut shape = stack.shape.clone();
    shape[stack.rank() - 2] *= 2;
    shape
}

/// Each element x + iy of `b` becomes the block [x y; -y x].
pub fn expand_right<T: Part>(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    // The blocks are made along the lines that `b` has in memory.
    let by_columns = sides(b)[1] == 1 || !has_rows(b.layout()) && has_rows(&transposed(b.layout()));
    let lines = if by_columns { b.with_layout(transposed(b.layout()))? } else { b.clone() };
    let length = sides(&lines)[1].max(1);
    context.with_temporary(out.dtype(), &with_rows_twice(lines.layout()), |blocks| {
        let mut firsts = Layout { shape: lines.shape().into(), ..blocks.layout().clone() };
        firsts.strides[lines.layout().rank() - 2] *= 2;
        tandem_copy::copy(context, &lines, &mut blocks.with_layout_mut(firsts)?)?;
        let elements = blocks.as_mut_slice::<Complex<T>>().expect("a temporary is dense");
        run_chunks(elements, GRAIN.next_multiple_of(2 * length), |_, pairs| {
            tandem_simd::dispatch(
                #[inline(always)]
                || {
                    for pair in pairs.chunks_exact_mut(2 * length) {
                        let (first, second) = pair.split_at_mut(length);
                        complete(first, second, by_columns);
                    }
                },
            );
        });
        let real = doubled(blocks.layout());
        let b = blocks.as_real(if by_columns { transposed(&real) } else { real })?;
        with_doubled(context, a, out, |a, out| real_product(context, a, &b, out))
    })
}

/// Makes two lines of blocks from the elements in the first.
#[inline(always)]
fn complete<T: Part>(first: &mut [Complex<T>], second: &mut [Complex<T>], by_columns: bool) {
    if by_columns {
        for (z, next) in first.iter_mut().zip(second) {
            (*z, *next) = (Complex::new(z.re, -z.im), Complex::new(z.im, z.re));
        }
    } else {
        first.iter().zip(second).for_each(|(z, next)| *next = Complex::new(-z.im, z.re));
    }
}

/// Multiplies `b` by each part of `a`, and joins the two results.
pub fn split_left<T: Part>(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    let (dtype, columns, rank) = (out.dtype(), sides(out)[1], a.layout().rank());
    context.with_temporary(dtype.part(), &with_rows_twice(a.layout()), |split| {
        for which in 0..2 {
            let mut rows = Layout { shape: a.shape().into(), ..split.layout().clone() };
            (rows.offset, rows.strides[rank - 2]) =
                (which * sides(a)[1], 2 * rows.strides[rank - 2]);
            tandem_copy::copy(context, &a.part(which)?, &mut split.with_layout_mut(rows)?)?;
        }
        context.with_temporary(dtype, &with_rows_twice(out.layout()), |both| {
            with_doubled(context, b, both, |b, both| real_product(context, split, b, both))?;
            let both = both.as_slice::<Complex<T>>().expect("a temporary is dense");
            let out = out.as_mut_slice::<Complex<T>>().expect("the output is dense");
            run_chunks(out, GRAIN.next_multiple_of(columns), |start, rows| {
                for (row, pair) in
                    rows.chunks_mut(columns).zip(both[2 * start..].chunks(2 * columns))
                {
                    let (reals, imaginaries) = pair.split_at(columns);
                    for ((z, x), y) in row.iter_mut().zip(reals).zip(imaginaries) {
                        *z = Complex::new(x.re - y.im, x.im + y.re);
                    }
                }
            });
            Ok(())
        })
    })
}
