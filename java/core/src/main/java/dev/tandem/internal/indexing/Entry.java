package dev.tandem.internal.indexing;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The inside of an {@link Index}.
 *
 * @param start a point's position, or a range's first
 * @param picker the positions or the mask, for {@link Kind#TENSOR}
 */
public record Entry(
    Kind kind,
    boolean hasStart,
    long start,
    boolean hasStop,
    long stop,
    long step,
    @Nullable Tensor picker) {
  public enum Kind {
    POINT,
    RANGE,
    NEW_AXIS,
    ELLIPSIS,
    TENSOR
  }

  /** Of any kind but a range. */
  public Entry(Kind kind, long start, @Nullable Tensor picker) {
    this(kind, false, start, false, 0, 1, picker);
  }

  static Entry of(Index index) {
    return Internals.entry(index);
  }

  public Tensor tensor() {
    return Objects.requireNonNull(picker);
  }

  boolean isMask() {
    return picker != null && picker.dtype() == DType.BOOL;
  }

  /** How many axes it uses up. An ellipsis takes what is left, and counts as none. */
  int axes() {
    if (kind == Kind.NEW_AXIS || kind == Kind.ELLIPSIS) {
      return 0;
    }
    return isMask() ? tensor().rank() : 1;
  }
}
