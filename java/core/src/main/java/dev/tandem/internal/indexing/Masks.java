package dev.tandem.internal.indexing;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;

/** A subscript that is one mask over a small tensor or one on a GPU, which has ops of its own. */
final class Masks {
  /** In elements. Beyond it, the vectors and threads of a {@link Selection} repay its cost. */
  private static final int LARGEST = 1024;

  private Masks() {}

  /** It is false for a faulty subscript too, whose fault a {@link Selection} names. */
  static boolean suit(Tensor tensor, Index[] indices) {
    if (indices.length != 1 || !Entry.of(indices[0]).isMask()) {
      return false;
    }
    Tensor mask = Entry.of(indices[0]).tensor();
    int rank = mask.rank();
    return suits(tensor)
        && suits(mask)
        && rank <= tensor.rank()
        && rank > 0
        && Arrays.equals(
            Internals.layout(mask).shape(), 0, rank, Internals.layout(tensor).shape(), 0, rank);
  }

  static Tensor take(Tensor tensor, Tensor mask) {
    long count = IndexingOps.countNonzero(mask);
    return Call.of(Ops.TAKE_MASKED).input(tensor).input(mask).ints(count).run();
  }

  /** {@code value} has rank 0 and the tensor's dtype. */
  static Tensor fill(Tensor tensor, Tensor mask, Tensor value) {
    return Call.of(Ops.FILL_MASKED).input(value).input(mask).into(tensor);
  }

  private static boolean suits(Tensor tensor) {
    return !tensor.isClosed() && (tensor.length() <= LARGEST || tensor.device().isCuda());
  }
}
