package dev.tandem;

/**
 * The reductions of {@link Reductions} and {@link Statistics} that leave out NaNs. Each has the
 * dtype of its plain form, and equals it for a tensor that is not of floats.
 *
 * @param <T> {@link Tensor}, which computes at once, or {@link Expr}, which records
 */
public sealed interface NanReductions<T> permits Expr, Tensor {
  /** Returns the sum of the numbers, or 0 if there are none. */
  default T nanSum(int... axes) {
    return nanSum(false, axes);
  }

  /** As {@link #nanSum(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T nanSum(boolean keepDims, int... axes) {
    return Reduction.NAN_SUM.of(this, keepDims, axes);
  }

  /** Returns the product of the numbers, or 1 if there are none. */
  default T nanProd(int... axes) {
    return nanProd(false, axes);
  }

  /** As {@link #nanProd(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T nanProd(boolean keepDims, int... axes) {
    return Reduction.NAN_PROD.of(this, keepDims, axes);
  }

  /** Returns the mean of the numbers, or NaN if there are none. */
  default T nanMean(int... axes) {
    return nanMean(false, axes);
  }

  /** As {@link #nanMean(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T nanMean(boolean keepDims, int... axes) {
    return Reduction.NAN_MEAN.of(this, keepDims, axes);
  }

  /**
   * Returns the least number, or NaN if there are only NaNs.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default T nanMin(int... axes) {
    return nanMin(false, axes);
  }

  /** As {@link #nanMin(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T nanMin(boolean keepDims, int... axes) {
    return Reduction.NAN_MIN.of(this, keepDims, axes);
  }

  /**
   * Returns the greatest number, or NaN if there are only NaNs.
   *
   * @throws ShapeException if a reduced axis is empty
   */
  default T nanMax(int... axes) {
    return nanMax(false, axes);
  }

  /** As {@link #nanMax(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T nanMax(boolean keepDims, int... axes) {
    return Reduction.NAN_MAX.of(this, keepDims, axes);
  }

  /**
   * Returns the position of the first least number in C order, as INT64.
   *
   * @throws IllegalArgumentException if there are only NaNs, or no elements
   */
  default T nanArgMin() {
    return Reduction.NAN_ARG_MIN.of(this, false, new int[0]);
  }

  /** As {@link #nanArgMin()}, for each line along {@code axis}. */
  default T nanArgMin(int axis) {
    return nanArgMin(false, axis);
  }

  /** As {@link #nanArgMin(int)}; with {@code keepDims} the axis stays, with size 1. */
  default T nanArgMin(boolean keepDims, int axis) {
    return Reduction.NAN_ARG_MIN.of(this, keepDims, new int[] {axis});
  }

  /**
   * Returns the position of the first greatest number in C order, as INT64.
   *
   * @throws IllegalArgumentException if there are only NaNs, or no elements
   */
  default T nanArgMax() {
    return Reduction.NAN_ARG_MAX.of(this, false, new int[0]);
  }

  /** As {@link #nanArgMax()}, for each line along {@code axis}. */
  default T nanArgMax(int axis) {
    return nanArgMax(false, axis);
  }

  /** As {@link #nanArgMax(int)}; with {@code keepDims} the axis stays, with size 1. */
  default T nanArgMax(boolean keepDims, int axis) {
    return Reduction.NAN_ARG_MAX.of(this, keepDims, new int[] {axis});
  }

  /** Returns the variance of the numbers, or NaN if there are none. */
  default T nanVariance(int... axes) {
    return nanVariance(axes, false, 0);
  }

  /** As {@link #nanVariance(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T nanVariance(boolean keepDims, int... axes) {
    return nanVariance(axes, keepDims, 0);
  }

  /**
   * As {@link #nanVariance(boolean, int...)}, dividing by the count less {@code correction}, which
   * is NumPy's {@code ddof}.
   */
  default T nanVariance(int[] axes, boolean keepDims, double correction) {
    return Reduction.NAN_VARIANCE.of(this, keepDims, axes, correction);
  }

  /** Returns the standard deviation of the numbers, or NaN if there are none. */
  default T nanStd(int... axes) {
    return nanStd(axes, false, 0);
  }

  /** As {@link #nanStd(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T nanStd(boolean keepDims, int... axes) {
    return nanStd(axes, keepDims, 0);
  }

  /**
   * As {@link #nanStd(boolean, int...)}, dividing by the count less {@code correction}, which is
   * NumPy's {@code ddof}.
   */
  default T nanStd(int[] axes, boolean keepDims, double correction) {
    return Reduction.NAN_STD.of(this, keepDims, axes, correction);
  }

  /** Returns the median of the numbers, or NaN if there are none. */
  default T nanMedian(int... axes) {
    return nanMedian(false, axes);
  }

  /** As {@link #nanMedian(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T nanMedian(boolean keepDims, int... axes) {
    return Reduction.NAN_MEDIAN.of(this, keepDims, axes);
  }

  /**
   * Returns the quantile {@code q} of the numbers, or NaN if there are none.
   *
   * @throws IllegalArgumentException if {@code q} is not between 0 and 1
   */
  default T nanQuantile(double q, int... axes) {
    return nanQuantile(q, false, axes);
  }

  /**
   * As {@link #nanQuantile(double, int...)}; with {@code keepDims} the reduced axes stay, with size
   * 1.
   */
  default T nanQuantile(double q, boolean keepDims, int... axes) {
    return Reduction.NAN_QUANTILE.of(this, keepDims, axes, q);
  }

  /** Returns {@link #nanQuantile(double, int...)} for each of {@code q}, along a new first axis. */
  default T nanQuantiles(double[] q, int... axes) {
    return nanQuantiles(q, false, axes);
  }

  /**
   * As {@link #nanQuantiles(double[], int...)}; with {@code keepDims} the reduced axes stay, with
   * size 1.
   */
  default T nanQuantiles(double[] q, boolean keepDims, int... axes) {
    return Reduction.NAN_QUANTILES.of(this, keepDims, axes, q);
  }
}
