//! The eigenvalues and right eigenvectors of any square matrix, always in float64.
//!
//! The matrix is balanced, reflected to Hessenberg form, and iterated to Schur form. That is a
//! triangle, but a real matrix keeps a 2 by 2 block for each pair of conjugate values.

mod balancing;
mod bulges;
mod deflation;
mod eigenvectors;
mod hessenberg;
mod schur;

use balancing::Balancing;
use schur::Schur;
use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_gemm::{Matrix, carve};

use crate::columns::{Columns, balance};
use crate::complex::C128;
use crate::field::{Double, Field};
use crate::stack::{Pass, Stack};

/// Each vector has the length 1, and its largest element is real and positive.
pub fn eig(
    context: Context<'_>,
    a: &View<'_>,
    values: &ViewMut<'_>,
    vectors: Option<&ViewMut<'_>>,
) -> Result<()> {
    in_kind!(a.dtype(), T => Stack::of(a).in_passes(context, None, &|pass| {
        eig_in::<<T as Field>::Wide>(pass, a, values, vectors)
    }))
}

fn eig_in<W: Double>(
    pass: &Pass<'_>,
    a: &View<'_>,
    values: &ViewMut<'_>,
    vectors: Option<&ViewMut<'_>>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [n, _], .. } = pass.stack;
    let (results, vectors) = (stack.results(values, n, 1), vectors.map(|v| stack.results(v, n, n)));
    let (square, rows) = (Columns::<W>::room(sizes), if vectors.is_some() { n } else { 0 });
    let [for_z, for_x] = [Columns::<W>::room([rows, n]), square];
    let scratch = hessenberg::room::<W>(n).max(deflation::room::<W>(n));
    let room = [square, for_z.saturating_add(for_x), 2 * n, Balancing::room::<W>(n), scratch];
    pass.each::<W, 5>(room, |index, [h, both, values, for_balancing, scratch]| {
        let mut h = Columns::<W>::of(stack.get(a, index), h).into_block();
        let values: &mut [C128] = &mut bytemuck::cast_slice_mut(values)[..n];
        let balancing = Balancing::of(h.all(), for_balancing);
        let unit = balance(h.all())?;
        let [z, x] = carve(both, [for_z, for_x]);
        let [mut z, mut x] =
            [(z, [rows, n]), (x, sizes)].map(|(a, b)| Columns::new(a, b).into_block());
        hessenberg::reduce(h.all(), z.all(), x.all(), scratch);
        deflation::solve(&mut Schur { h: h.all(), z: z.all(), values }, scratch)?;
        if let Some(vectors) = &vectors {
            eigenvectors::find(h.all(), z.read(), values, x);
            let columns = &mut bytemuck::cast_slice_mut(both)[..n * n];
            eigenvectors::finish(h.read(), values, &balancing, columns);
            vectors.put(index, Matrix::dense(columns, n, n).transposed());
        }
        values.iter_mut().for_each(|value| *value = value.scaled(unit));
        results.put_column(index, values);
        Ok(())
    })
}
