package dev.tandem;

import java.util.List;

/** A tensor's distinct values, and where they occur. */
public final class UniqueAll extends TensorGroup<UniqueAll> {

  UniqueAll(Tensor values, Tensor counts, Tensor indices, Tensor inverse) {
    super(List.of("values", "indices", "inverse", "counts"), values, indices, inverse, counts);
  }

  /** Returns the distinct values, ascending. */
  public Tensor values() {
    return tensors().get(0);
  }

  /** Returns how often each value occurs, as INT64. */
  public Tensor counts() {
    return tensors().get(3);
  }

  /** Returns the first position of each value in C order, as INT64. */
  public Tensor indices() {
    return tensors().get(1);
  }

  /** Returns each element's INT64 index in {@link #values()}, in the shape of the input. */
  public Tensor inverse() {
    return tensors().get(2);
  }
}
