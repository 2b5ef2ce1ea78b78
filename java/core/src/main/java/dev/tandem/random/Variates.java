package dev.tandem.random;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Abi.Law;
import dev.tandem.internal.Failures;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;
import dev.tandem.linalg.Eigh;
import dev.tandem.linalg.Linalg;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;

/** Calls the op of the named distributions, and composes the distributions of vectors. */
final class Variates {
  private Variates() {}

  /** Each parameter is a tensor or a number. */
  static Tensor draw(
      Distributions rng, String name, int law, Object a, Object b, DType dtype, long... shape) {
    Device device =
        a instanceof Tensor first
            ? first.device()
            : b instanceof Tensor second ? second.device() : Creation.defaultDevice();
    try {
      Call call = Call.of(Ops.VARIATES).operand(a).operand(b);
      return ((Rng) rng).draw(call, device, shape, law, dtype.code());
    } catch (IllegalArgumentException e) {
      throw Failures.renamedWithoutOperands(name, e);
    }
  }

  /** Small gamma variates underflow, so their logarithms are normalised. */
  static Tensor dirichlet(Distributions rng, Tensor alpha, DType dtype, long[] shape) {
    requireFloats("dirichlet", dtype);
    long[] whole = ofVectors("dirichlet", shape, alpha);
    try (Scope scope = Scope.open()) {
      Tensor logarithms = draw(rng, "dirichlet", Law.LOG_GAMMA, alpha, 0.0, DType.FLOAT64, whole);
      return Precision.as(logarithms.softmax(-1), dtype).keep();
    }
  }

  /** Splits the trials between halves of the outcomes, then between quarters, and so on. */
  static Tensor multinomial(Distributions rng, Object trials, Tensor weights, long[] shape) {
    long[] whole = ofVectors("multinomial", shape, weights);
    long outcomes = weights.size(-1);
    try (Scope scope = Scope.open()) {
      Tensor sums = Precision.as(weights, DType.FLOAT64);
      if (outcomes == 0) {
        throw new ShapeException("multinomial: there are no outcomes");
      }
      // A negative or infinite weight leaves a share that is negative or NaN, and so do all zeros.
      Tensor shares = sums.div(sums.abs().max(true, -1));
      if (!shares.gte(0).all().getBoolean()) {
        throw new IllegalArgumentException(
            "multinomial: the weights must be finite and not negative, with one above 0");
      }
      long[][] padding = new long[sums.rank()][2];
      padding[sums.rank() - 1][1] = Long.highestOneBit(Math.max(2 * outcomes - 1, 2)) - outcomes;
      Deque<Tensor> chances = new ArrayDeque<>();
      sums = shares.pad(padding);
      while (sums.size(-1) > 1) {
        Tensor first = sums.get("..., ::2");
        sums = first.add(sums.get("..., 1::2"));
        chances.push(Tensors.where(sums.gt(0), first.div(sums), 0.0));
      }
      Tensor counts =
          trials instanceof Tensor given
              ? given.expandDims(-1)
              : Creation.full(weights.device(), DType.INT64, (long) (Long) trials, new long[] {1});
      for (Tensor chance : chances) {
        long[] own = shape.length == 0 ? shape : withLast(whole, chance.size(-1));
        Tensor first = draw(rng, "multinomial", Law.BINOMIAL, counts, chance, DType.INT64, own);
        Tensor second = Precision.as(counts, DType.INT64).sub(first);
        counts =
            Tensors.stack(-1, first, second).reshape(withLast(first.shape(), 2 * first.size(-1)));
      }
      return counts.get(Index.ellipsis(), Index.until(outcomes)).dup().keep();
    }
  }

  static Tensor multivariateNormal(
      Rng rng, Tensor mean, Tensor covariance, DType dtype, long[] shape) {
    String name = "multivariateNormal";
    requireFloats(name, dtype);
    long[] whole = ofVectors(name, shape, mean);
    long size = mean.size(-1);
    if (covariance.rank() < 2 || covariance.size(-1) != size || covariance.size(-2) != size) {
      throw new ShapeException(
          "%s: a mean of %d elements cannot have a covariance of shape %s"
              .formatted(name, size, Arrays.toString(covariance.shape())));
    }
    try (Scope scope = Scope.open()) {
      DType wide = Precision.widened(dtype);
      Tensor turn = Precision.as(factor(covariance), wide).matrixTranspose();
      long[] own = mean.add(covariance.diagonal(0, -2, -1)).shape();
      Tensor middle = Precision.as(mean, wide).broadcastTo(own);
      middle = shape.length == 0 ? middle : middle.broadcastTo(whole);
      Call call = Call.of(Ops.NORMAL).floats(0, 1);
      Tensor noise = rng.draw(call, mean.device(), middle.shape(), wide.code());
      Tensor spread =
          turn.rank() == 2 ? noise.mmul(turn) : noise.expandDims(-2).mmul(turn).squeeze(-2);
      return Precision.as(spread.add(middle), dtype).keep();
    } catch (ShapeException e) {
      throw Failures.renamed(name, e);
    }
  }

