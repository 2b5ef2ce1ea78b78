package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the ops that work on each line along an axis. */
public final class LineOps {
  private LineOps() {}

  public static Tensor run(Op op, Tensor input, int axis, boolean flag) {
    return Call.of(op).input(input).ints(axis, flag ? 1 : 0).run();
  }

  /** The view that has {@code index} along an axis, which is not negative. */
  public static Tensor part(Tensor input, int axis, Index index) {
    Index[] indices = new Index[axis + 1];
    Arrays.fill(indices, Index.all());
    indices[axis] = index;
    return input.get(indices);
  }

  /** A vector as a view of that rank, which broadcasts along all axes but one. */
  public static Tensor along(Tensor vector, int axis, int rank) {
    long[] shape = new long[rank];
    Arrays.fill(shape, 1);
    shape[axis] = vector.length();
    return vector.reshape(shape);
  }

  public static Tensor diff(
      Tensor input, int n, int axis, @Nullable Tensor prepend, @Nullable Tensor append) {
    // NumPy ignores the ends when it takes no difference.
    if (n <= 0) {
      return diff(input, n, axis);
    }
    int resolved = Layout.axis("diff", axis, input.rank());
    try (Scope scope = Scope.open()) {
      List<Tensor> parts =
          Stream.of(prepend, input, append)
              .filter(Objects::nonNull)
              .map(part -> fitted(part, input, resolved))
              .toList();
      return diff(Tensors.concat(resolved, parts), n, resolved).keep();
    }
  }

  private static Tensor fitted(Tensor part, Tensor input, int axis) {
    long[] shape = input.shape();
    shape[axis] = part.rank() == shape.length ? part.size(axis) : 1;
    if (part.rank() > 0 && !Arrays.equals(part.shape(), shape)) {
      throw new ShapeException(
          "diff: shape %s does not extend axis %s of shape %s"
              .formatted(Arrays.toString(part.shape()), axis, Arrays.toString(input.shape())));
    }
    return part.broadcastTo(shape);
  }

  public static Tensor diff(Tensor input, int n, int axis) {
    if (n < 0) {
      throw new IllegalArgumentException("diff: n is " + n + ", but must not be negative");
    }
    int resolved = Layout.axis("diff", axis, input.rank());
    long rounds = Math.min(n, input.size(resolved));
    if (rounds == 0) {
      return input.dup();
    }
    try (Scope scope = Scope.open()) {
      Tensor result = input.get();
      for (long round = 0; round < rounds; round++) {
        try (Tensor previous = result;
            Tensor a = part(previous, resolved, Index.from(1));
            Tensor b = part(previous, resolved, Index.until(-1))) {
          result = input.dtype() == DType.BOOL ? a.neq(b) : a.sub(b);
        }
      }
      return result.keep();
    }
  }
}
