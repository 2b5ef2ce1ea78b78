package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.linalg.Eigh;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.Lstsq;
import dev.tandem.linalg.MatrixNorm;
import dev.tandem.linalg.Qr;
import dev.tandem.linalg.Svd;
import dev.tandem.nn.Nn;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.util.Arrays;
import java.util.List;

/** Products, solvers and decompositions. */
final class ProductRulesTest extends RuleCases {
  /** Matrices whose singular values are near 1, 2, 3 and so on. */
  private static Operand conditioned(long... shape) {
    return rng -> {
      long rows = shape[shape.length - 2];
      long columns = shape[shape.length - 1];
      Tensor diagonal =
          Tensors.eye(FLOAT64, rows, columns).mul(Tensors.arange(FLOAT64, 1, columns + 1));
      return rng.normal(FLOAT64, shape).mul(0.15).add(diagonal);
    };
  }

  private static Tensor symmetric(Tensor x) {
    return x.add(x.matrixTranspose()).mul(0.5);
  }

  private static Tensor joined(Tensor... parts) {
    return Tensors.concat(0, Arrays.stream(parts).map(Tensor::flatten).toList());
  }

  @Override
  void define() {
    products();
    solvers();
    decompositions();
  }

  private void products() {
    long[][][] pairs = {
      {{2, 3}, {3, 4}},
      {{3}, {3}},
      {{3}, {3, 2}},
      {{2, 3}, {3}},
      {{2, 2, 3}, {3, 2}},
      {{2, 3}, {2, 3, 2}},
      {{3}, {2, 3, 2}},
      {{2, 2, 3}, {3}},
      {{2, 1, 2, 3}, {3, 3, 1}},
      {{2, 0}, {0, 3}},
      {{0, 2, 3}, {3, 2}}
    };
    for (long[][] pair : pairs) {
      check("mmul " + Arrays.deepToString(pair), normal(pair[0]), normal(pair[1]), Tensor::mmul);
    }
    check("by its transpose", normal(3, 2), x -> x.mmul(x.transpose()));
    for (long[] shape : new long[][] {{3}, {4, 3}, {2, 2, 3}, {0, 3}}) {
      check(
          "linear " + Arrays.toString(shape),
          List.of(normal(shape), normal(2, 3), normal(2)),
          in -> Nn.linear(in.get(0), in.get(1), in.get(2)));
    }
    check("einsum", normal(2, 3, 3), normal(3, 2), (a, b) -> Tensors.einsum("bii,ij->jb", a, b));
    check("tensordot", normal(2, 3, 2), normal(3, 2, 2), (a, b) -> a.tensordot(b, 2));
    check("outer", normal(3), normal(2), Tensor::outer);
    check("cross", normal(2, 3), normal(3), Tensor::cross);
    check("vecdot", normal(2, 3), normal(3), Tensor::vecdot);
    check("trace", normal(3, 3), x -> x.trace());
    check("normalize", normal(2, 3), x -> Nn.normalize(x, 1));
    for (Metric metric : Metric.values()) {
      check(
          "pairwise " + metric,
          normal(2, 3),
          normal(4, 3),
          (a, b) -> Neighbors.pairwise(a, b, metric));
      check(
          "search " + metric,
          normal(5, 3),
          normal(2, 3),
          (a, b) -> Neighbors.search(a, b, 3, metric).values());
      check(
          "masked search " + metric,
          normal(5, 3),
          normal(2, 3),
          (a, b) -> {
            Tensor allowed = Tensors.arange(FLOAT64, 5).remainder(2).eq(1);
            Tensor values = Neighbors.search(a, b, 3, metric, allowed).values();
            return Tensors.where(values.isNaN(), 0, values);
          });
      check(
          "rescore " + metric,
          normal(5, 3),
          normal(2, 3),
          (a, b) -> {
            Tensor candidates = Tensors.of(new long[][] {{4, 0, 2}, {-1, 2, 3}});
            return Neighbors.rescore(a, b, candidates, 2, metric).values();
          });
      check(
          "search for one " + metric,
          normal(5, 3),
          normal(3),
          (a, b) -> Neighbors.search(a, b, 2, metric).values());
    }
  }

