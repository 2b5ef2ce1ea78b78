package dev.tandem;

import dev.tandem.internal.Call;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Op;
import java.util.Arrays;

/** Runs the ops that work on each line along an axis. */
final class LineOps {
  static final Op CUMSUM = Op.named("cumsum");
  static final Op CUMPROD = Op.named("cumprod");
  static final Op NAN_CUMSUM = Op.named("nanCumsum");
  static final Op NAN_CUMPROD = Op.named("nanCumprod");
  static final Op SOFTMAX = Op.named("softmax");
  static final Op LOG_SOFTMAX = Op.named("logSoftmax");
  static final Op SORT = Op.named("sort");
  static final Op ARG_SORT = Op.named("argSort");
  private static final Op TOP_K = Op.named("topK");

  private LineOps() {}

  static Tensor run(Op op, Tensor input, int axis, boolean flag) {
    return Call.of(op).input(input).ints(axis, flag ? 1 : 0).run();
  }

  static TopK topK(Tensor input, int k, int axis) {
    Tensor[] outputs = Call.of(TOP_K).input(input).ints(axis, k).runAll();
    return new TopK(outputs[0], outputs[1]);
  }

  static Tensor diff(Tensor input, int n, int axis) {
    if (n < 0) {
      throw new IllegalArgumentException("diff: n is " + n + ", but must not be negative");
    }
    int resolved = Layout.axis("diff", axis, input.rank());
    Index[] later = new Index[resolved + 1];
    Arrays.fill(later, Index.all());
    Index[] earlier = later.clone();
    later[resolved] = Index.from(1);
    earlier[resolved] = Index.until(-1);
    long rounds = Math.min(n, input.size(resolved));
    if (rounds == 0) {
      return input.dup();
    }
    try (Scope scope = Scope.open()) {
      Tensor result = input.get();
      for (long round = 0; round < rounds; round++) {
        try (Tensor previous = result;
            Tensor a = previous.get(later);
            Tensor b = previous.get(earlier)) {
          result = input.dtype() == DType.BOOL ? a.neq(b) : a.sub(b);
        }
      }
      return result.keep();
    }
  }
}
