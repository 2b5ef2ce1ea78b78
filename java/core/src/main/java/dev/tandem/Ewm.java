package dev.tandem;

import dev.tandem.internal.Abi.SeriesStatistic;
import dev.tandem.internal.ops.SeriesOps.Decay;

/**
 * Exponential weights along an axis, from {@link Series#ewm}, with the meaning that pandas gives
 * them. Each statistic has the tensor's shape. Floats keep their dtype and others give FLOAT64.
 *
 * <p>A NaN is a missing element, at which the last result is repeated. So is an infinity, since it
 * would never fade.
 *
 * <p>It is an immutable recipe, which owns nothing and reads its tensor for each statistic.
 */
public final class Ewm {
  private final Tensor input;
  private final Decay decay;

  Ewm(Tensor input, Decay decay) {
    this.input = input;
    this.decay = decay;
  }

  /**
   * {@return the same weights, which give NaN until a line has had this many elements}
   *
   * @throws IllegalArgumentException if it is negative
   */
  public Ewm minCount(long count) {
    if (count < 0) {
      throw new IllegalArgumentException(
          "ewm: minCount is " + count + ", but must not be negative");
    }
    return with(count, decay.adjusts(), decay.ignoresMissing());
  }

  /**
   * {@return the weights with or without the correction for a line's start} With it, which is the
   * default, an element that is k steps old weighs (1 − alpha)ᵏ. Without it, each mean is (1 −
   * alpha) times the last one plus alpha times the element.
   */
  public Ewm adjust(boolean adjust) {
    return with(decay.minCount(), adjust, decay.ignoresMissing());
  }

  /** {@return the weights where a missing element is no step, or is one, which is the default} */
  public Ewm ignoreNaN(boolean ignore) {
    return with(decay.minCount(), decay.adjusts(), ignore);
  }

  /** {@return the weighted mean up to each position} */
  public Tensor mean() {
    return decay.of(input, SeriesStatistic.MEAN, false);
  }

  /** {@return the unbiased {@link #variance(boolean)}, which is NaN for a single element} */
  public Tensor variance() {
    return variance(false);
  }

  /**
   * {@return the weighted mean of the squared distances from {@link #mean}} Unless {@code biased},
   * it is divided by 1 less the sum of the squared weights.
   */
  public Tensor variance(boolean biased) {
    return decay.of(input, SeriesStatistic.VARIANCE, biased);
  }

  /** {@return the root of {@link #variance()}} */
  public Tensor std() {
    return std(false);
  }

  /** {@return the root of {@link #variance(boolean)}} */
  public Tensor std(boolean biased) {
    return decay.of(input, SeriesStatistic.STD, biased);
  }

  private Ewm with(long minCount, boolean adjusts, boolean ignoresMissing) {
    return new Ewm(
        input, new Decay(decay.axis(), minCount, adjusts, ignoresMissing, decay.alpha()));
  }
}
