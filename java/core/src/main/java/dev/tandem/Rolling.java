package dev.tandem;

import dev.tandem.internal.Abi.SeriesStatistic;
import dev.tandem.internal.ops.SeriesOps.Window;

/**
 * A window that moves along an axis, from {@link Series#rolling}. Each statistic has the tensor's
 * shape. Floats keep their dtype and others give FLOAT64.
 *
 * <p>A NaN is a missing element, as is all beyond the ends of a line. A window with fewer numbers
 * than {@link #withMinCount} gives NaN. An infinity is a number. No element has any effect on a
 * window that does not hold it.
 *
 * <p>It is an immutable recipe, which owns nothing and reads its tensor for each statistic.
 */
public final class Rolling {
  private final Tensor input;
  private final Window window;

  Rolling(Tensor input, Window window) {
    this.input = input;
    this.window = window;
  }

  /**
   * {@return the same windows, which need only this many numbers for a result}
   *
   * @throws IllegalArgumentException if it is negative, or more than a window holds
   */
  public Rolling withMinCount(long count) {
    if (count < 0 || count > width()) {
      throw new IllegalArgumentException(
          "rolling: the least count is %d, outside 0 to the window of %d"
              .formatted(count, width()));
    }
    return new Rolling(input, window.withMinCount(count));
  }

  /**
   * {@return windows of the same size around their positions} One of an even size reaches further
   * back than ahead.
   */
  public Rolling centered() {
    return new Rolling(
        input, new Window(window.axis(), window.minCount(), width() / 2, (width() - 1) / 2));
  }

  /** {@return how many numbers each window has, as INT64, whatever {@link #withMinCount} is} */
  public Tensor count() {
    try (Tensor counts = window.withMinCount(0).of(input, SeriesStatistic.COUNT, 0)) {
      return counts.castTo(DType.INT64);
    }
  }

  /** {@return the sum of each window} */
  public Tensor sum() {
    return window.of(input, SeriesStatistic.SUM, 0);
  }

  /** {@return the mean of each window} */
  public Tensor mean() {
    return window.of(input, SeriesStatistic.MEAN, 0);
  }

  /** {@return {@link #variance(double)} with a correction of 1, as in pandas} */
  public Tensor variance() {
    return variance(1);
  }

  /**
   * {@return the variance of each window, dividing by its count less {@code correction}} It is NaN
   * where that is not positive.
   */
  public Tensor variance(double correction) {
    return window.of(input, SeriesStatistic.VARIANCE, correction);
  }

  /** {@return the root of {@link #variance()}} */
  public Tensor std() {
    return std(1);
  }

  /** {@return the root of {@link #variance(double)}} */
  public Tensor std(double correction) {
    return window.of(input, SeriesStatistic.STD, correction);
  }

  /** {@return the least number of each window} */
  public Tensor min() {
    return window.of(input, SeriesStatistic.MIN, 0);
  }

  /** {@return the greatest number of each window} */
  public Tensor max() {
    return window.of(input, SeriesStatistic.MAX, 0);
  }

  /** {@return the middle number of each window, or the mean of the two} */
  public Tensor median() {
    return quantile(0.5);
  }

  /**
   * {@return {@link Statistics#quantile(double, int...)} of each window's numbers}
   *
   * @throws IllegalArgumentException if {@code q} is not between 0 and 1
   */
  public Tensor quantile(double q) {
    return window.of(input, SeriesStatistic.QUANTILE, q);
  }

  private long width() {
    return window.behind() + window.ahead() + 1;
  }
}
