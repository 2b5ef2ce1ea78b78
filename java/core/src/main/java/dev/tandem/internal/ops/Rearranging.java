package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Layout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Rearrangements and conversions of indices that are composed of other ops. */
public final class Rearranging {
  private Rearranging() {}

  public static Tensor rot90(Tensor input, int turns, int from, int towards) {
    int first = Layout.axis("rot90", from, input.rank());
    int second = Layout.axis("rot90", towards, input.rank());
    if (first == second) {
      throw new ShapeException("rot90: the two axes must differ, but both are " + first);
    }
    int quarters = Math.floorMod(turns, 4);
    if (quarters % 2 == 0) {
      return quarters == 0 ? input.get() : input.flip(first, second);
    }
    try (Tensor flipped = input.flip(quarters == 1 ? second : first)) {
      return flipped.swapAxes(first, second);
    }
  }

  public static Tensor delete(Tensor input, Tensor indices, int axis) {
    int along = Layout.axis("delete", axis, input.rank());
    try (Scope scope = Scope.open()) {
      Tensor stays = Creation.full(input.device(), DType.BOOL, 1, input.size(along));
      stays.put(Index.of(indices), 0);
      return input.take(stays.nonzero().get(0), along).keep();
    }
  }

  public static Tensor insert(Tensor input, long position, Tensor values, int axis) {
    int along = Layout.axis("insert", axis, input.rank());
    long[] shape = input.shape();
    if (position < -shape[along] || position > shape[along]) {
      throw new IndexOutOfBoundsException(
          "insert: position %d is outside an axis of %d".formatted(position, shape[along]));
    }
    try (Scope scope = Scope.open()) {
      // What lacks the axis is one slice.
      boolean hasAxis = values.rank() == input.rank();
      shape[along] = hasAxis ? values.size(along) : 1;
      Tensor slices =
          hasAxis
              ? values.broadcastTo(shape)
              : values.broadcastTo(without(shape, along)).expandDims(along);
      return Tensors.concat(
              along,
              LineOps.part(input, along, Index.until(position)),
              Precision.as(slices, input.dtype()),
              LineOps.part(input, along, Index.from(position)))
          .keep();
    }
  }

  private static long[] without(long[] shape, int axis) {
    long[] rest = Arrays.copyOf(shape, shape.length - 1);
    System.arraycopy(shape, axis + 1, rest, axis, rest.length - axis);
    return rest;
  }

  /** Each pair of axes is multiplied as an outer product, and then joined. */
  public static Tensor kron(Tensor a, Tensor b) {
    int rank = Math.max(a.rank(), b.rank());
    long[] left = new long[2 * rank];
    long[] right = new long[2 * rank];
    long[] shape = new long[rank];
    Arrays.fill(left, 1);
    Arrays.fill(right, 1);
    for (int back = 1; back <= rank; back++) {
      int axis = rank - back;
      left[2 * axis] = back <= a.rank() ? a.size(-back) : 1;
      right[2 * axis + 1] = back <= b.rank() ? b.size(-back) : 1;
      shape[axis] = Layout.lengthOf(new long[] {left[2 * axis], right[2 * axis + 1]});
    }
    // Twice the rank may be too high, so the axes that order no elements are left out.
    int[] used = IntStream.range(0, 2 * rank).filter(i -> left[i] != right[i]).toArray();
    try (Scope scope = Scope.open()) {
      if (a.length() == 0 || b.length() == 0) {
        return a.reshape(a.length(), 1).mul(b.reshape(1, b.length())).reshape(shape).keep();
      }
      Tensor blocks = a.reshape(Arrays.stream(used).mapToLong(i -> left[i]).toArray());
      Tensor block = b.reshape(Arrays.stream(used).mapToLong(i -> right[i]).toArray());
      return blocks.mul(block).reshape(shape).keep();
    }
  }

  public static List<Tensor> unravelIndex(Tensor flat, long[] shape) {
    try (Scope scope = Scope.open()) {
      Tensor rest = checked("unravelIndex", flat, Layout.lengthOf(shape));
      List<Tensor> indices = new ArrayList<>();
      for (int axis = shape.length - 1; axis >= 0; axis--) {
        indices.add(0, rest.remainder(shape[axis]));
        rest = rest.floorDiv(shape[axis]);
      }
      indices.forEach(Tensor::keep);
      return List.copyOf(indices);
    }
  }

  public static Tensor ravelMultiIndex(List<Tensor> indices, long[] shape) {
    if (indices.size() != shape.length || shape.length == 0) {
      throw new ShapeException(
          "ravelMultiIndex: shape %s needs one tensor of indices for each axis, but got %d"
              .formatted(Arrays.toString(shape), indices.size()));
    }
    long length = Layout.lengthOf(shape);
    try (Scope scope = Scope.open()) {
      Tensor flat = checked("ravelMultiIndex", indices.get(0), length == 0 ? 0 : shape[0]);
      for (int axis = 1; axis < shape.length; axis++) {
        Tensor own = checked("ravelMultiIndex", indices.get(axis), shape[axis]);
        flat = flat.lazy().mul(shape[axis]).add(own).eval();
      }
      return flat.keep();
    }
  }

  /** A copy as INT64. */
  private static Tensor checked(String op, Tensor indices, long size) {
    if (!indices.dtype().isInteger()) {
      throw new DTypeException(
          op + ": indices must be integers, not " + indices.dtype().numpyName());
    }
    if (indices.lazy().lt(0).logicalOr(indices.lazy().gte(size)).any().eval().getBoolean()) {
      throw new IndexOutOfBoundsException(
          "%s: an index is outside 0 to %d".formatted(op, size - 1));
    }
    return indices.dtype() == DType.INT64 ? indices.dup() : indices.castTo(DType.INT64);
  }
}
