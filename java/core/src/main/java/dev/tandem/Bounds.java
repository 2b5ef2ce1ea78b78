package dev.tandem;

import java.math.BigInteger;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The bounds that {@code clip} was given, and the op that applies them. */
record Bounds(Elementwise op, List<Object> given) {
  static Bounds of(@Nullable Object min, @Nullable Object max) {
    if (min != null && max != null) {
      return new Bounds(Elementwise.CLIP, List.of(operand(min), operand(max)));
    } else if (min != null) {
      return new Bounds(Elementwise.MAXIMUM, List.of(operand(min)));
    } else if (max != null) {
      return new Bounds(Elementwise.MINIMUM, List.of(operand(max)));
    }
    throw new IllegalArgumentException("clip: both bounds are null");
  }

  @SuppressWarnings("TypeParameterUnusedInFormals") // See Expr.typed.
  <T> T apply(Object self) {
    return Expr.typed(self instanceof Tensor ? op.run(after(self)) : record(self));
  }

  Expr record(Object self) {
    return op.record(after(self));
  }

  Tensor into(Tensor out, Tensor self) {
    return op.into(out, after(self));
  }

  private Object[] after(Object self) {
    return Stream.concat(Stream.of(self), given.stream()).toArray();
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
