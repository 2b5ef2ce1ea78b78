package dev.tandem;

import dev.tandem.internal.Internals;

/** The best few along an axis: best first, with ties going to the lower index. */
public final class TopK implements AutoCloseable {
  static {
    Internals.install(Internals.TopKDoor.class, TopK::new);
  }

  private final Tensor values;
  private final Tensor indices;

  TopK(Tensor values, Tensor indices) {
    this.values = values;
    this.indices = indices;
  }

  /** Returns the best values. */
  public Tensor values() {
    return values;
  }

  /** Returns their INT64 indices along the axis. */
  public Tensor indices() {
    return indices;
  }

  /** Moves the tensors to the parent scope, as {@link Tensor#keep()} does. */
  public TopK keep() {
    values.keep();
    indices.keep();
    return this;
  }

  /** Takes the tensors out of all scopes, as {@link Tensor#detach()} does. */
  public TopK detach() {
    values.detach();
    indices.detach();
    return this;
  }

  /** Closes the tensors. */
  @Override
  public void close() {
    values.close();
    indices.close();
  }

  @Override
  public String toString() {
    return "values: " + values + "\nindices: " + indices;
  }
}
