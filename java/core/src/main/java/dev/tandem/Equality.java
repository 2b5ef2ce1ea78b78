package dev.tandem;

import dev.tandem.internal.ops.Reshaping;
import java.util.Arrays;

/** Compares tensors by value, in one pass and with no temporary of their size. */
public sealed interface Equality permits Tensor {
  /**
   * {@return whether the shapes and all values are equal} As in NumPy's {@code array_equal}, the
   * dtypes may differ and NaN equals nothing.
   */
  default boolean contentEquals(Tensor other) {
    Tensor self = (Tensor) this;
    return Arrays.equals(self.shape(), other.shape()) && holds(self.lazy().eq(other));
  }

  /** {@return {@link #allClose(Tensor, double, double)} with NumPy's defaults of 1e-5 and 1e-8} */
  default boolean allClose(Tensor other) {
    return allClose(other, 1e-5, 1e-8);
  }

  /**
   * {@return whether {@code |this - other| <= atol + rtol * |other|} everywhere} The two broadcast.
   * An infinity is close only to itself, and NaN to nothing.
   */
  default boolean allClose(Tensor other, double rtol, double atol) {
    return holds(closeness("allClose", other, rtol, atol));
  }

  /** {@return the elements that pass the test of {@link #allClose(Tensor)}, as BOOL} */
  default Tensor isClose(Tensor other) {
    return isClose(other, 1e-5, 1e-8);
  }

  /** {@return the elements that pass the test of {@link #allClose(Tensor, double, double)}} */
  default Tensor isClose(Tensor other, double rtol, double atol) {
    return closeness("isClose", other, rtol, atol).eval();
  }

  private Expr closeness(String op, Tensor other, double rtol, double atol) {
    long[] shape = ((Tensor) this).shape();
    if (!Reshaping.broadcastTogether(shape, other.shape())) {
      throw new ShapeException(
          "%s: shapes %s and %s do not broadcast"
              .formatted(op, Arrays.toString(shape), Arrays.toString(other.shape())));
    }
    Expr actual = ((Tensor) this).lazy();
    // The product makes integers FLOAT64, so that their difference cannot wrap around.
    Expr expected = other.dtype().isComplex() ? other.lazy() : other.lazy().mul(1.0);
    Expr allowed = expected.abs().mul(rtol).add(atol);
    DType own = ((Tensor) this).dtype();
    if (own.isInteger()
        && other.dtype().isInteger()
        && Math.max(own.byteSize(), other.dtype().byteSize()) == 8) {
      return difference(actual, other.lazy()).abs().lte(allowed).logicalOr(actual.eq(other));
    }
    Expr near = actual.sub(expected).abs().lte(allowed);
    return near.logicalAnd(expected.isFinite()).logicalOr(actual.eq(expected));
  }

  /** Of integers that FLOAT64 would round. It holds their halves, and the halves' differences. */
  private static Expr difference(Expr a, Expr b) {
    Expr high = a.rightShift(32).mul(1.0).sub(b.rightShift(32));
    Expr low = a.castTo(DType.UINT32).mul(1.0).sub(b.castTo(DType.UINT32));
    return high.mul(0x1p32).add(low);
  }

  private static boolean holds(Expr test) {
    try (Tensor everywhere = test.all().eval()) {
      return everywhere.getBoolean();
    }
  }
}
