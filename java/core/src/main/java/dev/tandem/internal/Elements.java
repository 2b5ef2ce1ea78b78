package dev.tandem.internal;

import dev.tandem.Tensor;

/**
 * Which elements a tensor is. It is equal for two owners of them, also once they are closed.
 *
 * @param layout as {@link Pairs#layoutOf} gives it
 */
public record Elements(long storage, Layout layout, boolean isComplex) {
  public static Elements of(Tensor tensor) {
    return new Elements(
        Internals.owner(tensor).identity(), Pairs.layoutOf(tensor), tensor.dtype().isComplex());
  }

  /** Whether the two have an element in common. This must not overlap itself. */
  public boolean overlaps(Elements other) {
    return storage == other.storage && Overlap.count(layout, other.layout) > 0;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Elements that
        && storage == that.storage
        && isComplex == that.isComplex
        && layout.isSameAs(that.layout);
  }

  @Override
  public int hashCode() {
    return Long.hashCode(31 * storage + layout.offset());
  }
}
