//! The QR and symmetric eigenvalue decompositions.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_factor::{IntoConst, ReborrowMut, block};
use tandem_gemm::carve;

use crate::columns::{balance, load};
use crate::householder::Reflections;
use crate::reduction::Padded;
use crate::stack::Stack;
use crate::vectors::{column_mut, scale, set_identity, sort};
use crate::{divide, iteration};

/// The width of `q` says whether the decomposition is reduced or complete.
pub fn qr(context: Context<'_>, a: &View<'_>, q: &ViewMut<'_>, r: &ViewMut<'_>) -> Result<()> {
    let (stack, [_, width]) = (Stack::of(a), Stack::of(q).sizes);
    let sizes @ [m, n] = stack.sizes;
    let (qs, rs) = (stack.results(q, m, width), stack.results(r, width, n));
    let [grams, scratch] = Reflections::room(sizes, width);
    let room = [m * n, m * width, width * n, grams, scratch];
    stack.each(context, room, |index, [room, q, r, grams, scratch]| {
        let a = load(stack.get(a, index), room);
        let unit = balance(a)?;
        r.fill(0.0);
        let upper = block(r, width, n).subrows_mut(0, m.min(n));
        Reflections::qr(block(a, m, n), upper, grams, scratch).expand(block(q, m, width), scratch);
        scale(r, unit);
        qs.put(index, q);
        rs.put(index, r);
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
    let stack @ Stack { sizes: sizes @ [n, _], .. } = Stack::of(a);
    let (values, vectors) = (stack.results(values, n, 1), vectors.map(|v| stack.results(v, n, n)));
    let count = if vectors.is_some() { n } else { 0 };
    let [padded, for_reduction] = Padded::room(sizes);
    let [grams, for_reflections] = Reflections::room([count; 2], count);
    let scratch = for_reduction.max(for_reflections).max(divide::room(count));
    stack.each(context, [padded, 2 * n, n * count, grams, scratch], |index, room| {
        let [room, band, v, grams, scratch] = room;
        let (mut lower, [d, e]) = (Padded::zeros(room, sizes), carve(band, [n, n]));
        lower.assign(stack.get(a, index));
        (0..n).for_each(|column| column_mut(lower.block(), column)[..column].fill(0.0));
        let unit = balance(lower.elements)?;
        lower.tridiagonalize([d, e], scratch);
        if let Some(vectors) = &vectors {
            let mut columns = block(v, n, n);
            set_identity(columns.rb_mut());
            divide::eigenvectors([d, e], columns.rb_mut(), scratch)?;
            sort(d, &mut [columns.rb_mut()], |value| value);
            Reflections::new(lower.block().into_const().get(1.., ..n - 1), grams, scratch)
                .apply(columns.get_mut(1.., ..), scratch);
            vectors.put(index, v);
        } else {
            iteration::eigenvalues([d, e], &mut [])?;
            sort(d, &mut [], |value| value);
        }
        scale(d, unit);
        values.put(index, d);
        Ok(())
    })
}
