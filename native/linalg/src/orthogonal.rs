//! The QR and symmetric eigenvalue decompositions.

use tandem_base::Result;
use tandem_factor as factor;
use tandem_view::{Context, View, ViewMut};

use crate::columns::{balance, keep_lower, load, matrix, scale};
use crate::stack::{Fault, Stack, words};

pub const UNSETTLED: Fault = "has a decomposition that did not converge";

/// The width of `q` says whether the decomposition is reduced or complete.
pub fn qr(context: Context<'_>, a: &View<'_>, q: &ViewMut<'_>, r: &ViewMut<'_>) -> Result<()> {
    let (stack, [_, width]) = (Stack::of(a), Stack::of(q).sizes);
    let sizes @ [m, n] = stack.sizes;
    let (qs, rs) = (stack.results(q, m, width), stack.results(r, width, n));
    let room = [m * n, m * width, words(factor::qr_bytes(sizes, width))];
    stack.each(context, room, |index, [room, q, scratch]| {
        let r = load(stack.get(a, index), room);
        let unit = balance(r)?;
        factor::qr(r, sizes, q, width, scratch);
        for column in 0..n {
            let (upper, below) = r[column * m..][..width].split_at_mut(width.min(column + 1));
            scale(upper, unit);
            below.fill(0.0);
        }
        qs.put(index, q);
        rs.at(index).assign(matrix(r, sizes).some_rows(0..width));
        Ok(())
    })
}

/// Reads only the lower triangle.
pub fn eigh(
    context: Context<'_>,
    a: &View<'_>,
    values: &ViewMut<'_>,
    vectors: Option<&ViewMut<'_>>,
) -> Result<()> {
    let stack @ Stack { sizes: [n, _], .. } = Stack::of(a);
    let (values, vectors) = (stack.results(values, n, 1), vectors.map(|v| stack.results(v, n, n)));
    let wanted = vectors.is_some();
    let room = [n * n, n, if wanted { n * n } else { 0 }, words(factor::eigh_bytes(n, wanted))];
    stack.each(context, room, |index, [room, w, v, scratch]| {
        let lower = load(stack.get(a, index), room);
        keep_lower(lower, n);
        let unit = balance(lower)?;
        factor::eigh(lower, n, w, wanted.then_some(&mut *v), scratch).map_err(|_| UNSETTLED)?;
        scale(&mut w[..n], unit);
        values.put(index, w);
        vectors.iter().for_each(|vectors| vectors.put(index, v));
        Ok(())
    })
}
