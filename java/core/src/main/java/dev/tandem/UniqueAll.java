package dev.tandem;

/** A tensor's distinct values, and where they occur. */
public final class UniqueAll implements AutoCloseable {
  private final Tensor values;
  private final Tensor counts;
  private final Tensor indices;
  private final Tensor inverse;

  UniqueAll(Tensor values, Tensor counts, Tensor indices, Tensor inverse) {
    this.values = values;
    this.counts = counts;
    this.indices = indices;
    this.inverse = inverse;
  }

  /** Returns the distinct values, ascending. */
  public Tensor values() {
    return values;
  }

  /** Returns how often each value occurs, as INT64. */
  public Tensor counts() {
    return counts;
  }

  /** Returns the first position of each value in C order, as INT64. */
  public Tensor indices() {
    return indices;
  }

  /** Returns each element's INT64 index in {@link #values()}, in the shape of the input. */
  public Tensor inverse() {
    return inverse;
  }

  /** Moves the tensors to the parent scope, as {@link Tensor#keep()} does. */
  public UniqueAll keep() {
    values.keep();
    counts.keep();
    indices.keep();
    inverse.keep();
    return this;
  }

  /** Takes the tensors out of all scopes, as {@link Tensor#detach()} does. */
  public UniqueAll detach() {
    values.detach();
    counts.detach();
    indices.detach();
    inverse.detach();
    return this;
  }

  /** Closes the tensors. */
  @Override
  public void close() {
    values.close();
    counts.close();
    indices.close();
    inverse.close();
  }

  @Override
  public String toString() {
    return "values: "
        + values
        + "\ncounts: "
        + counts
        + "\nindices: "
        + indices
        + "\ninverse: "
        + inverse;
  }
}
