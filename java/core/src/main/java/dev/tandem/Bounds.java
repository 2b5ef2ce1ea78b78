package dev.tandem;

import java.math.BigInteger;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** The bounds that {@code clip} was given, and the op that applies them. */
record Bounds(@Nullable Object min, @Nullable Object max) {
  static Bounds of(@Nullable Object min, @Nullable Object max) {
    return new Bounds(min == null ? null : operand(min), max == null ? null : operand(max));
  }

  @SuppressWarnings("TypeParameterUnusedInFormals") // See Expr.typed.
  <T> T apply(Object self) {
    return Expr.typed(self instanceof Tensor ? call(self, Elementwise::run) : record(self));
  }

  Expr record(Object self) {
    return call(self, Elementwise::record);
  }

  Tensor into(Tensor out, Tensor self) {
    return call(self, (op, operands) -> op.into(out, operands));
  }

  /**
   * Only the op of two bounds takes an integer that the dtype cannot hold. So where a lone one may
   * be such, the other bound is made of the values, and changes nothing.
   */
  private <R> R call(Object self, BiFunction<Elementwise, Object[], R> how) {
    if (min != null && max != null) {
      return how.apply(Elementwise.CLIP, new Object[] {self, min, max});
    } else if (max != null) {
      return max instanceof Long number && mayNotFit(self, number)
          ? how.apply(Elementwise.CLIP, new Object[] {self, self, max})
          : how.apply(Elementwise.CLIP_MAX, new Object[] {self, max});
    } else if (min instanceof Long number && number < 0 && mayNotFit(self, number)) {
      return self instanceof Expr expr
          ? how.apply(Elementwise.CLIP, new Object[] {self, min, expr.maximum(0)})
          : how.apply(Elementwise.CLIP_MIN, new Object[] {self, self});
    }
    return how.apply(Elementwise.CLIP_MIN, new Object[] {self, min == null ? self : min});
  }

  /** An expression's dtype is not known until it is evaluated. */
  private static boolean mayNotFit(Object self, long number) {
    if (!(self instanceof Tensor tensor)) {
      return number < 0 || number > Byte.MAX_VALUE;
    }
    DType dtype = tensor.dtype();
    BigInteger whole = BigInteger.valueOf(number);
    return dtype.isInteger()
        && (whole.compareTo(dtype.minInteger()) < 0 || whole.compareTo(dtype.maxInteger()) > 0);
  }

  private static Object operand(Object bound) {
    if (bound instanceof BigInteger whole) {
      return whole.longValueExact();
    } else if (bound instanceof Number number) {
      if (bound instanceof Long
          || bound instanceof Integer
          || bound instanceof Short
          || bound instanceof Byte) {
        return number.longValue();
      }
      return number.doubleValue();
    }
    return bound;
  }
}
