package dev.tandem.nn;

import dev.tandem.Tensor;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The options of {@link Nn#crossEntropy(Tensor, Tensor, CrossEntropyOptions)}. Immutable. */
public final class CrossEntropyOptions {
  private static final CrossEntropyOptions DEFAULTS =
      new CrossEntropyOptions(null, -100, 0, LossReduction.MEAN);

  final @Nullable Tensor weights;
  final long ignoredIndex;
  final double smoothing;
  final LossReduction reduction;

  private CrossEntropyOptions(
      @Nullable Tensor weights, long ignoredIndex, double smoothing, LossReduction reduction) {
    this.weights = weights;
    this.ignoredIndex = ignoredIndex;
    this.smoothing = smoothing;
    this.reduction = reduction;
  }

  /** {@return PyTorch's defaults: no weights, class −100 ignored, no smoothing, and the mean} */
  public static CrossEntropyOptions defaults() {
    return DEFAULTS;
  }

  /**
   * {@return these options with a weight for each class} A mean over class indices then divides by
   * the sum of their weights.
   *
   * @param weights a vector, which stays the caller's and is read at each use
   */
  public CrossEntropyOptions withWeights(Tensor weights) {
    Objects.requireNonNull(weights, "weights");
    return new CrossEntropyOptions(weights, ignoredIndex, smoothing, reduction);
  }

  /**
   * {@return these options, where targets of this class have no loss and are left out of a mean}
   */
  public CrossEntropyOptions withIgnoredIndex(long index) {
    return new CrossEntropyOptions(weights, index, smoothing, reduction);
  }

  /**
   * {@return these options with label smoothing}
   *
   * @param smoothing the share of each target, from 0 to 1, that is spread evenly over all classes
   */
  public CrossEntropyOptions withLabelSmoothing(double smoothing) {
    if (!(smoothing >= 0 && smoothing <= 1)) {
      throw new IllegalArgumentException("label smoothing " + smoothing + " is not from 0 to 1");
    }
    return new CrossEntropyOptions(weights, ignoredIndex, smoothing, reduction);
  }

  /**
   * {@return these options with another reduction}
   *
   * @param reduction any but {@link LossReduction#BATCH_MEAN}
   */
  public CrossEntropyOptions withReduction(LossReduction reduction) {
    if (Objects.requireNonNull(reduction, "reduction") == LossReduction.BATCH_MEAN) {
      throw new IllegalArgumentException("cross entropy has no BATCH_MEAN; use MEAN or SUM");
    }
    return new CrossEntropyOptions(weights, ignoredIndex, smoothing, reduction);
  }
}
