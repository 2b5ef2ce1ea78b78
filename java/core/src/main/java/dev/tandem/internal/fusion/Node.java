package dev.tandem.internal.fusion;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.ComplexReductions;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What a {@link Term} does to its operands. Equal nodes give equal results for equal operands. */
public sealed interface Node {
  /** Reads a tensor, which counts as itself and not as its values. */
  record Leaf(Tensor tensor) implements Node {}

  /** A weak Long or Double. */
  record Constant(Number value) implements Node {}

  record Cast(DType dtype) implements Node {}

  record Apply(Op op) implements Node {}

  /** Ends a pass. */
  final class Reduce implements Node {
    final Op op;
    final long[] ints;
    final double[] floats;

    /** False if it needs all its elements in memory, as a median does. */
    final boolean folds;

    public Reduce(Op op, boolean keepDims, int[] axes, double[] floats, boolean folds) {
      this.op = op;
      this.floats = floats.clone();
      this.folds = folds;
      ints = new long[1 + axes.length];
      ints[0] = keepDims ? 1 : 0;
      for (int i = 0; i < axes.length; i++) {
        ints[1 + i] = axes[i];
      }
    }

    /** Reduces stored elements. */
    Tensor run(Tensor elements, @Nullable Tensor out) {
      if (!ComplexReductions.serves(op, elements)) {
        Call call = Call.of(op).input(elements).ints(ints).floats(floats);
        return out == null ? call.run() : call.into(out);
      }
      int[] axes = Arrays.stream(ints).skip(1).mapToInt(axis -> (int) axis).toArray();
      Tensor result = ComplexReductions.run(op, elements, ints[0] != 0, axes, floats);
      if (out == null) {
        return result;
      }
      try (result) {
        return result.positive(out);
      }
    }
  }
}
