package dev.tandem;

import static java.util.Objects.requireNonNull;

import dev.tandem.internal.ops.Binning;
import dev.tandem.internal.ops.Covariance;

/** Histograms, covariance and correlation. */
public sealed interface Summaries permits Tensor {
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
