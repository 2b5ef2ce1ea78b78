package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;

/** Which elements a tensor is. It is equal for two owners of them, also once they are closed. */
public record Elements(long storage, Layout layout) {
  public static Elements of(Tensor tensor) {
    return new Elements(Internals.owner(tensor).identity(), Internals.layout(tensor));
  }

  /** Whether all of {@code other} lies between its ends. */
  boolean spans(Elements other) {
    return storage == other.storage
        && layout.lowest() <= other.layout.lowest()
        && other.layout.highest() <= layout.highest();
  }

  /** Whether an element is in both. */
  public boolean overlaps(Elements other) {
    return storage == other.storage && Inputs.common(layout, other.layout) > 0;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Elements that
        && storage == that.storage
        && layout.isSameAs(that.layout);
  }

  @Override
  public int hashCode() {
    return Long.hashCode(31 * storage + layout.offset());
  }
}
