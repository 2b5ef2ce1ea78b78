package dev.tandem.internal.ops;

import dev.tandem.Order;
import dev.tandem.ShapeException;
import dev.tandem.internal.Layout;
import java.util.Arrays;

/** Reorders, adds, drops and reverses the axes of a layout. */
public final class AxisMoves {
  private AxisMoves() {}

  public static Layout permute(Layout layout, int[] axes) {
    int rank = layout.rank();
    if (axes.length != rank) {
      throw new ShapeException(
          String.format(
              "permute: axes %s do not name each axis of shape %s",
              Arrays.toString(axes), Arrays.toString(layout.shape())));
    }
    long[] shape = new long[rank];
    long[] strides = new long[rank];
    long seen = 0;
    for (int i = 0; i < rank; i++) {
      int axis = Layout.axis("permute", axes[i], rank);
      seen = withNew("permute", seen, axis, axes);
      shape[i] = layout.shape()[axis];
      strides[i] = layout.strides()[axis];
    }
    return new Layout(shape, strides, layout.offset());
  }

  public static Layout transpose(Layout layout) {
    int rank = layout.rank();
    long[] shape = new long[rank];
    long[] strides = new long[rank];
    for (int i = 0; i < rank; i++) {
      shape[i] = layout.shape()[rank - 1 - i];
      strides[i] = layout.strides()[rank - 1 - i];
    }
    return new Layout(shape, strides, layout.offset());
  }

  /** Whether the elements are adjacent in F order, and not in C order too. */
  public static boolean isTransposed(Layout layout) {
    return !layout.isContiguous() && layout.isDense(Order.F);
  }

  public static Layout swap(String op, Layout layout, int first, int second) {
    int a = Layout.axis(op, first, layout.rank());
    int b = Layout.axis(op, second, layout.rank());
    long[] shape = layout.shape().clone();
    long[] strides = layout.strides().clone();
    shape[a] = layout.shape()[b];
    shape[b] = layout.shape()[a];
    strides[a] = layout.strides()[b];
    strides[b] = layout.strides()[a];
    return new Layout(shape, strides, layout.offset());
  }

  public static Layout move(Layout layout, int[] sources, int[] destinations) {
    if (sources.length != destinations.length) {
      throw new ShapeException(
          String.format(
              "moveAxis: sources %s and destinations %s differ in number",
              Arrays.toString(sources), Arrays.toString(destinations)));
    }
    int rank = layout.rank();
    long moved = setOf("moveAxis", sources, rank);
    long taken = setOf("moveAxis", destinations, rank);
    int[] order = new int[rank];
    for (int i = 0; i < sources.length; i++) {
      order[Math.floorMod(destinations[i], rank)] = sources[i];
    }
    for (int axis = 0; axis < rank; axis++) {
      if (!has(taken, axis)) {
        order[axis] = Long.numberOfTrailingZeros(~moved);
        moved |= 1L << order[axis];
      }
    }
    return permute(layout, order);
  }

  /** Drops the given axes of size 1, or with none given, all of them. */
  public static Layout squeeze(Layout layout, int[] axes) {
    long dropped = setOf("squeeze", axes, layout.rank());
    for (int axis = 0; axis < layout.rank(); axis++) {
      if (layout.shape()[axis] == 1) {
        dropped |= axes.length == 0 ? 1L << axis : 0;
      } else if (has(dropped, axis)) {
        throw new ShapeException(
            "squeeze: axis " + axis + " of shape " + Arrays.toString(layout.shape()) + " is not 1");
      }
    }
    return without(layout, dropped);
  }

  /** Adds axes of size 1, at the given places of the result. */
  public static Layout expand(Layout layout, int[] axes) {
    int rank = layout.rank() + axes.length;
    if (rank > Layout.MAX_RANK) {
      throw new ShapeException(
          "expandDims: rank " + rank + " is over the limit of " + Layout.MAX_RANK);
    }
    long added = setOf("expandDims", axes, rank);
    long[] shape = new long[rank];
    long[] strides = new long[rank];
    int from = 0;
    for (int axis = 0; axis < rank; axis++) {
      shape[axis] = has(added, axis) ? 1 : layout.shape()[from];
      strides[axis] = has(added, axis) ? 0 : layout.strides()[from++];
    }
    return new Layout(shape, strides, layout.offset());
  }

