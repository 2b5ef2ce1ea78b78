package dev.tandem.internal.indexing;

import dev.tandem.Index;
import dev.tandem.internal.Layout;
import java.util.Arrays;

/** Applies a subscript's points, ranges and new axes to a layout. */
final class Slicing {
  private Slicing() {}

  /** The axes under an index tensor or a mask stay whole. */
  static Layout apply(String op, Layout layout, Index[] indices) {
    if (indices.length == 1 && layout.isContiguous() && layout.length() > 0 && layout.rank() > 0) {
      Entry only = Entry.of(indices[0]);
      if (only.kind() == Entry.Kind.RANGE && only.step() == 1 && layout.shape()[0] > 1) {
        long first = first(only, layout.shape()[0]);
        return layout.rows(first, count(only, first, layout.shape()[0]));
      }
    }
    return applyEach(op, layout, indices);
  }

  private static Layout applyEach(String op, Layout layout, Index[] indices) {
    int spare = spareAxes(op, layout, indices);
    int rank = layout.rank();
    for (Index each : indices) {
      Entry index = Entry.of(each);
      rank += index.kind() == Entry.Kind.NEW_AXIS ? 1 : index.kind() == Entry.Kind.POINT ? -1 : 0;
    }
    long[] shape = new long[rank];
    long[] strides = new long[rank];
    long offset = layout.offset();
    int from = 0;
    int to = 0;
    for (Index each : indices) {
      Entry index = Entry.of(each);
      if (index.kind() == Entry.Kind.POINT) {
        offset += layout.index(from, index.start()) * layout.strides()[from];
        from++;
      } else if (index.kind() == Entry.Kind.RANGE) {
        long size = layout.shape()[from];
        long stride = layout.strides()[from++];
        long first = first(index, size);
        long count = count(index, first, size);
        offset += count > 0 ? first * stride : 0;
        shape[to] = count;
        // With two positions or more the step is shorter than the axis, so this cannot overflow.
        strides[to++] = count > 1 ? stride * index.step() : stride;
      } else if (index.kind() == Entry.Kind.NEW_AXIS) {
        shape[to++] = 1;
      } else {
        for (int n = index.kind() == Entry.Kind.ELLIPSIS ? spare : index.axes(); n > 0; n--) {
          shape[to] = layout.shape()[from];
          strides[to++] = layout.strides()[from++];
        }
      }
    }
    while (to < rank) {
      shape[to] = layout.shape()[from];
      strides[to++] = layout.strides()[from++];
    }
    return new Layout(shape, strides, layout.length() == 0 ? layout.offset() : offset);
  }

  /** How many axes the subscript leaves to its ellipsis, or to its end. */
  static int spareAxes(String op, Layout layout, Index[] indices) {
    int spare = layout.rank();
    int ellipses = 0;
    for (Index each : indices) {
      Entry index = Entry.of(each);
      spare -= index.axes();
      ellipses += index.kind() == Entry.Kind.ELLIPSIS ? 1 : 0;
    }
    if (ellipses > 1) {
      throw new IndexOutOfBoundsException(
          op + ": " + Arrays.toString(indices) + " has more than one ellipsis");
    }
    if (spare < 0) {
      throw new IndexOutOfBoundsException(
          String.format(
              "%s: %s indexes more axes than shape %s has",
              op, Arrays.toString(indices), Arrays.toString(layout.shape())));
    }
    return spare;
  }

  /** The positions from {@code from} to before {@code to} on one axis, clipped as a range is. */
  static Layout interval(Layout layout, int axis, long from, long to) {
    long size = layout.shape()[axis];
    long first = clip(from, size, 0);
    long[] shape = layout.shape().clone();
    shape[axis] = Math.max(clip(to, size, 0) - first, 0);
    long skipped = shape[axis] == 0 || layout.length() == 0 ? 0 : first * layout.strides()[axis];
    return new Layout(shape, layout.strides(), layout.offset() + skipped);
  }

  private static long first(Entry range, long size) {
    if (range.hasStart()) {
      return clip(range.start(), size, range.step() > 0 ? 0 : -1);
    }
    return range.step() > 0 ? 0 : size - 1;
  }

  private static long count(Entry range, long first, long size) {
    if (range.step() > 0) {
      long span = (range.hasStop() ? clip(range.stop(), size, 0) : size) - first;
      return span <= 0 ? 0 : range.step() == 1 ? span : (span - 1) / range.step() + 1;
    }
    long span = first - (range.hasStop() ? clip(range.stop(), size, -1) : -1);
    return span <= 0 ? 0 : 1 - (span - 1) / range.step();
  }

  /** A backward range may stop at -1, one place before the axis. */
  private static long clip(long bound, long size, long lowest) {
    return bound < 0 ? Math.max(bound + size, lowest) : Math.min(bound, size + lowest);
  }
}