  private void solvers() {
    check("solve", conditioned(3, 3), normal(2, 3, 2), Linalg::solve);
    check("solve for a vector", conditioned(2, 3, 3), normal(3), Linalg::solve);
    check("inv", conditioned(2, 3, 3), Linalg::inv);
    check("inv of nothing", normal(0, 2, 2), Linalg::inv);
    check("det", conditioned(2, 3, 3), Linalg::det);
    check(
        "det of a singular matrix",
        rng -> Tensors.of(new double[][] {{1, 2, 0}, {2, 4, 0}, {1, 1, 3}}),
        Linalg::det);
    check("slogdet", conditioned(2, 3, 3), x -> Linalg.slogdet(x.neg()).logAbsDet());
    check("matrixPower", conditioned(2, 2), x -> Linalg.matrixPower(x, -2));
    for (long[] shape : new long[][] {{4, 2}, {2, 4}, {2, 3, 3}}) {
      String size = Arrays.toString(shape);
      long rows = shape[shape.length - 2];
      check("pinv " + size, conditioned(shape), Linalg::pinv);
      for (long[] sides : new long[][] {{rows}, {rows, 2}}) {
        check(
            "lstsq " + size + sides.length,
            conditioned(shape),
            normal(sides),
            (a, b) -> {
              Lstsq fit = Linalg.lstsq(a, b);
              return joined(fit.solution(), fit.residuals(), fit.singularValues());
            });
      }
    }
    check(
        "pinv of low rank",
        conditioned(4, 2),
        conditioned(2, 3),
        (a, b) -> Linalg.pinv(a.mmul(b), 0.05));
    check(
        "lstsq of low rank",
        conditioned(4, 2),
        conditioned(2, 3),
        (a, b) -> Linalg.lstsq(a.mmul(b), a.sum(1).sin(), 0.05).solution());
  }

  private void decompositions() {
    check("cholesky", conditioned(2, 3, 3), x -> Linalg.cholesky(symmetric(x)));
    check("upper cholesky", conditioned(3, 3), x -> Linalg.cholesky(symmetric(x), true));
    check("eigvalsh", conditioned(2, 3, 3), x -> Linalg.eigvalsh(symmetric(x)));
    check(
        "eigh",
        conditioned(2, 3, 3),
        x -> {
          Eigh eigh = Linalg.eigh(symmetric(x));
          // Squares do not depend on the signs of the vectors.
          return joined(eigh.eigenvalues(), eigh.eigenvectors().square());
        });
    for (long[] shape : new long[][] {{4, 2}, {2, 4}, {2, 3, 3}}) {
      String size = Arrays.toString(shape);
      check(
          "qr " + size,
          conditioned(shape),
          x -> {
            Qr qr = Linalg.qr(x);
            return joined(qr.q(), qr.r());
          });
      check("r of the complete qr " + size, conditioned(shape), x -> Linalg.qr(x, true).r());
      check("svdvals " + size, conditioned(shape), Linalg::svdvals);
      check(
          "nuclear norm " + size,
          conditioned(shape),
          x -> Linalg.matrixNorm(x, MatrixNorm.NUCLEAR));
      check(
          "svd " + size,
          conditioned(shape),
          x -> {
            Svd svd = Linalg.svd(x, false);
            return joined(svd.u().square(), svd.s(), svd.vh().square());
          });
      check(
          "leading vectors " + size,
          conditioned(shape),
          x -> Linalg.svd(x).u().get("..., :2").square());
    }
    check("vectorNorm", normal(2, 3), x -> Linalg.vectorNorm(x, 3, 1));
  }
}
