package dev.tandem.linalg;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Failures;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.trace.Trace;
import java.util.Arrays;

/** The norms, condition numbers and powers, which are composed of other ops. */
final class Composites {
  private Composites() {}

  static Tensor vectorNorm(Tensor x, double order, boolean keepDims, int[] axes) {
    if (Double.isNaN(order)) {
      throw new IllegalArgumentException("vectorNorm: the order is NaN");
    }
    try (Scope scope = Scope.open()) {
      if (x.dtype().isComplex()) {
        boolean isDirect = order == 0 || order == 2;
        x = isDirect ? x : x.abs();
      }
      DType dtype = Precision.fractional(x.dtype()).realType();
      Tensor norm;
      if (order == 0) {
        norm = x.countNonzero(keepDims, axes);
      } else if (order == 1) {
        norm = Precision.as(x, dtype).norm1(keepDims, axes);
      } else if (order == 2) {
        norm = x.norm2(keepDims, axes);
      } else if (order == Double.POSITIVE_INFINITY) {
        norm = Precision.as(x, dtype).normMax(keepDims, axes);
      } else if (order == Double.NEGATIVE_INFINITY) {
        norm = Precision.as(x, dtype).abs().min(keepDims, axes);
      } else {
        // Powers of narrower floats soon overflow.
        Expr powers = power(x.lazy().castTo(DType.FLOAT64).abs(), order);
        norm = power(powers.sum(keepDims, axes), 1 / order).eval();
      }
      return Precision.as(norm, dtype).keep();
    } catch (ShapeException e) {
      throw Failures.renamed("vectorNorm", e);
    }
  }

  /** The slope of a root at 0 is infinite, and would make the gradient of a zero NaN. */
  private static Expr power(Expr base, double exponent) {
    if (exponent >= 1) {
      return base.pow(exponent);
    }
    Expr zero = base.eq(0);
    return Expr.where(zero, Math.pow(0, exponent), Expr.where(zero, 1.0, base).pow(exponent));
  }

  static Tensor matrixNorm(Tensor a, MatrixNorm order, boolean keepDims) {
    if (a.rank() < 2) {
      throw new ShapeException(
          "matrixNorm: shape " + Arrays.toString(a.shape()) + " has no matrix");
    }
    try (Scope scope = Scope.open()) {
      // None of these values is negative, so normMax is their maximum, or 0 if there are none.
      Tensor norm =
          switch (order) {
            case FROBENIUS -> vectorNorm(a, 2, false, new int[] {-2, -1});
            case NUCLEAR -> Linalg.svdvals(a).sum(-1);
            case ONE -> Linalg.vectorNorm(a, 1, -2).normMax(-1);
            case MINUS_ONE -> Linalg.vectorNorm(a, 1, -2).min(-1);
            case TWO -> Linalg.svdvals(a).normMax(-1);
            case MINUS_TWO -> Linalg.svdvals(a).min(-1);
            case INFINITY -> Linalg.vectorNorm(a, 1, -1).normMax(-1);
            case MINUS_INFINITY -> Linalg.vectorNorm(a, 1, -1).min(-1);
          };
      return (keepDims ? norm.expandDims(-2, -1) : norm).keep();
    }
  }

  static Tensor cond(Tensor a, MatrixNorm order) {
    if (a.rank() < 2 || a.size(-1) == 0 || a.size(-2) == 0) {
      throw new ShapeException(
          "cond: shape " + Arrays.toString(a.shape()) + " has no matrix with elements");
    }
    try (Scope scope = Scope.open()) {
      Tensor wide = Precision.as(a, Precision.widened(Precision.fractional(a.dtype())));
      Tensor number;
      if (order == MatrixNorm.TWO || order == MatrixNorm.MINUS_TWO) {
        Tensor values = Linalg.svdvals(wide);
        Tensor most = values.get("..., 0");
        Tensor least = values.get("..., -1");
        Tensor ratio = order == MatrixNorm.TWO ? most.div(least) : least.div(most);
        number = Tensors.where(most.eq(0), Double.POSITIVE_INFINITY, ratio);
      } else {
        requireSquare("cond", a);
        number = byInverse(wide, order);
      }
      return Precision.as(number, Precision.fractional(a.dtype()).realType()).keep();
    }
  }

  private static Tensor byInverse(Tensor a, MatrixNorm order) {
    // A trace must hold for a singular matrix too.
    if (Trace.current() != null) {
      return byInverseUnlessSingular(a, order);
    }
    try {
      return productOfNorms(a, order);
    } catch (ArithmeticException e) {
      return byInverseUnlessSingular(a, order);
    }
  }

  private static Tensor byInverseUnlessSingular(Tensor a, MatrixNorm order) {
    Tensor isSingular = Linalg.slogdet(a).sign().eq(0);
    Tensor fit = Tensors.where(isSingular.expandDims(-1, -2), identity(a), a);
    return Tensors.where(isSingular, Double.POSITIVE_INFINITY, productOfNorms(fit, order));
  }

  private static Tensor productOfNorms(Tensor a, MatrixNorm order) {
    Tensor inverse = Linalg.inv(a);
    return matrixNorm(a, order, false).mul(matrixNorm(inverse, order, false));
  }

  static Tensor matrixPower(Tensor a, long exponent) {
    requireSquare("matrixPower", a);
    try (Scope scope = Scope.open()) {
      if (exponent == 0) {
        return a.dup().assign(identity(a)).keep();
      }
      Tensor base = exponent < 0 ? Linalg.inv(a) : a;
      // Read without a sign, this is right for Long.MIN_VALUE too.
      long bits = exponent < 0 ? -exponent : exponent;
      Tensor power = base.dup();
      for (long bit = Long.highestOneBit(bits) >>> 1; bit != 0; bit >>>= 1) {
        power = times(power, power);
        power = (bits & bit) == 0 ? power : times(power, base);
      }
      return power.keep();
    }
  }

  /** Closes {@code left}. */
  private static Tensor times(Tensor left, Tensor right) {
    try (left) {
      return left.mmul(right);
    }
  }

  static void requireSquare(String method, Tensor a) {
    if (a.rank() < 2 || a.size(-1) != a.size(-2)) {
      throw new ShapeException(
          method + ": shape " + Arrays.toString(a.shape()) + " has no square matrix");
    }
  }

  /** One matrix, like those of {@code a}. */
  static Tensor identity(Tensor a) {
    return Creation.eye(a.device(), a.dtype(), a.size(-2), a.size(-1), 0);
  }
}
