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
  private final boolean biased;

  Ewm(Tensor input, Decay decay, boolean biased) {
    this.input = input;
    this.decay = decay;
    this.biased = biased;
  }

  /**
   * {@return the same weights, which give NaN until a line has had this many elements}
   *
   * @throws IllegalArgumentException if it is negative
   */
  public Ewm withMinCount(long count) {
    if (count < 0) {
      throw new IllegalArgumentException(
          "ewm: the least count is " + count + ", but must not be negative");
    }
    return with(count, decay.adjusts(), decay.ignoresMissing());
  }

  /**
   * {@return the weights with or without the correction for a line's start} With it, which is the
   * default, an element that is k steps old weighs (1 − alpha)ᵏ. Without it, each mean is (1 −
   * alpha) times the last one plus alpha times the element.
   */
  public Ewm withAdjust(boolean adjust) {
    return with(decay.minCount(), adjust, decay.ignoresMissing());
  }

  /** {@return the weights where a missing element is no step, or is one, which is the default} */
  public Ewm withIgnoreNaN(boolean ignore) {
    return with(decay.minCount(), decay.adjusts(), ignore);
  }

  /** {@return the same weights, whose {@link #variance} keeps its bias, or by default does not} */
  public Ewm withBias(boolean biased) {
    return new Ewm(input, decay, biased);
  }

  /** {@return the weighted mean up to each position} */
  public Tensor mean() {
    return decay.of(input, SeriesStatistic.MEAN, false);
  }

  /**
   * {@return the weighted mean of the squared distances from {@link #mean}} Unless {@link
   * #withBias} says otherwise, it is divided by 1 less the sum of the squared weights, and so is
   * NaN for a single element.
   */
  public Tensor variance() {
    return decay.of(input, SeriesStatistic.VARIANCE, biased);
  }

  /** {@return the root of {@link #variance}} */
  public Tensor std() {
    return decay.of(input, SeriesStatistic.STD, biased);
  }

  private Ewm with(long minCount, boolean adjusts, boolean ignoresMissing) {
    return new Ewm(
        input, new Decay(decay.axis(), minCount, adjusts, ignoresMissing, decay.alpha()), biased);
  }
}
