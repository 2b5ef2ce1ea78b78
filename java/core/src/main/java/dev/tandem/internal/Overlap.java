package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.internal.trace.Trace;
import org.jspecify.annotations.Nullable;

/** Which elements two layouts of one storage have in common. */
public final class Overlap {
  private Overlap() {}

  /** How many elements of {@code other} are in {@code set}, which does not overlap itself. */
  public static long count(Layout set, Layout other) {
    if (!set.mayMeet(other)) {
      return 0;
    } else if (set.isSameAs(other) || isDenseAround(set, other) || isSliceOf(other, set)) {
      return other.length();
    } else if (areOtherColumns(set, other)) {
      return 0;
    }
    return Trace.aside(() -> countByFlags(set, other));
  }

  private static long countByFlags(Layout set, Layout other) {
    long lowest = Math.min(set.lowest(), other.lowest());
    try (Scope scope = Scope.open()) {
      Tensor flags =
          Zeros.onHost(DType.BOOL, Math.max(set.highest(), other.highest()) - lowest + 1);
      Internals.view(flags, set.at(set.offset() - lowest)).assign(1);
      return Internals.view(flags, other.at(other.offset() - lowest)).countNonzero().getLong();
    }
  }

  private static boolean isDenseAround(Layout set, Layout other) {
    return Math.max(set.highest(), other.highest()) - Math.min(set.lowest(), other.lowest())
        < set.length();
  }

  /**
   * Whether each axis of {@code part} steps through the indices of {@code set}, and stays inside.
   */
  private static boolean isSliceOf(Layout part, Layout set) {
    int[] order = set.memoryOrder();
    long[] first = indexOf(part.offset(), set, order);
    if (first == null) {
      return false;
    }
    long[] least = first.clone();
    long[] most = first.clone();
    for (int axis = 0; axis < part.rank(); axis++) {
      long steps = part.shape()[axis] - 1;
      long[] next = steps == 0 ? first : indexOf(part.offset() + part.strides()[axis], set, order);
      if (next == null) {
        return false;
      }
      for (int i = 0; i < first.length; i++) {
        long reach = (next[i] - first[i]) * steps;
        least[i] += Math.min(reach, 0);
        most[i] += Math.max(reach, 0);
        if (least[i] < 0 || most[i] >= set.shape()[i]) {
          return false;
        }
      }
    }
    return true;
  }

  /** The index of the element at that offset, counted from the lowest, or null if there is none. */
  private static long @Nullable [] indexOf(long offset, Layout set, int[] order) {
    long rest = offset - set.lowest();
    long[] index = new long[order.length];
    for (int axis : order) {
      if (set.shape()[axis] > 1) {
        long stride = Math.abs(set.strides()[axis]);
        index[axis] = Math.floorDiv(rest, stride);
        rest = Math.floorMod(rest, stride);
        if (index[axis] < 0 || index[axis] >= set.shape()[axis]) {
          return null;
        }
      }
    }
    return rest == 0 ? index : null;
  }

  /** Whether the two stay apart modulo the greatest stride of {@code set}. */
  private static boolean areOtherColumns(Layout set, Layout other) {
    long row = 1;
    for (int axis = 0; axis < set.rank(); axis++) {
      row = set.shape()[axis] > 1 ? Math.max(row, Math.abs(set.strides()[axis])) : row;
    }
    Layout own = withinRow(set, row);
    Layout theirs = withinRow(other, row);
    long ahead = Math.floorMod(theirs.lowest() - own.lowest(), row);
    return ahead > own.highest() - own.lowest() && ahead + theirs.highest() - theirs.lowest() < row;
  }

  private static Layout withinRow(Layout layout, long row) {
    long[] strides = layout.strides().clone();
    for (int axis = 0; axis < strides.length; axis++) {
      strides[axis] %= row;
    }
    return new Layout(layout.shape(), strides, layout.offset());
  }
}
