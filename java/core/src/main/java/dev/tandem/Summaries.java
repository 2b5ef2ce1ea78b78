package dev.tandem;

import static java.util.Objects.requireNonNull;

import dev.tandem.internal.ops.Averages;
import dev.tandem.internal.ops.Binning;
import dev.tandem.internal.ops.Covariance;

/** Weighted averages, ranges, histograms, covariance and correlation. */
public sealed interface Summaries permits Tensor {
  /**
   * Returns the weighted mean over some axes, or over all if there are none. It is NaN or infinite
   * where the weights add up to 0. Integers give FLOAT64, and floats promote with the weights.
   *
   * @param weights has this shape, or the sizes of {@code axes} in their order
   */
  default Tensor average(Tensor weights, int... axes) {
    return average(weights, false, axes);
  }

  /** As {@link #average(Tensor, int...)}; with {@code keepDims} the axes stay, with size 1. */
  default Tensor average(Tensor weights, boolean keepDims, int... axes) {
    return Averages.of((Tensor) this, weights, keepDims, axes);
  }

  /** Returns the greatest element less the least, over some axes or over all if there are none. */
  default Tensor ptp(int... axes) {
    try (Tensor greatest = ((Tensor) this).max(axes);
        Tensor least = ((Tensor) this).min(axes)) {
      return greatest.sub(least);
    }
  }

  /**
   * Counts the elements in equal bins from the least element to the greatest.
   *
   * @throws IllegalArgumentException if {@code bins} is not positive or an element is not finite
   */
  default Histogram histogram(int bins) {
    return new Histogram(Binning.overOwnRange((Tensor) this, bins));
  }

  /**
   * Counts the elements in equal bins from {@code low} to {@code high}, and leaves out the others.
   *
   * @throws IllegalArgumentException if {@code bins} is not positive, or the range is reversed or
   *     not finite
   */
  default Histogram histogram(int bins, double low, double high) {
    return new Histogram(Binning.overRange((Tensor) this, bins, low, high));
  }

  /**
   * Counts the elements between each two neighbours in the vector {@code edges}.
   *
   * @throws IllegalArgumentException if the edges decrease
   */
  default Histogram histogram(Tensor edges) {
    return new Histogram(Binning.between((Tensor) this, edges, null));
  }

  /** As {@link #histogram(Tensor)}, but sums {@code weights}, which has this shape, in FLOAT64. */
  default Histogram histogram(Tensor edges, Tensor weights) {
    return new Histogram(Binning.between((Tensor) this, edges, requireNonNull(weights, "weights")));
  }

  /**
   * Counts the points whose coordinates are this vector and {@code y}, in equal bins over the range
   * of each.
   *
   * @throws IllegalArgumentException if a count of bins is not positive or an element is not finite
   */
  default Histogram2d histogram2d(Tensor y, int xBins, int yBins) {
    return new Histogram2d(Binning.onOwnGrid((Tensor) this, y, xBins, yBins));
  }

  /**
   * Counts the points whose coordinates are this vector and {@code y}, in the cells between the
   * given edges, and leaves out the others.
   *
   * @throws IllegalArgumentException if some edges decrease
   */
  default Histogram2d histogram2d(Tensor y, Tensor xEdges, Tensor yEdges) {
    return new Histogram2d(Binning.onGrid((Tensor) this, y, xEdges, yEdges, null));
  }

  /** As {@link #histogram2d(Tensor, Tensor, Tensor)}, but sums the points' weights in FLOAT64. */
  default Histogram2d histogram2d(Tensor y, Tensor xEdges, Tensor yEdges, Tensor weights) {
    requireNonNull(weights, "weights");
    return new Histogram2d(Binning.onGrid((Tensor) this, y, xEdges, yEdges, weights));
  }

  /**
   * Returns how often each number from 0 to the greatest occurs in this integer vector, as INT64.
   *
   * @throws IllegalArgumentException if an element is negative
   */
  default Tensor bincount() {
    return bincount(0);
  }

  /** As {@link #bincount()}, with at least {@code minLength} bins. */
  default Tensor bincount(long minLength) {
    return Binning.byValue((Tensor) this, null, minLength);
  }

  /** As {@link #bincount(Tensor, long)}, with no least number of bins. */
  default Tensor bincount(Tensor weights) {
    return bincount(weights, 0);
  }

  /** As {@link #bincount(long)}, but sums {@code weights}, which has this shape, in FLOAT64. */
  default Tensor bincount(Tensor weights, long minLength) {
    return Binning.byValue((Tensor) this, requireNonNull(weights, "weights"), minLength);
  }

  /** Returns {@link #covariance(double)} with a correction of 1, as NumPy's {@code cov} does. */
  default Tensor covariance() {
    return covariance(1);
  }

  /**
   * Returns the FLOAT64 covariance of each two rows, dividing by the number of columns less {@code
   * correction}. A vector or a single row gives rank 0.
   *
   * @throws ShapeException if the rank is not 1 or 2
   */
  default Tensor covariance(double correction) {
    return Covariance.of((Tensor) this, correction);
  }

  /** Returns Pearson's correlation of each two rows, shaped as {@link #covariance(double)} is. */
  default Tensor correlation() {
    return Covariance.correlation((Tensor) this);
  }
}
