package dev.tandem;

/**
 * Reductions over any axes. No axes means all of them, and gives rank 0; a negative axis counts
 * from the end. Results have the same bits on any number of threads.
 *
 * @param <T> {@link Tensor}, which computes at once, or {@link Expr}, which records
 */
public sealed interface Reductions<T> permits Expr, Tensor {
  /**
   * Returns the sum. Floats keep their dtype; others give INT64, or UINT64 if unsigned, and wrap.
   */
  default T sum(int... axes) {
    return sum(false, axes);
  }

  /** As {@link #sum(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T sum(boolean keepDims, int... axes) {
    return Reduction.SUM.of(this, keepDims, axes);
  }

  /** Returns the product, in the dtype of {@link #sum(int...)}. */
  default T prod(int... axes) {
    return prod(false, axes);
  }

  /** As {@link #prod(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T prod(boolean keepDims, int... axes) {
    return Reduction.PROD.of(this, keepDims, axes);
  }

  /**
   * Returns the mean. Floats keep their dtype and others give FLOAT64. It is NaN for no elements.
   */
  default T mean(int... axes) {
    return mean(false, axes);
  }

  /** As {@link #mean(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T mean(boolean keepDims, int... axes) {
    return Reduction.MEAN.of(this, keepDims, axes);
  }

  /**
   * Returns the least element, or NaN if there is one.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default T min(int... axes) {
    return min(false, axes);
  }

  /** As {@link #min(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T min(boolean keepDims, int... axes) {
    return Reduction.MIN.of(this, keepDims, axes);
  }

  /**
   * Returns the greatest element, or NaN if there is one.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default T max(int... axes) {
    return max(false, axes);
  }

  /** As {@link #max(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T max(boolean keepDims, int... axes) {
    return Reduction.MAX.of(this, keepDims, axes);
  }

  /**
   * Returns the position of the first least element in C order, as INT64. NaN counts as the least.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default T argMin() {
    return Reduction.ARG_MIN.of(this, false, new int[0]);
  }

  /** As {@link #argMin()}, for each line along {@code axis}. */
  default T argMin(int axis) {
    return argMin(false, axis);
  }

  /** As {@link #argMin(int)}; with {@code keepDims} the axis stays, with size 1. */
  default T argMin(boolean keepDims, int axis) {
    return Reduction.ARG_MIN.of(this, keepDims, new int[] {axis});
  }

  /**
   * Returns the position of the first greatest element in C order, as INT64. NaN counts as the
   * greatest.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default T argMax() {
    return Reduction.ARG_MAX.of(this, false, new int[0]);
  }

  /** As {@link #argMax()}, for each line along {@code axis}. */
  default T argMax(int axis) {
    return argMax(false, axis);
  }

  /** As {@link #argMax(int)}; with {@code keepDims} the axis stays, with size 1. */
  default T argMax(boolean keepDims, int axis) {
    return Reduction.ARG_MAX.of(this, keepDims, new int[] {axis});
  }

  /** Returns whether any element is not zero. */
  default T any(int... axes) {
    return any(false, axes);
  }

  /** As {@link #any(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T any(boolean keepDims, int... axes) {
    return Reduction.ANY.of(this, keepDims, axes);
  }

  /** Returns whether every element is not zero. */
  default T all(int... axes) {
    return all(false, axes);
  }

  /** As {@link #all(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T all(boolean keepDims, int... axes) {
    return Reduction.ALL.of(this, keepDims, axes);
  }

  /** Returns how many elements are not zero, as INT64. */
  default T countNonzero(int... axes) {
    return countNonzero(false, axes);
  }

  /** As {@link #countNonzero(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T countNonzero(boolean keepDims, int... axes) {
    return Reduction.COUNT_NONZERO.of(this, keepDims, axes);
  }

  /** Returns the sum of the magnitudes, in the dtype of {@link #mean(int...)}. */
  default T norm1(int... axes) {
    return norm1(false, axes);
  }

  /** As {@link #norm1(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T norm1(boolean keepDims, int... axes) {
    return Reduction.NORM1.of(this, keepDims, axes);
  }

  /** Returns the root of the sum of the squares, in the dtype of {@link #mean(int...)}. */
  default T norm2(int... axes) {
    return norm2(false, axes);
  }

  /** As {@link #norm2(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T norm2(boolean keepDims, int... axes) {
    return Reduction.NORM2.of(this, keepDims, axes);
  }

  /**
   * Returns the greatest magnitude, or 0 for no elements, in the dtype of {@link #mean(int...)}.
   */
  default T normMax(int... axes) {
    return normMax(false, axes);
  }

  /** As {@link #normMax(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T normMax(boolean keepDims, int... axes) {
    return Reduction.NORM_MAX.of(this, keepDims, axes);
  }

  /** Returns log(sum(exp(x))) without overflow, in the dtype of {@link #mean(int...)}. */
  default T logSumExp(int... axes) {
    return logSumExp(false, axes);
  }

  /** As {@link #logSumExp(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T logSumExp(boolean keepDims, int... axes) {
    return Reduction.LOG_SUM_EXP.of(this, keepDims, axes);
  }
}
