package dev.tandem;

/**
 * Variances and quantiles. Axes are as in {@link Reductions}. Floats keep their dtype and others
 * give FLOAT64.
 *
 * @param <T> {@link Tensor}, which computes at once, or {@link Expr}, which records
 */
public sealed interface Statistics<T> permits Expr, Tensor {
  /** Returns the mean squared distance from the mean. */
  default T variance(int... axes) {
    return variance(axes, false, 0);
  }

  /** As {@link #variance(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T variance(boolean keepDims, int... axes) {
    return variance(axes, keepDims, 0);
  }

  /**
   * As {@link #variance(boolean, int...)}, dividing by the count less {@code correction}, which is
   * NumPy's {@code ddof}.
   */
  default T variance(int[] axes, boolean keepDims, double correction) {
    return Reduction.VARIANCE.of(this, keepDims, axes, correction);
  }

  /** Returns the standard deviation: the root of {@link #variance(int...)}. */
  default T std(int... axes) {
    return std(axes, false, 0);
  }

  /** As {@link #std(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T std(boolean keepDims, int... axes) {
    return std(axes, keepDims, 0);
  }

  /**
   * As {@link #std(boolean, int...)}, dividing by the count less {@code correction}, which is
   * NumPy's {@code ddof}.
   */
  default T std(int[] axes, boolean keepDims, double correction) {
    return Reduction.STD.of(this, keepDims, axes, correction);
  }

  /**
   * Returns the middle element, or the mean of the two. It is NaN if an element is, or for none.
   */
  default T median(int... axes) {
    return median(false, axes);
  }

  /** As {@link #median(int...)}; with {@code keepDims} the reduced axes stay, with size 1. */
  default T median(boolean keepDims, int... axes) {
    return Reduction.MEDIAN.of(this, keepDims, axes);
  }

  /**
   * Returns the value at the fraction {@code q} of the sorted elements, interpolating linearly
   * between two of them. Between a number and an infinity it is that infinity. It is NaN if an
   * element is, or for none.
   *
   * @throws IllegalArgumentException if {@code q} is not between 0 and 1
   */
  default T quantile(double q, int... axes) {
    return quantile(q, false, axes);
  }

  /**
   * As {@link #quantile(double, int...)}; with {@code keepDims} the reduced axes stay, with size 1.
   */
  default T quantile(double q, boolean keepDims, int... axes) {
    return Reduction.QUANTILE.of(this, keepDims, axes, q);
  }

  /** Returns {@link #quantile(double, int...)} for each of {@code q}, along a new first axis. */
  default T quantiles(double[] q, int... axes) {
    return quantiles(q, false, axes);
  }

  /**
   * As {@link #quantiles(double[], int...)}; with {@code keepDims} the reduced axes stay, with size
   * 1.
   */
  default T quantiles(double[] q, boolean keepDims, int... axes) {
    return Reduction.QUANTILES.of(this, keepDims, axes, q);
  }
}
