package dev.tandem.internal.ops;

import dev.tandem.PadMode;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Shaping;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import java.util.function.UnaryOperator;

/** The calls behind {@link Shaping}. */
public final class ShapingOps {
  private ShapingOps() {}

  public static Tensor tile(Tensor tensor, long[] times) {
    int rank = Math.max(tensor.rank(), times.length);
    long[] all = new long[rank];
    Arrays.fill(all, 1);
    System.arraycopy(times, 0, all, rank - times.length, times.length);
    return repeated("tile", tensor, all, true);
  }

  public static Tensor repeat(Tensor tensor, long times, int axis) {
    long[] all = new long[tensor.rank()];
    Arrays.fill(all, 1);
    all[Layout.axis("repeat", axis, all.length)] = times;
    return repeated("repeat", tensor, all, false);
  }

  public static Tensor repeat(Tensor tensor, Tensor counts, int axis) {
    long[] size = {tensor.size(Layout.axis("repeat", axis, tensor.rank()))};
    if (!Arrays.equals(Internals.layout(counts).shape(), size)) {
      Layout spread = Reshaping.broadcast("repeat", Internals.layout(counts), size);
      try (Tensor each = Internals.view(counts, spread)) {
        return repeat(tensor, each, axis);
      }
    }
    // The op refuses counts that are not integers, and names their dtype.
    long total = counts.dtype().isInteger() ? Call.of(Ops.SUM).input(counts).runToLong() : 0;
    return Call.of(Ops.REPEAT).input(tensor).input(counts).ints(axis, total).run();
  }

  /** Copies a view that has an axis of stride 0 outside or inside each axis of the tensor. */
  private static Tensor repeated(String op, Tensor tensor, long[] times, boolean outside) {
    Layout layout = Internals.layout(tensor);
    int added = times.length - layout.rank();
    long[] result = new long[times.length];
    int rank = 0;
    for (int axis = 0; axis < times.length; axis++) {
      long size = axis < added ? 1 : layout.shape()[axis - added];
      result[axis] = size * times[axis];
      if (times[axis] < 0 || result[axis] < 0 || Math.multiplyHigh(size, times[axis]) != 0) {
        throw new ShapeException(
            String.format(
                "%s: shape %s cannot be repeated %s times",
                op, Arrays.toString(layout.shape()), times[axis]));
      }
      rank += (size == 1 ? 0 : 1) + (times[axis] == 1 ? 0 : 1);
    }
    Layout doubled =
        Layout.lengthOf(result) == 0
            ? new Layout(new long[] {0}, new long[] {1}, layout.offset())
            : doubled(layout, times, outside, rank);
    try (Tensor view = Internals.view(tensor, doubled)) {
      return Reshaping.copy(view, result);
    }
  }

  /** Twice the rank may be over the limit, so it has only the axes whose size is not 1. */
  private static Layout doubled(Layout layout, long[] times, boolean outside, int rank) {
    long[] shape = new long[rank];
    long[] strides = new long[rank];
    for (int axis = 0, own = layout.rank() - times.length, at = 0; at < rank; axis++, own++) {
      if (outside && times[axis] != 1) {
        shape[at++] = times[axis];
      }
      if (own >= 0 && layout.shape()[own] != 1) {
        shape[at] = layout.shape()[own];
        strides[at++] = layout.strides()[own];
      }
      if (!outside && times[axis] != 1) {
        shape[at++] = times[axis];
      }
    }
    return new Layout(shape, strides, layout.offset());
  }

  public static Tensor roll(Tensor tensor, long[] shifts, int[] axes) {
    if (shifts.length != axes.length) {
      throw new ShapeException(
          String.format(
              "roll: shifts %s and axes %s differ in number",
              Arrays.toString(shifts), Arrays.toString(axes)));
    }
    long[] total = new long[tensor.rank()];
    for (int i = 0; i < axes.length; i++) {
      int axis = Layout.axis("roll", axes[i], total.length);
      long size = Math.max(tensor.size(axis), 1);
      total[axis] = (total[axis] + shifts[i] % size) % size;
    }
    return Call.of(Ops.ROLL).input(tensor).ints(total).run();
  }

  public static Tensor pad(
      Tensor tensor, long[][] widths, PadMode mode, UnaryOperator<Call> constant) {
    int rank = tensor.rank();
    if ((widths.length != rank && widths.length != 1)
        || Arrays.stream(widths).anyMatch(pair -> pair == null || pair.length != 2)) {
      throw new ShapeException(
          String.format(
              "pad: widths %s are not one pair, or a pair for each axis of shape %s",
              Arrays.deepToString(widths), Arrays.toString(tensor.shape())));
    }
    long[] arguments = new long[1 + 2 * rank];
    arguments[0] =
        switch (mode) {
          case CONSTANT -> Abi.PadMode.CONSTANT;
          case EDGE -> Abi.PadMode.EDGE;
          case REFLECT -> Abi.PadMode.REFLECT;
          case SYMMETRIC -> Abi.PadMode.SYMMETRIC;
          case WRAP -> Abi.PadMode.WRAP;
        };
    for (int axis = 0; axis < rank; axis++) {
      System.arraycopy(widths[axis % widths.length], 0, arguments, 1 + 2 * axis, 2);
    }
    return constant.apply(Call.of(Ops.PAD).input(tensor)).ints(arguments).run();
  }

  public static Tensor diag(Tensor tensor) {
    if (tensor.rank() != 1 && tensor.rank() != 2) {
      throw new ShapeException(
          "diag: shape " + Arrays.toString(tensor.shape()) + " is not a vector's or a matrix's");
    }
    try (Scope scope = Scope.open()) {
      if (tensor.rank() == 2) {
        return tensor.diagonal().dup().keep();
      }
      long size = tensor.length();
      Tensor matrix = Zeros.like(tensor, size, size);
      matrix.diagonal().assign(tensor);
      return matrix.keep();
    }
  }
}
