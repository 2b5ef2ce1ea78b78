//! What rests on the singular value decomposition.
//!
//! float32 takes only the matrices that clearly have full rank, since the default rank is defined by
//! a decomposition in float64.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_gemm::{Matrix, carve};

use crate::block::{Block, BlockMut};
use crate::columns::Columns;
use crate::field::{Double, Field};
use crate::inner::{self, inner_products, sum_of_squares};
use crate::product::{Update, multiply};
use crate::rank::RankRule;
use crate::stack::{Fault, NEEDS_FLOAT64, Pass, Results, Stack};
use crate::svd::{Decomposer, Svd, Vectors};
use crate::vectors::{largest, scale_all};

/// The shapes of the vectors, U and Vᴴ, say whether they are thin or full.
pub fn svd(
    context: Context<'_>,
    a: &View<'_>,
    values: &ViewMut<'_>,
    vectors: Option<[&ViewMut<'_>; 2]>,
) -> Result<()> {
    in_precision!(Stack::of(a), context, a.dtype(), svd_in(a, values, vectors))
}

fn svd_in<T: Field>(
    pass: &Pass<'_>,
    a: &View<'_>,
    values: &ViewMut<'_>,
    vectors: Option<[&ViewMut<'_>; 2]>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [m, n], .. } = pass.stack;
    let kind = match vectors.map(|[u, vt]| [Stack::of(u).sizes[1], Stack::of(vt).sizes[0]]) {
        None => Vectors::None,
        Some(counts) if counts == sizes => Vectors::Full,
        Some(_) => Vectors::Thin,
    };
    let ([left, right], values) = (kind.counts(sizes), stack.results(values, m.min(n), 1));
    let vectors = vectors.map(|[u, vt]| (stack.results(u, m, left), stack.results(vt, right, n)));
    let decomposer = Decomposer::new::<T>(sizes, kind, 0);
    pass.each([decomposer.length()], |index, [room]| {
        let mut bidiagonal = decomposer.reduce::<T>(stack.get(a, index), room)?;
        let Some((u, vt)) = &vectors else {
            return bidiagonal.values().map(|(s, unit)| values.put_scaled(index, s, unit));
        };
        let mut svd = bidiagonal.into_svd()?;
        svd.v.block().conjugate();
        values.put_scaled(index, svd.s, svd.unit);
        u.put(index, svd.u.matrix());
        vt.put(index, svd.v.matrix().transposed());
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
    in_kind!(a.dtype(), T => matrix_rank_in::<T>(context, a, tolerance, out))
}

fn matrix_rank_in<T: Field>(
    context: Context<'_>,
    a: &View<'_>,
    tolerance: Option<f64>,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack = Stack::of(a);
    let (rule, ranks) =
        (RankRule::new(stack.sizes, a.dtype(), tolerance), stack.results(out, 1, 1));
    let single = |pass: &Pass<'_>| {
        let decomposer = Decomposer::new::<T>(stack.sizes, Vectors::None, 0);
        pass.each([decomposer.length()], |index, [room]| {
            let mut bidiagonal = decomposer.reduce::<T>(stack.get(a, index), room)?;
            let (s, _) = bidiagonal.values()?;
            rule.keeps_all::<T>(s)
                .then(|| ranks.put_column(index, &[s.len() as f64]))
                .ok_or(NEEDS_FLOAT64)
        })
    };
    stack.in_precision(context, a.dtype(), &single, &|pass| {
        let vectors = if rule.may_need_vectors() { Vectors::Thin } else { Vectors::None };
        let decomposer = Decomposer::new::<T::Wide>(stack.sizes, vectors, 0);
        pass.each::<T::Wide, 2>(
            [rule.room::<T::Wide>(), decomposer.length()],
            |index, [scratch, room]| {
                let a = stack.get(a, index);
                let mut bidiagonal = decomposer.reduce(a, room)?;
                let rank = match rule.doubtful(bidiagonal.values()?.0) {
                    doubtful if doubtful.is_empty() => doubtful.end,
                    _ => rule.keep(a, &mut bidiagonal.into_svd()?, scratch),
                };
                ranks.put_column(index, &[rank as f64]);
                Ok(())
            },
        )
    })
}

pub fn pinv(
    context: Context<'_>,
    a: &View<'_>,
    tolerance: Option<f64>,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack = Stack::of(a);
    let rule = RankRule::of_pinv(stack.sizes, a.dtype(), tolerance);
    in_kind!(a.dtype(), T => {
        type W = <T as Field>::Wide;
        let single = |pass: &Pass<'_>| {
            pinv_in::<T>(pass, a, out, 0, &|_, svd, _| {
                rule.keeps_all::<T>(svd.s).then_some(svd.s.len()).ok_or(NEEDS_FLOAT64)
            })
        };
        stack.in_precision(context, out.dtype(), &single, &|pass| {
            pinv_in::<W>(pass, a, out, rule.room::<W>(), &|a, svd, room| Ok(rule.keep(a, svd, room)))
        })
    })
}

/// As [`RankRule::keep`].
type Keep<'a, T> =
    &'a (dyn Fn(Matrix<'_>, &mut Svd<'_, T>, &mut [T]) -> Result<usize, Fault> + Sync);

fn pinv_in<T: Field>(
    pass: &Pass<'_>,
    a: &View<'_>,
    out: &ViewMut<'_>,
    for_rank: usize,
    keep: Keep<'_, T>,
) -> Result<()> {
    let stack @ Stack { sizes: sizes @ [m, n], .. } = pass.stack;
    let (results, decomposer) =
        (stack.results(out, n, m), Decomposer::new::<T>(sizes, Vectors::Thin, 0));
    let [right, product] = [[m.min(n), n], sizes].map(Columns::<T>::room);
    pass.each(
        [right, product.max(for_rank), decomposer.length()],
        |index, [right, scratch, room]| {
            let a = stack.get(a, index);
            let mut svd = decomposer.reduce(a, room)?.into_svd()?;
            let rank = keep(a, &mut svd, scratch)?;
            for (column, value) in svd.s[..rank].iter().enumerate() {
                svd.v
                    .block()
                    .column(column)
                    .iter_mut()
                    .for_each(|v| *v = v.wide().conj().over(Field::of(*value)).to());
            }
            let mut right = Columns::of(svd.v.matrix().block(0..n, 0..rank).transposed(), right);
            let mut product = Columns::new(scratch, sizes);
            multiply(
                product.block(),
                Update::Replace,
                svd.u.block().read().part(.., ..rank),
                right.block().read(),
            );
            scale_all(product.block(), svd.unit.recip());
            product.block().conjugate();
            results.put(index, product.matrix().transposed());
            Ok(())
        },
    )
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
    let k = if b.shape().len() == 1 { 1 } else { Stack::of(b).sizes[1] };
    let fit = Fit {
        a,
        b,
        k,
        rule: RankRule::new(sizes, a.dtype(), tolerance),
        solutions: stack.results(solution, n, k),
        residuals: stack.results(residuals, k, 1),
        ranks: stack.results(rank, 1, 1),
        values: stack.results(values, m.min(n), 1),
    };
    let for_product = (m.min(n) * (1 + inner::room(m)) + n).saturating_mul(k);
    in_kind!(solution.dtype(), T => {
        type W = <T as Field>::Wide;
        stack.in_precision(context, solution.dtype(), &|pass| fit.run::<T>(pass, 0, None), &|pass| {
            fit.run::<W>(pass, fit.rule.room::<W>().max(for_product), Some(Fit::of_any_rank))
        })
    })
}

struct Fit<'a> {
    a: &'a View<'a>,
    b: &'a View<'a>,
    /// The columns of `b`.
    k: usize,
    rule: RankRule,
    solutions: Results<'a>,
    residuals: Results<'a>,
    ranks: Results<'a>,
    values: Results<'a>,
}

type FitAnyRank<'a, T> = fn(&Fit<'a>, usize, Matrix<'_>, Svd<'_, T>, BlockMut<'_, T>, &mut [T]);

impl<'a> Fit<'a> {
    /// A matrix of full rank needs no vectors. Any other goes to `otherwise`, with `room` as its
    /// scratch space.
    fn run<T: Field>(
        &self,
        pass: &Pass<'_>,
        room: usize,
        otherwise: Option<FitAnyRank<'a, T>>,
    ) -> Result<()> {
        let (stack @ Stack { sizes: sizes @ [m, n], .. }, k) = (pass.stack, self.k);
        let decomposer = Decomposer::new::<T>(sizes, Vectors::Thin, k);
        pass.each(
            [Columns::<T>::room([m.max(n), k]), room, decomposer.length()],
            |index, [x, scratch, room]| {
                let (a, mut x) = (stack.get(self.a, index), Columns::new(x, [m.max(n), k]));
                let mut bidiagonal = decomposer.reduce(a, room)?;
                let (s, unit) = bidiagonal.values()?;
                let has_full_rank = self.rule.keeps_all::<T>(s);
                self.values.put_scaled(index, s, unit);
                x.load(stack.right_sides(self.b, index), 0);
                if !has_full_rank {
                    let (fit, b) = (otherwise.ok_or(NEEDS_FLOAT64)?, x.block().into_part(..m, ..));
                    fit(self, index, a, bidiagonal.into_svd()?, b, scratch);
                    return Ok(());
                }
                bidiagonal.solve(x.block());
                // The squares of the residuals have to fit.
                if T::IS_SINGLE && !(0.0..1e15).contains(&largest(x.block().read())) {
                    return Err(NEEDS_FLOAT64);
                }
                self.ranks.put_column(index, &[m.min(n) as f64]);
                self.put_residuals(index, x.block().read().part(m.min(n)..m, ..));
                self.solutions.put(index, x.matrix().some_rows(0..n));
                Ok(())
            },
        )
    }

    fn of_any_rank<W: Double>(
        &self,
        index: usize,
        a: Matrix<'_>,
        mut svd: Svd<'_, W>,
        mut b: BlockMut<'_, W>,
        scratch: &mut [W],
    ) {
        let (rank, n, k) = (self.rule.keep(a, &mut svd, scratch), a.columns(), self.k);
        self.ranks.put_column(index, &[rank as f64]);
        let [u, v] = [svd.u, svd.v].map(|side| side.into_block().into_read().part(.., ..rank));
        let [weights, x, scratch] =
            carve(scratch, [rank * k, n * k, rank * k * inner::room(a.rows())]);
        let mut weights = BlockMut::dense(weights, rank, k);
        inner_products(weights.all(), u, b.read(), scratch);
        multiply(b.all(), Update::Subtract, u, weights.read());
        self.put_residuals(index, b.read());
        for side in 0..k {
            let pairs = weights.column(side).iter_mut().zip(&*svd.s);
            pairs.for_each(|(weight, value)| {
                *weight = weight.scaled(svd.unit.recip()).over(W::of(*value))
            });
        }
        multiply(BlockMut::dense(x, n, k), Update::Replace, v, weights.read());
        self.solutions.put(index, Matrix::dense(x, k, n).transposed());
    }

    fn put_residuals<T: Field>(&self, index: usize, left_over: Block<'_, T>) {
        for side in 0..self.k {
            let sum = [sum_of_squares(left_over.column(side))];
            self.residuals.at(index).some_rows(side..side + 1).assign(Matrix::dense(&sum, 1, 1));
        }
    }
}
