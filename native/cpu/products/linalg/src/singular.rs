//! What rests on the singular value decomposition.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_factor::{self as factor, Reborrow, ReborrowMut, block};
use tandem_gemm::{Matrix, Outline, Plan, Product};

use crate::columns::{load, matrix};
use crate::householder::inner_products;
use crate::rank::RankRule;
use crate::stack::Stack;
use crate::svd::{Decomposer, Vectors};
use crate::vectors::{column_mut, dot, scale};

/// The shapes of the vectors, U and Vᵀ, say whether they are thin or full.
pub fn svd(
    context: Context<'_>,
    a: &View<'_>,
    values: &ViewMut<'_>,
    vectors: Option<[&ViewMut<'_>; 2]>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [m, n], .. } = Stack::of(a);
    let kind = match vectors.map(|[u, vt]| [Stack::of(u).sizes[1], Stack::of(vt).sizes[0]]) {
        None => Vectors::None,
        Some(counts) if counts == sizes => Vectors::Full,
        Some(_) => Vectors::Thin,
    };
    let ([left, right], values) = (kind.counts(sizes), stack.results(values, m.min(n), 1));
    let vectors = vectors.map(|[u, vt]| (stack.results(u, m, left), stack.results(vt, right, n)));
    let decomposer = Decomposer::new(sizes, kind);
    stack.each(context, [decomposer.length()], |index, [room]| {
        let svd = decomposer.run(stack.get(a, index), room)?;
        scale(svd.s, svd.unit);
        values.put(index, svd.s);
        if let Some((u, vt)) = &vectors {
            u.put(index, svd.u);
            vt.at(index).assign(Matrix::dense(svd.v, right, n));
        }
        Ok(())
    })
}

/// Here and below, singular values up to `tolerance` times the largest count as zero. Without one,
/// the default of [`RankRule`] decides.
pub fn matrix_rank(
    context: Context<'_>,
    a: &View<'_>,
    tolerance: Option<f64>,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack = Stack::of(a);
    let (ranks, rule) =
        (stack.results(out, 1, 1), RankRule::new(stack.sizes, a.dtype(), tolerance));
    let vectors = if rule.may_need_vectors() { Vectors::Thin } else { Vectors::None };
    let decomposer = Decomposer::new(stack.sizes, vectors);
    stack.each(context, [rule.room(), decomposer.length()], |index, [scratch, room]| {
        let a = stack.get(a, index);
        let mut svd = decomposer.run_with(a, room, Some(&|s| !rule.doubtful(s).is_empty()))?;
        ranks.put(index, &[rule.keep(a, &mut svd, scratch) as f64]);
        Ok(())
    })
}

pub fn pinv(
    context: Context<'_>,
    a: &View<'_>,
    tolerance: Option<f64>,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [m, n], .. } = Stack::of(a);
    let (results, decomposer) = (stack.results(out, n, m), Decomposer::new(sizes, Vectors::Thin));
    let rule = RankRule::of_pinv(sizes, a.dtype(), tolerance);
    let [v, ut] = [n, m].map(|length| Outline::dense::<f64>(m.min(n), length));
    let plan = Plan::new(context.helpers, [v.transposed(), ut, results.at(0).outline()]);
    let room = [plan.scratch_length().max(rule.room()), decomposer.length()];
    stack.each(context, room, |index, [scratch, room]| {
        let a = stack.get(a, index);
        let mut svd = decomposer.run(a, room)?;
        let rank = rule.keep(a, &mut svd, scratch);
        for (column, value) in svd.v.chunks_exact_mut(n).zip(&svd.s[..rank]) {
            column.iter_mut().for_each(|v| *v = *v / value / svd.unit);
        }
        let (v, ut) = (matrix(svd.v, [n, rank]), Matrix::dense(svd.u, rank, m));
        plan.run(Product::new(v, ut, results.at(index)), scratch);
        Ok(())
    })
}

/// Fills the solutions, the sums of squared residuals, the ranks and the singular values. `b` is
/// one vector, or a stack of matrices that broadcasts with `a`.
pub fn lstsq(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    tolerance: Option<f64>,
    [solution, residuals, rank, values]: [&ViewMut<'_>; 4],
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [m, n], .. } = Stack { batch: rank.shape(), ..Stack::of(a) };
    let (size, is_vector) = (m.min(n), b.shape().len() == 1);
    let k = if is_vector { 1 } else { Stack::of(b).sizes[1] };
    let (solutions, residuals) = (stack.results(solution, n, k), stack.results(residuals, k, 1));
    let (ranks, values) = (stack.results(rank, 1, 1), stack.results(values, size, 1));

    let decomposer = Decomposer::new(sizes, Vectors::Thin);
    let rule = RankRule::new(sizes, a.dtype(), tolerance);
    let scratch = rule.room().max(n.max(1) * k).max(size);
    let room = [k.saturating_mul(m), size * k, scratch, decomposer.length()];
    stack.each(context, room, |index, [given, weights, scratch, room]| {
        let (a, b) = (stack.get(a, index), stack.get(b, index));
        let mut svd = decomposer.run(a, room)?;
        scratch.iter_mut().zip(&*svd.s).for_each(|(value, s)| *value = s * svd.unit);
        values.put(index, scratch);
        let rank = rule.keep(a, &mut svd, scratch);
        ranks.put(index, &[rank as f64]);

        let mut b = block(load(if is_vector { b.transposed() } else { b }, given), m, k);
        let (u, mut weights) = (block(svd.u, m, rank), block(weights, rank, k));
        inner_products(weights.rb_mut(), u.rb(), b.rb(), scratch);
        factor::add_product(b.rb_mut(), -1.0, u.rb(), weights.rb());
        for (side, sum) in scratch[..k].iter_mut().enumerate() {
            let left_over = column_mut(b.rb_mut(), side);
            *sum = dot(left_over, left_over);
            let pairs = column_mut(weights.rb_mut(), side).iter_mut().zip(&*svd.s);
            pairs.for_each(|(weight, value)| *weight = *weight / svd.unit / value);
        }
        residuals.put(index, scratch);

        factor::multiply(block(scratch, n, k), block(svd.v, n, rank).rb(), weights.rb());
        solutions.put(index, scratch);
        Ok(())
    })
}
