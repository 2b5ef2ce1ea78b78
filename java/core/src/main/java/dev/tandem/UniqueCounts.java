package dev.tandem;

/** A tensor's distinct values, and how often each occurs. */
public final class UniqueCounts implements AutoCloseable {
  private final Tensor values;
  private final Tensor counts;

  UniqueCounts(Tensor values, Tensor counts) {
    this.values = values;
    this.counts = counts;
  }

  /** Returns the distinct values, ascending. */
  public Tensor values() {
    return values;
  }

  /** Returns how often each value occurs, as INT64. */
  public Tensor counts() {
    return counts;
  }

  /** Moves the tensors to the parent scope, as {@link Tensor#keep()} does. */
  public UniqueCounts keep() {
    values.keep();
    counts.keep();
    return this;
  }

  /** Takes the tensors out of all scopes, as {@link Tensor#detach()} does. */
  public UniqueCounts detach() {
    values.detach();
    counts.detach();
    return this;
  }

  /** Closes the tensors. */
  @Override
  public void close() {
    values.close();
    counts.close();
  }

  @Override
  public String toString() {
    return "values: " + values + "\ncounts: " + counts;
  }
}
