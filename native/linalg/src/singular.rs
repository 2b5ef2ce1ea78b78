//! What rests on the singular value decomposition.

use tandem_base::Result;
use tandem_factor::{self as factor, Vectors};
use tandem_gemm::{Matrix, Outline, Plan, Product, Target, carve};
use tandem_view::{Context, View, ViewMut};

use crate::columns::{balance, load, matrix, scale};
use crate::orthogonal::UNSETTLED;
use crate::stack::{Fault, Stack, words};

/// `a = u × diag(s) × vᵀ`.
struct Svd<'a> {
    u: &'a mut [f64],
    s: &'a [f64],
    v: &'a mut [f64],
}

/// How to decompose each matrix of a stack.
struct Decomposer {
    vectors: Vectors,
    room: [usize; 5],
}

impl Decomposer {
    fn new(sizes @ [m, n]: [usize; 2], vectors: Vectors) -> Self {
        let [left, right] = vectors.counts(sizes);
        let room = [m * n, m * left, m.min(n), n * right, words(factor::svd_bytes(sizes, vectors))];
        Self { vectors, room }
    }

    fn length(&self) -> usize {
        self.room.iter().fold(0, |sum, &length| sum.saturating_add(length))
    }

    fn run<'a>(&self, a: Matrix<'_>, scratch: &'a mut [f64]) -> Result<Svd<'a>, Fault> {
        let [room, u, s, v, scratch] = carve(scratch, self.room);
        let (sizes, copy) = ([a.rows(), a.columns()], load(a, room));
        let unit = balance(copy)?;
        if self.vectors == Vectors::Full {
            // Far from square, faer reads a corner of the full vectors before it writes there.
            u.fill(0.0);
            v.fill(0.0);
        }
        factor::svd(copy, sizes, self.vectors, [u, s, v], scratch).map_err(|_| UNSETTLED)?;
        scale(s, unit);
        Ok(Svd { u, s, v })
    }
}

impl Svd<'_> {
    /// How many singular values exceed `tolerance` times the largest.
    fn rank(&self, tolerance: f64) -> usize {
        self.s.iter().take_while(|&&value| value > tolerance * self.s[0]).count()
    }

    /// Divides the first `rank` columns of V by their singular values, and returns them.
    fn weighted_v(&mut self, n: usize, rank: usize) -> Matrix<'_> {
        for (column, &value) in self.s[..rank].iter().enumerate() {
            self.v[column * n..][..n].iter_mut().for_each(|v| *v /= value);
        }
        matrix(self.v, [n, rank])
    }
}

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
        values.put(index, svd.s);
        if let Some((u, vt)) = &vectors {
            u.put(index, svd.u);
            vt.at(index).assign(Matrix::dense(svd.v, right, n));
        }
        Ok(())
    })
}

pub fn matrix_rank(
    context: Context<'_>,
    a: &View<'_>,
    tolerance: f64,
    out: &ViewMut<'_>,
) -> Result<()> {
    let stack = Stack::of(a);
    let (ranks, decomposer) =
        (stack.results(out, 1, 1), Decomposer::new(stack.sizes, Vectors::None));
    stack.each(context, [decomposer.length()], |index, [room]| {
        ranks.put(index, &[decomposer.run(stack.get(a, index), room)?.rank(tolerance) as f64]);
        Ok(())
    })
}

pub fn pinv(context: Context<'_>, a: &View<'_>, tolerance: f64, out: &ViewMut<'_>) -> Result<()> {
    let stack @ Stack { sizes: [m, n], .. } = Stack::of(a);
    let (results, decomposer) = (stack.results(out, n, m), Decomposer::new([m, n], Vectors::Thin));
    let [v, ut] = [n, m].map(|length| Outline::dense::<f64>(m.min(n), length));
    let plan = Plan::new(context.helpers, [v.transposed(), ut, results.at(0).outline()]);
    stack.each(context, [plan.scratch_length(), decomposer.length()], |index, [scratch, room]| {
        let mut svd = decomposer.run(stack.get(a, index), room)?;
        let (rank, u) = (svd.rank(tolerance), std::mem::take(&mut svd.u));
        let ut = Matrix::dense(u, rank, m);
        plan.run(Product::new(svd.weighted_v(n, rank), ut, results.at(index)), scratch);
        Ok(())
    })
}

/// Fills the solutions, the sums of squared residuals, the ranks and the singular values. `b` is
/// one vector, or a stack of matrices that broadcasts with `a`.
pub fn lstsq(
    context: Context<'_>,
    a: &View<'_>,
    b: &View<'_>,
    tolerance: f64,
    [solution, residuals, rank, values]: [&ViewMut<'_>; 4],
) -> Result<()> {
    let stack @ Stack { sizes: [m, n], .. } = Stack { batch: rank.shape(), ..Stack::of(a) };
    let (size, is_vector) = (m.min(n), b.shape().len() == 1);
    let k = if is_vector { 1 } else { Stack::of(b).sizes[1] };
    let (solutions, residuals) = (stack.results(solution, n, k), stack.results(residuals, k, 1));
    let (ranks, values) = (stack.results(rank, 1, 1), stack.results(values, size, 1));

    // Everything is transposed, so that the rows of each product are columns in memory.
    let dense = Outline::dense::<f64>;
    let plan = |b: Outline, [depth, columns]: [usize; 2]| {
        Plan::new(context.helpers, [dense(k, depth), b, dense(k, columns)])
    };
    let plans = [
        plan(dense(size, m).transposed(), [m, size]),
        plan(dense(size, n), [size, n]),
        plan(dense(size, m), [size, m]),
    ];
    let for_plans = plans.iter().map(Plan::scratch_length).max().unwrap_or(0);
    let decomposer = Decomposer::new([m, n], Vectors::Thin);
    let room = [k.saturating_mul(m), k * size, k * m.max(n), k, for_plans, decomposer.length()];
    stack.each(context, room, |index, [given, weights, result, sums, scratch, room]| {
        let mut svd = decomposer.run(stack.get(a, index), room)?;
        let (rank, u, b) = (svd.rank(tolerance), std::mem::take(&mut svd.u), stack.get(b, index));
        let given = load(if is_vector { b.transposed() } else { b }, given);
        let (ut, weights) = (Matrix::dense(u, rank, m), Target::dense(weights, k, rank));
        plans[0].run(Product::new(Matrix::dense(given, k, m), ut.transposed(), weights), scratch);

        let vt = svd.weighted_v(n, rank).transposed();
        plans[1].run(Product::new(*weights, vt, Target::dense(result, k, n)), scratch);
        solutions.put(index, result);

        plans[2].run(Product::new(*weights, ut, Target::dense(result, k, m)), scratch);
        for (column, sum) in sums[..k].iter_mut().enumerate() {
            let pairs = given[column * m..][..m].iter().zip(&result[column * m..]);
            *sum = pairs.fold(0.0, |sum, (given, fitted)| sum + (given - fitted).powi(2));
        }
        residuals.put(index, sums);
        ranks.put(index, &[rank as f64]);
        values.put(index, svd.s);
        Ok(())
    })
}
