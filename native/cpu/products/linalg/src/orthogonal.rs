//! The QR and Hermitian eigenvalue decompositions.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};

use crate::columns::{Columns, balance};
use crate::divide::{self, decompose};
use crate::field::{Field, room_for_words, take_words};
use crate::householder::{Applied, Reflections};
use crate::parallel::{PASS, in_columns, work};
use crate::reduction::Padded;
use crate::secular::Values;
use crate::stack::{Pass, Stack};
use crate::vectors::scale_all;

/// The width of `q` says whether the decomposition is reduced or complete.
pub fn qr(context: Context<'_>, a: &View<'_>, q: &ViewMut<'_>, r: &ViewMut<'_>) -> Result<()> {
    in_precision!(Stack::of(a), context, q.dtype(), qr_in(a, q, r))
}

fn qr_in<T: Field>(pass: &Pass<'_>, a: &View<'_>, q: &ViewMut<'_>, r: &ViewMut<'_>) -> Result<()> {
    let (stack @ Stack { sizes: sizes @ [m, n], .. }, [_, width]) =
        (pass.stack, Stack::of(q).sizes);
    let (qs, rs) = (stack.results(q, m, width), stack.results(r, width, n));
    let [grams, scratch] = Reflections::<T>::room(sizes, width);
    let [copy, q, r] = [sizes, [m, width], [width, n]].map(Columns::<T>::room);
    // R has left by the time that Q is made.
    pass.each([copy, q.max(r), grams, scratch], |index, [copy, result, grams, scratch]| {
        let mut a = Columns::<T>::of(stack.get(a, index), copy).into_block();
        let (unit, mut r) = (balance(a.all())?, Columns::new(result, [width, n]));
        let reflections = Reflections::qr(a, r.block(), grams, scratch);
        scale_all(r.block(), unit);
        rs.put(index, r.matrix());
        let mut q = Columns::new(result, [m, width]);
        reflections.expand(q.block(), scratch);
        qs.put(index, q.matrix());
        Ok(())
    })
}

/// Reads only the lower triangle, and only the real parts of the diagonal.
pub fn eigh(
    context: Context<'_>,
    a: &View<'_>,
    values: &ViewMut<'_>,
    vectors: Option<&ViewMut<'_>>,
) -> Result<()> {
    in_precision!(Stack::of(a), context, a.dtype(), eigh_in(a, values, vectors))
}

fn eigh_in<T: Field>(
    pass: &Pass<'_>,
    a: &View<'_>,
    values: &ViewMut<'_>,
    vectors: Option<&ViewMut<'_>>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [n, _], .. } = pass.stack;
    let (values, vectors) = (stack.results(values, n, 1), vectors.map(|v| stack.results(v, n, n)));
    let count = if vectors.is_some() { n } else { 0 };
    let [padded, for_reduction] = Padded::<T>::room(sizes);
    let [grams, for_reflections] = Reflections::<T>::room([count; 2], count);
    let scratch = for_reduction.max(for_reflections).max(divide::room(n, count > 0));
    let room = [padded, 2 * room_for_words::<T>(n), Columns::<T>::room([n, count]), grams, scratch];
    pass.each(room, |index, [room, mut band, v, grams, scratch]| {
        let (mut lower, [d, e]) =
            (Padded::<T>::new(room, sizes), [(); 2].map(|()| take_words(&mut band, n)));
        lower.columns.load_lower(stack.get(a, index));
        in_columns(lower.block(), work([n, n, PASS / 2]), |columns, mut part| {
            for (own, index) in columns.enumerate() {
                let column = part.column(own);
                column[..index].fill(T::ZERO);
                column[index] = T::of(column[index].re());
            }
        });
        let unit = balance(lower.block())?;
        lower.tridiagonalize([d, e], scratch);
        if let Some(vectors) = &vectors {
            let mut v = Columns::new(v, sizes);
            decompose(Values::Eigen, [d, e], &mut [v.block()], scratch)?;
            let reflections =
                Reflections::new(lower.into_block().part(1.., ..n - 1), grams, scratch);
            reflections.apply(v.block().into_part(1.., ..), Applied::Plain, scratch);
            vectors.put(index, v.matrix());
        } else {
            decompose(Values::Eigen, [d, e], &mut [], scratch)?;
        }
        values.put_scaled(index, d, unit);
        Ok(())
    })
}
