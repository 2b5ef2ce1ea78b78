package dev.tandem;

import java.util.List;

/** A tensor's distinct values, and how often each occurs. */
public final class UniqueCounts extends TensorGroup<UniqueCounts> {

  UniqueCounts(Tensor values, Tensor counts) {
    super(List.of("values", "counts"), values, counts);
  }

  /** Returns the distinct values, ascending. */
  public Tensor values() {
    return tensors().get(0);
  }

  /** Returns how often each value occurs, as INT64. */
  public Tensor counts() {
    return tensors().get(1);
  }
}
