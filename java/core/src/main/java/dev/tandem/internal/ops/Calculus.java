package dev.tandem.internal.ops;

import static dev.tandem.Expr.where;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Layout;
import java.util.Arrays;
import java.util.function.UnaryOperator;

/** Derivatives and integrals of samples, as fused expressions of shifted views. */
public final class Calculus {
  private static final Index LATER = Index.from(1);
  private static final Index EARLIER = Index.until(-1);

  private Calculus() {}

  /** Lines that are computed in a dtype. */
  private record Samples(Tensor tensor, int axis, DType wide) {
    static Samples of(String op, Tensor tensor, int axis, DType result) {
      return new Samples(tensor, Layout.axis(op, axis, tensor.rank()), Precision.widened(result));
    }

    Expr at(Index index) {
      return LineOps.part(tensor, axis, index).lazy().castTo(wide);
    }

    /** From each of the elements in a range to the next. */
    Expr steps(long from, long to) {
      return at(Index.interval(from + 1, to + 1)).sub(at(Index.interval(from, to)));
    }

    long size() {
      return tensor.size(axis);
    }

    /**
     * The places of its elements. Their differences are taken before any rounding to {@code wide}.
     */
    Samples places(String op, Tensor x, boolean mayBeWhole) {
      boolean isVector = x.rank() == 1 && x.length() == size();
      if (!isVector && !(mayBeWhole && Arrays.equals(x.shape(), tensor.shape()))) {
        throw new ShapeException(
            "%s: x has shape %s, which does not give the places along axis %d of shape %s"
                .formatted(op, Arrays.toString(x.shape()), axis, Arrays.toString(tensor.shape())));
      }
      Tensor shaped = isVector ? LineOps.along(x, axis, tensor.rank()) : x;
      // FLOAT64 cannot hold every INT64, such as a timestamp in nanoseconds.
      DType exact =
          x.dtype() == DType.INT64
              ? DType.INT64
              : DType.resultType(wide, Precision.fractional(x.dtype()));
      return new Samples(shaped, axis, exact);
    }

    /** Room for a slope at each element. */
    Tensor slopes() {
      if (size() < 2) {
        throw new ShapeException(
            "gradient: axis %d of shape %s has fewer than 2 elements"
                .formatted(axis, Arrays.toString(tensor.shape())));
      }
      // Unlike new zeros, this takes memory that has been touched before.
      return Creation.full(
          tensor.device(), Precision.fractional(tensor.dtype()), 0L, tensor.shape());
    }

    void write(Expr slopes, Tensor out, long from, long to) {
      slopes.evalInto(LineOps.part(out, axis, Index.interval(from, to)));
    }
  }

  public static Tensor gradient(Tensor input, double spacing, int axis) {
    Samples y = Samples.of("gradient", input, axis, Precision.fractional(input.dtype()));
    try (Scope scope = Scope.open()) {
      Tensor out = y.slopes();
      long last = y.size() - 1;
      y.write(over(y.at(Index.from(2)).sub(y.at(Index.until(-2))), 2 * spacing), out, 1, last);
      y.write(y.steps(0, 1).div(spacing), out, 0, 1);
      y.write(y.steps(last - 1, last).div(spacing), out, last, last + 1);
      return out.keep();
    }
  }

  /** A product is quicker, and for a power of two it has the quotient's bits. */
  private static Expr over(Expr dividend, double divisor) {
    int exponent = Math.getExponent(divisor);
    boolean isPower =
        Math.abs(exponent) < Float.MAX_EXPONENT && divisor == Math.scalb(1.0, exponent);
    return isPower ? dividend.mul(1 / divisor) : dividend.div(divisor);
  }

  public static Tensor gradient(Tensor input, Tensor places, int axis) {
    Samples y = Samples.of("gradient", input, axis, Precision.fractional(input.dtype()));
    try (Scope scope = Scope.open()) {
      Samples x = y.places("gradient", places, false);
      Tensor out = y.slopes();
      long last = y.size() - 1;
      // The slopes on either side, each weighted by the other's distance.
      Expr behind = x.steps(0, last - 1);
      Expr ahead = x.steps(1, last);
      Tensor first = ahead.div(behind).div(behind.add(ahead)).castTo(y.wide).eval();
      Tensor second = behind.div(ahead).div(behind.add(ahead)).castTo(y.wide).eval();
      y.write(y.steps(0, last - 1).mul(first).add(y.steps(1, last).mul(second)), out, 1, last);
      y.write(y.steps(0, 1).div(x.steps(0, 1)), out, 0, 1);
      y.write(y.steps(last - 1, last).div(x.steps(last - 1, last)), out, last, last + 1);
      return out.keep();
    }
  }

  public static Tensor integral(Tensor input, double spacing, int axis, boolean isCumulative) {
    DType dtype = Precision.fractional(input.dtype());
    Samples y = Samples.of("trapezoid", input, axis, dtype);
    try (Scope scope = Scope.open()) {
      if (isCumulative || y.size() < 2) {
        return integral(y, sums -> sums.mul(spacing / 2), dtype, isCumulative).keep();
      }
      // Each element counts once, and those at the ends half.
      Index middle = Index.interval(1, y.size() - 1);
      // A plain sum is the quickest, but under a small spacing it could overflow before the result.
      Expr inside =
          input.dtype() == y.wide && Math.abs(spacing) >= 1
              ? LineOps.part(input, y.axis, middle).sum(y.axis).lazy().mul(spacing)
              : y.at(middle).mul(spacing).sum(y.axis);
      Expr first = y.at(Index.point(0)).mul(spacing / 2);
      Expr last = y.at(Index.point(-1)).mul(spacing / 2);
      return inside.add(first.add(last)).castTo(dtype).eval().keep();
    }
  }

  public static Tensor integral(Tensor input, Tensor places, int axis, boolean isCumulative) {
    DType dtype = Precision.fractional(DType.resultType(input.dtype(), places.dtype()));
    Samples y = Samples.of("trapezoid", input, axis, dtype);
    try (Scope scope = Scope.open()) {
      Samples x = y.places("trapezoid", places, true);
      Expr halves = x.at(LATER).sub(x.at(EARLIER)).mul(0.5).castTo(y.wide);
      return integral(y, sums -> sums.mul(halves), dtype, isCumulative).keep();
    }
  }

  private static Tensor integral(
      Samples y, UnaryOperator<Expr> scale, DType dtype, boolean isCumulative) {
    Expr areas = scale.apply(y.at(LATER).add(y.at(EARLIER)));
    Tensor wide =
        isCumulative ? areas.eval().cumsum(y.axis, y.size() > 0) : areas.sum(y.axis).eval();
    return Precision.as(wide, dtype);
  }

  public static Tensor unwrap(Tensor input, double period, int axis) {
    if (!(period > 0 && Double.isFinite(period))) {
      throw new IllegalArgumentException(
          "unwrap: period is " + period + ", but must be positive and finite");
    }
    DType dtype = Precision.fractional(input.dtype());
    Samples y = Samples.of("unwrap", input, axis, dtype);
    try (Scope scope = Scope.open()) {
      // Whole turns add up without rounding. Exactly half a turn is rounded towards 0.
      Expr turns = y.at(LATER).sub(y.at(EARLIER)).div(period);
      Expr whole = where(turns.gt(0), turns.sub(0.5).ceil(), turns.add(0.5).floor());
      Tensor total = whole.eval().cumsum(y.axis, y.size() > 0);
      return y.at(Index.all()).sub(total.lazy().mul(period)).castTo(dtype).eval().keep();
    }
  }
}