  /** An {@code f} for which the covariance is {@code f × fᵀ}. No sign of an eigenvector shows. */
  private static Tensor factor(Tensor covariance) {
    Tensor given = Precision.as(covariance, DType.FLOAT64);
    if (given.length() == 0) {
      return given;
    }
    DType stored = covariance.dtype().isFloatingPoint() ? covariance.dtype() : DType.FLOAT64;
    double tolerance = Math.max(1e-8, 4 * Math.sqrt((double) given.size(-1)) * stored.epsilon());
    Tensor slack = given.normMax(true, -2, -1).mul(tolerance);
    if (!given.sub(given.matrixTranspose()).abs().lte(slack).all().getBoolean()) {
      throw new IllegalArgumentException(
          "multivariateNormal: the covariance is not finite and symmetric");
    }
    try {
      return Linalg.cholesky(given);
    } catch (ArithmeticException singular) {
      return singularFactor(given, tolerance);
    }
  }

  /** The symmetric root of the correlations, scaled back, so that no variance hides another. */
  private static Tensor singularFactor(Tensor given, double tolerance) {
    long size = given.size(-1);
    double rounding = size * DType.FLOAT64.epsilon();
    // As in NumPy, a large variance does not widen the tolerance, but for its own rounding.
    Tensor largest = given.normMax(true, -2, -1);
    Tensor slack = largest.minimum(1.0).mul(tolerance).maximum(largest.mul(4 * rounding));
    Tensor variances = given.diagonal(0, -2, -1).expandDims(-1);
    Tensor varies = variances.gt(0);
    Tensor bothVary = varies.logicalAnd(varies.matrixTranspose());
    // Equal scales would give independent elements equal eigenvalues, which have no gradient.
    Tensor uneven = Tensors.onesLike(variances).cumsum(-2).div(4.0 * size).add(1);
    Tensor scales = Tensors.where(varies, variances, 1.0).sqrt().mul(uneven);
    Tensor scaled = given.div(scales).div(scales.matrixTranspose()).clip(-2, 2);
    scaled = Tensors.where(bothVary, scaled, 0.0);
    scales = Tensors.where(varies, scales, 0.0);
    Eigh eigh = Linalg.eigh(scaled);
    Tensor values = eigh.eigenvalues().expandDims(-2);
    Tensor fits =
        bothVary
            .logicalOr(given.abs().lte(slack))
            .logicalAnd(values.gte(values.normMax(true, -1).mul(-tolerance)))
            .all(true, -2, -1);
    if (!fits.all().getBoolean()) {
      // A variance that is itself a rounding error has no correlations to go by.
      scales = Tensors.where(fits, scales, 1.0);
      eigh = Linalg.eigh(Tensors.where(fits, scaled, given));
      values = eigh.eigenvalues().expandDims(-2);
      if (!fits.logicalOr(values.gte(slack.neg())).all().getBoolean()) {
        throw new IllegalArgumentException(
            "multivariateNormal: the covariance is not positive semidefinite");
      }
    }
    // The root of a rounding error would be far larger than that error.
    Tensor counts = values.gt(values.normMax(true, -1).mul(rounding));
    Tensor roots = Tensors.where(counts, Tensors.where(counts, values, 1.0).sqrt(), 0.0);
    Tensor vectors = eigh.eigenvectors();
    return vectors.mul(roots).mmul(vectors.matrixTranspose()).mul(scales);
  }

  /** The shape of so many vectors like those of {@code parameter}, or none if none is given. */
  private static long[] ofVectors(String name, long[] shape, Tensor parameter) {
    if (parameter.rank() == 0) {
      throw new ShapeException(name + ": a tensor of rank 0 is no vector of parameters");
    }
    return shape.length == 0
        ? shape
        : withLast(Arrays.copyOf(shape, shape.length + 1), parameter.size(-1));
  }

  private static long[] withLast(long[] shape, long size) {
    long[] changed = shape.clone();
    changed[shape.length - 1] = size;
    return changed;
  }

  private static void requireFloats(String name, DType dtype) {
    if (!dtype.isFloatingPoint()) {
      throw new DTypeException(name + ": " + dtype + " is not a floating-point dtype");
    }
  }
}