  /** Reverses the given axes, or with none given, all of them. */
  public static Layout flip(Layout layout, int[] axes) {
    long flipped = axes.length == 0 ? -1 : setOf("flip", axes, layout.rank());
    long[] strides = layout.strides().clone();
    long offset = layout.offset();
    for (int axis = 0; axis < strides.length && layout.length() > 0; axis++) {
      if (has(flipped, axis)) {
        offset += (layout.shape()[axis] - 1) * strides[axis];
        strides[axis] = -strides[axis];
      }
    }
    return new Layout(layout.shape(), strides, offset);
  }

  /** Replaces two axes by a last one that runs along their diagonal. */
  public static Layout diagonal(Layout layout, long offset, int rowAxis, int columnAxis) {
    long both = setOf("diagonal", new int[] {rowAxis, columnAxis}, layout.rank());
    int rows = Math.floorMod(rowAxis, layout.rank());
    int columns = Math.floorMod(columnAxis, layout.rank());
    long height = layout.shape()[rows] + Math.min(offset, 0);
    long width = layout.shape()[columns] - Math.max(offset, 0);
    long count = Math.max(Math.min(height, width), 0);
    long down = layout.strides()[rows];
    long across = layout.strides()[columns];
    Layout rest = without(layout, both);
    long skipped = count == 0 || rest.length() == 0 ? 0 : offset * (offset < 0 ? -down : across);
    return withLast(rest, count, count > 1 ? down + across : 1).at(layout.offset() + skipped);
  }

  /** Makes an axis count windows, and adds a last axis that runs along each window. */
  public static Layout windows(Layout layout, long size, long step, int along) {
    int axis = Layout.axis("slidingWindows", along, layout.rank());
    if (step < 1) {
      throw new IllegalArgumentException("slidingWindows: step " + step + " is below 1");
    }
    if (size < 0 || size > layout.shape()[axis]) {
      throw new ShapeException(
          String.format(
              "slidingWindows: a window of %s does not fit axis %s of shape %s",
              size, axis, Arrays.toString(layout.shape())));
    }
    long[] shape = layout.shape().clone();
    long[] strides = layout.strides().clone();
    shape[axis] = (shape[axis] - size) / step + 1;
    strides[axis] *= shape[axis] > 1 ? step : 1;
    return withLast(new Layout(shape, strides, layout.offset()), size, layout.strides()[axis]);
  }

  /** Drops a set of axes, given as one bit each. */
  public static Layout without(Layout layout, long dropped) {
    long[] shape = new long[layout.rank() - Long.bitCount(dropped)];
    long[] strides = new long[shape.length];
    int to = 0;
    for (int axis = 0; axis < layout.rank(); axis++) {
      if (!has(dropped, axis)) {
        shape[to] = layout.shape()[axis];
        strides[to++] = layout.strides()[axis];
      }
    }
    return new Layout(shape, strides, layout.offset());
  }

  private static Layout withLast(Layout layout, long size, long stride) {
    long[] shape = Arrays.copyOf(layout.shape(), layout.rank() + 1);
    long[] strides = Arrays.copyOf(layout.strides(), layout.rank() + 1);
    shape[layout.rank()] = size;
    strides[layout.rank()] = stride;
    return new Layout(shape, strides, layout.offset());
  }

  /** Distinct axes as one bit each. */
  private static long setOf(String op, int[] axes, int rank) {
    long set = 0;
    for (int axis : axes) {
      set = withNew(op, set, Layout.axis(op, axis, rank), axes);
    }
    return set;
  }

  private static long withNew(String op, long set, int axis, int[] axes) {
    if (has(set, axis)) {
      throw new ShapeException(op + ": axes " + Arrays.toString(axes) + " repeat an axis");
    }
    return set | 1L << axis;
  }

  private static boolean has(long set, int axis) {
    return (set >>> axis & 1) != 0;
  }
}
