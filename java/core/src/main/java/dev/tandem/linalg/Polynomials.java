package dev.tandem.linalg;

import static dev.tandem.DType.FLOAT64;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.LineOps;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.Zeros;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Polynomials as tensors of coefficients, with the highest power first along axis 0, as NumPy's
 * {@code polyfit} has them. Any further axes hold more polynomials.
 */
public final class Polynomials {
  /** The steps of Horner's rule in one fused pass. */
  private static final int FUSED_STEPS = 16;

  private Polynomials() {}

  /**
   * {@return the FLOAT64 or COMPLEX128 coefficients whose squared errors at the points are least}
   *
   * @param x a vector of places
   * @param y a value for each, or a row of values for several fits
   * @throws IllegalArgumentException if {@code degree} is negative
   */
  public static Tensor polyfit(Tensor x, Tensor y, int degree) {
    return fit(x, y, degree, null);
  }

  /**
   * {@return {@link #polyfit(Tensor, Tensor, int)} with each error times its weight} For noise with
   * a deviation of σ, that is 1 / σ.
   */
  public static Tensor polyfit(Tensor x, Tensor y, int degree, Tensor weights) {
    return fit(x, y, degree, Objects.requireNonNull(weights, "weights"));
  }

  /**
   * {@return the values of {@code p} at {@code x}, in their common dtype} Each {@code p[i]} is
   * broadcast with {@code x}.
   */
  public static Tensor polyval(Tensor p, Tensor x) {
    long count = terms("polyval", p);
    DType dtype = DType.resultType(p.dtype(), x.dtype());
    DType wide = dtype.isFloatingPoint() ? Precision.widened(dtype) : dtype;
    long[] each = Arrays.copyOfRange(p.shape(), 1, p.rank());
    long[] shape = Tensors.broadcastShapes(each, x.shape());
    try (Scope scope = Scope.open()) {
      Tensor value = count == 0 ? Zeros.of(wide, x.device()) : p.get(Index.point(0));
      value = value.broadcastTo(shape);
      long next = 1;
      do {
        try (Tensor before = value;
            Scope pass = Scope.open()) {
          Expr sum = before.lazy().castTo(wide);
          for (long end = Math.min(count, next + FUSED_STEPS); next < end; next++) {
            sum = sum.mul(x).add(p.get(Index.point(next)));
          }
          value = (next < count ? sum : sum.castTo(dtype)).eval().keep();
        }
      } while (next < count);
      return value.keep();
    }
  }

  /** {@return the coefficients of the derivative, which are one fewer} Integers give INT64. */
  public static Tensor polyder(Tensor p) {
    long count = Math.max(terms("polyder", p) - 1, 0);
    try (Scope scope = Scope.open()) {
      DType dtype = Pairs.isInexact(p.dtype()) ? p.dtype() : DType.INT64;
      return Precision.as(p.get(":-1"), dtype).mul(powers(p, count, dtype)).keep();
    }
  }

  /** {@return the coefficients of the integral that is 0 at 0} Integers give FLOAT64. */
  public static Tensor polyint(Tensor p) {
    long count = terms("polyint", p);
    long[][] widths = new long[p.rank()][2];
    widths[0][1] = 1;
    try (Scope scope = Scope.open()) {
      return p.div(powers(p, count, Precision.fractional(p.dtype()))).pad(widths).keep();
    }
  }

  /**
   * {@return a row of falling powers for each element of a vector, down to the power 0} The dtype
   * is that of {@link Tensor#cumprod(int)}.
   */
  public static Tensor vander(Tensor x, long columns) {
    if (x.rank() != 1 || columns < 0) {
      throw new ShapeException(
          "vander: needs a vector and a count of columns, but got shape %s and %d"
              .formatted(Arrays.toString(x.shape()), columns));
    }
    try (Scope scope = Scope.open()) {
      Tensor factors = x.expandDims(1).broadcastTo(x.length(), Math.max(columns - 1, 0));
      return factors.cumprod(1, columns > 0).flip(1).dup().keep();
    }
  }

  private static Tensor fit(Tensor x, Tensor y, int degree, @Nullable Tensor weights) {
    if (degree < 0) {
      throw new IllegalArgumentException(
          "polyfit: degree is " + degree + ", but must not be negative");
    }
    if (x.rank() != 1
        || x.length() == 0
        || y.rank() < 1
        || y.rank() > 2
        || y.size(0) != x.length()) {
      throw new ShapeException(
          "polyfit: needs a vector x that is not empty and a y with as many rows, but got shapes %s and %s"
              .formatted(Arrays.toString(x.shape()), Arrays.toString(y.shape())));
    }
    if (weights != null && !Arrays.equals(weights.shape(), x.shape())) {
      throw new ShapeException(
          "polyfit: the weights have shape %s, but x has %s"
              .formatted(Arrays.toString(weights.shape()), Arrays.toString(x.shape())));
    }
    try (Scope scope = Scope.open()) {
      Tensor matrix = vander(Precision.as(x, DType.resultType(x.dtype(), FLOAT64)), degree + 1L);
      Tensor values = Precision.as(y, DType.resultType(y.dtype(), FLOAT64));
      if (weights != null) {
        matrix = matrix.mul(LineOps.along(weights, 0, 2));
        values = values.mul(LineOps.along(weights, 0, y.rank()));
      }
      // Columns of one length keep a high power from hiding the low ones.
      Tensor lengths = matrix.norm2(0);
      Tensor scales = Tensors.where(lengths.eq(0), 1, lengths);
      Tensor scaled =
          Linalg.lstsq(matrix.div(scales), values, x.length() * FLOAT64.epsilon()).solution();
      return scaled.div(LineOps.along(scales, 0, y.rank())).keep();
    }
  }

  private static long terms(String op, Tensor p) {
    if (p.rank() == 0) {
      throw new ShapeException(op + ": the coefficients need an axis, but have rank 0");
    }
    return p.size(0);
  }

  /** From {@code count} down to 1, along the first axis of {@code p}. */
  private static Tensor powers(Tensor p, long count, DType dtype) {
    Tensor powers = Creation.arange(p.device(), DType.INT64, count, 0, -1).castTo(dtype);
    return LineOps.along(powers, 0, p.rank());
  }
}
