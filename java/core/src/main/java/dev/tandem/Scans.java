package dev.tandem;

import dev.tandem.internal.Ops;
import dev.tandem.internal.ops.LineOps;
import org.jspecify.annotations.Nullable;

/** Ops that turn each line along an axis into another line. A negative axis counts from the end. */
public sealed interface Scans permits Tensor {
  /** Returns the running sums, in the dtype of {@link Reductions#sum(int...)}. */
  default Tensor cumsum(int axis) {
    return cumsum(axis, false);
  }

  /** As {@link #cumsum(int)}; with {@code includeInitial} each line starts with an added 0. */
  default Tensor cumsum(int axis, boolean includeInitial) {
    return LineOps.run(Ops.CUMSUM, (Tensor) this, axis, includeInitial);
  }

  /** Returns the running products, in the dtype of {@link Reductions#prod(int...)}. */
  default Tensor cumprod(int axis) {
    return cumprod(axis, false);
  }

  /** As {@link #cumprod(int)}; with {@code includeInitial} each line starts with an added 1. */
  default Tensor cumprod(int axis, boolean includeInitial) {
    return LineOps.run(Ops.CUMPROD, (Tensor) this, axis, includeInitial);
  }

  /** As {@link #cumsum(int)}, taking NaN for 0. */
  default Tensor nanCumsum(int axis) {
    return LineOps.run(Ops.NAN_CUMSUM, (Tensor) this, axis, false);
  }

  /** As {@link #cumprod(int)}, taking NaN for 1. */
  default Tensor nanCumprod(int axis) {
    return LineOps.run(Ops.NAN_CUMPROD, (Tensor) this, axis, false);
  }

  /** Returns each element less the one before it; for BOOL, whether the two differ. */
  default Tensor diff(int axis) {
    return diff(1, axis);
  }

  /**
   * Applies {@link #diff(int)} {@code n} times, which shortens the axis by as many.
   *
   * @throws IllegalArgumentException if {@code n} is negative
   */
  default Tensor diff(int n, int axis) {
    return LineOps.diff((Tensor) this, n, axis);
  }

  /**
   * As {@link #diff(int, int)}, of the lines with more elements at their ends.
   *
   * @param prepend what goes before each line, or null; rank 0 gives every line that one element
   * @param append what goes after each line, likewise
   */
  default Tensor diff(int n, int axis, @Nullable Tensor prepend, @Nullable Tensor append) {
    return LineOps.diff((Tensor) this, n, axis, prepend, append);
  }

  /**
   * Returns exp(x) / sum(exp(x)) without overflow. Floats keep their dtype and others give FLOAT64.
   * A line whose greatest element is not finite gives NaNs.
   */
  default Tensor softmax(int axis) {
    return LineOps.run(Ops.SOFTMAX, (Tensor) this, axis, false);
  }

  /** Returns the logarithm of {@link #softmax(int)}, which stays finite where that underflows. */
  default Tensor logSoftmax(int axis) {
    return LineOps.run(Ops.LOG_SOFTMAX, (Tensor) this, axis, false);
  }
}
