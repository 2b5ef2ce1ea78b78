package dev.tandem;

/**
 * Reductions over any axes. No axes means all of them, and gives rank 0; a negative axis counts
 * from the end. Results have the same bits on any number of threads.
 */
public sealed interface Reductions permits Tensor {
  /**
   * Returns the sum. Floats keep their dtype; others give INT64, or UINT64 if unsigned, and wrap.
   */
  default Tensor sum(int... axes) {
    return sum(false, axes);
  }

  /** As {@link #sum(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor sum(boolean keepDims, int... axes) {
    return Reduction.SUM.run((Tensor) this, keepDims, axes);
  }

  /** Returns the product, in the dtype of {@link #sum(int...)}. */
  default Tensor prod(int... axes) {
    return prod(false, axes);
  }

  /** As {@link #prod(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor prod(boolean keepDims, int... axes) {
    return Reduction.PROD.run((Tensor) this, keepDims, axes);
  }

  /**
   * Returns the mean. Floats keep their dtype and others give FLOAT64. It is NaN for no elements.
   */
  default Tensor mean(int... axes) {
    return mean(false, axes);
  }

  /** As {@link #mean(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor mean(boolean keepDims, int... axes) {
    return Reduction.MEAN.run((Tensor) this, keepDims, axes);
  }

  /**
   * Returns the least element, or NaN if there is one.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default Tensor min(int... axes) {
    return min(false, axes);
  }

  /** As {@link #min(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor min(boolean keepDims, int... axes) {
    return Reduction.MIN.run((Tensor) this, keepDims, axes);
  }

  /**
   * Returns the greatest element, or NaN if there is one.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default Tensor max(int... axes) {
    return max(false, axes);
  }

  /** As {@link #max(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor max(boolean keepDims, int... axes) {
    return Reduction.MAX.run((Tensor) this, keepDims, axes);
  }

  /**
   * Returns the position of the first least element in C order, as INT64. NaN counts as the least.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default Tensor argMin() {
    return Reduction.ARG_MIN.run((Tensor) this, false, new int[0]);
  }

  /** As {@link #argMin()}, for each line along {@code axis}. */
  default Tensor argMin(int axis) {
    return argMin(false, axis);
  }

  /** As {@link #argMin(int)}; with {@code keepDims} the axis stays, with size 1. */
  default Tensor argMin(boolean keepDims, int axis) {
    return Reduction.ARG_MIN.run((Tensor) this, keepDims, new int[] {axis});
  }

  /**
   * Returns the position of the first greatest element in C order, as INT64. NaN counts as the
   * greatest.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default Tensor argMax() {
    return Reduction.ARG_MAX.run((Tensor) this, false, new int[0]);
  }

  /** As {@link #argMax()}, for each line along {@code axis}. */
  default Tensor argMax(int axis) {
    return argMax(false, axis);
  }

  /** As {@link #argMax(int)}; with {@code keepDims} the axis stays, with size 1. */
  default Tensor argMax(boolean keepDims, int axis) {
    return Reduction.ARG_MAX.run((Tensor) this, keepDims, new int[] {axis});
  }

  /** Returns whether any element is not zero. */
  default Tensor any(int... axes) {
    return any(false, axes);
  }

  /** As {@link #any(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor any(boolean keepDims, int... axes) {
    return Reduction.ANY.run((Tensor) this, keepDims, axes);
  }

  /** Returns whether every element is not zero. */
  default Tensor all(int... axes) {
    return all(false, axes);
  }

  /** As {@link #all(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor all(boolean keepDims, int... axes) {
    return Reduction.ALL.run((Tensor) this, keepDims, axes);
  }

  /** Returns how many elements are not zero, as INT64. */
  default Tensor countNonzero(int... axes) {
    return countNonzero(false, axes);
  }

  /** As {@link #countNonzero(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor countNonzero(boolean keepDims, int... axes) {
    return Reduction.COUNT_NONZERO.run((Tensor) this, keepDims, axes);
  }

  /** Returns the sum of the magnitudes, in the dtype of {@link #mean(int...)}. */
  default Tensor norm1(int... axes) {
    return norm1(false, axes);
  }

  /** As {@link #norm1(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor norm1(boolean keepDims, int... axes) {
    return Reduction.NORM1.run((Tensor) this, keepDims, axes);
  }

  /** Returns the root of the sum of the squares, in the dtype of {@link #mean(int...)}. */
  default Tensor norm2(int... axes) {
    return norm2(false, axes);
  }

  /** As {@link #norm2(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor norm2(boolean keepDims, int... axes) {
    return Reduction.NORM2.run((Tensor) this, keepDims, axes);
  }

  /**
   * Returns the greatest magnitude, or 0 for no elements, in the dtype of {@link #mean(int...)}.
   */
  default Tensor normMax(int... axes) {
    return normMax(false, axes);
  }

  /** As {@link #normMax(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor normMax(boolean keepDims, int... axes) {
    return Reduction.NORM_MAX.run((Tensor) this, keepDims, axes);
  }

  /** Returns log(sum(exp(x))) without overflow, in the dtype of {@link #mean(int...)}. */
  default Tensor logSumExp(int... axes) {
    return logSumExp(false, axes);
  }

  /** As {@link #logSumExp(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default Tensor logSumExp(boolean keepDims, int... axes) {
    return Reduction.LOG_SUM_EXP.run((Tensor) this, keepDims, axes);
  }
}
