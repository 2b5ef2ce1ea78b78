package dev.tandem.pytorch;

import static dev.tandem.pytorch.Input.floats;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.MatrixNorm;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;

/** Products, solvers and decompositions. A vector whose sign is free is squared. */
final class LinalgCases {
  private static final Input SQUARE = floats(2, 4, 4);
  private static final Input REGULAR = SQUARE.then(LinalgCases::shifted);
  private static final Input TALL = floats(6, 3).then(LinalgCases::shifted);
  private static final Input WIDE = TALL.then(x -> x.transpose().dup());

  /** Its values are far apart, so that its vectors are well conditioned. */
  private static final Input SPREAD = floats(5, 3).then(LinalgCases::spread);

  private LinalgCases() {}

  private static Tensor shifted(Tensor x) {
    return x.add(Tensors.eye(x.dtype(), x.size(-2), x.size(-1)).mul(6));
  }

  private static Tensor spread(Tensor x) {
    Tensor steps = Tensors.arange(x.dtype(), 1, x.size(-1) + 1).mul(5);
    return x.add(Tensors.eye(x.dtype(), x.size(-2), x.size(-1)).mul(steps));
  }

  private static Tensor symmetric(Tensor x) {
    return x.add(x.matrixTranspose());
  }

  static void define(Table t) {
    products(t);
    t.op("linalg.solve(a, b)", (a, b) -> Linalg.solve(a, b), REGULAR, floats(4, 3));
    t.op("linalg.solve(a[0], b)", (a, b) -> Linalg.solve(a.get("0"), b), REGULAR, floats(4));
    t.op("linalg.inv(a)", a -> Linalg.inv(a), REGULAR);
    t.op("linalg.det(a)", a -> Linalg.det(a), SQUARE);
    t.op("linalg.slogdet(a).logabsdet", a -> Linalg.slogdet(a).logAbsDet(), REGULAR);
    t.op("linalg.matrix_power(a, 3)", a -> Linalg.matrixPower(a, 3), SQUARE);
    t.op("linalg.matrix_power(a, -2)", a -> Linalg.matrixPower(a, -2), REGULAR);
    t.op("linalg.cholesky(a + a.mT)", a -> Linalg.cholesky(symmetric(a)), REGULAR);
    t.op(
        "linalg.cholesky(a + a.mT, upper=True)", a -> Linalg.cholesky(symmetric(a), true), REGULAR);
    t.op("linalg.pinv(a)", a -> Linalg.pinv(a), TALL);
    t.op("linalg.pinv(a.T)", a -> Linalg.pinv(a.transpose()), TALL);
    t.op(
        "linalg.lstsq(a, b).solution", (a, b) -> Linalg.lstsq(a, b).solution(), TALL, floats(6, 2));
    t.op("linalg.qr(a).Q.square()", a -> Linalg.qr(a).q().square(), TALL);
    t.op("linalg.qr(a).R.square()", a -> Linalg.qr(a).r().square(), WIDE);
    Input spreadSquare = SQUARE.then(LinalgCases::spread);
    t.op("linalg.eigvalsh(a + a.mT)", a -> Linalg.eigvalsh(symmetric(a)), spreadSquare);
    t.op(
        "linalg.eigh(a + a.mT).eigenvectors.square()",
        a -> Linalg.eigh(symmetric(a)).eigenvectors().square(),
        spreadSquare);
    t.op("linalg.svdvals(a)", a -> Linalg.svdvals(a), SPREAD);
    t.op("linalg.svd(a, False).U.square()", a -> Linalg.svd(a, false).u().square(), SPREAD);
    t.op(
        "linalg.svd(a.T, False).Vh.square()",
        a -> Linalg.svd(a.transpose(), false).vh().square(),
        SPREAD);
    t.op(
        "linalg.solve_triangular(a, b, upper=True)",
        (a, b) -> Linalg.solveTriangular(a, b, true),
        REGULAR,
        floats(4, 3));
    t.op(
        "torch.cholesky_solve(b, a.tril())",
        (a, b) -> Linalg.choleskySolve(a, b),
        REGULAR,
        floats(4, 3));
    t.op("linalg.lu_factor(a.flip(0)).LU", a -> Linalg.luFactor(a.flip(0)).lu(), TALL);
    t.op("linalg.lu(a).U", a -> Linalg.lu(a).u(), WIDE);
    t.op("linalg.eigvals(a).abs().sum(-1)", a -> Linalg.eigvals(a).abs().sum(-1), spreadSquare);
    t.op(
        "linalg.eig(a).eigenvectors.abs().square().sum(-1)",
        a -> Linalg.eig(a).eigenvectors().abs().square().sum(-1),
        spreadSquare.untied());
    t.op("linalg.matrix_exp(a)", a -> Linalg.expm(a), SQUARE);
    t.op("linalg.cond(a)", a -> Linalg.cond(a), SPREAD);
    t.op("linalg.norm(a)", a -> Linalg.norm(a), floats(3, 4));
    t.op("linalg.vector_norm(a, 3, -1)", a -> Linalg.vectorNorm(a, 3, -1), SQUARE);
    t.op("linalg.matrix_norm(a, 'nuc')", a -> Linalg.matrixNorm(a, MatrixNorm.NUCLEAR), SPREAD);
    t.op("linalg.matrix_norm(a, 2)", a -> Linalg.matrixNorm(a, MatrixNorm.TWO), SPREAD);
    t.op("linalg.matrix_norm(a, 1)", a -> Linalg.matrixNorm(a, MatrixNorm.ONE), SQUARE);
  }

  private static void products(Table t) {
    t.op("a @ b", (a, b) -> a.mmul(b), floats(2, 1, 5, 7), floats(3, 7, 4));
    t.op("a[0] @ b", (a, b) -> a.get("0").mmul(b), floats(5, 7), floats(3, 7, 4));
    t.op("b @ a", (a, b) -> b.mmul(a), floats(7), floats(5, 7));
    t.op("a.dot(a)", a -> a.mmul(a), floats(7));
    t.op("a.outer(b)", (a, b) -> a.outer(b), floats(3), floats(4));
    t.op("linalg.vecdot(a, b)", (a, b) -> a.vecdot(b), floats(3, 4), floats(4));
    t.op("linalg.cross(a, b)", (a, b) -> a.cross(b), floats(4, 3), floats(4, 3));
    t.op("torch.tensordot(a, b, 2)", (a, b) -> a.tensordot(b, 2), SQUARE, floats(4, 4, 3));
    t.op("a.trace()", a -> a.trace(), floats(4, 4));
    t.op(
        "torch.einsum('bii,bij,jk->kb', a, b, c)",
        (a, b, c) -> Tensors.einsum("bii,bij,jk->kb", a, b, c),
        SQUARE,
        SQUARE,
        floats(4, 3));
    t.op(
        "torch.cdist(a, b)",
        (a, b) -> Neighbors.pairwise(a, b, Metric.EUCLIDEAN),
        floats(6, 2),
        floats(5, 2));
    t.op(
        "F.cosine_similarity(a[:, None], b, -1)",
        (a, b) -> Neighbors.pairwise(a, b, Metric.COSINE),
        floats(6, 3).untied(),
        floats(5, 3).untied());
  }
}
