package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Lays a new shape over the same elements. */
public final class Reshaping {
  private Reshaping() {}

  /** A copy of {@code wanted} with its -1, if it has one, worked out. */
  public static long[] resolve(Layout layout, long[] wanted) {
    long[] shape = wanted.clone();
    String fault = settle(shape, layout.length());
    if (fault != null || Layout.lengthOf(shape) != layout.length()) {
      String reason = fault != null ? fault : "it has " + layout.length() + " elements";
      throw mismatch(layout, wanted, reason);
    }
    return shape;
  }

  /** The same, for that many of a caller's values. No shape means a vector. */
  public static long[] ofData(String op, long count, long[] wanted) {
    long[] shape = wanted.length == 0 ? new long[] {count} : wanted.clone();
    String fault = settle(shape, count);
    if (fault != null || Layout.lengthOf(shape) != count) {
      String size =
          Arrays.equals(shape, wanted) ? "has " + Layout.lengthOf(shape) : "leaves some over";
      String reason = fault != null ? "does not fit: " + fault : size;
      throw new ShapeException(
          "%s: the data has %d values, but shape %s %s"
              .formatted(op, count, Arrays.toString(wanted), reason));
    }
    return shape;
  }

  /** The same, for the elements in that many bytes. */
  public static long[] ofBytes(String op, long bytes, DType dtype, long[] wanted) {
    if (bytes % dtype.byteSize() != 0) {
      throw new ShapeException(
          "%s: %d bytes are not a whole number of %s".formatted(op, bytes, dtype.numpyName()));
    }
    return ofData(op, bytes / dtype.byteSize(), wanted);
  }

  /** Replaces a -1 by the largest size that {@code count} elements fill, or says why it cannot. */
  private static @Nullable String settle(long[] shape, long count) {
    int unknown = -1;
    for (int axis = 0; axis < shape.length; axis++) {
      if (shape[axis] == -1 && unknown < 0) {
        unknown = axis;
        shape[axis] = 1;
      } else if (shape[axis] < 0) {
        return "only one size may be -1, and none lower";
      }
    }
    if (unknown < 0) {
      return null;
    }
    long others = Layout.lengthOf(shape);
    if (others == 0) {
      return "a size of 0 leaves the -1 undecided";
    }
    shape[unknown] = count / others;
    return null;
  }

  /** The elements in C order under a resolved shape, or null if no strides can say that. */
  public static @Nullable Layout view(Layout layout, long[] shape) {
    long[] strides = new long[shape.length];
    long[] oldShape = layout.shape();
    long[] oldStrides = layout.strides();
    // From the last axis on, each new axis takes its size out of a run of evenly spaced elements.
    long run = layout.isContiguous() ? layout.length() : 1;
    long stride = 1;
    int old = oldShape.length - 1;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      long size = Math.max(shape[axis], 1);
      if (!layout.isContiguous()) {
        for (; run % size != 0; old--) {
          if (run == 1) {
            stride = oldStrides[old];
          } else if (oldShape[old] != 1 && oldStrides[old] != stride * run) {
            return null;
          }
          run *= oldShape[old];
        }
        run /= size;
      }
      strides[axis] = stride;
      stride *= size;
    }
    return new Layout(shape, strides, layout.offset());
  }

  /** A copy of the elements in C order, under a resolved shape that it takes over. */
  public static Tensor copy(Tensor tensor, long[] shape) {
    try (Tensor copy = tensor.dup(Order.C)) {
      return Internals.share("reshape", copy, Layout.dense(shape, Order.C), copy.device(), false);
    }
  }

  /** The same elements repeated to fill {@code shape}, which it takes over. */
  public static Layout broadcast(String op, Layout layout, long[] shape) {
    int added = shape.length - layout.rank();
    long[] strides = new long[shape.length];
    for (int axis = 0; axis < layout.rank(); axis++) {
      long size = layout.shape()[axis];
      if (added < 0 || (size != 1 && size != shape[added + axis])) {
        throw new ShapeException(
            String.format(
                "%s: shape %s does not broadcast to %s",
                op, Arrays.toString(layout.shape()), Arrays.toString(shape)));
      }
      strides[added + axis] = size == shape[added + axis] ? layout.strides()[axis] : 0;
    }
    return new Layout(shape, strides, layout.offset());
  }

  public static boolean broadcastTogether(long[] a, long[] b) {
    for (int i = a.length - 1, j = b.length - 1; i >= 0 && j >= 0; i--, j--) {
      if (a[i] != b[j] && a[i] != 1 && b[j] != 1) {
        return false;
      }
    }
    return true;
  }

  private static ShapeException mismatch(Layout layout, long[] wanted, String reason) {
    return new ShapeException(
        String.format(
            "reshape: shape %s cannot become %s: %s",
            Arrays.toString(layout.shape()), Arrays.toString(wanted), reason));
  }
}
