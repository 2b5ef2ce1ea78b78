package dev.tandem.nn;

/** What a loss makes of the losses of its elements, as PyTorch's {@code reduction}. */
public enum LossReduction {
  /** Their mean, which is NaN if there are none. */
  MEAN,
  /** Their sum. */
  SUM,
  /** Their sum over the size of the first axis, which is what a KL divergence is defined as. */
  BATCH_MEAN,
  /** Each on its own. */
  NONE
}
