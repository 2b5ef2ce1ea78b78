package dev.tandem.linalg;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Failures;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;
import java.util.Arrays;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** The solvers that are composed of others, and the factors of {@code lu}. */
final class Factored {
  private Factored() {}

  static Lu lu(Tensor a) {
    try (Scope scope = Scope.open()) {
      LuFactors factors = Linalg.luFactor(a);
      Tensor both = factors.lu();
      Index leading = Index.until(Math.min(a.size(-2), a.size(-1)));
      Tensor rows = Creation.positions(a.device(), a.size(-2)).expandDims(-1);
      Tensor p = rows.eq(factors.order().expandDims(-2)).castTo(both.dtype());
      Tensor lower = both.get(Index.ellipsis(), leading);
      Tensor upper = both.get(Index.ellipsis(), leading, Index.all());
      return new Lu(p, lower.tril(-1).add(Composites.identity(lower)), upper.triu()).keep();
    }
  }

  static Tensor luSolve(Tensor lu, Tensor order, Tensor b) {
    return solved(
        "luSolve",
        lu,
        b,
        sides -> {
          if (order.rank() == 0 || order.size(-1) != lu.size(-1)) {
            throw new ShapeException(
                "luSolve: an order of shape %s does not fit %d rows"
                    .formatted(Arrays.toString(order.shape()), lu.size(-1)));
          }
          Tensor rows = order.expandDims(-1);
          int rank = Math.max(rows.rank(), sides.rank());
          Tensor turned = withRank(sides, rank).takeAlongAxis(withRank(rows, rank), -2);
          return Linalg.solveTriangular(lu, Linalg.solveTriangular(lu, turned, false, true), true);
        });
  }

  static Tensor choleskySolve(Tensor factor, Tensor b, boolean upper) {
    return solved(
        "choleskySolve",
        factor,
        b,
        sides -> {
          Tensor adjoint = Precision.adjoint(factor);
          Tensor half = Linalg.solveTriangular(upper ? adjoint : factor, sides, false);
          return Linalg.solveTriangular(upper ? factor : adjoint, half, true);
        });
  }

  /** Gives {@code solve} the right sides as matrices, in a dtype that is not rounded on the way. */
  private static Tensor solved(String method, Tensor a, Tensor b, UnaryOperator<Tensor> solve) {
    Composites.requireSquare(method, a);
    if (b.rank() == 0 || b.size(b.rank() == 1 ? 0 : -2) != a.size(-1)) {
      throw new ShapeException(
          "%s: the matrix has %d rows, but the right side has shape %s"
              .formatted(method, a.size(-1), Arrays.toString(b.shape())));
    }
    try (Scope scope = Scope.open()) {
      DType dtype =
          DType.resultType(Precision.fractional(a.dtype()), Precision.fractional(b.dtype()));
      Tensor sides = Precision.as(b, Precision.widened(dtype));
      Tensor x = b.rank() == 1 ? solve.apply(sides.expandDims(-1)).squeeze(-1) : solve.apply(sides);
      return Precision.as(x, dtype).keep();
    } catch (ShapeException e) {
      throw Failures.renamed(method, e);
    }
  }

  private static Tensor withRank(Tensor x, int rank) {
    return x.rank() < rank ? withRank(x.expandDims(0), rank) : x;
  }

  static Tensor tensorSolve(Tensor a, Tensor b) {
    long[] shape = a.shape();
    if (b.rank() > a.rank() || !Arrays.equals(Arrays.copyOf(shape, b.rank()), b.shape())) {
      throw new ShapeException(
          "tensorSolve: shape %s does not start with shape %s"
              .formatted(Arrays.toString(shape), Arrays.toString(b.shape())));
    }
    try (Scope scope = Scope.open()) {
      Tensor x = Linalg.solve(square("tensorSolve", a, b.rank()), b.reshape(b.length()));
      return x.reshape(Arrays.copyOfRange(shape, b.rank(), shape.length)).keep();
    }
  }

  static Tensor tensorInv(Tensor a, int axes) {
    if (axes < 1 || axes > a.rank()) {
      throw new IllegalArgumentException(
          "tensorInv: a tensor of rank " + a.rank() + " cannot be split after " + axes + " axes");
    }
    long[] shape = a.shape();
    long[] turned = new long[shape.length];
    Arrays.setAll(turned, axis -> shape[(axis + axes) % shape.length]);
    try (Scope scope = Scope.open()) {
      return Linalg.inv(square("tensorInv", a, axes)).reshape(turned).keep();
    }
  }

  /** With the first axes as the rows. */
  private static Tensor square(String method, Tensor a, int axes) {
    long rows = LongStream.of(a.shape()).limit(axes).reduce(1, (x, y) -> x * y);
    long columns = LongStream.of(a.shape()).skip(axes).reduce(1, (x, y) -> x * y);
    if (rows != columns) {
      throw new ShapeException(
          "%s: shape %s makes a matrix of %d by %d, not a square"
              .formatted(method, Arrays.toString(a.shape()), rows, columns));
    }
    return a.reshape(rows, columns);
  }
}
