package dev.tandem.internal.ops;

import static dev.tandem.DType.FLOAT64;
import static dev.tandem.Expr.where;

import dev.tandem.Expr;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Linear interpolation: a search for each element's interval, and one fused pass. */
public final class Interpolation {
  private Interpolation() {}

  public static Tensor of(
      Tensor input, Tensor places, Tensor values, @Nullable Double left, @Nullable Double right) {
    if (places.rank() != 1
        || places.length() == 0
        || !Arrays.equals(places.shape(), values.shape())) {
      throw new ShapeException(
          "interp: xp and fp must be vectors of one length above 0, but have shapes %s and %s"
              .formatted(Arrays.toString(places.shape()), Arrays.toString(values.shape())));
    }
    try (Scope scope = Scope.open()) {
      if (values.dtype().isComplex()) {
        Double beyond = left == null ? null : Double.valueOf(0);
        Tensor real = of(input, places, values.real(), left, right);
        return Tensors.complex(real, of(input, places, values.imag(), beyond, beyond)).keep();
      }
      Tensor xp = Precision.as(places, FLOAT64);
      Tensor fp = Precision.as(values, FLOAT64);
      Tensor first = xp.get("0");
      Tensor last = xp.get("-1");
      Tensor intervals = xp.get("1:").searchSorted(input, true);
      Expr x = input.lazy().castTo(FLOAT64);
      Expr start = xp.take(intervals, 0).lazy();
      Expr inside = x.clip(first, last);
      // An interval without an end is level, at the value of its finite end.
      Expr isEndless = start.isInfinite().logicalAnd(x.eq(x));
      Expr distance = where(isEndless, 0, inside.sub(start));
      Expr base =
          where(
              isEndless.logicalAnd(inside.gt(start)),
              level(xp, fp).lazy(),
              fp.take(intervals, 0).lazy());
      Expr slope = slopes(xp, fp).take(intervals, 0).lazy();
      // A point keeps its value, whatever the next one is.
      Expr rise = where(distance.eq(0).logicalAnd(slope.isFinite().logicalNot()), 0, slope);
      Expr result = rise.mul(distance).add(base);
      if (left != null && right != null) {
        result =
            where(x.lt(first), left.doubleValue(), where(x.gt(last), right.doubleValue(), result));
      }
      return result.eval().keep();
    }
  }

  /** The value between negative infinity and the next point. */
  private static Tensor level(Tensor xp, Tensor fp) {
    Tensor next = xp.eq(Double.NEGATIVE_INFINITY).sum().minimum(xp.length() - 1);
    Expr from = fp.take(next.sub(1), 0).lazy();
    Expr to = fp.take(next, 0).lazy();
    Expr isFinite = to.sub(from).isFinite().logicalAnd(xp.take(next, 0).lazy().isFinite());
    return where(isFinite.logicalOr(from.eq(to)), to, Double.NaN).eval();
  }

  /** From each point to the next, and 0 after the last. */
  private static Tensor slopes(Tensor xp, Tensor fp) {
    Expr from = fp.get(":-1").lazy();
    Expr to = fp.get("1:").lazy();
    Expr width = xp.get("1:").lazy().sub(xp.get(":-1"));
    // No element falls in an interval without width, and a gradient must not divide by it.
    Expr slope = to.sub(from).div(where(xp.get("1:").lazy().eq(xp.get(":-1")), 1, width));
    Expr staysInfinite = from.isInfinite().logicalAnd(from.add(to).eq(from));
    staysInfinite = staysInfinite.logicalAnd(width.isFinite().logicalOr(from.eq(to)));
    return where(staysInfinite, 0, slope).eval().pad(new long[][] {{0, 1}});
  }
}
